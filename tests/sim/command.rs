//! An owner's command that runs beside the daemon, with the sealer's key and the same database.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fairplay_anchor::internals::admin::owner::{Action, Sender};
use fairplay_anchor::internals::config::Settings;
use fairplay_chain_clients::stacks::{Fee, Network, PrivateKey};
use tokio_util::task::AbortOnDropHandle;

use crate::faults::{Episode, Fault};
use crate::process::Machine;
use crate::scenario::{Scenario, sealer_key};
use crate::terms;
use crate::world::Shared;

/// Dropping it kills the command.
pub type Command = AbortOnDropHandle<()>;

/// What the command of this episode does: announce terms, or hand the contract to a new owner.
pub fn action(episode: &Episode, scenario: &Scenario) -> Action {
    if episode.fault == Fault::Announces {
        return Action::Announce(terms::offer(episode, scenario));
    }
    let mut secret = [1; 32];
    secret[24..].copy_from_slice(&(episode.from ^ episode.roll).to_be_bytes());
    Action::SetOwner(PrivateKey::from_bytes(secret).unwrap().address(Network::Testnet))
}

/// Like an impatient operator, the command gives up when the episode ends, and may leave its
/// transaction pending.
pub fn start(
    world: &Shared,
    settings: &Settings,
    file: &Path,
    episode: Episode,
) -> Option<Command> {
    let Machine { store, clock, nodes, .. } =
        Machine::new(world, settings, file, &Arc::default()).ok()?;
    let action = action(&episode, &world.get().env.scenario);
    // It pays less than a seal, as much as a seal without an estimate, or more.
    let fee = Fee::new([1000, 3000, 9000][(episode.roll / 2 % 3) as usize]);
    let (world, settings) = (world.clone(), settings.stacks.clone());
    Some(AbortOnDropHandle::new(tokio::spawn(async move {
        let (key, settings) = (&sealer_key(), &settings);
        let sender = Sender { key, nodes: &nodes, settings, store: Some(&store), clock: &clock };
        let patience = Duration::from_secs(episode.until - episode.from);
        let outcome = sender.send(&action, fee, patience).await;
        let world = &mut *world.get();
        world.env.record(format_args!("the owner's command ends: {outcome:?}"));
        world.checker.commands_done += u32::from(outcome.is_ok());
    })))
}
