//! `/project`, which lists the projects that someone may use, or starts afresh in one.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::inbound::Message;
use sayso_core::origin::{Audience, Place};
use sayso_core::role::Speaker;
use sayso_store::Result;

use super::caller::Answer;
use super::session;
use crate::policy::projects;
use crate::step::Step;
use crate::wording;

/// Lists the projects, or with a name in `arguments` moves the speaker to that one.
pub(super) async fn run(step: &mut Step, speaker: &Speaker, message: &Message, arguments: &str) -> Result<Answer> {
    let settings = step.settings.clone();
    let usable: Vec<_> = settings.projects.iter().filter(|project| projects::may_choose(speaker, project)).collect();
    let names: Vec<_> = usable.iter().map(|project| project.name.clone()).collect();
    let typed = arguments.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let name = typed.strip_prefix("project:").unwrap_or(&typed);
    // The answer is the same for a project that the speaker may not use as for one that does not exist.
    let Some(project) = usable.iter().find(|project| project.name.as_str() == name) else {
        let current = projects::place(step, speaker.clone()).await?;
        let current = (!current.is_outside_project).then(|| current.origin.project());
        let words = wording::project::list(&names, current.as_ref(), Some(name).filter(|name| !name.is_empty()));
        // An owner's list names projects that the rest of the chat may not know of.
        let is_for_all = usable.iter().all(|project| project.covers_chat(speaker));
        return Ok(if is_for_all { Answer::public(words) } else { Answer::private(words) });
    };

    let here = speaker.origin.place();
    // Where each new message opens a thread, a command that does so is meant for the whole chat.
    let opens_thread = step.capabilities(&speaker.origin).opens_thread(&here, message.id.as_ref());
    let place = if opens_thread { Place::from(here.chat) } else { here };
    projects::choose(step, speaker, &place, &project.name).await?;
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::ProjectChosen(project.name.clone()));
    step.record(AuditEntry { chat: Some(place.chat), ..entry.about(&speaker.origin.account()) }).await?;

    let words = if speaker.rights.is_owner() && speaker.origin.audience() == Audience::Shared {
        wording::project::chosen_for_all(project, speaker)
    } else {
        wording::project::chosen(&project.name)
    };
    Ok(Answer::public(words.line().then(session::restart(step, &projects::enter(speaker.clone(), project)).await?)))
}
