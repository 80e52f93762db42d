//! The `[agent.mcp.<name>]` tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use axum::http::HeaderName;
use sayso_agent::{Header, HeaderValue, OAuthSettings, Program, RemoteServer, ServerAddress, ServerSettings, Sharing};
use sayso_core::secret::Secret;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::complaint::Source;
use super::handed_on;
use super::values::{Argv, List, WebUrl, permission};
use super::vars::Vars;
use crate::environment::Environment;

/// The folder, beside the configuration, that holds the tokens from `sayso mcp login`.
pub(crate) const LOGINS_FOLDER: &str = "mcp-logins";
/// Headers that the transport sets itself.
const RESERVED_HEADERS: [&str; 7] = [
    "accept",
    "content-length",
    "content-type",
    "last-event-id",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, under a heading in [brackets]")]
pub(super) struct ServerTable {
    command: Option<Argv>,
    env: List<String>,
    vars: Vars,
    url: Option<WebUrl>,
    token_env: Option<String>,
    headers: BTreeMap<String, String>,
    headers_env: BTreeMap<String, String>,
    client_id: Option<String>,
    client_secret_env: Option<String>,
    scopes: List<String>,
    tools: Option<List<String>>,
    free: List<String>,
    pub(super) permission: Option<String>,
    shared: bool,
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
    let address = match (&table.command, &table.url) {
        (Some(argv), None) => ServerAddress::Command(program(argv, table, environment, folder)?),
        (None, Some(url)) => {
            let login = folder.join(LOGINS_FOLDER).join(format!("{name}.json"));
            ServerAddress::Url(Box::new(remote(&url.0, table, environment, &login)?))
        }
        _ => bail!("a server needs either command = [\"…\"] or url = \"https://…\""),
    };
    let names = |list: &List<String>| list.0.iter().map(|tool| tool.trim().to_owned()).collect();
    Ok(ServerSettings {
        tools: table.tools.as_ref().map(names),
        free: names(&table.free),
        permission: table.permission.as_deref().map(permission),
        sharing: if table.shared { Sharing::Shared } else { Sharing::PerConversation },
        ..ServerSettings::new(name, address)
    })
}

fn program(argv: &Argv, table: &ServerTable, environment: &Environment, folder: &Path) -> Result<Program> {
    if let Some(variable) = &table.token_env {
        bail!("`token_env` is for a server at a url; for a command write env = [\"{variable}\"]");
    }
    let remote_keys = [
        ("headers", !table.headers.is_empty()),
        ("headers_env", !table.headers_env.is_empty()),
        ("client_id", table.client_id.is_some()),
        ("client_secret_env", table.client_secret_env.is_some()),
        ("scopes", !table.scopes.0.is_empty()),
    ];
    if let Some((key, _)) = remote_keys.into_iter().find(|(_, is_set)| *is_set) {
        bail!("`{key}` is for a server at a url; a command takes `env` and `vars`");
    }
    let argv = [argv.program_in(folder).display().to_string()].into_iter().chain(argv.arguments.clone());
    Ok(Program {
        argv: argv.collect(),
        env: handed_on(&table.env.0, environment)?,
        vars: table.vars.beside(&table.env.0)?,
    })
}

fn remote(url: &Url, table: &ServerTable, environment: &Environment, login: &Path) -> Result<RemoteServer> {
    ensure!(table.vars.is_empty(), "`vars` is for a command; a server at a url takes `headers`");
    ensure!(table.client_secret_env.is_none() || table.client_id.is_some(), "`client_secret_env` needs a `client_id`");
    let token = |key, variable: &Option<String>| {
        let read = |variable: &String| environment.token(variable.trim())?.with_context(|| unset(key));
        variable.as_ref().map(read).transpose()
    };
    let oauth = OAuthSettings {
        file: login.into(),
        client_id: table.client_id.as_deref().map(|id| id.trim().into()),
        client_secret: token("client_secret_env", &table.client_secret_env)?,
        scopes: table.scopes.0.iter().flat_map(|scopes| scopes.split_whitespace()).map(Into::into).collect(),
    };
    let (token, headers) = (token("token_env", &table.token_env)?, headers(table, environment)?);
    ensure!(
        token.is_none() || headers.iter().all(|header| header.name != "authorization"),
        "`token_env` already sets the Authorization header; keep only one of the two"
    );
    Ok(RemoteServer { url: url.clone(), token, headers, oauth })
}

fn headers(table: &ServerTable, environment: &Environment) -> Result<Vec<Header>> {
    let mut values = Vec::new();
    for (name, value) in &table.headers {
        ensure!(
            !name.trim().eq_ignore_ascii_case("authorization") && !value.contains("${"),
            "`headers` holds plain values; for a secret write headers_env = {{ \"{name}\" = \"NAME_OF_A_VARIABLE\" }}"
        );
        values.push((name, HeaderValue::Plain(value.trim().into())));
    }
    for (name, variable) in &table.headers_env {
        let value = environment.text(variable.trim()).with_context(|| unset("headers_env"))?;
        values.push((name, HeaderValue::Secret(Secret::new(value.trim()))));
    }
    let mut headers: Vec<Header> = Vec::new();
    for (written, value) in values {
        let name: HeaderName =
            written.trim().parse().ok().with_context(|| format!("{written:?} is not a header's name"))?;
        ensure!(!RESERVED_HEADERS.contains(&name.as_str()), "the header {written} is set by the protocol itself");
        ensure!(headers.iter().all(|header| header.name != name), "the header {written} is given twice");
        ensure!(!value.expose().contains(char::is_control), "the value of the header {written} must be one line");
        headers.push(Header { name, value });
    }
    Ok(headers)
}

/// The message does not repeat the name, because people paste the secret itself there.
fn unset(key: &str) -> String {
    format!("`{key}` must name a variable that is set in the environment or in .env")
}

#[cfg(test)]
mod tests;
