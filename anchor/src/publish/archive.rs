//! A stranger's mirror: the files of each day that an audit has held to the chain.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairplay_audit::{Blame, Copies, Report, Verdict};
use fairplay_io::file;
use fairplay_io::text::{self, Lines};
use fairplay_protocol::record::{BundleHead, CommitmentRecord, DayList, DayRecord};
use fairplay_protocol::seal::Status;
use fairplay_protocol::{Board, Day, Digest, json};
use tempfile::NamedTempFile;

use super::mirror::{Mirror, MirrorError, put, put_json};
use super::page::Site;
use crate::sys::durable::{self, Access};

/// A bundle's first line or a commitment's is no longer, or the audit would have refused it.
const LONGEST_LINE: usize = 2 << 20;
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
    /// The most bytes that its days and engines may have.
    room: u64,
}

/// A day's files as they arrive. Those that are not kept are removed when this is dropped.
pub struct Drafts {
    day: Day,
    /// In the order of [`FILES`].
    files: [NamedTempFile; 3],
}

const RESULTS: &str = "results.jsonl";
const COMMITMENTS: &str = "commitments.jsonl";
const BUNDLE: &str = "jsonl";
/// How the names of a day's files end. The bundle comes last, as in an operator's mirror.
const FILES: [&str; 3] = [RESULTS, COMMITMENTS, BUNDLE];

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
    pub fn open(folder: PathBuf, site: Site, room: u64) -> Result<Self, ArchiveError> {
        let read = |name| text::read_file(&folder.join(name)).ok();
        let is_ours = |text: String| json::object::<Board>(&text).is_ok_and(|it| it == site.board);
        if !read("site.json").map_or(!folder.join("index.html").exists(), is_ours) {
            return Err(ArchiveError::OtherSite(folder));
        }
        let mirror = Mirror::new(folder.clone());
        mirror.sweep();
        Ok(Self { folder, mirror, site, room })
    }

    pub fn drafts(&self, day: Day) -> Result<Drafts, file::Error> {
        let [first, second, third] = FILES.map(|end| {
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
        for (draft, end) in files.into_iter().zip(FILES) {
            let path = self.mirror.file(day, end);
            let place =
                self.place_for(&draft, day, end, report).map_err(file::Error::on("read", &path))?;
            if let Some(path) = place.filter(|_| self.has_room(0)) {
                durable::install(draft, &path).map_err(file::Error::on("write", &path))?;
            }
        }
        if !self.mirror.file(day, BUNDLE).exists() {
            return Ok(None);
        }
        let BundleHead { record, evidence, .. } = self.head(day)?;
        put_json(&self.mirror.file(day, "headers.json"), &evidence)?;
        let engine = record.open.as_ref().and_then(|open| open.game.engine);
        self.list(record)?;
        Ok(engine.filter(|hash| !self.mirror.engine_file(*hash).exists()))
    }

    /// Files with one root may differ in what no hash covers: a run may have lost its text, or a duel
    /// its secret. So the first sound copy stays, unless a later one reveals more duels. Of the other
    /// copies that come with a failure, the first is set aside as evidence.
    fn place_for(
        &self,
        draft: &NamedTempFile,
        day: Day,
        end: &str,
        report: &Report,
    ) -> io::Result<Option<PathBuf>> {
        let about = || report.checks().iter().filter(|check| file_of(check.name) == Some(end));
        let is_root = |name| ["root", "results", "commitments"].contains(&name);
        if !about().any(|check| is_root(check.name) && check.verdict == Verdict::Pass) {
            return Ok(None);
        }
        let (path, aside) =
            (self.mirror.file(day, end), self.mirror.file(day, &format!("suspect.{end}")));
        let is_sound = about().all(|check| check.blames != Some(Blame::File));
        let size = |path: &Path| fs::metadata(path).ok().map(|it| it.len());
        let is_better = !fs::exists(&path)?
            || end == COMMITMENTS && secrets_in(draft.path())? > secrets_in(&path)?;
        let is_evidence = report.verdict() == Verdict::Fail
            && size(&path) != size(draft.path())
            && !aside.exists();
        Ok(if is_sound && is_better { Some(path) } else { is_evidence.then_some(aside) })
    }

    /// Whether the folder, with the drafts that are in it and `more` bytes, is within its limit.
    fn has_room(&self, more: usize) -> bool {
        let entries =
            ["days", "engines"].into_iter().flat_map(|name| fs::read_dir(self.folder.join(name)));
        let sizes = entries.flatten().filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()));
        let has_room = sizes.sum::<u64>() + more as u64 <= self.room;
        if !has_room {
            tracing::error!("a file is not saved, as the folder is full: raise --max-save-mib");
        }
        has_room
    }

    pub fn keep_engine(&self, content: &[u8]) -> Result<(), ArchiveError> {
        if self.has_room(content.len()) {
            put(&self.mirror.engine_file(Digest::of(content)), content)?;
        }
        Ok(())
    }

    fn head(&self, day: Day) -> Result<BundleHead, ArchiveError> {
        let path = self.mirror.file(day, BUNDLE);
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

/// The file that a check reads, beside the chain.
fn file_of(check: &str) -> Option<&'static str> {
    match check {
        "results" | "places" => Some(RESULTS),
        "commitments" | "duel-receipts" | "dice" | "duel-blocks" => Some(COMMITMENTS),
        "engine" | "replay" => None,
        _ => Some(BUNDLE),
    }
}

fn secrets_in(list: &Path) -> io::Result<u64> {
    let mut lines = Lines::new(File::open(list)?, LONGEST_LINE);
    let mut count = 0;
    while let Some((_, line)) = lines.next_line().map_err(io::Error::other)? {
        count +=
            u64::from(json::object::<CommitmentRecord>(line).is_ok_and(|it| it.secret.is_some()));
    }
    Ok(count)
}

fn first_line(path: &Path) -> io::Result<String> {
    let mut lines = Lines::new(File::open(path)?, LONGEST_LINE);
    Ok(lines
        .next_line()
        .map_err(io::Error::other)?
        .map(|(_, line)| line.into())
        .unwrap_or_default())
}
