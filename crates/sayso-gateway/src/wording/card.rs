//! Cards, written to be decided at a glance on a phone.
//!
//! A body has a headline with the person and the outcome, then any warnings, then all that an approval lets through.
//! It is written whole, however long: adapters cut a long one and attach the rest. [`context`] ends it.

mod action;
mod arguments;
mod context;
mod details;
mod edit;
mod footer;
mod message;
mod proposal;

use sayso_core::approval::{CardKind, CardKindName, Choice, WizardAnswer};
use sayso_core::audit::CancelReason;
use sayso_core::id::FileId;
use sayso_core::judge::{JudgeError, Objection};
use sayso_core::literal;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::{Span, Text};
use sayso_core::request::Request;
use sayso_store::Person;

pub(crate) use self::action::{ActionContext, action, action_in_brief};
pub(super) use self::arguments::call;
pub(crate) use self::context::context;
pub(crate) use self::footer::{question, terms};
pub(super) use self::message::{file_excerpt, held_in_full};
pub(crate) use self::message::{first_contact, request};
pub use self::proposal::describe_file_kind;
pub(crate) use self::proposal::{describe_concern, proposal};
use super::{masked, masked_prose, prose, reason, who};

const WARNING_MARK: &str = "⚠ ";
/// The most characters of a warning. The judge's own words may be part of one.
const LONGEST_WARNING: usize = 300;
/// The most characters of a change that stand as a sentence. A longer one is quoted, so that it can be cut.
const LONGEST_CHANGE: usize = 500;

/// What a card shows: its text, and the files that are sent with it.
pub(crate) struct CardBody {
    pub(crate) text: Text,
    pub(crate) files: Vec<FileId>,
}

impl From<Text> for CardBody {
    fn from(text: Text) -> Self {
        Self { text, files: Vec::new() }
    }
}

/// Renders the first line of a request's card: who, what would come of it, and in which project.
pub(super) fn headline(request: &Request, outcome: Text) -> Text {
    let through = match &request.input.origin {
        SessionOrigin::Cron { job, .. } => format!(", through job {job}, "),
        SessionOrigin::Subagent { .. } => ", through a subagent, ".to_owned(),
        SessionOrigin::Tui | SessionOrigin::Channel(_) => " ".to_owned(),
    };
    let person = Text::default().bold(literal::name(&request.input.user_message.speaker));
    person.plain(through).then(outcome).then(in_project(request))
}

/// Names a request's project as the end of a headline. It is empty for `default`.
pub(super) fn in_project(request: &Request) -> Text {
    let project = request.input.origin.project();
    if project.is_default() { Text::default() } else { prose(" in project ").bold(project) }
}

/// Marks a sentence as something that the approver must not miss.
pub(super) fn warning(sentence: Text) -> Text {
    prose(WARNING_MARK).then(sentence)
}

/// Returns whether a line of a card is one of its warnings.
pub fn is_warning(line: &Text) -> bool {
    matches!(line.0.first(), Some(Span::Plain(mark)) if mark == WARNING_MARK)
}

/// Makes a sentence, on one line, of a clause that may hold the judge's or an agent's words.
fn sentence(clause: &str) -> Text {
    let clause = literal::shorten(&masked_prose(clause), LONGEST_WARNING);
    let mut letters = clause.chars();
    let start: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    Text::default().plain(format!("{start}{}.", letters.as_str()))
}

fn judge_failed(error: &JudgeError) -> String {
    format!("the judge could not be heard ({error})")
}

/// Warns of what the vet objects to. `subject` is what it read, such as "it".
pub(super) fn objection(subject: &str, objection: &Objection) -> Text {
    let clauses = match objection {
        Objection::Guards(guards) => guards.iter().map(|guard| format!("{subject} {}", guard.concern())).collect(),
        Objection::Judge { reason } => vec![format!("the judge objects to {subject} ({reason})")],
        Objection::JudgeFailed(error) => vec![judge_failed(error)],
    };
    clauses.iter().fold(Text::default(), |text, clause| text.below(warning(sentence(clause))))
}

/// Makes a name from a sandbox, a forge or a platform safe to show on one line.
pub(super) fn one_line(name: &str) -> String {
    masked(name).replace('\n', "⟨U+000A⟩")
}

pub(crate) fn reply(request: &Request, reply: &str, why: &Objection) -> Text {
    headline(request, prose("would get this reply")).below(objection("it", why)).quote(masked_prose(reply))
}

pub(crate) fn change(name: &str, account: &Account, meaning: Text) -> Text {
    let words = meaning.to_string();
    let is_long = words.chars().nth(LONGEST_CHANGE).is_some();
    let meaning = if is_long { Text::default().quote(words) } else { meaning.plain(".") };
    let headline = Text::default().bold(literal::name(name)).plain(" asks to loosen the guardrails:");
    headline.below(meaning).line().plain("From ").code(account)
}

pub(crate) fn merge(new: &Person, known: &Person) -> Text {
    let text = Text::default().bold("Are these one person?").line().then(who(new)).line().then(who(known));
    text.below(warning(prose("One shares a name or an e-mail address with the other, but anyone can choose any name.")))
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub(crate) fn label(kind: CardKindName, choice: Choice) -> &'static str {
    match (choice, kind) {
        (Choice::Approve, CardKindName::FirstContact) => "Let in",
        (Choice::Deny, CardKindName::FirstContact) => "Ignore",
        (Choice::Approve, CardKindName::Merge) => "Same person",
        (Choice::Deny, CardKindName::Merge) => "Different",
        (Choice::Approve, CardKindName::Suggestion) => "Make this rule",
        (Choice::Deny, CardKindName::Suggestion) => "No thanks",
        (Choice::Approve, CardKindName::Renewal) => "Renew",
        (Choice::Deny, CardKindName::Renewal) => "Let lapse",
        (Choice::Approve, CardKindName::Limit) => "Lift for today",
        (Choice::NotSure, _) => "Not sure",
        (Choice::Approve, _) => "Approve",
        (Choice::Deny, _) => "Deny",
        (Choice::Always, _) => "Always allow",
        (Choice::MakeRule, _) => "Make a rule…",
        (Choice::AllowTask, _) => "Allow task for 1 h",
    }
}

pub(super) fn verb(kind: &CardKind, choice: Choice) -> &'static str {
    match (choice, kind) {
        (Choice::Approve, CardKind::FirstContact(_)) => "Let in",
        (Choice::Deny, CardKind::FirstContact(_)) => "Ignored",
        (Choice::Approve, CardKind::Merge(..)) => "Linked",
        (Choice::Deny, CardKind::Suggestion(_) | CardKind::Renewal { .. }) => "Declined",
        (_, CardKind::Merge(..)) => "Kept apart",
        (Choice::Approve, CardKind::Limit(_)) => "Lifted for today",
        _ if choice.approves() => "Approved",
        _ => "Denied",
    }
}

pub(crate) fn decided(kind: &CardKind, choice: Choice, approver: &str) -> Text {
    let mark = if choice.approves() { "✓" } else { "✗" };
    Text::default().plain(format!("{mark} {} by ", verb(kind, choice))).bold(literal::name(approver)).plain(".")
}

pub(crate) fn expired() -> Text {
    prose("Expired with no decision. Nothing was let through.")
}

pub(crate) fn withdrawn(why: &CancelReason) -> Text {
    Text::default().plain(format!("Withdrawn: {}.", reason::cancelled(why)))
}

pub(crate) fn no_rule() -> Text {
    prose("No rule was made.")
}

pub(crate) fn reason_passed_on() -> Text {
    prose("The reason was passed on.")
}

pub(crate) fn pick_label(pick: &WizardAnswer) -> String {
    match pick {
        WizardAnswer::Group(group) => return format!("Group {group}"),
        WizardAnswer::ThisPerson => "This person",
        WizardAnswer::ThisChat => "This chat",
        WizardAnswer::Everyone => "Everyone",
        WizardAnswer::JustThis => "Just this",
        WizardAnswer::LikeThis => "Requests like this",
        WizardAnswer::UseDraft => "Use these words",
        WizardAnswer::Anything => "Anything",
        WizardAnswer::Week => "7 days",
        WizardAnswer::Month => "30 days",
        WizardAnswer::NoExpiry => "No expiry",
        WizardAnswer::NoRule => "No rule",
    }
    .to_owned()
}
