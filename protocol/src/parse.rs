//! Reading values from text, and the boilerplate that every such value shares.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

/// A value broke a rule. The message gives the rule, and the caller names the field or line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(crate) String);

/// Decodes exactly `N` bytes of hex, in either case, with or without `0x` and outer white space.
pub(crate) fn hex<const N: usize>(text: &str) -> Result<[u8; N], ParseError> {
    let text = text.trim();
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text);
    if digits.len() == 2 * N
        && let Ok(bytes) = const_hex::decode_to_array(digits)
    {
        return Ok(bytes);
    }
    let found = match digits.chars().find(|c| !c.is_ascii_hexdigit()) {
        Some(c) => format!("{c:?}"),
        None => digits.len().to_string(),
    };
    Err(ParseError(format!("expected {} hex digits, found {found}", 2 * N)))
}

/// Deserializes a string through [`FromStr`], without copying it first.
pub(crate) struct FromStrVisitor<T>(pub PhantomData<T>);

impl<T: FromStr<Err = ParseError>> serde::de::Visitor<'_> for FromStrVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Makes a type with `Display` and `FromStr` travel as that string.
macro_rules! as_string {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer
                    .deserialize_str($crate::parse::FromStrVisitor(std::marker::PhantomData))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Defines a type of fixed-length bytes that is written as hex.
macro_rules! hex_bytes {
    // The description's pattern must be a literal, so each length has one.
    ($(#[$doc:meta])* $name:ident, 32) => {
        hex_bytes!($(#[$doc])* $name, 32, "^(0[xX])?[0-9a-fA-F]{64}$");
    };
    ($(#[$doc:meta])* $name:ident, 64) => {
        hex_bytes!($(#[$doc])* $name, 64, "^(0[xX])?[0-9a-fA-F]{128}$");
    };
    ($(#[$doc:meta])* $name:ident, 80) => {
        hex_bytes!($(#[$doc])* $name, 80, "^(0[xX])?[0-9a-fA-F]{160}$");
    };
    ($(#[$doc:meta])* $name:ident, $len:literal, $pattern:tt) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[cfg_attr(feature = "openapi", schema(value_type = String, pattern = $pattern))]
        pub struct $name([u8; $len]);

        impl $name {
            /// From the bytes in the order that they are written.
            pub const fn from_bytes(bytes: [u8; $len]) -> Self {
                Self(bytes)
            }

            /// The bytes in the order that they are written.
            pub const fn to_bytes(self) -> [u8; $len] {
                self.0
            }

            /// Borrows the bytes.
            pub const fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(const_hex::Buffer::<$len>::new().format(&self.0))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::parse::hex(text).map(Self)
            }
        }

        $crate::parse::as_string!($name);
    };
}

pub(crate) use {as_string, hex_bytes};

/// Writes an optional value, or nothing.
pub(crate) struct OrEmpty<'a, T>(pub &'a Option<T>);

impl<T: fmt::Display> fmt::Display for OrEmpty<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(f))
    }
}
