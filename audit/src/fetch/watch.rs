//! What a program needs that audits a game day after day, and keeps its files.
//!
//! **Unstable.** It exists for the `fairplay` command, and may change in any version.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use fairplay_io::board::Reader;
use fairplay_io::engine::LARGEST_FILE;
use fairplay_io::unblock;
use fairplay_protocol::terms::Announcement;
use fairplay_protocol::{Board, Day, Digest};

use super::error::Error;
use super::{Auditor, Documents};
use crate::Report;
use crate::facts::{Fact, Unknown};

/// The most requests that the audit of a day sends to a Stacks node, with a few receipt keys.
const STACKS_REQUESTS: u32 = 24;
/// The most that it sends to a Bitcoin source, for an old day with duels on many blocks.
const BITCOIN_REQUESTS: u32 = 150;
/// How many announcements one survey reads. Any further ones wait for the next.
const MOST_ANNOUNCEMENTS: u64 = 16;

/// Where a day's files are copied to as they are read, without gzip.
#[doc(hidden)]
#[derive(Default)]
pub struct Copies {
    pub bundle: Option<Arc<File>>,
    pub results: Option<Arc<File>>,
    pub commitments: Option<Arc<File>>,
}

/// What a board says of its game as a whole.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// The earliest day that has terms.
    pub first_day: Option<Day>,
    /// Whether there is a server to ask: the auditor's, or a site that may be followed.
    pub has_server: bool,
    /// How many announcements there are, up to the last of `news`.
    pub announcements: u64,
    pub news: Vec<Announcement>,
    /// The announcement that was made last.
    pub newest: Option<Announcement>,
}

#[doc(hidden)]
impl Auditor {
    /// The chain and the contract that it audits.
    pub fn board(&self) -> Board {
        self.nodes.settings().board()
    }

    /// Reads the board. The announcements after the first `known` are news. Without that number,
    /// none is.
    pub async fn survey(&self, known: Option<u64>) -> Fact<Survey> {
        self.nodes.wait_for_room(STACKS_REQUESTS).await;
        let (nodes, contract) = self.inspect().await;
        if !contract.edition.clone()?.has_terms() {
            return Ok(Survey { has_server: self.server.is_some(), ..Survey::default() });
        }
        let profile = nodes.profile(&contract).await?;
        let count = nodes.ask(Reader::announcement_count).await?;
        let first = known.unwrap_or(count).min(count);
        let announcements = count.min(first + MOST_ANNOUNCEMENTS);
        let mut news = Vec::new();
        for index in first..announcements {
            let announcement = nodes.ask(|reader| reader.announcement(index)).await?;
            news.push(announcement.ok_or_else(|| Unknown::new("a Stacks node is behind"))?);
        }
        let has_server = self.choose_server(profile.site.as_deref(), true).is_some();
        Ok(Survey {
            first_day: profile.first_day,
            has_server,
            announcements,
            news,
            newest: profile.newest,
        })
    }

    /// As [`Auditor::day`] with no documents, once the request budgets have room for all of it. The
    /// files of a day that is not sealed are not read.
    pub async fn watched_day(&self, day: Day, copies: &Copies) -> Result<Report, Error> {
        self.nodes.wait_for_room(STACKS_REQUESTS).await;
        self.bitcoin.wait_for_room(BITCOIN_REQUESTS).await;
        self.day_with_copies(day, &Documents::default(), Some(copies)).await
    }

    /// The engine with this `hash`, if the server has that very file. Nothing runs it.
    pub async fn fetch_engine(&self, hash: Digest) -> Fact<Vec<u8>> {
        self.nodes.wait_for_room(STACKS_REQUESTS).await;
        let (nodes, contract) = self.inspect().await;
        let server = self.find_server(&nodes, &contract, true).await;
        let origin = server.ok_or_else(|| Unknown::new("there is no server"))?.engine(hash);
        let mut stream = origin.open().await?.take(LARGEST_FILE);
        let read = unblock(move || {
            let mut bytes = Vec::new();
            stream.read_to_end(&mut bytes).map(|_| bytes)
        });
        let bytes = read.await.map_err(Unknown::new)?;
        if Digest::of(&bytes) != hash {
            return Err(Unknown::new("the server's file has another hash, or is over 64 MiB"));
        }
        Ok(bytes)
    }
}
