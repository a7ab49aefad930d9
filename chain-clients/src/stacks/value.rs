use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use super::contract::check_clarity_name;
use super::wire::{Reader, put_bytes, put_count, put_name};
use super::{Address, ContractId, ParseError, ensure};

const MAX_DEPTH: usize = 32;
const MAX_SIZE: usize = 1 << 20;

/// The first byte of each kind of value.
mod tag {
    pub const INT: u8 = 0x00;
    pub const UINT: u8 = 0x01;
    pub const BUFFER: u8 = 0x02;
    pub const TRUE: u8 = 0x03;
    pub const FALSE: u8 = 0x04;
    pub const PRINCIPAL: u8 = 0x05;
    pub const CONTRACT: u8 = 0x06;
    pub const OK: u8 = 0x07;
    pub const ERR: u8 = 0x08;
    pub const NONE: u8 = 0x09;
    pub const SOME: u8 = 0x0a;
    pub const LIST: u8 = 0x0b;
    pub const TUPLE: u8 = 0x0c;
    pub const ASCII: u8 = 0x0d;
    pub const UTF8: u8 = 0x0e;
}

/// A Clarity value. It displays as Clarity source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// `-1`
    Int(i128),
    /// `u1`
    UInt(u128),
    /// `true`
    Bool(bool),
    /// `0x01ff`
    Buffer(Vec<u8>),
    /// `"text"`
    Ascii(String),
    /// `u"text"`
    Utf8(String),
    /// `'SP000000000000000000002Q6VF78`
    Principal(Address),
    /// `'SP000000000000000000002Q6VF78.pox`
    Contract(ContractId),
    /// `(ok true)`
    Ok(Box<Value>),
    /// `(err u1)`
    Err(Box<Value>),
    /// `(some u1)` or `none`
    Optional(Option<Box<Value>>),
    /// `(list u1 u2)`
    List(Vec<Value>),
    /// `(tuple (a u1) (b u2))`
    Tuple(BTreeMap<String, Value>),
}

impl Value {
    /// A tuple of these fields, in any order.
    pub fn tuple<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Tuple(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// The consensus encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }

    /// Decodes exactly one value, of at most 1 MiB and 32 levels.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ParseError> {
        ensure(bytes.len() <= MAX_SIZE, "a Clarity value is at most 1 MiB")?;
        let mut reader = Reader(bytes);
        let value = Self::read(&mut reader, 1)?;
        ensure(reader.0.is_empty(), "bytes are left over after the Clarity value")?;
        Ok(value)
    }

    /// The number in a `uint`.
    pub fn as_uint(&self) -> Option<u128> {
        if let Self::UInt(number) = self { Some(*number) } else { None }
    }

    /// The truth of a `bool`.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    /// The bytes of a `buff`.
    pub fn as_buffer(&self) -> Option<&[u8]> {
        if let Self::Buffer(bytes) = self { Some(bytes) } else { None }
    }

    /// The address of a principal that is not a contract.
    pub fn as_principal(&self) -> Option<Address> {
        if let Self::Principal(address) = self { Some(*address) } else { None }
    }

    /// The content of an `optional`; `Some(None)` is Clarity's `none`.
    pub fn as_optional(&self) -> Option<Option<&Value>> {
        if let Self::Optional(content) = self { Some(content.as_deref()) } else { None }
    }

    /// A field of a tuple.
    pub fn field(&self, name: &str) -> Option<&Value> {
        if let Self::Tuple(fields) = self { fields.get(name) } else { None }
    }

    fn tag(&self) -> u8 {
        match self {
            Self::Int(_) => tag::INT,
            Self::UInt(_) => tag::UINT,
            Self::Bool(true) => tag::TRUE,
            Self::Bool(false) => tag::FALSE,
            Self::Buffer(_) => tag::BUFFER,
            Self::Ascii(_) => tag::ASCII,
            Self::Utf8(_) => tag::UTF8,
            Self::Principal(_) => tag::PRINCIPAL,
            Self::Contract(_) => tag::CONTRACT,
            Self::Ok(_) => tag::OK,
            Self::Err(_) => tag::ERR,
            Self::Optional(None) => tag::NONE,
            Self::Optional(Some(_)) => tag::SOME,
            Self::List(_) => tag::LIST,
            Self::Tuple(_) => tag::TUPLE,
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.tag());
        match self {
            Self::Bool(_) | Self::Optional(None) => {}
            Self::Int(number) => out.extend(number.to_be_bytes()),
            Self::UInt(number) => out.extend(number.to_be_bytes()),
            Self::Buffer(bytes) => put_bytes(out, bytes),
            Self::Ascii(text) | Self::Utf8(text) => put_bytes(out, text.as_bytes()),
            Self::Principal(address) => address.write(out),
            Self::Contract(contract) => contract.write(out),
            Self::Ok(inner) | Self::Err(inner) | Self::Optional(Some(inner)) => inner.write(out),
            Self::List(items) => {
                put_count(out, items.len());
                items.iter().for_each(|item| item.write(out));
            }
            Self::Tuple(fields) => {
                put_count(out, fields.len());
                for (name, value) in fields {
                    put_name(out, name);
                    value.write(out);
                }
            }
        }
    }

    fn read(reader: &mut Reader<'_>, depth: usize) -> Result<Self, ParseError> {
        ensure(depth <= MAX_DEPTH, "a Clarity value is at most 32 levels deep")?;
        let inner = |reader: &mut Reader<'_>| Self::read(reader, depth + 1);
        Ok(match reader.byte()? {
            tag::INT => Self::Int(i128::from_be_bytes(reader.array()?)),
            tag::UINT => Self::UInt(u128::from_be_bytes(reader.array()?)),
            tag::TRUE => Self::Bool(true),
            tag::FALSE => Self::Bool(false),
            tag::BUFFER => Self::Buffer(reader.bytes()?.to_vec()),
            tag::ASCII => {
                let bytes = reader.bytes()?;
                let printable =
                    bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
                ensure(printable, "a string-ascii holds only printable ASCII and white space")?;
                Self::Ascii(bytes.iter().copied().map(char::from).collect())
            }
            tag::UTF8 => match str::from_utf8(reader.bytes()?) {
                Ok(text) => Self::Utf8(text.to_owned()),
                Err(_) => return Err(ParseError::new("a string-utf8 must be valid UTF-8")),
            },
            tag::PRINCIPAL => Self::Principal(Address::read(reader)?),
            tag::CONTRACT => Self::Contract(ContractId::read(reader)?),
            tag::OK => Self::Ok(inner(reader)?.into()),
            tag::ERR => Self::Err(inner(reader)?.into()),
            tag::NONE => Self::Optional(None),
            tag::SOME => Self::Optional(Some(inner(reader)?.into())),
            tag::LIST => {
                // Grown item by item: the count is only a claim.
                let mut items = Vec::new();
                for _ in 0..reader.count()? {
                    items.push(inner(reader)?);
                }
                Self::List(items)
            }
            tag::TUPLE => {
                let mut fields = BTreeMap::new();
                for _ in 0..reader.count()? {
                    let name = reader.name()?;
                    check_clarity_name(name)?;
                    let repeated = fields.insert(name.to_owned(), inner(reader)?).is_some();
                    ensure(!repeated, "a tuple names each field once")?;
                }
                ensure(!fields.is_empty(), "a tuple has at least one field")?;
                Self::Tuple(fields)
            }
            other => {
                return Err(ParseError::new(format!(
                    "no Clarity type has the prefix {other:#04x}"
                )));
            }
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => write!(f, "{number}"),
            Self::UInt(number) => write!(f, "u{number}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Buffer(bytes) => f.write_str(&const_hex::encode_prefixed(bytes)),
            Self::Ascii(text) => write_string(f, "", text),
            Self::Utf8(text) => write_string(f, "u", text),
            Self::Principal(address) => write!(f, "'{address}"),
            Self::Contract(contract) => write!(f, "'{contract}"),
            Self::Ok(inner) => write!(f, "(ok {inner})"),
            Self::Err(inner) => write!(f, "(err {inner})"),
            Self::Optional(None) => f.write_str("none"),
            Self::Optional(Some(inner)) => write!(f, "(some {inner})"),
            Self::List(items) => {
                f.write_str("(list")?;
                items.iter().try_for_each(|item| write!(f, " {item}"))?;
                f.write_char(')')
            }
            Self::Tuple(fields) => {
                f.write_str("(tuple")?;
                fields.iter().try_for_each(|(name, value)| write!(f, " ({name} {value})"))?;
                f.write_char(')')
            }
        }
    }
}

fn write_string(f: &mut fmt::Formatter<'_>, prefix: &str, text: &str) -> fmt::Result {
    write!(f, "{prefix}\"")?;
    for character in text.chars() {
        match character {
            '\'' => f.write_char(character)?,
            _ => write!(f, "{}", character.escape_default())?,
        }
    }
    f.write_char('"')
}
