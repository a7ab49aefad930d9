//! `audit commitment`: rebuilds a duel's dice, and checks what was promised about them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use fairplay_protocol::commitment::{CommitmentReceipt, Terms};
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Day, Digest, Manifest};
use serde::{Deserialize, Deserializer};

use super::day::check_manifest_hash;
use super::origin::{Stream, Unreadable};
use super::receipt::part;
use super::report::{Report, grouped};
use super::signer::Promise;
use super::{Auditor, Ledger, Origin, Server};
use crate::blocking::blocking;
use crate::board::Record;
use crate::exit::Usage;
use crate::input::{self, Lines};
use crate::record::{CommitmentRecord, CommitmentStatus};
use crate::sorter::Sorter;

/// Header times trail the real time by about an hour at worst.
const HEADER_LAG: Duration = Duration::from_secs(3 * 3600);
/// Room for a full group.
const LONGEST_LINE: usize = 256 << 10;

pub enum CommitmentQuery {
    /// Needs a server, and on a mirror the day too.
    Digest(Digest, Option<Day>),
    /// A record or a receipt that the auditor holds.
    Held(Origin),
}

/// A commitment's record, or its receipt alone.
struct Held(CommitmentRecord);

impl<'de> Deserialize<'de> for Held {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = serde_json::Value::deserialize(deserializer)?;
        if file.get("receipt").is_some() {
            return part(&file).map(Self);
        }
        let CommitmentReceipt { terms, .. } = part::<_, D::Error>(&file)?;
        let record = serde_json::json!({
            "digest": terms.digest, "day": terms.day, "status": "committed", "receipt": file,
        });
        part(&record).map(Self)
    }
}

enum Lookup {
    Found(Box<CommitmentRecord>),
    /// A mirror's list lacks it. That list has this root, and comes with this manifest.
    Unlisted {
        root: Root,
        manifest: Option<String>,
    },
}

impl Auditor {
    pub async fn commitment(&self, query: CommitmentQuery) -> anyhow::Result<Report> {
        let (mut record, update) = match (query, &self.server) {
            (CommitmentQuery::Digest(..), None) => {
                return Err(Usage(
                    "a digest needs --server; or give the commitment's record as a file".into(),
                )
                .into());
            }
            (CommitmentQuery::Digest(digest, day), Some(server)) => {
                match look_up(server, digest, day).await.map_err(Unreadable::fatal)? {
                    Lookup::Found(record) => (*record, None),
                    Lookup::Unlisted { .. } => {
                        return Err(Unreadable::NotFound(format!(
                            "the mirror does not list {digest}"
                        ))
                        .fatal());
                    }
                }
            }
            (CommitmentQuery::Held(origin), server) => {
                let Held(record) = origin.json("a commitment").await.map_err(Unreadable::fatal)?;
                let Terms { digest, day, .. } = record.receipt.terms;
                match server {
                    Some(server) => (record, Some(look_up(server, digest, Some(day)).await)),
                    None => (record, None),
                }
            }
        };
        let receipt = record.receipt.clone();
        let terms = &receipt.terms;
        let (mut report, ledger, sealed) = self.begin(terms.day).await;
        report.state("digest", terms.digest);
        let promise = Promise {
            board: &terms.board,
            day: terms.day,
            key: receipt.key,
            is_signed: receipt.is_signed(),
        };
        let binds = self.binds(promise, ledger.as_ref(), sealed.is_some(), &mut report).await;

        let mut listed_root = None;
        match update {
            Some(Ok(Lookup::Found(newer))) if newer.receipt.terms == *terms => {
                record = merge(record, *newer)
            }
            Some(Ok(Lookup::Found(_))) => {
                report.fail("server", "it shows other terms for this digest than the receipt does")
            }
            Some(Ok(Lookup::Unlisted { root, manifest })) => {
                (listed_root, record.manifest) = (Some(root), record.manifest.or(manifest))
            }
            Some(Err(why)) => report.cannot_tell("server", why),
            None => {}
        }
        report.judge(
            "terms",
            match terms.check() {
                _ if (record.digest, record.day) != (terms.digest, terms.day) => {
                    Err("the record names another digest or day than its receipt".into())
                }
                Ok(()) => Ok(format!(
                    "by the operator's word it came at {}, when the tip was block {}",
                    terms.received_at,
                    grouped(terms.tip_height.get())
                )),
                Err(why) => Err(why.to_string()),
            },
        );
        let block = self.check_block(&record, &mut report).await;
        check_group(&record, &mut report);
        check_reveal(&record, block, &mut report);
        if let Some((ledger, sealed)) = ledger.as_ref().zip(sealed.as_ref()) {
            check_inclusion(&record, listed_root, binds, ledger, sealed, &mut report);
        }
        Ok(report)
    }

    /// For a round that is tied to a block, adds the checks `tip` and `block`, and gives its hash.
    async fn check_block(
        &self,
        record: &CommitmentRecord,
        report: &mut Report,
    ) -> Option<BlockHash> {
        let Terms { tip_height, tip_hash, height, received_at, .. } = record.receipt.terms;
        let (height, tip) = (height?, grouped(tip_height.get()));
        match self.header_at(tip_height).await {
            Ok(header) if header.hash() == tip_hash => {
                report.pass("tip", format!("block {tip} is the tip that the receipt names"))
            }
            Ok(_) => report.cannot_tell(
                "tip",
                format!(
                    "the receipt's tip is not block {tip} of the best chain: it went stale, or \
                     never was"
                ),
            ),
            Err(why) => report.cannot_tell("tip", why),
        }
        let header =
            self.header_at(height).await.map_err(|why| report.cannot_tell("block", why)).ok()?;
        let (hash, time, height) = (header.hash(), header.time(), grouped(height.get()));
        match record.block_hash {
            Some(used) if used != hash => {
                report.fail("block", format!("the round used {used}, but block {height} is {hash}"))
            }
            _ if time + HEADER_LAG < received_at => report.cannot_tell(
                "block",
                format!(
                    "block {height} is stamped {time}, so it may have been known when the round \
                     was tied to it"
                ),
            ),
            _ => report.pass("block", format!("block {height} is {hash}")),
        }
        Some(hash)
    }
}

/// The server's record, but what the player was shown earlier still stands to be checked.
fn merge(held: CommitmentRecord, newer: CommitmentRecord) -> CommitmentRecord {
    CommitmentRecord {
        block_hash: held.block_hash.or(newer.block_hash),
        secret: held.secret.or(newer.secret),
        dice_seed: held.dice_seed.or(newer.dice_seed),
        revealed_at: held.revealed_at.or(newer.revealed_at),
        ..newer
    }
}

fn check_group(record: &CommitmentRecord, report: &mut Report) {
    let Terms { digest, group: Some(group), group_size: Some(size), .. } = &record.receipt.terms
    else {
        return;
    };
    let Some(members) = &record.members else {
        return report.cannot_tell("group", "a receipt does not list the members: give --server");
    };
    let count = members.iter().collect::<BTreeSet<_>>().len() as u64;
    let standing = format!("{group} has {count} of its {size} members");
    match count.cmp(&u64::from(*size)) {
        _ if !members.contains(digest) => {
            report.fail("group", format!("{group} does not list this commitment"))
        }
        Ordering::Equal => report.pass("group", format!("{standing}, this one among them")),
        Ordering::Less if record.secret.is_none() => report.cannot_tell("group", standing),
        Ordering::Less => report.fail("group", format!("it was opened although {standing}")),
        Ordering::Greater => report.fail("group", standing),
    }
}

fn check_reveal(record: &CommitmentRecord, block: Option<BlockHash>, report: &mut Report) {
    let Terms { digest, height, deadline, .. } = record.receipt.terms;
    let secret = match &record.secret {
        Some(secret) if secret.digest() == digest => secret,
        Some(secret) => {
            return report.fail(
                "secret",
                format!("the revealed secret hashes to {}, not to {digest}", secret.digest()),
            );
        }
        None if record.status == CommitmentStatus::Unopened => {
            return report.cannot_tell(
                "secret",
                format!("the game let the deadline of {deadline} pass without revealing it"),
            );
        }
        None => return report.cannot_tell("secret", "it is not revealed in this record"),
    };
    report.pass("secret", "the revealed secret is the one that was promised");
    if record.revealed_at.is_some_and(|at| at > deadline) {
        report.note("deadline", format!("it was revealed after its deadline of {deadline}"));
    }
    if height.is_some() && block.is_none() {
        return report.cannot_tell("dice", "they depend on the block");
    }
    let dice_seed = secret.dice_seed(block);
    report.state("dice_seed", dice_seed);
    report.judge(
        "dice",
        match record.dice_seed {
            Some(used) if used != dice_seed => {
                Err(format!("the round used dice seed {used}, but it should be {dice_seed}"))
            }
            _ => Ok(format!("the dice seed is {dice_seed}")),
        },
    );
}

fn check_inclusion(
    record: &CommitmentRecord,
    listed_root: Option<Root>,
    binds: bool,
    ledger: &Ledger,
    sealed: &Record,
    report: &mut Report,
) {
    let Some(details) =
        ledger.details(sealed, "inclusion", "manifest, and so no commitments", report)
    else {
        return;
    };
    let Some(text) = &record.manifest else {
        return report.cannot_tell(
            "inclusion",
            "this record is from before its day was frozen: fetch it again, or give --server",
        );
    };
    let manifest = check_manifest_hash(text, details).and_then(|_| {
        text.parse().map_err(|why| format!("the sealed manifest cannot be read: {why}"))
    });
    let Manifest { commitments: count, commitments_root: root, .. } = match manifest {
        Ok(manifest) => manifest,
        Err(why) => return report.fail("inclusion", why),
    };
    match &record.proof {
        Some(proof) if proof.verify(record.receipt.terms.leaf(), root, count) => {
            report.pass(
                "inclusion",
                format!(
                    "it is leaf {} of the {} commitments in the sealed manifest",
                    grouped(proof.index + 1),
                    grouped(count)
                ),
            );
        }
        Some(_) => report.fail(
            "inclusion",
            "its proof does not lead to the commitments' root in the sealed manifest",
        ),
        None if binds && (count == 0 || listed_root == Some(root)) => report.fail(
            "inclusion",
            "the operator dropped it: it is not among the day's sealed commitments",
        ),
        None => report.cannot_tell("inclusion", "there is no proof of it"),
    }
}

/// Asks a daemon, or else goes through a mirror's list for `day`.
async fn look_up(server: &Server, digest: Digest, day: Option<Day>) -> Result<Lookup, Unreadable> {
    let served = server
        .at(&[&format!("v1/commitments/{digest}")])
        .json::<CommitmentRecord>("a commitment")
        .await;
    let day = match (served, day) {
        (Ok(record), _) if record.receipt.terms.digest == digest => {
            return Ok(Lookup::Found(record.into()));
        }
        (Ok(_), _) => {
            return Err(Unreadable::Unavailable(
                "the server answered with another commitment".into(),
            ));
        }
        (Err(Unreadable::NotFound(_)), Some(day)) => day,
        (Err(Unreadable::NotFound(why)), None) => {
            return Err(Unreadable::NotFound(format!("{why}; a mirror needs --day")));
        }
        (Err(why), _) => return Err(why),
    };
    let list = server.at(&[&format!("days/{day}.commitments.jsonl")]);
    let scanned = match list.open().await {
        Ok(stream) => blocking(|| scan(stream, digest)).map_err(|error| list.unreadable(error))?,
        // A day without commitments has no list.
        Err(Unreadable::NotFound(_)) => Lookup::Unlisted { root: Root::empty(), manifest: None },
        Err(why) => return Err(why),
    };
    let Lookup::Unlisted { root, .. } = scanned else { return Ok(scanned) };
    Ok(Lookup::Unlisted { root, manifest: Some(server.head(day).await?.manifest) })
}

fn scan(stream: Stream, digest: Digest) -> io::Result<Lookup> {
    let (mut lines, mut leaves) =
        (Lines::new(stream, LONGEST_LINE), Sorter::new(std::env::temp_dir()));
    while let Some((number, line)) = lines.next_line()? {
        let record: CommitmentRecord = input::json_object(line)
            .map_err(|why| io::Error::other(format!("line {number}: {why}")))?;
        if record.receipt.terms.digest == digest {
            return Ok(Lookup::Found(record.into()));
        }
        leaves.push(record.receipt.terms.leaf())?;
    }
    Ok(Lookup::Unlisted {
        root: crate::verify::build(leaves, |_| io::Result::Ok(()))?,
        manifest: None,
    })
}
