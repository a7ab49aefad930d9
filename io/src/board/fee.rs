//! What to pay for a transaction.

use fairplay_chain_clients::stacks::{Fee, Node, Payload};

/// The µSTX that an ordinary call offers when no node will estimate. If that is too little, it is
/// [raised](rebid).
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

/// The most that one transaction may offer: `max_fee`, or the balance if that is less.
pub fn cap(max_fee: Fee, balance: u128) -> Fee {
    max_fee.min(Fee::new(balance.try_into().unwrap_or(u64::MAX)))
}

/// Why a transaction has to be signed again, at the same nonce and with another fee.
#[derive(Debug, Clone, Copy)]
pub enum Setback {
    /// It has waited too long to be mined.
    Unmined,
    /// The node takes nothing below this fee.
    BelowMinimum(Fee),
    /// The node refuses these very bytes, and may take the same call under another txid.
    Refused,
}

/// The fee to offer in place of `offered`. `None` if no fee up to `cap` would help.
pub fn rebid(offered: Fee, setback: Setback, cap: Fee) -> Option<Fee> {
    let next = match setback {
        // Doubling reaches any cap within a few tries.
        Setback::Unmined => Fee::new(offered.get().saturating_mul(2)).min(cap),
        Setback::BelowMinimum(minimum) => minimum,
        // The fee is signed with the rest, so one more µSTX gives a new txid.
        Setback::Refused => Fee::new(offered.get().saturating_add(1)),
    };
    (offered < next && next <= cap).then_some(next)
}

#[cfg(test)]
#[test]
fn a_new_bid_is_higher_and_never_above_the_cap() {
    let next = |offered, setback| rebid(Fee::new(offered), setback, cap(Fee::new(9000), 5000));
    let minimum = |fee| Setback::BelowMinimum(Fee::new(fee));
    for (offered, setback, expected) in [
        (2000, Setback::Unmined, Some(4000)),
        (4000, Setback::Unmined, Some(5000)),
        (5000, Setback::Unmined, None),
        (2000, minimum(5000), Some(5000)),
        (2000, minimum(5001), None),
        (2000, minimum(2000), None),
        (2000, Setback::Refused, Some(2001)),
        (5000, Setback::Refused, None),
    ] {
        assert_eq!(next(offered, setback).map(Fee::get), expected, "{offered} {setback:?}");
    }
}
