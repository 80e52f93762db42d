//! Roles that load, but let in more people than was meant, or fewer.

use std::collections::HashMap;

use sayso_core::adapter::Finding;
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Platform;
use sayso_core::permission::Permission;
use sayso_core::role::{MEMBER, OWNER, Role, Roles, TRUSTED};
use sayso_gateway::{Guests, Settings};

use super::records::Records;
use super::{error, ok, warning};

const CLAIM: &str = "Run `sayso role claim`, and send the code to the bot in a direct chat.";

pub(super) fn examine(settings: &Settings, platforms: &[Platform], records: &Records) -> Vec<Finding> {
    let mut findings = match platforms {
        [] => vec![ok("The terminal is the owner.")],
        _ => people(settings, records),
    };
    for role in settings.roles.iter() {
        findings.extend(silenced(role).or_else(|| unheld(role, records)));
        let rules = role.matches.iter().filter(|rule| **rule != MatchRule::TERMINAL && rule.inert().is_none());
        findings.extend(rules.filter_map(|rule| switched_off(role, rule, platforms).or_else(|| too_broad(role, rule))));
    }
    findings.extend(shadowed(&settings.roles));
    findings
}

fn people(settings: &Settings, records: &Records) -> Vec<Finding> {
    let owners = records.owners.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let ownership = if owners.is_empty() {
        error("No owner is named on a platform that is on.", CLAIM)
    } else if records.approvers.is_empty() {
        error("Nobody can decide a card.", "Add approval.decide to permissions under [roles.owner].")
    } else {
        ok(format!("Owned by {owners}."))
    };
    let lets_in = |role: &Role| role.name.as_str() != OWNER && is_heard(role) && is_held(role, records);
    let is_closed = settings.guests == Guests::Drop && !settings.roles.iter().any(lets_in);
    let closed = is_closed.then(|| {
        warning(
            "No role but owner lets anyone in, so everyone else is ignored.",
            "Send `/guardrails admit here` in a shared chat, or list it in match under [roles.member].",
        )
    });
    [ownership].into_iter().chain(closed).collect()
}

fn is_heard(role: &Role) -> bool {
    role.permissions.contains(&Permission::CHANNEL_RESPOND)
}

fn is_held(role: &Role, records: &Records) -> bool {
    role.matches.iter().any(|rule| rule.inert().is_none()) || records.given.contains(&role.name)
}

fn is_built_in(role: &Role) -> bool {
    [OWNER, TRUSTED, MEMBER].contains(&role.name.as_str())
}

/// A custom role may well be meant to shut people out.
fn silenced(role: &Role) -> Option<Finding> {
    let level = if role.name.as_str() == OWNER { error } else { warning };
    (is_built_in(role) && !is_heard(role)).then(|| {
        level(
            format!("[roles.{}] lacks channel.respond, so all that its holders send is dropped.", role.name),
            "Add channel.respond to its permissions, which replace the built-in list.",
        )
    })
}

fn unheld(role: &Role, records: &Records) -> Option<Finding> {
    let name = &role.name;
    (!is_built_in(role) && !is_held(role, records)).then(|| {
        warning(
            format!("[roles.{name}] matches nobody, and has been given to nobody."),
            format!("Add a rule to its match, or run `sayso role claim --as {name}`."),
        )
    })
}

fn switched_off(role: &Role, rule: &MatchRule, platforms: &[Platform]) -> Option<Finding> {
    let platform = rule.platform().filter(|platform| !platforms.contains(platform))?;
    Some(warning(
        format!("{} matches nobody, as {platform} is off.", cite(role, rule)),
        format!("Put {}_BOT_TOKEN in .env, or remove the rule.", platform.to_string().to_uppercase()),
    ))
}

fn too_broad(role: &Role, rule: &MatchRule) -> Option<Finding> {
    const NAME_THEM: &str = "Name each person, as in \"telegram:* author:42\". `/whoami` shows theirs.";
    let cited = cite(role, rule);
    let is_mighty = role.name.as_str() == OWNER || role.permissions.contains(&Permission::APPROVAL_SKIP);
    match (rule.is_wide_open(), is_mighty) {
        _ if !is_heard(role) || rule.account().is_some() => None,
        (true, true) => Some(error(format!("{cited} lets anyone who finds the bot use the agent unasked."), NAME_THEM)),
        (true, false) => Some(warning(
            format!("{cited} makes anyone who finds the bot {}.", role.name),
            "If that is not meant, name chats or people. `/whoami` shows the rule for each.",
        )),
        (false, true) => Some(warning(
            format!("{cited} names no person: all whom it matches may use the agent unasked, and none is sent cards."),
            NAME_THEM,
        )),
        (false, false) => None,
    }
}

/// Rules whose people all take a stronger role first, or are matched by an earlier rule of the same role.
fn shadowed(roles: &Roles) -> Vec<Finding> {
    // Only a rule with the same author or none, and the same chat or none, can cover another.
    let mut earlier: HashMap<_, Vec<(&Role, &MatchRule)>> = HashMap::new();
    let mut findings = Vec::new();
    for (role, rule) in roles.iter().flat_map(|role| role.matches.iter().map(move |rule| (role, rule))) {
        let (account, chat) = (rule.account(), rule.chat());
        let kinds = [(None, None), (None, chat), (account.clone(), None), (account.clone(), chat)];
        let mut candidates = kinds.iter().filter_map(|kind| earlier.get(kind)).flatten();
        // Cards go only to people who are named, so naming one is never idle.
        let names_approver = account.is_some() && role.permissions.contains(&Permission::APPROVAL_DECIDE);
        let covers = |wider: &MatchRule| wider.shadows(rule) && (!names_approver || wider.account().is_some());
        match candidates.find(|(_, wider)| covers(wider)) {
            Some((winner, wider)) if *rule != MatchRule::TERMINAL || winner.name != role.name => {
                findings.push(warning(
                    format!("{} never applies: \"{wider}\" in [roles.{}] comes first.", cite(role, rule), winner.name),
                    "Remove it, or narrow the other.",
                ))
            }
            Some(_) => {}
            None => earlier.entry((account, chat)).or_default().push((role, rule)),
        }
    }
    findings
}

fn cite(role: &Role, rule: &MatchRule) -> String {
    format!("The rule \"{rule}\" in [roles.{}]", role.name)
}
