//! The replay engines that the settings name.

use std::path::Path;

use fairplay_io::engine::Engine;
use fairplay_protocol::Digest;

use crate::config::{Error, Game};

/// The engine for new days, and those that days still open may name.
pub struct Engines {
    current: Option<Engine>,
    retired: Vec<Engine>,
}

impl Engines {
    /// Their commands run in `folder`. None is started yet.
    pub fn new(game: &Game, folder: &Path) -> Result<Self, Error> {
        let load = |setting, command, file| {
            Engine::new(command, file, folder, game.engine_timeout)
                .map_err(|cause| Error::Engine { setting, cause })
        };
        let file = game.engine_file.as_deref();
        let current = game.engine.as_ref().map(|command| load("game.engine", command, file));
        let retired =
            game.retired_engines.iter().map(|command| load("game.retired_engines", command, None));
        Ok(Self { current: current.transpose()?, retired: retired.collect::<Result<_, _>>()? })
    }

    /// Only this one, which may be any stand-in.
    #[cfg(feature = "internals")]
    pub fn only(engine: Engine) -> Self {
        Self { current: Some(engine), retired: Vec::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Engine> {
        self.current.iter().chain(&self.retired)
    }

    /// The one whose file has this hash.
    pub fn find(&self, hash: Digest) -> Option<&Engine> {
        self.all().find(|engine| engine.hash == hash)
    }

    /// What a day that opens now takes from the settings.
    pub fn game(&self, game: &Game) -> fairplay_protocol::Game {
        let engine = self.current.as_ref().map(|engine| engine.hash);
        fairplay_protocol::Game { id: game.id.clone(), salts: game.salts(), engine }
    }
}
