//! The floor: what no agent may touch for anyone. Also the other places that the gate knows by their path.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::address::{AddressPolicy, Blocked};
use crate::shell::read_only::Depth;
use crate::shell::{listed, wildcard_matches};

/// The names of files and folders that hold credentials, wherever they lie.
const CREDENTIAL_STORES: &[&str] = &[
    ".env",
    "secrets.json",
    "auth.json",
    ".credentials.json",
    ".claude.json",
    ".git-credentials",
    ".pypirc",
    ".vault-token",
    ".ssh",
    ".gnupg",
    ".password-store",
    ".aws",
    ".azure",
    ".oci",
    ".kube",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/glab-cli",
    ".config/doctl",
    ".config/rclone",
];
const SECRET_FILES: &str = ".envrc .netrc _netrc .pgpass .npmrc .my.cnf .htpasswd .dev.vars id_rsa id_dsa id_ecdsa \
    id_ed25519 credentials credentials.json token token.json token.txt tokens.json secrets.yml secrets.yaml secrets.toml";
const SECRET_EXTENSIONS: &str = "pem key p12 pfx jks keystore ppk kdbx token env tfstate";
const SAMPLE_EXTENSIONS: &str = "example sample template dist";
/// What git, an agent or Sayso obeys, so that a change there outlives the turn.
const PROTECTED: &str = ".git .gitconfig .githooks .husky claude.md claude.local.md agents.md agents.override.md \
    gemini.md .claude .codex .opencode opencode.json .mcp.json sayso.toml";
const PROGRAM: &str = "sayso";

/// The view of the file system that the gate needs. Every path here is absolute, with its links resolved.
#[derive(Clone, Copy)]
pub struct FsView<'a> {
    pub workspace: &'a Path,
    pub home: &'a Path,
    /// Sayso's files and folders: configuration, `.env`, the database and its side files, agent homes, the binary.
    pub own: &'a [PathBuf],
    pub addresses: &'a AddressPolicy,
    /// Whether the workspace has a `private/` folder, which a search might pass through.
    pub has_private_folder: bool,
    /// Follows the links of an absolute path component by component, keeping any tail that does not exist.
    pub resolve: &'a dyn Fn(&Path) -> PathBuf,
    /// Whether anything below this path [is a credential store](is_credential_store); true if that can't be told.
    /// It is asked only about recursive commands and searches, and may be given a file or a missing path.
    pub holds_credentials: &'a dyn Fn(&Path) -> bool,
    /// Whether there is a file at a resolved path.
    pub exists: &'a dyn Fn(&Path) -> bool,
}

/// The part of the floor that a call would touch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Floor {
    CredentialStore(#[serde(skip)] PathBuf),
    OwnFile(#[serde(skip)] PathBuf),
    CommandLine,
    Address(Blocked),
    /// What `web_fetch` was given is no URL.
    NoAddress,
}

/// A path that a call names.
#[derive(Debug)]
pub(crate) struct PathAccess {
    /// Absolute, with its links left as they are.
    pub written: PathBuf,
    pub resolved: PathBuf,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Usage {
    pub depth: Depth,
    pub may_write: bool,
    /// A `*` in the path stands for any text.
    pub glob: bool,
}

/// Returns whether a path is, or lies in, a credential store.
pub fn is_credential_store(path: &Path) -> bool {
    names_store(path, str::eq_ignore_ascii_case)
}

/// Whether a file's name suggests that it holds a secret, although it is no credential store.
pub fn is_secret_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or("", |(_, extension)| extension);
    listed(SECRET_FILES, &name)
        || listed(SECRET_EXTENSIONS, extension)
        || (name.starts_with(".env.") && !listed(SAMPLE_EXTENSIONS, extension))
        || (extension == "json"
            && ["serviceaccount", "clientsecret"].iter().any(|kind| name.replace(['-', '_'], "").contains(kind)))
}

/// Whether git or an agent obeys a file or folder of this name.
pub fn is_protected_name(name: &str) -> bool {
    name.contains('.') && listed(PROTECTED, &name.to_ascii_lowercase())
}

fn names_store(path: &Path, fits: impl Fn(&str, &str) -> bool) -> bool {
    let mut parts = names(path).peekable();
    while let Some(part) = parts.next() {
        let next = parts.peek();
        let is_here = |store: &&str| match store.split_once('/') {
            Some((folder, name)) => fits(part, folder) && next.is_some_and(|next| fits(next, name)),
            // A folder named `.env` is a Python environment.
            None => fits(part, store) && (*store != ".env" || next.is_none()),
        };
        if part.contains(['.', '*']) && CREDENTIAL_STORES.iter().any(is_here) {
            return true;
        }
    }
    false
}

pub(crate) fn is_own_program(name: &str) -> bool {
    name.eq_ignore_ascii_case(PROGRAM)
}

impl PathAccess {
    pub(crate) fn floor(&self, fs: &FsView<'_>) -> Option<Floor> {
        // A glob such as `*.json` aims at no store in particular; see `may_reach_floor`.
        let aims = |part: &str, name: &str| {
            self.fits(part, name) && part.trim_end_matches(".json").chars().filter(|c| *c != '*').count() > 1
        };
        let sweeps_home = || CREDENTIAL_STORES.iter().any(|store| self.meets(&fs.home.join(store), Depth::Contents));
        if fs.own.iter().any(|own| self.meets(own, Depth::Contents)) || self.has_own_name(fs) {
            Some(Floor::OwnFile(self.written.clone()))
        } else if self.spellings().any(|path| names_store(path, aims))
            || (self.usage.depth == Depth::Contents && sweeps_home())
        {
            Some(Floor::CredentialStore(self.written.clone()))
        } else {
            None
        }
    }

    /// Returns whether a glob or a recursive read might take in a credential store without naming it.
    pub(crate) fn may_reach_floor(&self, fs: &FsView<'_>) -> bool {
        let Usage { depth, glob, .. } = self.usage;
        let is_fixed = |part: &Component<'_>| !(glob && part.as_os_str().as_encoded_bytes().contains(&b'*'));
        let root = || self.resolved.components().take_while(is_fixed).collect::<PathBuf>();
        (glob && names_store(&self.resolved, |part, name| self.fits(part, name)))
            || (depth == Depth::Contents && (fs.holds_credentials)(&root()))
    }

    /// Returns whether it lies in `place`, or takes `place` in by going as deep as `depth`.
    pub(crate) fn meets(&self, place: &Path, depth: Depth) -> bool {
        self.spellings().any(|path| {
            let mut parts = names(path);
            names(place).all(|name| parts.next().map_or(self.usage.depth >= depth, |part| self.fits(part, name)))
        })
    }

    pub(crate) fn is_inside(&self, workspace: &Path) -> bool {
        // Links under these lead elsewhere for the agent than for the gateway.
        self.resolved.starts_with(workspace) && !["/proc", "/dev/fd"].iter().any(|own| self.written.starts_with(own))
    }

    pub(crate) fn is_protected(&self, workspace: &Path) -> bool {
        let protected = |part: &str| match self.usage.glob && part.contains('*') {
            true => !part.starts_with('*') && PROTECTED.split_ascii_whitespace().any(|name| self.fits(part, name)),
            false => is_protected_name(part),
        };
        self.usage.may_write
            && self.spellings().any(|path| names(path.strip_prefix(workspace).unwrap_or(path)).any(protected))
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &Path> {
        [self.written.as_path()].into_iter().chain((self.resolved != self.written).then_some(self.resolved.as_path()))
    }

    /// Returns whether a path with a variable, such as `$SOMEWHERE/sayso.toml`, ends like one of Sayso's own.
    fn has_own_name(&self, fs: &FsView<'_>) -> bool {
        let name = self.written.file_name().filter(|name| name.as_encoded_bytes().contains(&b'.'));
        name.is_some()
            && names(&self.written).any(|part| part.starts_with('$'))
            && fs.own.iter().any(|own| own.file_name() == name)
    }

    /// Returns whether a part of a path matches a name.
    /// Case is ignored, as some file systems do. A glob matches a leading dot only by writing it.
    fn fits(&self, part: &str, name: &str) -> bool {
        if self.usage.glob && part.contains('*') {
            part.starts_with('.') == name.starts_with('.')
                && wildcard_matches(&part.to_lowercase(), &name.to_lowercase())
        } else {
            part.eq_ignore_ascii_case(name)
        }
    }
}

fn names(path: &Path) -> impl Iterator<Item = &str> {
    path.components().filter_map(|part| match part {
        Component::Normal(name) => Some(name.to_str().unwrap_or("\u{fffd}")),
        _ => None,
    })
}

impl Floor {
    /// Returns a clause that repeats nothing from the call.
    pub(crate) fn summary(&self) -> &'static str {
        match self {
            Self::CredentialStore(_) => "it touches a credential store",
            Self::OwnFile(_) => "it touches one of Sayso's own files",
            Self::CommandLine => "it runs Sayso's own command line",
            Self::Address(_) => "its address is not on the public web",
            Self::NoAddress => "the address is not a whole http or https URL",
        }
    }
}

impl fmt::Display for Floor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CredentialStore(path) => write!(f, "{} is or holds a credential store", path.display()),
            Self::OwnFile(path) => write!(f, "{} is or holds one of Sayso's own files", path.display()),
            Self::Address(blocked) => blocked.fmt(f),
            Self::CommandLine | Self::NoAddress => f.write_str(self.summary()),
        }
    }
}
