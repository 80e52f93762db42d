//! Finding the toolchains on the gateway's `PATH`, and the credentials that lie in them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::{env, iter};

use sayso_core::floor::{is_credential_store, is_secret_file};
use walkdir::WalkDir;

use crate::bubblewrap::{Kind, Mount, locate};

/// Version managers: a name, the folder under which their programs lie, and the variable that names that folder.
const MANAGERS: [(&str, &str, &str); 7] = [
    ("pyenv", ".pyenv", "PYENV_ROOT"),
    ("rbenv", ".rbenv", "RBENV_ROOT"),
    ("nvm", ".nvm", "NVM_DIR"),
    ("mise", "mise", "MISE_DATA_DIR"),
    ("asdf", ".asdf", "ASDF_DATA_DIR"),
    ("SDKMAN", ".sdkman", "SDKMAN_DIR"),
    ("Homebrew", ".linuxbrew", "HOMEBREW_PREFIX"),
];
/// Installations that are known by something beside their `bin` folder.
const PREFIXES: [(&str, &str); 4] =
    [("conda", "conda-meta"), ("virtualenv", "pyvenv.cfg"), ("Go", "pkg/tool"), ("Node.js", "include/node")];
/// Folders of the user's own programs. Their parents hold credentials and caches, so only these are shown.
const PROGRAM_FOLDERS: [(&str, &str); 4] =
    [("cargo", ".cargo/bin"), ("Go programs", "go/bin"), ("Bun", ".bun/bin"), ("Deno", ".deno/bin")];
/// Tools whose installers put them among the user's own scripts, as in `~/.local/bin`. Such a script may hold a token,
/// so the tools are shown one by one, and never that folder.
const LONE_PROGRAMS: [&str; 10] = ["hatch", "mise", "pdm", "pipenv", "pipx", "pnpm", "poetry", "ruff", "uv", "uvx"];
/// Package managers' settings, which often hold a registry's token.
const SETTINGS: [&str; 7] = ["npmrc", ".condarc", "condarc", "pip.conf", ".yarnrc", "gemrc", "credentials.toml"];
/// Folders of code and data, where names such as `token.json` mean nothing.
const UNSEARCHED: [&str; 10] =
    ["bin", "lib", "lib64", "libexec", "share", "include", "pkgs", "src", "node_modules", ".git"];

/// A folder or program of the host that is shown inside, read-only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub name: &'static str,
    pub path: PathBuf,
    pub(crate) variable: Option<&'static str>,
}

pub(crate) fn discover(search: &OsStr) -> Vec<Toolchain> {
    let mut found: Vec<Toolchain> = Vec::new();
    let folders = env::split_paths(search).filter(|folder| folder.is_absolute() && folder.is_dir());
    let programs = LONE_PROGRAMS.into_iter().flat_map(|name| lone_program(name, search));
    for toolchain in folders.flat_map(|folder| behind(&folder)).chain(programs) {
        let is_known = |path: &Path| found.iter().any(|known| path.starts_with(&known.path));
        if toolchain.path.exists() && !toolchain.path.starts_with("/usr") && !is_known(&toolchain.path) {
            found.push(toolchain);
        }
    }
    found
}

/// Returns a program on the `PATH`, after the virtualenv that it links into, if pipx or the like made one for it.
fn lone_program(name: &'static str, search: &OsStr) -> Vec<Toolchain> {
    let Some(path) = locate(name, search) else { return Vec::new() };
    let real = fs::canonicalize(&path).unwrap_or_default();
    let in_virtualenv = real.parent().filter(|bin| bin.with_file_name("pyvenv.cfg").is_file());
    in_virtualenv.into_iter().flat_map(behind).chain([Toolchain { name, path, variable: None }]).collect()
}

/// Returns what the programs in one folder of the `PATH` need.
fn behind(folder: &Path) -> Vec<Toolchain> {
    let toolchain = |name, path: &Path, variable| Toolchain { name, path: path.into(), variable };
    let parent = folder.parent().filter(|parent| parent.parent().is_some()).unwrap_or(folder);
    let manager = MANAGERS.iter().find_map(|(name, root, variable)| {
        Some(toolchain(*name, folder.ancestors().find(|path| path.ends_with(root))?, Some(*variable)))
    });
    let programs = || PROGRAM_FOLDERS.iter().find(|(_, end)| folder.ends_with(end));
    let prefix = || PREFIXES.iter().find(|(_, sign)| parent.join(sign).exists());
    let optional = || folder.ancestors().find(|path| path.parent() == Some(Path::new("/opt")));
    let mut found = Vec::from_iter(
        manager
            .or_else(|| prefix().map(|(name, _)| toolchain(name, parent, None)))
            .or_else(|| programs().map(|(name, _)| toolchain(name, folder, None)))
            .or_else(|| optional().map(|path| toolchain("/opt", path, None))),
    );
    if folder.join("rustup").is_file() {
        let beside = [parent.with_file_name(".rustup"), parent.with_file_name("rustup")];
        let home = beside.into_iter().chain(env::var_os("RUSTUP_HOME").map(Into::into)).find(|path| path.is_dir());
        found.push(toolchain("cargo", folder, None));
        found.extend(home.map(|home| toolchain("rustup", &home, Some("RUSTUP_HOME"))));
    }
    // A virtualenv's interpreter is a link into the installation that made it.
    if let Ok(settings) = fs::read_to_string(parent.join("pyvenv.cfg")) {
        let named = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(|bin| Path::new(bin).into());
        let linked = fs::canonicalize(folder.join("python")).ok().and_then(|python| Some(python.parent()?.into()));
        let bins: Vec<PathBuf> = named.into_iter().chain(linked).collect();
        let prefixes = bins.iter().filter_map(|bin| bin.parent()).filter(|prefix| prefix.parent().is_some());
        found.extend(prefixes.map(|prefix| toolchain("Python", prefix, None)));
    }
    found
}

/// Lists the files and folders near the top of a mounted folder that may hold credentials.
pub(crate) fn credentials(root: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).min_depth(1).max_depth(5).into_iter();
    let entries = entries.filter_entry(|entry| !UNSEARCHED.iter().any(|name| entry.file_name() == *name));
    let is_secret = |entry: &walkdir::DirEntry| {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        if entry.file_type().is_dir() {
            return is_credential_store(&path.join("any"));
        }
        let is_settings = SETTINGS.iter().any(|name| entry.file_name() == *name);
        entry.file_type().is_file()
            && (is_settings || is_credential_store(path) || (is_secret_file(path) && !is_certificate(entry.path())))
    };
    entries.flatten().filter(is_secret).map(walkdir::DirEntry::into_path).collect()
}

/// Whether a file is a bundle of public certificates, which tools need and which holds no key.
pub(crate) fn is_certificate(path: &Path) -> bool {
    let is_small = || fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    let is_public = |text: String| text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY");
    path.extension().is_some_and(|end| end == "pem") && is_small() && fs::read_to_string(path).is_ok_and(is_public)
}

/// Returns what a program needs in order to run: itself or its npm tree, its interpreter, and the files it is given.
pub(crate) fn installation(argv: &[String], search: &OsStr) -> Vec<Mount> {
    let Some(executable) = argv.first().and_then(|name| locate(name, search)) else { return Vec::new() };
    let interpreter = interpreter(&executable).and_then(|name| locate(&name, search));
    let given = argv.iter().skip(1).map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    let mut mounts = Vec::new();
    for path in iter::once(executable).chain(interpreter).chain(given) {
        let Ok(real) = fs::canonicalize(&path) else { continue };
        let npm_tree = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        mounts.push(Mount::read_only(npm_tree.unwrap_or(&real)));
        let libraries = real.parent().filter(|folder| folder.ends_with("bin")).map(|bin| bin.with_file_name("lib"));
        mounts.extend(libraries.as_deref().map(Mount::read_only));
        mounts.push(Mount::new(path, Kind::Link(real)));
    }
    mounts
}

/// Returns the program that a script's first line names.
fn interpreter(script: &Path) -> Option<String> {
    let line = BufReader::new(File::open(script).ok()?.take(256)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(Into::into)
}
