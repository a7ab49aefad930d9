//! The pieces that transactions and Clarity values are made of. Integers are big-endian.

use super::ParseError;

/// Lengths are checked where a payload is built; one that overflows here is refused there.
pub(super) fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend(u32::try_from(count).unwrap_or(u32::MAX).to_be_bytes());
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend(bytes);
}

pub(super) fn put_name(out: &mut Vec<u8>, name: &str) {
    out.push(u8::try_from(name.len()).unwrap_or(u8::MAX));
    out.extend(name.as_bytes());
}

/// The bytes still to be read. It only borrows, so a claimed length allocates nothing.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], ParseError> {
        self.0.split_off(..length).ok_or_else(|| ParseError::new("the bytes end too early"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], ParseError> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    pub fn byte(&mut self) -> Result<u8, ParseError> {
        self.array().map(|[byte]| byte)
    }

    pub fn count(&mut self) -> Result<usize, ParseError> {
        Ok(u32::from_be_bytes(self.array()?) as usize)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], ParseError> {
        let length = self.count()?;
        self.take(length)
    }

    pub fn name(&mut self) -> Result<&'a str, ParseError> {
        let length = self.byte()?;
        str::from_utf8(self.take(length.into())?)
            .map_err(|_| ParseError::new("a name must be ASCII"))
    }
}
