//! The lines that an engine reads and writes. `docs/protocol.md` describes them.

use fairplay_protocol::{BlockHash, Day, Height, Play, Run, Seeds, Text, json};
use serde::{Deserialize, Serialize};

use super::{Error, Job, Replayed};
use crate::text;

#[derive(Serialize)]
pub struct Request<'a> {
    id: u64,
    day: Day,
    block: Height,
    hash: BlockHash,
    #[serde(flatten)]
    seeds: Seeds,
    path: &'a Text,
    taps: &'a Text,
}

impl<'a> Request<'a> {
    pub fn new(id: u64, &Job { run, play, seeds }: &Job<'a>) -> Self {
        let Play { block, hash, path, taps, .. } = play;
        Self { id, day: run.day, block: *block, hash: *hash, seeds, path, taps }
    }
}

#[derive(Deserialize)]
pub struct Answer {
    #[serde(default, deserialize_with = "json::optional_whole")]
    pub id: Option<u64>,
    /// Only text is a refusal. Engines write `false`, `null` and the like for none.
    #[serde(default)]
    refused: serde_json::Value,
    #[serde(flatten)]
    played: Option<Played>,
}

#[derive(Deserialize)]
struct Played {
    #[serde(deserialize_with = "json::whole")]
    steps: u64,
    end: String,
    #[serde(deserialize_with = "json::whole")]
    score: u64,
    state: String,
}

impl Answer {
    pub fn parse(line: &[u8]) -> Result<Self, Error> {
        // .NET puts a byte order mark before the first line that it writes.
        let line = text::read(line).map_err(|error| Error::Pipe(error.into()))?;
        let mut answer: Self = json::object(&line).map_err(Error::Garbled)?;
        if !answer.refused.is_string() && answer.played.is_none() {
            // A flattened field drops its error. Read by itself, it names the field at fault.
            answer.played = Some(json::object(&line).map_err(Error::Garbled)?);
        }
        Ok(answer)
    }

    /// Compares it with what the run claims.
    pub fn judge(self, run: &Run, play: &Play) -> Replayed {
        let refused = self.refused.as_str().unwrap_or_default();
        // Unity writes every field, so an empty refusal beside an outcome is none.
        let Some(Played { steps, end, score, state }) = self.played.filter(|_| refused.is_empty())
        else {
            return Replayed::Refused(refused.into());
        };
        let fields = [
            ("score", score.to_string(), run.score.to_string()),
            ("steps", steps.to_string(), play.steps.to_string()),
            ("end", end, play.end.to_string()),
            ("state", state, play.state.to_string()),
        ];
        let difference = fields.into_iter().find(|(_, replayed, claimed)| replayed != claimed);
        difference
            .map_or(Replayed::Same, |(field, replayed, _)| Replayed::Differs { field, replayed })
    }
}

#[cfg(test)]
#[test]
fn an_answer_is_read_as_any_game_engine_writes_it() {
    let (block, hash) = (Height::new(1), BlockHash::from_bytes([1; 32]));
    let claim = format!(
        r#"{{"day":"2026-10-24","block":1,"hash":"{hash}","path":"","steps":3,"end":"ko",
            "score":576,"state":"a/b","taps":""}}"#
    );
    let claim: fairplay_protocol::Submission = json::object(&claim).unwrap();
    let run = claim.into_run(&Text::default(), block, hash).unwrap();
    let judge = |line: &str| {
        let answer = Answer::parse(line.as_bytes()).map_err(|error| error.to_string())?;
        Ok::<_, String>(answer.judge(&run, run.play.as_ref().unwrap()))
    };
    for line in [
        r#"{"end":"ko","id":7.0,"score":576.0,"state":"a/b","steps":3.0}"#,
        r#"{"steps":3,"end":"ko","score":576,"state":"a/b","refused":false}"#,
        r#"{"steps":3,"end":"ko","score":5.76e+2,"state":"a\/b","refused":null}"#,
        "\u{feff}{\"id\":7,\"steps\":3,\"end\":\"ko\",\"score\":576,\"state\":\"a/b\",\"refused\":\"\"}\r\n",
    ] {
        assert_eq!(judge(line), Ok(Replayed::Same), "{line}");
    }
    let refusal = r#"{"id":7,"steps":0,"end":"","score":0,"state":"","refused":"an undo"}"#;
    assert_eq!(judge(refusal), Ok(Replayed::Refused("an undo".into())));
    let fraction = judge(r#"{"steps":3,"end":"ko","score":576.5,"state":"a/b"}"#);
    assert!(fraction.unwrap_err().contains("score: "));
}
