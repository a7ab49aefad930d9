//! To and from Clarity values. Each reader gives `None` for a value of another shape.

use fairplay_chain_clients::stacks::Value;

/// A Clarity `optional`, whose `none` reads as `Some(None)`.
pub fn optional<T>(value: &Value, decode: impl FnOnce(&Value) -> Option<T>) -> Option<Option<T>> {
    value.as_optional()?.map_or(Some(None), |inner| decode(inner).map(Some))
}

/// A number beyond `u64` reads as the largest one. An absurd seal then differs from the true one,
/// where otherwise it would pass for a node that cannot answer.
pub fn number(tuple: &Value, name: &str) -> Option<u64> {
    Some(tuple.field(name)?.as_uint()?.try_into().unwrap_or(u64::MAX))
}

/// A buffer that is not 32 bytes long reads as zeros, for the same reason as in [`number`].
pub fn hash(tuple: &Value, name: &str) -> Option<[u8; 32]> {
    Some(tuple.field(name)?.as_buffer()?.try_into().unwrap_or_default())
}

pub fn uint(number: impl Into<u128>) -> Value {
    Value::UInt(number.into())
}

pub fn buffer(bytes: &[u8]) -> Value {
    Value::Buffer(bytes.into())
}

pub fn count(value: &Value) -> Option<u64> {
    value.as_uint()?.try_into().ok()
}
