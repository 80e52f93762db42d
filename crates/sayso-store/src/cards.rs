//! Cards, and the copies of each that approvers see.

use sayso_core::approval::CardQuestion;
use sayso_core::card::Card;
use sayso_core::id::{CardId, CardMessageId, MessageId, RequestId};
use sayso_core::origin::{Account, Chat, Platform};
use sayso_core::outbound::Destination;
use sayso_core::time::Timestamp;

use crate::column::{args, text_columns};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Page, Queries, Record, Result, WriteTx};

/// A copy of a card: the message that shows it to one approver or in one approval chat.
#[derive(Clone, Debug)]
pub struct CardMessage {
    pub id: CardMessageId,
    pub destination: Destination,
    pub viewer: Viewer,
    pub posted: Option<(Chat, MessageId)>,
    pub failed: bool,
}

/// Who a copy of a card is for, which settles the buttons that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Viewer {
    Owner,
    Deputy,
}

text_columns!(Viewer);

macro_rules! cards {
    ($($rest:expr),*) => {
        concat!("SELECT id, requester, project, kind, body, files, status, decider, footer, question, raised_at, expires_at, due_at FROM cards ", $($rest),*)
    };
}

fn card(row: &mut Row) -> Result<Card> {
    Ok(Card {
        id: row.id(Record::Card)?,
        requester: row.get("requester")?,
        kind: row.get("kind")?,
        project: row.get("project")?,
        body: row.get("body")?,
        files: row.get("files")?,
        status: row.get("status")?,
        footer: row.get::<Option<_>>("footer")?.unwrap_or_default(),
        decider: row.get("decider")?,
        question: row.get("question")?,
        raised_at: row.get("raised_at")?,
        expires_at: row.get("expires_at")?,
        due_at: row.get("due_at")?,
    })
}

impl Queries {
    pub async fn card(&mut self, id: &CardId) -> Result<Option<Card>> {
        self.fetch_optional(cards!("WHERE id = $1"), args![id], card).await
    }

    /// Returns up to `count` cards whose reminder or expiry is due, earliest first.
    pub async fn due_cards(&mut self, now: Timestamp, count: u32) -> Result<Vec<Card>> {
        self.fetch_all(cards!("WHERE due_at <= $1 ORDER BY due_at LIMIT $2"), args![now, count], card).await
    }

    /// Returns a page of the open cards, oldest first.
    pub async fn open_cards(&mut self, page: Page) -> Result<Vec<Card>> {
        self.fetch_all(
            cards!("WHERE status = 'open' ORDER BY raised_at LIMIT $1 OFFSET $2"),
            args![page.take, page.skip],
            card,
        )
        .await
    }

    /// Returns up to `count` open cards, oldest first, starting after the one with this time and id.
    pub async fn open_cards_after(&mut self, cursor: Option<&(Timestamp, CardId)>, count: u32) -> Result<Vec<Card>> {
        let (raised_at, id) = cursor.cloned().unwrap_or((Timestamp::UNIX_EPOCH, CardId::new("")));
        let sql = cards!(
            "WHERE status = 'open' AND raised_at >= $1 AND (raised_at > $1 OR id > $2) ORDER BY raised_at, id LIMIT $3"
        );
        self.fetch_all(sql, args![raised_at, id, count], card).await
    }

    /// Returns the open cards that a person raised from any of their accounts.
    pub async fn open_cards_of(&mut self, account: &Account) -> Result<Vec<Card>> {
        self.fetch_all(cards!("WHERE status = 'open' AND requester IN ", linked_accounts!()), args![account], card)
            .await
    }

    /// Returns the open cards of which a deputy has a copy.
    pub async fn open_cards_with_deputies(&mut self) -> Result<Vec<Card>> {
        let sql = cards!(
            "WHERE status = 'open' AND EXISTS (SELECT 1 FROM card_copies WHERE card = cards.id AND viewer = 'deputy' AND closed = 0)"
        );
        self.fetch_decodable(sql, args![], card).await
    }

    /// Returns a request's open cards.
    pub async fn open_cards_for(&mut self, request: RequestId) -> Result<Vec<Card>> {
        self.fetch_all(cards!("WHERE request = $1 AND status = 'open'"), args![request], card).await
    }

    /// Returns all of a request's cards, open or closed.
    pub async fn cards_for(&mut self, request: RequestId) -> Result<Vec<Card>> {
        self.fetch_decodable(cards!("WHERE request = $1"), args![request], card).await
    }

    /// Returns a request's approved cards.
    pub async fn approved_cards_for(&mut self, request: RequestId) -> Result<Vec<Card>> {
        self.fetch_decodable(cards!("WHERE request = $1 AND status = 'approved'"), args![request], card).await
    }

    /// Returns the denied cards that have no row among the decisions. It reads the whole table.
    pub async fn denied_cards_without_decision(&mut self) -> Result<Vec<Card>> {
        self.fetch_decodable(
            cards!("WHERE status = 'denied' AND id NOT IN (SELECT card FROM decisions)"),
            args![],
            card,
        )
        .await
    }

    /// Returns the card that a message shows.
    pub async fn card_shown_as(&mut self, chat: &Chat, message: &MessageId) -> Result<Option<Card>> {
        self.fetch_optional(
            cards!("WHERE id IN (SELECT card FROM card_copies WHERE chat = $1 AND message = $2)"),
            args![chat, message],
            card,
        )
        .await
    }

    /// Returns a card's copies, oldest first, without those that were closed before the card was.
    pub async fn copies(&mut self, card: &CardId) -> Result<Vec<CardMessage>> {
        let copy = |row: &mut Row| {
            let (id, destination, viewer) = (row.get("id")?, row.get("destination")?, row.get("viewer")?);
            Ok(CardMessage {
                id,
                destination,
                viewer,
                posted: row.get::<Option<_>>("chat")?.zip(row.get("message")?),
                failed: row.get("failed")?,
            })
        };
        self.fetch_decodable(
            "SELECT id, destination, viewer, chat, message, failed FROM card_copies WHERE card = $1 AND closed = 0 ORDER BY id",
            args![card],
            copy,
        )
        .await
    }

    /// Returns whether the copy has been closed, or its card has been withdrawn or has expired.
    pub async fn is_copy_obsolete(&mut self, copy: CardMessageId) -> Result<bool> {
        let sql = "SELECT COUNT(*) FROM card_copies JOIN cards ON cards.id = card
                   WHERE card_copies.id = $1 AND (closed = 1 OR status IN ('withdrawn', 'expired', 'quarantined'))";
        self.fetch_one(sql, args![copy], Row::scalar).await
    }

    /// Returns where a copy was posted, or None if it never was.
    pub async fn copy_address(&mut self, copy: CardMessageId) -> Result<Option<(Chat, MessageId)>> {
        let sql = "SELECT chat, message FROM card_copies WHERE id = $1 AND message IS NOT NULL";
        self.fetch_optional(sql, args![copy], |row| Ok((row.get("chat")?, row.get("message")?))).await
    }
}

impl WriteTx {
    /// Stores a new, open card.
    pub async fn add_card(&mut self, card: &Card) -> Result<()> {
        let sql =
            "INSERT INTO cards (id, requester, request, kind, body, raised_at, expires_at, due_at, files, project)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let args = args![
            card.id,
            card.requester,
            card.kind.request(),
            card.kind,
            card.body,
            card.raised_at,
            card.expires_at,
            card.due_at,
            card.files,
            card.project
        ];
        self.execute(sql, args).await
    }

    /// Stores how a card closed, and returns false if it had closed already. The first decision wins here.
    pub async fn close_card(&mut self, card: &Card) -> Result<bool> {
        let sql = "UPDATE cards SET status = $2, decider = $3, footer = $4, question = $5, due_at = $6 WHERE id = $1 AND status = 'open'";
        self.execute_any(sql, args![card.id, card.status, card.decider, card.footer, card.question, card.due_at]).await
    }

    /// Stores a closed card's next footer and question. Returns false if it was no longer asking `asked`.
    pub async fn continue_card(&mut self, card: &Card, asked: &Option<CardQuestion>) -> Result<bool> {
        let sql = "UPDATE cards SET footer = $2, question = $3, due_at = $4 WHERE id = $1 AND COALESCE(question, '') = COALESCE($5, '')";
        self.execute_any(sql, args![card.id, card.footer, card.question, card.due_at, asked]).await
    }

    /// Makes expiry the card's next timer. Returns false if its reminder has been sent already.
    pub async fn mark_reminded(&mut self, id: &CardId) -> Result<bool> {
        self.execute_any("UPDATE cards SET due_at = expires_at WHERE id = $1 AND due_at < expires_at", args![id]).await
    }

    /// Records a copy that is about to be posted.
    pub async fn add_copy(
        &mut self,
        card: &CardId,
        destination: &Destination,
        viewer: Viewer,
    ) -> Result<CardMessageId> {
        let sql = "INSERT INTO card_copies (card, destination, viewer) VALUES ($1, $2, $3) RETURNING id";
        self.fetch_one(sql, args![card, destination, viewer], Row::scalar).await
    }

    /// Records where a copy was posted.
    pub async fn copy_posted(&mut self, copy: CardMessageId, chat: &Chat, message: &MessageId) -> Result<()> {
        self.execute("UPDATE card_copies SET chat = $2, message = $3 WHERE id = $1", args![copy, chat, message]).await
    }

    /// Records that a copy no longer follows its card, because its reader may no longer decide that.
    pub async fn close_copy(&mut self, copy: CardMessageId) -> Result<()> {
        self.execute("UPDATE card_copies SET closed = 1 WHERE id = $1", args![copy]).await
    }

    /// Deletes the copies on a platform whose posted messages are gone.
    pub async fn forget_copies_on(&mut self, platform: Platform) -> Result<()> {
        self.execute("DELETE FROM card_copies WHERE chat LIKE $1", args![format!("{platform}:%")]).await
    }

    /// Records that a copy could not be posted, and returns its card.
    pub async fn copy_failed(&mut self, copy: CardMessageId) -> Result<Option<CardId>> {
        self.fetch_optional("UPDATE card_copies SET failed = 1 WHERE id = $1 RETURNING card", args![copy], Row::scalar)
            .await
    }
}
