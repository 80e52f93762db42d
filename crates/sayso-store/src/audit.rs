//! The append-only record of decisions. It holds ids and digests, and never what anyone wrote.

use sayso_core::id::{CardId, Digest, RequestId, RuleId};
use sayso_core::origin::{Account, Chat};
use sayso_core::time::Timestamp;
use serde::Serialize;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::row::Row;
use crate::{Queries, Request, Result, WriteTx};

/// The kind of decision or change that an audit row records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AuditEvent {
    RequestAllowed,
    RequestHeld,
    RequestRefused,
    RequestJoined,
    RequestAnswered,
    RequestStopped,
    RequestFailed,
    RequestParked,
    ReplyHeld,
    ActionAllowed,
    ActionHeld,
    ActionRefused,
    ActionUnknown,
    CardRaised,
    CardApproved,
    CardDenied,
    CardExpired,
    CardWithdrawn,
    TapRefused,
    CommandRun,
    CommandRefused,
    RuleMade,
    RuleRevoked,
    RuleLapsed,
    RoleGiven,
    ClaimMade,
    ClaimRefused,
    Blocked,
    Unblocked,
    Paused,
    Resumed,
    GroupJoined,
    GroupLeft,
    Linked,
    Unlinked,
    ChatMoved,
    JobMade,
    JobChanged,
    JobRemoved,
    JudgeExamined,
    SendFailed,
    Erased,
    SetAside,
}

/// What an audit row says.
#[derive(Clone, Debug, Serialize)]
pub struct AuditEntry {
    pub event: AuditEvent,
    /// Whom it concerns.
    pub account: Option<Account>,
    /// Who did it, if not they or Sayso.
    pub actor: Option<Account>,
    pub chat: Option<Chat>,
    pub request: Option<RequestId>,
    pub card: Option<CardId>,
    pub rule: Option<RuleId>,
    pub digest: Option<Digest>,
    /// Why, in Sayso's own words.
    pub detail: String,
}

/// An audit entry as it is stored, with its id and time.
#[derive(Clone, Debug, Serialize)]
pub struct AuditRow {
    pub id: i64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: AuditEntry,
}

/// The conditions that audit rows must meet. A field that is None matches every row.
#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    /// As the one concerned, or as the actor.
    pub person: Option<Account>,
    pub request: Option<RequestId>,
    pub event: Option<AuditEvent>,
    pub since: Option<Timestamp>,
}

impl AuditEntry {
    pub fn new(event: AuditEvent, detail: impl ToString) -> Self {
        let detail = detail.to_string();
        Self {
            event,
            account: None,
            actor: None,
            chat: None,
            request: None,
            card: None,
            rule: None,
            digest: None,
            detail,
        }
    }

    /// Sets the person whom the entry concerns.
    pub fn about(self, account: &Account) -> Self {
        Self { account: Some(account.clone()), ..self }
    }

    /// Sets the person who acted.
    pub fn by(self, actor: &Account) -> Self {
        Self { actor: Some(actor.clone()), ..self }
    }

    /// Sets the request, with its person and chat.
    pub fn on(self, request: &Request) -> Self {
        let origin = &request.input.origin;
        Self { account: Some(origin.account()), chat: Some(origin.chat()), request: Some(request.id), ..self }
    }

    /// Sets the rule that decided.
    pub fn under(self, rule: Option<&RuleId>) -> Self {
        Self { rule: rule.cloned(), ..self }
    }

    /// Sets the digest of the content that was decided on.
    pub fn of(self, digest: Digest) -> Self {
        Self { digest: Some(digest), ..self }
    }
}

impl Queries {
    /// Returns the last `count` rows that pass the filter, oldest first.
    pub async fn audit(&mut self, filter: &AuditFilter, count: u32) -> Result<Vec<AuditRow>> {
        // Each way of narrowing walks its own index backwards, so the cost follows `count` and `since`, not the table.
        let mut args = args![count, filter.since.unwrap_or(Timestamp::UNIX_EPOCH)];
        let mut conditions = "at + 0 >= $2".to_owned();
        if filter.since.is_some() {
            // The earliest time need not have the lowest id, as a clock can be set back. `+ 0` keeps an index out of the plan.
            conditions += " AND id >= (SELECT MIN(id + 0) FROM audit WHERE at >= $2)";
        }
        // A person or a request narrows more than a kind of event, so then that index is kept out of the plan.
        let event = if filter.person.is_some() || filter.request.is_some() { "event || ''" } else { "event" };
        for (column, value) in
            [("request", filter.request.map(|id| id.encode())), (event, filter.event.map(|event| event.encode()))]
        {
            if let Some(value) = value {
                args.push(value);
                conditions += &format!(" AND {column} = ${}", args.len());
            }
        }
        let latest = |also: &str| {
            format!("SELECT * FROM (SELECT * FROM audit WHERE {conditions}{also} ORDER BY id DESC LIMIT $1) AS latest")
        };
        let found = match &filter.person {
            None => latest(""),
            Some(person) => {
                args.push(person.encode());
                ["account", "actor"].map(|column| latest(&format!(" AND {column} = ${}", args.len()))).join(" UNION ")
            }
        };
        let sql = format!(
            "SELECT id, at, event, account, actor, chat, request, card, rule, digest, detail FROM ({found}) AS found ORDER BY id DESC LIMIT $1"
        );
        let mut entries = self.fetch_decodable(AssertSqlSafe(sql), args, audit_row).await?;
        entries.reverse();
        Ok(entries)
    }
}

impl WriteTx {
    /// Appends an entry to the audit.
    pub async fn record(&mut self, entry: &AuditEntry, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO audit (at, event, account, actor, chat, request, card, rule, digest, detail)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let AuditEntry { event, account, actor, chat, request, card, rule, digest, detail } = entry;
        self.execute(sql, args![now, event, account, actor, chat, request, card, rule, digest, detail]).await
    }
}

fn audit_row(row: &mut Row) -> Result<AuditRow> {
    Ok(AuditRow {
        id: row.get("id")?,
        at: row.get("at")?,
        entry: AuditEntry {
            event: row.get("event")?,
            account: row.get("account")?,
            actor: row.get("actor")?,
            chat: row.get("chat")?,
            request: row.get("request")?,
            card: row.get("card")?,
            rule: row.get("rule")?,
            digest: row.get("digest")?,
            detail: row.get("detail")?,
        },
    })
}
