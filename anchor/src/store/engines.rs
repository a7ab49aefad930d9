//! The engine files that are public, by their hashes. None is ever removed.

use fairplay_protocol::Digest;
use sha2::{Digest as _, Sha256};

use super::sql::{Column, Value};
use super::{Error, Result, Store};

const PART_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum EngineKind {
    /// The daemon can run it without any setting.
    Module,
    /// The file of a command, which only the settings know how to run.
    Command,
}

impl Store {
    /// Stores a file, or mends a damaged copy of it. A crash leaves all of it or what was there.
    ///
    /// A file that is there already needs no write, so that an unchanged start works on a full disk.
    pub fn keep_engine(&self, content: &[u8], kind: EngineKind) -> Result<()> {
        let hash = Digest::of(content);
        let before = self.engine_kind(hash)?;
        // Days that opened with it as a module go on needing it as one.
        let kind = before.filter(|kind| *kind == EngineKind::Module).unwrap_or(kind);
        if before == Some(kind) && self.check_engine(hash).is_ok() {
            return Ok(());
        }
        let is_module = Value::Int((kind == EngineKind::Module).into());
        // An empty file has one empty part.
        let parts = content.chunks(PART_BYTES).chain(content.is_empty().then_some(content));
        self.write(|sql| {
            sql.execute("DELETE FROM engines WHERE hash = $1", &[hash.value()])?;
            (0..).zip(parts).try_for_each(|(number, part)| {
                sql.execute(
                    "INSERT INTO engines (hash, part, is_module, content) VALUES ($1, $2, $3, $4)",
                    &[hash.value(), Value::Int(number), is_module, Value::Blob(part)],
                )
            })
        })
    }

    /// The hashes of all the files, in ascending order.
    pub fn engines(&self) -> Result<Vec<Digest>> {
        let query = "SELECT DISTINCT hash FROM engines ORDER BY hash";
        self.read(|sql| sql.all(query, &[], |row| row.get(0)))
    }

    /// `None` if there is no such file.
    pub fn engine_kind(&self, hash: Digest) -> Result<Option<EngineKind>> {
        let query = "SELECT is_module FROM engines WHERE hash = $1 ORDER BY part LIMIT 1";
        let found = self.read(|sql| sql.one(query, &[hash.value()], |row| row.get::<u64>(0)))?;
        Ok(found.map(|flag| if flag == 1 { EngineKind::Module } else { EngineKind::Command }))
    }

    /// Hands a file to `take` part by part, and fails at the end if that was not the file with this
    /// hash. Each part is read by itself, so a slow `take` holds no transaction open.
    pub fn read_engine<E: From<Error>>(
        &self,
        hash: Digest,
        mut take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let query = "SELECT content FROM engines WHERE hash = $1 AND part = $2";
        let mut hasher = Sha256::new();
        for number in 0.. {
            let key = [hash.value(), Value::Int(number)];
            let part = self.read(|sql| sql.one(query, &key, |row| row.get::<Vec<u8>>(0)))?;
            let Some(part) = part else { break };
            hasher.update(&part);
            take(&part)?;
        }
        if Digest::from_bytes(hasher.finalize().into()) != hash {
            return Err(Error::damaged("an engine file no longer has its hash").into());
        }
        Ok(())
    }

    /// Fails unless the file is whole.
    pub fn check_engine(&self, hash: Digest) -> Result<()> {
        self.read_engine(hash, |_| Ok(()))
    }

    /// The text of a module.
    pub fn engine_module(&self, hash: Digest) -> Result<String> {
        let mut content = Vec::new();
        self.read_engine::<Error>(hash, |part| {
            content.extend_from_slice(part);
            Ok(())
        })?;
        String::from_utf8(content).map_err(Error::damaged)
    }
}
