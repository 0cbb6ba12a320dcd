//! The time that a line prints.

use std::cmp::Ordering;
use std::fmt;

use jiff::civil;

/// A time of day further into a line than this is a duration, or the program's data.
const LONGEST_LEAD: usize = 56;
const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
/// Stands for a year that is not printed. It has a 29 February.
const NO_YEAR: i16 = 4;

/// By the clock of whoever printed it: a zone is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Time {
    date: Option<civil::Date>,
    of_day: civil::Time,
}

impl Time {
    /// The time stamp near the start of a line, or a full ISO date and time anywhere in it.
    pub(crate) fn of_line(line: &[u8]) -> Option<Self> {
        memchr::memchr_iter(b':', line).find_map(|colon| {
            let (before, clock) = line.split_at(colon.checked_sub(2)?);
            let (of_day, date) = (time_of_day(clock)?, date_at_end(before));
            let is_stamp = match before {
                [.., b'T'] => date.is_some(),
                _ if before.len() > LONGEST_LEAD => false,
                // Alone, it is a stamp only where no word stands before it.
                _ => date.is_some() || !before.iter().any(u8::is_ascii_lowercase),
            };
            is_stamp.then_some(Self { date, of_day })
        })
    }

    /// `None` where one has a date or a year that the other lacks, or both are in one second.
    ///
    /// The clocks of a job's nodes agree no better than that.
    pub(crate) fn order(self, other: Self) -> Option<Ordering> {
        let seconds = self.seconds_since(other)?;
        (seconds.abs() >= 1.0).then(|| seconds.total_cmp(&0.0))
    }

    /// Only between dates, since a time alone may be the time elapsed. A missing year is the other's.
    pub(crate) fn seconds_since_date(self, earlier: Self) -> Option<f64> {
        let in_year_of = |time: Self, other: Self| {
            let year = time.date?.year().max(other.date?.year());
            let date = match time.date? {
                date if date.year() == NO_YEAR => date.with().year(year).build().ok(),
                date => Some(date),
            };
            date.map(|_| Self { date, ..time })
        };
        in_year_of(self, earlier)?.seconds_since(in_year_of(earlier, self)?)
    }

    pub(crate) fn seconds_since(self, earlier: Self) -> Option<f64> {
        const DAY: f64 = 86_400.0;
        let within_day = self.of_day.duration_since(earlier.of_day).as_secs_f64();
        match (self.date, earlier.date) {
            // Midnight may lie between them.
            (None, None) => Some(within_day - DAY * (within_day / DAY).round()),
            (Some(one), Some(other)) if (one.year() == NO_YEAR) == (other.year() == NO_YEAR) => {
                Some(one.duration_since(other).as_secs_f64() + within_day)
            }
            _ => None,
        }
    }
}

/// ISO 8601, with a date only where the year is known.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.date.filter(|date| date.year() != NO_YEAR) {
            Some(date) => write!(f, "{date}T{}", self.of_day),
            None => write!(f, "{}", self.of_day),
        }
    }
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    let digits = Some(digits).filter(|digits| digits.iter().all(u8::is_ascii_digit))?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// From `10:15:02`, with any fraction.
fn time_of_day(text: &[u8]) -> Option<civil::Time> {
    let ([h, hh, b':', m, mm, b':', s, ss], rest) = text.split_first_chunk()? else {
        return None;
    };
    let fraction = match rest {
        [b'.' | b',', digits @ ..] => digits,
        [b'0'..=b'9', ..] => return None,
        _ => &[],
    };
    let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit());
    let digits = digits.map(|digit| i32::from(digit - b'0'));
    let nanoseconds = (digits.chain(std::iter::repeat(0)).take(9)).fold(0, |sum, it| sum * 10 + it);
    let [hour, minute, second] = [[*h, *hh], [*m, *mm], [*s, *ss]].map(|it| number(&it));
    civil::Time::new(hour?, minute?, second?, nanoseconds).ok()
}

/// From `2025-03-04T`, `03-04 `, `Mar  4 `, or glog's `E0304 `.
fn date_at_end(text: &[u8]) -> Option<civil::Date> {
    let [text @ .., b' ' | b'T' | b'_'] = text else {
        return None;
    };
    let digits = text.iter().rev().take_while(|it| it.is_ascii_digit());
    let (rest, digits) = text.split_at(text.len() - digits.count());
    let (year, month, day) = match (rest, digits.len()) {
        ([before @ .., m, mm, b'-' | b'/'], 2) => {
            let year = before.split_last_chunk::<5>();
            let year = year.and_then(|(_, year)| number(&year[..4]));
            (year, number(&[*m, *mm])?, number(digits)?)
        }
        ([.., b'I' | b'W' | b'E' | b'F'], 3 | 4 | 8) => {
            let (year, date) = digits.split_at(digits.len().saturating_sub(4));
            let date: u16 = number(date)?;
            (number(year), (date / 100) as i8, (date % 100) as i8)
        }
        (_, 1 | 2) => {
            let (_, name) = rest.trim_ascii_end().split_last_chunk::<3>()?;
            let month = MONTHS.chunks(3).position(|month| month == name)?;
            (None, month as i8 + 1, number(digits)?)
        }
        _ => return None,
    };
    civil::Date::new(year.unwrap_or(NO_YEAR), month, day).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(line: &str) -> Option<Time> {
        Time::of_line(line.as_bytes())
    }

    #[test]
    fn stamps_are_read_and_durations_are_not() {
        for (line, expected) in [
            (
                "[2025-03-04 10:15:02,120] x",
                Some("2025-03-04T10:15:02.12"),
            ),
            ("2025-03-04T10:15:02Z x", Some("2025-03-04T10:15:02")),
            ("[rank3]:[E304 10:15:02.5 a.cpp:6] x", Some("10:15:02.5")),
            ("Mar  4 10:15:02 node01 x", Some("10:15:02")),
            ("10:15:02 x", Some("10:15:02")),
            ("Total wall time: 10:15:02", None),
            ("99:15:02 x", None),
        ] {
            let found = time(line).map(|time| time.to_string());
            assert_eq!(found.as_deref(), expected, "{line}");
        }
    }

    #[test]
    fn only_like_clocks_have_an_order() {
        let order = |one, other| time(one).unwrap().order(time(other).unwrap());
        assert_eq!(order("23:59:58", "00:00:03"), Some(Ordering::Less));
        assert_eq!(
            order("E0304 23:00:00", "Mar 05 22:00:00"),
            Some(Ordering::Less)
        );
        assert_eq!(order("10:15:02.1", "10:15:02.7"), None);
        assert_eq!(order("2025-03-04 10:15:02", "10:20:00"), None);
    }
}
