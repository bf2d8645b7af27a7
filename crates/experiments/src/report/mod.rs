//! Reports and CSV files.

mod document;
mod escape;
mod output;
mod overview;
mod plots;
mod table;
mod tidy;

pub use document::Report;
pub use escape::cell_text;
pub use output::check_outputs;
pub use table::Table;
pub use tidy::{Cell, DataTable};
