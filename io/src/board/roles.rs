//! Who may do what on `fairplay-board`.

use std::fmt;
use std::time::Duration;

use fairplay_chain_clients::stacks::{Address, Value};
use fairplay_protocol::board::RegisteredKey;
use fairplay_protocol::{Day, PublicKey, Timestamp};
use serde::{Serialize, Serializer};

use super::error::Unknown;
use super::reader::Reader;
use super::values::{buffer, count, hash, number, optional, uint};

/// A retired key still covers a day that begins this soon after, since block time lags the clock.
const CLOCK_LAG: Duration = Duration::from_secs(7200);

#[derive(Debug, Clone, Copy)]
pub enum Role {
    /// Announces terms, names the sealer, and registers receipt keys.
    Owner,
    /// Seals days.
    Sealer,
}

#[derive(Debug, Serialize)]
pub struct Roles {
    pub owner: Principal,
    pub sealer: Principal,
    /// Oldest first. All but the last are retired.
    pub receipt_keys: Vec<RegisteredKey>,
}

/// An account, or a contract.
#[derive(Debug)]
pub struct Principal(Value);

impl Roles {
    /// Where `key` is among the receipt keys.
    pub fn position(&self, key: PublicKey) -> Option<usize> {
        self.receipt_keys.iter().position(|registered| registered.key == key)
    }
}

impl Principal {
    pub fn is(&self, address: Address) -> bool {
        self.0.as_principal() == Some(address)
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_start_matches('\''))
    }
}

impl Serialize for Principal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Reader {
    pub async fn roles(&self) -> Result<Roles, Unknown> {
        let receipt_keys = self.registered_keys().await?;
        let owner = self.role(Role::Owner).await?;
        let sealer = self.role(Role::Sealer).await?;
        Ok(Roles { owner, sealer, receipt_keys })
    }

    /// Who has `role`.
    pub async fn role(&self, role: Role) -> Result<Principal, Unknown> {
        let getter = match role {
            Role::Owner => "get-owner",
            Role::Sealer => "get-sealer",
        };
        let principal = |value: &Value| {
            matches!(value, Value::Principal(_) | Value::Contract(_))
                .then(|| Principal(value.clone()))
        };
        self.read(getter, &[], principal).await
    }

    pub async fn registered_keys(&self) -> Result<Vec<RegisteredKey>, Unknown> {
        let mut keys = Vec::new();
        while let Some(key) = self.registered_key(keys.len() as u64).await? {
            keys.push(key);
        }
        Ok(keys)
    }

    pub async fn registered_key(&self, index: u64) -> Result<Option<RegisteredKey>, Unknown> {
        let entry = |entry: &Value| {
            let key = PublicKey::from_bytes(hash(entry, "key")?);
            Some(RegisteredKey { key, added_at: Timestamp::new(number(entry, "added-at")?) })
        };
        self.read("get-receipt-key", &[uint(index)], |value| optional(value, entry)).await
    }

    /// The keys whose receipts count for `day`, newest first, and at most `most` of them.
    pub async fn keys_of(&self, day: Day, most: usize) -> Result<Vec<RegisteredKey>, Unknown> {
        let key_at = async |index| {
            let missing = || Unknown::Syncing { node: self.node.name().into() };
            self.registered_key(index).await?.ok_or_else(missing)
        };
        // Keys are listed as they came, so halving finds how many of them the day has seen. The
        // first covers all days before it too.
        let mut unseen = self.read("get-receipt-key-count", &[], count).await?;
        let mut seen = unseen.min(1);
        while seen < unseen {
            let middle = seen.midpoint(unseen);
            if key_at(middle).await?.added_at < day.end() {
                seen = middle + 1
            } else {
                unseen = middle
            }
        }
        let mut keys = Vec::new();
        for index in (0..seen).rev().take(most) {
            let key = key_at(index).await?;
            keys.push(key);
            // Its coming retired the one before.
            if key.added_at + CLOCK_LAG < day.start() {
                break;
            }
        }
        Ok(keys)
    }

    /// Whether receipts signed by `key` count for `day`.
    pub async fn key_covers(&self, key: PublicKey, day: Day) -> Result<bool, Unknown> {
        self.read("receipt-key-covers", &[buffer(key.as_bytes()), uint(day.key())], Value::as_bool)
            .await
    }
}

#[cfg(test)]
#[test]
fn the_lag_is_the_contracts() {
    let constant = format!("(define-constant CLOCK_LAG u{})", CLOCK_LAG.as_secs());
    assert!(super::SOURCE.contains(&constant));
}
