//! People, their groups and stored roles, and chats.

use sayso_core::guardrails::KnownPerson;
use sayso_core::id::{ChatId, GroupName, RoleName};
use sayso_core::inbound::Author;
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::role::StoredProfile;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::connection::table_of;
use crate::row::Row;
use crate::rules::is_deputy_rule;
use crate::{Page, Queries, Result, StateKey, WriteTx};

/// SQL for every account of the person behind `$1`, who need have no record.
macro_rules! linked_accounts {
    () => {
        "(SELECT $1 UNION ALL SELECT account FROM people WHERE person = (SELECT person FROM people WHERE account = $1))"
    };
}
pub(crate) use linked_accounts;

/// SQL for those accounts' rows, as a table named `linked`. The statements that every message runs join it, because
/// SQLite builds a temporary index for each `IN`.
macro_rules! linked_rows {
    () => {
        "(SELECT * FROM people WHERE person = (SELECT person FROM people WHERE account = $1)) AS linked"
    };
}
pub(crate) use linked_rows;

/// An account's stored profile, with its name and handle.
#[derive(Clone, Debug, Default)]
pub struct AccountRecord {
    pub profile: StoredProfile,
    pub name: Option<String>,
    pub handle: Option<String>,
}

/// An account, with the name that it is known by.
#[derive(Clone, Debug)]
pub struct Person {
    pub account: Account,
    pub name: Option<String>,
}

impl AccountRecord {
    /// Returns whether the stored name and handle are still the author's.
    pub fn describes(&self, author: &Author) -> bool {
        self.name.as_ref() == Some(&author.name) && self.handle == lowercased(&author.handle)
    }
}

pub(crate) fn lowercased(text: &Option<String>) -> Option<String> {
    text.as_deref().map(str::to_lowercase)
}

enum Fact {
    Account { account: Account, role: Option<RoleName>, name: Option<String>, handle: Option<String>, blocked: bool },
    Group(GroupName),
    Chat { alias: Option<Chat>, role: Option<RoleName> },
    Paused,
}

fn person(row: &mut Row) -> Result<Person> {
    Ok(Person { account: row.get("account")?, name: row.get("name")? })
}

impl Queries {
    /// Reads all that is stored about an account and a chat. It is one statement, because every message needs it.
    pub async fn account_record(&mut self, account: &Account, chat: Option<&Chat>) -> Result<AccountRecord> {
        let sql = concat!(
            "SELECT 'account' AS fact, account AS id, role, name, handle, blocked FROM ",
            linked_rows!(),
            " UNION ALL SELECT 'group', g.name, NULL, NULL, NULL, 0 FROM ",
            linked_rows!(),
            " JOIN group_members g ON g.account = linked.account
             UNION ALL SELECT 'chat', alias, role, NULL, NULL, 0 FROM chats WHERE chat = $2
             UNION ALL SELECT 'paused', NULL, NULL, NULL, NULL, 0 FROM state WHERE name = $3"
        );
        let fact = |row: &mut Row| {
            Ok(match row.get::<String>("fact")?.as_str() {
                "account" => Fact::Account {
                    account: row.get("id")?,
                    role: row.get("role")?,
                    name: row.get("name")?,
                    handle: row.get("handle")?,
                    blocked: row.get("blocked")?,
                },
                "group" => Fact::Group(row.get("id")?),
                "chat" => Fact::Chat { alias: row.get("id")?, role: row.get("role")? },
                _ => Fact::Paused,
            })
        };
        let mut account_record = AccountRecord::default();
        let profile = &mut account_record.profile;
        for fact in self.fetch_all(sql, args![account, chat.cloned(), StateKey::Paused.to_string()], fact).await? {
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

    /// Returns those of the senders' accounts that hold a role or are blocked, and their chats that are admitted or
    /// have moved.
    pub async fn known_senders(&mut self, senders: &[&SessionOrigin]) -> Result<(Vec<Account>, Vec<Chat>)> {
        let ids = senders.iter().flat_map(|sender| [sender.account().encode(), sender.chat().encode()]);
        let (table, args) = table_of(ids);
        let sql = format!(
            "SELECT account, NULL AS chat FROM {table} CROSS JOIN people WHERE account = column1 AND (role IS NOT NULL OR blocked = 1)
             UNION ALL SELECT NULL, chat FROM {table} CROSS JOIN chats WHERE chat = column1
             UNION ALL SELECT scope, NULL FROM {table} CROSS JOIN rules WHERE scope = column1 AND topic = 'any' AND {}",
            is_deputy_rule!()
        );
        let found = |row: &mut Row| Ok((row.get::<Option<Account>>("account")?, row.get::<Option<Chat>>("chat")?));
        let (accounts, chats): (Vec<_>, Vec<_>) =
            self.fetch_all(AssertSqlSafe(sql), args, found).await?.into_iter().unzip();
        Ok((accounts.into_iter().flatten().collect(), chats.into_iter().flatten().collect()))
    }

    pub async fn person(&mut self, account: &Account) -> Result<Person> {
        let sql = "SELECT COALESCE((SELECT name FROM people WHERE account = $1), (SELECT name FROM ignored WHERE account = $1))";
        Ok(Person { name: self.fetch_one(sql, args![account], Row::scalar).await?, account: account.clone() })
    }

    pub async fn people(&mut self, page: Page) -> Result<Vec<Person>> {
        self.fetch_decodable(
            "SELECT account, name FROM people ORDER BY account LIMIT $1 OFFSET $2",
            args![page.take, page.skip],
            person,
        )
        .await
    }

    /// Returns the people who go by this name or handle, ignored guests included.
    /// A name counts if it is the word, or starts with it.
    pub async fn known_as(&mut self, word: &str) -> Result<Vec<KnownPerson>> {
        let sql = "SELECT account, COALESCE(name, '') AS name, handle FROM people
                   WHERE SUBSTR(name_key || ' ', 1, LENGTH($1) + 1) = $1 || ' ' OR handle = $1
                   UNION SELECT account, name, handle FROM ignored
                   WHERE (SUBSTR(LOWER(name) || ' ', 1, LENGTH($1) + 1) = $1 || ' ' OR handle = $1)
                   AND account NOT IN (SELECT account FROM people WHERE handle = $1)
                   ORDER BY 1 LIMIT 10";
        let known = |row: &mut Row| {
            Ok(KnownPerson { account: row.get("account")?, name: row.get("name")?, handle: row.get("handle")? })
        };
        self.fetch_decodable(sql, args![word.to_lowercase()], known).await
    }

    /// Returns people on other platforms who share this account's name or e-mail address.
    pub async fn lookalikes(&mut self, account: &Account) -> Result<Vec<Person>> {
        let sql = "SELECT other.account, other.name FROM people own, people other
                   WHERE own.account = $1 AND (other.name_key = own.name_key OR other.email = own.email)
                   AND other.person <> own.person AND other.account NOT LIKE $2 LIMIT 5";
        self.fetch_decodable(sql, args![account, format!("{}:%", account.platform)], person).await
    }

    /// Returns the accounts that have been given a role.
    pub async fn holders_of(&mut self, role: &RoleName) -> Result<Vec<Account>> {
        self.fetch_decodable("SELECT account FROM people WHERE role = $1", args![role], Row::scalar).await
    }

    /// Returns every group that has a member.
    pub async fn groups(&mut self) -> Result<Vec<GroupName>> {
        self.fetch_all("SELECT DISTINCT name FROM group_members ORDER BY name", args![], Row::scalar).await
    }

    /// Returns the chats that have been given a role.
    pub async fn admitted_chats(&mut self) -> Result<Vec<(Chat, RoleName)>> {
        let sql = "SELECT chat, role FROM chats WHERE role IS NOT NULL ORDER BY chat";
        self.fetch_decodable(sql, args![], |row| Ok((row.get("chat")?, row.get("role")?))).await
    }
}

impl WriteTx {
    /// Creates or updates the record of someone who has spoken.
    pub async fn upsert_person(&mut self, origin: &SessionOrigin, author: &Author) -> Result<()> {
        let account = origin.account();
        let (handle, email) = (lowercased(&author.handle), lowercased(&author.email));
        if handle.is_some() {
            // A handle can pass to someone else, so it belongs to whoever was last seen with it.
            let sql = "UPDATE people SET handle = NULL WHERE handle = $1 AND account LIKE $2";
            self.execute(sql, args![handle, format!("{}:%", account.platform)]).await?;
        }
        let sql = "INSERT INTO people (account, person, name, name_key, handle, email, origin)
                   VALUES ($1, $1, $2, $3, $4, $5, $6)
                   ON CONFLICT (account) DO UPDATE SET name = $2, name_key = $3, handle = $4, email = $5, origin = $6";
        self.execute(sql, args![account, author.name, author.name.to_lowercase(), handle, email, origin]).await
    }

    /// Creates a record for someone named in a command, under the name that they were last ignored by, if any.
    pub async fn ensure_person(&mut self, account: &Account) -> Result<()> {
        let sql =
            "INSERT INTO people (account, person, name) VALUES ($1, $1, (SELECT name FROM ignored WHERE account = $1))
                   ON CONFLICT DO NOTHING";
        self.execute(sql, args![account]).await
    }

    /// Gives an account a role, or takes its role away.
    pub async fn set_role(&mut self, account: &Account, role: Option<&RoleName>) -> Result<()> {
        self.ensure_person(account).await?;
        self.execute("DELETE FROM ignored WHERE account = $1", args![account]).await?;
        self.execute("UPDATE people SET role = $2 WHERE account = $1", args![account, role.cloned()]).await
    }

    /// Blocks an account. Returns false if it was blocked already.
    pub async fn block(&mut self, account: &Account) -> Result<bool> {
        self.ensure_person(account).await?;
        self.execute_any("UPDATE people SET blocked = 1 WHERE account = $1 AND blocked = 0", args![account]).await
    }

    /// Lifts the block from each of the person's accounts. Returns false if there was none.
    pub async fn unblock(&mut self, account: &Account) -> Result<bool> {
        self.execute_any(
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
        self.execute_any(sql, args![first, second]).await
    }

    /// Makes one account a person of its own again, and keeps any others together. Returns false if it was not linked.
    pub async fn unlink(&mut self, account: &Account) -> Result<bool> {
        let linked = self.account_record(account, None).await?.profile.accounts;
        let Some(remaining) = linked.iter().find(|other| *other != account) else { return Ok(false) };
        let sql = concat!(
            "UPDATE people SET person = CASE WHEN account = $1 THEN $1 ELSE $2 END WHERE account IN ",
            linked_accounts!()
        );
        self.execute_any(sql, args![account, remaining]).await
    }

    /// Adds an account to a group. Returns false if it was a member already.
    pub async fn join(&mut self, group: &GroupName, account: &Account) -> Result<bool> {
        self.ensure_person(account).await?;
        self.execute_any(
            "INSERT INTO group_members (account, name) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            args![account, group],
        )
        .await
    }

    /// Removes all of a person's accounts from a group. Returns false if none was a member.
    pub async fn leave(&mut self, group: &GroupName, account: &Account) -> Result<bool> {
        self.execute_any(
            concat!("DELETE FROM group_members WHERE name = $2 AND account IN ", linked_accounts!()),
            args![account, group],
        )
        .await
    }

    /// Gives a chat and its alias a role, or takes their role away.
    pub async fn set_chat_role(&mut self, chat: &Chat, role: Option<&RoleName>) -> Result<()> {
        self.execute("INSERT INTO chats (chat) VALUES ($1) ON CONFLICT DO NOTHING", args![chat]).await?;
        self.execute("UPDATE chats SET role = $2 WHERE chat = $1 OR alias = $1", args![chat, role.cloned()]).await
    }

    /// Makes each id an alias of the other, and gives the new one the old one's role. Returns false if that was done
    /// before.
    pub async fn move_chat(&mut self, from: &Chat, to: &ChatId) -> Result<bool> {
        let to = Chat { platform: from.platform, id: to.clone() };
        let sql = "INSERT INTO chats (chat, alias, role) VALUES ($1, $2, (SELECT role FROM chats WHERE chat = $2))
                   ON CONFLICT (chat) DO UPDATE SET alias = $2, role = COALESCE(chats.role, excluded.role) WHERE chats.alias IS NULL";
        Ok(self.execute_any(sql, args![to, from]).await? && self.execute_any(sql, args![from, to]).await?)
    }
}
