//! The last lines of a request's card: a rule that nearly covered it, what was asked for, and where.

use sayso_core::approval::CardKind;
use sayso_core::id::RuleId;
use sayso_core::literal;
use sayso_core::origin::{Account, Audience, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::policy::near_miss::Miss;
use sayso_core::request::Request;
use sayso_core::secret::Secrets;

use crate::wording::{masked_prose, prose};

/// The most characters of a request that a card about its work repeats.
const LONGEST_REMINDER: usize = 200;

/// Renders the lines that end a card. `requester` is the request's speaker, unless someone else asked for its `/diff`.
pub(crate) fn context(
    kind: &CardKind,
    request: &Request,
    requester: &Account,
    near_miss: Option<(Miss, RuleId)>,
    secrets: &Secrets,
) -> Text {
    let input = &request.input;
    let is_speaker = *requester == input.origin.account();
    let mut text = near_miss.map_or_else(Text::default, |(miss, rule)| missed(&rule, miss));
    if is_speaker && !matches!(kind, CardKind::Request { .. }) {
        text = text.below(asked(request, secrets));
    }
    text = text.below(place(&input.origin, input.chat_name.as_deref()));
    if let Some(url) = input.message.as_ref().and_then(|message| input.origin.permalink(message)) {
        text = text.plain(" · ").link("View thread", url);
    }
    let role = if is_speaker { format!(" · {}", input.user_message.role) } else { String::new() };
    text = text.plain(format!(" · request {}\n", request.id)).code(requester).plain(role);
    // A blank line sets what is approved apart from how it came about. A request's card has too little of the latter.
    if matches!(kind, CardKind::Request { .. }) { text } else { prose("\n").then(text) }
}

fn asked(request: &Request, secrets: &Secrets) -> Text {
    // Secrets are hidden before the cut, which could otherwise leave the start of one.
    let words = masked_prose(&secrets.hide(request.input.user_message.content.text.clone()));
    let heading = match request.input.origin {
        SessionOrigin::Cron { .. } => "The job says:",
        SessionOrigin::Subagent { .. } => "The subagent's task:",
        SessionOrigin::Tui | SessionOrigin::Channel(_) => "They asked:",
    };
    match literal::shorten(&words, LONGEST_REMINDER) {
        words if words.is_empty() => Text::default(),
        words => prose(heading).quote(words),
    }
}

pub(super) fn place(origin: &SessionOrigin, chat_name: Option<&str>) -> Text {
    Text::default().plain(match (chat_name, origin.audience()) {
        (Some(name), _) => format!("In {}", literal::name(name)),
        (None, Audience::Direct) => "In a direct chat".to_owned(),
        (None, Audience::Shared) => format!("In {}", origin.chat()),
    })
}

fn missed(rule: &RuleId, miss: Miss) -> Text {
    let how = match miss {
        Miss::Warning => return prose("Rule ").code(rule).plain(" covers such work, but not past a warning."),
        Miss::OnlyReading => prose("it only allows reading"),
        Miss::OtherProject(project) => Text::default().plain(format!("it is for project {project}")),
        Miss::OtherHost(host) => prose("it is for exactly ").code(host),
        Miss::OtherConversation => prose("it is for another conversation"),
    };
    prose("Rule ").code(rule).plain(" nearly covers it, but ").then(how).plain(".")
}
