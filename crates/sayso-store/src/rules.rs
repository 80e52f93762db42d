//! Rules. Expiry is checked on reading.

use sayso_core::guardrails::NewRule;
use sayso_core::id::{Digest, RuleId};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::role::StoredProfile;
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::time::Timestamp;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::connection::table_of;
use crate::row::Row;
use crate::{Page, Queries, Result, WriteTx};

macro_rules! columns {
    () => {
        "id, effect, scope, subject, project, author, made_at, expires_at, last_used_at"
    };
}

/// The condition that picks deputies' rules. It must stay as the index `rules_of_deputies` has it.
macro_rules! is_deputy_rule {
    () => {
        r#"subject = '"deputy"'"#
    };
}
pub(crate) use is_deputy_rule;

fn rule(row: &mut Row) -> Result<Rule> {
    let effect = row.get("effect")?;
    Ok(Rule {
        id: row.get("id")?,
        effect,
        scope: row.get("scope")?,
        subject: or_prohibit(effect, row.get("subject"), Subject::Anything)?,
        project: or_prohibit(effect, row.get("project"), None)?,
        author: or_prohibit(effect, row.get("author"), SessionOrigin::Tui.account())?,
        made_at: or_prohibit(effect, row.get("made_at"), Timestamp::UNIX_EPOCH)?,
        expires_at: or_prohibit(effect, row.get("expires_at"), None)?,
        last_used_at: row.get("last_used_at").unwrap_or_default(),
    })
}

/// Replaces a prohibition's unreadable column with `fallback`, so that the prohibition is never lost.
fn or_prohibit<T>(effect: Effect, column: Result<T>, fallback: T) -> Result<T> {
    column.or_else(|error| if effect == Effect::Deny { Ok(fallback) } else { Err(error) })
}

/// Decodes a rule for a decision. A grant that can't be decoded grants nothing.
fn rule_in_force(row: &mut Row) -> Result<Option<Rule>> {
    match row.get("effect")? {
        Effect::Allow => Ok(rule(row).ok()),
        Effect::Deny => rule(row).map(Some),
    }
}

impl Queries {
    /// Returns the live rules that may apply to someone. Other people's rules add nothing to its cost.
    pub async fn rules_for(
        &mut self,
        origin: &SessionOrigin,
        profile: &StoredProfile,
        now: Timestamp,
    ) -> Result<Vec<Rule>> {
        self.rules_in(&Scope::all_over(origin, profile), now).await
    }

    /// Returns the live rules of these scopes.
    pub async fn rules_in(&mut self, scopes: &[Scope], now: Timestamp) -> Result<Vec<Rule>> {
        let (table, mut args) = table_of(scopes.iter().map(Column::encode));
        args.push(now.encode());
        let sql = format!(
            "SELECT {} FROM {table} CROSS JOIN rules WHERE scope = column1 AND (expires_at IS NULL OR expires_at > ${})",
            columns!(),
            args.len()
        );
        Ok(self.fetch_all(AssertSqlSafe(sql), args, rule_in_force).await?.into_iter().flatten().collect())
    }

    /// Returns the live rules that may apply to someone's request and its reply, given the digest of its content.
    /// Rules about tools, commands and other exact requests are left out, and add nothing to its cost.
    pub async fn rules_for_request(
        &mut self,
        origin: &SessionOrigin,
        profile: &StoredProfile,
        digest: &Digest,
        now: Timestamp,
    ) -> Result<Vec<Rule>> {
        let (table, mut args) = table_of(Scope::all_over(origin, profile).iter().map(Column::encode));
        args.extend(args![digest, now]);
        let (digest, now) = (format!("${}", args.len() - 1), format!("${}", args.len()));
        let about = |topic: &str| {
            format!(
                "SELECT {} FROM {table} CROSS JOIN rules WHERE scope = column1 AND topic = {topic} AND COALESCE(expires_at > {now}, TRUE)",
                columns!()
            )
        };
        let sql = format!("{} UNION ALL {}", about("'any'"), about(&digest));
        Ok(self.fetch_all(AssertSqlSafe(sql), args, rule_in_force).await?.into_iter().flatten().collect())
    }

    /// Returns the live rules that lapse by `deadline`, soonest first.
    pub async fn rules_lapsing_by(&mut self, deadline: Timestamp, now: Timestamp) -> Result<Vec<Rule>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM rules WHERE expires_at > $1 AND expires_at <= $2 ORDER BY expires_at"
        );
        self.fetch_decodable(sql, args![now, deadline], rule).await
    }

    /// Returns a page of the live rules, oldest first.
    pub async fn rules(&mut self, page: Page, now: Timestamp) -> Result<Vec<Rule>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM rules WHERE expires_at IS NULL OR expires_at > $1 ORDER BY made_at, id LIMIT $2 OFFSET $3"
        );
        self.fetch_decodable(sql, args![now, page.take, page.skip], rule).await
    }

    /// Returns the live rules that make someone a deputy, oldest first.
    pub async fn deputy_rules(&mut self, now: Timestamp) -> Result<Vec<Rule>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM rules WHERE ",
            is_deputy_rule!(),
            " AND COALESCE(expires_at > $1, TRUE)"
        );
        let mut rules = self.fetch_decodable(sql, args![now], rule).await?;
        // Sorting in SQL would have the planner walk all rules by age.
        rules.sort_by_key(|rule| (rule.made_at, rule.id.clone()));
        Ok(rules)
    }

    /// Returns up to `count` grants that have been used and that end between two times, soonest first.
    pub async fn used_grants_ending(&mut self, from: Timestamp, to: Timestamp, count: u32) -> Result<Vec<Rule>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM rules WHERE expires_at > $1 AND expires_at <= $2 AND effect = 'allow' AND last_used_at IS NOT NULL
             ORDER BY expires_at LIMIT $3"
        );
        self.fetch_decodable(sql, args![from, to, count], rule).await
    }

    pub async fn rule(&mut self, id: &RuleId, now: Timestamp) -> Result<Option<Rule>> {
        let sql =
            concat!("SELECT ", columns!(), " FROM rules WHERE id = $1 AND (expires_at IS NULL OR expires_at > $2)");
        self.fetch_optional(sql, args![id, now], rule).await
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
            "INSERT INTO rules (id, effect, scope, subject, subject_key, author, made_at, expires_at, project)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 WHERE NOT EXISTS (SELECT 1 FROM rules WHERE id = $1)
             ON CONFLICT (scope, effect, subject_key) DO UPDATE SET subject = $4, author = $6, expires_at = $8 RETURNING ",
            columns!()
        );
        // Among many rules, eight hex digits do collide.
        loop {
            let args = args![
                RuleId::random(),
                new.effect,
                new.scope,
                new.subject,
                new.identity(),
                author,
                now,
                expires_at,
                new.project
            ];
            if let Some(rule) = self.fetch_optional(sql, args, rule).await? {
                return Ok(rule);
            }
        }
    }

    /// Deletes a rule. Returns false if there was none.
    pub async fn revoke(&mut self, id: &RuleId) -> Result<bool> {
        self.execute_any("DELETE FROM rules WHERE id = $1", args![id]).await
    }

    /// Records when a rule was last used, to within a minute, which spares most requests a write.
    pub async fn record_rule_use(&mut self, id: &RuleId, now: Timestamp) -> Result<()> {
        let sql = "UPDATE rules SET last_used_at = $2 WHERE id = $1 AND COALESCE(last_used_at, 0) < $2 - 60000";
        self.execute(sql, args![id, now]).await
    }

    /// Deletes and returns the deputies' rules that have expired.
    pub async fn remove_lapsed_deputies(&mut self, now: Timestamp) -> Result<Vec<Rule>> {
        let sql =
            concat!("DELETE FROM rules WHERE ", is_deputy_rule!(), " AND expires_at <= $1 RETURNING ", columns!());
        self.fetch_decodable(sql, args![now], rule).await
    }

    /// Deletes and returns the other rules that have expired.
    pub async fn remove_lapsed_rules(&mut self, now: Timestamp) -> Result<Vec<Rule>> {
        let sql =
            concat!("DELETE FROM rules WHERE expires_at <= $1 AND NOT ", is_deputy_rule!(), " RETURNING ", columns!());
        self.fetch_decodable(sql, args![now], rule).await
    }
}
