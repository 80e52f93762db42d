//! A card and its buttons, as several pages show them.

use askama::Template;
use askama::filters::HtmlSafe;
use sayso_core::approval::CardKindName;
use sayso_core::card::CardStatus;
use sayso_core::outbound::{Button, Span, Text, Tone};
use sayso_gateway::admin::{CardPrompt, InboxCard};

use crate::frame::Frame;
use crate::html::{self, Badge, Intent, StyledText};

/// The most lines of a proposal's diff that the inbox shows.
const LONGEST_DIFF: usize = 30;

/// A whole card.
#[derive(Template)]
#[template(path = "parts/card.html")]
pub(super) struct CardPanel<'a> {
    frame: &'a Frame,
    card: &'a InboxCard,
}

/// A card's buttons and fields, with its footer.
#[derive(Template)]
#[template(path = "parts/decision.html")]
pub(super) struct Decision<'a> {
    frame: &'a Frame,
    card: &'a InboxCard,
    buttons: Vec<&'a Button>,
    /// What the buttons grant.
    terms: StyledText,
}

impl HtmlSafe for CardPanel<'_> {}
impl HtmlSafe for Decision<'_> {}

impl<'a> CardPanel<'a> {
    pub(super) fn new(frame: &'a Frame, card: &'a InboxCard) -> Self {
        Self { frame, card }
    }

    pub(super) fn title(&self) -> &'static str {
        match self.card.kind {
            CardKindName::Request => "Request",
            CardKindName::Action => "Tool call",
            CardKindName::Reply => "Held reply",
            CardKindName::Host => "Network access",
            CardKindName::SetupHosts => "Hosts for setup",
            CardKindName::Proposal => "Proposal",
            CardKindName::File => "Held file",
            CardKindName::Change => "Change of policy",
            CardKindName::FirstContact => "First contact",
            CardKindName::Merge => "Matching accounts",
            CardKindName::Limit => "Daily limit",
            CardKindName::Suggestion => "Suggested rule",
            CardKindName::Renewal => "Rules about to lapse",
        }
    }

    /// Says how the card closed, unless it is open.
    pub(super) fn ending(&self) -> Option<Badge> {
        let intent = match self.card.status {
            CardStatus::Open => return None,
            CardStatus::Approved => Intent::Good,
            CardStatus::Denied => Intent::Bad,
            CardStatus::Expired | CardStatus::Withdrawn | CardStatus::Quarantined => Intent::Neutral,
        };
        Some(Badge::new(intent, html::label(&self.card.status.to_string())))
    }

    /// Tells whether this is a proposal that only its own page shows whole. One with a file was cut short.
    fn is_abridged(&self) -> bool {
        self.card.kind == CardKindName::Proposal
            && (self.card.file_count > 0 || self.card.body.0.iter().any(is_long_diff))
    }

    /// Returns the body, without a diff that is better read on the proposal's own page.
    fn body(&self) -> Text {
        let is_abridged = self.is_abridged();
        Text(self.card.body.0.iter().filter(|span| !(is_abridged && is_long_diff(span))).cloned().collect())
    }

    /// Returns all of the card's buttons, for a page that shows all that they approve.
    pub(super) fn decision(&self) -> Decision<'a> {
        // The expiry is left out, since the page counts that down.
        let lines = html::lines(&self.card.footer).into_iter();
        let terms = lines.filter(|line| !line.to_string().starts_with("Expires after")).collect();
        Decision { frame: self.frame, card: self.card, buttons: self.card.buttons.iter().collect(), terms }
    }

    /// Returns the buttons that go under [`Self::body`]. What that leaves out can be denied there, but not approved.
    fn decision_on_body(&self) -> Decision<'a> {
        let mut decision = self.decision();
        if self.card.status == CardStatus::Open && self.is_abridged() {
            decision.buttons.retain(|button| button.tone == Tone::Stop);
            decision.terms = html::prose("It is too long to show here, so review the changes to approve it.");
        }
        decision
    }
}

fn is_long_diff(span: &Span) -> bool {
    matches!(span, Span::Diff(diff) if diff.lines().nth(LONGEST_DIFF).is_some())
}

impl Decision<'_> {
    /// Tells whether a button is the denial, and takes a reason.
    fn asks_reason(&self, button: &Button) -> bool {
        self.card.takes_reason && button.tone == Tone::Stop
    }

    fn class(button: &Button) -> &'static str {
        match button.tone {
            Tone::Plain => "",
            Tone::Go => "go",
            Tone::Stop => "stop",
        }
    }
}
