//! A proposal's card, and what the requester, the agent and the forge are told of it.

use sayso_core::audit::PublishFailure;
use sayso_core::forge::{FailedCheck, ForgeError, IssueState, PullRequestLink};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::proposal::HoldReason;
use sayso_core::proposal::{BranchName, BranchUpdate, Concern, FileChange, FileKind, LineCounts, Proposal};
use sayso_core::request::Request;
use sayso_store::ProposalContent;

use super::{card, count, masked, prose, reason};

/// The most concerns, commits or files that a card lists. The file beside it has them all.
const LISTED: usize = 12;
const LONGEST_INLINE_DIFF: usize = 1_500;
const LONGEST_LINE: usize = 100;

/// A proposal's card, with the text of a file that holds whatever the card has no room for.
pub(crate) struct ProposalCard {
    pub(crate) body: Text,
    pub(crate) file: Option<String>,
}

pub(crate) fn card(request: &Request, content: &ProposalContent, why: &HoldReason) -> ProposalCard {
    let ProposalContent { facts, pull_request } = content;
    let mut body = Text::default();
    for concern in facts.concerns.iter().take(LISTED) {
        body = body.plain("⚠ ").then(warning(concern)).plain("\n");
    }
    if let Some(more) = facts.concerns.len().checked_sub(LISTED).filter(|more| *more > 0) {
        body = body.plain(format!("⚠ The file has {}.\n", count(more, "more warning")));
    }
    body = body.then(card::lead(request)).then(effect(facts));
    let asked = literal::shorten(&masked(&request.input.user_message.content.text), 300);
    if !asked.is_empty() {
        body = body.plain("They asked:").block(asked);
    }
    if let Some(text) = pull_request {
        body = body.plain("Draft pull request into ").code(line(facts.base.as_str())).plain(":");
        body = body.block(masked(format!("{}\n\n{}", text.title, text.body).trim()));
    }
    let commits: Vec<_> =
        facts.commits.iter().map(|commit| format!("{:.7} {}", commit.id, masked(&commit.message))).collect();
    let files: Vec<_> = facts.files.iter().map(file).collect();
    let mut is_whole = facts.concerns.len() <= LISTED;
    for (noun, items) in [("commit", &commits), ("file", &files)].into_iter().filter(|(_, items)| !items.is_empty()) {
        let first_line = |item: &String| literal::shorten(item.lines().next().unwrap_or_default(), LONGEST_LINE);
        let mut shown: Vec<_> = items.iter().take(LISTED).map(first_line).collect();
        is_whole &= shown == *items;
        shown.extend(items.get(LISTED).map(|_| format!("… and {} more", items.len() - LISTED)));
        body = body.plain(format!("{}:", count(items.len(), noun))).block(shown.join("\n"));
    }
    let diff = masked(&facts.diff);
    if diff.len() > LONGEST_INLINE_DIFF {
        is_whole = false;
    } else if !diff.is_empty() {
        body = body.block(diff.trim_end());
    }
    let file = (!is_whole).then(|| {
        let warnings: Vec<_> = facts.concerns.iter().map(|concern| warning(concern).to_string()).collect();
        let notes = [warnings.join("\n"), commits.join("\n\n"), files.join("\n")].join("\n\n");
        // Each note is marked, so that no commit message can pass for a part of the diff.
        notes.trim().lines().map(|line| format!("# {line}\n")).collect::<String>() + "\n" + &diff
    });
    if file.is_some() {
        body = body.plain("The file beside this card has the whole diff and every commit message.\n");
    }
    ProposalCard { body: body.then(card::held_because(request, &held_in_full(why))), file }
}

fn effect(facts: &Proposal) -> Text {
    let branch = || Text::default().code(line(facts.branch.as_str()));
    let words = match facts.update {
        _ if facts.previous.as_ref() == Some(&facts.tip) => prose(" would set the pull request of ").then(branch()),
        BranchUpdate::Creates => prose(" would publish the new branch ").then(branch()),
        BranchUpdate::ExtendsOwn => prose(" would add to their branch ").then(branch()),
        BranchUpdate::RewritesOwn => prose(" would rewrite their branch ").then(branch()),
        BranchUpdate::ExtendsOthers => prose(" would add to ").bold("someone else's").plain(" branch ").then(branch()),
    };
    words.plain(", at ").code(format!("{:.7}", facts.tip)).plain(".\n")
}

fn warning(concern: &Concern) -> Text {
    match concern {
        Concern::Secret { commit, path } => {
            let text = Text::default().bold("Seems to hold a secret").plain(": commit ").code(format!("{commit:.7}"));
            match path {
                Some(path) => text.plain(", in ").code(line(path)),
                None => text.plain(", in its message"),
            }
        }
        Concern::Ci { path } => Text::default().bold("Changes CI").plain(": ").code(line(path)),
        Concern::AgentInstructions { path } => {
            Text::default().bold("Changes agent instructions").plain(": ").code(line(path))
        }
        Concern::DropsOthersCommits => Text::default().bold("Drops commits that someone else added to the branch"),
        Concern::TooLargeToCheck => Text::default().bold("Too large to show whole, or to scan for secrets"),
    }
}

fn file(change: &FileChange) -> String {
    let kind = |kind| match kind {
        FileKind::Regular => "file",
        FileKind::Executable => "executable",
        FileKind::Symlink => "symbolic link",
        FileKind::Submodule => "submodule",
    };
    let mut notes = vec![match change.lines {
        Some(LineCounts { added, removed }) => format!("+{added} −{removed}"),
        None => "binary".to_owned(),
    }];
    notes.extend(match (change.before, change.after) {
        (None, Some(after)) => Some(format!("new {}", kind(after))),
        (Some(_), None) => Some("deleted".to_owned()),
        (Some(before), Some(after)) if before != after => Some(format!("{} becomes {}", kind(before), kind(after))),
        (_, Some(after @ (FileKind::Symlink | FileKind::Submodule))) => Some(kind(after).to_owned()),
        _ => None,
    });
    notes.extend(change.renamed_from.as_ref().map(|old| format!("was {}", line(old))));
    format!("{} ({})", line(&change.path), notes.join(", "))
}

/// Makes a name from the sandbox or the forge safe to show on one line.
fn line(name: &str) -> String {
    masked(name).replace('\n', "⟨U+000A⟩")
}

fn held_in_full(why: &HoldReason) -> String {
    match why {
        HoldReason::Words(objection) => format!("of its words: {}", card::objection_in_full(objection)),
        _ => held(why),
    }
}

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
    Text::default().code(line(name.as_str()))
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
    let names: Vec<_> = names.iter().map(|name| line(name.as_str())).collect();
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
        Some(link) => text.plain(format!(". Its pull request: {}", line(&link.url))),
        None => text.plain("."),
    }
}

pub(crate) fn no_pull_request(name: &BranchName, error: &ForgeError) -> Text {
    prose("I've published ").then(branch(name)).plain(", but couldn't open its pull request.").block(said(error))
}

pub(crate) fn ended(link: &PullRequestLink, state: IssueState) -> Text {
    Text::default().plain(format!("Pull request #{} was {state}: {}", link.number, line(&link.url)))
}

pub(crate) fn checks_failed(link: &PullRequestLink, checks: &[FailedCheck]) -> Text {
    let names: Vec<_> = checks.iter().take(LISTED).map(|check| literal::name(&masked(&check.name))).collect();
    let text = Text::default().plain(format!("Checks failed on pull request #{}: ", link.number));
    text.code(names.join(", ")).plain(format!("\n{}", line(&link.url)))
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
