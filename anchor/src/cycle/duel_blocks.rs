//! The blocks that duels are tied to. Like an anchor, each is used once it is confirmed, stays
//! whatever happens to it, and is watched until it is buried.

use std::sync::Arc;

use fairplay_io::bitcoin::{Finder, Lookup};
use fairplay_protocol::Height;
use fairplay_protocol::anchor::Chain;

use super::BURIED;
use crate::store::{Result, Store};

/// How many headers are kept before a duel's block. Bitcoin's forks are far shorter, so some of
/// these stay in the best chain, and show an auditor where the block stood.
const HEADERS_BEFORE: u32 = 5;

/// A block is looked for once the tip is this near, which is about two days. Each day's seed shows
/// the tip anew, so a height that is further away costs no request, and one that never comes none.
const HORIZON: u32 = 288;

pub struct DuelBlocks {
    store: Store,
    finder: Arc<Finder>,
    last_watched: Option<Height>,
}

impl DuelBlocks {
    pub fn new(store: Store, finder: Arc<Finder>) -> Self {
        Self { store, finder, last_watched: None }
    }

    /// The next block to look for.
    pub fn awaited(&self) -> Result<Option<Height>> {
        let horizon = self.finder.known_tip().map(|tip| tip.height.above(HORIZON));
        Ok(self.store.awaited_height()?.filter(|height| horizon.is_none_or(|it| *height <= it)))
    }

    /// Says whether a block that commitments wait for was confirmed.
    pub async fn settle(&self) -> Result<bool> {
        let Some(height) = self.awaited()? else { return Ok(false) };
        let around = match self.finder.block(height).await.and_then(Lookup::confirmed) {
            Ok(found) => found.around,
            Err(why) => {
                tracing::debug!("commitments wait: {why}");
                return Ok(false);
            }
        };
        let first_height = around.first_height.max(height.below(HEADERS_BEFORE));
        let kept = around.blocks().filter(|(at, _)| (first_height..=height).contains(at));
        let evidence = Chain { first_height, headers: kept.map(|(_, header)| *header).collect() };
        self.store.settle_height(height, &evidence).map(|()| true)
    }

    /// Checks that one young block is still in the best chain. They take turns by height. It says
    /// whether that one is buried, in which case an outage may have left more.
    pub async fn watch(&mut self) -> Result<bool> {
        let young = self.store.young_duel_blocks()?;
        let next = young.iter().find(|height| Some(**height) > self.last_watched);
        let Some(&height) = next.or(young.first()) else { return Ok(false) };
        self.last_watched = Some(height);
        let found = match self.finder.block(height).await.and_then(Lookup::confirmed) {
            Ok(found) => found,
            Err(why) => {
                tracing::debug!(%height, "a duel's block could not be checked: {why}");
                return Ok(false);
            }
        };
        let is_buried = found.tip >= height.above(BURIED - 1);
        if self.store.watch_duel_block(height, found.value.header, is_buried)? {
            tracing::error!(%height, "a duel's block has left the best chain; its dice stay");
        }
        Ok(is_buried)
    }
}
