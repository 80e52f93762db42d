//! One project's sandboxes.

mod spare;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_core::id::ConversationId;
use sayso_core::workspace::ATTACHMENTS;

pub use self::spare::SpareSandbox;
use crate::cgroup;
use crate::checkout::template::{Locks, Template};
use crate::checkout::{Checkout, DiffFormat, Opened};
use crate::error::{Error, Result, blocking};
use crate::folder::Folder;
use crate::lease::Lease;
use crate::profile::{Layout, Profile};
use crate::registry::{Registry, Slot};
use crate::sandbox::Sandbox;
use crate::settings::{Isolation, Settings, Speaker, Workspace};
use crate::state::{key, write_file};
use crate::toolchain::Toolchain;

/// The source of sandboxes for one project. It is cheap to clone; make a new one when the settings change.
#[derive(Clone, Debug)]
pub struct Project {
    registry: Arc<Registry>,
    profile: Arc<Profile>,
    source: Source,
    /// Names this project's folder within each conversation's, so that no work crosses between projects.
    key: String,
}

#[derive(Clone, Debug)]
enum Source {
    Empty,
    Folder(Arc<Folder>),
    Repository(Arc<Template>),
}

/// What `doctor` can say of a sandbox that works.
#[derive(Clone, Debug)]
pub struct Report {
    /// Whether a cgroup holds memory and processes. Without one they are measured five times a second.
    pub has_cgroup: bool,
    /// What is masked in the operator's folder, relative to it.
    pub masked: Vec<PathBuf>,
    /// Those of the programs asked about that can't be found inside.
    pub missing: Vec<String>,
}

impl Project {
    pub(crate) async fn new(registry: Arc<Registry>, settings: Settings) -> Result<Self> {
        blocking(move || {
            let profile = Arc::new(Profile::new(registry.host.clone(), &settings)?);
            let (source, origin) = match settings.workspace {
                Workspace::Empty => (Source::Empty, PathBuf::new()),
                Workspace::Folder(path) => {
                    let real = fs::canonicalize(&path).ok().filter(|real| real.is_dir() && real.parent().is_some());
                    let unusable = || Error::Settings(format!("the workspace {} is no usable folder", path.display()));
                    let real = real.ok_or_else(unusable)?;
                    let folder = registry.folders.get_or(&real, || Folder::new(real.clone(), &registry.state));
                    (Source::Folder(folder), real)
                }
                Workspace::Repository(_) if settings.isolation == Isolation::Off => {
                    return Err(Error::Settings("a repository needs the sandbox to be on".into()));
                }
                Workspace::Repository(mut repository) => {
                    repository.mirror = std::path::absolute(&repository.mirror)?;
                    // The path within the gateway's own folder, so that moving that folder keeps the checkouts.
                    let parent = registry.state.root.parent().unwrap_or(&registry.state.root);
                    let mirror = repository.mirror.strip_prefix(parent).unwrap_or(&repository.mirror).to_owned();
                    let setup = repository.setup.as_ref().map_or("", |setup| &setup.command);
                    let submodules = if repository.submodules.is_empty() { "" } else { "submodules" };
                    let name = key([&*settings.name, &mirror.to_string_lossy(), &repository.branch, setup, submodules]);
                    let root = registry.state.root.join("templates").join(name);
                    let (state, setup_turn) = (registry.state.clone(), registry.setup_turn.clone());
                    let locks = registry.templates.get_or(&root, Locks::default);
                    let template = Template { profile: profile.clone(), repository, state, root, locks, setup_turn };
                    (Source::Repository(Arc::new(template)), mirror)
                }
            };
            Ok(Self { registry, profile, source, key: key([&*settings.name, &origin.to_string_lossy()]) })
        })
        .await
    }

    /// Returns the host's folders that are shown inside, besides the system's own.
    pub fn toolchains(&self) -> &[Toolchain] {
        &self.profile.toolchains
    }

    /// Starts a sandbox and looks for some programs in it. An [`Error::Unavailable`] names the fix.
    pub async fn check(&self, programs: &[&str]) -> Result<Report> {
        const MISSING: &str = r#"while read -r name; do command -v "$name" > /dev/null || echo "$name"; done"#;
        let scratch = self.registry.state.scratch().await?;
        let layout = Layout { root: scratch.path.clone(), ..Layout::default() };
        let sandbox = self.profile.start(&layout).await?;
        let names: String = ["bash"].iter().chain(programs).flat_map(|name| [name, "\n"]).collect();
        let missing = sandbox.script("look for programs", MISSING, &[], names.as_bytes(), names.len()).await;
        sandbox.stop().await;
        let missing = String::from_utf8_lossy(&missing?).lines().map(Into::into).collect();
        let is_confined = self.profile.isolation == Isolation::On;
        let masked = match &self.source {
            Source::Folder(folder) if is_confined => folder.masked(&self.profile, &layout).await?,
            _ => Vec::new(),
        };
        Ok(Report { has_cgroup: is_confined && cgroup::is_available(), masked, missing })
    }

    /// Runs `setup` if the branch has moved, and prepares a spare checkout. Call it after each fetch of the mirror.
    pub async fn refresh(&self) -> Result<()> {
        match &self.source {
            Source::Repository(template) => template.refresh().await,
            _ => Ok(()),
        }
    }

    /// Gets a conversation's sandbox ready for a turn. `saved` is what its last [`Lease::finish`] gave the store.
    ///
    /// This waits while another turn has the conversation or the operator's folder.
    pub async fn open(&self, conversation: &ConversationId, speaker: &Speaker, saved: Option<&[u8]>) -> Result<Lease> {
        let layout = self.layout(conversation, speaker);
        let mut slot = self.registry.slot(&self.registry.state.conversation(conversation)).lock_owned().await;
        let (mut opened, mut checkout, mut folder) = (Opened::Kept, None, None);
        let sandbox = match &self.source {
            Source::Empty => match slot.reusable(&self.profile, &layout) {
                Some(sandbox) => sandbox,
                None => slot.start(&self.profile, layout).await?,
            },
            Source::Folder(shared) => {
                let sandbox = folder.insert(shared.lock(&self.profile, layout).await).sandbox().await?;
                if slot.sandbox.as_ref() != Some(&sandbox) {
                    slot.stop().await;
                    slot.sandbox = Some(sandbox.clone());
                }
                sandbox
            }
            Source::Repository(template) => {
                let (found, sandbox, how) = self.open_checkout(template, &mut slot, layout, saved).await?;
                (checkout, opened) = (Some(found), how);
                sandbox
            }
        };
        Ok(Lease { slot, sandbox, opened, checkout, folder })
    }

    async fn open_checkout(
        &self,
        template: &Arc<Template>,
        slot: &mut Slot,
        layout: Layout,
        saved: Option<&[u8]>,
    ) -> Result<(Checkout, Sandbox, Opened)> {
        if let Some(mut checkout) = Checkout::find(template, &layout.root, saved).await? {
            let layout = Layout { mounts: checkout.layout().mounts, ..layout };
            let sandbox = match slot.reusable(&self.profile, &layout) {
                Some(sandbox) => sandbox,
                None => {
                    let sandbox = slot.start(&self.profile, layout).await?;
                    checkout.unlock(&sandbox).await;
                    sandbox
                }
            };
            let opened = checkout.update(&sandbox).await?;
            return Ok((checkout, sandbox, opened));
        }
        slot.stop().await;
        let mut checkout = Checkout::take(template, &layout.root).await?;
        let layout = Layout { mounts: checkout.layout().mounts, ..layout };
        let (sandbox, commit) = tokio::try_join!(slot.start(&self.profile, layout), checkout.newest_commit())?;
        checkout.set_up(&sandbox, saved).await?;
        checkout.update_to(&sandbox, commit).await?;
        Ok((checkout, sandbox, if saved.is_some() { Opened::Rebuilt } else { Opened::New }))
    }

    /// Lists a conversation's changes so far, committed or not. It is empty if there are none.
    ///
    /// This does not wait for a running turn. A checkout that is not on this disk is rebuilt aside from `saved`.
    pub async fn diff(
        &self,
        conversation: &ConversationId,
        saved: Option<&[u8]>,
        format: DiffFormat,
    ) -> Result<Vec<u8>> {
        let Source::Repository(template) = &self.source else { return Err(Error::NoRepository) };
        let root = self.layout(conversation, &Speaker::default()).root;
        match Checkout::find(template, &root, saved).await? {
            Some(checkout) => checkout.diff(format).await,
            None if saved.is_none() => Ok(Vec::new()),
            None => {
                let scratch = self.registry.state.scratch().await?;
                let mut checkout = Checkout::take(template, &scratch.path).await?;
                checkout.set_up(&self.profile.start(&checkout.layout()).await?, saved).await?;
                checkout.diff(format).await
            }
        }
    }

    /// Stores an attachment for one conversation, and returns its path inside. The same file always gets the same path.
    pub async fn attach(&self, conversation: &ConversationId, name: &str, content: Vec<u8>) -> Result<PathBuf> {
        let (digest, content) = blocking(move || Ok((key([&content]), content))).await?;
        let relative = Path::new(&digest.chars().take(12).collect::<String>()).join(file_name(name));
        let outside = self.attachments(conversation).join(&relative);
        write_file(&outside, content).await?;
        Ok(if self.profile.isolation == Isolation::On { Path::new(ATTACHMENTS).join(relative) } else { outside })
    }

    fn attachments(&self, conversation: &ConversationId) -> PathBuf {
        self.registry.state.conversation(conversation).join("attachments")
    }

    fn layout(&self, conversation: &ConversationId, speaker: &Speaker) -> Layout {
        Layout {
            root: self.registry.state.conversation(conversation).join(&self.key),
            attachments: Some(self.attachments(conversation)),
            speaker: speaker.clone(),
            ..Layout::default()
        }
    }
}

/// Makes a sender's name for a file safe as one part of a path, and in a command. The end keeps the extension.
fn file_name(name: &str) -> String {
    let safe = name.chars().map(|c| if c.is_alphanumeric() || ".-_".contains(c) { c } else { '_' });
    let safe: String = safe.skip(name.chars().count().saturating_sub(60)).collect();
    Some(safe.trim_start_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("file").into()
}
