//! Text as people and their tools save it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// All of a small text: UTF-8, or the UTF-16 that PowerShell writes, without its byte order mark.
pub fn read(mut reader: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (.., true) => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text")),
    }
}

/// All of a small text file.
pub fn read_file(path: &Path) -> io::Result<String> {
    read(File::open(path)?)
}

/// Drops outer white space. A byte order mark counts as that, since joining two files leaves one
/// at the start of a line.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}')
}

/// How many bytes of blank lines and outer white space a text may have: at first, and for each line
/// that has content. Without a limit, a small gzip file of line feeds would be read for hours.
const BLANK_BYTES: usize = 1 << 20;
const BLANK_BYTES_PER_LINE: usize = 256;

/// Why a line could not be read.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {number} is longer than {longest} bytes")]
    TooLong { number: u64, longest: usize },
    #[error("line {number} is not UTF-8; save it as UTF-8")]
    NotUtf8 { number: u64 },
    #[error("by line {number} it has over 1 MiB of blank lines and spaces")]
    TooBlank { number: u64 },
}

/// Reads the lines that are not blank, in bounded memory.
pub struct Lines<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    longest: usize,
    line: String,
    number: u64,
    blank_bytes_left: usize,
}

impl<R: Read> Lines<R> {
    /// Decodes as [`read`] does. Refuses a line of more than `longest` bytes.
    pub fn new(bytes: R, longest: usize) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let reader = BufReader::with_capacity(1 << 16, text);
        Self { reader, longest, line: String::new(), number: 0, blank_bytes_left: BLANK_BYTES }
    }

    /// The next line's number, and its [trimmed](trim) text.
    pub fn next_line(&mut self) -> Result<Option<(u64, &str)>, LineError> {
        loop {
            self.number += 1;
            let Self { number, longest, .. } = *self;
            let mut bytes = std::mem::take(&mut self.line).into_bytes();
            bytes.clear();
            if self.reader.by_ref().take(longest as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            if bytes.len() > longest {
                return Err(LineError::TooLong { number, longest });
            }
            self.line = String::from_utf8(bytes).map_err(|_| LineError::NotUtf8 { number })?;
            // This is how UTF-16 ends that was cut within a character. It must not pass for a line.
            if self.line.ends_with(char::REPLACEMENT_CHARACTER) {
                return Err(LineError::NotUtf8 { number });
            }
            let content = trim(&self.line).len();
            let left = self.blank_bytes_left.checked_sub(self.line.len() - content);
            self.blank_bytes_left = left.ok_or(LineError::TooBlank { number })?;
            if content > 0 {
                self.blank_bytes_left = self.blank_bytes_left.saturating_add(BLANK_BYTES_PER_LINE);
                return Ok(Some((number, trim(&self.line))));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: &[u8]) -> Result<Vec<(u64, String)>, LineError> {
        let mut reader = Lines::new(bytes, 16);
        std::iter::from_fn(|| reader.next_line().map(|l| l.map(|(n, l)| (n, l.into()))).transpose())
            .collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let saved = "\u{feff}é\r\n\r\n\u{feff} b\t";
        let little: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [saved.as_bytes(), &saved.as_bytes()[3..], &little, &big] {
            assert_eq!(read(bytes).unwrap(), saved[3..]);
            assert_eq!(lines(bytes).unwrap(), [(1, "é".into()), (3, "b".into())]);
        }
    }

    #[test]
    fn endless_blank_lines_are_refused_and_a_double_spaced_list_is_not() {
        let mut endless = Lines::new(io::repeat(b'\n'), 16);
        assert!(matches!(endless.next_line(), Err(LineError::TooBlank { .. })));
        let padded = format!("a{}", "\n".repeat(1000)).repeat(2000);
        assert!(matches!(lines(padded.as_bytes()), Err(LineError::TooBlank { .. })));
        assert_eq!(lines(&b"  a  \r\n\r\n".repeat(200_000)).unwrap().len(), 200_000);
    }

    #[test]
    fn other_bytes_are_refused_and_not_replaced() {
        assert_eq!(read(&b"caf\xe9"[..]).unwrap_err().kind(), io::ErrorKind::InvalidData);
        assert!(matches!(lines(b"a\ncaf\xe9"), Err(LineError::NotUtf8 { number: 2 })));
        assert!(read(&b"\xff\xfe\x00\xd8a\x00"[..]).is_err(), "half of a surrogate pair");
        assert!(matches!(lines(b"\xff\xfea\x00\n"), Err(LineError::NotUtf8 { number: 1 })));
        assert!(matches!(lines(&[b'a'; 17]), Err(LineError::TooLong { number: 1, .. })));
    }
}
