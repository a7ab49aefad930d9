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

use super::error::{Fault, SourceError};
use super::source::CheckedSource;

const BLOCK_SECONDS: u64 = 600;
/// Within this many blocks of the anchor, following links costs no more than another estimate.
const NEAR: u32 = 10;
const MOST_ESTIMATES: u32 = 48;
const LONGEST_WALK: usize = 4096;

/// What a search is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    Anchor(Day),
    Block(Height),
    Tip,
}

/// What one source showed.
pub struct Shown {
    pub view: View,
    pub tip: Block,
    /// When the source was asked for that tip.
    pub as_of: Instant,
}

/// Searches one source. It reads `extra_blocks` beyond the confirmations, so that the work of
/// rival branches can be compared.
pub async fn search(
    source: Arc<CheckedSource>,
    query: Query,
    extra_blocks: u32,
) -> Result<Shown, SourceError> {
    let result = Search { source: &source, heights: HashMap::new() }.run(query, extra_blocks).await;
    if result.is_err() {
        source.block_times.lock().clear();
    }
    source.record_search(result.as_ref().err());
    result
}

struct Search<'a> {
    source: &'a CheckedSource,
    /// The heights that the source gave its blocks during this search.
    heights: HashMap<BlockHash, Height>,
}

impl Search<'_> {
    async fn run(mut self, query: Query, extra_blocks: u32) -> Result<Shown, SourceError> {
        let (recent, as_of) = self.source.recent().await?;
        self.remember_heights(&recent);
        let tip = recent[0];
        let margin = self.source.settings.confirmations + extra_blocks;
        let chain = match query {
            Query::Anchor(day)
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
                    // The remembered times were another branch's, so the next search starts afresh.
                    self.source.block_times.lock().clear();
                }
                chain
            }
            Query::Block(height) if height <= tip.height => {
                let top = self.block_from(height.above(margin), tip).await?;
                self.walk(top, |down| {
                    down.last().is_some_and(|b| b.height <= height.below(extra_blocks))
                })
                .await?
            }
            // The source has not come that far. The blocks that it listed show which branch it is on.
            _ => {
                let listed = |hash| recent.iter().any(|block| block.header.hash() == hash);
                self.walk(tip, |down| down.last().is_some_and(|b| !listed(b.header.previous())))
                    .await?
            }
        };
        chain
            .check(&self.source.settings.rules())
            .map_err(|why| self.source.set_aside(Fault::InvalidChain(why)))?;
        let reaches_tip = chain.headers.last() == Some(&tip.header);
        Ok(Shown { view: View { chain, reaches_tip }, tip, as_of })
    }

    /// A height at or shortly above `day`'s first block, or the tip if none is in sight.
    async fn locate(&mut self, day: Day, recent: &[Block]) -> Result<Height, SourceError> {
        let midnight = day.start();
        let tip = recent[0].height;
        if recent.iter().all(|block| block.header.time() < midnight) {
            return Ok(tip);
        }
        // The highest guess at which the source served nothing. It may hold only part of the chain.
        let mut floor = None;
        for round in 0..MOST_ESTIMATES {
            let (after, before) = {
                let mut times = self.source.block_times.lock();
                // They are forgotten when there are too many, and the search needs its upper end.
                times.extend(recent.iter().map(|block| (block.height, block.header.time())));
                let mut known = times.range(..=tip).map(|(height, time)| (height.get(), *time));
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
                // Where blocks came unevenly, estimates close in slowly. Every third round therefore
                // halves the range.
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
        Err(self.source.error(Fault::DayNotFound(day)))
    }

    /// A block at about `height`, or the tip if that is near.
    async fn block_from(&mut self, height: Height, tip: Block) -> Result<Block, SourceError> {
        // The source may lack the very height that is asked for, so try a few.
        for height in (0..3).map(|extra| height.above(extra)) {
            if height.above(NEAR) >= tip.height {
                return Ok(tip);
            }
            if let Some(block) = self.page(height).await?.into_iter().find(|b| b.height <= height) {
                return Ok(block);
            }
        }
        Err(self.source.error(Fault::NotServed(height)))
    }

    /// Follows the links down from `top` until there are `enough`, or to height 0.
    async fn walk(
        &mut self,
        top: Block,
        enough: impl Fn(&[Block]) -> bool,
    ) -> Result<Chain, SourceError> {
        let mut down = vec![top];
        let mut last = top;
        while !enough(&down)
            && last.height.get() > 0
            && last.header.previous().to_bytes() != [0; 32]
        {
            let height = last.height.below(1);
            let hash = last.header.previous();
            if down.len() == LONGEST_WALK {
                return Err(self.source.error(Fault::WalkTooLong(LONGEST_WALK)));
            }
            if self.source.headers.get(hash).is_none() {
                self.page(height).await?;
            }
            let header = match self.source.headers.get(hash) {
                Some(header) => header,
                None => {
                    let missing = || self.source.error(Fault::LeftOut(height));
                    self.source.header_from_anyone(hash).await.ok_or_else(missing)?
                }
            };
            if self.heights.get(&hash).is_some_and(|claimed| *claimed != height) {
                return Err(self.source.set_aside(Fault::InconsistentHeights(height)));
            }
            last = Block { height, header };
            down.push(last);
        }
        Ok(Chain {
            first_height: last.height,
            headers: down.iter().rev().map(|block| block.header).collect(),
        })
    }

    async fn page(&mut self, top: Height) -> Result<Vec<Block>, SourceError> {
        let blocks = self.source.page(top).await?;
        self.remember_heights(&blocks);
        Ok(blocks)
    }

    fn remember_heights(&mut self, blocks: &[Block]) {
        self.heights.extend(blocks.iter().map(|block| (block.header.hash(), block.height)));
    }
}
