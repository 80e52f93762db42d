//! The `[agent.mcp.<name>]` tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use sayso_agent::{Program, ServerAddress, ServerSettings};
use serde::Deserialize;
use toml::Spanned;

use super::complaint::Source;
use super::handed_on;
use super::policy::permission;
use super::values::{Argv, List, WebUrl};
use crate::environment::Environment;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, under a heading in [brackets]")]
pub(super) struct ServerTable {
    command: Option<Argv>,
    url: Option<WebUrl>,
    pub(super) token_env: Option<String>,
    pub(super) env: List<String>,
    free: List<String>,
    pub(super) permission: Option<String>,
}

/// Checks each server's table, and reads the variables that it names.
pub(super) fn settings(
    tables: &BTreeMap<String, Spanned<ServerTable>>,
    source: &Source<'_>,
    environment: &Environment,
    folder: &Path,
) -> Result<Vec<ServerSettings>> {
    let read = |(name, table): (&String, &Spanned<ServerTable>)| {
        server(name, table.get_ref(), environment, folder).map_err(|cause| source.wrong(table.span(), cause))
    };
    tables.iter().map(read).collect()
}

fn server(name: &str, table: &ServerTable, environment: &Environment, folder: &Path) -> Result<ServerSettings> {
    ensure!(
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)),
        "a server's name is letters, digits, - and _, as in [agent.mcp.notes]"
    );
    let address = match (&table.command, &table.url, &table.token_env) {
        (Some(argv), None, None) => {
            let argv = [argv.program_in(folder).display().to_string()].into_iter().chain(argv.arguments.clone());
            ServerAddress::Command(Program { argv: argv.collect(), env: handed_on(&table.env.0, environment)? })
        }
        (Some(_), None, Some(variable)) => {
            bail!("`token_env` is for a server at a url; for a command write env = [\"{variable}\"]")
        }
        (None, Some(url), None) => ServerAddress::Url { url: url.0.clone(), token: None },
        (None, Some(url), Some(variable)) => match environment.token(variable)? {
            None => bail!("`token_env` must name a variable that is set in the environment or in .env"),
            token => ServerAddress::Url { url: url.0.clone(), token },
        },
        _ => bail!("a server needs either command = [\"…\"] or url = \"https://…\""),
    };
    Ok(ServerSettings {
        name: name.to_owned(),
        address,
        free: table.free.0.clone(),
        permission: table.permission.as_deref().map(permission),
    })
}
