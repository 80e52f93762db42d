//! What the requester, the agent and the forge are told of a proposal.

use sayso_core::audit::PublishFailure;
use sayso_core::forge::{FailedCheck, ForgeError, IssueState, PullRequestLink};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::proposal::HoldReason;
use sayso_core::proposal::BranchName;
use sayso_core::request::Request;

use super::card::one_line;
use super::{masked, prose, reason};

/// The most failed checks that are named.
const LISTED: usize = 12;

pub(super) fn held(why: &HoldReason) -> String {
    match why {
        HoldReason::Concern => "no rule covers what it warns of".to_owned(),
        HoldReason::OthersBranch => "no rule covers someone else's branch".to_owned(),
        HoldReason::Words(objection) => format!("of its words: {}", reason::objection(objection)),
        HoldReason::NoRule => "no rule allows this person to push".to_owned(),
    }
}

pub(super) fn failure(why: &PublishFailure) -> String {
    match why {
        PublishFailure::Prohibited(why) => reason::refused(why),
        PublishFailure::Moved => "the branch had moved".to_owned(),
        PublishFailure::Remote => "the remote refused".to_owned(),
        PublishFailure::RepositoryChanged => "the project no longer has that repository".to_owned(),
        PublishFailure::Erased => "its commits were erased from the store".to_owned(),
        PublishFailure::Restored => {
            "the store was restored from a backup, and it may have been published since".to_owned()
        }
    }
}

fn branch(name: &BranchName) -> Text {
    Text::default().code(one_line(name.as_str()))
}

fn said(error: &ForgeError) -> String {
    literal::shorten(&masked(&error.to_string()), 800)
}

pub(crate) fn holding(name: &BranchName) -> Text {
    prose("Publishing ").then(branch(name)).plain(" needs a go-ahead first. I've asked, and will say here how it goes.")
}

pub(crate) fn denied(name: &BranchName) -> Text {
    prose("Publishing ")
        .then(branch(name))
        .plain(" wasn't approved. The work is kept, and can be changed and pushed again.")
}

pub(crate) fn expired(name: &BranchName) -> Text {
    prose("Nobody decided on ").then(branch(name)).plain(" in time. The work is kept, and can be pushed again.")
}

pub(crate) fn not_proposed(names: &[BranchName]) -> Text {
    let names: Vec<_> = names.iter().map(|name| one_line(name.as_str())).collect();
    prose("The turn didn't finish, so its push of ")
        .code(names.join(", "))
        .plain(" wasn't proposed. The work is kept, and can be pushed again.")
}

pub(crate) fn not_published(name: &BranchName, why: &PublishFailure, error: Option<&ForgeError>) -> Text {
    let text = prose("I didn't publish ").then(branch(name));
    match error {
        Some(error) => text.plain(". The work is kept.").block(said(error)),
        None => text.plain(format!(": {}. The work is kept.", failure(why))),
    }
}

pub(crate) fn delayed(name: &BranchName) -> Text {
    prose("I can't reach the repository just now. I'll keep trying to publish ").then(branch(name)).plain(".")
}

pub(crate) fn stuck(name: &BranchName, error: &ForgeError) -> Text {
    prose("Publishing ").then(branch(name)).plain(" keeps failing, and is still being retried:").block(said(error))
}

pub(crate) fn published(name: &BranchName, link: Option<&PullRequestLink>) -> Text {
    let text = prose("I've published ").then(branch(name));
    match link {
        Some(link) => text.plain(format!(". Its pull request: {}", one_line(&link.url))),
        None => text.plain("."),
    }
}

pub(crate) fn no_pull_request(name: &BranchName, error: &ForgeError) -> Text {
    prose("I've published ").then(branch(name)).plain(", but couldn't open its pull request.").block(said(error))
}

pub(crate) fn ended(link: &PullRequestLink, state: IssueState) -> Text {
    Text::default().plain(format!("Pull request #{} was {state}: {}", link.number, one_line(&link.url)))
}

pub(crate) fn checks_failed(link: &PullRequestLink, checks: &[FailedCheck]) -> Text {
    let names: Vec<_> = checks.iter().take(LISTED).map(|check| literal::name(&masked(&check.name))).collect();
    let text = Text::default().plain(format!("Checks failed on pull request #{}: ", link.number));
    text.code(names.join(", ")).plain(format!("\n{}", one_line(&link.url)))
}

/// Tells the agent of failed checks without their names, which are third-party text.
pub(crate) fn checks_failed_for_agent(link: &PullRequestLink) -> String {
    format!("Checks failed on pull request #{}. The tool read_pull_request says which.", link.number)
}

pub(crate) fn unwatched(link: &PullRequestLink) -> Text {
    Text::default().plain(format!("I can no longer read pull request #{}, so I won't report on it.", link.number))
}

/// Ends a pull request's description with who asked for it, and where.
pub(crate) fn signed(body: &str, request: &Request, thread: Option<&str>) -> String {
    let name = literal::name(&request.input.user_message.speaker);
    let name: String = name
        .chars()
        .flat_map(|letter| r"\`*_[]<>&#!~|".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect();
    let place = thread.map(|url| format!(" in [this thread]({url})")).unwrap_or_default();
    format!("{}\n\n---\nRequested by {name}{place}, through Sayso.", body.trim_end())
}
