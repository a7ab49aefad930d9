//! Facts about the installation as a whole.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use fairplay_protocol::seal::Uptime;
use fairplay_protocol::{Board, Day, Network, PublicKey, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::sql::{Column, Sql, Value, json};
use super::{Error, Incompatible, Result, Store};
use crate::day::{Hold, Note};

pub(super) const FORMAT: Key<usize> = Key::new("format");
pub(super) const INSTALLATION: Key<Installation> = Key::new("installation");
pub(super) const HOLD: Key<(Day, Hold)> = Key::new("hold_through");
const RECEIPT_KEYS: Key<Vec<PublicKey>> = Key::new("receipt_keys");
const UPTIME: Key<Uptime> = Key::new("uptime");
const SEALER: Key<SealerReport> = Key::new("sealer");
const WEBHOOK: Key<Option<String>> = Key::new("webhook");
/// Filled and emptied again by [`Store::probe`].
const PROBE: Key<String> = Key::new("ballast");

/// The name and type of one row of `meta`.
pub(super) struct Key<T>(&'static str, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Key<T> {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    pub fn get(&self, sql: &mut dyn Sql) -> Result<Option<T>> {
        get(sql, self.0)
    }

    pub fn require(&self, sql: &mut dyn Sql) -> Result<T> {
        self.get(sql)?.ok_or_else(|| Error::damaged(format!("its `{}` record is missing", self.0)))
    }

    pub fn set(&self, sql: &mut dyn Sql, value: &T) -> Result<()> {
        set(sql, self.0, value)
    }
}

pub(super) fn get<T: DeserializeOwned>(sql: &mut dyn Sql, name: &str) -> Result<Option<T>> {
    sql.one("SELECT value FROM meta WHERE name = $1", &[Value::Text(name)], |row| row.json(0))
}

pub(super) fn set(sql: &mut dyn Sql, name: &str, value: &impl Serialize) -> Result<()> {
    let upsert = "INSERT INTO meta (name, value) VALUES ($1, $2)
                  ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    sql.execute(upsert, &[Value::Text(name), json(value).value()])
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Installation {
    /// When `init` ran. Runs from before then may have been lost.
    pub created_at: Timestamp,
    pub first_day: Day,
    pub bitcoin: Network,
    pub board: Board,
}

/// What the sealer last saw, for `status`, the metrics and the next leader.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SealerReport {
    pub balance: Option<u64>,
    /// Where the contract was deployed. A different height later means another chain.
    pub publish_height: Option<u64>,
    /// What keeps any day from being sealed.
    pub note: Option<Note>,
    /// The receipt key in use, if the contract has a newer one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retired_key: Option<PublicKey>,
    /// The days that were frozen when the daemon started, for as long as it has not yet made sure
    /// that this database is no old copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen_at_start: Option<BTreeSet<Day>>,
}

impl Store {
    pub fn installation(&self) -> Result<Installation> {
        self.read(|sql| INSTALLATION.require(sql))
    }

    /// Takes on edited settings, unless that would break a seed, receipt or seal that is out.
    pub fn adopt(
        &self,
        first_day: Option<Day>,
        bitcoin: Network,
        board: &Board,
    ) -> Result<Installation> {
        let wanted = |sql: &mut dyn Sql| adoption(sql, first_day, bitcoin, board);
        // An unchanged start needs no write, so that it works on a full disk.
        match self.read(wanted)? {
            (stored, adopted) if stored == adopted => Ok(adopted),
            _ => self.write(|sql| {
                let (stored, adopted) = wanted(sql)?;
                if stored.board != adopted.board {
                    SEALER.set(sql, &SealerReport::default())?;
                }
                INSTALLATION.set(sql, &adopted).map(|()| adopted)
            }),
        }
    }

    /// Makes `key` the one in use. Fails if it was retired, or if it would replace a key that is in
    /// use and no rotation brought it in.
    pub fn adopt_receipt_key(&self, key: PublicKey, rotated_in: bool) -> Result<()> {
        if self.read(|sql| RECEIPT_KEYS.get(sql))?.is_some_and(|keys| keys.last() == Some(&key)) {
            return Ok(());
        }
        self.write(|sql| {
            let keys = self.receipt_keys_with(sql, key, rotated_in)?;
            RECEIPT_KEYS.set(sql, &keys)
        })
    }

    /// Every receipt key that a daemon has signed with, oldest first.
    pub fn receipt_keys(&self) -> Result<Vec<PublicKey>> {
        Ok(self.read(|sql| RECEIPT_KEYS.get(sql))?.unwrap_or_default())
    }

    /// As [`Store::adopt`], but changes nothing.
    pub fn would_adopt(
        &self,
        first_day: Option<Day>,
        bitcoin: Network,
        board: &Board,
    ) -> Result<Installation> {
        self.read(|sql| adoption(sql, first_day, bitcoin, board)).map(|(_, adopted)| adopted)
    }

    /// As [`Store::adopt_receipt_key`], but changes nothing.
    pub fn would_adopt_receipt_key(&self, key: PublicKey, rotated_in: bool) -> Result<()> {
        self.read(|sql| self.receipt_keys_with(sql, key, rotated_in)).map(drop)
    }

    /// The receipt keys as they would be with `key` in use.
    fn receipt_keys_with(
        &self,
        sql: &mut dyn Sql,
        key: PublicKey,
        rotated_in: bool,
    ) -> Result<Vec<PublicKey>> {
        let mut keys = RECEIPT_KEYS.get(sql)?.unwrap_or_default();
        // Other replicas may be about to sign with the current one.
        let is_shared = self.0.agreement.get().is_some();
        match keys.last() {
            Some(current) if *current == key => {}
            Some(current)
                if keys.contains(&key)
                    || !rotated_in && (is_shared || has_receipts_or_seals(sql)?) =>
            {
                return Err(Incompatible::ReceiptKey { offered: key, current: *current }.into());
            }
            _ => keys.push(key),
        }
        Ok(keys)
    }

    /// Notes that runs can be stored at `now`. After a crash or a failure, the gap since the last
    /// note shows the outage.
    pub fn heartbeat(&self, now: Timestamp) -> Result<Uptime> {
        self.probe()?;
        self.write(|sql| {
            let uptime = Uptime::extend(UPTIME.get(sql)?, now);
            UPTIME.set(sql, &uptime).map(|()| uptime)
        })
    }

    /// Notes that runs were turned away at `now`, so that a day's grace starts again.
    pub fn restart_uptime(&self, now: Timestamp) -> Result<()> {
        self.write(|sql| UPTIME.set(sql, &Uptime::extend(None, now)))
    }

    /// Fails while runs are being refused. A full disk can still take a tiny write, so after a
    /// refusal this makes one as large as a run may be.
    pub fn probe(&self) -> Result<()> {
        if self.0.refusing.load(Ordering::Relaxed) {
            self.write(|sql| PROBE.set(sql, &" ".repeat(1 << 20)))?;
            self.write(|sql| PROBE.set(sql, &String::new()))?;
            self.0.refusing.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn sealer_report(&self) -> Result<SealerReport> {
        Ok(self.read(|sql| SEALER.get(sql))?.unwrap_or_default())
    }

    /// Does nothing unless the stored report is still `seen`: a process that was paused must not
    /// bring back what it knew before.
    pub fn set_sealer_report(&self, seen: &SealerReport, report: &SealerReport) -> Result<()> {
        self.write(|sql| {
            let is_current = SEALER.get(sql)?.unwrap_or_default() == *seen;
            if is_current { SEALER.set(sql, report) } else { Ok(()) }
        })
    }

    /// Why the last message to the webhook did not arrive, if it did not.
    pub fn webhook_problem(&self) -> Result<Option<String>> {
        Ok(self.read(|sql| WEBHOOK.get(sql))?.flatten())
    }

    /// Writes only what is news, so a webhook that works costs no write.
    pub fn set_webhook_problem(&self, problem: &Option<String>) -> Result<()> {
        if self.webhook_problem()? == *problem {
            return Ok(());
        }
        self.write(|sql| WEBHOOK.set(sql, problem))
    }
}

/// The installation as it is stored, and as it would be with these settings.
fn adoption(
    sql: &mut dyn Sql,
    first_day: Option<Day>,
    bitcoin: Network,
    board: &Board,
) -> Result<(Installation, Installation)> {
    let stored = INSTALLATION.require(sql)?;
    let earliest: Option<Day> =
        sql.one("SELECT day FROM evidence ORDER BY day LIMIT 1", &[], |row| row.get(0))?;
    if earliest.is_some() && stored.bitcoin != bitcoin {
        return Err(Incompatible::BitcoinNetwork(stored.bitcoin).into());
    }
    if stored.board != *board && has_receipts_or_seals(sql)? {
        return Err(Incompatible::Board(stored.board).into());
    }
    // The first day cannot move past a day that is published.
    let first_day = first_day.unwrap_or(stored.first_day).min(earliest.unwrap_or(Day::MAX));
    let adopted = Installation { first_day, bitcoin, board: board.clone(), ..stored.clone() };
    Ok((stored, adopted))
}

fn has_receipts_or_seals(sql: &mut dyn Sql) -> Result<bool> {
    let query = "SELECT day FROM days WHERE status IN ('sealed', 'final')
                 UNION ALL SELECT id FROM results UNION ALL SELECT day FROM commitments LIMIT 1";
    Ok(sql.one(query, &[], |_| Ok(()))?.is_some())
}
