//! Button data: at most 64 bytes that name a card or a command, and grant nothing by themselves.

use std::fmt;
use std::str::FromStr;

use super::{Choice, WizardAnswer};
pub use crate::guardrails::Listing;
use crate::id::{CardId, GroupName, RequestId, RuleId};
use crate::origin::Account;

/// What a button holds. A client can send any, so each is authorised when it is pressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ButtonData {
    Decide(CardId, Choice),
    Answer(CardId, WizardAnswer),
    /// Send me a copy of this card.
    Show(CardId),
    /// The Stop button of a status message.
    Stop(RequestId),
    Shortcut(Shortcut),
}

/// A button on a listing, which stands for a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortcut {
    Cancel(RequestId),
    Revoke(RuleId),
    Admit(Account),
    Page(Listing, u32),
    /// Says whom a name in the tapper's last command stands for. The number is that of the question.
    Pick(u32, Account),
}

impl fmt::Display for ButtonData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decide(card, choice) => write!(f, "decide {card} {choice}"),
            Self::Answer(card, WizardAnswer::Group(group)) => write!(f, "group {card} {group}"),
            Self::Answer(card, pick) => write!(f, "answer {card} {pick}"),
            Self::Show(card) => write!(f, "show {card}"),
            Self::Stop(request) => write!(f, "stop {request}"),
            Self::Shortcut(Shortcut::Cancel(request)) => write!(f, "cancel {request}"),
            Self::Shortcut(Shortcut::Revoke(rule)) => write!(f, "revoke {rule}"),
            Self::Shortcut(Shortcut::Admit(account)) => write!(f, "admit {account}"),
            Self::Shortcut(Shortcut::Pick(question, account)) => write!(f, "pick {question} {account}"),
            Self::Shortcut(Shortcut::Page(listing, page)) => write!(f, "turn {listing} {page}"),
        }
    }
}

/// The error for button data that Sayso did not write.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not one of Sayso's buttons")]
pub struct UnknownButton;

impl FromStr for ButtonData {
    type Err = UnknownButton;

    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        fn read<T: FromStr>(word: &str) -> Result<T, UnknownButton> {
            word.parse().map_err(|_| UnknownButton)
        }
        Ok(match data.splitn(4, ' ').collect::<Vec<_>>().as_slice() {
            ["decide", card, choice] => Self::Decide(CardId::new(*card), read(choice)?),
            ["group", card, group] => Self::Answer(CardId::new(*card), WizardAnswer::Group(GroupName::new(*group))),
            ["answer", card, pick] => Self::Answer(CardId::new(*card), read(pick)?),
            ["show", card] => Self::Show(CardId::new(*card)),
            ["stop", request] => Self::Stop(RequestId(read(request)?)),
            ["cancel", request] => Self::Shortcut(Shortcut::Cancel(RequestId(read(request)?))),
            ["revoke", rule] => Self::Shortcut(Shortcut::Revoke(RuleId::new(*rule))),
            ["admit", account] => Self::Shortcut(Shortcut::Admit(read(account)?)),
            ["pick", question, account] => Self::Shortcut(Shortcut::Pick(read(question)?, read(account)?)),
            ["turn", listing, page] => Self::Shortcut(Shortcut::Page(read(listing)?, read(page)?)),
            _ => return Err(UnknownButton),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn button_data_comes_back_as_it_went_and_fits_every_platform() {
        let card = CardId::random;
        for press in [
            ButtonData::Decide(card(), Choice::AllowTask),
            ButtonData::Answer(card(), WizardAnswer::ThisPerson),
            ButtonData::Answer(card(), WizardAnswer::Group(GroupName::new("g".repeat(32)))),
            ButtonData::Show(card()),
            ButtonData::Stop(RequestId(i64::MAX)),
            ButtonData::Shortcut(Shortcut::Cancel(RequestId(i64::MAX))),
            ButtonData::Shortcut(Shortcut::Revoke(RuleId::random())),
            ButtonData::Shortcut(Shortcut::Admit("discord:18446744073709551615".parse().unwrap())),
            ButtonData::Shortcut(Shortcut::Page(Listing::Pending, 2)),
            ButtonData::Shortcut(Shortcut::Pick(u32::MAX, "discord:18446744073709551615".parse().unwrap())),
        ] {
            let data = press.to_string();
            assert!(data.len() <= 64, "{data}");
            assert_eq!(data.parse(), Ok(press));
        }
        for data in ["", "ok:r1", "decide x", "decide x approve now", "answer x group", "cancel one"] {
            assert_eq!(data.parse::<ButtonData>(), Err(UnknownButton), "{data}");
        }
    }
}
