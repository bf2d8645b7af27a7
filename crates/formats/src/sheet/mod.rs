//! Tables as spreadsheets, R and pandas save them: any separator, titles, comments and local numbers.
//!
//! ```
//! use formats::sheet::{self, NumberColumn};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("prices.csv");
//! std::fs::write(&path, "Price list\nItem;Price (€)\npump;1.200\nseal;2,50\n")?;
//! let is_known = |heading: &str| ["item", "price"].contains(&heading);
//! let prices = sheet::read(&path, &Default::default(), &Default::default(), is_known, |sheet| {
//!     let mut column = NumberColumn::new(sheet.header(), sheet.header().require_column(&["price"])?);
//!     let mut prices = Vec::new();
//!     sheet.for_each_row(|row| Ok(prices.push(column.parse_amount(row)?)))?;
//!     column.resolve_separators(column.evidence(), &mut prices)?;
//!     Ok(prices)
//! })?;
//! assert_eq!(prices, [1200.0, 2.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod header;
mod number_format;
mod numbers;
mod reader;
mod row;

pub(crate) use header::normalise_heading;
pub use header::{Column, Header};
pub(crate) use number_format::count_decimals;
pub use numbers::{NumberColumn, SeparatorEvidence};
pub use reader::{Sheet, read};
pub use row::{Row, is_missing_value};
