//! The checks that come before any command: its caller's rate, and their right to it.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::command::Invocation;
use sayso_core::origin::Audience;
use sayso_core::permission::Permission;
use sayso_core::role::Speaker;
use sayso_store::{RateLimitKey, Result};

use super::caller::Response;
use super::registry::Command;
use crate::settings::MINUTE;
use crate::step::Step;
use crate::wording;

/// The limit for each guarded person. Every command is answered, and a chat's share of the outbox is small.
const COMMANDS_PER_MINUTE: u32 = 30;
/// The limit in shared chats, where some platforms let a bot post only twenty times a minute.
const SHARED_COMMANDS_PER_MINUTE: u32 = 6;

/// Counts a command against its caller's rate, and returns the response if they are over it. They are told only once.
pub(super) async fn check_rate(step: &mut Step, caller: &Speaker) -> Result<Option<Response>> {
    let account = &caller.origin.account();
    let (key, limit) = match caller.origin.audience() {
        _ if !caller.rights.is_guarded() => return Ok(None),
        Audience::Shared if !caller.rights.has(&Permission::SESSION_ADMIN) => {
            (RateLimitKey::CommandInPublic(account), SHARED_COMMANDS_PER_MINUTE)
        }
        _ => (RateLimitKey::Command(account), COMMANDS_PER_MINUTE),
    };
    Ok(match step.tx.count_hit(key, MINUTE, step.now).await? {
        count if count <= limit => None,
        count if count == limit + 1 => Some(Response::public(wording::answer::too_many_commands(limit))),
        _ => Some(Response::Silent),
    })
}

/// Puts a command to the command gate. If the gate refuses it, this records that and returns the response.
pub(super) async fn check_rights(
    step: &mut Step,
    caller: &Speaker,
    command: Command<'_>,
    invocation: Invocation,
) -> Result<Option<Response>> {
    let Err(reason) = step.settings.commands.check(caller, &command.requirement(), invocation) else { return Ok(None) };
    let command = command.info().name;
    let words = wording::answer::command_refused(&command, &reason);
    let entry = AuditEntry::new(AuditEvent::CommandRefused, AuditReason::CommandRefused { command, reason });
    step.record(entry.about(&caller.origin.account())).await?;
    Ok(Some(Response::public(words)))
}
