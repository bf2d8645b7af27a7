//! The syntax of one formatted number: sign, currency, percent sign and separators.

use std::borrow::Cow;

/// The number of decimal places that marks a probability as exact.
pub(super) const EXACT: u8 = u8::MAX;

/// Longer symbols come before those that they contain.
#[rustfmt::skip]
const CURRENCIES: [&str; 49] = [
    "US$", "CA$", "AU$", "HK$", "NZ$", "R$", "A$", "C$", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "฿",
    "kr.", "kr", "zł", "Kč", "Fr.", "Ft", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "NZD",
    "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "MXN", "ZAR", "KRW", "SGD", "HKD", "TRY", "RUB",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Separator {
    Point,
    Comma,
}

impl Separator {
    pub(super) fn opposite(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// A parsed cell.
pub(super) struct FormattedNumber {
    /// The value, with an ambiguous separator read as the decimal separator.
    pub value: f64,
    pub decimal_separator: Option<Separator>,
    /// Whether the separator could also group thousands, as in `1,234`.
    pub is_ambiguous: bool,
    pub currency: Option<&'static str>,
    /// See [`count_decimals`].
    pub decimals: u8,
}

/// Parses a number with any of a decimal comma, grouped digits, a currency, a percent sign, and
/// brackets or a trailing sign for minus. A dash alone is 0, as in Excel's accounting format.
pub(super) fn parse_formatted(cell: &str, is_percent: bool) -> Option<FormattedNumber> {
    let cell = convert_to_ascii_forms(cell);
    let mut currency = None;
    let signed = strip_currency(&cell, &mut currency);
    if signed == "-" {
        return Some(FormattedNumber {
            value: 0.0,
            decimal_separator: None,
            is_ambiguous: false,
            currency,
            decimals: EXACT,
        });
    }
    let negated = signed.strip_circumfix('(', ')').or(signed.strip_prefix('-')).or(signed.strip_suffix('-'));
    let unsigned = strip_currency(negated.unwrap_or(signed.trim_prefix('+')), &mut currency);
    let is_percent = is_percent || unsigned.ends_with('%');
    let digits = unsigned.trim_suffix('%').trim_end();

    let decimal_separator = find_decimal_separator(digits);
    let split = decimal_separator.and_then(|separator| digits.split_once(separator.symbol()));
    let (whole, fraction) = split.unwrap_or((digits, ""));
    if !whole.starts_with(|first: char| first.is_ascii_digit()) && !(whole.is_empty() && split.is_some()) {
        return None;
    }
    let mut groups =
        whole.split(|character: char| character.is_whitespace() || ".,'’".contains(character)).peekable();
    let mut plain = String::from(groups.next()?);
    while let Some(group) = groups.next() {
        // In India all groups but the last have two digits.
        let is_valid = group.len() == 3 || group.len() == 2 && groups.peek().is_some();
        is_valid.then(|| plain.push_str(group))?;
    }
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    let magnitude = plain.parse::<f64>().ok()? / if is_percent { 100.0 } else { 1.0 };
    Some(FormattedNumber {
        value: if negated.is_some() { -magnitude } else { magnitude },
        decimal_separator,
        is_ambiguous: !is_percent && is_ambiguous(digits),
        currency,
        decimals: count_decimals(&plain, is_percent),
    })
}

/// The last point or comma, unless it is repeated and therefore groups thousands.
fn find_decimal_separator(digits: &str) -> Option<Separator> {
    let index = digits.rfind(['.', ','])?;
    let last = if digits.as_bytes()[index] == b'.' { Separator::Point } else { Separator::Comma };
    Some(if digits[..index].contains(last.symbol()) { last.opposite() } else { last })
}

/// Whether `digits` is well formed both with thousands and with three decimals.
#[inline]
pub(super) fn is_ambiguous(digits: &str) -> bool {
    let [whole @ .., b'.' | b',', a, b, c] = digits.as_bytes() else { return false };
    matches!(whole, [b'1'..=b'9', ..])
        && whole.len() <= 3
        && whole.iter().chain([a, b, c]).all(u8::is_ascii_digit)
}

/// The first currency that `text` mentions.
pub(super) fn find_currency(text: &str) -> Option<&'static str> {
    CURRENCIES.into_iter().find(|currency| text.contains(currency))
}

/// Removes a leading or trailing currency, and stores it in `currency`, unless that is already set.
fn strip_currency<'a>(text: &'a str, currency: &mut Option<&'static str>) -> &'a str {
    let text = text.trim();
    let is_bare = text.starts_with(|first: char| first.is_ascii_digit())
        && text.ends_with(|last: char| last.is_ascii_digit());
    if is_bare || currency.is_some() {
        return text;
    }
    for symbol in CURRENCIES {
        if let Some(rest) = text.strip_prefix(symbol).or(text.strip_suffix(symbol)) {
            *currency = Some(symbol);
            return rest.trim();
        }
    }
    text
}

/// Replaces typographic minus signs and full-width characters.
fn convert_to_ascii_forms(cell: &str) -> Cow<'_, str> {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    let convert = |character| match character {
        '−' | '–' => '-',
        '！'..='～' => char::from((character as u32 - FULL_WIDTH_OFFSET) as u8),
        _ => character,
    };
    if cell.is_ascii() { cell.into() } else { cell.chars().map(convert).collect() }
}

/// The number of decimal places to which the probability `digits` may have been rounded. Fewer than two
/// are taken as exact, so that 0.7 and 0.2 do not pass for a rounded distribution.
#[inline]
pub(crate) fn count_decimals(digits: &str, is_percent: bool) -> u8 {
    /// With this many, the rounding error is within the tolerance of every sum.
    const MAX_DECIMALS: usize = 12;
    let fraction = digits.bytes().position(|byte| byte == b'.').map_or("", |point| &digits[point + 1..]);
    let count = fraction.bytes().take(MAX_DECIMALS).take_while(u8::is_ascii_digit).count();
    if count == MAX_DECIMALS {
        return EXACT;
    }
    let exponent =
        digits.split_once(['e', 'E']).map_or(0, |(_, exponent)| exponent.parse::<i32>().unwrap_or(0));
    match u8::try_from(count as i64 - i64::from(exponent) + 2 * i64::from(is_percent)) {
        Ok(decimals @ 2..) => decimals,
        _ => EXACT,
    }
}
