//! What the doctor learns from the store.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use sayso_core::adapter::Finding;
use sayso_core::id::RoleName;
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Account;
use sayso_core::permission::Permission;
use sayso_core::role::{Rights, StoredProfile};
use sayso_core::rule::{Rule, Subject};
use sayso_core::time::{Clock, between, spell};
use sayso_gateway::Services;
use sayso_gateway::admin::{Admin, Diagnostics, FailedSend};
use sayso_store::StoreError;

use super::{error, ok, warning};
use crate::cli::shell_error;
use crate::cli::store::services;
use crate::clock::SystemClock;
use crate::config::Config;

pub(super) struct Records {
    /// None if there is no store, or it can't be opened.
    pub(super) services: Option<Services>,
    /// On the platforms that are on, as are the approvers.
    pub(super) owners: Vec<Account>,
    pub(super) approvers: Vec<Account>,
    /// The roles that a claim or `admit` has given to a person or a chat.
    pub(super) given: BTreeSet<RoleName>,
}

pub(super) async fn read(config: &Config) -> (Records, Vec<Finding>) {
    if !config.has_store() {
        return (configured(config), vec![ok("There is no store yet. The gateway makes one when it starts.")]);
    }
    stored(config).await.unwrap_or_else(|cause| {
        let fix = cause.downcast_ref().map_or("Check url under [store].", StoreError::fix);
        (configured(config), vec![error(format!("{cause:#}."), fix)])
    })
}

/// Returns what the configuration alone says, for when there is no store.
fn configured(config: &Config) -> Records {
    let (roles, platforms) = (&config.settings.roles, config.platforms());
    let named = roles.iter().flat_map(|role| &role.matches).filter_map(MatchRule::account);
    let named: BTreeSet<_> = named.filter(|account| platforms.contains(&account.platform)).collect();
    let those = |qualifies: fn(&Rights) -> bool| {
        named.iter().filter(|account| qualifies(&roles.by_name(account, &StoredProfile::default()))).cloned().collect()
    };
    Records {
        services: None,
        owners: those(Rights::is_owner),
        approvers: those(|rights| rights.has(&Permission::APPROVAL_DECIDE)),
        given: BTreeSet::new(),
    }
}

async fn stored(config: &Config) -> Result<(Records, Vec<Finding>)> {
    let store = config.open_store().await?;
    store.check_integrity().await.context("the store fails its integrity check")?;
    store.check_writable().await.context("the store can't be written")?;

    let services = services(config).await?;
    let Diagnostics { owners, approvers, given_roles: given, backlog, is_paused, failed_sends: failures } =
        Admin::operator(&services).diagnostics().await.map_err(shell_error)?;
    let mut findings = vec![ok(format!(
        "The store opens, is sound and takes writes. Waiting cards: {}. Messages to send: {}.",
        backlog.open_cards, backlog.waiting_sends
    ))];
    if is_paused {
        findings
            .push(warning("Work is paused, so guarded people's requests are refused.", "`sayso guardrails resume`"));
    }
    let unbound = Admin::operator(&services).rules_naming_no_tool().await.map_err(shell_error)?;
    findings.extend(unbound.iter().filter_map(rule_without_tool));
    findings.extend(failed_sends(failures));
    Ok((Records { services: Some(services), owners, approvers, given }, findings))
}

fn rule_without_tool(Rule { id, effect, subject, .. }: &Rule) -> Option<Finding> {
    let Subject::Tool(name) = subject else { return None };
    Some(warning(
        format!("Rule {id} ({effect} tool {name}) fits none of the agent's tools, so it has no effect."),
        format!("`sayso guardrails revoke {id}`, and make it again with the tool's name."),
    ))
}

/// Makes one finding for each chat, from its latest failure, which comes first.
fn failed_sends(sends: Vec<FailedSend>) -> impl Iterator<Item = Finding> {
    let mut by_chat = BTreeMap::new();
    for send in sends {
        by_chat.entry(send.lane.to_string()).or_insert((0, send)).0 += 1;
    }
    by_chat.into_iter().map(|(chat, (count, FailedSend { at, fault, .. }))| {
        let (chat, ago) = (chat.trim_start_matches("chat:"), spell(between(at, SystemClock.now())));
        warning(format!("Sends to {chat} failed this week: {count}, the last {ago} ago. {}", fault.cause), fault.fix)
    })
}
