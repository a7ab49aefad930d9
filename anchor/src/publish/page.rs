//! The checking page's files, and what it needs to know about this installation.

use fairplay_chain_clients::stacks;
use fairplay_protocol::{Board, Day, Network, Text};
use serde::Serialize;

use crate::config::Settings;
use crate::store::Installation;

/// Each file's path on the site, and its content.
pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));

#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct Site {
    /// Whether this is a static export, with no API behind it.
    pub mirror: bool,
    pub game: Text,
    #[schema(value_type = String)]
    pub network: stacks::Network,
    #[schema(value_type = String)]
    pub bitcoin_network: Network,
    #[serde(flatten)]
    pub board: Board,
    /// The Stacks node that the page suggests.
    pub node: String,
    /// The Bitcoin source that the page suggests. Without one it is mempool.space, on mainnet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub esplora: Option<String>,
    pub first_day: Day,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_url: Option<String>,
    /// The game's name, as plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The game's own site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home_url: Option<String>,
}

impl Site {
    pub fn new(settings: &Settings, installation: &Installation) -> Self {
        Self::of(settings, installation.board.clone(), installation.bitcoin, installation.first_day)
    }

    pub fn of(settings: &Settings, board: Board, bitcoin_network: Network, first_day: Day) -> Self {
        Self {
            mirror: false,
            game: settings.game.id.clone(),
            network: settings.stacks.network,
            bitcoin_network,
            board,
            node: settings.stacks.public_node().expose().as_str().trim_end_matches('/').into(),
            esplora: settings.page.esplora.clone(),
            first_day,
            replay_url: settings.game.replay_url.clone(),
            title: settings.page.title.clone(),
            home_url: settings.page.home_url.clone(),
        }
    }
}
