//! Finds the stretch of one source's chain that bears on a question.
//!
//! Estimates only pick a block to start from. From there the search follows each header's link to
//! the one before, so a height that a list leaves out cannot be stepped over.

use std::collections::HashMap;
use std::sync::Arc;

use fairplay_chain_clients::bitcoin::Block;
use fairplay_protocol::anchor::{Chain, LEAD_IN, View, is_surely_before};
use fairplay_protocol::{BlockHash, Day, Height};
use tokio::time::Instant;

use super::scout::Scout;

const BLOCK_SECONDS: u64 = 600;
/// Close enough that walking costs no more than another estimate.
const NEAR: u32 = 10;
const MOST_ESTIMATES: u32 = 48;
const LONGEST_WALK: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    Anchor(Day),
    Block(Height),
    Tip,
}

pub struct Sighting {
    pub view: View,
    pub tip: Block,
    /// When the source was asked for that tip.
    pub as_of: Instant,
}

/// Looks `reach` blocks beyond the confirmations, so that rival branches can be weighed.
pub async fn look(scout: Arc<Scout>, want: Want, reach: u32) -> Result<Sighting, String> {
    let result = Search { scout: &scout, heights: HashMap::new() }.run(want, reach).await;
    if result.is_err() {
        scout.hints.lock().clear();
    }
    scout.report(result.as_ref().err());
    result
}

struct Search<'a> {
    scout: &'a Scout,
    /// The heights that the source gave its blocks during this search.
    heights: HashMap<BlockHash, Height>,
}

impl Search<'_> {
    async fn run(mut self, want: Want, reach: u32) -> Result<Sighting, String> {
        let (recent, as_of) = self.scout.recent().await?;
        self.note(&recent);
        let tip = recent[0];
        let margin = self.scout.commons.settings.confirmations + reach;
        let chain = match want {
            Want::Anchor(day)
                if !recent.iter().all(|block| is_surely_before(&block.header, day)) =>
            {
                let near = self.locate(day, &recent).await?;
                let top = self.block_from(near.above(margin), tip).await?;
                let has_lead_in = |down: &[Block]| {
                    down.last_chunk::<LEAD_IN>()
                        .is_some_and(|run| run.iter().all(|b| is_surely_before(&b.header, day)))
                };
                let chain = self.walk(top, has_lead_in).await?;
                if top != tip && chain.first_of(day).is_none_or(|first| first.height > near) {
                    // The hints were from another branch. The next search starts afresh.
                    self.scout.hints.lock().clear();
                }
                chain
            }
            Want::Block(height) if height <= tip.height => {
                let top = self.block_from(height.above(margin), tip).await?;
                self.walk(top, |down| down.last().is_some_and(|b| b.height <= height.below(reach)))
                    .await?
            }
            // It has not come that far. What it listed is enough to weigh its branch.
            _ => {
                let listed = |hash| recent.iter().any(|block| block.header.hash() == hash);
                self.walk(tip, |down| down.last().is_some_and(|b| !listed(b.header.previous())))
                    .await?
            }
        };
        chain.check(&self.scout.commons.settings.rules()).map_err(|why| self.scout.reject(why))?;
        let reaches_tip = chain.headers.last() == Some(&tip.header);
        Ok(Sighting { view: View { chain, reaches_tip }, tip, as_of })
    }

    /// A height at or shortly above `day`'s first block, or the tip if none is in sight.
    async fn locate(&mut self, day: Day, recent: &[Block]) -> Result<Height, String> {
        let (midnight, tip) = (day.start(), recent[0].height);
        if recent.iter().all(|block| block.header.time() < midnight) {
            return Ok(tip);
        }
        // The source served nothing here: it may hold only a stretch of the chain.
        let mut floor = None;
        for round in 0..MOST_ESTIMATES {
            let (after, before) = {
                let hints = self.scout.hints.lock();
                let mut known = hints.range(..=tip).map(|(height, time)| (height.get(), *time));
                let Some(after) = known.clone().find(|(_, time)| *time >= midnight) else {
                    return Ok(tip);
                };
                (after, known.rfind(|(height, _)| *height < after.0))
            };
            let lowest = before.map(|(height, _)| height).max(floor).unwrap_or(0);
            let gap = after.0.saturating_sub(lowest);
            if gap <= NEAR {
                return Ok(Height::new(after.0));
            }
            let late = after.1.since(midnight).as_secs();
            let back = match before {
                // Halving now and then bounds the rounds where blocks come unevenly.
                _ if floor == Some(lowest) || before.is_some() && round % 3 == 2 => {
                    (gap / 2).into()
                }
                Some((_, time)) => u64::from(gap) * late / after.1.since(time).as_secs().max(1),
                None => (late / BLOCK_SECONDS + 1) << round.min(24),
            };
            // A page runs downwards, so aim half of one above the estimate.
            let back = back.saturating_sub((NEAR / 2).into()).clamp(1, (gap - 1).into()) as u32;
            let guess = after.0 - back;
            if self.page(Height::new(guess)).await?.iter().all(|block| block.height.get() <= lowest)
            {
                floor = Some(guess);
            }
        }
        Err(format!("{}: its blocks' times do not lead to {day}", self.scout.name()))
    }

    /// A block at about `height`, or the tip if that is near.
    async fn block_from(&mut self, height: Height, tip: Block) -> Result<Block, String> {
        // The source may lack the very height that is asked for, so try a few.
        for height in (0..3).map(|extra| height.above(extra)) {
            if height.above(NEAR) >= tip.height {
                return Ok(tip);
            }
            if let Some(block) = self.page(height).await?.into_iter().find(|b| b.height <= height) {
                return Ok(block);
            }
        }
        Err(format!("{}: does not serve block {height}", self.scout.name()))
    }

    /// Follows the links down from `top` until there are `enough`, or to genesis.
    async fn walk(
        &mut self,
        top: Block,
        enough: impl Fn(&[Block]) -> bool,
    ) -> Result<Chain, String> {
        let (mut down, mut last) = (vec![top], top);
        while !enough(&down)
            && last.height.get() > 0
            && last.header.previous().to_bytes() != [0; 32]
        {
            let (name, height, hash) =
                (self.scout.name(), last.height.below(1), last.header.previous());
            if down.len() == LONGEST_WALK {
                return Err(format!("{name}: {LONGEST_WALK} blocks back are not enough"));
            }
            if self.scout.commons.header(hash).is_none() {
                self.page(height).await?;
            }
            let header = match self.scout.commons.header(hash) {
                Some(header) => header,
                None => {
                    let missing =
                        || format!("{name}: leaves out block {height}, and no source supplies it");
                    self.scout.header_from_anyone(hash).await.ok_or_else(missing)?
                }
            };
            if self.heights.get(&hash).is_some_and(|claimed| *claimed != height) {
                return Err(self
                    .scout
                    .reject(format_args!("numbers its blocks near {height} inconsistently")));
            }
            last = Block { height, header };
            down.push(last);
        }
        Ok(Chain {
            first_height: last.height,
            headers: down.iter().rev().map(|block| block.header).collect(),
        })
    }

    async fn page(&mut self, top: Height) -> Result<Vec<Block>, String> {
        let blocks = self.scout.page(top).await?;
        self.note(&blocks);
        Ok(blocks)
    }

    fn note(&mut self, blocks: &[Block]) {
        self.heights.extend(blocks.iter().map(|block| (block.header.hash(), block.height)));
    }
}
