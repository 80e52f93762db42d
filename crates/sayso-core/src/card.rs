//! A card, and the one way in which it closes.

use crate::approval::{Approver, CardKind, CardQuestion, Choice, Ineligible};
use crate::id::{CardId, FileId, ProjectName};
use crate::origin::Account;
use crate::outbound::Text;
use crate::time::Timestamp;

/// A question put to the approvers, which each of them sees as a message with buttons.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: CardId,
    pub requester: Account,
    pub kind: CardKind,
    /// The project of its request, or `default` if it has none.
    pub project: ProjectName,
    /// What the card shows, and so all that an approval covers.
    pub body: Text,
    /// The files that are sent with each copy, as part of what it shows.
    pub files: Vec<FileId>,
    pub status: CardStatus,
    /// Who approved or denied it.
    pub decider: Option<Account>,
    /// What a closed card shows below its body. It is only for display, and nothing is decided by it.
    pub footer: Text,
    /// What a decided card still asks its decider.
    pub question: Option<CardQuestion>,
    pub raised_at: Timestamp,
    pub expires_at: Timestamp,
    /// When its reminder or its expiry is due, or its question lapses.
    pub due_at: Option<Timestamp>,
}

/// Whether a card still waits, and if not, how it closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum CardStatus {
    Open,
    Approved,
    Denied,
    Expired,
    Withdrawn,
    /// Its row could not be decoded, so it was closed with nothing let through.
    Quarantined,
}

/// What closes a card.
#[derive(Clone, Copy, Debug)]
pub enum CardEnding<'a> {
    Decided(Choice, &'a Account),
    Expired,
    Withdrawn,
}

impl Card {
    pub fn is_open(&self) -> bool {
        self.status == CardStatus::Open
    }

    /// Checks that someone may decide the card.
    pub fn check(&self, approver: &Approver) -> Result<(), Ineligible> {
        self.kind.check(approver, &self.requester)?;
        let is_theirs = approver.has_role_in(&self.project) || approver.deputy_rule_in(&self.project).is_some();
        if is_theirs { Ok(()) } else { Err(Ineligible::OtherProject) }
    }

    /// Returns the card as it is after `ending`, or None if that can't happen to it.
    ///
    /// A card closes only once. It can be decided only before it expires, and only with a button that it offers.
    pub fn closed(&self, ending: CardEnding<'_>, footer: Text, now: Timestamp) -> Option<Self> {
        let has_expired = now >= self.expires_at;
        let (status, decider) = match ending {
            _ if !self.is_open() => return None,
            CardEnding::Decided(choice, _) if has_expired || !self.kind.choices().contains(&choice) => return None,
            CardEnding::Decided(choice, decider) if choice.approves() => (CardStatus::Approved, Some(decider.clone())),
            CardEnding::Decided(_, decider) => (CardStatus::Denied, Some(decider.clone())),
            CardEnding::Expired if has_expired => (CardStatus::Expired, None),
            CardEnding::Expired => return None,
            CardEnding::Withdrawn => (CardStatus::Withdrawn, None),
        };
        Some(Self { status, decider, footer, due_at: None, ..self.clone() })
    }
}

impl CardEnding<'_> {
    /// Returns who approved the card, if it was approved.
    pub fn approver(&self) -> Option<&Account> {
        match self {
            Self::Decided(choice, approver) if choice.approves() => Some(approver),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::id::RequestId;
    use crate::testing::{noon, telegram};
    use crate::time::after;

    #[test]
    fn a_card_closes_once_in_time_and_by_a_button_that_it_offers() {
        let (owner, expires_at) = (telegram("1").account(), after(noon(), Duration::from_secs(60)));
        let open = Card {
            id: CardId::random(),
            requester: telegram("2").account(),
            kind: CardKind::Reply { request: RequestId(1), reply: String::new(), guards: Vec::new() },
            project: ProjectName::default(),
            body: Text::default(),
            files: Vec::new(),
            status: CardStatus::Open,
            decider: None,
            footer: Text::default(),
            question: None,
            raised_at: noon(),
            expires_at,
            due_at: None,
        };
        let tap = |choice| CardEnding::Decided(choice, &owner);
        for (ending, now, expected) in [
            (tap(Choice::Approve), noon(), Some(CardStatus::Approved)),
            (tap(Choice::Deny), noon(), Some(CardStatus::Denied)),
            (tap(Choice::Always), noon(), None),
            (tap(Choice::Approve), expires_at, None),
            (CardEnding::Expired, noon(), None),
            (CardEnding::Expired, expires_at, Some(CardStatus::Expired)),
            (CardEnding::Withdrawn, expires_at, Some(CardStatus::Withdrawn)),
        ] {
            let closed = open.closed(ending, Text::default(), now);
            assert_eq!(closed.as_ref().map(|card| card.status), expected, "{ending:?} at {now}");
            assert!(closed.is_none_or(|card| card.closed(ending, Text::default(), now).is_none()));
        }
    }
}
