//! What chat says about the console, and the text that the admin API gives it.

use sayso_core::console::{ConsoleUrl, LINK_LIFETIME};
use sayso_core::id::CardId;
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::proposal::Concern;
use sayso_core::secret::{Secret, Secrets};
use sayso_core::time::{Timestamp, spell};
use sayso_store::ProposalContent;

use super::{answer, card, masked, masked_prose, policy, prose, story};
use crate::views::{ChangeOutcome, DryRun, PersonReport, PersonView, ProposalView, RuleList, RuleView};

pub(crate) fn link(link: &Secret) -> Text {
    let lifetime = spell(LINK_LIFETIME);
    prose(&format!(
        "This link signs you in to the console. It works once, within {lifetime}, so keep it to yourself:\n"
    ))
    .link(link.expose(), link.expose())
}

pub(crate) fn signed_out() -> Text {
    prose("You are signed out of the console in every browser.")
}

pub(crate) fn usage() -> Text {
    prose("`/console` gives you a link to sign in, and `/console logout` signs you out in every browser.")
}

/// Points from a card to its page.
pub(crate) fn card_link(url: &ConsoleUrl, card: &CardId) -> Text {
    Text::default().link("Open in the console", url.of_card(card))
}

pub(super) fn no_such_person(typed: &str, candidates: &[Account]) -> Text {
    let name = Text::default().code(literal::name(typed));
    match candidates {
        [] => prose("I don't know who ").then(name).then(prose(" is. Write a name, a handle or `<platform>:<id>`.")),
        _ => candidates
            .iter()
            .fold(name.plain(" could be several people. Write one of:"), |text, account| text.plain(" ").code(account)),
    }
}

/// Returns the start of someone's words, masked and on one line.
pub(crate) fn preview(words: &str, length: usize) -> String {
    // A credential that was cut short would not be recognised, so much more is masked than is shown.
    literal::shorten(&masked_prose(&literal::shorten(words, length + 1_000)), length)
}

/// Masks all of a proposal's text as its card does, and spells out its concerns.
pub(crate) fn proposal(content: ProposalContent, secrets: &Secrets) -> ProposalView {
    let ProposalContent { mut facts, mut pull_request } = content;
    let concerns = facts.concerns.iter_mut().filter_map(|concern| match concern {
        Concern::Secret { path, .. } => path.as_mut(),
        Concern::Ci { path } | Concern::AgentInstructions { path } => Some(path),
        Concern::DropsOthersCommits | Concern::TooLargeToCheck => None,
    });
    let paths = facts.files.iter_mut().flat_map(|file| file.renamed_from.iter_mut().chain([&mut file.path]));
    for path in paths.chain(concerns) {
        *path = card::one_line(&secrets.hide(std::mem::take(path)));
    }
    let commits = facts.commits.iter_mut().flat_map(|commit| [&mut commit.author, &mut commit.message]);
    let words = pull_request.iter_mut().flat_map(|text| [&mut text.title, &mut text.body]);
    for text in commits.chain(words).chain([&mut facts.diff]) {
        *text = masked(&secrets.hide(std::mem::take(text)));
    }
    ProposalView { risks: facts.concerns.iter().map(card::describe_concern).collect(), facts, pull_request }
}

impl ChangeOutcome {
    /// Says what came of the change.
    pub fn describe(&self) -> Text {
        answer::change_outcome(self)
    }
}

impl DryRun {
    /// Says what would happen, and why.
    pub fn describe(&self) -> Text {
        story::dry_run(self)
    }
}

impl RuleList {
    /// Says how rules in words behave while the judge can't be used. It is empty if the judge can.
    pub fn judge_caveat(&self) -> Text {
        policy::judge_caveat(&self.judge)
    }
}

impl RuleView {
    /// Says what the rule allows or denies, and for whom.
    pub fn describe(&self) -> Text {
        policy::rule(self.rule.effect, &self.scope, &self.rule.subject, self.project.as_ref())
    }
}

impl PersonView {
    /// Gives their role with its basis, their groups and their linked accounts.
    pub fn describe(&self) -> Text {
        story::role_and_groups(&self.speaker)
    }
}

impl PersonReport {
    /// Says why they are treated as they are.
    pub fn describe(&self, now: Timestamp) -> Text {
        story::person(self, now)
    }
}
