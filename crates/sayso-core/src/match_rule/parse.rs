//! Reading match rules and platform ids. Each error gives the corrected form.

use std::str::FromStr;

use super::{Area, MatchRule};
use crate::id::{PlatformGroupId, UserId, WorkspaceId};
use crate::origin::{Account, Chat, Platform};
use crate::spelling::nearest;

/// Why a match rule or a platform id can't be read, with the corrected form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MatchRuleError(String);

type Parsed<T> = Result<T, MatchRuleError>;

fn wrong<T>(why: impl Into<String>) -> Parsed<T> {
    Err(MatchRuleError(why.into()))
}

/// What Telegram puts in place of the sender for anonymous admins, channels and its own notices.
const TELEGRAM_PLACEHOLDERS: [&str; 3] = ["1087968824", "136817688", "777000"];
const FIND_IDS: &str = "`/whoami` shows ids, and so does the log line for a dropped message";

impl FromStr for MatchRule {
    type Err = MatchRuleError;

    fn from_str(text: &str) -> Parsed<Self> {
        let text = close_up(text);
        let mut tokens = text.split(' ').filter(|token| !token.is_empty());
        let Some(first) = tokens.next() else { return wrong("a match rule can't be empty; `*` matches any chat") };
        let mut rule = Self::whole(area(first)?);
        if let Area::Inert { why, .. } = rule.area {
            return Ok(Self::whole(Area::Inert { text, why }));
        }
        for token in tokens {
            rule.narrow(token)?;
        }
        Ok(rule)
    }
}

/// Leaves one space between tokens, and none after a colon.
fn close_up(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace(": ", ":")
}

fn area(token: &str) -> Parsed<Area> {
    let (prefix, rest) = token.split_once(':').unwrap_or((token, ""));
    let inert = |why| Ok(Area::Inert { text: token.to_owned(), why });
    match prefix.to_lowercase().as_str() {
        "tui" if rest.is_empty() => Ok(Area::Terminal),
        "*" if rest.is_empty() => Ok(Area::Anywhere),
        "cron" | "subagent" => inert("jobs and subagents take the role of whoever made them"),
        "line" | "kakao" => inert("Sayso has no adapter for that platform"),
        "telegram" => on_platform(Platform::Telegram, rest),
        "discord" => on_platform(Platform::Discord, rest),
        "slack" => on_platform(Platform::Slack, rest),
        "tg" => wrong(format!("`tg:` is not a prefix; write `telegram:{rest}`")),
        "team" => wrong(format!("`team:` is not a prefix; write `slack:{rest}`")),
        "guild" => wrong(format!("`guild:` is not a prefix; write `discord:{rest}`")),
        "author" => wrong(format!("an id belongs to a platform; write, say, `telegram:* author:{rest}`")),
        _ if token.starts_with(['#', '@']) => wrong(format!("`{token}` is a name, and rules use ids; {FIND_IDS}")),
        other => match nearest(other, ["telegram", "discord", "slack"]) {
            Some(platform) => wrong(format!("`{prefix}` is not a platform; write `{platform}:{rest}`")),
            None => wrong(
                "a rule starts with `tui`, `*`, `telegram:`, `discord:` or `slack:`, as in `telegram:* author:42`",
            ),
        },
    }
}

fn on_platform(platform: Platform, rest: &str) -> Parsed<Area> {
    match rest.split_once('/') {
        None if rest.is_empty() => wrong(format!("say where on {platform}; `{platform}:*` is any chat there")),
        None if rest == "*" => Ok(Area::Platform(platform)),
        None if rest.eq_ignore_ascii_case("dm") => wrong(format!("for direct chats write `{platform}:dm/*`")),
        None if platform == Platform::Telegram => Ok(Area::Chat(None, checked_chat(platform, rest)?)),
        None => Ok(Area::Workspace(platform, workspace(platform, rest)?)),
        Some((dm, "*")) if dm.eq_ignore_ascii_case("dm") => Ok(Area::Direct(platform)),
        Some((dm, id)) if dm.eq_ignore_ascii_case("dm") => {
            wrong(format!("for one person's direct chat write `{platform}:dm/* author:{id}`"))
        }
        Some((outer, "*")) => wrong(format!("the `/*` says nothing more; write `{platform}:{outer}`")),
        Some(("*", chat)) if platform == Platform::Telegram => wrong(format!("write `telegram:{chat}`")),
        Some((chat, _)) if platform == Platform::Telegram => {
            wrong(format!("topics follow their chat; write `telegram:{chat}`"))
        }
        Some(("*", chat)) => {
            wrong(format!("a chat belongs to one workspace; write `{platform}:<workspace id>/{chat}`"))
        }
        Some((outer, chat)) => Ok(Area::Chat(Some(workspace(platform, outer)?), checked_chat(platform, chat)?)),
    }
}

impl MatchRule {
    fn narrow(&mut self, token: &str) -> Parsed<()> {
        let (key, value) = token.split_once(':').unwrap_or(("", token));
        let Some(platform) = self.platform() else {
            return match self.area {
                Area::Anywhere => wrong(format!("an id belongs to a platform; write, say, `telegram:* {token}`")),
                _ => wrong("`tui` stands alone"),
            };
        };
        let in_workspace = matches!(self.area, Area::Workspace(..) | Area::Chat(Some(_), _));
        match (key.to_lowercase().as_str(), platform) {
            ("author", _) if self.author.is_some() => return wrong("a message has one author; write a rule for each"),
            ("author", _) => self.author = Some(checked_account(platform, value)?.user),
            ("role", Platform::Discord) | ("group", Platform::Slack) if in_workspace => {
                self.platform_groups.push(PlatformGroupId::new(id(platform, value, "role or user group", &['S'])?));
            }
            ("role" | "group", Platform::Discord) => return wrong(format!("write `discord:<guild id> role:{value}`")),
            ("role" | "group", Platform::Slack) => return wrong(format!("write `slack:<workspace id> group:{value}`")),
            ("role" | "group", _) => return wrong(format!("{platform} has no roles or groups; use `author:<id>`")),
            (other, _) => {
                return match nearest(other, ["author", "role", "group"]) {
                    Some(known) => wrong(format!("`{key}` is misspelt; write `{known}:{value}`")),
                    None => wrong(format!(
                        "`{token}` is not `author:<id>`, `role:<id>` or `group:<id>`; a second chat needs its own rule"
                    )),
                };
            }
        }
        Ok(())
    }
}

/// Reads an account, checking that its id has the shape that its platform gives to people.
pub fn checked_account(platform: Platform, text: &str) -> Parsed<Account> {
    if platform == Platform::Telegram && text.starts_with('-') {
        return wrong(format!("{text} is a chat, not a person; its rule is `telegram:{text}`"));
    }
    if platform == Platform::Telegram && TELEGRAM_PLACEHOLDERS.contains(&text) {
        return wrong(format!("{text} is not a person: Telegram shows it for every anonymous sender"));
    }
    Ok(Account { platform, user: UserId::new(id(platform, text, "user", &['U', 'W'])?) })
}

/// Reads a chat, checking that its id has the shape that its platform gives to chats.
pub fn checked_chat(platform: Platform, text: &str) -> Parsed<Chat> {
    match text.strip_prefix('-').filter(|_| platform == Platform::Telegram) {
        Some(digits) => Ok(Chat::new(platform, format!("-{}", id(platform, digits, "chat", &[])?))),
        None => Ok(Chat::new(platform, id(platform, text, "chat", &['C', 'G', 'D'])?)),
    }
}

fn workspace(platform: Platform, text: &str) -> Parsed<WorkspaceId> {
    id(platform, text, "workspace", &['T', 'E']).map(WorkspaceId::new)
}

fn id(platform: Platform, text: &str, what: &str, slack_initials: &[char]) -> Parsed<String> {
    let upper = text.to_ascii_uppercase();
    // Without a digit or capitals, a word such as `ursula` is far likelier a name than a Slack id.
    let slack_like = text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && upper.starts_with(slack_initials)
        && (text == upper || text.bytes().any(|byte| byte.is_ascii_digit()));
    match platform {
        Platform::Slack if slack_like => Ok(upper),
        Platform::Terminal if !text.is_empty() => Ok(text.to_lowercase()),
        Platform::Telegram | Platform::Discord
            if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            Ok(text.to_owned())
        }
        _ => wrong(format!("`{text}` is not a {platform} {what} id, and names can change hands; {FIND_IDS}")),
    }
}
