//! The bearer tokens that may write.

use std::path::Path;

use fairplay_protocol::Digest;
use subtle::{Choice, ConstantTimeEq};

use super::Error;

/// Only their hashes, so that comparing takes the same time whatever the lengths.
#[derive(PartialEq)]
pub struct Tokens(Vec<Digest>);

impl Tokens {
    /// One token a line. An empty file lets nobody write.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let text = super::read("http.token_file", path)?;
        Ok(Self(super::entries(&text).map(|(_, token)| Digest::of(token.as_bytes())).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn accepts(&self, token: &str) -> bool {
        let offered = Digest::of(token.as_bytes());
        let matches = self.0.iter().map(|known| known.as_bytes().ct_eq(offered.as_bytes()));
        matches.fold(Choice::from(0), |any, this| any | this).into()
    }
}

#[cfg(test)]
#[test]
fn any_line_ending_parts_tokens() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}a\r\n# old\rb\r c \n\nd").unwrap();
    let tokens = Tokens::load(file.path()).unwrap();
    assert_eq!(tokens.count(), 4);
    assert!(["a", "b", "c", "d"].iter().all(|token| tokens.accepts(token)));
}
