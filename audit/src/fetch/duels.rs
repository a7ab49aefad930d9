//! The facts of a day's duels, from its list of commitments.

use std::io::{self, Read, Write};

use fairplay_io::{Record, unblock};
use fairplay_protocol::anchor::Chain;
use fairplay_protocol::record::CommitmentRecord;
use fairplay_protocol::tree::{Builder, Root, Tile};
use fairplay_protocol::{Board, Day, Digest, Fingerprint, Timestamp};

use super::Auditor;
use super::error::Error;
use super::list::List;
use super::origin::Origin;
use super::sorting::Pile;
use crate::duels::{DuelTotals, Groups, Member};
use crate::facts::{DuelFacts, Fact, OnChain};
use crate::results::ListFlaw;

/// Room for a record that lists the members of a full group.
pub const LONGEST_RECORD: usize = 256 << 10;
/// How many commitments beyond the sealed number are read. A hostile list may be endless.
const SURPLUS: u64 = 1000;
/// Each shows at least six more blocks, and up to fifteen, so these can cover a day's.
const MOST_LOOKUPS: usize = 24;

/// The leaves of a day's commitments, of which the sealed manifest says how many to expect.
pub struct Leaves {
    pub pile: Pile<Fingerprint>,
    pub count: u64,
    pub expected: u64,
}

impl Leaves {
    pub fn new(expected: u64) -> Self {
        Self { pile: Pile::new(), count: 0, expected }
    }

    fn add(&mut self, record: &CommitmentRecord) -> Result<(), ListFlaw> {
        if self.count == self.expected.saturating_add(SURPLUS) {
            return Err(ListFlaw::TooMany(Self::NAME, self.expected));
        }
        self.count += 1;
        self.pile.add(record.receipt.leaf());
        Ok(())
    }
}

impl List for Leaves {
    type Line = CommitmentRecord;
    const NAME: &str = "commitments";
    const TASK: &str = "Checking duels";
    const LONGEST_LINE: usize = LONGEST_RECORD;

    fn push(&mut self, _: u64, record: CommitmentRecord) -> Result<(), ListFlaw> {
        self.add(&record)
    }

    fn progress(&self) -> (u64, u64) {
        (self.count, self.expected)
    }
}

struct Duels {
    board: Board,
    day: Day,
    now: Timestamp,
    totals: DuelTotals,
    leaves: Leaves,
    digests: Pile<[u8; 32]>,
    members: Pile<Member>,
}

impl List for Duels {
    type Line = CommitmentRecord;
    const NAME: &str = "commitments";
    const TASK: &str = "Checking duels";
    const LONGEST_LINE: usize = LONGEST_RECORD;

    fn push(&mut self, number: u64, record: CommitmentRecord) -> Result<(), ListFlaw> {
        self.leaves.add(&record)?;
        self.totals.add(number, &record, &self.board, self.day, self.now);
        self.digests.add(record.receipt.terms.digest.to_bytes());
        Member::of(&record).into_iter().for_each(|member| self.members.add(member));
        Ok(())
    }

    fn progress(&self) -> (u64, u64) {
        self.leaves.progress()
    }
}

impl Duels {
    /// It blocks.
    fn finish(self) -> Fact<DuelFacts> {
        let (mut digests, mut last) = (0, None);
        self.digests.drain(|digest| digests += u64::from(last.replace(digest) != Some(digest)))?;
        let mut groups = Groups::default();
        self.members.drain(|member| groups.push(member))?;
        let (root, _) = build_tree(self.leaves.pile, |_, _| ())?;
        Ok(DuelFacts {
            totals: self.totals,
            root,
            digests,
            groups: groups.finish(),
            best_chain: Vec::new(),
        })
    }
}

/// The root of the leaves, and the tree's last tiles. `see` is shown each leaf in order, with the
/// tiles that it completes. A repeated leaf counts twice, so that no line can pass for two.
pub fn build_tree(
    leaves: Pile<Fingerprint>,
    mut see: impl FnMut(Fingerprint, Vec<Tile>),
) -> Fact<(Root, Vec<Tile>)> {
    let mut tree = Builder::default();
    leaves.drain(|leaf| {
        tree.append(leaf);
        see(leaf, tree.take_tiles());
    })?;
    Ok(tree.finish())
}

impl Auditor {
    /// `expected` is the number of commitments in the sealed manifest.
    pub(super) async fn look_up_duels(
        &self,
        list: &Origin,
        on_chain: &OnChain,
        expected: u64,
    ) -> Result<Result<DuelFacts, ListFlaw>, Error> {
        let times = [
            on_chain.terms.as_ref().ok().map(|it| it.as_of),
            on_chain.sealed().and_then(|it| it.sealed_time),
        ];
        let duels = Duels {
            board: on_chain.contract.board.clone(),
            day: on_chain.day,
            now: times.into_iter().flatten().fold(on_chain.day.end(), Timestamp::max),
            totals: DuelTotals::default(),
            leaves: Leaves::new(expected),
            digests: Pile::new(),
            members: Pile::new(),
        };
        let read = self.read_list(list, duels).await?;
        let mut found = unblock(|| Ok(read?.finish()?)).await;
        if let Ok(facts) = &mut found {
            facts.best_chain = self.chain_around_blocks(&facts.totals).await;
        }
        Ok(found)
    }

    /// Stops at the first failure, since the other blocks would most likely fail too.
    async fn chain_around_blocks(&self, totals: &DuelTotals) -> Vec<Fact<Chain>> {
        let mut found: Vec<Fact<Chain>> = Vec::new();
        for &(height, _) in totals.blocks.keys() {
            match found.last() {
                Some(Ok(chain)) if chain.at(height).is_some() => {}
                Some(Err(_)) => break,
                _ if found.len() == MOST_LOOKUPS => break,
                _ => found.push(self.chain_around(height).await),
            }
        }
        found
    }
}

impl Record for Member {
    /// 9 MiB.
    const IN_MEMORY: usize = 1 << 17;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self.group.as_bytes())?;
        out.write_all(self.digest.as_bytes())?;
        out.write_all(&self.size.to_be_bytes())?;
        out.write_all(&[self.is_revealed.into()])
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            group: Digest::from_bytes(Record::read(input)?),
            digest: Digest::from_bytes(Record::read(input)?),
            size: u32::from_be_bytes(Record::read(input)?),
            is_revealed: <[u8; 1]>::read(input)? == [1],
        })
    }

    fn head(&self) -> u64 {
        self.group.as_bytes().head()
    }
}
