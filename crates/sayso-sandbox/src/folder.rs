//! The operator's own folder as a workspace.
//!
//! Masks and read-only mounts lie beneath a folder that the agent can write. That is safe only because one
//! conversation has the folder at a time, and none of its processes runs while the mounts are worked out and made.

mod masks;
mod protect;
mod scan;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use self::masks::Memory;
pub use self::protect::SetAside;
use self::protect::{Baseline, make_placeholders};
use self::scan::{FileId, Scan, protected_root, scan};
use crate::error::{Result, blocking};
use crate::profile::{Layout, Profile};
use crate::sandbox::Sandbox;
use crate::settings::Isolation;
use crate::state::{State, key, read_record, write_record};

/// What is kept on disk about a folder.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    memory: Memory,
    /// The baseline of a guarded turn that has not been checked yet.
    unchecked: Option<Baseline>,
}

/// One folder, shared by all projects that name it.
#[derive(Debug)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    record: PathBuf,
    occupant: Arc<Mutex<Option<Occupant>>>,
    /// Each conversation that waits for the folder holds a receiver, so that they can be counted.
    waiting: watch::Sender<()>,
    announcements: watch::Sender<()>,
}

/// The sandbox that last had the folder.
#[derive(Debug)]
struct Occupant {
    sandbox: Sandbox,
    profile: Arc<Profile>,
    plan: Plan,
}

/// The mounts for one turn. Equal paths are not enough, as a mask falls off a file that is replaced from outside.
#[derive(Debug, PartialEq)]
struct Plan {
    layout: Layout,
    masked: Vec<Option<FileId>>,
}

impl Folder {
    /// `path` must be canonical.
    pub(crate) fn new(path: PathBuf, state: &State) -> Self {
        let record = state.root.join("folders").join(key([path.as_os_str().as_encoded_bytes()])).with_extension("json");
        Self {
            path,
            record,
            occupant: Arc::default(),
            waiting: watch::Sender::new(()),
            announcements: watch::Sender::new(()),
        }
    }

    /// Waits until no other conversation has the folder.
    pub(crate) async fn lock(self: &Arc<Self>, profile: &Arc<Profile>, layout: Layout) -> FolderGuard {
        let _in_line = self.waiting.subscribe();
        self.announcements.send_replace(());
        let occupant = self.occupant.clone().lock_owned().await;
        let (folder, profile) = (self.clone(), profile.clone());
        FolderGuard { folder, profile, layout, occupant, named: BTreeSet::new(), set_aside: Vec::new() }
    }

    /// Waits until a conversation is waiting for the folder.
    pub(crate) async fn wanted(&self) {
        let mut announcements = self.announcements.subscribe();
        while self.waiting.receiver_count() == 0 && announcements.changed().await.is_ok() {}
    }

    /// Lists, relative to the folder, what a speaker with the least rights would find masked.
    pub(crate) async fn masked(&self, profile: &Arc<Profile>, layout: &Layout) -> Result<Vec<PathBuf>> {
        let record: Record = read_record(&self.record).await?.unwrap_or_default();
        let (_, masks, _) = self.survey(profile, layout, &record.memory).await?;
        Ok(masks.iter().filter_map(|path| Some(path.strip_prefix(&self.path).ok()?.into())).collect())
    }

    async fn survey(
        &self,
        profile: &Arc<Profile>,
        layout: &Layout,
        memory: &Memory,
    ) -> Result<(Scan, Vec<PathBuf>, Memory)> {
        let (path, known) = (self.path.clone(), memory.secret.clone());
        let found = blocking(move || Ok(scan(&path, &known))).await?;
        let tracked = masks::tracked(profile, layout, &self.path, &found, memory).await?;
        let (path, host, rights) = (self.path.clone(), profile.host.clone(), layout.speaker.folder);
        blocking(move || {
            let own: Vec<_> = host.hidden.iter().chain([&host.state]).cloned().collect();
            let (masks, memory) = masks::decide(&path, &own, &found, tracked, rights);
            Ok((found, masks, memory))
        })
        .await
    }
}

/// One turn's hold on the folder.
#[derive(Debug)]
pub(crate) struct FolderGuard {
    folder: Arc<Folder>,
    profile: Arc<Profile>,
    /// The conversation's layout, without masks.
    layout: Layout,
    occupant: OwnedMutexGuard<Option<Occupant>>,
    named: BTreeSet<PathBuf>,
    set_aside: Vec<SetAside>,
}

impl FolderGuard {
    /// Returns a sandbox with the right mounts: the last turn's if nothing has changed, or else a new one.
    pub(crate) async fn sandbox(&mut self) -> Result<Sandbox> {
        let is_ours = |last: &&Occupant| {
            let Layout { root, speaker, .. } = &last.plan.layout;
            let is_same = (root, speaker) == (&self.layout.root, &self.layout.speaker);
            is_same && last.sandbox.is_running() && Arc::ptr_eq(&last.profile, &self.profile)
        };
        if !self.protects()
            && let Some(last) = self.occupant.as_ref().filter(is_ours)
            && self.plan().await?.0 == last.plan
        {
            return Ok(last.sandbox.clone());
        }
        self.vacate().await?;
        let (plan, record) = self.plan().await?;
        write_record(&self.folder.record, &record).await?;
        let sandbox = self.profile.start(&plan.layout).await?;
        *self.occupant = Some(Occupant { sandbox: sandbox.clone(), profile: self.profile.clone(), plan });
        Ok(sandbox)
    }

    /// Notes the paths that a card named, and returns whether the mounts must change for them.
    pub(crate) fn name(&mut self, paths: &[PathBuf]) -> bool {
        let before = self.named.len();
        let relative = paths.iter().map(|path| path.strip_prefix(&self.folder.path).unwrap_or(path));
        let relative = relative.map(|path| path.components().filter(|part| *part != Component::CurDir).collect());
        let is_plain = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        self.named.extend(relative.filter(|path: &PathBuf| is_plain(path) && protected_root(path).is_some()));
        self.protects() && self.named.len() > before
    }

    pub(crate) fn folder(&self) -> Arc<Folder> {
        self.folder.clone()
    }

    /// Ends the turn. A guarded turn's processes end too, or they could write after the check.
    pub(crate) async fn release(mut self) -> Result<Vec<SetAside>> {
        if self.protects() {
            self.vacate().await?;
        }
        Ok(self.set_aside)
    }

    fn protects(&self) -> bool {
        self.profile.isolation == Isolation::On && !self.layout.speaker.folder.write_protected
    }

    /// Stops the last sandbox, and checks what it left if it was guarded.
    async fn vacate(&mut self) -> Result<()> {
        if let Some(last) = self.occupant.as_ref() {
            last.sandbox.stop().await;
        }
        *self.occupant = None;
        let mut record: Record = read_record(&self.folder.record).await?.unwrap_or_default();
        if let Some(baseline) = record.unchecked.take() {
            let path = self.folder.path.clone();
            self.set_aside.extend(blocking(move || Ok(baseline.enforce(&path)?)).await?);
            write_record(&self.folder.record, &record).await?;
        }
        Ok(())
    }

    async fn plan(&self) -> Result<(Plan, Record)> {
        let record: Record = read_record(&self.folder.record).await?.unwrap_or_default();
        let mut layout = Layout { folder: Some(self.folder.path.clone()), ..self.layout.clone() };
        if self.profile.isolation == Isolation::Off {
            return Ok((Plan { layout, masked: Vec::new() }, record));
        }
        let named = self.protects().then(|| self.named.clone());
        let (path, wanted) = (self.folder.path.clone(), named.clone().unwrap_or_default());
        let placeholders = blocking(move || Ok(make_placeholders(&path, &wanted)?)).await?;
        let (found, masks, memory) = self.folder.survey(&self.profile, &layout, &record.memory).await?;
        let path = self.folder.path.clone();
        blocking(move || {
            let unchecked = named.map(|named| Baseline::new(&found, &named, placeholders));
            layout.mounts.extend(unchecked.iter().flat_map(|baseline| baseline.mounts(&path)));
            layout.mounts.retain(|mount| !masks.iter().any(|mask| mount.at.starts_with(mask)));
            let masked = masks.iter().map(|mask| FileId::of(mask)).collect();
            layout.masks = masks;
            Ok((Plan { layout, masked }, Record { memory, unchecked }))
        })
        .await
    }
}
