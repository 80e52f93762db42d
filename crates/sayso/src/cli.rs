//! The command line.

mod audit;
mod claim_link;
mod console;
mod cron;
mod demo;
mod doctor;
mod guardrails;
mod health;
mod init;
mod mcp;
mod run;
mod store;
mod table;
mod usage;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use sayso_core::match_rule::checked_account;
use sayso_core::origin::Account;
use sayso_core::role::OWNER;
use sayso_gateway::admin::{Admin, AdminError};
use sayso_sandbox::launcher;

use crate::config::{Config, default_path, dotenv_beside};
use crate::environment::{Environment, restart_with_network_variables};
use crate::wiring::{Console, install_crypto};

/// What a PreToolUse hook exits with to block a call. Any other failure would let the call run.
const HOOK_DENIES: u8 = 2;

/// Share an AI agent on Slack, Discord and Telegram. Nothing happens for other people without your say-so.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file [default: sayso.toml, or else the git repository's .sayso/sayso.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway; with no platform token, open the terminal chat [default]
    Run,
    /// Run the gateway with the terminal chat attached
    Chat,
    /// Try a checkout, a push and its card in a sample repository, with no key
    Demo,
    /// Set Sayso up: tokens, agent, sayso.toml, .env and the owner's claim code
    Init(Box<init::Arguments>),
    /// Check the set-up, and give the fix for each finding. Exits 1 on an error
    Doctor {
        /// Print an array of objects
        #[arg(long)]
        json: bool,
    },
    /// See and change who may do what, in the words of /guardrails
    Guardrails(guardrails::Arguments),
    /// Print a single-use link that signs you in to the console
    Console(console::Arguments),
    /// Hand out roles
    #[command(subcommand)]
    Role(Role),
    /// Schedule prompts
    #[command(subcommand)]
    Cron(cron::Command),
    /// Log in to tool servers, and list their tools
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Show the record of decisions
    Audit(audit::Arguments),
    /// Show requests, tokens and cost, by person and project
    Usage(usage::Arguments),
    /// Write a consistent copy of the store, while the gateway runs or not
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Copy a SQLite store, whole, into the empty PostgreSQL store that [store] url names
    CopyStore {
        /// The SQLite file, such as sayso.db. No gateway may be running on it
        from: PathBuf,
    },
    /// Erase all that one person wrote, and end their requests and jobs. Audit rows stay
    Erase {
        /// Such as telegram:42
        #[arg(value_parser = account)]
        person: Account,
    },
    /// Ask the running gateway's /healthz, and exit 1 unless all is well
    Health {
        /// Ask /readyz, which also needs every platform to be delivering
        #[arg(long)]
        ready: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Put a coding agent's tool call to the gate: exit 0 allows it, and 2 denies it
    Hook {
        /// The session's token, which the gateway gives to the agent
        #[arg(long)]
        token: String,
    },
}

#[derive(Subcommand)]
enum Role {
    /// Print a single-use code that gives a role to whoever sends it to the bot in a direct chat
    Claim {
        #[arg(long = "as", value_name = "ROLE", default_value = OWNER)]
        role: String,
    },
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == launcher::SUBCOMMAND) {
        return launcher::main();
    }
    let arguments = Arguments::parse();
    let failure = if matches!(arguments.command, Some(Command::Hook { .. })) {
        ExitCode::from(HOOK_DENIES)
    } else {
        ExitCode::FAILURE
    };
    let is_gateway = matches!(arguments.command, None | Some(Command::Run));
    install_crypto();
    // One thread is enough for work that is nearly all waiting, and it is the quickest to wake.
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(arguments));
            // A read of standard input may be pending, and would never end.
            runtime.shutdown_background();
            outcome
        });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "sayso: {error:#}");
            if is_gateway && run::is_temporary(&error) { ExitCode::from(run::TEMPORARY_FAILURE) } else { failure }
        }
    }
}

async fn dispatch(Arguments { config, command }: Arguments) -> Result<()> {
    if !matches!(command, Some(Command::Hook { .. })) {
        let file = std::path::absolute(config.clone().unwrap_or_else(default_path))?;
        restart_with_network_variables(&dotenv_beside(&file))?;
    }
    let load = || load(config.as_deref());
    match command.unwrap_or(Command::Run) {
        Command::Run => run::run(&load()?, Console::Detached).await,
        Command::Chat => run::run(&load()?, Console::Attached).await,
        Command::Demo => demo::run().await,
        Command::Init(arguments) => init::run(config.as_deref(), *arguments).await,
        Command::Doctor { json } => doctor::run(load(), json).await,
        Command::Health { ready } => health::run(&load()?, ready).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sayso", &mut script);
            print(String::from_utf8_lossy(&script).trim_end())
        }
        Command::Guardrails(arguments) => guardrails::run(&load()?, arguments).await,
        Command::Console(arguments) => console::run(&load()?, arguments).await,
        Command::Cron(command) => cron::run(&load()?, command).await,
        Command::Mcp(command) => mcp::run(&load()?, command).await,
        Command::Audit(arguments) => audit::run(&load()?, arguments).await,
        Command::Usage(arguments) => usage::run(&load()?, arguments).await,
        Command::Role(Role::Claim { role }) => {
            let config = load()?;
            let services = store::services(&config).await?;
            let code = Admin::operator(&services).new_claim(&role).await.map_err(shell_error)?;
            eprintln!(
                "Send this to the bot in a direct chat within ten minutes. It works once, and gives the role {role}:"
            );
            print(&code)?;
            claim_link::print(&config, &code).await;
            Ok(())
        }
        Command::Backup { file } => store::back_up(&load()?, &file).await,
        Command::CopyStore { from } => store::copy(&load()?, from).await,
        Command::Erase { person } => store::erase(&load()?, &person).await,
        Command::Hook { token } => Ok(sayso_agent::hook(&token, tokio::io::stdin(), &crate::wiring::tls()).await?),
    }
}

fn load(path: Option<&Path>) -> Result<Config> {
    if let Some(path) = path {
        ensure!(path.is_file(), "there is no configuration file at {}", path.display());
    }
    Config::load(&path.map_or_else(default_path, Into::into), Environment::of_process())
}

/// Turns a failed operation into an error whose commands are spelt as they are typed in a shell.
fn shell_error(error: AdminError) -> anyhow::Error {
    error
        .into_rejection()
        .map_or_else(Into::into, |rejection| anyhow!(guardrails::for_the_shell(&rejection.describe())))
}

fn account(text: &str) -> Result<Account> {
    let Account { platform, user } = text.trim().parse()?;
    Ok(checked_account(platform, user.as_str())?)
}

fn print(line: impl Display) -> Result<()> {
    match std::io::stdout().write_all(format!("{line}\n").as_bytes()) {
        // As when piped into `head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
