//! What to pay for a transaction.

use fairplay_chain_clients::stacks::{Fee, Node, Payload};

/// What an ordinary call pays when no node will estimate. Bumps take it from there.
pub const FALLBACK: u64 = 3000;

/// The least that a node relays: one µSTX a byte.
pub fn floor(payload: &Payload) -> Fee {
    Fee::new(payload.transaction_len() as u64)
}

/// The node's estimate, or a guess without one. It is at least the floor, and not yet capped.
pub async fn estimate(node: &dyn Node, payload: &Payload) -> Fee {
    let guess = Fee::new(FALLBACK.max(2 * floor(payload).get()));
    node.estimate_fee(payload).await.ok().flatten().unwrap_or(guess).max(floor(payload))
}

/// The next bid after `fee` went unmined. It doubles, so that the cap is a few bumps away.
pub fn bump(fee: Fee) -> Fee {
    Fee::new(fee.get().saturating_mul(2))
}
