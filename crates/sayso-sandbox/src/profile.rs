//! What all sandboxes of one project share, and how one of them is started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use sayso_core::workspace::ATTACHMENTS;
use tokio::process::Command;

use crate::bubblewrap::{self, HOME, Kind, LAUNCHER, Mount, WORKSPACE, add_masks, locate, shows};
use crate::cgroup::Cgroup;
use crate::disk::Quota;
use crate::error::{Error, Result, blocking};
use crate::limits::Limits;
use crate::process::INHERITED;
use crate::protocol::Config;
use crate::sandbox::{Launch, Paths, Sandbox};
use crate::settings::{Host, Isolation, Settings, Speaker, Workspace};
use crate::toolchain::{self, Toolchain};
use crate::{environment, state};

/// The mounts and variables that a project's settings come to on this machine.
#[derive(Debug)]
pub(crate) struct Profile {
    pub(crate) host: Arc<Host>,
    pub(crate) isolation: Isolation,
    pub(crate) limits: Limits,
    pub(crate) toolchains: Vec<Toolchain>,
    mounts: Vec<Mount>,
    variables: Vec<(String, String)>,
}

/// What is particular to one sandbox. A running one is reused only for an equal layout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The folder that holds `home` and `workspace`.
    pub(crate) root: PathBuf,
    /// The operator's folder, if that is the workspace.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) attachments: Option<PathBuf>,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) masks: Vec<PathBuf>,
    pub(crate) speaker: Speaker,
}

impl Profile {
    /// Finds the toolchains. This blocks.
    pub(crate) fn new(host: Arc<Host>, settings: &Settings) -> Result<Self> {
        let (isolation, limits) = (settings.isolation, settings.limits);
        let mut profile =
            Self { host, isolation, limits, toolchains: Vec::new(), mounts: Vec::new(), variables: Vec::new() };
        let search = profile.host.path.to_string_lossy().into_owned();
        if isolation == Isolation::On {
            profile.add_mounts(settings)?;
            let named = profile.toolchains.iter();
            let named = named.filter_map(|found| Some((found.variable?.into(), found.path.to_str()?.into())));
            profile.variables.extend(environment::variables().into_iter().chain(named));
            // The home's own programs come last, so that they can't stand in for the system's in the gateway's steps.
            let own = format!("/usr/bin:/bin:{HOME}/.local/bin:{HOME}/.cargo/bin:{HOME}/go/bin");
            let stand_ins = matches!(settings.workspace, Workspace::Repository(_)).then_some(bubblewrap::GENERATED);
            let hosts = search.split(':').filter(|folder| folder.starts_with('/'));
            let folders: Vec<_> = stand_ins.into_iter().chain(hosts).chain([&*own]).collect();
            profile.variables.push(("PATH".into(), folders.join(":")));
        } else {
            let inherited = INHERITED.into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?)));
            profile.variables.extend(inherited.chain([("PATH".into(), search)]));
        }
        profile.variables.extend(settings.vars.iter().cloned());
        Ok(profile)
    }

    fn add_mounts(&mut self, settings: &Settings) -> Result<()> {
        self.toolchains = toolchain::discover(&self.host.path);
        for path in &settings.read_only {
            if !path.is_absolute() || !path.exists() || path.parent().is_none() {
                return Err(Error::Settings(format!("read_only names {}, which can't be shown", path.display())));
            }
            self.toolchains.push(Toolchain { name: "read_only", path: path.clone(), variable: None });
        }
        let mut wanted = Vec::new();
        let mut secret = toolchain::credentials(Path::new("/usr/local/etc"));
        secret.extend(toolchain::credentials(Path::new("/usr/etc")));
        for found in &self.toolchains {
            // Masks go by real paths, so any other spelling becomes a link.
            let real = fs::canonicalize(&found.path)?;
            secret.extend(toolchain::credentials(&real));
            wanted.extend([Mount::read_only(&real), Mount::new(&found.path, Kind::Link(real))]);
        }
        wanted.extend(toolchain::installation(&settings.program, &self.host.path));
        wanted.sort_by_key(|mount| (mount.at.clone(), matches!(mount.kind, Kind::Link(_))));
        self.mounts = bubblewrap::system();
        for mount in wanted {
            if !shows(&self.mounts, &mount.at) {
                self.mounts.push(mount);
            }
        }
        add_masks(&mut self.mounts, secret);
        Ok(())
    }

    pub(crate) async fn start(self: &Arc<Self>, layout: &Layout) -> Result<Sandbox> {
        let (profile, layout) = (self.clone(), layout.clone());
        Sandbox::start(blocking(move || profile.launch(layout)).await?).await
    }

    fn launch(&self, layout: Layout) -> Result<Launch> {
        let outside = Paths {
            workspace: layout.folder.clone().unwrap_or_else(|| layout.root.join("workspace")),
            home: layout.root.join("home"),
            attachments: layout.attachments.clone().unwrap_or_else(|| layout.root.join("attachments")),
            launcher: self.host.launcher.program.clone(),
        };
        let own = [layout.root.join("workspace"), outside.home.clone(), outside.attachments.clone()];
        own.iter().try_for_each(|folder| state::create_folder(folder))?;
        let mut launch = match self.isolation {
            Isolation::On => self.confined(&layout, outside)?,
            Isolation::Off => {
                let mut command = Command::new(&self.host.launcher.program);
                command.current_dir(&outside.workspace);
                let config = Config { limits: None, files: Vec::new() };
                Launch { command, config, paths: outside, env: Vec::new(), cgroup: None, quota: None }
            }
        };
        launch.command.args(&self.host.launcher.arguments);
        launch.env.clone_from(&self.variables);
        launch.env.push(("HOME".into(), launch.paths.home.to_string_lossy().into()));
        launch.env.extend(layout.speaker.env.iter().map(|(name, value)| (name.clone(), value.expose().into())));
        Ok(launch)
    }

    fn confined(&self, layout: &Layout, outside: Paths) -> Result<Launch> {
        let workspace = layout.folder.clone().unwrap_or_else(|| WORKSPACE.into());
        let temporary = Kind::Temporary { bytes: self.limits.temporary };
        let mut mounts = Vec::from(["/tmp", "/var/tmp", "/dev/shm"].map(|at| Mount::new(at, temporary.clone())));
        mounts.extend(self.mounts.iter().cloned().chain(environment::mounts()));
        // A link can't be made where the operator's folder already has something.
        mounts.retain(|mount| !(matches!(mount.kind, Kind::Link(_)) && mount.at.starts_with(&workspace)));
        mounts.extend([
            Mount::new(LAUNCHER, Kind::ReadOnly(self.host.launcher.program.clone())),
            Mount::new(&workspace, Kind::Writable(outside.workspace.clone())),
            Mount::new(HOME, Kind::Writable(outside.home)),
            Mount::new(ATTACHMENTS, Kind::ReadOnly(outside.attachments)),
        ]);
        mounts.extend(layout.mounts.iter().cloned());
        let hidden = self.host.hidden.iter().chain([&self.host.state]).filter_map(|path| fs::canonicalize(path).ok());
        add_masks(&mut mounts, hidden.chain(layout.masks.iter().cloned()).collect());
        let masked = mounts.iter().filter(|mount| matches!(mount.kind, Kind::MaskedFile | Kind::MaskedFolder));
        let masked = masked.filter_map(|mount| mount.at.strip_prefix(&workspace).ok());
        let files = environment::files(&self.host.ca_pem, &layout.speaker, masked);

        let bwrap = locate("bwrap", &self.host.path).ok_or_else(bubblewrap::missing)?;
        let cgroup = Cgroup::create(self.limits)?;
        let mut command = Command::new(if cgroup.is_some() { Path::new("/bin/sh") } else { &bwrap });
        if let Some(cgroup) = &cgroup {
            // The shell joins the cgroup before bubblewrap can fork.
            let script = OsString::from(r#"echo $$ > "$0" && exec "$@""#);
            command.args(["-c".into(), script, cgroup.members().into(), bwrap.into()]);
        }
        command.args(bubblewrap::options(mounts, &workspace)).arg(LAUNCHER);
        Ok(Launch {
            command,
            config: Config { limits: Some(self.limits), files },
            paths: Paths { workspace, home: HOME.into(), attachments: ATTACHMENTS.into(), launcher: LAUNCHER.into() },
            env: Vec::new(),
            cgroup,
            quota: Some(Quota { root: layout.root.clone(), workspace: outside.workspace, limits: self.limits }),
        })
    }
}
