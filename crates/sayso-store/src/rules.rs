//! Rules. Expiry is checked on reading.

use sayso_core::guardrails::NewRule;
use sayso_core::id::RuleId;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::role::StoredProfile;
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::time::Timestamp;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::link::table_of;
use crate::row::Row;
use crate::{Page, Queries, Result, WriteTx};

macro_rules! columns {
    () => {
        "id, effect, scope, subject, author, made_at, expires_at, last_used_at"
    };
}

fn rule(row: &mut Row) -> Result<Rule> {
    let (id, effect, scope) = (row.next()?, row.next()?, row.next()?);
    // A prohibition that can't be read must not be lost, so it forbids everything.
    let subject =
        row.next().or_else(|error| if effect == Effect::Deny { Ok(Subject::Anything) } else { Err(error) })?;
    Ok(Rule {
        id,
        effect,
        scope,
        subject,
        author: row.next()?,
        made_at: row.next()?,
        expires_at: row.next()?,
        last_used_at: row.next()?,
    })
}

impl Queries {
    /// The live rules that may bear on someone. It takes as long among many people's rules as among few.
    pub async fn rules_for(
        &mut self,
        origin: &SessionOrigin,
        profile: &StoredProfile,
        now: Timestamp,
    ) -> Result<Vec<Rule>> {
        self.rules_in(&Scope::all_over(origin, profile), now).await
    }

    pub async fn rules_in(&mut self, scopes: &[Scope], now: Timestamp) -> Result<Vec<Rule>> {
        let (table, mut args) = table_of(scopes.iter().map(Column::encode));
        args.push(now.encode());
        let sql = format!(
            "SELECT effect, {} FROM {table} CROSS JOIN rules WHERE scope = column1 AND (expires_at IS NULL OR expires_at > ${})",
            columns!(),
            args.len()
        );
        // A grant that can't be read grants nothing.
        let readable = |row: &mut Row| match row.next()? {
            Effect::Allow => Ok(rule(row).ok()),
            Effect::Deny => rule(row).map(Some),
        };
        Ok(self.all(AssertSqlSafe(sql), args, readable).await?.into_iter().flatten().collect())
    }

    /// Live rules, oldest first.
    pub async fn rules(&mut self, page: Page, now: Timestamp) -> Result<Vec<Rule>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM rules WHERE expires_at IS NULL OR expires_at > $1 ORDER BY made_at, id LIMIT $2 OFFSET $3"
        );
        self.all(sql, args![now, page.take, page.skip], rule).await
    }

    pub async fn rule(&mut self, id: &RuleId, now: Timestamp) -> Result<Option<Rule>> {
        let sql =
            concat!("SELECT ", columns!(), " FROM rules WHERE id = $1 AND (expires_at IS NULL OR expires_at > $2)");
        self.maybe(sql, args![id, now], rule).await
    }
}

impl WriteTx {
    /// Stores a rule, or refreshes the one that says the same and keeps its id.
    pub async fn put_rule(
        &mut self,
        new: &NewRule,
        author: &Account,
        now: Timestamp,
        expires_at: Option<Timestamp>,
    ) -> Result<Rule> {
        let sql = concat!(
            "INSERT INTO rules (id, effect, scope, subject, meaning, author, made_at, expires_at)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE NOT EXISTS (SELECT 1 FROM rules WHERE id = $1)
             ON CONFLICT (scope, effect, meaning) DO UPDATE SET subject = $4, author = $6, expires_at = $8 RETURNING ",
            columns!()
        );
        // Among many rules, eight hex digits do collide.
        loop {
            let args = args![
                RuleId::random(),
                new.effect,
                new.scope,
                new.subject,
                new.subject.identity(),
                author,
                now,
                expires_at
            ];
            if let Some(rule) = self.maybe(sql, args, rule).await? {
                return Ok(rule);
            }
        }
    }

    pub async fn revoke(&mut self, id: &RuleId) -> Result<bool> {
        self.change("DELETE FROM rules WHERE id = $1", args![id]).await
    }

    /// To within a minute, which spares most requests a write.
    pub async fn touch_rule(&mut self, id: &RuleId, now: Timestamp) -> Result<()> {
        let sql = "UPDATE rules SET last_used_at = $2 WHERE id = $1 AND COALESCE(last_used_at, 0) < $2 - 60000";
        self.run(sql, args![id, now]).await
    }

    pub async fn remove_lapsed_rules(&mut self, now: Timestamp) -> Result<Vec<Rule>> {
        let sql = concat!("DELETE FROM rules WHERE expires_at <= $1 RETURNING ", columns!());
        Ok(self.slowly().all(sql, args![now], |row| Ok(rule(row).ok())).await?.into_iter().flatten().collect())
    }
}
