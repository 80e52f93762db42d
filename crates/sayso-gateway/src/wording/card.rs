//! Cards. A body leads with the person, and shows literally and whole what an approval would let through.

use std::time::Duration;

use sayso_core::action::{Action, ActionKind};
use sayso_core::approval::{CardKind, CardKindName, CardQuestion, Choice, WizardAnswer};
use sayso_core::audit::CancelReason;
use sayso_core::card::Card;
use sayso_core::host::HostName;
use sayso_core::id::FileId;
use sayso_core::inbound::{AttachmentKind, Content, Message, QuoteKind};
use sayso_core::judge::Objection;
use sayso_core::literal;
use sayso_core::media::Media;
use sayso_core::origin::{Account, Audience, SessionOrigin};
use sayso_core::outbound::{Span, Text};
use sayso_core::policy::action::{self, Mismatch, NearMiss};
use sayso_core::policy::request::HoldReason;
use sayso_core::proxy::Access;
use sayso_core::request::Request;
use sayso_core::secret::MASK;
use sayso_core::time::{between, spell};
use sayso_store::{Person, StoredFile};

use super::{masked, masked_prose, named, policy, prose, reason, tool, who};

/// The most characters of a file that a card shows. A longer file is sent whole beside the card.
const FILE_EXCERPT: usize = 1_000;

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

/// `files` are those of the request's attachments, in their order.
pub(crate) fn request(request: &Request, files: &[StoredFile], why: &HoldReason) -> CardBody {
    let CardBody { text, files } = content(&request.input.user_message.content, files);
    CardBody { text: lead(request).plain(" asks:").then(text).then(held_because(request, &held_in_full(why))), files }
}

/// With the judge's own words, which the audit leaves out.
pub(super) fn held_in_full(why: &HoldReason) -> String {
    match why {
        HoldReason::JudgeUnsure { reason: words } => format!("{} ({words})", reason::held(why)),
        HoldReason::JudgeFailed(error) => format!("{} ({error})", reason::held(why)),
        _ => reason::held(why),
    }
}

pub(crate) fn action(request: &Request, action: &Action, why: &action::HoldReason) -> Text {
    let text = lead(request).plain(" would have the agent use ").code(tool(action)).plain(":");
    let missed = why.near_miss.as_ref().map_or_else(String::new, near_miss);
    text.then(call(action))
        .then(super::details::lines(&why.details))
        .then(held_because(request, &format!("{why}{missed}")))
}

fn near_miss(NearMiss { rule, mismatch }: &NearMiss) -> String {
    let how = match mismatch {
        Mismatch::Arguments => "the arguments differ from its pattern".to_owned(),
        Mismatch::Assignment => "the line sets a variable first".to_owned(),
        Mismatch::Redirection => "the line redirects from or to a file".to_owned(),
        Mismatch::NotPlain => "the line has a variable, a substitution or a compound command".to_owned(),
        Mismatch::OtherCommand { program } => format!("the line also runs “{}”", literal::name(program)),
    };
    format!(". Rule {rule} nearly does, but {how}")
}

/// Renders the card for a request's attempt to reach a host.
pub(crate) fn host(request: &Request, host: &HostName, access: Access) -> Text {
    let text =
        lead(request).plain(format!(" would have the agent {} ", super::host::verb(access))).code(host).plain(".\n");
    let asked = literal::shorten(&masked(&request.input.user_message.content.text), 300);
    let text = if asked.is_empty() { text } else { text.plain("They asked:").block(asked) };
    let risk = match access {
        Access::Read => "An address can carry data out too.",
        Access::Send => "Anything in the workspace could be sent there.",
    };
    text.plain(format!("{risk} “Approve” opens this host to them, in this conversation, for a day.\n"))
        .then(held_because(request, "no rule allows it"))
}

/// Says why the vet objects, with the judge's own words.
pub(super) fn objection_in_full(objection: &Objection) -> String {
    match objection {
        Objection::Guards(guards) => {
            guards.iter().map(|guard| action::Cause::Guard(*guard).to_string()).collect::<Vec<_>>().join("; ")
        }
        Objection::Judge { reason } => format!("the judge objects ({reason})"),
        Objection::JudgeFailed(error) => format!("the judge could not be heard ({error})"),
    }
}

pub(crate) fn reply(request: &Request, reply: &str, objection: &Objection) -> Text {
    let why = objection_in_full(objection);
    let asked = literal::shorten(&masked_prose(&request.input.user_message.content.text), 300);
    let text = lead(request).plain(" would get this reply:").block(masked_prose(reply));
    let text = if asked.is_empty() { text } else { text.plain("They asked:").block(asked) };
    text.then(held_because(request, &why))
}

pub(crate) fn change(name: &str, account: &Account, meaning: Text) -> Text {
    named(name, account).plain(" asks to loosen the guardrails:\n").then(meaning).plain(".")
}

pub(crate) fn first_contact(message: &Message) -> Text {
    let stranger = named(&message.author.name, &message.origin.account());
    let text =
        stranger.plain(format!("{}, who has no role, writes:", whereabouts(&message.origin, &message.chat_name)));
    text.then(content(&message.content, &[]).text)
        .line()
        .plain("“Let in” makes them a member. Their requests, this one too, then go by your rules.")
}

pub(crate) fn merge(new: &Person, known: &Person) -> Text {
    let text = who(new).plain(" shares a name or an e-mail address with ").then(who(known)).plain(".\n");
    text.plain("If they are one person, each account gets the other's rules and groups. Anyone can choose any name, so be sure.")
}

pub(super) fn lead(request: &Request) -> Text {
    let input = &request.input;
    let through = match &input.origin {
        SessionOrigin::Cron { job, .. } => format!(", through job {job},"),
        SessionOrigin::Subagent { .. } => ", through a subagent,".to_owned(),
        SessionOrigin::Tui | SessionOrigin::Channel(_) => String::new(),
    };
    let project = Some(input.origin.project()).filter(|project| !project.is_default());
    let project = project.map_or_else(String::new, |project| format!(" (project {project})"));
    Text::default()
        .bold(literal::name(&input.user_message.speaker))
        .plain(whereabouts(&input.origin, &input.chat_name) + &project + &through)
}

pub(super) fn whereabouts(origin: &SessionOrigin, chat_name: &Option<String>) -> String {
    match (chat_name, origin.audience()) {
        (Some(name), _) => format!(" in {}", literal::name(name)),
        (None, Audience::Direct) => " in a direct chat".to_owned(),
        (None, Audience::Shared) => format!(" in {}", origin.chat()),
    }
}

pub(super) fn held_because(request: &Request, why: &str) -> Text {
    let why = masked(&why.split_whitespace().collect::<Vec<_>>().join(" "));
    let text = Text::default().plain(format!("Held because {why}.\n")).code(request.input.origin.account());
    text.plain(format!(" · {} · request {}", request.input.user_message.role, request.id))
}

/// Shows a message with its quote and its files. The text ends at the start of a line.
fn content(content: &Content, files: &[StoredFile]) -> CardBody {
    let mut text = if content.text.trim().is_empty() {
        Text::default().plain("\n")
    } else {
        Text::default().block(masked_prose(&content.text))
    };
    if let Some(quote) = &content.quote {
        let author = quote.author.as_deref().map_or_else(|| "someone".to_owned(), literal::name);
        let heading = match quote.kind {
            QuoteKind::Reply => format!("Quoting {author}:"),
            QuoteKind::Forward => format!("Forwarded from {author}:"),
            QuoteKind::Thread => "Earlier in the thread:".to_owned(),
        };
        text = text.plain(heading).block(masked_prose(&quote.text));
    }
    let mut sent_beside = Vec::new();
    for (index, attachment) in content.attachments.iter().enumerate() {
        text = text.plain(match attachment.kind {
            AttachmentKind::Audio => "With an audio clip".to_owned(),
            kind => format!("With a {kind}"),
        });
        text = attachment
            .name
            .iter()
            .fold(text, |text, name| text.plain(" ").code(masked(name).replace('\n', "⟨U+000A⟩")));
        text = text.plain(attachment.bytes.map_or_else(String::new, |bytes| format!(" ({})", size(bytes))));
        let Some(file) = files.get(index) else {
            text = text.plain("\n");
            continue;
        };
        text = match Media::of(&file.bytes) {
            Media::Text(words) if words.trim().is_empty() => text.plain(", which is empty\n"),
            Media::Text(words) if words.chars().nth(FILE_EXCERPT).is_none() => {
                text.plain(":").block(masked_prose(&words))
            }
            Media::Text(words) => {
                sent_beside.push(file.id);
                // Mask more than is shown, so that the cut leaves no part of a credential.
                let start = masked_prose(&words.chars().take(2 * FILE_EXCERPT).collect::<String>());
                text.plain(", sent whole above. It starts:")
                    .block(start.chars().take(FILE_EXCERPT).collect::<String>() + "…")
            }
            _ => {
                sent_beside.push(file.id);
                text.plain(", sent above\n")
            }
        };
    }
    CardBody { text, files: sent_beside }
}

/// The readable form comes first, and the arguments follow whenever they hold anything more.
pub(super) fn call(action: &Action) -> Text {
    let headline = match &action.kind {
        ActionKind::Shell { line, .. } => Some(line),
        ActionKind::Fetch { url } => Some(url),
        ActionKind::Edit { diff, .. } => diff.as_ref(),
        _ => None,
    };
    let mut text = headline.iter().fold(Text::default(), |text, headline| text.block(masked(headline)));
    let is_all = action.arguments.as_object().is_some_and(|arguments| {
        arguments.len() == 1 && arguments.values().all(|value| value.as_str() == headline.map(String::as_str))
    });
    if headline.is_none() || !is_all {
        text = if headline.is_some() { text.plain("Its arguments:") } else { text }
            .block(masked(&format!("{:#}", action.arguments)));
    }
    match &action.kind {
        ActionKind::Read { paths } | ActionKind::Search { paths, .. } | ActionKind::Edit { paths, .. } => {
            paths.iter().fold(text, |text, path| {
                text.plain("On ").code(masked(&action.folder.join(path).display().to_string())).plain("\n")
            })
        }
        ActionKind::Shell { .. } => text.plain("In ").code(masked(&action.folder.display().to_string())).plain("\n"),
        _ => text,
    }
}

pub(crate) fn action_in_brief(action: &Action) -> String {
    masked(&match &action.kind {
        ActionKind::Shell { line, .. } => line.clone(),
        _ => format!("{} {}", action.tool, action.arguments),
    })
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// The footer of an open card.
pub(crate) fn terms(card: &Card, choices: &[Choice], grant_ttl: Duration) -> Text {
    let mut terms = format!("Expires after {}.", spell(between(card.raised_at, card.expires_at)));
    if choices.contains(&Choice::Always) {
        let what = if matches!(card.kind, CardKind::Host { .. }) { "this host" } else { "exactly this" };
        let project =
            if card.project.is_default() { String::new() } else { format!(" in the project {}", card.project) };
        terms += &format!(" “Always allow” covers {what}, from this person{project}, for {}.", spell(grant_ttl));
    }
    if let Some(task) = card.kind.task_on_offer().filter(|_| choices.contains(&Choice::AllowTask)) {
        terms +=
            &format!(" “Allow task” covers only this person's {} in this conversation.", policy::task_reach(&task));
    }
    if card.body.0.iter().any(|span| matches!(span, Span::Block(text) if text.contains(MASK))) {
        terms += " Secrets are masked on this card; an approval covers the real text.";
    }
    Text::default().plain(terms)
}

pub(crate) fn label(kind: CardKindName, choice: Choice) -> &'static str {
    match (choice, kind) {
        (Choice::Approve, CardKindName::FirstContact) => "Let in",
        (Choice::Deny, CardKindName::FirstContact) => "Ignore",
        (Choice::Approve, CardKindName::Merge) => "Same person",
        (Choice::Deny, CardKindName::Merge) => "Different",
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
        (_, CardKind::Merge(..)) => "Kept apart",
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

pub(crate) fn question(card: &Card, asked: &CardQuestion) -> Text {
    match asked {
        CardQuestion::Reason => prose("Reply to this message to tell them why."),
        CardQuestion::Scope => prose("Who is the rule for?"),
        CardQuestion::Subject(_) => match card.kind.offer().and_then(|offer| offer.similar.as_ref()) {
            Some(similar) => {
                prose("What does it cover? “Requests like this” is ").then(policy::subject_in_brief(similar)).plain(".")
            }
            None => prose("What does it cover?"),
        },
        CardQuestion::Wording(_) => {
            prose("Reply to this message with the rule in a few words, such as: questions about deploy status")
        }
        CardQuestion::Lifetime(_, subject) => {
            prose("It covers ").then(policy::subject_in_brief(subject)).plain(". For how long?")
        }
    }
}

pub(crate) fn pick_label(pick: &WizardAnswer) -> String {
    match pick {
        WizardAnswer::Group(group) => return format!("Group {group}"),
        WizardAnswer::ThisPerson => "This person",
        WizardAnswer::ThisChat => "This chat",
        WizardAnswer::Everyone => "Everyone",
        WizardAnswer::JustThis => "Just this",
        WizardAnswer::LikeThis => "Requests like this",
        WizardAnswer::Anything => "Anything",
        WizardAnswer::Week => "7 days",
        WizardAnswer::Month => "30 days",
        WizardAnswer::NoExpiry => "No expiry",
        WizardAnswer::NoRule => "No rule",
    }
    .to_owned()
}
