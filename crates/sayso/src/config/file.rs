//! The shape of `sayso.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use sayso_core::command::WhenOff;
use sayso_core::forge::ForgeKind;
use sayso_gateway::Guests;
use serde::Deserialize;
use toml::Spanned;

use super::dollars::{Dollars, PriceTable};
use super::tool_servers::ServerTable;
use super::transcription::TranscriptionTable;
use super::values::{
    Address, Argv, CardChat, ConsoleAddress, List, Match, Span, SpanOrOff, StoreUrl, WallClock, WebUrl, Word, ZoneName,
};
use super::vars::Vars;
use crate::logging::{Format, Level};

/// Every key is optional, and an unknown one is an error.
macro_rules! tables {
    ($($name:ident { $($(#[$meta:meta])* $key:ident: $type:ty,)* })*) => {$(
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table, under a heading in [brackets]")]
        pub(super) struct $name {
            $($(#[$meta])* pub(super) $key: $type,)*
        }
    )*};
}

tables! {
    File {
        telegram: PlatformTable,
        discord: PlatformTable,
        slack: PlatformTable,
        store: StoreTable,
        roles: BTreeMap<Spanned<String>, RoleTable>,
        admission: AdmissionTable,
        engagement: EngagementTable,
        approvals: ApprovalsTable,
        commands: CommandsTable,
        limits: LimitsTable,
        digest: DigestTable,
        agent: AgentTable,
        projects: BTreeMap<Spanned<String>, ProjectTable>,
        judge: JudgeTable,
        transcription: TranscriptionTable,
        http: HttpTable,
        console: ConsoleTable,
        log: LogTable,
    }
    PlatformTable {
        api_url: Option<WebUrl>,
        pacing: Option<bool>,
    }
    StoreTable {
        url: Option<StoreUrl>,
        retention: Option<Span>,
    }
    RoleTable {
        #[serde(rename = "match")]
        matches: Option<List<Match>>,
        permissions: Option<List<String>>,
    }
    AdmissionTable {
        guests: Word<Guests>,
    }
    EngagementTable {
        direct: Option<bool>,
        mention: Option<bool>,
        reply: Option<bool>,
        aliases: List<String>,
        lone_human: Option<bool>,
        follow_up: Option<SpanOrOff>,
    }
    ApprovalsTable {
        card_ttl: Option<Span>,
        grant_ttl: Option<Span>,
        chats: List<CardChat>,
    }
    CommandsTable {
        allow_from: Option<List<Match>>,
        access_groups: Option<bool>,
        when_off: Option<Word<WhenOff>>,
        text: Option<bool>,
        custom: BTreeMap<Spanned<String>, CommandTable>,
    }
    CommandTable {
        command: Option<Argv>,
        description: Option<String>,
        accepts_args: bool,
        permission: Option<String>,
        require_auth: Option<bool>,
        env: List<String>,
        vars: Vars,
    }
    LimitsTable {
        pending_cards: Option<NonZeroU32>,
        requests_per_hour: Option<NonZeroU32>,
        tokens_per_day: Option<NonZeroU64>,
        spend_per_day: Option<Dollars>,
        open_requests: Option<NonZeroU32>,
        message_characters: Option<NonZeroUsize>,
        attachment_bytes: Option<u64>,
        history_turns: Option<u32>,
        history_characters: Option<usize>,
        turn_time: Option<Span>,
        status_after: Option<SpanOrOff>,
    }
    DigestTable {
        enabled: Option<bool>,
        at: Option<WallClock>,
    }
    SandboxLimitsTable {
        processes: Option<NonZeroU64>,
        memory_mb: Option<NonZeroU64>,
        temporary_mb: Option<NonZeroU64>,
        disk_mb: Option<NonZeroU64>,
    }
    AgentTable {
        kind: Option<Spanned<Word<Kind>>>,
        provider: Option<Word<ProviderName>>,
        base_url: Option<WebUrl>,
        model: Option<String>,
        key_env: Option<String>,
        api: Option<Word<ApiName>>,
        context_tokens: Option<NonZeroU32>,
        output_tokens: Option<NonZeroU32>,
        timeout: Option<Span>,
        price: Option<PriceTable>,
        timezone: Option<ZoneName>,
        instructions: Option<String>,
        workspace: Option<PathBuf>,
        command: Option<Spanned<Argv>>,
        profile: Option<Word<ProfileName>>,
        sandbox: Option<Word<Switch>>,
        env: List<String>,
        vars: Vars,
        read_only: List<PathBuf>,
        limits: SandboxLimitsTable,
        web_search: bool,
        hosts: List<HostEntry>,
        max_agents: Option<NonZeroUsize>,
        mcp: BTreeMap<String, Spanned<ServerTable>>,
    }
    JudgeTable {
        enabled: Option<bool>,
        provider: Option<Word<ProviderName>>,
        base_url: Option<WebUrl>,
        model: Option<String>,
        key_env: Option<String>,
        api: Option<Word<ApiName>>,
        context_tokens: Option<NonZeroU32>,
        output_tokens: Option<NonZeroU32>,
        timeout: Option<Span>,
        price: Option<PriceTable>,
    }
    LogTable {
        format: Word<Format>,
        level: Option<Word<Level>>,
    }
    ConsoleTable {
        url: Option<ConsoleAddress>,
    }
    HttpTable {
        listen: Option<Address>,
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, under a heading such as [projects.shop]")]
pub(super) struct ProjectTable {
    #[serde(rename = "match")]
    pub(super) matches: List<Match>,
    pub(super) repository: Option<String>,
    pub(super) branch: Option<String>,
    pub(super) token_env: Option<String>,
    pub(super) forge: Option<Word<ForgeKind>>,
    pub(super) api_url: Option<WebUrl>,
    pub(super) setup: Option<String>,
    pub(super) submodules: Option<bool>,
    pub(super) hosts: Option<List<HostEntry>>,
    pub(super) agent: AgentTable,
}

/// An entry of `hosts`.
#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a host is a name in quotes, or { name = \"…\", token_env = \"…\" }"
)]
pub(super) enum HostEntry {
    Name(String),
    Table { name: String, token_env: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Model,
    Acp,
    Echo,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ProviderName {
    OpenAi,
    Anthropic,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ApiName {
    Responses,
    #[serde(alias = "chat_completions", alias = "chat-completions")]
    Chat,
    Messages,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ProfileName {
    Claude,
    Codex,
    Opencode,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Switch {
    On,
    Off,
}
