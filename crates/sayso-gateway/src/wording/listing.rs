//! Listings, and the buttons under them.

use sayso_core::approval::{ButtonData, Listing, Shortcut};
use sayso_core::card::Card;
use sayso_core::id::RoleName;
use sayso_core::literal;
use sayso_core::origin::{Chat, SessionOrigin};
use sayso_core::outbound::{self, Button, Outbound, Span, Text, Tone};
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::rule::Rule;
use sayso_core::time::Timestamp;
use sayso_store::{Ignored, Person};

use super::policy::Named;
use super::{ago, count, masked, named, prose, story, who};

/// One page of a listing, in the making.
pub(crate) struct ListingPage {
    listing: Listing,
    number: u32,
    has_more: bool,
    lines: Text,
    notes: Text,
    buttons: Vec<Button>,
}

impl ListingPage {
    pub(crate) fn new(listing: Listing, number: u32, has_more: bool) -> Self {
        Self { listing, number, has_more, lines: Text::default(), notes: Text::default(), buttons: Vec::new() }
    }

    pub(crate) fn rule(&mut self, rule: &Rule, scope: &Named, now: Timestamp) {
        self.line(story::rule(rule, scope, now));
        self.buttons
            .push(button(format!("Revoke {}", rule.id), ButtonData::Shortcut(Shortcut::Revoke(rule.id.clone()))));
    }

    /// What a card holds is only for those who may decide it: it may be a reply that the vet stopped.
    pub(crate) fn card(&mut self, number: usize, card: &Card, may_decide: bool, now: Timestamp) {
        let is_block = |span: &&Span| matches!(span, Span::Block(_));
        let lead = Text(card.body.0.iter().take_while(|span| !is_block(span)).cloned().collect()).to_string();
        let gist = Text(card.body.0.iter().filter(is_block).take(1).cloned().collect()).to_string();
        let text = Text::default().plain(format!("{number}. {} ", literal::shorten(&lead, 240)));
        let text = match (gist.is_empty(), may_decide) {
            (true, _) => text,
            (false, true) => text.code(literal::shorten(&gist, 60)).plain(" "),
            (false, false) => text.plain("… "),
        };
        let id = card.kind.request().map_or_else(String::new, |id| format!("request {id}, "));
        self.line(text.plain(format!("({id}{})", ago(card.raised_at, now))));
        self.buttons.extend(may_decide.then(|| button(format!("Show {number}"), ButtonData::Show(card.id.clone()))));
    }

    pub(crate) fn person(&mut self, person: &Person, speaker: &Speaker) {
        self.line(who(person).plain(": ").then(story::role_and_ties(speaker)));
    }

    pub(crate) fn chats(&mut self, chats: &[(Chat, RoleName)]) {
        for (chat, role) in chats {
            self.line(prose("Everyone who writes in ").code(chat).plain(format!(": {role}")));
        }
    }

    pub(crate) fn ignored(&mut self, guests: &[Ignored], now: Timestamp) {
        if !guests.is_empty() {
            self.line(Text::default().bold("Ignored this week"));
        }
        for (number, guest) in (1..).zip(guests) {
            let person = named(&guest.name, &guest.account);
            let seen = format!(": {}, last {} in ", count(guest.events as usize, "time"), ago(guest.last_at, now));
            self.line(Text::default().plain(format!("{number}. ")).then(person).plain(seen).code(&guest.chat));
            let label = format!("Admit {number}. {}", literal::shorten(&literal::name(&guest.name), 16));
            self.buttons.push(button(label, ButtonData::Shortcut(Shortcut::Admit(guest.account.clone()))));
        }
    }

    pub(crate) fn note(&mut self, note: Text) {
        if !note.is_empty() {
            self.notes = std::mem::take(&mut self.notes).line().then(note);
        }
    }

    pub(crate) fn finish(mut self) -> Outbound {
        let (verb, title, empty) = match self.listing {
            Listing::Rules => (
                "list",
                "Rules",
                "There are no rules, so every guarded request is a card. `/guardrails help` shows how to make one.",
            ),
            Listing::Pending => ("pending", "Waiting for a decision", "No card is waiting."),
            Listing::People => ("people", "People", "Nobody is on record yet."),
        };
        if self.lines.is_empty() {
            let words =
                if self.number == 1 { prose(empty) } else { prose(&format!("There is no page {}.", self.number)) };
            return Outbound::Notice(if self.notes.is_empty() { words } else { words.line().then(self.notes) });
        }
        let turn =
            |label: &str, page| button(label.to_owned(), ButtonData::Shortcut(Shortcut::Page(self.listing, page)));
        let previous = (self.number > 1).then(|| turn("Previous page", self.number - 1));
        let turns: Vec<_> =
            previous.into_iter().chain(self.has_more.then(|| turn("Next page", self.number + 1))).collect();
        if self.has_more {
            self.note(prose(&format!("More: `/guardrails {verb} {}`", self.number + 1)));
        }
        let title = if turns.is_empty() { title.to_owned() } else { format!("{title}, page {}", self.number) };
        let buttons = rows(&self.buttons).chain(Some(turns).filter(|turns| !turns.is_empty())).collect();
        Outbound::Card(outbound::Card {
            body: Text::default().bold(title).line().then(self.lines),
            footer: self.notes,
            buttons,
        })
    }

    fn line(&mut self, line: Text) {
        self.lines = std::mem::take(&mut self.lines).line().then(line);
    }
}

fn button(label: String, press: ButtonData) -> Button {
    Button { label, data: press.to_string(), tone: Tone::Plain }
}

/// As many as leave a row for turning the page.
fn rows(buttons: &[Button]) -> impl Iterator<Item = Vec<Button>> {
    super::rows(buttons).take(outbound::Card::ROW_LIMIT - 1)
}

pub(crate) fn paused() -> Text {
    prose("Work is paused for guarded people, whatever the rules say, until `/guardrails resume`.")
}

pub(crate) fn status(requests: &[Request], now: Timestamp) -> Outbound {
    let body = requests.iter().fold(Text::default().bold("Your open requests"), |text, request| {
        let state = match request.state {
            RequestState::Queued => "with the agent, or next in line",
            RequestState::Parked => "waiting for a go-ahead for an action",
            RequestState::Vetting => "its reply is waiting for a go-ahead",
            _ => "waiting for a go-ahead",
        };
        // An agent wrote the task of a job or a subagent, and no vet has read it.
        let gist =
            match (&request.input.origin, literal::shorten(&masked(&request.input.user_message.content.text), 60)) {
                (SessionOrigin::Cron { job, .. }, _) => prose(&format!("Job `{job}` ")),
                (SessionOrigin::Subagent { .. }, _) => prose("A subagent "),
                (_, words) if words.is_empty() => Text::default(),
                (_, words) => Text::default().code(words).plain(" "),
            };
        let text = text.line().plain(format!("{}. ", request.id)).then(gist);
        text.plain(format!("({}): {state}", ago(request.made_at, now)))
    });
    let cancel = |request: &Request| {
        button(format!("Cancel {}", request.id), ButtonData::Shortcut(Shortcut::Cancel(request.id)))
    };
    let buttons: Vec<_> = requests.iter().map(cancel).collect();
    Outbound::Card(outbound::Card { body, footer: Text::default(), buttons: rows(&buttons).collect() })
}
