//! Reads JSON from outside, and names the field that is at fault.
//!
//! **Unstable.** It is public for the other crates of this project, and may change in any version.

mod dialects;

use serde::Deserialize;

pub(crate) use dialects::whole_in;
pub use dialects::{list, optional_list, optional_whole, unless_empty, unless_zero, whole};

/// JSON that does not fit its type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{rule}", .field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default())]
pub struct Error {
    /// The path to the field at fault, if there is one.
    pub field: Option<String>,
    /// What was expected.
    pub rule: String,
    /// Whether the text is not JSON at all.
    pub malformed: bool,
}

/// Parses one JSON object. The field is traced in a second pass, so that good input costs no more.
pub fn object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    let not_an_object =
        || Error { field: None, rule: "expected an object".into(), malformed: false };
    let error = match serde_json::from_str(text) {
        // Serde would fill a struct from an array, by position.
        Ok(_) if !text.trim_start().starts_with('{') => return Err(not_an_object()),
        Ok(value) => return Ok(value),
        Err(error) if error.is_data() && text.trim_start().starts_with('[') => {
            return Err(not_an_object());
        }
        Err(error) => error,
    };
    let mut rule = error.to_string();
    if !error.is_data() {
        return Err(Error { field: None, rule: format!("not JSON: {rule}"), malformed: true });
    }
    rule.truncate(rule.rfind(" at line ").unwrap_or(rule.len()));
    let traced =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = traced.err().map(|error| error.path().to_string()).filter(|path| path != ".");
    let missing =
        rule.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`').into());
    Err(Error { field: path.or(missing).map(shorten), rule: shorten(rule), malformed: false })
}

/// Serde quotes the offending value, which may be megabytes long.
fn shorten(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(300));
    text
}
