//! Columns of numbers in any locale.
//!
//! `1,234` and `1.234` each mean 1234 in some countries and 1.234 in others. Such a cell is first read
//! as a decimal, and corrected once the whole file has shown which decimal separator it uses.

use std::ops::BitOr;

use super::header::{Column, Header};
use super::number_format::{EXACT, Separator, count_decimals, find_currency, is_ambiguous, parse_formatted};
use super::row::Row;
use crate::input::{ParseError, ParseResult, Quoted, reject};

/// Whether a point, and a comma, has been seen where it can only be a decimal separator. Combine the
/// evidence of several columns with `|`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeparatorEvidence([bool; 2]);

impl BitOr for SeparatorEvidence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self([0, 1].map(|index| self.0[index] || other.0[index]))
    }
}

/// The cells of a column that are ambiguous with one separator.
struct AmbiguousCells {
    first_cell: String,
    first_line: u64,
    indices: Vec<usize>,
    has_trailing_zero: bool,
}

/// Parses the numbers of one column.
pub struct NumberColumn {
    column: Column,
    delimiter: u8,
    has_percent_heading: bool,
    has_currency_heading: bool,
    currency: Option<&'static str>,
    evidence: SeparatorEvidence,
    ambiguous: [Option<AmbiguousCells>; 2],
    amount_count: usize,
}

impl NumberColumn {
    /// A parser for `column`.
    pub fn new(header: &Header, column: Column) -> Self {
        let heading = header.get_heading(column);
        Self {
            column,
            delimiter: header.delimiter(),
            has_percent_heading: heading.contains('%'),
            has_currency_heading: find_currency(&heading[header.get_name(column).len()..]).is_some(),
            currency: None,
            evidence: SeparatorEvidence::default(),
            ambiguous: [None, None],
            amount_count: 0,
        }
    }

    /// The column that is parsed.
    pub fn column(&self) -> Column {
        self.column
    }

    /// What the numbers so far show of the decimal separator.
    pub fn evidence(&self) -> SeparatorEvidence {
        self.evidence
    }

    /// Parses the next amount, which may be infinite but not NaN. It is provisional until
    /// [`resolve_separators`](Self::resolve_separators) has been applied to all amounts.
    #[inline]
    pub fn parse_amount(&mut self, row: Row<'_>) -> ParseResult<f64> {
        let cell = row.require_cell(self.column)?;
        let value = match cell.parse::<f64>() {
            Ok(value) if !value.is_nan() => {
                if is_ambiguous(cell.trim_prefix(['-', '+'])) {
                    self.record_ambiguous(Separator::Point, cell, value, row.line);
                } else {
                    self.record_point(cell);
                }
                value
            }
            _ => self.parse_formatted_amount(cell, row)?,
        };
        self.amount_count += 1;
        Ok(value)
    }

    /// Parses a probability, which may be a percentage or a fraction such as `1/3`. Also returns the
    /// number of decimal places to which it may have been rounded, or `u8::MAX` if it is exact.
    #[inline]
    pub fn parse_probability(&mut self, row: Row<'_>) -> ParseResult<(f64, u8)> {
        let cell = row.require_cell(self.column)?;
        let parsed = if !self.has_percent_heading
            && let Ok(value) = cell.parse::<f64>()
        {
            self.record_point(cell);
            Some((value, count_decimals(cell, false)))
        } else if let Some(number) = parse_formatted(cell, self.has_percent_heading) {
            self.record_separator(number.decimal_separator);
            Some((number.value, number.decimals))
        } else {
            parse_fraction(cell).map(|value| (value, EXACT))
        };
        match parsed {
            // The model reads round-off such as `1 - 0.9 - 0.1` as 0.
            Some((value, _)) if value < -f64::from(f32::EPSILON) => {
                reject!("the probability {} is negative", Quoted(cell))
            }
            Some((value, decimals)) if value.is_finite() => Ok((value, decimals)),
            _ => Err(self.build_syntax_error(cell, row)),
        }
    }

    /// Corrects the ambiguous ones among `amounts`, which [`parse_amount`](Self::parse_amount) has
    /// returned, by the file's `evidence`. Fails if that does not decide them.
    pub fn resolve_separators(&self, evidence: SeparatorEvidence, amounts: &mut [f64]) -> ParseResult<()> {
        let evidence = evidence | self.evidence;
        for separator in [Separator::Point, Separator::Comma] {
            let Some(cells) = &self.ambiguous[separator as usize] else { continue };
            // Money rarely has three decimals, so only its own column can show that it does.
            let is_money = self.currency.is_some() || self.has_currency_heading;
            let can_be_decimal = !is_money || self.evidence.0[separator as usize];
            match (evidence.0[separator as usize], evidence.0[separator.opposite() as usize]) {
                (false, true) => {
                    cells.indices.iter().for_each(|&index| amounts[index] = (1000.0 * amounts[index]).round())
                }
                (true, false) if can_be_decimal => {}
                (false, false) if can_be_decimal && self.is_conventional_decimal(separator, cells) => {}
                _ => {
                    let message = format_args!(
                        "cannot tell whether {} has decimals or thousands; write it without a thousands separator, \
                         or with a fourth decimal",
                        Quoted(&cells.first_cell)
                    );
                    return Err(ParseError::new(message).at_line(cells.first_line));
                }
            }
        }
        Ok(())
    }

    /// Whether the delimiter implies that `separator` marks decimals, and nothing in the column disagrees.
    fn is_conventional_decimal(&self, separator: Separator, cells: &AmbiguousCells) -> bool {
        // `1.200` beside `950` suggests thousands: a program would write `1.2` or `950.000`.
        let suggests_thousands = cells.has_trailing_zero && cells.indices.len() < self.amount_count;
        match self.delimiter {
            b',' => separator == Separator::Point,
            b';' => separator == Separator::Comma && !suggests_thousands,
            _ => separator == Separator::Point && !suggests_thousands,
        }
    }

    fn parse_formatted_amount(&mut self, cell: &str, row: Row<'_>) -> ParseResult<f64> {
        let number = parse_formatted(cell, false).ok_or_else(|| self.build_syntax_error(cell, row))?;
        if let Some(currency) = number.currency
            && let first_currency = *self.currency.get_or_insert(currency)
            && first_currency != currency
        {
            reject!(
                "the {} {} is in {currency}, but earlier rows are in {first_currency}",
                row.quote_heading(self.column),
                Quoted(cell)
            );
        }
        match number.decimal_separator {
            Some(separator) if number.is_ambiguous => {
                self.record_ambiguous(separator, cell, number.value, row.line)
            }
            separator => self.record_separator(separator),
        }
        Ok(number.value)
    }

    #[inline]
    fn record_point(&mut self, cell: &str) {
        let is_proven = &mut self.evidence.0[Separator::Point as usize];
        *is_proven = *is_proven || cell.contains('.');
    }

    fn record_separator(&mut self, separator: Option<Separator>) {
        if let Some(separator) = separator {
            self.evidence.0[separator as usize] = true;
        }
    }

    fn record_ambiguous(&mut self, separator: Separator, cell: &str, value: f64, line: u64) {
        let cells = self.ambiguous[separator as usize].get_or_insert_with(|| AmbiguousCells {
            first_cell: cell.into(),
            first_line: line,
            indices: Vec::new(),
            has_trailing_zero: false,
        });
        cells.indices.push(self.amount_count);
        cells.has_trailing_zero |= (1000.0 * value).round() as i64 % 10 == 0;
    }

    #[cold]
    fn build_syntax_error(&self, cell: &str, row: Row<'_>) -> ParseError {
        ParseError::new(format_args!(
            "the {} {} is not a finite number",
            row.quote_heading(self.column),
            Quoted(cell)
        ))
    }
}

fn parse_fraction(cell: &str) -> Option<f64> {
    let (numerator, denominator) = cell.split_once('/')?;
    let parse = |part: &str| part.trim().parse::<u32>().map(f64::from).ok();
    Some(parse(numerator)? / parse(denominator)?)
}
