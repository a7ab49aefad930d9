//! The comparisons that need a whole day in another order than it comes in. They sort on disk.

use std::io::{self, Read, Write};

use fairplay_io::Record;
use fairplay_protocol::results::{Place, PlayerResult};
use fairplay_protocol::{Fingerprint, Run, Score};

use super::sorting::Pile;
use crate::facts::Fact;
use crate::results::{Agreement, Disagreement, Mention, PlayerHash};

/// Is shown each run of a bundle and each of its results.
pub struct CrossCheck {
    mentions: Pile<Mention>,
    /// Only for a day that allows each player one result.
    entrants: Option<Pile<Entrant>>,
}

impl CrossCheck {
    pub fn new(counts_players: bool) -> Self {
        Self { mentions: Pile::new(), entrants: counts_players.then(Pile::new) }
    }

    pub fn add_run(&mut self, run: &Run) {
        self.mentions.add(run.into());
    }

    pub fn add_result(&mut self, place: Place, result: &PlayerResult) {
        let mention = Mention::from(result);
        self.mentions.add(mention);
        if let (Some(entrants), Some(_)) = (&mut self.entrants, &result.player) {
            entrants.add(Entrant(mention.player, place));
        }
    }

    /// Two places of one player, if there are any and players were counted. It blocks.
    pub fn repeat(&mut self) -> Fact<Option<[Place; 2]>> {
        let Some(entrants) = self.entrants.take() else { return crate::facts::not_looked_up() };
        let mut last = None;
        entrants.first_fault(|Entrant(player, place)| match last.replace((player, place)) {
            Some((same, better)) if same == player => Err([better, place]),
            _ => Ok(()),
        })
    }

    /// It blocks.
    pub fn disagreement(self) -> Fact<Option<Disagreement>> {
        let mut agreement = Agreement::default();
        let found = self.mentions.first_fault(|mention| agreement.push(mention))?;
        Ok(found.or_else(|| agreement.finish().err()))
    }
}

impl Record for Mention {
    /// 16 MiB.
    const IN_MEMORY: usize = 1 << 18;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.fingerprint.write(out)?;
        out.write_all(&[self.is_result.into()])?;
        out.write_all(&self.player.0)?;
        out.write_all(&self.score.get().to_be_bytes())
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            fingerprint: Fingerprint::read(input)?,
            is_result: <[u8; 1]>::read(input)? == [1],
            player: PlayerHash(Record::read(input)?),
            score: Score::new(u64::from_be_bytes(Record::read(input)?))
                .map_err(io::Error::other)?,
        })
    }

    fn head(&self) -> u64 {
        self.fingerprint.head()
    }
}

/// A player at one of her places.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entrant(PlayerHash, Place);

impl Record for Entrant {
    /// 8 MiB.
    const IN_MEMORY: usize = 1 << 18;

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.0.0)?;
        out.write_all(&self.1.index().to_be_bytes())
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let player = PlayerHash(Record::read(input)?);
        Ok(Self(player, Place::at(u64::from_be_bytes(Record::read(input)?))))
    }

    fn head(&self) -> u64 {
        self.0.0.head()
    }
}
