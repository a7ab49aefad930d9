//! Whether a day's seed follows from its block, and from salts that were fixed before that block.

use fairplay_protocol::{Salts, Seeds};

use super::terms::fixed;
use crate::bundle::Head;
use crate::facts::DayFacts;
use crate::report::{Blame, Report};

pub fn check_seed(facts: &DayFacts, head: &Head, report: &mut Report) {
    let announced = fixed(&facts.on_chain.terms, head.day).map(|terms| terms.game.salts);
    let salts = announced.unwrap_or(head.open.game.salts);
    let used = head.open.seeds;
    let due = Seeds::new(head.open.anchor.hash, salts);
    if used != due {
        let source = if announced.is_some() { "block and terms give" } else { "block gives" };
        // No seal covers the seeds, but it does cover the salts that they are said to come from.
        let is_resalted =
            facts.sealed_manifest().zip(announced).is_some_and(|(it, due)| it.game.salts != due);
        report.fail(
            "seed",
            Blame::operator_if(is_resalted),
            format!("the day used {}, but its {source} {}", show(used), show(due)),
        );
    } else if announced.is_some() {
        report.pass("seed", format!("{} follow from the block and the terms", show(due)));
    } else if salts == facts.trusted_salts {
        let whose = if salts == Salts::default() { "default" } else { "given" };
        report.pass("seed", format!("{} follow from the block and the {whose} salts", show(due)));
    } else {
        report.cannot_tell(
            "seed",
            format!(
                "salts that are not announced can give any seed. If the game published {:#010x} and \
                 {:#010x} before the day, give them as --seed-salt and --dice-salt",
                salts.seed_salt, salts.dice_salt
            ),
        );
    }
}

/// Without a bundle, says which seed the two chains give, for a player to compare with her map.
pub fn note_seed(facts: &DayFacts, report: &mut Report) {
    let terms = fixed(&facts.on_chain.terms, facts.on_chain.day).filter(|terms| !terms.ended);
    if let (Some(terms), Ok(first)) = (terms, &facts.first_block) {
        let due = Seeds::new(first.evidence.anchor.hash, terms.game.salts);
        report.remark("seed", format!("the day's block and terms give {}", show(due)));
    }
}

fn show(Seeds { map_number, seed, dice_seed }: Seeds) -> String {
    format!("map number {map_number}, seed {seed} and dice seed {dice_seed}")
}
