//! Asks for the repository that the agent works on, and tries it.

use std::path::Path;

use anyhow::Result;
use sayso_core::forge::ForgeKind;
use sayso_core::id::ProjectName;
use sayso_forge::Remote;
use serde_json::Value;

use super::Arguments;
use super::draft::Draft;
use super::interview::{Interview, Token};

const COMMENT: &str =
    "Each conversation gets a sealed checkout of this repository. docs/projects.md has the other keys.
`match` says who may use the project and where. It admits nobody: roles do that.";

/// Adds a project if there is a repository, and returns the token that it may need.
pub(super) fn set_up(draft: &mut Draft, arguments: &Arguments, interview: Interview) -> Result<Option<Token>> {
    let check = |address: &str| {
        Remote::parse(address, Path::new("."), None).map(|_| address.to_owned()).map_err(|error| error.to_string())
    };
    let address = match &arguments.repository {
        Some(address) => check(address.trim()).map_err(anyhow::Error::msg)?,
        None if interview.confirm("Will it work on a git repository?", false)? => {
            interview.read("Its address or path, such as https://github.com/acme/shop", "--repository", check)?
        }
        None => return Ok(None),
    };
    let remote = Remote::parse(&address, Path::new("."), None)?;
    // The file reads a relative path from its own folder, which need not be the working one.
    let address = if remote.is_local() { std::path::absolute(&address)?.display().to_string() } else { address };
    let mut keys: Vec<(_, Value)> = vec![("match", ["*", "tui"].into()), ("repository", address.as_str().into())];

    let variable = match remote.forge_kind() {
        Some(ForgeKind::GitHub) => "GITHUB_TOKEN",
        Some(ForgeKind::GitLab) => "GITLAB_TOKEN",
        Some(ForgeKind::Gitea) => "GITEA_TOKEN",
        None => "REPOSITORY_TOKEN",
    };
    let token =
        (!remote.is_local()).then_some((variable, "A token that may push and open pull requests, if it needs one"));
    if let Some(token) = token {
        interview.token(draft, token, false)?;
        keys.extend(draft.is_chosen(variable).then(|| ("token_env", variable.into())));
    }
    let setup = match &arguments.setup {
        None if interview.confirm("Does a checkout need a command first, such as `npm ci`?", false)? => {
            Some(interview.read("That command", "--setup", |command| Ok(command.to_owned()))?)
        }
        given => given.clone(),
    };
    keys.extend(setup.map(|command| ("setup", command.into())));
    draft.add_table(&format!("projects.{}", name_of(&address)), COMMENT, &keys);
    Ok(token.filter(|_| draft.is_chosen(variable)))
}

/// Names a project after the last part of its repository's address.
fn name_of(address: &str) -> String {
    let last = address.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').rsplit(['/', ':']).next();
    let name: String = last.unwrap_or_default().replace('.', "-");
    ProjectName::parse(&name).filter(|name| !name.is_default()).map_or_else(|| "code".into(), |name| name.to_string())
}
