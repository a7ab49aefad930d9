//! The replay engines that the settings name, and the modules that they named before.

use std::io;
use std::path::Path;
use std::sync::Arc;

use fairplay_io::engine::Engine;
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Digest};

use crate::config::{Error, Game, Settings};
use crate::day::{Discrepancy, KnownTerms};
use crate::store::{self, EngineKind, Store};

/// The engine of the settings, and those that open days or announced terms may still name.
pub struct Engines {
    current: Option<Engine>,
    retired: Vec<Engine>,
    earlier_modules: Vec<Engine>,
}

impl Engines {
    /// Their commands run in `folder`. None is started yet.
    pub fn new(game: &Game, folder: &Path) -> Result<Self, Error> {
        let load = |setting, command, file| {
            Engine::new(command, file, folder, game.engine_timeout)
                .map(|engine| engine.with_workers(game.workers()))
                .map_err(|cause| Error::Engine { setting, cause })
        };
        let file = game.engine_file.as_deref();
        let command = game.engine.as_ref().map(|command| load("game.engine", command, file));
        let module = game.engine_module.as_ref().map(|file| {
            Engine::from_module(file, game.engine_timeout)
                .map(|engine| engine.with_workers(game.workers()))
                .map_err(|cause| Error::Engine { setting: "game.engine_module", cause })
        });
        let retired =
            game.retired_engines.iter().map(|command| load("game.retired_engines", command, None));
        Ok(Self {
            current: command.or(module).transpose()?,
            retired: retired.collect::<Result<_, _>>()?,
            earlier_modules: Vec::new(),
        })
    }

    /// Adds the modules in the store. Each costs no memory until a day needs it.
    pub fn add_earlier_modules(&mut self, store: &Store, game: &Game) -> store::Result<()> {
        for hash in store.engines()? {
            if self.find(hash).is_none() && store.engine_kind(hash)? == Some(EngineKind::Module) {
                let store = store.clone();
                let text =
                    move || store.engine_module(hash).map(Arc::from).map_err(in_public_words);
                let engine = Engine::from_kept_module(hash, text, game.engine_timeout);
                self.earlier_modules.push(engine.with_workers(game.workers()));
            }
        }
        Ok(())
    }

    /// Only this one, which may be any stand-in.
    #[cfg(feature = "internals")]
    pub fn only(engine: Engine) -> Self {
        Self { current: Some(engine), retired: Vec::new(), earlier_modules: Vec::new() }
    }

    pub fn current(&self) -> Option<&Engine> {
        self.current.as_ref()
    }

    /// Those that the settings name.
    pub fn configured(&self) -> impl Iterator<Item = &Engine> {
        self.current.iter().chain(&self.retired)
    }

    /// The modules that only the store has.
    pub fn earlier_modules(&self) -> &[Engine] {
        &self.earlier_modules
    }

    pub fn all(&self) -> impl Iterator<Item = &Engine> {
        self.configured().chain(&self.earlier_modules)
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

/// The reason ends up in a day's public record, and the store's own words may name a path or a host.
fn in_public_words(error: store::Error) -> io::Error {
    io::Error::other(match error {
        store::Error::Damaged(_) => "the database's copy of its module is damaged",
        _ => "its module is in the database, which is unavailable",
    })
}
