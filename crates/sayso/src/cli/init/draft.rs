//! The configuration and `.env` as they will be written.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sayso_agent::Provider;
use sayso_core::secret::Secret;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::config::{Config, dotenv_beside};
use crate::environment::{Environment, read_text, variables_in};

const OPENING: &str = r#"# Sayso's settings. Tokens and keys are in .env, beside this file. `sayso doctor` checks both.
# Every key is described in docs/configuration.md.

# Who may ask. `/guardrails admit here` lets in a chat with no edit here; `/whoami` shows the rule for a person or chat.
[roles.member]
match = []

[approvals]
card_ttl = "24h"   # how long a card waits for you
grant_ttl = "30d"  # how long "Always allow" lasts

[store]
retention = "30d"  # how long what people wrote is kept
"#;

pub(super) struct Draft {
    path: PathBuf,
    text: String,
    process: Environment,
    /// What `.env` holds now.
    on_file: Environment,
    /// The models' keys in the working folder's `.env`. Its other tokens may be an application's, and are left alone.
    nearby: Environment,
    chosen: BTreeMap<&'static str, Secret>,
}

impl Draft {
    pub(super) fn new(path: PathBuf) -> Result<Self> {
        let on_file = Environment::default().with_file(&dotenv_beside(&path))?;
        let working = Environment::default().with_file(Path::new(".env")).unwrap_or_default();
        let keys = [Provider::OpenAi, Provider::Anthropic].map(Provider::key_variable);
        let nearby = keys.into_iter().filter_map(|name| Some((name, working.text(name)?))).collect();
        Ok(Self {
            path,
            text: OPENING.into(),
            process: Environment::of_process(),
            on_file,
            nearby,
            chosen: BTreeMap::new(),
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.process.get(name).or(self.on_file.get(name)).or(self.nearby.get(name)).is_some()
    }

    pub(super) fn token(&self, name: &str) -> Result<Option<Secret>> {
        match self.chosen.get(name) {
            Some(token) => Ok(Some(token.clone())),
            None if self.process.get(name).is_some() => self.process.token(name),
            None if self.on_file.get(name).is_some() => self.on_file.token(name),
            None => self.nearby.token(name),
        }
    }

    pub(super) fn is_chosen(&self, name: &str) -> bool {
        self.chosen.contains_key(name)
    }

    pub(super) fn keep(&mut self, name: &'static str, token: Secret) {
        self.chosen.insert(name, token);
    }

    /// JSON's strings and lists of them are TOML too.
    pub(super) fn add_table(&mut self, name: &str, comment: &str, keys: &[(&str, Value)]) {
        self.text.push('\n');
        self.text.extend(comment.lines().map(|line| format!("# {line}\n")));
        self.text += &format!("[{name}]\n");
        self.text.extend(keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
    }

    pub(super) fn config(&self) -> Result<Config> {
        let chosen: Environment = self.chosen.iter().map(|(name, token)| (*name, token.expose())).collect();
        Config::parse(self.path.clone(), &self.text, chosen.over(self.process.clone()))
    }

    /// The variables whose values in `.env` would be lost.
    pub(super) fn clashes(&self) -> impl Iterator<Item = &'static str> {
        self.differing_in(&self.on_file)
    }

    /// The variables for which the environment would win over what was chosen.
    pub(super) fn overridden(&self) -> impl Iterator<Item = &'static str> {
        self.differing_in(&self.process)
    }

    fn differing_in(&self, others: &Environment) -> impl Iterator<Item = &'static str> {
        let differs =
            |name, token| others.get(name).is_some() && others.token(name).ok().flatten().as_ref() != Some(token);
        self.chosen.iter().filter(move |(name, token)| differs(name, token)).map(|(name, _)| *name)
    }

    /// Every other line of `.env` stays.
    pub(super) fn save(&self) -> Result<()> {
        let dotenv = dotenv_beside(&self.path);
        let is_chosen = |name: &str| self.chosen.keys().any(|chosen| chosen.eq_ignore_ascii_case(name));
        let is_kept = |line: &&str| !variables_in(line).unwrap_or_default().iter().any(|(name, _)| is_chosen(name));
        let old =
            read_text(&dotenv)?.unwrap_or_else(|| "# Sayso's tokens and keys. Keep this file to yourself.".into());
        let kept = old.lines().filter(is_kept).map(|line| format!("{line}\n"));
        let new = self.chosen.iter().map(|(name, token)| format!("{name}={}\n", quoted(token.expose())));
        write_private(&dotenv, &kept.chain(new).collect::<String>())?;
        write_private(&self.path, &self.text)
    }
}

/// Left bare where it can be, since `docker run --env-file` takes quotation marks for part of the value.
fn quoted(token: &str) -> String {
    match token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(&byte)) {
        true => token.to_owned(),
        false => format!("'{}'", token.replace('\'', r"'\''")),
    }
}

/// The file appears whole or not at all, and is never readable by others. A link to it stays a link.
fn write_private(path: &Path, text: &str) -> Result<()> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real.parent().unwrap_or(&real);
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&real).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("could not write {}", path.display()))
}
