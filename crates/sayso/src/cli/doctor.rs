//! `sayso doctor`. It posts nothing, and creates no store or workspace.

mod records;
mod roles;

use std::os::unix::fs::PermissionsExt;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use sayso_agent::ModelJudge;
use sayso_core::adapter::{Fault, Finding};
use sayso_core::judge::{Fitness, Judge, JudgeError};
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::secret::Secrets;
use sayso_gateway::admin::{Admin, JudgeExam};
use serde::Serialize;

use self::records::Records;
use super::print;
use crate::config::{Config, Connection, dotenv_beside};
use crate::wiring::tls;

#[derive(Serialize)]
struct Line {
    check: String,
    #[serde(flatten)]
    finding: Finding,
}

pub(super) async fn run(config: Result<Config>, json: bool) -> Result<()> {
    let (checks, secrets) = match config {
        Ok(config) => (examine(&config).await, config.settings.secrets),
        Err(cause) => {
            let fix = "Correct that, and run this again: nothing else can be checked until the configuration loads.";
            (vec![("configuration".into(), vec![error(format!("{cause:#}"), fix)])], Secrets::default())
        }
    };
    let lines = checks
        .into_iter()
        .flat_map(|(check, findings)| findings.into_iter().map(move |finding| Line { check: check.clone(), finding }));
    let lines: Vec<_> = lines.collect();
    print(secrets.hide(if json { serde_json::to_string_pretty(&lines)? } else { report(&lines) }))?;
    let errors = lines.iter().filter(|line| is_error(&line.finding)).count();
    ensure!(errors == 0, "{errors} of these {}", if errors == 1 { "is an error" } else { "are errors" });
    Ok(())
}

/// The findings under each heading. The store comes first, as it says who the approvers are.
async fn examine(config: &Config) -> Vec<(String, Vec<Finding>)> {
    let (records, store) = records::read(config).await;
    let platforms = config
        .connections
        .iter()
        .map(async |connection| (connection.platform().to_string(), platform(connection, &records.approvers).await));
    let extractor = sayso_agent::Extractor::new(config.transcription.clone(), tls());
    let (platforms, projects, judge, voice) =
        tokio::join!(join_all(platforms), projects(config), judge(config, &records), extractor.diagnose());
    let roles = roles::examine(&config.settings, &config.platforms(), &records);
    let own = [("configuration", configuration(config)), ("store", store), ("roles", roles)];
    let named = |(check, findings): (&str, _)| (check.to_owned(), findings);
    own.map(named)
        .into_iter()
        .chain(platforms)
        .chain(projects)
        .chain([("judge", judge), ("transcription", Vec::from_iter(voice))].map(named))
        .collect()
}

fn configuration(config: &Config) -> Vec<Finding> {
    let path = config.path.display();
    let mut findings = vec![match config.path.exists() {
        true => ok(format!("{path} loads.")),
        false => ok(format!("There is no {path}, so every setting is at its default.")),
    }];
    if config.connections.is_empty() {
        findings.push(warning(
            "No platform is on, so there is only the terminal chat.",
            "Run `sayso init`, or put TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN or Slack's two tokens in .env.",
        ));
    }
    let dotenv = dotenv_beside(&config.path);
    if dotenv.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o006 != 0) {
        let dotenv = dotenv.display();
        findings
            .push(warning(format!("{dotenv} is open to this machine's other users."), format!("chmod 600 {dotenv}")));
    }
    findings.extend(config.warnings.iter().cloned().map(Finding::Warning));
    findings.extend(crate::tls::diagnose());
    findings
}

async fn platform(connection: &Connection, approvers: &[Account]) -> Vec<Finding> {
    let here = approvers.iter().filter(|approver| approver.platform == connection.platform());
    connection.adapter().diagnose(&here.map(|approver| approver.user.clone()).collect::<Vec<_>>()).await
}

/// Tries out each project, and returns its findings under a heading.
pub(super) async fn projects(config: &Config) -> Vec<(String, Vec<Finding>)> {
    let failed = |cause| vec![("agent".into(), vec![error(format!("{cause:#}."), "Check [agent] and [projects].")])];
    crate::projects::diagnose(config).await.unwrap_or_else(failed)
}

async fn judge(config: &Config, records: &Records) -> Vec<Finding> {
    const REPLACE: &str = "Name a stronger model under [judge], or write enabled = false there.";
    let Some(model) = config.agents.judge.clone() else {
        return vec![ok("There is no judge, so grants in words cover nothing.")];
    };
    let judge = ModelJudge::new(model, tls());
    let mut findings = judge.diagnose().await;
    if findings.iter().any(is_error) {
        return findings;
    }
    // The store keeps the result, so that a model sits the exam once.
    let fitness = match &records.services {
        Some(services) => match Admin::operator(services).judge_exam().await {
            Ok(JudgeExam::NoJudge) => None,
            Ok(JudgeExam::Taken(fitness)) => Some(Ok(fitness)),
            Ok(JudgeExam::CouldNotBeHeld(cause)) => Some(Err(cause)),
            Err(cause) => Some(Err(JudgeError(cause.to_string()))),
        },
        None => Some(judge.take_exam(&sayso_core::usage::Unmetered).await),
    };
    findings.extend(fitness.map(|fitness| match fitness {
        Ok(Fitness::Fit) => ok("It has passed its exam."),
        Ok(Fitness::Unfit(why)) => warning(
            format!("It failed its exam ({why}), so it is not used, and grants in words cover nothing."),
            REPLACE,
        ),
        Err(cause) => error(format!("Its exam could not be held: {cause}."), REPLACE),
    }));
    findings
}

fn report(lines: &[Line]) -> String {
    let section = |lines: &[Line]| {
        let heading = lines.first().map(|line| line.check.clone());
        heading.into_iter().chain(lines.iter().map(|line| describe(&line.finding))).collect::<Vec<_>>().join("\n")
    };
    lines.chunk_by(|one, next| one.check == next.check).map(section).collect::<Vec<_>>().join("\n")
}

/// Findings repeat what servers said, so nothing in them may steer the terminal.
pub(super) fn describe(finding: &Finding) -> String {
    let (level, text) = match finding {
        Finding::Ok { detail } => ("ok", detail.clone()),
        Finding::Warning(Fault { cause, fix }) => ("warning", format!("{cause}\nFix: {fix}")),
        Finding::Error(Fault { cause, fix }) => ("ERROR", format!("{cause}\nFix: {fix}")),
    };
    format!("  {level:9}{}", literal::reveal(&text).replace('\n', &format!("\n{:11}", "")))
}

pub(super) fn is_error(finding: &Finding) -> bool {
    matches!(finding, Finding::Error(_))
}

fn ok(detail: impl Into<String>) -> Finding {
    Finding::Ok { detail: detail.into() }
}

fn warning(cause: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Warning(Fault::new(cause, fix))
}

fn error(cause: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Error(Fault::new(cause, fix))
}
