//! The receipt key file: one key a line, oldest first.
//!
//! A rotated-in key covers only the days from its registration on, while earlier days may still
//! take runs. So a line is `<64 hex digits>`, then optionally the key's first day, or `pending`
//! while its registration is under way.

use std::path::Path;

use fairplay_io::file;
use fairplay_protocol::{Day, Digest, PublicKey, ReceiptKey};

use super::Error;
use crate::sys::durable::{self, Access};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Validity {
    Always,
    From(Day),
    Pending,
}

#[derive(Clone)]
pub struct KeyLine {
    secret: [u8; 32],
    pub key: ReceiptKey,
    pub validity: Validity,
}

impl KeyLine {
    pub fn new(secret: [u8; 32], validity: Validity) -> Self {
        Self { secret, key: ReceiptKey::from_bytes(&secret), validity }
    }

    /// Whether a rotation brought this key in. The first key of a board has no first day.
    pub fn is_rotated_in(&self) -> bool {
        self.validity != Validity::Always
    }

    fn parse(line: &str) -> Option<Self> {
        let (secret, validity) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let validity = match validity.trim() {
            "" => Validity::Always,
            "pending" => Validity::Pending,
            day => Validity::From(day.parse().ok()?),
        };
        Some(Self::new(secret.parse::<Digest>().ok()?.to_bytes(), validity))
    }
}

/// The keys of a receipt key file, of which at least one is not pending.
#[derive(Clone)]
pub struct ReceiptKeys(Vec<KeyLine>);

impl ReceiptKeys {
    pub fn new(lines: Vec<KeyLine>) -> Option<Self> {
        lines.iter().any(|line| line.validity != Validity::Pending).then_some(Self(lines))
    }

    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::new(Self::read_lines(path)?).ok_or_else(|| Error::NoReceiptKey(path.into()))
    }

    pub fn read_lines(path: &Path) -> Result<Vec<KeyLine>, Error> {
        let text = super::read("receipts.key_file", path)?;
        let parse = |(line, entry)| {
            KeyLine::parse(entry).ok_or_else(|| Error::NotAReceiptKey { path: path.into(), line })
        };
        super::entries(&text).map(parse).collect()
    }

    pub fn write_lines(path: &Path, lines: &[KeyLine]) -> Result<(), file::Error> {
        let written = durable::replace(path, Access::Owner, |file| {
            lines.iter().try_for_each(|line| {
                let secret = const_hex::encode(line.secret);
                match line.validity {
                    Validity::Always => writeln!(file, "{secret}"),
                    Validity::From(day) => writeln!(file, "{secret} {day}"),
                    Validity::Pending => writeln!(file, "{secret} pending"),
                }
            })
        });
        written.map_err(file::Error::on("write", path))
    }

    /// The keys that are not pending, oldest first.
    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &KeyLine> {
        self.0.iter().filter(|line| line.validity != Validity::Pending)
    }

    pub fn newest(&self) -> &KeyLine {
        self.in_force().next_back().expect("checked in `new`")
    }

    /// Whether a newer key had taken over from `key` before `day`. A key that is not here is older
    /// than all that are. The day after a rotation is spared, since the chain's clock may lag.
    pub fn has_retired(&self, key: PublicKey, day: Day) -> bool {
        let mut newer = self.in_force().rev().take_while(|line| line.key.public() != key);
        newer.any(|line| matches!(line.validity, Validity::From(first) if first.next() < day))
    }

    /// The key that signs for `day`: the newest that covers it, or else the oldest that we have.
    pub fn for_day(&self, day: Day) -> &ReceiptKey {
        let covers =
            |line: &&KeyLine| !matches!(line.validity, Validity::From(first) if first > day);
        &self.in_force().rfind(covers).or(self.in_force().next()).expect("checked in `new`").key
    }
}

#[cfg(test)]
#[test]
fn each_day_is_signed_by_the_key_that_covers_it() {
    let day: Day = "2026-12-25".parse().unwrap();
    let validities = [Validity::Always, Validity::From(day), Validity::Pending];
    let lines: Vec<_> =
        (1..).zip(validities).map(|(n, from)| KeyLine::new([n; 32], from)).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("receipt.key");
    ReceiptKeys::write_lines(&path, &lines).unwrap();
    let keys = ReceiptKeys::load(&path).unwrap();
    for (day, signer) in [(day.previous(), 0), (day, 1), (day.next(), 1)] {
        assert_eq!(keys.for_day(day).public(), lines[signer].key.public());
    }
    let [old, new] = [0, 1].map(|nth| lines[nth].key.public());
    assert_eq!(
        [0, 1, 2].map(|after| keys.has_retired(old, day.offset(after))),
        [false, false, true]
    );
    assert!(!keys.has_retired(new, day.offset(99)));
}
