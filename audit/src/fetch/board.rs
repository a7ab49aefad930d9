//! The contract, as all of the auditor's nodes show it.

use fairplay_protocol::{Day, PublicKey};
use futures_util::future::join_all;

use super::report::{Report, Verdict, grouped};
use crate::board::{self, Details, Edition, Nodes, Reader, Record, Unknown};

pub struct Ledger {
    readers: Vec<Reader>,
    pub edition: Edition,
}

impl Ledger {
    /// Adds the check `contract`, and gives the ledger if there is a board to read.
    pub async fn open(nodes: &Nodes, report: &mut Report) -> Option<Self> {
        report.state("contract", &nodes.contract);
        let opened = Self::connect(nodes).await;
        let ledger = opened.map_err(|why| report.cannot_tell("contract", why)).ok()?;
        let contract = &nodes.contract;
        if ledger.edition == Edition::FourFunction {
            report.note(
                "contract",
                format!(
                    "{contract} is a four-function board; read its source to see that a seal \
                     cannot change"
                ),
            );
            return Some(ledger);
        }
        // Functions of the right names prove nothing: another one might rewrite a sealed day.
        match ledger.ask(Reader::source).await {
            Ok(Some(source)) if board::is_ours(&source) => {
                report.pass("contract", format!("{contract} has fairplay-board's source"))
            }
            Ok(_) => report.cannot_tell(
                "contract",
                format!(
                    "{contract} has other source than fairplay-board's, so its seals may be able \
                     to change"
                ),
            ),
            Err(why) => report.cannot_tell("contract", why),
        }
        Some(ledger)
    }

    async fn connect(nodes: &Nodes) -> Result<Self, Unknown> {
        let (readers, failures) =
            split(join_all((0..nodes.count()).map(|i| nodes.reader_at(i))).await);
        if readers.is_empty() {
            return Err(Unknown(format!("no Stacks node could be used: {failures}")));
        }
        let (ledger, contract) = (Self { readers, edition: Edition::Foreign }, &nodes.contract);
        match ledger.ask(Reader::edition).await? {
            Some(Edition::Foreign) => Err(Unknown(format!("{contract} is not a board"))),
            Some(edition) => Ok(Self { edition, ..ledger }),
            None => Err(Unknown(format!(
                "{contract} is not deployed on {}, as of Stacks block {}",
                nodes.network,
                grouped(ledger.height())
            ))),
        }
    }

    /// The highest tip among the nodes.
    pub fn height(&self) -> u64 {
        self.readers.iter().map(|reader| reader.info.tip_height).max().unwrap_or_default()
    }

    /// Asks every node about something that never changes once it is there.
    ///
    /// Those that have it must agree. That it is not there is believed only of a node at the
    /// highest tip, since any other may be lagging.
    pub async fn ask<T: PartialEq>(
        &self,
        question: impl AsyncFn(&Reader) -> Result<Option<T>, Unknown>,
    ) -> Result<Option<T>, Unknown> {
        let ask = async |reader: &Reader| match question(reader).await? {
            None if reader.info.tip_height < self.height() => {
                Err(Unknown(format!("{}: is behind another node", reader.node.name())))
            }
            answer => Ok(answer),
        };
        let (answers, failures) = split(join_all(self.readers.iter().map(ask)).await);
        if answers.is_empty() {
            return Err(Unknown(failures));
        }
        let mut found = answers.into_iter().flatten();
        let first = found.next();
        if found.any(|other| Some(&other) != first.as_ref()) {
            return Err(Unknown("the Stacks nodes give different answers".into()));
        }
        Ok(first)
    }

    pub async fn record(&self, day: Day) -> Result<Option<Record>, Unknown> {
        self.ask(async |reader| reader.record(self.edition, day).await).await
    }

    pub async fn first_receipt_key(&self) -> Result<Option<PublicKey>, Unknown> {
        self.ask(async |reader| Ok(reader.registered_key(0).await?.map(|first| first.key))).await
    }

    /// Adds the check `seal`, and gives the day's record if it has one.
    pub async fn seal(&self, day: Day, report: &mut Report) -> Option<Record> {
        let record = self.record(day).await.map_err(|why| report.cannot_tell("seal", why)).ok()?;
        match &record {
            Some(Record { summary, sealed_at, .. }) => {
                report.pass(
                    "seal",
                    format!("{day} is sealed in Stacks block {}", grouped(*sealed_at)),
                );
                report.state("sealed", summary);
            }
            None => report.cannot_tell(
                "seal",
                format!(
                    "{day} is not sealed as of Stacks block {}; `fairplay audit range` shows \
                     whether it was skipped",
                    grouped(self.height())
                ),
            ),
        }
        record
    }

    /// What only `seal-day` writes. Where it is missing, `check` is added to say so.
    pub fn details(
        &self,
        record: &Record,
        check: &'static str,
        what: &str,
        report: &mut Report,
    ) -> Option<Details> {
        match (record.details, self.edition) {
            (Some(_), _) => {}
            (None, Edition::Full) => report.cannot_tell(
                check,
                format!("the day was sealed through seal-week, which stores no {what}"),
            ),
            (None, _) => report.add(check, Verdict::NotOnThisBoard, format!("it stores no {what}")),
        }
        record.details
    }
}

/// The answers, and why there are no more.
fn split<T>(results: Vec<Result<T, Unknown>>) -> (Vec<T>, String) {
    let mut failures = Vec::new();
    let answers = results
        .into_iter()
        .filter_map(|result| result.map_err(|why| failures.push(why.0)).ok())
        .collect();
    (answers, failures.join("; "))
}
