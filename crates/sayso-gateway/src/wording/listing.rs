//! Listings, and the buttons under them.

use sayso_core::approval::{ButtonData, Shortcut};
use sayso_core::guardrails::{Listing, Namesakes};
use sayso_core::literal;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::{Button, Card, Outbound, Span, Text, Tone};
use sayso_core::request::{Request, RequestState};
use sayso_core::time::Timestamp;

use super::{ago, count, masked, named, policy, prose, story, who};
use crate::views::{CardText, CardView, Paged, PeopleList, RefusalView, RuleList};

/// How many characters of a request or of a card's content a listing shows.
const EXCERPT: usize = 60;
/// How many characters of a card's introduction a listing shows.
const LONGEST_INTRODUCTION: usize = 240;

/// Renders a page of `/guardrails list`.
pub(crate) fn rules(list: &RuleList, now: Timestamp) -> Outbound {
    let mut page = PageBuilder::new(Listing::Rules, &list.rules);
    for view in &list.rules.items {
        let id = &view.rule.id;
        let refusals = list.refusals.iter().filter(|(rule, _)| rule == id);
        page.line(refusals.fold(story::rule(view, now), |line, (_, requests)| {
            line.plain(format!(" It refused {} this week.", count(*requests as usize, "request")))
        }));
        page.buttons.push(shortcut(format!("Revoke {id}"), Shortcut::Revoke(id.clone())));
    }
    if list.rules.items.iter().any(|view| view.rule.in_words().is_some()) {
        page.note(policy::judge_caveat(&list.judge));
    }
    if !list.refusals.is_empty() {
        page.note(prose("`/guardrails refused` lists the requests that were refused this week."));
    }
    if list.is_paused {
        page.note(prose("Work is paused for guarded people, whatever the rules say, until `/guardrails resume`."));
    }
    page.finish()
}

/// Renders a page of `/guardrails refused`.
pub(crate) fn refusals(refusals: &Paged<RefusalView>, now: Timestamp) -> Outbound {
    let mut page = PageBuilder::new(Listing::Refused, refusals);
    for refusal in &refusals.items {
        let line = who(&refusal.person).plain(" ").then(excerpt(refusal.words.as_deref().unwrap_or_default()));
        let line = line.plain(format!("(request {}, {}), by rule ", refusal.request, ago(refusal.at, now)));
        page.line(line.code(&refusal.rule));
    }
    page.finish()
}

/// Returns the start of a card on one line. It is all that an admin who may not decide the card is shown.
pub(crate) fn introduction(body: &Text) -> String {
    let before_content = Text(body.0.iter().take_while(|span| !span.is_content()).cloned().collect());
    literal::shorten(&before_content.to_string(), LONGEST_INTRODUCTION)
}

/// Renders a page of `/guardrails pending`.
pub(crate) fn cards(cards: &Paged<CardView>, now: Timestamp) -> Outbound {
    let mut page = PageBuilder::new(Listing::Pending, cards);
    for (number, card) in (1..).zip(&cards.items) {
        let (CardText::Whole(body) | CardText::Introduction(body)) = &card.body;
        let content = body.0.iter().find(|span| span.is_content()).map(Span::to_string).unwrap_or_default();
        let line = Text::default().plain(format!("{number}. {} ", introduction(body)));
        let line = match card.body {
            CardText::Introduction(_) => line.plain("… "),
            CardText::Whole(_) if content.is_empty() => line,
            CardText::Whole(_) => line.code(literal::shorten(&content, EXCERPT)).plain(" "),
        };
        let request = card.request.map_or_else(String::new, |id| format!("request {id}, "));
        page.line(line.plain(format!("({request}{})", ago(card.raised_at, now))));
        if !card.choices.is_empty() {
            page.buttons.push(button(format!("Show {number}"), ButtonData::Show(card.id.clone())));
        }
    }
    page.finish()
}

/// Renders a page of `/guardrails people`.
pub(crate) fn people(list: &PeopleList, now: Timestamp) -> Outbound {
    let mut page = PageBuilder::new(Listing::People, &list.people);
    page.has_more |= list.ignored.has_more;
    for view in &list.people.items {
        page.line(who(&view.person).plain(": ").then(story::role_and_groups(&view.speaker)));
    }
    for (chat, role) in &list.chats {
        page.line(prose("Everyone who writes in ").code(chat).plain(format!(": {role}")));
    }
    if !list.ignored.items.is_empty() {
        page.line(Text::default().bold("Ignored this week"));
    }
    for (number, guest) in (1..).zip(&list.ignored.items) {
        let person = named(&guest.name, &guest.account);
        let seen = format!(": {}, last {} in ", count(guest.events as usize, "time"), ago(guest.last_at, now));
        page.line(Text::default().plain(format!("{number}. ")).then(person).plain(seen).code(&guest.chat));
        let label = format!("Admit {number}. {}", literal::shorten(&literal::name(&guest.name), 16));
        page.buttons.push(shortcut(label, Shortcut::Admit(guest.account.clone())));
    }
    page.finish()
}

/// Renders the answer to `/status`.
pub(crate) fn status(requests: &[Request], now: Timestamp) -> Outbound {
    let body = requests.iter().fold(Text::default().bold("Your open requests"), |text, request| {
        let state = match request.state {
            RequestState::Queued => "with the agent, or next in line",
            RequestState::Parked => "waiting for a go-ahead to carry on",
            RequestState::Vetting => "its reply is waiting for a go-ahead",
            _ => "waiting for a go-ahead",
        };
        // The task of a job or a subagent is not shown, because an agent wrote it and no vet has read it.
        let subject = match &request.input.origin {
            SessionOrigin::Cron { job, .. } => prose(&format!("Job `{job}` ")),
            SessionOrigin::Subagent { .. } => prose("A subagent "),
            _ => excerpt(&request.input.user_message.content.text),
        };
        let text = text.line().plain(format!("{}. ", request.id)).then(subject);
        text.plain(format!("({}): {state}", ago(request.made_at, now)))
    });
    let cancel = |request: &Request| shortcut(format!("Cancel {}", request.id), Shortcut::Cancel(request.id));
    let buttons: Vec<_> = requests.iter().map(cancel).collect();
    Outbound::Card(Card { body, footer: Text::default(), buttons: rows(&buttons).collect() })
}

/// Asks which person a name stands for, with a button for each who has it.
pub(crate) fn which_person(namesakes: &Namesakes, question: u32) -> Outbound {
    let mut body = prose("Anyone can take the name ").code(literal::name(&namesakes.word)).plain(". Who do you mean?");
    let mut buttons = Vec::new();
    for (number, known) in (1..).zip(&namesakes.people) {
        body = body.line().plain(format!("{number}. ")).then(named(&known.name, &known.account));
        let label = format!("{number}. {}", literal::shorten(&literal::name(&known.name), 24));
        buttons.push(shortcut(label, Shortcut::Pick(question, known.account.clone())));
    }
    let footer = prose("Tap them to run your command, or send it again with their id.");
    Outbound::Card(Card { body, footer, buttons: rows(&buttons).collect() })
}

/// Renders the start of someone's words and a space, or nothing if there are no words.
fn excerpt(words: &str) -> Text {
    match literal::shorten(&masked(words), EXCERPT) {
        words if words.is_empty() => Text::default(),
        words => Text::default().code(words).plain(" "),
    }
}

/// Collects the lines, notes and buttons of one page.
struct PageBuilder {
    listing: Listing,
    number: u32,
    has_more: bool,
    lines: Text,
    notes: Text,
    buttons: Vec<Button>,
}

impl PageBuilder {
    fn new<T>(listing: Listing, page: &Paged<T>) -> Self {
        let (number, has_more) = (page.number, page.has_more);
        Self { listing, number, has_more, lines: Text::default(), notes: Text::default(), buttons: Vec::new() }
    }

    fn line(&mut self, line: Text) {
        self.lines = std::mem::take(&mut self.lines).line().then(line);
    }

    fn note(&mut self, note: Text) {
        if !note.is_empty() {
            self.notes = std::mem::take(&mut self.notes).line().then(note);
        }
    }

    fn finish(mut self) -> Outbound {
        let (verb, title, empty) = match self.listing {
            Listing::Rules => (
                "list",
                "Rules",
                "There are no rules, so every guarded request is a card. `/guardrails help` shows how to make one.",
            ),
            Listing::Pending => ("pending", "Waiting for a decision", "No card is waiting."),
            Listing::People => ("people", "People", "Nobody is on record yet."),
            Listing::Refused => ("refused", "Refused this week", "No prohibition has refused a request this week."),
        };
        if self.lines.is_empty() {
            let words =
                if self.number == 1 { prose(empty) } else { prose(&format!("There is no page {}.", self.number)) };
            return Outbound::Notice(if self.notes.is_empty() { words } else { words.line().then(self.notes) });
        }
        let link = |label: &str, page| shortcut(label.to_owned(), Shortcut::Page(self.listing, page));
        let previous = (self.number > 1).then(|| link("Previous page", self.number - 1));
        let links: Vec<_> =
            previous.into_iter().chain(self.has_more.then(|| link("Next page", self.number + 1))).collect();
        if self.has_more {
            self.note(prose(&format!("More: `/guardrails {verb} {}`", self.number + 1)));
        }
        let title = if links.is_empty() { title.to_owned() } else { format!("{title}, page {}", self.number) };
        let buttons = rows(&self.buttons).chain(Some(links).filter(|links| !links.is_empty())).collect();
        Outbound::Card(Card { body: Text::default().bold(title).line().then(self.lines), footer: self.notes, buttons })
    }
}

fn shortcut(label: String, shortcut: Shortcut) -> Button {
    button(label, ButtonData::Shortcut(shortcut))
}

fn button(label: String, data: ButtonData) -> Button {
    Button { label, data: data.to_string(), tone: Tone::Plain }
}

/// Lays buttons out in rows, and leaves one row free for the links to other pages.
fn rows(buttons: &[Button]) -> impl Iterator<Item = Vec<Button>> {
    super::rows(buttons).take(Card::ROW_LIMIT - 1)
}
