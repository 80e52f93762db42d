//! Shows cards outside chat, and takes the presses and answers that their copies in chat take.

use sayso_core::approval::{ButtonData, CardKind, CardKindName, CardQuestion};
use sayso_core::card::{Card, CardStatus};
use sayso_core::id::{CardId, FileId, ProjectName, RequestId};
use sayso_core::outbound::{Button, Destination, Text};
use sayso_core::time::Timestamp;
use sayso_store::{FileInfo, Person, Readable, Result, StoreError};

use super::identity::Standing;
use super::{Actor, Admin, commit};
use crate::cards::{messages, render, replies, rule_wizard};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::{PageRequest, Paged, ProposalView};
use crate::wording;

/// How many open cards are read at a time, and how many are counted.
const BATCH: u32 = 100;

/// A card as the actor would see it in chat.
#[derive(Clone, Debug)]
pub struct InboxCard {
    pub id: CardId,
    pub kind: CardKindName,
    pub status: CardStatus,
    pub requester: Person,
    /// The card's project, unless there is no other.
    pub project: Option<ProjectName>,
    pub request: Option<RequestId>,
    pub body: Text,
    pub footer: Text,
    pub buttons: Vec<Button>,
    /// False for an admin who may only list the card, and gets no more than its introduction.
    pub may_decide: bool,
    /// Whether someone would be told the reason for a denial.
    pub takes_reason: bool,
    pub prompt: Option<CardPrompt>,
    /// How many files are sent beside it, which [`CardDetail`] lists.
    pub file_count: usize,
    pub raised_at: Timestamp,
    pub expires_at: Timestamp,
}

/// What a decided card asks the actor to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardPrompt {
    Reason,
    RuleWords,
}

/// A card, with all that is sent beside it.
#[derive(Clone, Debug)]
pub struct CardDetail {
    pub card: InboxCard,
    /// A proposal's content, for as long as that is kept.
    pub proposal: Option<ProposalView>,
    pub files: Vec<FileInfo>,
}

/// A file that is sent beside a card.
#[derive(Clone, Debug)]
pub struct CardFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Admin<'_> {
    /// Lists the open cards that the actor would be sent or could list, oldest first.
    pub async fn inbox(&self, page: PageRequest) -> AdminResult<Paged<InboxCard>> {
        let (mut step, rows) = (self.services.read().await, page.rows());
        let standing = Standing::of(&mut step, &self.actor).await?;
        let cards = if standing.is_admin {
            step.tx.open_cards(rows).await?
        } else {
            let cards = standing.decidable_cards(&mut step, rows.skip.saturating_add(rows.take)).await?;
            cards.into_iter().skip(rows.skip as usize).collect()
        };
        Ok(page.fill(standing.view_cards(&mut step, cards).await?))
    }

    /// Returns a card, open or closed, with its proposal and its files.
    pub async fn card(&self, id: &CardId) -> AdminResult<CardDetail> {
        let mut step = self.services.read().await;
        let (standing, card) = find(&mut step, &self.actor, id).await?;
        let mut detail =
            CardDetail { card: standing.view_card(&mut step, &card).await?, proposal: None, files: Vec::new() };
        if !detail.card.may_decide {
            return Ok(detail);
        }
        for file in &card.files {
            detail.files.extend(step.tx.file_info(*file).await?);
        }
        if let CardKind::Proposal { proposal, .. } = card.kind
            && let Some(content) = step.tx.proposal_content(proposal).await?
        {
            // A diff may run to megabytes.
            let masking =
                tokio::task::spawn_blocking(move || wording::console::proposal(content, &step.settings.secrets));
            detail.proposal = Some(masking.await.map_err(|_| StoreError::Panicked)?);
        }
        Ok(detail)
    }

    /// Returns one of a card's files, with Sayso's own secrets hidden if it is text.
    pub async fn card_file(&self, id: &CardId, file: FileId) -> AdminResult<CardFile> {
        let mut step = self.services.read().await;
        let (standing, card) = find(&mut step, &self.actor, id).await?;
        let is_theirs = card.check(&standing.approver).is_ok() && card.files.contains(&file);
        let stored = if is_theirs { step.tx.file(file).await? } else { None }.ok_or(Rejection::NoSuchCard)?;
        let bytes = String::from_utf8(stored.bytes)
            .map_or_else(|binary| binary.into_bytes(), |text| step.settings.secrets.hide(text).into_bytes());
        Ok(CardFile { name: stored.name, bytes })
    }

    /// Presses the button of a card that holds `data`, and returns the card as it then is. If that denies the card,
    /// `reason` is passed on unless it is blank.
    pub async fn press(&self, id: &CardId, data: &str, reason: &str) -> AdminResult<InboxCard> {
        let mut step = self.services.write().await?;
        let outcome = press(&mut step, &self.actor, id, data, reason.trim()).await;
        commit(step, outcome).await
    }

    /// Answers a card's prompt, as a reply to it would, and returns the card as it then is.
    pub async fn answer_card(&self, id: &CardId, words: &str) -> AdminResult<InboxCard> {
        let mut step = self.services.write().await?;
        let outcome = answer(&mut step, &self.actor, id, words.trim()).await;
        commit(step, outcome).await
    }
}

async fn press(step: &mut Step, actor: &Actor, id: &CardId, data: &str, reason: &str) -> AdminResult<InboxCard> {
    let (standing, mut card) = find(step, actor, id).await?;
    let was_open = card.is_open();
    match data.parse() {
        Ok(ButtonData::Decide(named, choice)) if named == *id => {
            super::cards::decide(step, actor, &card, choice).await?
        }
        Ok(ButtonData::Answer(named, pick)) if named == *id => {
            standing.approver.check_owner().map_err(Rejection::Ineligible)?;
            if !rule_wizard::take_pick(step, &mut card, &standing.approver.account, pick).await? {
                return Err(Rejection::QuestionClosed.into());
            }
        }
        _ => return Err(Rejection::ChoiceNotOffered.into()),
    }
    let card = step.tx.card(id).await?.ok_or(Rejection::NoSuchCard)?;
    if was_open && card.question == Some(CardQuestion::Reason) && !reason.is_empty() {
        return answer(step, actor, id, reason).await;
    }
    Ok(standing.view_card(step, &card).await?)
}

async fn answer(step: &mut Step, actor: &Actor, id: &CardId, words: &str) -> AdminResult<InboxCard> {
    let (standing, mut card) = find(step, actor, id).await?;
    if !replies::may_answer(&card, &standing.approver, step.now) {
        return Err(Rejection::QuestionClosed.into());
    }
    if words.is_empty() {
        return Err(Rejection::NoWords.into());
    }
    let name = actor.name(step).await?;
    replies::answer(step, &mut card, &standing.approver.account, &name, words).await?;
    Ok(standing.view_card(step, &card).await?)
}

/// Reads a card. One that the actor may not see is rejected as if there were none.
async fn find(step: &mut Step<impl Readable>, actor: &Actor, id: &CardId) -> AdminResult<(Standing, Card)> {
    let standing = Standing::of(step, actor).await?;
    match step.tx.card(id).await? {
        Some(card) if standing.may_see_card(step, &card).await? => Ok((standing, card)),
        _ => Err(Rejection::NoSuchCard.into()),
    }
}

impl Standing {
    pub(super) async fn count_waiting_cards(&self, step: &mut Step<impl Readable>) -> Result<u32> {
        if self.approver.check_owner().is_ok() {
            return step.tx.count_open_cards(BATCH).await;
        }
        Ok(self.decidable_cards(step, BATCH).await?.len() as u32)
    }

    /// Returns the oldest `count` open cards that they may decide.
    async fn decidable_cards(&self, step: &mut Step<impl Readable>, count: u32) -> Result<Vec<Card>> {
        let (mut found, mut cursor) = (Vec::new(), None);
        while self.approver.is_approver() && found.len() < count as usize {
            let batch = step.tx.open_cards_after(cursor.as_ref(), BATCH).await?;
            let Some(last) = batch.last() else { break };
            cursor = Some((last.raised_at, last.id.clone()));
            found.extend(batch.into_iter().filter(|card| card.check(&self.approver).is_ok()));
        }
        found.truncate(count as usize);
        Ok(found)
    }

    /// Returns whether chat shows them the card, or would if they asked.
    async fn may_see_card(&self, step: &mut Step<impl Readable>, card: &Card) -> Result<bool> {
        let (approver, may_decide) = (&self.approver, card.check(&self.approver).is_ok());
        if card.is_open() || !may_decide {
            return Ok(card.is_open() && (may_decide || self.is_admin));
        }
        // A new deputy is not shown what was decided before their time.
        let theirs = Destination::Direct(approver.account.clone());
        Ok(approver.rights.is_owner()
            || card.decider.as_ref() == Some(&approver.account)
            || step.tx.copies(&card.id).await?.iter().any(|copy| copy.destination == theirs))
    }

    /// Renders those of the cards that they may see.
    pub(super) async fn view_cards(&self, step: &mut Step<impl Readable>, cards: Vec<Card>) -> Result<Vec<InboxCard>> {
        let mut views = Vec::new();
        for card in cards {
            if self.may_see_card(step, &card).await? {
                views.push(self.view_card(step, &card).await?);
            }
        }
        Ok(views)
    }

    async fn view_card(&self, step: &mut Step<impl Readable>, card: &Card) -> Result<InboxCard> {
        let may_decide = card.check(&self.approver).is_ok();
        let (body, footer, buttons) = if may_decide {
            let rendered = render::card(card, messages::viewer(&self.approver), &step.settings.approvals);
            (rendered.body, rendered.footer, rendered.buttons.concat())
        } else {
            (Text::default().plain(wording::listing::introduction(&card.body)), Text::default(), Vec::new())
        };
        let prompt =
            if card.question == Some(CardQuestion::Reason) { CardPrompt::Reason } else { CardPrompt::RuleWords };
        Ok(InboxCard {
            id: card.id.clone(),
            kind: (&card.kind).into(),
            status: card.status,
            requester: step.tx.person(&card.requester).await?,
            project: step.settings.projects.to_name(Some(&card.project)),
            request: card.kind.request(),
            body,
            footer,
            buttons,
            may_decide,
            takes_reason: may_decide && card.is_open() && card.kind.awaits_an_answer(),
            prompt: replies::may_answer(card, &self.approver, step.now).then_some(prompt),
            file_count: if may_decide { card.files.len() } else { 0 },
            raised_at: card.raised_at,
            expires_at: card.expires_at,
        })
    }
}
