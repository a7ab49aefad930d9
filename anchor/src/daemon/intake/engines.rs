//! The replay engines that the settings name.

use std::path::Path;

use fairplay_io::engine::Engine;
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Digest};

use crate::config::{Error, Game, Settings};
use crate::day::{Discrepancy, KnownTerms};

/// The engine of the settings, and those that open days or announced terms may still name.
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

    /// The terms that the settings give, with our engine.
    pub fn terms(&self, settings: &Settings) -> Terms {
        settings.terms(self.current.as_ref().map(|engine| engine.hash))
    }

    /// See [`KnownTerms::discrepancy`].
    pub fn discrepancy(
        &self,
        known: &KnownTerms,
        settings: &Settings,
        today: Day,
    ) -> Option<Discrepancy> {
        known.discrepancy(&self.terms(settings), |hash| self.find(hash).is_some(), today)
    }
}
