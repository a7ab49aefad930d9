//! Text as people and their tools save it.

use std::io::{self, BufRead, Read};

use serde::Deserialize;

const BOM: &str = "\u{feff}";

/// Drops a leading byte order mark.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Decodes a small file: UTF-8, or UTF-16 with a byte order mark, as PowerShell writes it.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes).ok().map(|text| without_bom(text).to_owned()),
    };
    text.ok_or_else(|| invalid("it is not UTF-8 text".into()))
}

/// Reads the lines that are not blank, in bounded memory.
pub struct Lines<R> {
    reader: R,
    longest: usize,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// Refuses a line of more than `longest` bytes.
    pub fn new(reader: R, longest: usize) -> Self {
        Self { reader, longest, line: Vec::new(), number: 0 }
    }

    /// The next line's number and text, without a byte order mark or outer white space.
    pub fn next_line(&mut self) -> io::Result<Option<(u64, &str)>> {
        loop {
            self.line.clear();
            self.number += 1;
            let mut bounded = self.reader.by_ref().take(self.longest as u64 + 1);
            if bounded.read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            if self.line.len() > self.longest {
                let (number, longest) = (self.number, self.longest);
                return Err(invalid(format!("line {number} is longer than {longest} bytes")));
            }
            let content = self.line.strip_prefix(BOM.as_bytes()).unwrap_or(&self.line);
            if !content.trim_ascii().is_empty() {
                break;
            }
        }
        match str::from_utf8(&self.line) {
            Ok(text) => Ok(Some((self.number, without_bom(text).trim()))),
            Err(_) => Err(invalid(format!("line {} is not UTF-8; save it as UTF-8", self.number))),
        }
    }
}

/// JSON that does not fit its type.
#[derive(Debug, thiserror::Error)]
#[error("{}{rule}", .field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default())]
pub struct JsonError {
    pub field: Option<String>,
    pub rule: String,
    /// Whether it is not JSON at all.
    pub malformed: bool,
}

/// Parses one JSON object. Only a failure pays for finding the field.
pub fn json_object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, JsonError> {
    let error = match serde_json::from_str(text) {
        // Serde would fill a struct from an array, by position.
        Ok(_) if !text.trim_start().starts_with('{') => {
            return Err(JsonError {
                field: None,
                rule: "expected an object".into(),
                malformed: false,
            });
        }
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    let mut rule = error.to_string();
    if !error.is_data() {
        return Err(JsonError { field: None, rule: format!("not JSON: {rule}"), malformed: true });
    }
    rule.truncate(rule.rfind(" at line ").unwrap_or(rule.len()));
    let traced =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = traced.err().map(|error| error.path().to_string()).filter(|path| path != ".");
    let missing =
        rule.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`').into());
    Err(JsonError { field: path.or(missing).map(shorten), rule: shorten(rule), malformed: false })
}

/// Serde quotes the offending value, which may be megabytes long.
fn shorten(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(300));
    text
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}
