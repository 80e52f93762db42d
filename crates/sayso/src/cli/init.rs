//! `sayso init`. It talks on standard error, and prints only the claim code. Nothing is written until all is checked.

mod agent;
mod draft;
mod interview;
mod platforms;
mod repository;
mod work_tree;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use sayso_core::role::OWNER;
use sayso_gateway::admin::Admin;
use url::Url;

use self::agent::AgentName;
use self::draft::Draft;
use self::interview::Interview;
use self::platforms::PlatformName;
use self::work_tree::WorkTree;
use super::print;
use crate::clock::SystemClock;
use crate::config::{Config, FILE_NAME, REPOSITORY_FOLDER, STORE_NAME, default_path, dotenv_beside, web_url};
use crate::environment::Environment;

#[derive(clap::Args)]
#[command(after_help = "A flag answers its question. Tokens and keys are never flags: they are typed unseen, or come \
    from the environment or .env, as TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN, SLACK_BOT_TOKEN, SLACK_APP_TOKEN, \
    OPENAI_API_KEY and ANTHROPIC_API_KEY.")]
pub(super) struct Arguments {
    /// Ask nothing, as when there is no terminal
    #[arg(long)]
    no_input: bool,
    /// Replace the configuration file, and values in .env, without asking
    #[arg(long)]
    force: bool,
    /// Where the bot will be [default: each one whose token is set]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    platform: Vec<PlatformName>,
    /// A provider's model, a coding agent, or echo [default: by the key that is set]
    #[arg(long, ignore_case = true)]
    agent: Option<AgentName>,
    /// The agent's model [default: the provider's usual one, or the only one offered]
    #[arg(long)]
    model: Option<String>,
    /// The model's server, if not the provider's own
    #[arg(long, value_name = "URL", value_parser = web_url)]
    base_url: Option<Url>,
    /// The git repository that the agent works on: an address or a path [default: the one that this runs in]
    #[arg(long)]
    repository: Option<String>,
    /// Give the agent no repository, even if this runs in one
    #[arg(long, conflicts_with_all = ["repository", "setup"])]
    no_repository: bool,
    /// The command that prepares a checkout of it, such as "npm ci"
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Turn the console on, for this machine only
    #[arg(long)]
    console: bool,
    /// Another server for Telegram's API
    #[arg(long, value_name = "URL", value_parser = web_url)]
    telegram_api_url: Option<Url>,
    /// Another server for Discord's API
    #[arg(long, value_name = "URL", value_parser = web_url)]
    discord_api_url: Option<Url>,
    /// Another server for Slack's API
    #[arg(long, value_name = "URL", value_parser = web_url)]
    slack_api_url: Option<Url>,
}

pub(super) async fn run(path: Option<&Path>, arguments: Arguments) -> Result<()> {
    let interview = Interview::new(arguments.no_input);
    // Menus hide the cursor, and would leave it so if Ctrl-C ended the process.
    let outcome = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
        outcome = guide(path, &arguments, interview) => outcome,
    };
    interview.close();
    outcome.map_err(|error| match error.downcast_ref() {
        Some(dialoguer::Error::IO(cause)) if cause.kind() == ErrorKind::Interrupted => anyhow!("interrupted"),
        _ => error,
    })
}

async fn guide(named: Option<&Path>, arguments: &Arguments, interview: Interview) -> Result<()> {
    let may_replace = |what: String| {
        let agreed = arguments.force || interview.confirm(&format!("{what}. Replace it?"), false)?;
        ensure!(agreed, "{what}, so nothing was written; --force replaces it");
        Ok(())
    };
    let work_tree = WorkTree::current();
    let given = named.map_or_else(|| usual_path(work_tree.as_ref()), Into::into);
    let path = std::path::absolute(&given).context("could not tell the working folder")?;
    ensure!(!path.is_dir(), "{} is a folder; name a file, such as {FILE_NAME}", given.display());
    work_tree::refuse_tracked_dotenv(&path)?;
    if path.exists() {
        may_replace(format!("{} exists already", given.display()))?;
    }

    let mut draft = Draft::new(path.clone())?;
    platforms::set_up(&mut draft, arguments, interview).await?;
    agent::set_up(&mut draft, arguments, work_tree.as_ref(), interview).await?;
    offer_console(&mut draft, arguments, interview)?;
    for name in draft.clashes() {
        may_replace(format!(".env holds another {name}"))?;
    }
    let config = draft.config()?;
    let is_in_git = work_tree::ignore(config.folder(), &config.written_files())?;
    draft.save()?;
    eprintln!(
        "\nWrote {}, and kept the tokens in {}, which only you can read.",
        path.display(),
        dotenv_beside(&path).display()
    );
    if is_in_git {
        eprintln!("Git ignores both, and the rest of Sayso's files.");
    }
    for name in draft.overridden() {
        eprintln!("Unset {name} before you start: the environment holds another value, and wins over .env.");
    }

    let is_found = std::path::absolute(default_path()).is_ok_and(|found| found == path);
    let start = if is_found { "sayso".into() } else { format!("sayso --config {}", given.display()) };
    hand_over(&Config::load(&path, Environment::of_process())?, &start).await
}

/// Says where a configuration goes. In a repository it gets a folder of its own, since `.env` there is often the
/// application's. A bot that has already run in the working folder stays there, with its store.
fn usual_path(work_tree: Option<&WorkTree>) -> PathBuf {
    let found = default_path();
    match work_tree.filter(|_| !found.exists() && !Path::new(STORE_NAME).exists()) {
        Some(work_tree) => work_tree.top.join(REPOSITORY_FOLDER).join(FILE_NAME),
        None => found,
    }
}

/// Adds the console on loopback if it is wanted. A script gets it only by the flag, since it opens a port.
fn offer_console(draft: &mut Draft, arguments: &Arguments, interview: Interview) -> Result<()> {
    const URL: &str = "http://localhost:9464";
    let question = "Turn on the console, a web page for cards, rules and costs that only this machine can reach?";
    if arguments.console || interview.confirm(question, interview == Interview::Live)? {
        draft.add_table("console", "`sayso console` prints a link to sign in.", &[("url", URL.into())]);
        eprintln!("The console will be at {URL}. While Sayso runs, `sayso console` prints a link to sign in.");
    }
    Ok(())
}

async fn hand_over(config: &Config, start: &str) -> Result<()> {
    if config.connections.is_empty() {
        eprintln!("\nNow run `{start}`. With no platform it opens a chat in the terminal, where you are the owner.");
        return Ok(());
    }
    let services = config.services(Arc::new(SystemClock)).await?;
    let admin = Admin::operator(&services);
    if let Some(owner) = admin.owners().await?.first() {
        eprintln!("\nNow run `{start}`. The bot's owner is still {owner}.");
        return Ok(());
    }
    let code = admin.new_claim(OWNER).await?;
    eprintln!(
        "\nNow run `{start}`, and send the bot this code in a direct chat to become its owner.\n\
        It is good for ten minutes, as is the one that each start prints until there is an owner:"
    );
    print(&code)?;
    super::claim_link::print(config, &code).await;
    Ok(())
}
