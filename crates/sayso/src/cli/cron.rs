//! `sayso cron`.

use anyhow::{Result, bail, ensure};
use sayso_core::id::JobId;
use sayso_core::literal;
use sayso_core::match_rule::checked_chat;
use sayso_core::origin::Chat;
use sayso_core::schedule::Schedule;
use sayso_core::time::Clock;
use sayso_gateway::admin::{Admin, AdminError, Job, NewJob, PageRequest};

use super::{print, shell_error, store};
use crate::clock::SystemClock;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Add a job that runs as an owner
    Add {
        /// Minute, hour, day, month and weekday, in quotes: "30 9 * * MON-FRI"
        schedule: String,
        /// What the agent is asked each time
        #[arg(required = true)]
        prompt: Vec<String>,
        /// Where it answers, such as telegram:-100500 [default: the terminal chat]
        #[arg(long, value_parser = chat)]
        chat: Option<Chat>,
        #[arg(long, default_value = "UTC")]
        timezone: String,
    },
    /// List every job
    List {
        #[arg(long)]
        json: bool,
    },
    /// Remove a job
    Remove { id: String },
}

pub(super) async fn run(config: &Config, command: Command) -> Result<()> {
    match command {
        Command::Add { schedule, prompt, chat, timezone } => {
            let job = NewJob {
                schedule: Schedule::new(&schedule, &timezone, SystemClock.now())?,
                prompt: prompt.join(" "),
                chat,
            };
            ensure!(!job.prompt.trim().is_empty(), "the prompt is empty");
            ensure!(
                job.chat.is_some() || config.connections.is_empty(),
                "say where the job answers, as in --chat telegram:-100500"
            );
            let services = store::services(config).await?;
            print(describe(&Admin::operator(&services).add_job(job).await.map_err(shell_error)?))
        }
        Command::List { json } => match jobs(config).await? {
            jobs if json => print(serde_json::to_string_pretty(&jobs)?),
            jobs if jobs.is_empty() => print("There are no jobs."),
            jobs => print(jobs.iter().map(describe).collect::<Vec<_>>().join("\n")),
        },
        Command::Remove { id } => {
            store::require(config)?;
            let id = JobId::new(id.trim().to_lowercase());
            match Admin::operator(&store::services(config).await?).remove_job(&id).await {
                Ok(()) => print(format!("Job {id} is removed.")),
                Err(AdminError::Rejected(rejection)) => bail!("{rejection}; `sayso cron list` shows them all"),
                Err(error) => Err(error.into()),
            }
        }
    }
}

/// Lists every job, without creating a store.
async fn jobs(config: &Config) -> Result<Vec<Job>> {
    if !config.has_store() {
        return Ok(Vec::new());
    }
    Ok(Admin::operator(&store::services(config).await?).jobs(PageRequest::ALL).await?.items)
}

fn chat(text: &str) -> Result<Chat> {
    let Chat { platform, id } = text.trim().parse()?;
    Ok(checked_chat(platform, id.as_str())?)
}

fn describe(job: &Job) -> String {
    let (plan, maker) = (&job.plan, &job.plan.stamp.maker);
    let expiry = job.expires_at.map_or_else(String::new, |end| format!(", until {}", end.date_naive()));
    let prompt = literal::reveal(&literal::shorten(&plan.prompt, 100));
    format!(
        "{}  {}, next at {}{expiry}\n          as {} ({}) in {}: {prompt}",
        job.id,
        plan.schedule,
        job.due_at,
        maker.account(),
        plan.stamp.role,
        maker.place()
    )
}
