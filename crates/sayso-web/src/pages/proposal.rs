//! The review of a proposal: its warnings, commits and diff, and a page for each file that is too long for that.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::{Path, Query};
use axum::routing::get;
use axum::{Extension, Router};
use sayso_core::id::CardId;
use sayso_core::outbound::{Span, Text};
use sayso_core::proposal::{BranchName, BranchUpdate, LineCounts};
use sayso_gateway::admin::{CardDetail, ProposalView, is_warning};
use tokio::task::spawn_blocking;

use super::card::CardPanel;
use crate::access::Console;
use crate::diff::{self, Content, Highlighted, Highlighter};
use crate::frame::Frame;
use crate::html::{self, StyledText};
use crate::paging::{Pager, Position};
use crate::problem::{PageResult, Problem};

/// The page shows this much of a proposal's warnings and commits. Its card has them whole.
const LISTED_RISKS: usize = 20;
const LISTED_COMMITS: usize = 100;
const LONGEST_MESSAGE: usize = 2_000;

#[derive(Template)]
#[template(path = "proposal.html")]
struct ProposalPage<'a> {
    frame: &'a Frame,
    detail: &'a CardDetail,
    panel: CardPanel<'a>,
    proposal: ProposalView,
    diff: DiffFiles<'a>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "file.html")]
struct FilePage<'a> {
    frame: &'a Frame,
    branch: BranchName,
    page: u32,
    diff: DiffFiles<'a>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "parts/diff.html")]
struct DiffFiles<'a> {
    card: &'a CardId,
    page: Highlighted,
}

impl HtmlSafe for DiffFiles<'_> {}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/cards/{id}/diff/{number}", get(file))
}

/// Shows the card of a proposal.
pub(super) async fn review(
    frame: &Frame,
    detail: &CardDetail,
    proposal: ProposalView,
    position: Position,
    highlighter: &Highlighter,
) -> PageResult {
    let layout = spawn_blocking(move || (diff::overview(&proposal.facts, position), proposal));
    let (page, proposal) = layout.await.map_err(|error| Problem::internal(&error))?;
    let (card, pager) = (&detail.card.id, position.numbered(&frame.address, page.has_more));
    let page = highlighter.highlight(&format!("{card} {}", position.number()), page.files).await;
    let panel = CardPanel::new(frame, &detail.card);
    frame.show(&ProposalPage { frame, detail, panel, proposal, diff: DiffFiles { card, page }, pager })
}

async fn file(
    frame: Frame,
    Path((card, number)): Path<(CardId, usize)>,
    Query(position): Query<Position>,
    Extension(highlighter): Extension<Highlighter>,
) -> PageResult {
    let facts = frame.admin().card(&card).await?.proposal.ok_or_else(Problem::not_found)?.facts;
    let branch = facts.branch.clone();
    let layout = spawn_blocking(move || diff::single_file(&facts, number, position));
    let page = layout.await.map_err(|error| Problem::internal(&error))?.ok_or_else(Problem::not_found)?;
    let pager = position.numbered(&frame.address, page.has_more);
    let page = highlighter.highlight(&format!("{card} {} {number}", position.number()), page.files).await;
    frame.show(&FilePage {
        frame: &frame,
        branch,
        page: position.number(),
        diff: DiffFiles { card: &card, page },
        pager,
    })
}

impl ProposalPage<'_> {
    /// Says what approval does, in words that go between the requester's name and the branch's.
    fn effect(&self) -> &'static str {
        let facts = &self.proposal.facts;
        match facts.update {
            _ if facts.previous.as_ref() == Some(&facts.tip) => "wants to set the pull request of",
            BranchUpdate::Creates => "wants to publish the new branch",
            BranchUpdate::ExtendsOwn => "wants to add to their branch",
            BranchUpdate::RewritesOwn => "wants to rewrite their branch",
            BranchUpdate::ExtendsOthers => "wants to add to someone else's branch",
        }
    }

    /// Returns the card's warnings that are not about the diff, such as the judge's objection. They follow its headline.
    fn objections(&self) -> StyledText {
        let is_before_headline = |line: &Text| is_warning(line) || line.0.iter().any(Span::is_content);
        html::lines(&self.detail.card.body).into_iter().skip_while(is_before_headline).filter(is_warning).collect()
    }

    /// Returns what was asked for and where, which a card says after its last blank line.
    fn background(&self) -> StyledText {
        let lines = html::lines(&self.detail.card.body);
        let start = lines.iter().rposition(Text::is_empty).map_or(lines.len(), |blank| blank + 1);
        lines.into_iter().skip(start).collect()
    }

    fn total_lines(&self) -> LineCounts {
        let counts = || self.proposal.facts.files.iter().filter_map(|file| file.lines);
        LineCounts {
            added: counts().map(|lines| lines.added).sum(),
            removed: counts().map(|lines| lines.removed).sum(),
        }
    }

    fn excerpt(message: &str) -> String {
        match message.split_at(message.floor_char_boundary(LONGEST_MESSAGE)) {
            (whole, "") => whole.to_owned(),
            (start, _) => format!("{start}… (the card below has the rest)"),
        }
    }
}
