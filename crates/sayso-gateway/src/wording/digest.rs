//! The owners' daily digest.

use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::time::{Timestamp, between, spell};
use sayso_core::usage::Usage;
use sayso_store::Person;

use super::{count, named, policy, prose, usage};
use crate::settings::HOUR;
use crate::views::{DailyDigest, Outcomes, Publication, RuleView};

/// How many lines each part has at most, so that the whole stays short.
const LINES_PER_PART: usize = 5;
const RULE_LENGTH: usize = 120;

/// Renders the digest. Each part is left out if it has nothing to say.
pub(crate) fn daily(digest: &DailyDigest, now: Timestamp) -> Text {
    let period = between(digest.since, now);
    let title = if period > 36 * HOUR { format!("The last {}", spell(period)) } else { "Since yesterday".to_owned() };
    let mut text = Text::default().bold(title).then(work(digest));

    let branches = digest.people.iter().map(|outcomes| outcomes.published).sum();
    let published = digest.publications.iter().map(publication).collect();
    text = part(text, "Published", published, branches);

    let refused: Vec<_> = digest.people.iter().filter_map(refusals).collect();
    let people = refused.len();
    text = part(text, "Refused", refused, people);

    let lapsing = |view: &RuleView| {
        let left = view.rule.expires_at.map(|end| format!(", in {}", spell(between(now, end))));
        rule(view).plain(left.unwrap_or_default())
    };
    text = part(text, "About to lapse", digest.lapsing.iter().map(lapsing).collect(), digest.lapsing.len());
    let lapsed = digest.lapsed.len();
    text = part(text, &format!("{} lapsed", count(lapsed, "rule")), digest.lapsed.iter().map(rule).collect(), lapsed);

    let guests = digest.ignored.iter().map(|guest| named(&guest.name, &guest.account)).collect();
    text = part(text, "Ignored guests", guests, digest.ignored.len());
    if digest.ignored.is_empty() {
        return text;
    }
    text.line().then(prose("`/guardrails people` shows them all, and can admit them."))
}

/// Says how many requests were answered and what all the work cost, and then for whom.
fn work(digest: &DailyDigest) -> Text {
    let sum = |field: fn(&Outcomes) -> usize| digest.people.iter().map(field).sum::<usize>();
    let (answered, failed) = (sum(|it| it.answered), sum(|it| it.failed));
    let total: Usage = digest.people.iter().map(|outcomes| outcomes.usage).sum();
    let has_worked = |it: &&Outcomes| it.answered + it.failed > 0 || it.usage.tokens.total() > 0;
    let workers: Vec<_> = digest.people.iter().filter(has_worked).collect();
    if workers.is_empty() {
        return Text::default();
    }
    let failures = if failed > 0 { format!(" and {failed} failed") } else { String::new() };
    let cost = if total.tokens.total() > 0 { format!(", for {}", usage::cost(&total)) } else { String::new() };
    let text = Text::default().plain(format!("\n{} answered{failures}{cost}.", count(answered, "request")));
    let line = |outcomes: &&Outcomes| {
        let cost = (outcomes.usage.tokens.total() > 0).then(|| format!(", {}", usage::cost(&outcomes.usage)));
        name(&outcomes.person).plain(format!(": {} answered{}", outcomes.answered, cost.unwrap_or_default()))
    };
    list(text, workers.iter().map(line).collect(), workers.len())
}

fn publication(Publication { person, branch, link }: &Publication) -> Text {
    let text = name(person).plain(": ").code(literal::name(&branch.to_string()));
    link.iter().fold(text, |text, link| text.plain(format!(" {}", link.url)))
}

fn refusals(outcomes: &Outcomes) -> Option<Text> {
    let counts = [
        (outcomes.requests_refused, "request", "refused"),
        (outcomes.actions_refused, "action", "refused"),
        (outcomes.cards_denied, "card", "denied"),
        (outcomes.cards_expired, "card", "expired"),
    ];
    let said = counts
        .iter()
        .filter(|(times, ..)| *times > 0)
        .map(|(times, noun, verb)| format!("{} {verb}", count(*times, noun)));
    let said: Vec<_> = said.collect();
    (!said.is_empty()).then(|| name(&outcomes.person).plain(format!(": {}", said.join(", "))))
}

fn rule(RuleView { rule, scope, project }: &RuleView) -> Text {
    let words = policy::rule(rule.effect, scope, &rule.subject, project.as_ref()).to_string();
    Text::default().code(&rule.id).plain(format!(" {}", literal::shorten(&words, RULE_LENGTH)))
}

fn name(person: &Person) -> Text {
    match &person.name {
        Some(name) => Text::default().plain(literal::name(name)),
        None => Text::default().code(&person.account),
    }
}

fn part(text: Text, title: &str, lines: Vec<Text>, total: usize) -> Text {
    if lines.is_empty() { text } else { list(text.line().bold(title), lines, total) }
}

/// Adds the first of `total` lines, and says how many are left out.
fn list(text: Text, lines: Vec<Text>, total: usize) -> Text {
    let left_out = total.saturating_sub(lines.len().min(LINES_PER_PART));
    let text = lines.into_iter().take(LINES_PER_PART).fold(text, |text, line| text.line().plain("• ").then(line));
    if left_out > 0 { text.line().plain(format!("• and {left_out} more")) } else { text }
}
