//! The part of the configuration that is the gateway's, and that a reload applies.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use sayso_core::adapter::Fault;
use sayso_core::command::{CommandGate, Requirement, is_command_name};
use sayso_core::engagement::Engagement;
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Platform;
use sayso_core::permission::Permission;
use sayso_core::project::Projects;
use sayso_core::role::{Declaration, Roles};
use sayso_core::secret::Secret;
use sayso_core::secret::Secrets;
use sayso_core::spelling::nearest;
use sayso_core::time::TimeOfDay;
use sayso_core::usage::Prices;
use sayso_gateway::{Approvals, BUILT_IN_COMMANDS, CustomCommand, Limits, Settings};

use super::complaint::Source;
use super::file::{CommandTable, File};
use super::handed_on;
use super::values::{List, Match, permission};
use crate::environment::Environment;

const DESCRIPTION_LIMIT: usize = 100;
const DIGEST_AT: Option<TimeOfDay> = TimeOfDay::from_hms_opt(9, 0, 0);

pub(super) fn settings(file: &File, source: &Source<'_>, environment: &Environment, folder: &Path) -> Result<Settings> {
    let mut custom_commands: Vec<CustomCommand> = Vec::new();
    for (name, table) in &file.commands.custom {
        let command = custom_command(name.get_ref(), table, environment, folder).and_then(|command| {
            let is_new = custom_commands.iter().all(|other| other.name != command.name);
            ensure!(is_new, "there is a /{} already, and capitals make no difference", command.name);
            Ok(command)
        });
        custom_commands.push(command.map_err(|cause| source.wrong(name.span(), cause))?);
    }
    let platforms =
        [(Platform::Telegram, &file.telegram), (Platform::Discord, &file.discord), (Platform::Slack, &file.slack)];
    Ok(Settings {
        roles: roles(file, source)?,
        guests: file.admission.guests.0,
        engagement: engagement(file),
        commands: command_gate(file),
        custom_commands,
        approvals: approvals(file),
        limits: limits(file),
        console: file.console.url.clone().map(|url| url.0),
        prices: Prices::default(),
        digest_at: file.digest.at.as_ref().map(|at| at.0).or(DIGEST_AT).filter(|_| file.digest.enabled != Some(false)),
        tool_servers: Vec::new(),
        projects: Projects::default(),
        unpaced: platforms
            .into_iter()
            .filter(|(_, table)| table.pacing == Some(false))
            .map(|(platform, _)| platform)
            .collect(),
        secrets: Secrets::default(),
        timezone: file.agent.timezone.clone().map(|zone| zone.0).unwrap_or_default(),
    })
}

fn match_rules(list: &List<Match>) -> Vec<MatchRule> {
    list.0.iter().map(|rule| rule.0.clone()).collect()
}

fn roles(file: &File, source: &Source<'_>) -> Result<Roles> {
    let mut tables: Vec<_> = file.roles.iter().collect();
    tables.sort_by_key(|(name, _)| name.span().start);
    let mut roles = Roles::default();
    for (name, table) in tables {
        let permissions = table.permissions.as_ref().map(|names| names.0.iter().map(|name| permission(name)).collect());
        let declaration = Declaration { matches: table.matches.as_ref().map(match_rules), permissions };
        roles.declare(name.get_ref(), declaration).map_err(|error| source.wrong(name.span(), error))?;
    }
    Ok(roles)
}

fn engagement(file: &File) -> Engagement {
    let (table, default) = (&file.engagement, Engagement::default());
    Engagement {
        direct: table.direct.unwrap_or(default.direct),
        mention: table.mention.unwrap_or(default.mention),
        reply: table.reply.unwrap_or(default.reply),
        aliases: table.aliases.0.clone(),
        lone_human: table.lone_human.unwrap_or(default.lone_human),
        follow_up: table.follow_up.as_ref().map_or(default.follow_up, |span| span.0),
    }
}

fn command_gate(file: &File) -> CommandGate {
    let (table, default) = (&file.commands, CommandGate::default());
    CommandGate {
        allow_from: table.allow_from.as_ref().map_or(default.allow_from, match_rules),
        access_groups: table.access_groups.unwrap_or(default.access_groups),
        when_off: table.when_off.map_or(default.when_off, |word| word.0),
        text: table.text.unwrap_or(default.text),
    }
}

fn approvals(file: &File) -> Approvals {
    let (table, default) = (&file.approvals, Approvals::default());
    Approvals {
        card_ttl: table.card_ttl.as_ref().map_or(default.card_ttl, |span| span.0),
        grant_ttl: table.grant_ttl.as_ref().map_or(default.grant_ttl, |span| span.0),
        chats: table.chats.0.iter().map(|chat| chat.0.clone()).collect(),
    }
}

fn limits(file: &File) -> Limits {
    let (table, default) = (&file.limits, Limits::default());
    Limits {
        pending_cards: table.pending_cards.map_or(default.pending_cards, Into::into),
        requests_per_hour: table.requests_per_hour.map_or(default.requests_per_hour, Into::into),
        tokens_per_day: table.tokens_per_day.map_or(default.tokens_per_day, Into::into),
        spend_per_day: table.spend_per_day.map(|limit| limit.0),
        open_requests: table.open_requests.map_or(default.open_requests, Into::into),
        message_characters: table.message_characters.map_or(default.message_characters, Into::into),
        attachment_bytes: table.attachment_bytes.unwrap_or(default.attachment_bytes),
        history_turns: table.history_turns.unwrap_or(default.history_turns),
        history_characters: table.history_characters.unwrap_or(default.history_characters),
        turn_time: table.turn_time.as_ref().map_or(default.turn_time, |span| span.0),
        status_after: table.status_after.as_ref().map_or(default.status_after, |span| span.0),
        retention: file.store.retention.as_ref().map_or(default.retention, |span| span.0),
    }
}

fn custom_command(name: &str, table: &CommandTable, environment: &Environment, folder: &Path) -> Result<CustomCommand> {
    let name = name.to_lowercase();
    ensure!(
        is_command_name(&name),
        "a command's name is up to 32 of a-z, 0-9 and _, as in [commands.custom.deploy_status]"
    );
    ensure!(!BUILT_IN_COMMANDS.contains(&name.as_str()), "/{name} is built in; choose another name");
    let Some(argv) = &table.command else { bail!("/{name} needs its program, as in command = [\"./{name}.sh\"]") };
    let description = table
        .description
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map_or_else(|| format!("Runs {name}"), str::to_owned);
    ensure!(
        description.chars().count() <= DESCRIPTION_LIMIT,
        "a description has {DESCRIPTION_LIMIT} characters at most"
    );
    let require_auth = table.require_auth.unwrap_or(true);
    let unstated = if require_auth { Permission::SESSION_ADMIN } else { Permission::CHANNEL_RESPOND };
    let vars = table.vars.beside(&table.env.0)?.into_iter().map(|(name, value)| (name, Secret::new(value)));
    let basics =
        ["PATH", "HOME", "LANG"].into_iter().filter_map(|name| Some((name.to_owned(), environment.get(name)?.clone())));
    Ok(CustomCommand {
        program: argv.program_in(folder),
        arguments: argv.arguments.clone(),
        folder: folder.to_owned(),
        environment: basics.chain(vars).chain(handed_on(&table.env.0, environment)?).collect(),
        accepts_args: table.accepts_args,
        needs: Requirement { permission: table.permission.as_deref().map_or(unstated, permission), require_auth },
        name,
        description,
    })
}

/// Rules that grant nothing, and permissions that are held or asked for in vain.
pub(super) fn warnings(file: &File, settings: &Settings) -> Vec<Fault> {
    let by_servers =
        file.agent.mcp.values().filter_map(|server| server.get_ref().permission.as_deref()).map(permission);
    let declared: BTreeSet<_> =
        by_servers.chain(settings.custom_commands.iter().map(|command| command.needs.permission.clone())).collect();
    let known: BTreeSet<_> = Permission::built_in().chain(declared.iter().cloned()).collect();
    let held: BTreeSet<_> = settings.roles.iter().flat_map(|role| role.permissions.iter()).collect();
    let fix = |near: Option<&str>, otherwise: &str| {
        near.map_or_else(|| otherwise.to_owned(), |near| format!("Did you mean {near}?"))
    };

    let mut warnings = Vec::new();
    for role in settings.roles.iter() {
        warnings.extend(inert_rules(&role.matches, &format!("[roles.{}]", role.name)));
        for unknown in role.permissions.iter().filter(|permission| !known.contains(permission)) {
            let near = nearest(unknown.as_str(), known.iter().map(Permission::as_str));
            warnings.push(Fault::new(
                format!("[roles.{}] holds the unknown permission {unknown}.", role.name),
                fix(near, "Remove it."),
            ));
        }
    }
    warnings.extend(inert_rules(&settings.commands.allow_from, "[commands] allow_from"));
    for unheld in declared.iter().filter(|permission| !held.contains(permission)) {
        let near = nearest(unheld.as_str(), held.iter().map(|permission| permission.as_str()));
        let cause = format!("No role holds the permission {unheld}, so nobody can use what asks for it.");
        warnings.push(Fault::new(cause, fix(near, "Add it to a role's permissions.")));
    }
    warnings
}

fn inert_rules(rules: &[MatchRule], place: &str) -> impl Iterator<Item = Fault> {
    rules.iter().filter_map(move |rule| {
        let why = rule.inert()?;
        Some(Fault::new(format!("The rule \"{rule}\" in {place} grants nothing: {why}."), "Remove it."))
    })
}
