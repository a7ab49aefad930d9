//! The seal schedule, with crontab's meaning where the `cron` crate's differs.

use std::fmt;
use std::str::FromStr;

use chrono::DateTime;
use fairplay_protocol::{Day, Timestamp};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule {
    text: String,
    /// It fires whenever one of these does.
    any_of: Vec<cron::Schedule>,
}

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("expected five fields as in crontab, or six with seconds first")]
    FieldCount,
    #[error("expected weekdays from 0 (Sunday) to 7")]
    Weekday,
    /// The crate's message draws the expression over several lines, and ends with the reason.
    #[error("`{text}` is not a schedule. {}", .cause.to_string().lines().last().unwrap_or_default())]
    Syntax { text: String, cause: cron::error::Error },
    #[error("`{0}` never fires")]
    NeverFires(String),
}

impl Schedule {
    /// The first firing at or after `time`.
    pub fn next(&self, time: Timestamp) -> Timestamp {
        let before =
            i64::try_from(time.get()).ok().and_then(|t| DateTime::from_timestamp_secs(t - 1));
        let first =
            before.and_then(|t| self.any_of.iter().filter_map(|s| s.after(&t).next()).min());
        first.map_or(Day::MAX.end(), |time| Timestamp::new(time.timestamp().unsigned_abs()))
    }
}

impl FromStr for Schedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let mut fields: Vec<_> = text.split_whitespace().collect();
        if fields.len() == 5 {
            fields.insert(0, "0");
        }
        let [second, minute, hour, date, month, weekday] = fields[..] else {
            return Err(ScheduleError::FieldCount);
        };
        let weekdays = renumber(weekday).ok_or(ScheduleError::Weekday)?;
        // Given both a date and a weekday, crontab fires on either and the crate only on both.
        let days = if date.starts_with(['*', '?']) || weekday.starts_with(['*', '?']) {
            vec![(date, weekdays.as_str())]
        } else {
            vec![(date, "*"), ("*", weekdays.as_str())]
        };
        let any_of = days
            .into_iter()
            .map(|(date, weekday)| {
                format!("{second} {minute} {hour} {date} {month} {weekday}").parse()
            })
            .collect::<Result<_, cron::error::Error>>()
            .map_err(|cause| ScheduleError::Syntax { text: text.into(), cause })?;
        let schedule = Self { text: fields.join(" "), any_of };
        if schedule.next(Timestamp::new(1)) == Day::MAX.end() {
            return Err(ScheduleError::NeverFires(text.into()));
        }
        Ok(schedule)
    }
}

/// Crontab counts Sunday as 0 or 7, and the crate as 1. Names and `*` mean the same to both.
fn renumber(weekdays: &str) -> Option<String> {
    let mut items = Vec::new();
    for item in weekdays.split(',') {
        if !item.starts_with(|c: char| c.is_ascii_digit()) {
            items.push(item.to_owned());
            continue;
        }
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (first, last) =
            range.split_once('-').unwrap_or((range, if range == item { range } else { "6" }));
        let first: u8 = first.parse().ok()?;
        let last: u8 = last.parse().ok()?;
        let step: usize = step.parse().ok()?;
        if first > last || last > 7 || step == 0 {
            return None;
        }
        items.extend((first..=last).step_by(step).map(|day| (day % 7 + 1).to_string()));
    }
    Some(items.join(","))
}

impl TryFrom<String> for Schedule {
    type Error = ScheduleError;

    fn try_from(text: String) -> Result<Self, ScheduleError> {
        text.parse()
    }
}

/// Always six fields.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_as_crontab_does() {
        let friday = "2026-12-25".parse::<Day>().unwrap().start();
        for (text, expected) in [
            ("10 0 * * *", "2026-12-25 00:10:00"),
            ("0 0 * * *", "2026-12-25 00:00:00"),
            ("30 10 0 * * *", "2026-12-25 00:10:30"),
            ("0 1 * * 0", "2026-12-27 01:00:00"),
            ("0 1 * * 1", "2026-12-28 01:00:00"),
            ("0 1 * * 6-7", "2026-12-26 01:00:00"),
            ("0 1 * * TUE", "2026-12-29 01:00:00"),
            ("0 1 1 * 3", "2026-12-30 01:00:00"),
        ] {
            let next = text.parse::<Schedule>().unwrap().next(friday);
            assert_eq!(next.to_string(), format!("{expected} UTC"), "{text}");
        }
    }

    #[test]
    fn refuses_what_cannot_fire() {
        for text in ["", "* * *", "61 * * * *", "0 0 30 2 *", "0 0 * * 8", "*/0 * * * *"] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
    }
}
