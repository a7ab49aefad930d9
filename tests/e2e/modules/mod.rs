//! Engine modules: how they run, how they are published, and how an auditor gets and uses one.

mod auditor;
mod host;
mod published;

use fairplay_protocol::Digest;
use fairplay_tests::{Installation, World};

/// It agrees with every [`fairplay_tests::whole_run`].
pub const MODULE: &str = r#"export function replay({ taps }) {
  const n = Number(/(\d+)R$/.exec(taps)?.[1]);
  if (!n) return { refused: "it never turns right" };
  return { steps: 100 + n, end: "ko", score: 10 * n, state: n.toString(16).padStart(8, "0") };
}
"#;

/// Makes `text` the installation's engine.
pub fn install(site: &mut Installation, text: &str) -> Digest {
    site.set("game.engine_module", "engine.js").write("engine.js", text);
    Digest::of(text.as_bytes())
}

/// A daemon without Stacks whose engine is `text`.
pub fn world_with(text: &str) -> World {
    World::without_stacks(World::first_day(), |site, _| _ = install(site, text))
}
