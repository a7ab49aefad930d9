//! `audit day`: everything about one day.

use std::fmt::Display;

use fairplay_chain_clients::stacks::Value;
use fairplay_protocol::{Day, Digest, Fingerprint, Manifest, Seeds};

use super::bundle::Head;
use super::inclusion::{Adder, Sum};
use super::replay::Replay;
use super::report::{Report, Verdict, grouped};
use super::{Auditor, Ledger, Origin, tally};
use crate::board::{Details, Edition, Reader, Record};
use crate::exit::Usage;
use crate::intake::engine::Engine;

impl Auditor {
    pub async fn day(
        &self,
        day: Day,
        bundle: Option<Origin>,
        engine: Option<&Engine>,
    ) -> Result<Report, Usage> {
        let origin = bundle.or_else(|| Some(self.server.as_ref()?.bundle(day)));
        if origin.is_none() && engine.is_some() {
            return Err(Usage("--engine needs the runs: give --bundle or --server".into()));
        }
        let (mut report, ledger, record) = self.begin(day).await;
        let sealed = ledger.as_ref().zip(record.as_ref());
        let details = sealed.and_then(|(ledger, record)| {
            ledger.details(record, "sealed-anchor", "anchor", &mut report)
        });

        let bundle = match &origin {
            Some(origin) => tally::open(origin, day, &mut report).await?,
            None => None,
        };
        // The runs come first: a server will not keep a download waiting while Bitcoin is searched.
        let (mut head, mut sum) = (None, None);
        if let Some((claims, runs)) = bundle {
            check_claims(&claims, details, &mut report);
            let mut replay = engine.and_then(|engine| Replay::start(engine, &claims, &mut report));
            let expected =
                record.as_ref().map_or(claims.open.entries, |record| record.summary.entries);
            sum =
                tally::add_up(runs, Adder::default(), expected, replay.as_mut(), &mut report).await;
            match &sum {
                Some(sum) => check_sum(sum, &claims, record.as_ref(), &mut report),
                None => report.cannot_tell("root", "the runs could not be added up"),
            }
            match (replay, claims.open.game.engine) {
                (Some(replay), _) => replay.finish(sum.is_some(), &mut report),
                (None, Some(hash)) if engine.is_none() => report.add(
                    "replay",
                    Verdict::NotChecked,
                    format!("give --engine, whose file hashes to {hash}"),
                ),
                (None, _) => {}
            }
            self.check_headers(&claims, &mut report);
            head = Some(claims);
        } else if origin.is_none() {
            report.add(
                "bundle",
                Verdict::NotChecked,
                "the seed, the manifest and the runs need --bundle or --server",
            );
        }

        let anchor = details.map(|details| (details.anchor_height, details.anchor_hash));
        if let Some((height, hash)) =
            anchor.or(head.as_ref().map(|head| (head.open.anchor.height, head.open.anchor.hash)))
        {
            self.check_anchor(
                day,
                height,
                hash,
                head.as_ref().map(|head| &head.evidence),
                &mut report,
            )
            .await;
        }
        if let Some((ledger, record)) = sealed {
            if details.is_none() {
                ledger.details(record, "sealed-manifest", "manifest", &mut report);
            }
            check_best_run(ledger, day, record, sum.as_ref(), &mut report).await;
            check_receipt_key(ledger, &mut report).await;
        }
        Ok(report)
    }
}

/// What the bundle's first line says, against itself and the seal.
fn check_claims(head: &Head, sealed: Option<Details>, report: &mut Report) {
    let (anchor, game) = (head.open.anchor, &head.open.game);
    if let Some(Details { anchor_height, anchor_hash, .. }) = sealed {
        let (ours, theirs) = (grouped(anchor.height.get()), grouped(anchor_height.get()));
        report.judge(
            "sealed-anchor",
            match (anchor.height, anchor.hash) == (anchor_height, anchor_hash) {
                true => Ok(format!("the bundle and the contract name block {ours}, {anchor_hash}")),
                false => Err(format!(
                    "the bundle names block {ours} ({}), but the contract has {theirs} \
                     ({anchor_hash})",
                    anchor.hash
                )),
            },
        );
    }

    report.judge(
        "manifest",
        match head.manifest.parse::<Manifest>() {
            Err(why) => Err(format!("the bundle's manifest cannot be read: {why}")),
            Ok(manifest) if manifest.day != head.day => {
                Err(format!("the bundle has the manifest of {}", manifest.day))
            }
            Ok(manifest) if manifest.game != *game => {
                Err("the bundle's game id, salts or engine differ from its manifest's".into())
            }
            Ok(_) => Ok(format!(
                "the game is {}, with seed salt {:#010x} and dice salt {:#010x}",
                game.id, game.salts.seed_salt, game.salts.dice_salt
            )),
        },
    );
    if let Some(details) = sealed {
        report.judge("sealed-manifest", check_manifest_hash(&head.manifest, details));
    }

    let seeds = Seeds::new(anchor.hash, game.salts);
    let show = |Seeds { map_number, seed, dice_seed }| {
        format!("map number {map_number}, seed {seed} and dice seed {dice_seed}")
    };
    report.judge(
        "seed",
        match head.open.seeds == seeds {
            true => Ok(format!("{} follow from the block", show(seeds))),
            false => Err(format!(
                "the day used {}, but its block gives {}",
                show(head.open.seeds),
                show(seeds)
            )),
        },
    );
}

pub fn check_manifest_hash(manifest: &str, sealed: Details) -> Result<String, String> {
    match Digest::of(manifest.as_bytes()) {
        hash if hash == sealed.manifest => Ok(format!("the manifest has the sealed hash {hash}")),
        hash => {
            Err(format!("the manifest hashes to {hash}, but the contract has {}", sealed.manifest))
        }
    }
}

/// What the runs add up to, against the seal and the bundle's first line.
fn check_sum(sum: &Sum, head: &Head, record: Option<&Record>, report: &mut Report) {
    let (found, sealed) = (sum.summary, record.map(|record| record.summary));
    let whole = found.entries - sum.bare;
    if whole > 0 {
        report.pass(
            "runs",
            format!(
                "the fingerprint of each whole run follows from its fields ({} of them)",
                grouped(whole)
            ),
        );
    }
    match (sum.bare, head.open.game.engine) {
        (0, _) => {}
        (bare, None) => report.note(
            "bare-runs",
            format!(
                "{} runs are only a fingerprint, so nothing but their receipts binds their scores",
                grouped(bare)
            ),
        ),
        (bare, Some(_)) => report.fail(
            "bare-runs",
            format!(
                "the day names a replay engine, but {} runs have no taps to replay",
                grouped(bare)
            ),
        ),
    }
    report.pass("order", "the leaves are sorted and distinct");
    compare(report, "root", found.root, sealed.map(|sealed| sealed.root), head.root, |root| {
        format!("the root {root}")
    });
    compare(
        report,
        "entries",
        found.entries,
        sealed.map(|sealed| sealed.entries),
        head.open.entries,
        |count| format!("a count of {}", grouped(count)),
    );
    let claimed = head.open.top_score.get();
    compare(
        report,
        "top-score",
        found.top_score,
        sealed.map(|sealed| sealed.top_score),
        claimed,
        |score| format!("a top score of {}", grouped(score)),
    );
    if let Some(named) = head.open.best.filter(|named| Some(*named) != sum.best) {
        report.fail(
            "best-run",
            format!("the bundle's first line names {named}, which is not its best run"),
        );
    }
}

fn compare<T: PartialEq + Copy, D: Display>(
    report: &mut Report,
    check: &'static str,
    found: T,
    sealed: Option<T>,
    claimed: T,
    show: impl Fn(T) -> D,
) {
    let gives = format!("the runs give {}", show(found));
    match sealed {
        Some(sealed) if sealed != found => {
            report.fail(check, format!("{gives}, but the contract has {}", show(sealed)))
        }
        _ if claimed != found => report
            .fail(check, format!("{gives}, but the bundle's first line claims {}", show(claimed))),
        Some(_) => report.pass(check, format!("{gives}, as sealed")),
        None => report.cannot_tell(check, format!("{gives}, with no seal to compare it with")),
    }
}

/// The contract has checked that this text is under the root, but not what it says.
async fn check_best_run(
    ledger: &Ledger,
    day: Day,
    record: &Record,
    sum: Option<&Sum>,
    report: &mut Report,
) {
    let Some(details) = record.details.filter(|_| record.summary.entries > 0) else { return };
    let read = async |reader: &Reader| {
        let text = |value: &Value| {
            value.as_optional()?.map_or(Some(None), |text| Some(Some(text.as_buffer()?.to_vec())))
        };
        reader.read("get-best-run", &[Value::UInt(day.key().into())], text).await
    };
    let text = match ledger.ask(read).await {
        Ok(Some(text)) => text,
        Ok(None) => {
            return report.note("best-run", "the seal does not carry one, which is allowed");
        }
        Err(why) => return report.cannot_tell("best-run", why),
    };
    let (fingerprint, top_score) = (Fingerprint::of(&text), record.summary.top_score);
    let text = String::from_utf8_lossy(&text);
    let opening =
        [day.to_string(), details.anchor_height.to_string(), details.anchor_hash.to_string()];
    let outcome = match text.split('|').collect::<Vec<_>>()[..] {
        [_, day, height, hash, _, _, _, _, _, _] if opening != [day, height, hash] => {
            Err("is not of the sealed day and block".into())
        }
        [_, _, _, _, _, _, _, score, _, _] if score != top_score.to_string() => {
            Err(format!("scores {score:.20}, but the sealed top score is {top_score}"))
        }
        [_, _, _, _, _, _, _, _, _, _] => match sum.map(|sum| sum.best) {
            None => Ok("has the sealed top score, day and block".to_owned()),
            Some(best) if best == Some(fingerprint) => Ok("is the bundle's best".into()),
            Some(_) => Err("is not the bundle's best".into()),
        },
        _ => Err("is not a run's ten fields".to_owned()),
    };
    let about = |finding| format!("the run on chain, {fingerprint}, {finding}");
    report.judge("best-run", outcome.map(about).map_err(about));
}

/// The first key covers all earlier days and each hands over to the next, so one is enough.
async fn check_receipt_key(ledger: &Ledger, report: &mut Report) {
    if ledger.edition != Edition::Full {
        return report.add("receipt-key", Verdict::NotOnThisBoard, "it stores no receipt key");
    }
    match ledger.first_receipt_key().await {
        Ok(Some(_)) => report.pass(
            "receipt-key",
            "a registered key covers the day, so its receipts bind the operator",
        ),
        Ok(None) => report.note(
            "receipt-key",
            "none is registered, so no receipt can be held against the operator",
        ),
        Err(why) => report.cannot_tell("receipt-key", why),
    }
}
