//! One row of the table `results`, and reading all the rows of a day.

use std::ops::Range;

use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::results::PlayerResult;
use fairplay_protocol::{Board, Day, Game, Play, PublicKey, Receipt, Run, Signature, Timestamp};

use super::keys::{Key, RowId, Standing};
use crate::day::{DayState, Row as Tallied};
use crate::store::sql::{Column, Row, Sql, Value};
use crate::store::{Error, Result, Store, days};

/// The receipt's columns are read without the others, so that a repeat need not read the taps.
pub const RECEIPT_COLUMNS: &str =
    "id, form, fingerprint, score, player, received_at, receipt_key, signature";
pub const PLAY_COLUMNS: &str = "steps, path, ending, state, taps";
pub const INDEX_COLUMNS: &str = "segment, run_key, player_key, standing";
const PLAY: Range<usize> = 8..13;

/// What a row holds of its run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Bare = 0,
    Whole = 1,
    /// It was whole, and its text has been erased.
    Withheld = 2,
    /// Another player's row holds the run.
    Shared = 3,
}

impl Column for Form {
    fn value(&self) -> Value<'_> {
        Value::Int(*self as i64)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let forms = [Self::Bare, Self::Whole, Self::Withheld, Self::Shared];
        forms.into_iter().find(|form| form.value() == value)
    }
}

/// A run with one player's receipt for it.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredRun {
    pub run: Run,
    pub form: Form,
    pub received_at: Timestamp,
    pub key: PublicKey,
    pub signature: Signature,
}

impl StoredRun {
    /// The size of its texts, which is nearly all of a large run.
    pub fn text_bytes(&self) -> usize {
        let texts = self.run.play.iter().flat_map(|it| [&it.path, &it.end, &it.state, &it.taps]);
        texts.map(|text| text.as_str().len()).sum()
    }

    pub fn new(run: Run, receipt: &Receipt) -> Self {
        let Receipt { received_at, key, signature, .. } = *receipt;
        let form = if run.play.is_some() { Form::Whole } else { Form::Bare };
        Self { run, form, received_at, key, signature }
    }

    pub fn receipt(&self, board: &Board) -> Receipt {
        let Self { received_at, key, signature, .. } = *self;
        let Run { day, fingerprint, score, .. } = self.run;
        let board = board.clone();
        let player = self.run.player.clone();
        Receipt { board, day, fingerprint, score, player, received_at, key, signature }
    }

    /// Its receipt, unless the row no longer fits the signature. Nothing else that is quick to
    /// check covers its player, its arrival, or a bare run's score.
    pub fn signed_receipt(&self, board: &Board) -> Result<Receipt> {
        let fingerprint = self.run.fingerprint;
        let altered = || Error::damaged(format!("run {fingerprint} no longer matches its receipt"));
        Some(self.receipt(board)).filter(Receipt::is_signed).ok_or_else(altered)
    }

    pub fn result(&self) -> PlayerResult {
        let Run { fingerprint, score, .. } = self.run;
        PlayerResult::new(fingerprint, score, self.received_at, self.run.player.clone())
    }

    /// Fails unless it has the text that its form calls for, and its fingerprint follows from that.
    pub fn verify(&self, game: &Game) -> Result<()> {
        if self.run.play.is_some() == (self.form == Form::Whole) && self.run.is_consistent(&game.id)
        {
            return Ok(());
        }
        Err(Error::damaged(format!(
            "run {} no longer matches its fingerprint",
            self.run.fingerprint
        )))
    }

    /// What its day's tally covers: the fingerprint, and all that the fingerprint does not cover.
    /// Withholding a run changes none of it.
    pub fn tallied(&self) -> Tallied {
        let Run { fingerprint, score, player, .. } = &self.run;
        let parts: [&[u8]; 7] = [
            fingerprint.as_bytes(),
            &score.get().to_be_bytes(),
            &self.received_at.get().to_be_bytes(),
            self.key.as_bytes(),
            self.signature.as_bytes(),
            &[matches!(self.form, Form::Whole | Form::Withheld).into()],
            player.as_ref().map_or(&[], |player| player.as_str().as_bytes()),
        ];
        match self.form {
            Form::Shared => Tallied::Share(parts.concat()),
            _ => Tallied::Run(self.run.rank(), parts.concat()),
        }
    }

    /// The same receipt in a row of another `form`, and without the run's text.
    pub(super) fn in_form(&self, form: Form) -> Self {
        let run = Run { player: self.run.player.clone(), play: None, ..self.run };
        Self { run, form, ..*self }
    }
}

/// A row, with its id.
#[derive(Debug, Clone)]
pub struct Entry {
    pub id: RowId,
    pub stored: StoredRun,
}

impl Entry {
    /// From [`RECEIPT_COLUMNS`], and if given the day's anchor also from the [`PLAY_COLUMNS`] after them.
    pub(super) fn decode(row: Row<'_>, anchor: Option<Anchor>) -> Result<Self> {
        let play = match anchor {
            Some(anchor) if row.0[PLAY].iter().any(|value| *value != Value::Null) => Some(Play {
                block: anchor.height,
                hash: anchor.hash,
                steps: row.get(8)?,
                path: row.get(9)?,
                end: row.get(10)?,
                state: row.get(11)?,
                taps: row.get(12)?,
            }),
            _ => None,
        };
        let id: RowId = row.get(0)?;
        let run = Run {
            day: id.day()?,
            fingerprint: row.get(2)?,
            score: row.get(3)?,
            player: row.get(4)?,
            play,
        };
        let stored = StoredRun {
            run,
            form: row.get(1)?,
            received_at: row.get(5)?,
            key: row.get(6)?,
            signature: row.get(7)?,
        };
        Ok(Self { id, stored })
    }

    /// The values of [`RECEIPT_COLUMNS`].
    pub(super) fn values(&self) -> [Value<'_>; 8] {
        let StoredRun { run, form, received_at, key, signature } = &self.stored;
        [
            self.id.value(),
            form.value(),
            run.fingerprint.value(),
            run.score.value(),
            run.player.value(),
            received_at.value(),
            key.value(),
            signature.value(),
        ]
    }

    pub fn indexed(&self) -> Indexed {
        Indexed::new(self.id, self.stored.form, &self.stored.result())
    }
}

/// The values of [`PLAY_COLUMNS`].
pub fn play_values(play: Option<&Play>) -> [Value<'_>; 5] {
    play.map_or([Value::Null; 5], |Play { steps, path, end, state, taps, .. }| {
        [steps.value(), path.value(), end.value(), state.value(), taps.value()]
    })
}

/// The columns that follow from a row's others, and by which it is found.
pub struct Indexed {
    segment: u64,
    pub run_key: Key,
    player_key: Option<Key>,
    pub standing: Standing,
}

impl Indexed {
    pub fn new(id: RowId, form: Form, result: &PlayerResult) -> Self {
        let player = result.player.as_ref();
        Self {
            segment: id.segment(),
            run_key: match form {
                Form::Shared => Key::of_share(result.fingerprint, player),
                _ => Key::of_run(result.fingerprint),
            },
            player_key: player.map(Key::of_player),
            standing: Standing::new(result),
        }
    }

    /// The values of [`INDEX_COLUMNS`].
    pub fn values(&self) -> [Value<'_>; 4] {
        [self.segment.value(), self.run_key.value(), self.player_key.value(), self.standing.value()]
    }
}

impl Store {
    /// Shows `each` every result of a day, and gives the day as it was when they were read.
    #[cfg(feature = "internals")]
    pub fn scan_results(
        &self,
        day: Day,
        mut each: impl FnMut(StoredRun) -> Result<()>,
    ) -> Result<DayState> {
        self.scan_rows(day, |entry, _| each(entry.stored))
    }

    /// Shows `each` every row of a day, after checking that the row can be found by its index
    /// columns. Gives the day as it was when they were read.
    ///
    /// An open day is read from one snapshot. A closed one gains no rows, so it is read a segment at
    /// a time, which lets the database tidy its log meanwhile.
    pub(in crate::store) fn scan_rows(
        &self,
        day: Day,
        mut each: impl FnMut(Entry, Indexed) -> Result<()>,
    ) -> Result<DayState> {
        let query = format!(
            "SELECT {RECEIPT_COLUMNS}, {PLAY_COLUMNS}, {INDEX_COLUMNS} FROM results
             WHERE id >= $1 AND id < $2 ORDER BY id"
        );
        let mut scan = |sql: &mut dyn Sql, state: &DayState, segment: u64| {
            let anchor = state.opening().map(|opening| opening.anchor);
            let ids = RowId::of_segment(segment);
            sql.query_each(&query, &[&[ids.start.value(), ids.end.value()]], &mut |_, row| {
                let entry = Entry::decode(row, anchor)?;
                let indexed = entry.indexed();
                if row.0[PLAY.end..] != indexed.values() {
                    return Err(Error::damaged(format!(
                        "a result of run {} differs from what was acknowledged",
                        entry.stored.run.fingerprint
                    )));
                }
                each(entry, indexed)
            })
        };
        let (state, mut segments) = self.read(|sql| {
            let state = days::load(sql, day)?;
            let mut segments = RowId::segments(&RowId::used_by(sql, &state)?);
            if !state.is_closed() {
                segments.try_for_each(|segment| scan(sql, &state, segment))?;
            }
            Ok((state, segments))
        })?;
        segments.try_for_each(|segment| self.read(|sql| scan(sql, &state, segment)))?;
        Ok(state)
    }
}
