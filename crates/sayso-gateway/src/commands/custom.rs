//! Custom commands. Each runs one of the operator's programs with the caller's words as arguments, and with no shell.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::Digest;
use sayso_core::outbound::Text;
use sayso_core::role::Speaker;
use sayso_core::secret::Secret;
use sayso_store::Result;
use tracing::warn;

use super::Commands;
use super::caller::{Answer, Response};
use crate::cancel::enforce::blanket_denial;
use crate::settings::{CustomCommand, MINUTE};
use crate::step::Step;
use crate::wording;
use crate::wording::answer::{self, ProgramFailure};

const MAX_OUTPUT_BYTES: u64 = 100_000;

/// Runs programs for custom commands. The binary supplies it, so that the gateway need not manage processes.
#[async_trait]
pub trait ProgramRunner: Send + Sync {
    /// Runs a program to its end, with no input. Dropping the future kills the program and all that it started.
    async fn run(&self, call: ProgramCall) -> io::Result<ProgramOutput>;
}

/// A program to run, with all that it is given.
#[derive(Clone, Debug)]
pub struct ProgramCall {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// The program's whole environment.
    pub environment: Vec<(String, Secret)>,
    /// The program is killed if it prints more than this.
    pub max_output_bytes: u64,
}

/// How a program ended.
#[derive(Clone, Debug)]
pub enum ProgramOutput {
    Succeeded { stdout: Vec<u8> },
    Failed { status: ExitStatus, stdout: Vec<u8>, stderr_tail: String },
    PrintedTooMuch,
}

/// Records that a custom command runs, and returns the work of running it.
pub(super) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Speaker,
    command: &CustomCommand,
    arguments: &str,
) -> Result<Response> {
    let (account, name) = (caller.origin.account(), command.name.clone());
    // A custom command is work, so a pause or a prohibition of anything stops it.
    if let Some(reason) = blanket_denial(step, caller).await? {
        let prohibited = AuditReason::CommandProhibited { command: name, reason: reason.clone() };
        step.record(AuditEntry::new(AuditEvent::CommandRefused, prohibited).about(&account).under(reason.rule()))
            .await?;
        return Ok(wording::requester::refused(&reason).map_or(Response::Silent, Response::public));
    }
    let Some(words) = split(arguments) else { return Ok(Response::public(answer::unclosed_quote())) };
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(name.clone()));
    step.record(entry.about(&account).of(Digest::of(&words))).await?;

    let about_caller = [("SAYSO_ACCOUNT", account.to_string()), ("SAYSO_ROLE", caller.rights.role.to_string())];
    let about_caller = about_caller.map(|(name, value)| (name.to_owned(), Secret::new(value)));
    let call = ProgramCall {
        program: command.program.clone(),
        arguments: command.arguments.iter().cloned().chain(words).collect(),
        folder: command.folder.clone(),
        environment: command.environment.iter().cloned().chain(about_caller).collect(),
        max_output_bytes: MAX_OUTPUT_BYTES,
    };
    let commands = commands.clone();
    let work = async move {
        Answer::public(tokio::select! {
            biased;
            () = commands.services.sleep(MINUTE) => answer::command_failed(&name, ProgramFailure::TimedOut),
            output = commands.programs.run(call) => describe(&name, output),
        })
    };
    Ok(Response::Later(work.boxed()))
}

/// Renders how a program ended, and logs what the chat is not told.
fn describe(name: &str, output: io::Result<ProgramOutput>) -> Text {
    let printed = |stdout: &[u8]| answer::command_output(name, &String::from_utf8_lossy(stdout));
    match output {
        Ok(ProgramOutput::Succeeded { stdout }) => printed(&stdout),
        Ok(ProgramOutput::Failed { status, stdout, stderr_tail }) => {
            warn!(stderr = ?wording::masked(&stderr_tail), "/{name} ended with {status}");
            let failure = answer::command_failed(name, ProgramFailure::Exited(status));
            if stdout.is_empty() { failure } else { printed(&stdout).line().then(failure) }
        }
        Ok(ProgramOutput::PrintedTooMuch) => {
            answer::command_failed(name, ProgramFailure::PrintedOver(MAX_OUTPUT_BYTES))
        }
        Err(error) => {
            warn!("/{name} could not be run: {error}");
            answer::command_failed(name, ProgramFailure::NotStarted)
        }
    }
}

/// Splits arguments at spaces, except inside double quotation marks of any style. Returns None if one is left open.
fn split(arguments: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    for letter in arguments.chars() {
        match letter {
            '"' | '“' | '”' | '„' => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            _ if letter.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spaces_and_double_quotes_mean_anything() {
        assert_eq!(split("it's  “two words” $(id) #1; \"\"").unwrap(), ["it's", "two words", "$(id)", "#1;", ""]);
        assert_eq!(split("say \"half"), None);
    }
}
