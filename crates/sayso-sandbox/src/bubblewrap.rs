//! The bubblewrap command line, and what to do when it fails.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::Error;

/// Where a checkout is, inside.
pub const WORKSPACE: &str = "/workspace";
/// The home folder, inside.
pub const HOME: &str = "/home/agent";
pub(crate) const LAUNCHER: &str = "/run/sayso/launcher";
/// A small temporary folder for the files that the launcher writes.
pub(crate) const GENERATED: &str = "/run/sayso/etc";

const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 --hostname sandbox \
--cap-drop ALL --die-with-parent --new-session --as-pid-1 --dev /dev --proc /proc";
/// Programs, libraries, and the parts of `/etc` that they need and that hold no secret.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/crypto-policies \
/etc/fonts /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/localtime /etc/maven/logging /etc/maven/m2.conf \
/etc/mime.types /etc/os-release /etc/protocols /etc/services /etc/ssl/openssl.cnf /etc/terminfo /etc/timezone";
/// How the names of runtimes' own folders in `/etc` start.
const RUNTIME_SETTINGS: [&str; 4] = ["java", "perl", "php", "python"];

const INSTALL: &str = "Install bubblewrap 0.8 or later, which needs Linux.";
const APPARMOR: &str = "AppArmor restricts user namespaces here. Copy packaging/apparmor/sayso-bwrap to \
/etc/apparmor.d/ and run `sudo apparmor_parser -r /etc/apparmor.d/sayso-bwrap`.";
const NAMESPACES: &str = "Allow unprivileged user namespaces: set the sysctl user.max_user_namespaces above 0, and \
kernel.unprivileged_userns_clone to 1 if it exists. On Ubuntu, load the AppArmor profile \
packaging/apparmor/sayso-bwrap. A container needs the security options in docker-compose.projects.yml.";
const PATHS: &str = "Check that the paths in the configuration exist and that Sayso's user can read them.";

/// One thing that is put at a path inside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mount {
    pub(crate) at: PathBuf,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    ReadOnly(PathBuf),
    Writable(PathBuf),
    Link(PathBuf),
    Temporary {
        bytes: u64,
    },
    /// A file that can't be opened.
    MaskedFile,
    /// A folder that can't be listed, and holds nothing.
    MaskedFolder,
}

impl Mount {
    pub(crate) fn new(at: impl Into<PathBuf>, kind: Kind) -> Self {
        Self { at: at.into(), kind }
    }

    pub(crate) fn read_only(path: &Path) -> Self {
        Self::new(path, Kind::ReadOnly(path.into()))
    }

    pub(crate) fn writable(path: &Path) -> Self {
        Self::new(path, Kind::Writable(path.into()))
    }

    pub(crate) fn mask(path: &Path) -> Self {
        Self::new(path, if path.is_dir() { Kind::MaskedFolder } else { Kind::MaskedFile })
    }
}

/// Whether a path of the host can be seen inside, at the same path.
pub(crate) fn shows(mounts: &[Mount], path: &Path) -> bool {
    let innermost = mounts.iter().filter(|mount| path.starts_with(&mount.at)).max_by_key(|mount| depth(&mount.at));
    innermost.is_some_and(|mount| match &mount.kind {
        Kind::ReadOnly(source) | Kind::Writable(source) => *source == mount.at,
        Kind::Link(_) => true,
        _ => false,
    })
}

/// Masks those of the paths that would be seen.
pub(crate) fn add_masks(mounts: &mut Vec<Mount>, mut paths: Vec<PathBuf>) {
    paths.sort();
    for path in paths {
        if shows(mounts, &path) {
            mounts.push(Mount::mask(&path));
        }
    }
}

fn depth(path: &Path) -> usize {
    path.components().count()
}

/// Returns the mounts of the operating system.
pub(crate) fn system() -> Vec<Mount> {
    let is_runtime = |entry: &fs::DirEntry| {
        RUNTIME_SETTINGS.iter().any(|name| entry.file_name().as_encoded_bytes().starts_with(name.as_bytes()))
    };
    let runtimes = fs::read_dir("/etc").into_iter().flatten().flatten().filter(is_runtime).map(|entry| entry.path());
    let mount = |path: PathBuf| {
        let real = fs::canonicalize(&path).ok()?;
        // A link into `/usr` stays one, as a second mount would show what the first masks.
        let is_link = real != path && real.starts_with("/usr");
        Some(if is_link { Mount::new(path, Kind::Link(real)) } else { Mount::read_only(&path) })
    };
    SYSTEM.split(' ').map(PathBuf::from).chain(runtimes).filter_map(mount).collect()
}

/// Builds bubblewrap's options, up to the command.
pub(crate) fn options(mut mounts: Vec<Mount>, directory: &Path) -> Vec<OsString> {
    // A mount covers those made before it, so the shallow ones go first. Among equals the later one wins.
    mounts.sort_by_key(|mount| depth(&mount.at));
    let mut options: Vec<OsString> = ISOLATION.split(' ').map(Into::into).collect();
    let mut sealed = vec![Path::new("/dev"), Path::new("/")];
    for Mount { at, kind } in &mounts {
        let option: Vec<OsString> = match kind {
            Kind::ReadOnly(source) => vec!["--ro-bind-try".into(), source.into()],
            Kind::Writable(source) => vec!["--bind".into(), source.into()],
            Kind::Link(target) => vec!["--symlink".into(), target.into()],
            Kind::Temporary { bytes } => vec!["--size".into(), bytes.to_string().into(), "--tmpfs".into()],
            // Binds forbid devices, so opening this one fails.
            Kind::MaskedFile => vec!["--ro-bind".into(), "/dev/null".into()],
            Kind::MaskedFolder => {
                sealed.push(at);
                vec!["--perms".into(), "0111".into(), "--tmpfs".into()]
            }
        };
        options.extend(option.into_iter().chain([at.into()]));
    }
    options.extend(sealed.into_iter().flat_map(|path| ["--remount-ro".into(), path.into()]));
    options.extend(["--chdir".into(), directory.into(), "--".into()]);
    options
}

/// Finds a program on a search path.
pub(crate) fn locate(name: &str, search: &OsStr) -> Option<PathBuf> {
    if name.contains('/') {
        return std::path::absolute(name).ok().filter(|path| path.is_file());
    }
    env::split_paths(search).map(|folder| folder.join(name)).find(|path| path.is_absolute() && path.is_file())
}

pub(crate) fn missing() -> Error {
    Error::Unavailable { cause: "bwrap is not on the PATH".into(), fix: INSTALL }
}

/// Picks the fix for what bubblewrap printed.
pub(crate) fn failure(cause: String) -> Error {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let restricted = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    let fix = if says(&["Unknown option"]) {
        INSTALL
    } else if says(&["source path", "Can't mkdir", "Can't create file", "Can't chdir", "execvp"]) {
        PATHS
    } else if restricted.is_ok_and(|value| value.trim() == "1") {
        APPARMOR
    } else {
        NAMESPACES
    };
    Error::Unavailable { cause, fix }
}
