//! `vars`: the plain variables that a program is given. Secret ones are named in `env`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Vars(BTreeMap<String, Plain>);

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a value in quotes, as in vars = { ORG = \"acme\" }")]
enum Plain {
    Text(String),
    Integer(i64),
    Boolean(bool),
}

impl Vars {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the variables, after checking that none is also among the secret ones.
    pub(super) fn beside(&self, env: &[String]) -> Result<Vec<(String, String)>> {
        let variable = |(name, value): (&String, &Plain)| {
            ensure!(
                !name.is_empty() && !name.contains(['=', '\0', ' ']),
                "{name:?} in `vars` is not a variable's name"
            );
            ensure!(!env.contains(name), "{name} is in both `env` and `vars`; keep it in `env` only if it is secret");
            let value = match value {
                Plain::Text(text) => text.clone(),
                Plain::Integer(number) => number.to_string(),
                Plain::Boolean(flag) => flag.to_string(),
            };
            Ok((name.clone(), value))
        };
        self.0.iter().map(variable).collect()
    }
}
