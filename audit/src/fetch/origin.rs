//! Where a document comes from: a file, standard input or a URL.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use fairplay_io::{Endpoint, EndpointError, text, unblock};
use fairplay_protocol::json;
use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;

use super::download::{self, Access};
use super::error::{Kind, Unreadable};
use super::limits::{self, Limits};

/// No receipt, proof or commitment comes near it, and a run is within it by default.
const LARGEST_DOCUMENT: u64 = 2 << 20;
const DOCUMENT_TIME: Duration = Duration::from_secs(60);
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A document's bytes. Reading them blocks.
pub type Stream = Box<dyn Read + Send>;

/// Where to read a document. It may be compressed with gzip.
///
/// It parses from a URL, from `-` for standard input, and otherwise from a path.
#[derive(Debug, Clone)]
pub struct Origin {
    place: Place,
    copy: Option<Arc<File>>,
}

#[derive(Debug, Clone)]
enum Place {
    Stdin,
    File(PathBuf),
    /// `first`, or if the server does not have that, the first of `others` that it has.
    Web {
        first: Endpoint,
        others: Vec<Endpoint>,
        access: Access,
    },
}

impl FromStr for Origin {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        Ok(match text {
            "-" => Self::at(Place::Stdin),
            _ if text.contains("://") => Self::url(text.parse()?),
            _ => Self::file(text),
        })
    }
}

/// A small file is not the document that it should be.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("not {0}: it is too large")]
    TooLarge(&'static str),
    #[error("not {0}: {1}")]
    NotText(&'static str, io::Error),
    #[error("not {0}: {1}")]
    Json(&'static str, json::Error),
}

impl Origin {
    /// A file on this machine.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::at(Place::File(path.into()))
    }

    /// A download.
    pub fn url(url: Endpoint) -> Self {
        Self::first_of(url, Vec::new(), Access::default())
    }

    pub(super) fn first_of(first: Endpoint, others: Vec<Endpoint>, access: Access) -> Self {
        Self::at(Place::Web { first, others, access })
    }

    fn at(place: Place) -> Self {
        Self { place, copy: None }
    }

    /// The same, and all that is read of it is written to `copy`.
    pub(super) fn copied_to(self, copy: Option<&Arc<File>>) -> Self {
        Self { copy: copy.cloned(), ..self }
    }

    /// Its content, without gzip.
    pub(super) async fn open(&self) -> Result<Stream, Unreadable> {
        self.open_within(None).await
    }

    /// `limits` are for a download, in place of the auditor's own.
    async fn open_within(&self, limits: Option<Limits>) -> Result<Stream, Unreadable> {
        let (raw, limits): (Stream, _) = match &self.place {
            Place::Stdin => (Box::new(io::stdin()), None),
            Place::File(path) => {
                (Box::new(File::open(path).map_err(|cause| self.unreadable(cause))?), None)
            }
            Place::Web { first, others, access } => {
                let mut body = download::start(first, access).await;
                for url in others {
                    if body.as_ref().is_err_and(|why| why.kind == Kind::NotFound) {
                        body = download::start(url, access).await;
                    }
                }
                (body?, limits.or(access.limits))
            }
        };
        // A host may compress a file that is compressed already. Each layer is limited, since gzip
        // can make much of little, and nothing of much.
        let limit = move |stream| limits::apply(limits, stream);
        let plain = unblock(move || unzip(limit(unzip(limit(raw))?)).map(limit)).await;
        let plain = plain.map_err(|cause| self.unreadable(cause))?;
        Ok(match self.copy.clone() {
            Some(copy) => Box::new(Copying { stream: plain, copy }),
            None => plain,
        })
    }

    /// Its content as one JSON object. `what` names that in an error, as in "a proof".
    pub(super) async fn json<T: DeserializeOwned>(
        &self,
        what: &'static str,
    ) -> Result<T, Unreadable> {
        let limits = Limits { bytes: 2 * LARGEST_DOCUMENT, time: DOCUMENT_TIME };
        let mut stream = self.open_within(Some(limits)).await?.take(LARGEST_DOCUMENT + 1);
        let read = unblock(move || {
            let mut bytes = Vec::new();
            stream.read_to_end(&mut bytes).map(|_| bytes)
        });
        let bytes = read.await.map_err(|cause| self.unreadable(cause))?;
        parse(&bytes, what).map_err(|cause| self.unreadable(cause))
    }

    pub(super) fn unreadable(
        &self,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Unreadable {
        match &self.place {
            Place::Stdin => Unreadable::new(Kind::Local, Some("standard input"), cause),
            Place::File(path) => Unreadable::new(Kind::Local, Some(&path.to_string_lossy()), cause),
            Place::Web { first, .. } => {
                Unreadable::new(Kind::Unavailable, Some(first.host()), cause)
            }
        }
    }
}

struct Copying {
    stream: Stream,
    copy: Arc<File>,
}

impl Read for Copying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let unsaved = |cause| io::Error::other(format!("its copy cannot be saved: {cause}"));
        self.copy.write_all(&buffer[..count]).map(|()| count).map_err(unsaved)
    }
}

/// A small file of JSON, however an editor saved it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], what: &'static str) -> Result<T, DocumentError> {
    if bytes.len() as u64 > LARGEST_DOCUMENT {
        return Err(DocumentError::TooLarge(what));
    }
    let text = text::read(bytes).map_err(|cause| DocumentError::NotText(what, cause))?;
    json::object(&text).map_err(|cause| DocumentError::Json(what, cause))
}

/// Goes by the first bytes, because hosts and browsers disagree on file names and headers.
fn unzip(mut stream: Stream) -> io::Result<Stream> {
    let mut start = Vec::new();
    stream.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_gzip = start == GZIP_MAGIC;
    let whole = Cursor::new(start).chain(stream);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
}
