//! The bubblewrap sandbox, in which a program sees only the system, the workspace and what it is shown.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use sayso_core::floor::is_credential_store;
use tokio::process::Command;

use crate::process::Program;
use crate::text::clip;

/// Programs, libraries, and as much of `/etc` as they need to resolve names and check certificates.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/ca-certificates /etc/group \
/etc/hosts /etc/ld.so.cache /etc/localtime /etc/nsswitch.conf /etc/passwd /etc/pki/ca-trust /etc/pki/tls/certs \
/etc/resolv.conf /etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf";
/// The network stays shared, as an agent must reach its model.
const ISOLATION: &str = "--unshare-all --unshare-user --share-net --cap-drop ALL --die-with-parent --new-session \
--dev /dev --proc /proc --tmpfs /tmp";
/// Folders that are too large to search for credential stores before each start.
const UNSEARCHED: [&str; 3] = [".git", "node_modules", "target"];
const MOST_SEARCHED: usize = 50_000;

#[derive(Debug)]
pub(crate) struct Bubblewrap {
    workspace: PathBuf,
    hidden: Vec<PathBuf>,
}

/// Something that is mounted at its own path.
#[derive(Clone, Debug)]
pub(crate) enum Mount {
    Readable(PathBuf),
    Writable(PathBuf),
    /// A link at this path to the second.
    Link(PathBuf, PathBuf),
    Mask(PathBuf),
}

impl Bubblewrap {
    /// Runs a command in the sandbox, and says what went wrong if it can't.
    pub(crate) async fn tried(workspace: PathBuf, hidden: Vec<PathBuf>) -> Result<Arc<Self>, String> {
        let sandbox = Arc::new(Self { workspace, hidden });
        let nothing = Program { argv: vec!["/bin/sh".into(), "-c".into(), ":".into()], ..Program::default() };
        let output = async { sandbox.command(nothing, Vec::new()).await?.kill_on_drop(true).output().await };
        match output.await {
            Ok(output) if output.status.success() => Ok(sandbox),
            Ok(output) => Err(clip(String::from_utf8_lossy(&output.stderr).trim().into(), 300)),
            Err(error) => Err(format!("bwrap can't be run: {error}")),
        }
    }

    /// A command that runs the program in the workspace.
    pub(crate) async fn command(self: &Arc<Self>, program: Program, shown: Vec<Mount>) -> io::Result<Command> {
        let sandbox = self.clone();
        tokio::task::spawn_blocking(move || sandbox.wrap(program, shown)).await?
    }

    fn wrap(&self, program: Program, mut mounts: Vec<Mount>) -> io::Result<Command> {
        let search = program.variables().find(|(name, _)| *name == "PATH").map(|(_, path)| path.into());
        let search = search.or_else(|| env::var_os("PATH")).unwrap_or_default();
        let (name, arguments) = program.parts()?;
        let executable = fs::canonicalize(locate(name, &search)?)?;
        mounts.extend(SYSTEM.split(' ').map(system));
        mounts.push(Mount::Writable(self.workspace.clone()));
        for needed in installation(&executable, arguments, &search) {
            if !shows(&mounts, needed.path()) {
                mounts.push(needed);
            }
        }
        let secret = self.hidden.iter().cloned().chain(credential_stores(&self.workspace));
        let secret = secret.filter_map(|path| fs::canonicalize(path).ok());
        let masks: Vec<_> = secret.filter(|path| shows(&mounts, path)).map(Mount::Mask).collect();
        mounts.extend(masks);
        // A mount covers those made before it, so the shallow ones go first, and a mask last among equals.
        mounts.sort_by_key(|mount| mount.path().components().count());

        let mut command = program.with_environment(locate("bwrap", &env::var_os("PATH").unwrap_or_default())?);
        command.args(ISOLATION.split(' '));
        for mount in &mounts {
            match mount {
                Mount::Readable(path) => command.arg("--ro-bind-try").args([path, path]),
                Mount::Writable(path) => command.arg("--bind").args([path, path]),
                Mount::Link(path, target) => command.arg("--symlink").args([target, path]),
                Mount::Mask(path) if path.is_dir() => command.arg("--tmpfs").arg(path),
                Mount::Mask(path) => command.args(["--ro-bind", "/dev/null"]).arg(path),
            };
        }
        command.arg("--chdir").arg(&self.workspace).arg("--").arg(executable).args(arguments);
        Ok(command)
    }
}

impl Mount {
    fn path(&self) -> &Path {
        let (Self::Readable(path) | Self::Writable(path) | Self::Link(path, _) | Self::Mask(path)) = self;
        path
    }
}

fn shows(mounts: &[Mount], path: &Path) -> bool {
    mounts.iter().any(|mount| path.starts_with(mount.path()))
}

/// Where `/lib` is a link into `/usr` it stays one, as a second mount would show what the first masks.
fn system(path: &str) -> Mount {
    let into_usr = fs::canonicalize(path).ok().filter(|real| *real == Path::new(&format!("/usr{path}")));
    into_usr.map_or_else(|| Mount::Readable(path.into()), |real| Mount::Link(path.into(), real))
}

fn locate(name: &str, search: &OsStr) -> io::Result<PathBuf> {
    if name.contains('/') {
        return std::path::absolute(name);
    }
    let found = env::split_paths(search).map(|folder| folder.join(name)).find(|path| path.is_file());
    std::path::absolute(found.ok_or_else(|| io::Error::other(format!("`{name}` is not on the PATH")))?)
}

/// What a program needs in order to run: itself or its npm tree, the files that it is given, and its interpreter.
fn installation(executable: &Path, arguments: &[String], search: &OsStr) -> Vec<Mount> {
    let interpreter = interpreter(executable).and_then(|name| locate(&name, search).ok());
    let given = arguments.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    let mut mounts = Vec::new();
    for path in iter::once(executable.to_owned()).chain(interpreter).chain(given) {
        let Ok(real) = fs::canonicalize(&path) else { continue };
        let npm_tree = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        mounts.push(Mount::Readable(npm_tree.unwrap_or(&real).into()));
        let libraries = real.parent().filter(|folder| folder.ends_with("bin")).map(|bin| bin.with_file_name("lib"));
        mounts.extend(libraries.map(Mount::Readable));
        mounts.push(Mount::Link(path, real));
    }
    mounts
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<String> {
    let line = BufReader::new(File::open(script).ok()?.take(256)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(Into::into)
}

/// Shallowest first, and through no link.
fn credential_stores(workspace: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders, mut searched) = (Vec::new(), VecDeque::from([workspace.to_owned()]), 0);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_SEARCHED - searched) {
            searched += 1;
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            // A folder is one only if all in it is: one named `.env` is a Python environment.
            if is_credential_store(&if is_folder { entry.path().join("any") } else { entry.path() }) {
                found.push(entry.path());
            } else if is_folder && !UNSEARCHED.iter().any(|big| name == *big) {
                folders.push_back(entry.path());
            }
        }
    }
    found
}
