//! Variables from the process and from `.env`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sayso_core::secret::Secret;

use crate::tls::CERT_FILE;

/// Far more than any configuration, and little enough to read at once.
const FILE_BYTES: u64 = 10_000_000;

/// The process's variables, together with those of `.env`.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<String, Secret>);

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), Secret::new(value)));
        // Container files pass on an unset variable as an empty one.
        Self(variables.filter(|(_, value)| !value.expose().trim().is_empty()).collect())
    }
}

impl Environment {
    pub(crate) fn of_process() -> Self {
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    /// What is already set wins over the file.
    pub(crate) fn with_file(self, path: &Path) -> Result<Self> {
        let mut variables = Vec::new();
        for (number, line) in (1..).zip(read_text(path)?.unwrap_or_default().lines()) {
            ensure!(
                !loses_text_to_dollar(line),
                "{}, line {number}: a `$` in the value would be taken for a variable; put the value in single quotes",
                path.display()
            );
            variables.extend(variables_in(line).ok_or_else(|| {
                let path = path.display();
                anyhow!("{path}, line {number}: write NAME=value, with quotes around a value that has spaces")
            })?);
        }
        Ok(self.over(variables.into_iter().collect()))
    }

    pub(crate) fn over(self, mut weaker: Self) -> Self {
        weaker.0.extend(self.0);
        weaker
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Secret> {
        self.0
            .get(name)
            .or_else(|| self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value))
    }

    /// Lists every variable, for a process that is to see what this one was given.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose()))
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name).map(Secret::expose)
    }

    /// A token or key, without the spaces and quotation marks that get copied along with one.
    pub(crate) fn token(&self, name: &str) -> Result<Option<Secret>> {
        let Some(value) = self.text(name) else { return Ok(None) };
        let token = value.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’\u{feff}".contains(c));
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{name} holds a space or a character that no token has; copy it again"
        );
        Ok((!token.is_empty()).then(|| Secret::new(token)))
    }
}

/// Starts this program again if `.env` names a proxy or certificates that the process's own variables don't.
///
/// Libraries and git read those variables straight from the process, which can't safely change its own.
pub(crate) fn restart_with_network_variables(dotenv: &Path) -> Result<()> {
    // A file that can't be read is reported when the configuration is.
    let on_file = Environment::default().with_file(dotenv).unwrap_or_default();
    let is_set = |name: &str| {
        [name, &name.to_lowercase()].iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    };
    let missing =
        ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", CERT_FILE].into_iter().filter(|name| !is_set(name));
    let mut variables: Vec<(String, OsString)> = Vec::new();
    for (name, value) in missing.filter_map(|name| Some((name, on_file.text(name)?))) {
        if name == CERT_FILE {
            variables.push((name.into(), dotenv.with_file_name("").join(value).into()));
        } else {
            // curl, and so git, reads some of these only in lower case.
            variables.extend([name.to_owned(), name.to_lowercase()].map(|name| (name, value.into())));
        }
    }
    if variables.is_empty() {
        return Ok(());
    }
    let error = Command::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).envs(variables).exec();
    Err(error).context("could not start again with the network's variables from .env")
}

/// What one line of `.env` sets. The library's own error would repeat the line, which holds a secret.
pub(crate) fn variables_in(line: &str) -> Option<Vec<(String, String)>> {
    let line = line.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    dotenvy::from_read_iter(line.trim().as_bytes()).map(Result::ok).collect()
}

/// Returns whether a value has `$name` in its middle with no such variable set, as a password may. The library would
/// drop that part of it.
fn loses_text_to_dollar(line: &str) -> bool {
    const STAND_IN: &str = "\u{e000}";
    let literal = variables_in(&line.replace('$', STAND_IN)).unwrap_or_default();
    let is_unset = |rest: &str| {
        let name = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        !rest.starts_with('{') && (name.is_empty() || std::env::var_os(name).is_none())
    };
    literal.iter().zip(variables_in(line).unwrap_or_default()).any(|((_, written), (_, read))| {
        written.replace(STAND_IN, "$") != read
            && written.strip_prefix(STAND_IN).unwrap_or(written).split(STAND_IN).skip(1).any(is_unset)
    })
}

/// None if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > FILE_BYTES) {
        bail!("{} is over {} MB, which is too large to be a configuration", path.display(), FILE_BYTES / 1_000_000);
    }
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("{} is not UTF-8 text; save it as UTF-8, not as UTF-16", path.display())
        }
        Err(error) => Err(error).with_context(|| format!("could not read {}", path.display())),
    }
}
