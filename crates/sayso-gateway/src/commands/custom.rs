//! Custom commands: a program of the operator's, run with the caller's words as its arguments and never by a shell.

use std::io;
use std::process::Stdio;
use std::sync::Arc;

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::Digest;
use sayso_core::outbound::Text;
use sayso_store::Result;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tracing::warn;

use super::Commands;
use super::caller::{Caller, answer_later};
use crate::cancel::enforce::blanket_denial;
use crate::settings::{CustomCommand, MINUTE};
use crate::step::Step;
use crate::wording;

const OUTPUT_BYTES: u64 = 100_000;

pub(super) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &mut Caller,
    command: &CustomCommand,
    arguments: &str,
) -> Result<()> {
    let account = caller.speaker.origin.account();
    // A custom command is work, so a pause or a prohibition of anything stops it.
    if let Some(reason) = blanket_denial(step, &caller.speaker).await? {
        let why = AuditReason::CommandProhibited { command: command.name.clone(), reason: reason.clone() };
        step.record(AuditEntry::new(AuditEvent::CommandRefused, why).about(&account).under(reason.rule())).await?;
        return caller.say(step, wording::requester::refused(&reason).unwrap_or_default()).await;
    }
    let Some(words) = split(arguments) else { return caller.say(step, wording::answer::unclosed_quote()).await };
    step.record(
        AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(command.name.clone()))
            .about(&account)
            .of(Digest::of(&words)),
    )
    .await?;

    let mut program = Command::new(&command.program);
    program.args(&command.arguments).args(words).current_dir(&command.folder).env_clear();
    program.envs(command.environment.iter().map(|(name, value)| (name, value.expose())));
    program.env("SAYSO_ACCOUNT", account.to_string()).env("SAYSO_ROLE", caller.speaker.rights.role.as_str());
    let (name, clock) = (command.name.clone(), commands.clone());
    let work = async move {
        tokio::select! {
            outcome = output(&name, program) => outcome.unwrap_or_else(|error| {
                warn!("/{name} could not be run: {error}");
                wording::answer::command_failed(&name, "it could not be run")
            }),
            () = clock.services.sleep(MINUTE) => wording::answer::command_failed(&name, "it took over a minute"),
        }
    };
    answer_later(commands, step, caller.in_public(), work).await
}

async fn output(name: &str, mut program: Command) -> io::Result<Text> {
    let mut child =
        program.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let (out, err) = tokio::try_join!(read_capped(child.stdout.take()), read_capped(child.stderr.take()))?;
    let status = child.wait().await?;
    if out.len() as u64 > OUTPUT_BYTES {
        return Ok(wording::answer::command_failed(name, &format!("it printed over {OUTPUT_BYTES} bytes")));
    }
    let printed = wording::answer::command_output(name, &String::from_utf8_lossy(&out));
    if status.success() {
        return Ok(printed);
    }
    warn!(stderr = ?wording::masked(&String::from_utf8_lossy(&err)), "/{name} ended with {status}");
    let failure = wording::answer::command_failed(name, &status.to_string());
    Ok(if out.is_empty() { failure } else { printed.line().then(failure) })
}

async fn read_capped(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(OUTPUT_BYTES + 1).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// Splits at spaces, outside double quotation marks of any style. None if one is left open.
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
