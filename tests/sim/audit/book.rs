//! One day as its operator tells it: every line that he publishes, and what he seals.

use std::collections::BTreeMap;

use fairplay_protocol::board::{Details, Summary};
use fairplay_protocol::commitment::{DuelReceipt, PlayerDigests, PlayerSeed, Secret};
use fairplay_protocol::results::PlayerResult;
use fairplay_protocol::tree::{Builder, Tree};
use fairplay_protocol::{
    Day, Digest, Fingerprint, Game, Manifest, ReceiptKey, Run, Seeds, Submission,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::scene::{Reply, Scene, Seal};
use crate::scenario::RECEIPT_SECRET;

#[derive(Clone)]
pub struct Book {
    pub day: Day,
    pub head: Value,
    pub runs: Vec<Value>,
    pub results: Vec<Value>,
    pub duels: Vec<Value>,
    pub seal: Option<Seal>,
}

/// What someone who believes the files would take for the day's outcome.
#[derive(PartialEq)]
pub struct Outcome {
    seeds: [Value; 3],
    /// Each line's place, player, run and score.
    places: Vec<[Value; 4]>,
    /// The dice of each duel, by the digest in its receipt.
    dice: BTreeMap<String, Value>,
}

impl Outcome {
    /// Dice that a record leaves out are no other dice: an audit works them out for itself.
    pub fn differs_from(&self, honest: &Self) -> bool {
        let is_changed = |(digest, dice): (&String, &Value)| {
            self.dice.get(digest).is_none_or(|told| !told.is_null() && told != dice)
        };
        (&self.seeds, &self.places) != (&honest.seeds, &honest.places)
            || honest.dice.iter().any(is_changed)
    }
}

fn read<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

impl Book {
    pub fn read(scene: &Scene, day: Day) -> Option<Self> {
        let lines = |end| match scene.site.files.get(&format!("days/{day}.{end}"))? {
            Reply::Text(text) => {
                text.lines().map(|line| line.parse().ok()).collect::<Option<Vec<Value>>>()
            }
            Reply::Status(_) => None,
        };
        let mut runs = lines("jsonl")?;
        let seal = scene.board.seals.get(&day).cloned();
        Some(Self {
            day,
            head: runs.remove(0),
            runs,
            results: lines("results.jsonl")?,
            duels: lines("commitments.jsonl")?,
            seal,
        })
    }

    pub fn publish(&self, scene: &mut Scene) {
        let bundle = [std::slice::from_ref(&self.head), &self.runs].concat();
        for (end, lines) in [
            ("jsonl", &bundle),
            ("results.jsonl", &self.results),
            ("commitments.jsonl", &self.duels),
        ] {
            let text = lines.iter().map(|line| format!("{line}\n")).collect();
            scene.site.files.insert(format!("days/{}.{end}", self.day), Reply::Text(text));
        }
        scene.board.seals.remove(&self.day);
        scene.board.seals.extend(self.seal.clone().map(|seal| (self.day, seal)));
    }

    pub fn outcome(&self) -> Outcome {
        let place = |(place, line): (u64, &Value)| {
            let told = line.get("place").cloned().unwrap_or(place.into());
            [told, line["player"].clone(), line["fingerprint"].clone(), line["score"].clone()]
        };
        let dice =
            |duel: &Value| (duel["receipt"]["digest"].to_string(), duel["dice_seed"].clone());
        Outcome {
            seeds: ["map_number", "seed", "dice_seed"].map(|name| self.head[name].clone()),
            places: (1..).zip(&self.results).map(place).collect(),
            dice: self.duels.iter().map(dice).collect(),
        }
    }

    // Each of the following makes one part agree with those before it. It gives up, with `None`, on
    // a lie that has left something unreadable.

    pub fn follow_block_with_seeds(&mut self) -> Option<()> {
        let game: Game = read(&self.head["game"])?;
        let Seeds { map_number, seed, dice_seed } =
            Seeds::new(read(&self.head["hash"])?, game.salts);
        (self.head["map_number"], self.head["seed"], self.head["dice_seed"]) =
            (map_number.into(), seed.into(), dice_seed.into());
        Some(())
    }

    /// Gives each whole run the day's block and the fingerprint of its fields. Its results follow.
    pub fn follow_fields_with_fingerprints(&mut self) -> Option<()> {
        for index in 0..self.runs.len() {
            let mut line = self.runs[index].clone();
            let old = line["fingerprint"].clone();
            if line.get("taps").is_some() {
                (line["block"], line["hash"]) =
                    (self.head["height"].clone(), self.head["hash"].clone());
                line.as_object_mut()?.remove("fingerprint");
            }
            self.runs[index] = json!(self.run(&line)?);
            for result in self.results.iter_mut().filter(|result| result["fingerprint"] == old) {
                result["fingerprint"] = self.runs[index]["fingerprint"].clone();
            }
        }
        self.runs.sort_by_key(|run| run["fingerprint"].to_string());
        Some(())
    }

    /// Gives each run's score to its results, and drops those that have no run.
    pub fn follow_runs_with_results(&mut self) {
        self.results.retain_mut(|result| {
            let run = self.runs.iter().find(|run| run["fingerprint"] == result["fingerprint"]);
            run.inspect(|run| result["score"] = run["score"].clone()).is_some()
        });
    }

    /// Gives each run the player of its best result, and drops those that have none.
    pub fn follow_results_with_runs(&mut self) {
        self.runs.retain_mut(|run| {
            let result =
                self.results.iter().find(|result| result["fingerprint"] == run["fingerprint"]);
            result
                .inspect(|it| {
                    (run["player"], run["score"]) = (it["player"].clone(), it["score"].clone())
                })
                .is_some()
        });
    }

    pub fn rank(&mut self) -> Option<()> {
        self.results.sort_by_key(read::<PlayerResult>);
        (1..).zip(&mut self.results).for_each(|(place, line)| line["place"] = json!(place));
        Some(())
    }

    /// Signs each duel anew for the secret and seeds that it shows, and gives it their dice.
    pub fn sign_duels(&mut self) -> Option<()> {
        for duel in &mut self.duels {
            let DuelReceipt { mut terms, mut player_digests, .. } = read(&duel["receipt"])?;
            if let Some(secret) = read::<Secret>(&duel["secret"]) {
                let seeds: Vec<PlayerSeed> = read(&duel["player_seeds"]).unwrap_or_default();
                player_digests =
                    PlayerDigests::new(seeds.iter().map(PlayerSeed::digest).collect()).ok()?;
                terms.digest = secret.digest();
                let block = terms.height.and(read(&duel["block_hash"]));
                duel["dice_seed"] = secret.dice_seed_with(block, &seeds).into();
            }
            duel["digest"] = json!(terms.digest);
            duel["receipt"] = json!(DuelReceipt::sign(
                terms,
                player_digests,
                &ReceiptKey::from_bytes(&RECEIPT_SECRET)
            ));
        }
        Some(())
    }

    /// Makes the manifest, the duels' proofs and the first line's totals agree with the lines.
    pub fn add_up(&mut self) -> Option<()> {
        let (board, mut results) = (read(&self.head)?, Builder::default());
        for line in &self.results {
            results.append(read::<PlayerResult>(line)?.item(&board, self.day));
        }
        let leaves: Vec<_> = self
            .duels
            .iter()
            .map(|it| Some(read::<DuelReceipt>(&it["receipt"])?.leaf()))
            .collect::<Option<_>>()?;
        let duels: Tree = leaves.iter().copied().collect();
        let mut manifest = Manifest::new(
            self.day,
            read(&self.head["game"])?,
            duels.leaves().len() as u64,
            duels.root(),
        );
        manifest.results = Some((self.results.len() as u64, results.finish().0));
        for (duel, leaf) in self.duels.iter_mut().zip(leaves) {
            (duel["manifest"], duel["proof"]) =
                (manifest.to_string().into(), json!(duels.proof(leaf)));
        }

        let runs: Tree = self
            .runs
            .iter()
            .map(|run| read::<Fingerprint>(&run["fingerprint"]))
            .collect::<Option<_>>()?;
        let best = self.best_run()?;
        self.head["manifest"] = manifest.to_string().into();
        (self.head["root"], self.head["entries"]) =
            (json!(runs.root()), runs.leaves().len().into());
        self.head["top_score"] = best.as_ref().map_or(0, |run| run.score.get()).into();
        self.head["best"] = json!(best.map(|run| run.fingerprint));
        Some(())
    }

    /// Seals what the first line says. The contract takes a best run only if it is under the root.
    pub fn seal_to_match(&mut self) -> Option<()> {
        let summary: Summary = read(&self.head)?;
        let (game, manifest): (Game, String) =
            (read(&self.head["game"])?, read(&self.head["manifest"])?);
        let runs: Tree =
            self.runs.iter().filter_map(|run| read::<Fingerprint>(&run["fingerprint"])).collect();
        let is_provable =
            (runs.root(), runs.leaves().len() as u64) == (summary.root, summary.entries);
        let best_run =
            self.best_run().flatten().filter(|_| is_provable).and_then(|run| run.text(&game.id));
        let details = Details {
            anchor_height: read(&self.head["height"])?,
            anchor_hash: read(&self.head["hash"])?,
            manifest: Digest::of(manifest.as_bytes()),
        };
        self.seal = Some(Seal {
            summary,
            sealed_time: self.seal.as_ref()?.sealed_time,
            details: Some(details),
            best_run,
        });
        Some(())
    }

    fn best_run(&self) -> Option<Option<Run>> {
        let runs: Vec<_> = self.runs.iter().map(|line| self.run(line)).collect::<Option<_>>()?;
        Some(runs.into_iter().max_by_key(Run::rank))
    }

    fn run(&self, line: &Value) -> Option<Run> {
        let game: Game = read(&self.head["game"])?;
        read::<Submission>(line)?
            .into_run(&game.id, read(&self.head["height"])?, read(&self.head["hash"])?)
            .ok()
    }
}
