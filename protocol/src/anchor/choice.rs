//! Which source to believe when they differ.

use std::cmp::Reverse;

use bitcoin::Work;

use super::Chain;
use super::rules::target;
use crate::{BlockHash, Header, Height};

/// The stretch of the chain that one source showed. It must have passed [`Chain::check`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct View {
    /// The headers, at the heights that this source gives them.
    pub chain: Chain,
    /// Whether they go up to the source's tip. If not, its branch may have more work than shows.
    pub reaches_tip: bool,
}

/// The chain to believe.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// The best branch, at the heights that most sources give it.
    pub chain: Chain,
    /// The positions of the views that show the same block at the same height.
    pub agreed: Vec<usize>,
}

/// Why no chain can be believed yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Dispute {
    /// No height has a majority.
    #[error("the sources give the same block different heights, and none has a majority")]
    Heights,
    /// No branch with the block has the most work.
    #[error("the sources are on rival branches, and none with the block has the most work")]
    Branches,
}

/// Picks the chain to believe about one block, which `subject` finds in a chain.
///
/// Gives `None` if no view has such a block. A view that merely lags never outvotes one that has
/// it, and a fork above the block does not matter.
pub fn choose(
    views: &[View],
    subject: impl Fn(&Chain) -> Option<BlockHash>,
) -> Result<Option<Choice>, Dispute> {
    if views.iter().all(|view| subject(&view.chain).is_none()) {
        return Ok(None);
    }
    let mut candidates = Vec::new();
    for view in views {
        let first_height = majority_height(&view.chain, views)?;
        let chain = Chain { first_height, headers: view.chain.headers.clone() };
        candidates.push(Candidate { block: subject(&chain), chain, view });
    }
    let votes = |block| candidates.iter().filter(|c| c.block == block).count();
    let beats = |ours: &Candidate<'_>, rival: &Candidate<'_>| match fork(&ours.chain, &rival.chain)
    {
        Some((i, j)) => {
            let mine = &ours.chain.headers[i + 1..];
            let theirs = &rival.chain.headers[j + 1..];
            work(mine) > work(theirs) && (rival.view.reaches_tip || theirs.is_empty())
        }
        // Without a common block there is no work to compare.
        None => rival.block.is_none() || votes(ours.block) > votes(rival.block),
    };

    let mut contenders: Vec<_> = candidates.iter().filter(|c| c.block.is_some()).collect();
    if contenders.is_empty() {
        return Ok(None);
    }
    contenders.sort_by_key(|c| Reverse(c.chain.blocks().next_back().map(|(height, _)| height)));
    let best = contenders
        .into_iter()
        .find(|ours| candidates.iter().all(|rival| rival.block == ours.block || beats(ours, rival)))
        .ok_or(Dispute::Branches)?;
    let agrees = |c: &Candidate<'_>| {
        c.block == best.block && c.chain.first_height == c.view.chain.first_height
    };
    let agreed = (0..views.len()).filter(|&i| agrees(&candidates[i])).collect();
    Ok(Some(Choice { chain: best.chain.clone(), agreed }))
}

struct Candidate<'a> {
    view: &'a View,
    chain: Chain,
    block: Option<BlockHash>,
}

/// The height of `chain`'s first header, by the vote of every view that shares a block with it.
fn majority_height(chain: &Chain, views: &[View]) -> Result<Height, Dispute> {
    let claims: Vec<i64> = views
        .iter()
        .filter_map(|other| {
            let (i, j) = fork(chain, &other.chain)?;
            Some(i64::from(other.chain.first_height.get()) + j as i64 - i as i64)
        })
        .collect();
    let support = |claim: &i64| claims.iter().filter(|other| *other == claim).count();
    let Some(best) = claims.iter().max_by_key(|claim| support(claim)) else {
        return Ok(chain.first_height);
    };
    let tied = claims.iter().any(|c| c != best && support(c) == support(best));
    u32::try_from(*best).ok().filter(|_| !tied).map(Height::new).ok_or(Dispute::Heights)
}

/// The position in each chain of the highest header that they share.
fn fork(a: &Chain, b: &Chain) -> Option<(usize, usize)> {
    let mut from_top = a.headers.iter().enumerate().rev();
    from_top.find_map(|(i, header)| Some((i, b.headers.iter().rposition(|h| h == header)?)))
}

fn work(headers: &[Header]) -> Work {
    headers.iter().fold(Work::from_be_bytes([0; 32]), |sum, header| sum + target(header).to_work())
}
