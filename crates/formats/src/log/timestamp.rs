//! Timestamps in any national format. Only the intervals between consecutive ones are needed.

const SECONDS_PER_DAY: f64 = 86_400.0;
const MONTH_NAMES: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// The indices of the year, the month and the day in each order of a date's fields.
const FIELD_ORDERS: [[usize; 3]; 3] = [[0, 1, 2], [2, 1, 0], [2, 0, 1]];

/// Converts the timestamps of one column, in order.
#[derive(Default)]
pub(super) struct TimestampParser {
    /// The latest date as written, and its day number in each of `FIELD_ORDERS` in which it is valid.
    date_text: String,
    day_numbers: [Option<i64>; 3],
    /// The number of days from the first date to that one.
    elapsed_days: i64,
}

impl TimestampParser {
    /// The seconds since the midnight of the first timestamp. `text` has a date, a time of day, or both.
    pub fn parse_seconds(&mut self, text: &str) -> Option<f64> {
        let Some(colon) = text.find(':') else {
            return self
                .set_date(text)
                .filter(|()| !text.is_empty())
                .map(|()| self.elapsed_days as f64 * SECONDS_PER_DAY);
        };
        let (date, time) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let seconds = parse_time_of_day(time)?;
        self.set_date(date.trim_end_matches(['T', ' ', ',']))?;
        Some(self.elapsed_days as f64 * SECONDS_PER_DAY + seconds)
    }

    /// `03/04/2024` has two readings. The interval from the previous date is taken in the one that makes it shortest.
    fn set_date(&mut self, text: &str) -> Option<()> {
        if text == self.date_text {
            return Some(());
        }
        let fields = text.split(|c: char| !c.is_alphanumeric()).filter(|field| !field.is_empty());
        let fields: [i64; 3] = fields.map(parse_date_field).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let day_numbers = FIELD_ORDERS.map(|order| compute_day_number(order.map(|index| fields[index])));
        day_numbers.iter().any(Option::is_some).then_some(())?;
        if !self.date_text.is_empty() {
            let intervals = day_numbers
                .iter()
                .zip(self.day_numbers)
                .filter_map(|(&day, previous)| Some(day? - previous?));
            self.elapsed_days += intervals.min_by_key(|interval| interval.abs())?;
        }
        text.clone_into(&mut self.date_text);
        self.day_numbers = day_numbers;
        Some(())
    }
}

/// A number, or the English name of a month.
fn parse_date_field(field: &str) -> Option<i64> {
    let find_month = || (1..).zip(MONTH_NAMES).find(|(_, name)| field.to_lowercase().starts_with(name));
    field.parse::<u16>().map(i64::from).ok().or_else(|| Some(find_month()?.0))
}

/// The number of days since 1 March of the year 0, in the Gregorian calendar.
fn compute_day_number([year, month, day]: [i64; 3]) -> Option<i64> {
    let year = (if year < 100 { year + 2000 } else { year }) - i64::from(month < 3);
    let days_before_month = (153 * ((month + 9) % 12) + 2) / 5;
    ((1..=12).contains(&month) && (1..=31).contains(&day))
        .then_some(365 * year + year / 4 - year / 100 + year / 400 + days_before_month + day - 1)
}

/// Parses `hours:minutes[:seconds]`, followed by `AM`, `PM`, a UTC offset or the name of a time zone.
fn parse_time_of_day(text: &str) -> Option<f64> {
    let clock_length = text.find(|c| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len());
    let (clock, suffix) = (&text[..clock_length], text[clock_length..].trim_start());
    let mut fields = clock.splitn(3, ':');
    let mut hours = fields.next()?.parse::<u16>().ok()?;
    let minutes = fields.next()?.parse::<u8>().ok()?;
    let parse_seconds = |field: &str| field.parse().or_else(|_| field.replace(',', ".").parse()).ok();
    let seconds: f64 = fields.next().map_or(Some(0.0), parse_seconds)?;

    let has_prefix = |prefix: &str| suffix.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    if has_prefix("am") || has_prefix("pm") {
        hours = hours % 12 + 12 * u16::from(has_prefix("pm"));
    }
    let offset_minutes =
        suffix.find(['+', '-']).map_or(Some(0.0), |index| parse_utc_offset(&suffix[index..]))?;
    Some(3600.0 * f64::from(hours) + 60.0 * (f64::from(minutes) - offset_minutes) + seconds)
}

/// The minutes of `+01`, `+0100` or `-03:30`.
fn parse_utc_offset(text: &str) -> Option<f64> {
    let (hours, minutes) = text.split_once(':').or_else(|| text.split_at_checked(3)).unwrap_or((text, ""));
    let minutes = if minutes.is_empty() { 0 } else { minutes.parse::<u8>().ok()? };
    let magnitude = 60.0 * f64::from(hours.parse::<i8>().ok()?).abs() + f64::from(minutes);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_right_in_each_national_format() {
        for (earlier, later, expected) in [
            ("2024-02-29T23:59:59.5Z", "2024-03-01T00:00:00Z", 0.5),
            ("2024-03-31 01:59:00+01:00", "2024-03-31 03:00:00+0200", 60.0),
            ("31.12.2023 23:59:59,75", "01.01.2024 00:00:00,00", 0.25),
            ("3/4/2024 11:59 PM", "3/5/2024 12:00 AM", 60.0),
            ("04/03/2024 23:59", "05/03/2024 00:00", 60.0),
            ("04/03/2024 23:59", "06/03/2024 00:00", 60.0 + SECONDS_PER_DAY),
            ("30-Apr-24 23:59:57", "01-May-24 00:00:00", 3.0),
            ("9:59:58", "10:00:00", 2.0),
            ("2023-02-28", "2023-03-01", SECONDS_PER_DAY),
        ] {
            let mut parser = TimestampParser::default();
            let [first, second] = [earlier, later].map(|text| parser.parse_seconds(text).unwrap());
            assert_eq!(second - first, expected, "{earlier} to {later}");
        }
    }

    #[test]
    fn numbers_and_invalid_dates_are_not_timestamps() {
        for text in ["", "12", "1,5", "1.5e-3", "1.234.567", "2024-13-45 10:00", "10:xx"] {
            assert_eq!(TimestampParser::default().parse_seconds(text), None, "{text}");
        }
    }
}
