//! Places a person in a project: the one that was chosen where they speak, or else the first that fits.

use sayso_core::id::ProjectName;
use sayso_core::origin::{Audience, Place, SessionOrigin};
use sayso_core::project::Project;
use sayso_core::request::Conversation;
use sayso_core::role::Speaker;
use sayso_store::{Readable, Result, StateKey};

use crate::step::Step;

/// Returns the conversation that a request from this origin would join.
pub(crate) async fn conversation_at(step: &mut Step, origin: &SessionOrigin) -> Result<Conversation> {
    let speaker = step.speaker(origin).await?;
    let placed = place(step, speaker).await?.origin;
    step.tx.current_conversation(placed.conversation_id()).await
}

/// Returns the speaker as they are in the project of the place where they speak.
pub(crate) async fn place(step: &mut Step<impl Readable>, speaker: Speaker) -> Result<Speaker> {
    let settings = step.settings.clone();
    if !settings.projects.are_configured() {
        return Ok(speaker);
    }
    let (here, account) = (speaker.origin.place(), speaker.origin.account());
    let chat = here.thread.is_some().then(|| Place::from(here.chat.clone()));
    let stored = |name: Option<String>| settings.projects.get(&ProjectName::new(name?));
    for place in [here].iter().chain(&chat) {
        let own = stored(step.tx.get_state(StateKey::OwnProject(place, &account)).await?);
        // The configuration may have changed since, so a person's own choice is checked again.
        let chosen = match own.filter(|project| project.covers_chat(&speaker)) {
            Some(project) => Some(project),
            None => stored(step.tx.get_state(StateKey::Project(place)).await?),
        };
        if let Some(project) = chosen {
            return Ok(enter(speaker, project));
        }
    }
    let project = settings.projects.route(&speaker);
    Ok(enter(speaker, project))
}

/// Returns the speaker as they are in a project.
pub(crate) fn enter(speaker: Speaker, project: &Project) -> Speaker {
    let is_outside_project = !project.is_open_to(&speaker);
    Speaker { origin: speaker.origin.placed_in(&project.name, project.has_repository), is_outside_project, ..speaker }
}

/// Returns whether the speaker may choose a project where they are. Only an owner may bring one into a shared chat
/// that its `match` does not cover.
pub(crate) fn may_choose(speaker: &Speaker, project: &Project) -> bool {
    speaker.rights.is_owner() || (project.is_open_to(speaker) && project.covers_chat(speaker))
}

/// Stores a choice of project for a place. In a shared one, an owner chooses for all, and anyone else for themselves.
pub(crate) async fn choose(step: &mut Step, speaker: &Speaker, place: &Place, project: &ProjectName) -> Result<()> {
    let account = speaker.origin.account();
    let own = StateKey::OwnProject(place, &account);
    if speaker.rights.is_owner() || speaker.origin.audience() == Audience::Direct {
        step.tx.clear_state(own).await?;
        step.tx.set_state(StateKey::Project(place), project.as_str()).await?;
    } else {
        step.tx.set_state(own, project.as_str()).await?;
    }
    Ok(())
}
