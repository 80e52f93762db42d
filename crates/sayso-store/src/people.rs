//! People, their groups and stored roles, and chats.

use sayso_core::guardrails::KnownPerson;
use sayso_core::id::{ChatId, GroupName, RoleName};
use sayso_core::inbound::Author;
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::role::StoredProfile;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::link::table_of;
use crate::row::Row;
use crate::{Page, Queries, Result, StateKey, WriteTx};

/// Every account of the person behind `$1`, who need have no record.
macro_rules! linked_accounts {
    () => {
        "(SELECT $1 UNION ALL SELECT account FROM people WHERE person = (SELECT person FROM people WHERE account = $1))"
    };
}
pub(crate) use linked_accounts;

/// Their records as a table named `kin`, for the statements that every message runs: SQLite builds a temporary index for
/// each `IN`, and none for a join.
macro_rules! linked_rows {
    () => {
        "(SELECT * FROM people WHERE person = (SELECT person FROM people WHERE account = $1)) AS kin"
    };
}
pub(crate) use linked_rows;

/// An account's standing, with the name and handle on record for it.
#[derive(Clone, Debug, Default)]
pub struct AccountRecord {
    pub profile: StoredProfile,
    pub name: Option<String>,
    pub handle: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Person {
    pub account: Account,
    pub name: Option<String>,
}

impl AccountRecord {
    pub fn describes(&self, author: &Author) -> bool {
        self.name.as_ref() == Some(&author.name) && self.handle == folded(&author.handle)
    }
}

pub(crate) fn folded(text: &Option<String>) -> Option<String> {
    text.as_deref().map(str::to_lowercase)
}

enum Fact {
    Account { account: Account, role: Option<RoleName>, name: Option<String>, handle: Option<String>, blocked: bool },
    Group(GroupName),
    Chat { alias: Option<Chat>, role: Option<RoleName> },
    Paused,
}

fn person(row: &mut Row) -> Result<Person> {
    Ok(Person { account: row.next()?, name: row.next()? })
}

impl Queries {
    /// One statement, as every message needs it.
    pub async fn account_record(&mut self, account: &Account, chat: Option<&Chat>) -> Result<AccountRecord> {
        let sql = concat!(
            "SELECT 'account', account, role, name, handle, blocked FROM ",
            linked_rows!(),
            " UNION ALL SELECT 'group', g.name, NULL, NULL, NULL, 0 FROM ",
            linked_rows!(),
            " JOIN group_members g ON g.account = kin.account
             UNION ALL SELECT 'chat', alias, role, NULL, NULL, 0 FROM chats WHERE chat = $2
             UNION ALL SELECT 'paused', NULL, NULL, NULL, NULL, 0 FROM notes WHERE name = $3"
        );
        let fact = |row: &mut Row| {
            Ok(match row.next::<String>()?.as_str() {
                "account" => Fact::Account {
                    account: row.next()?,
                    role: row.next()?,
                    name: row.next()?,
                    handle: row.next()?,
                    blocked: row.next()?,
                },
                "group" => Fact::Group(row.next()?),
                "chat" => Fact::Chat { alias: row.next()?, role: row.next()? },
                _ => Fact::Paused,
            })
        };
        let mut account_record = AccountRecord::default();
        let profile = &mut account_record.profile;
        for fact in self.all(sql, args![account, chat.cloned(), StateKey::Paused.to_string()], fact).await? {
            match fact {
                Fact::Account { account: linked, role, name, handle, blocked } => {
                    if linked == *account {
                        (profile.account_role, account_record.name, account_record.handle) = (role, name, handle);
                    }
                    profile.blocked |= blocked;
                    profile.accounts.push(linked);
                }
                Fact::Group(group) => profile.groups.push(group),
                Fact::Chat { alias, role } => {
                    (profile.chat_alias, profile.chat_role) = (alias.map(|chat| chat.id), role)
                }
                Fact::Paused => profile.paused = true,
            }
        }
        profile.accounts.sort();
        profile.groups.sort();
        profile.groups.dedup();
        Ok(account_record)
    }

    /// Of these senders, the accounts that hold a role or are blocked, and the chats that are admitted or have moved.
    pub async fn on_file(&mut self, senders: &[&SessionOrigin]) -> Result<(Vec<Account>, Vec<Chat>)> {
        let (table, args) = table_of(senders.iter().map(|sender| sender.account().encode()));
        let sql = format!(
            "SELECT account FROM {table} CROSS JOIN people WHERE account = column1 AND (role IS NOT NULL OR blocked = 1)"
        );
        let accounts = self.all(AssertSqlSafe(sql), args, Row::next).await?;
        let (table, args) = table_of(senders.iter().map(|sender| sender.chat().encode()));
        let sql = format!("SELECT chat FROM {table} CROSS JOIN chats WHERE chat = column1");
        Ok((accounts, self.all(AssertSqlSafe(sql), args, Row::next).await?))
    }

    pub async fn person(&mut self, account: &Account) -> Result<Person> {
        let sql = "SELECT COALESCE((SELECT name FROM people WHERE account = $1), (SELECT name FROM ignored WHERE account = $1))";
        Ok(Person { name: self.one(sql, args![account], Row::next).await?, account: account.clone() })
    }

    pub async fn people(&mut self, page: Page) -> Result<Vec<Person>> {
        self.all(
            "SELECT account, name FROM people ORDER BY account LIMIT $1 OFFSET $2",
            args![page.take, page.skip],
            person,
        )
        .await
    }

    /// Whoever goes by this name or handle, ignored guests included.
    pub async fn known_as(&mut self, word: &str) -> Result<Vec<KnownPerson>> {
        let sql = "SELECT account, COALESCE(name, ''), handle FROM people WHERE name_key = $1 OR handle = $1
                   UNION SELECT account, name, handle FROM ignored
                   WHERE (LOWER(name) = $1 OR handle = $1) AND account NOT IN (SELECT account FROM people WHERE handle = $1)
                   ORDER BY 1 LIMIT 10";
        let known = |row: &mut Row| Ok(KnownPerson { account: row.next()?, name: row.next()?, handle: row.next()? });
        self.all(sql, args![word.to_lowercase()], known).await
    }

    /// Other people who share this account's name or e-mail address.
    pub async fn lookalikes(&mut self, account: &Account) -> Result<Vec<Person>> {
        let sql = "SELECT other.account, other.name FROM people own, people other
                   WHERE own.account = $1 AND (other.name_key = own.name_key OR other.email = own.email)
                   AND other.person <> own.person AND other.account NOT LIKE $2 LIMIT 5";
        self.all(sql, args![account, format!("{}:%", account.platform)], person).await
    }

    pub async fn holders_of(&mut self, role: &RoleName) -> Result<Vec<Account>> {
        self.all("SELECT account FROM people WHERE role = $1", args![role], Row::next).await
    }

    /// Every group that has a member.
    pub async fn groups(&mut self) -> Result<Vec<GroupName>> {
        self.all("SELECT DISTINCT name FROM group_members ORDER BY name", args![], Row::next).await
    }

    pub async fn admitted_chats(&mut self) -> Result<Vec<(Chat, RoleName)>> {
        let sql = "SELECT chat, role FROM chats WHERE role IS NOT NULL ORDER BY chat";
        self.all(sql, args![], |row| Ok((row.next()?, row.next()?))).await
    }
}

impl WriteTx {
    /// Makes or updates the record of someone who has spoken.
    pub async fn upsert_person(&mut self, origin: &SessionOrigin, author: &Author) -> Result<()> {
        let account = origin.account();
        let (handle, email) = (folded(&author.handle), folded(&author.email));
        if handle.is_some() {
            // Handles change hands, and whoever was seen with one last has it.
            let sql = "UPDATE people SET handle = NULL WHERE handle = $1 AND account LIKE $2";
            self.run(sql, args![handle, format!("{}:%", account.platform)]).await?;
        }
        let sql = "INSERT INTO people (account, person, name, name_key, handle, email, origin)
                   VALUES ($1, $1, $2, $3, $4, $5, $6)
                   ON CONFLICT (account) DO UPDATE SET name = $2, name_key = $3, handle = $4, email = $5, origin = $6";
        self.run(sql, args![account, author.name, author.name.to_lowercase(), handle, email, origin]).await
    }

    /// Makes a record for someone named in a command, under the name that they were last ignored by, if any.
    pub async fn ensure_person(&mut self, account: &Account) -> Result<()> {
        let sql =
            "INSERT INTO people (account, person, name) VALUES ($1, $1, (SELECT name FROM ignored WHERE account = $1))
                   ON CONFLICT DO NOTHING";
        self.run(sql, args![account]).await
    }

    pub async fn set_role(&mut self, account: &Account, role: Option<&RoleName>) -> Result<()> {
        self.ensure_person(account).await?;
        self.run("DELETE FROM ignored WHERE account = $1", args![account]).await?;
        self.run("UPDATE people SET role = $2 WHERE account = $1", args![account, role.cloned()]).await
    }

    pub async fn block(&mut self, account: &Account) -> Result<bool> {
        self.ensure_person(account).await?;
        self.change("UPDATE people SET blocked = 1 WHERE account = $1 AND blocked = 0", args![account]).await
    }

    /// Lifts the block from each of the person's accounts.
    pub async fn unblock(&mut self, account: &Account) -> Result<bool> {
        self.change(
            concat!("UPDATE people SET blocked = 0 WHERE blocked = 1 AND account IN ", linked_accounts!()),
            args![account],
        )
        .await
    }

    /// Merges the second person into the first. Rules and groups stay with the account that they were given to, so
    /// `unlink` has nothing to sort out.
    pub async fn link(&mut self, first: &Account, second: &Account) -> Result<bool> {
        self.ensure_person(first).await?;
        self.ensure_person(second).await?;
        let sql = "UPDATE people SET person = (SELECT person FROM people WHERE account = $1)
                   WHERE person = (SELECT person FROM people WHERE account = $2)
                   AND person <> (SELECT person FROM people WHERE account = $1)";
        self.change(sql, args![first, second]).await
    }

    /// Makes one account a person of its own again; any others stay together.
    pub async fn unlink(&mut self, account: &Account) -> Result<bool> {
        let linked = self.account_record(account, None).await?.profile.accounts;
        let Some(heir) = linked.iter().find(|other| *other != account) else { return Ok(false) };
        let sql = concat!(
            "UPDATE people SET person = CASE WHEN account = $1 THEN $1 ELSE $2 END WHERE account IN ",
            linked_accounts!()
        );
        self.change(sql, args![account, heir]).await
    }

    pub async fn join(&mut self, group: &GroupName, account: &Account) -> Result<bool> {
        self.ensure_person(account).await?;
        self.change(
            "INSERT INTO group_members (account, name) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            args![account, group],
        )
        .await
    }

    pub async fn leave(&mut self, group: &GroupName, account: &Account) -> Result<bool> {
        self.change(
            concat!("DELETE FROM group_members WHERE name = $2 AND account IN ", linked_accounts!()),
            args![account, group],
        )
        .await
    }

    pub async fn set_chat_role(&mut self, chat: &Chat, role: Option<&RoleName>) -> Result<()> {
        self.run("INSERT INTO chats (chat) VALUES ($1) ON CONFLICT DO NOTHING", args![chat]).await?;
        self.run("UPDATE chats SET role = $2 WHERE chat = $1 OR alias = $1", args![chat, role.cloned()]).await
    }

    /// Makes each id an alias of the other, and gives the new one the old one's role. False if that was done before.
    pub async fn move_chat(&mut self, from: &Chat, to: &ChatId) -> Result<bool> {
        let to = Chat { platform: from.platform, id: to.clone() };
        let sql = "INSERT INTO chats (chat, alias, role) VALUES ($1, $2, (SELECT role FROM chats WHERE chat = $2))
                   ON CONFLICT (chat) DO UPDATE SET alias = $2, role = COALESCE(chats.role, excluded.role) WHERE chats.alias IS NULL";
        Ok(self.change(sql, args![to, from]).await? && self.change(sql, args![from, to]).await?)
    }
}
