//! A stranger's mirror: the files of each day that an audit has held to the chain.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairplay_audit::{Blame, Copies, Report, Verdict};
use fairplay_io::file;
use fairplay_io::text::{self, Lines};
use fairplay_protocol::record::{BundleHead, DayList, DayRecord};
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Board, Day, Digest, json};
use tempfile::NamedTempFile;

use super::mirror::{Mirror, MirrorError, put, put_json};
use super::page::Site;
use crate::sys::drafts;
use crate::sys::durable::{self, Access};

/// A bundle's first line is no longer, or the audit would have refused it.
const LONGEST_HEAD: usize = 2 << 20;
/// The index holds every day's record, and is read whole. An honest one has about 1,500 bytes.
const LONGEST_RECORD: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Mirror(#[from] MirrorError),
    #[error("{} holds another site; give --save a folder of its own", .0.display())]
    OtherSite(PathBuf),
    #[error("{} is damaged: {}; save into a new folder", .0.display(), .1)]
    Damaged(PathBuf, json::Error),
}

pub struct Archive {
    folder: PathBuf,
    mirror: Mirror,
    site: Site,
}

/// A day's files as they arrive. Those that are not kept are removed when this is dropped.
pub struct Drafts {
    day: Day,
    /// In the order of [`FILES`].
    files: [NamedTempFile; 3],
}

/// The end of each file's name, and the check that shows it to be the sealed one. The bundle comes
/// last, as in an operator's mirror.
const FILES: [(&str, &str); 3] =
    [("results.jsonl", "results"), ("commitments.jsonl", "commitments"), ("jsonl", "root")];

impl Drafts {
    pub fn copies(&self) -> Result<Copies, file::Error> {
        let [results, commitments, bundle] = self.files.each_ref().map(|draft| {
            let handle = draft.as_file().try_clone().map_err(file::Error::on("open", draft.path()));
            handle.map(|handle| Some(Arc::new(handle)))
        });
        Ok(Copies { bundle: bundle?, results: results?, commitments: commitments? })
    }
}

impl Archive {
    /// The game's id and first day in `site` are replaced by those of the days that are saved.
    pub fn open(folder: PathBuf, site: Site) -> Result<Self, ArchiveError> {
        let read = |name| text::read_file(&folder.join(name)).ok();
        let is_ours = |text: String| json::object::<Board>(&text).is_ok_and(|it| it == site.board);
        if !read("site.json").map_or(!folder.join("index.html").exists(), is_ours) {
            return Err(ArchiveError::OtherSite(folder));
        }
        let mirror = Mirror::new(folder.clone());
        mirror.sweep();
        drafts::sweep(&folder.join("engines"));
        Ok(Self { folder, mirror, site })
    }

    pub fn drafts(&self, day: Day) -> Result<Drafts, file::Error> {
        let [first, second, third] = FILES.map(|(end, _)| {
            let path = self.mirror.file(day, end);
            durable::draft(&path, Access::Everyone).map_err(file::Error::on("write", &path))
        });
        Ok(Drafts { day, files: [first?, second?, third?] })
    }

    /// Keeps the files that `report` has shown to be the sealed ones, and gives the hash of the
    /// day's engine if that is still to be saved.
    ///
    /// The index comes last. A crash before it leaves files that nothing lists, and a day that is
    /// audited again.
    pub fn keep(
        &self,
        Drafts { day, files }: Drafts,
        report: &Report,
    ) -> Result<Option<Digest>, ArchiveError> {
        let has = |name, verdict| {
            report.checks().iter().any(|it| (it.name, it.verdict) == (name, verdict))
        };
        if !has("root", Verdict::Pass) || has("sealed-manifest", Verdict::Fail) {
            return Ok(None);
        }
        // A file may have the sealed root and lie in what no hash covers. That is better than no
        // file, but must not replace an earlier one.
        let is_clean = report.checks().iter().all(|check| check.blames != Some(Blame::File));
        for (draft, (end, check)) in files.into_iter().zip(FILES) {
            let path = self.mirror.file(day, end);
            if has(check, Verdict::Pass) && (is_clean || !path.exists()) {
                durable::install(draft, &path).map_err(file::Error::on("write", &path))?;
            }
        }
        let BundleHead { record, evidence, .. } = self.head(day)?;
        put_json(&self.mirror.file(day, "headers.json"), &evidence)?;
        let engine = record.open.as_ref().and_then(|open| open.game.engine);
        self.list(record)?;
        Ok(engine.filter(|hash| !self.engine_file(*hash).exists()))
    }

    pub fn keep_engine(&self, content: &[u8]) -> Result<(), ArchiveError> {
        Ok(put(&self.engine_file(Digest::of(content)), content)?)
    }

    fn engine_file(&self, hash: Digest) -> PathBuf {
        self.folder.join(format!("engines/{hash}"))
    }

    fn head(&self, day: Day) -> Result<BundleHead, ArchiveError> {
        let path = self.mirror.file(day, "jsonl");
        let line = first_line(&path).map_err(file::Error::on("read", &path))?;
        json::object(&line).map_err(|why| ArchiveError::Damaged(path, why))
    }

    /// Of the operator's record it takes only what the audit has read. His links and his words on
    /// the day's progress are not repeated under the watcher's name.
    fn list(&self, stated: DayRecord) -> Result<(), ArchiveError> {
        let mut record = DayRecord::new(stated.day, Status::Sealed);
        (record.open, record.root, record.manifest) = (stated.open, stated.root, stated.manifest);
        record.orphaned = stated.orphaned;
        if serde_json::to_vec(&record).is_ok_and(|it| it.len() > LONGEST_RECORD) {
            tracing::warn!(day = %record.day, "the day is saved, but its record is too long for the index");
            return Ok(());
        }
        let path = self.folder.join("days/index.json");
        let mut days = Vec::new();
        if fs::exists(&path).map_err(file::Error::on("read", &path))? {
            let text = text::read_file(&path).map_err(file::Error::on("read", &path))?;
            days = json::object::<DayList>(&text)
                .map_err(|why| ArchiveError::Damaged(path, why))?
                .days;
        }
        days.retain(|other| other.day != record.day);
        days.insert(days.partition_point(|other| other.day > record.day), record);

        let mut site = self.site.clone();
        site.first_day = days.last().map_or(site.first_day, |oldest| oldest.day);
        site.game =
            days.iter().find_map(|it| Some(it.open.as_ref()?.game.id.clone())).unwrap_or(site.game);
        Ok(self.mirror.write_index(&site, days)?)
    }
}

fn first_line(path: &Path) -> io::Result<String> {
    let mut lines = Lines::new(File::open(path)?, LONGEST_HEAD);
    Ok(lines
        .next_line()
        .map_err(io::Error::other)?
        .map(|(_, line)| line.into())
        .unwrap_or_default())
}
