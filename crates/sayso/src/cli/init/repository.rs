//! Asks for the repository that the agent works on, and tries it.

use std::path::Path;

use anyhow::{Result, ensure};
use sayso_core::forge::ForgeKind;
use sayso_core::id::ProjectName;
use sayso_core::literal;
use sayso_forge::Remote;
use serde_json::Value;

use super::Arguments;
use super::draft::Draft;
use super::interview::{Interview, Token};
use super::work_tree::{WorkTree, base_branch};

const COMMENT: &str =
    "Each conversation gets a sealed checkout of this repository. docs/projects.md has the other keys.
`match` says who may use the project and where. It admits nobody: roles do that.";

/// Adds a project if there is a repository, and returns the token that it may need.
pub(super) fn set_up(
    draft: &mut Draft,
    arguments: &Arguments,
    work_tree: Option<&WorkTree>,
    interview: Interview,
) -> Result<Option<Token>> {
    let address = match &arguments.repository {
        Some(address) => Some(checked(address.trim()).map_err(anyhow::Error::msg)?),
        None if arguments.no_repository => None,
        None => ask_for_address(work_tree, interview)?,
    };
    let Some(address) = address else {
        ensure!(arguments.setup.is_none(), "nothing was written, as --setup needs a --repository");
        return Ok(None);
    };
    let remote = Remote::parse(&address, Path::new("."), None)?;
    // The file reads a relative path from its own folder, which need not be the working one.
    let address = if remote.is_local() { remote.to_string() } else { address };
    let mut keys: Vec<(_, Value)> = vec![("match", ["*", "tui"].into()), ("repository", address.as_str().into())];
    if let Some(branch) = remote.is_local().then(|| base_branch(Path::new(&address))).flatten() {
        eprintln!("Checkouts start from what is committed on {} in {address}.", literal::name(&branch));
        keys.push(("branch", branch.into()));
    }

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

/// Offers the repository that `init` runs in first, since on disk it needs no token.
fn ask_for_address(work_tree: Option<&WorkTree>, interview: Interview) -> Result<Option<String>> {
    enum Choice {
        Known(String),
        Another,
        Nothing,
    }
    let choice = match work_tree {
        Some(work_tree) => {
            let on_disk = "This one, on disk: approved work becomes a branch here".to_owned();
            let mut choices = vec![(Choice::Known(work_tree.top.display().to_string()), on_disk)];
            // An address that holds a password does not pass the check, and so is not shown.
            if let Some(origin) = work_tree.origin().and_then(|address| checked(&address).ok()) {
                choices.push((Choice::Known(origin.clone()), format!("Its origin, for pull requests: {origin}")));
            }
            choices.extend([(Choice::Another, "Another".into()), (Choice::Nothing, "None".into())]);
            interview.choose("The repository that it works on", choices, Some(0))?
        }
        None => interview.confirm("Will it work on a git repository?", false)?.then_some(Choice::Another),
    };
    match choice {
        Some(Choice::Known(address)) => Ok(Some(address)),
        Some(Choice::Another) => interview
            .read("Its address or path, such as https://github.com/acme/shop", "--repository", checked)
            .map(Some),
        Some(Choice::Nothing) | None => Ok(None),
    }
}

fn checked(address: &str) -> Result<String, String> {
    Remote::parse(address, Path::new("."), None).map(|_| address.to_owned()).map_err(|error| error.to_string())
}

/// Names a project after the last part of its repository's address.
fn name_of(address: &str) -> String {
    let last = address.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').rsplit(['/', ':']).next();
    let name: String = last.unwrap_or_default().replace('.', "-");
    ProjectName::parse(&name).filter(|name| !name.is_default()).map_or_else(|| "code".into(), |name| name.to_string())
}
