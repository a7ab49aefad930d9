//! What only the second edition stores: announcements, and the facts about the game itself.

use fairplay_chain_clients::stacks::Value;
use fairplay_protocol::board::Profile;
use fairplay_protocol::terms::{Announcement, Reading, Timeline};
use fairplay_protocol::{Day, Timestamp};

use super::error::Unknown;
use super::reader::Reader;
use super::values::{count, number, optional, uint};

/// The most characters that the contract takes as terms.
pub const LONGEST_TERMS: usize = 1024;
/// The most characters that the contract takes as a site.
pub const LONGEST_SITE: usize = 256;

impl Reader {
    pub async fn terms(&self, day: Day) -> Result<Reading, Unknown> {
        let announcement = |value: &Value| announcement(value).filter(|it| it.first_day <= day);
        let reading = |value: &Value| {
            Some(Reading {
                announcement: optional(value.field("announcement")?, announcement)?,
                as_of: Timestamp::new(number(value, "as-of")?),
            })
        };
        self.read("get-terms", &[uint(day.key())], reading).await
    }

    /// Reads `timeline` back until it covers `day`, and takes from `known` what it can. After a
    /// failure, what was read so far is kept in it.
    pub async fn read_back(
        &self,
        timeline: &mut Timeline,
        known: Option<&Timeline>,
        day: Day,
    ) -> Result<(), Unknown> {
        loop {
            if let Some(known) = known {
                timeline.continue_from(known);
            }
            let Some(next) = timeline.next_to_read(day) else { return Ok(()) };
            if !timeline.extend(self.terms(next).await?) {
                return Err(Unknown::Syncing { node: self.node.name().into() });
            }
        }
    }

    /// How many announcements were ever made, with those that later ones have superseded.
    pub async fn announcement_count(&self) -> Result<u64, Unknown> {
        self.read("get-announcement-count", &[], count).await
    }

    /// They are numbered from 0, as they came.
    pub async fn announcement(&self, index: u64) -> Result<Option<Announcement>, Unknown> {
        self.read("get-announcement", &[uint(index)], |value| optional(value, announcement)).await
    }

    pub async fn site(&self) -> Result<Option<String>, Unknown> {
        let url = |value: &Value| match value {
            Value::Ascii(url) => Some(Some(url.clone()).filter(|url| !url.is_empty())),
            _ => None,
        };
        self.read("get-site", &[], url).await
    }

    pub async fn profile(&self) -> Result<Profile, Unknown> {
        let time = |value: &Value| count(value).map(Timestamp::new);
        Ok(Profile {
            deployed_at: self.read("get-deployed-time", &[], time).await?,
            first_day: self.read("get-first-day", &[], |value| optional(value, to_day)).await?,
            newest: self.terms(Day::MAX).await?.announcement,
            site: self.site().await?,
        })
    }
}

fn announcement(value: &Value) -> Option<Announcement> {
    let Value::Utf8(text) = value.field("terms")? else { return None };
    Some(Announcement {
        first_day: to_day(value.field("first-day")?)?,
        text: text.clone(),
        announced_at: Timestamp::new(number(value, "announced-time")?),
    })
}

fn to_day(key: &Value) -> Option<Day> {
    Day::from_key(key.as_uint()?.try_into().ok()?)
}

#[cfg(test)]
#[test]
fn the_limits_are_the_contracts() {
    let notice = Day::MAX.start().since(fairplay_protocol::terms::cut_off(Day::MAX)).as_secs();
    assert!(super::SOURCE.contains(&format!("(define-constant NOTICE u{notice})")));
    assert!(super::SOURCE.contains(&format!("(terms (string-utf8 {LONGEST_TERMS}))")));
    assert!(super::SOURCE.contains(&format!("(url (string-ascii {LONGEST_SITE}))")));
}
