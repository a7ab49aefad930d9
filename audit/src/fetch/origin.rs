//! Where the operator's documents come from: a file, a URL, a daemon or a static mirror.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;
use std::str::FromStr;

use fairplay_protocol::Day;
use flate2::bufread::MultiGzDecoder;
use serde::de::DeserializeOwned;

use super::bundle::{self, Head};
use super::download::{Download, host};
use super::report::printable;
use crate::blocking::blocking;
use crate::exit::{NotYet, Usage};
use crate::input;
use crate::settings::Endpoint;

/// No receipt, proof or commitment comes near it, and a run is within it by default.
const LARGEST_DOCUMENT: u64 = 2 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];

pub type Stream = Box<dyn BufRead + Send>;

/// Why a document could not be had. None of these says that the operator cheated.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// The auditor named the wrong file.
    #[error("{0}")]
    Mistake(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Unavailable(String),
}

impl Unreadable {
    /// The reason for a cannot-tell, unless the command line is at fault.
    pub fn reason(self) -> Result<String, Usage> {
        match self {
            Self::Mistake(why) => Err(Usage(printable(why))),
            Self::NotFound(why) | Self::Unavailable(why) => Ok(why),
        }
    }

    /// For a document without which there is nothing to audit.
    pub fn fatal(self) -> anyhow::Error {
        self.reason().map_or_else(Into::into, |why| NotYet(printable(why)).into())
    }
}

#[derive(Clone)]
pub enum Origin {
    Stdin,
    File(PathBuf),
    /// The first of these that exists.
    Web(Vec<Endpoint>),
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text {
            "-" => Self::Stdin,
            _ if text.contains("://") => Self::Web(vec![text.to_owned().try_into()?]),
            _ => Self::File(text.into()),
        })
    }
}

impl Origin {
    /// Its content, without gzip. Reading it blocks.
    pub async fn open(&self) -> Result<Stream, Unreadable> {
        let raw: Box<dyn Read + Send> = match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => Box::new(File::open(path).map_err(|error| self.unreadable(error))?),
            Self::Web(urls) => Box::new(first_found(urls).await?),
        };
        // A host may compress a file that is compressed already.
        blocking(|| unzip(unzip(buffered(raw))?)).map_err(|error| self.unreadable(error))
    }

    /// Its content as one JSON object.
    pub async fn json<T: DeserializeOwned>(&self, what: &str) -> Result<T, Unreadable> {
        let (stream, mut bytes) = (self.open().await?, Vec::new());
        blocking(|| stream.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes))
            .map_err(|error| self.unreadable(error))?;
        let parsed = match bytes.len() as u64 {
            ..=LARGEST_DOCUMENT => parse(&bytes),
            _ => Err("it is too large".into()),
        };
        parsed.map_err(|why| self.unreadable(format_args!("not {what}: {why}")))
    }

    pub fn unreadable(&self, why: impl std::fmt::Display) -> Unreadable {
        match self {
            Self::Stdin => Unreadable::Mistake(format!("standard input: {why}")),
            Self::File(path) => Unreadable::Mistake(format!("{}: {why}", path.display())),
            Self::Web(urls) => Unreadable::Unavailable(format!(
                "{}: {why}",
                urls.first().map(host).unwrap_or_default()
            )),
        }
    }
}

/// A small file of JSON, however an editor saved it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let text = input::decode(bytes).map_err(|error| error.to_string())?;
    input::json_object(&text).map_err(|error| error.to_string())
}

async fn first_found(urls: &[Endpoint]) -> Result<Download, Unreadable> {
    let mut outcome = Err(Unreadable::NotFound("no URL".into()));
    for url in urls {
        if let Err(Unreadable::NotFound(_)) = outcome {
            outcome = Download::start(url).await;
        }
    }
    outcome
}

fn buffered(reader: impl Read + Send + 'static) -> Stream {
    Box::new(BufReader::with_capacity(1 << 16, reader))
}

/// Goes by the content, as hosts and browsers disagree on names and headers.
fn unzip(mut stream: Stream) -> io::Result<Stream> {
    let mut start = Vec::new();
    stream.by_ref().take(GZIP.len() as u64).read_to_end(&mut start)?;
    let (zipped, whole) = (start == GZIP, Cursor::new(start).chain(stream));
    Ok(if zipped { buffered(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
}

/// A daemon or a static mirror. Their paths differ, so each document is looked for under both.
#[derive(Clone)]
pub struct Server(pub Endpoint);

impl Server {
    pub fn bundle(&self, day: Day) -> Origin {
        self.at(&[
            &format!("v1/days/{day}/bundle"),
            &format!("days/{day}.jsonl"),
            &format!("days/{day}.jsonl.gz"),
        ])
    }

    /// The first line of `day`'s bundle.
    pub async fn head(&self, day: Day) -> Result<Head, Unreadable> {
        let origin = self.bundle(day);
        let stream = origin.open().await?;
        blocking(|| bundle::open(stream))
            .map(|(head, _)| head)
            .map_err(|flaw| origin.unreadable(flaw))
    }

    pub fn at(&self, paths: &[&str]) -> Origin {
        let below = |path: &&str| {
            let mut url = self.0.expose().clone();
            url.path_segments_mut().ok()?.pop_if_empty().extend(path.split('/'));
            String::from(url).try_into().ok()
        };
        Origin::Web(paths.iter().filter_map(below).collect())
    }
}
