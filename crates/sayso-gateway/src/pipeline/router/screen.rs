//! Drops guests and bots by the batch, with at most one read and no write.

use sayso_core::adapter::Disposition;
use sayso_core::claim::ClaimCode;
use sayso_core::command::CommandLine;
use sayso_core::inbound::{Author, AuthorKind, Inbound, Message};
use sayso_core::origin::SessionOrigin;
use sayso_core::permission::Permission;
use sayso_core::role::StoredProfile;
use sayso_store::{DropCause, Result};

use super::Router;
use crate::settings::{Guests, Settings};

/// Marks the events that can be dropped at once. `Admitted` means only that the event needs a closer look.
pub(super) async fn screen(router: &Router, events: &[Inbound]) -> Result<Vec<Disposition>> {
    let settings = router.services.settings();
    let unknown_senders: Vec<_> = events.iter().map(|event| unknown_sender(&settings, event)).collect();
    let senders: Vec<_> = unknown_senders.iter().flatten().map(|(origin, _)| *origin).collect();
    let (accounts, chats) = match senders.is_empty() {
        true => Default::default(),
        false => router.services.store.read().await.known_senders(&senders).await?,
    };

    let now = router.services.clock.now();
    // A command, a tap or a claim may let in someone who speaks later in the same batch.
    let mut roles_may_change = false;
    let dispositions = events.iter().zip(unknown_senders).map(|(event, unknown_sender)| {
        let dropped = match (event, unknown_sender) {
            (Inbound::Message(message), _) if message.author.kind != AuthorKind::Human => {
                let cause = if message.author.kind == AuthorKind::Bot { DropCause::Bot } else { DropCause::Anonymous };
                Some((&message.origin, &message.author, cause))
            }
            (_, Some((origin, author))) if !roles_may_change => {
                let is_known = accounts.contains(&origin.account()) || chats.contains(&origin.chat());
                (!is_known).then_some((origin, author, DropCause::Guest))
            }
            _ => None,
        };
        let Some((origin, author, cause)) = dropped else {
            roles_may_change |= match event {
                Inbound::Message(message) => may_change_roles(message),
                Inbound::Tap(_) | Inbound::ChatMoved { .. } => true,
            };
            return Disposition::Admitted;
        };
        router.drops.record_with_cause(origin, author, cause, now);
        Disposition::Dropped
    });
    Ok(dispositions.collect())
}

/// Returns the sender, if the configuration gives them no role and nothing else lets the event through.
fn unknown_sender<'a>(settings: &Settings, event: &'a Inbound) -> Option<(&'a SessionOrigin, &'a Author)> {
    let (origin, author, may_answer_a_card) = match event {
        Inbound::Message(message) if ClaimCode::find(&message.content.text).is_some() => return None,
        Inbound::Message(message) if settings.guests == Guests::Ask && settings.engagement.is_called(message) => {
            return None;
        }
        Inbound::Message(message) => (&message.origin, &message.author, message.reply_to.is_some()),
        Inbound::Tap(tap) => (&tap.origin, &tap.author, true),
        Inbound::ChatMoved { .. } => return None,
    };
    let unknown = StoredProfile::default();
    let decides = || settings.roles.by_name(&origin.account(), &unknown).has(&Permission::APPROVAL_DECIDE);
    (!(settings.roles.resolve(origin, &unknown).is_admitted() || may_answer_a_card && decides()))
        .then_some((origin, author))
}

fn may_change_roles(message: &Message) -> bool {
    CommandLine::parse(&message.content.text).is_some() || ClaimCode::find(&message.content.text).is_some()
}
