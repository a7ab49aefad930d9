//! A server's view of the chain, true or not.

use async_trait::async_trait;
use fairplay_chain_clients::Error;
use fairplay_chain_clients::bitcoin::{Block, Source};
use fairplay_protocol::{BlockHash, Header, Height};

use super::{Chain, FIRST_HEIGHT, Mined, forge, height};
use crate::faults::Fault;
use crate::link::Link;
use crate::world::{Env, HOUR, World};

const PAGE: usize = 10;
const EASY_BITS: u32 = 0x2100_ffff;

pub struct Server(pub Link);

impl Server {
    async fn answer<T>(&self, answer: impl FnOnce(View<'_>) -> T) -> Result<T, Error> {
        let me = Some(self.0.index);
        let answer = |World { env, bitcoin, .. }: &mut World| {
            Ok(answer(View { blocks: visible(bitcoin, env, me), env, me }))
        };
        self.0.call(None, answer).await
    }
}

#[async_trait]
impl Source for Server {
    fn name(&self) -> &str {
        &self.0.name
    }

    async fn recent(&self) -> Result<Vec<Block>, Error> {
        self.answer(|mut view| view.list(view.blocks.len())).await
    }

    async fn page(&self, top: Height) -> Result<Vec<Block>, Error> {
        self.answer(|mut view| {
            let end = (top.get() + 1).saturating_sub(FIRST_HEIGHT + view.shift()) as usize;
            let is_young = end + 2 * PAGE > view.blocks.len();
            if end > view.blocks.len() || is_young && view.strikes(Fault::TipAheadOfBlocks) {
                return Vec::new();
            }
            view.list(end)
        })
        .await
    }

    async fn hash_at(&self, height: Height) -> Result<Option<BlockHash>, Error> {
        let blocks = self.page(height).await?;
        Ok(blocks.iter().find(|block| block.height == height).map(|block| block.header.hash()))
    }

    async fn header(&self, hash: BlockHash) -> Result<Option<Header>, Error> {
        self.answer(|mut view| {
            let block = *view.blocks.iter().rfind(|block| block.hash == hash)?;
            (!(is_left_out(&block) && view.strikes(Fault::Withholds))).then_some(block.header)
        })
        .await
    }
}

struct View<'a> {
    blocks: &'a [Mined],
    env: &'a mut Env,
    me: Option<usize>,
}

impl View<'_> {
    fn strikes(&mut self, fault: Fault) -> bool {
        self.env.strikes(fault, self.me).is_some()
    }

    /// No two sources tell the same lie.
    fn shift(&mut self) -> u32 {
        if self.strikes(Fault::WrongHeights) { self.me.unwrap() as u32 + 1 } else { 0 }
    }

    /// The page that ends before position `end`, descending.
    fn list(&mut self, end: usize) -> Vec<Block> {
        let (shift, mut page) = (self.shift(), Vec::new());
        for position in (end.saturating_sub(PAGE)..end).rev() {
            let block = &self.blocks[position];
            let mut header = block.header;
            if is_left_out(block) {
                if self.strikes(Fault::Omits) || self.strikes(Fault::Withholds) {
                    continue;
                } else if self.strikes(Fault::ChangesTimes) {
                    header = forge(header, 68, (block.time - HOUR) as u32);
                } else if self.strikes(Fault::EasyBits) {
                    header = forge(header, 72, EASY_BITS);
                }
            }
            page.push(Block { height: height(position).above(shift), header });
        }
        page
    }
}

/// The blocks that a faulty source gets wrong.
fn is_left_out(block: &Mined) -> bool {
    block.opens_day || block.hash.as_bytes()[1] < 8
}

fn visible<'a>(chain: &'a Chain, env: &mut Env, me: Option<usize>) -> &'a [Mined] {
    if let Some(episode) = env.weather.at(Fault::StaysOnStaleBranch, me, env.now)
        && let Some((branch, _)) = chain.abandoned.iter().find(|(_, at)| *at >= episode.from)
    {
        env.weather.count(episode.fault, None);
        return branch;
    }
    let as_of = match (env.strikes(Fault::TipFrozen, me), env.strikes(Fault::TipWanders, me)) {
        (Some(frozen), _) => frozen.from,
        (_, Some(_)) => env.now - env.rng.u64(..HOUR),
        _ => return &chain.best,
    };
    &chain.best[..chain.best.partition_point(|block| block.arrived <= as_of)]
}
