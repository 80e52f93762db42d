//! Setting the bot up: its invitation, its menu of commands, and a check of its switches.

use sayso_core::adapter::{CommandInfo, Fault, Finding, SendError};
use sayso_core::id::UserId;
use serde::Deserialize;
use serenity::all::{
    ApplicationFlags, ApplicationId, BotGateway, CommandOptionType, CreateCommand, CreateCommandOption,
    InstallationContext, InteractionContext, Permissions,
};
use url::Url;

use super::connection::Connection;
use super::rest::Call;
use super::wire::Application;
use super::{Discord, errors, snowflake};

/// What the invitation asks for. Replies, catching up and fresh links to files all need the history.
const PERMISSIONS: Permissions = Permissions::VIEW_CHANNEL
    .union(Permissions::SEND_MESSAGES)
    .union(Permissions::SEND_MESSAGES_IN_THREADS)
    .union(Permissions::ATTACH_FILES)
    .union(Permissions::READ_MESSAGE_HISTORY)
    .union(Permissions::CREATE_PUBLIC_THREADS)
    .union(Permissions::ADD_REACTIONS);

/// The permissions that the bot works without, each with its name and what then happens.
const OPTIONAL_PERMISSIONS: [(Permissions, &str, &str); 2] = [
    (Permissions::CREATE_PUBLIC_THREADS, "Create Public Threads", "answers in the channel itself"),
    (Permissions::ADD_REACTIONS, "Add Reactions", "marks no request that it is working on"),
];

/// A server that the bot is in, with the permissions that its roles give it there.
#[derive(Deserialize)]
struct Membership {
    name: String,
    permissions: Permissions,
}

pub(super) fn invite_link(application: ApplicationId) -> Result<Url, Fault> {
    let query = [
        ("client_id", application.to_string()),
        ("scope", "bot applications.commands".to_owned()),
        ("permissions", PERMISSIONS.bits().to_string()),
    ];
    Url::parse_with_params("https://discord.com/oauth2/authorize", query)
        .map_err(|error| errors::bug(&error.to_string()))
}

/// Builds a command that is offered only where the bot itself is present to answer.
pub(super) fn command(info: &CommandInfo) -> CreateCommand {
    // Discord refuses the whole menu over one empty description.
    let description = if info.description.trim().is_empty() { &info.name } else { &info.description };
    let words = CreateCommandOption::new(CommandOptionType::String, "args", "What follows the command");
    CreateCommand::new(&info.name)
        .description(description)
        .set_options(info.accepts_args.then_some(words).into_iter().collect())
        .integration_types(vec![InstallationContext::Guild])
        .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm])
}

pub(super) async fn diagnose(discord: &Discord, approvers: &[UserId]) -> Vec<Finding> {
    let directory = &discord.directory;
    let application = match directory.application().await {
        Ok(application) => application,
        Err(error) => return vec![Finding::Error(errors::of(error))],
    };
    let mut findings = switches(&application);
    findings.push(match open_socket(discord).await {
        Ok(()) => Finding::Ok { detail: "Discord's socket opens.".into() },
        Err(error) => Finding::Error(errors::of(error)),
    });
    if application.approximate_guild_count.is_some_and(|count| count > 0) {
        findings.extend(check_permissions(discord).await);
    }
    for approver in approvers {
        let opened: Result<_, SendError> = async { directory.direct_chat(snowflake(approver.as_str())?).await }.await;
        findings.push(match opened.map_err(errors::of) {
            // Only a message would show whether they accept it.
            Ok(_) => Finding::Ok { detail: format!("A direct chat with discord:{approver} can be opened.") },
            Err(Fault { cause, fix }) => {
                Finding::Error(Fault::new(format!("Cards can't reach discord:{approver}. {cause}"), fix))
            }
        });
    }
    findings
}

/// Warns of each optional permission that the bot lacks in some server.
async fn check_permissions(discord: &Discord) -> Vec<Finding> {
    let servers: Vec<Membership> = match discord.rest.fetch(Call::get("users/@me/guilds", &[])).await {
        Ok(servers) => servers,
        Err(error) => return vec![Finding::Warning(errors::of(error))],
    };
    let check = |(permission, name, effect): (Permissions, &str, &str)| {
        let lacking = servers.iter().filter(|it| !it.permissions.intersects(permission | Permissions::ADMINISTRATOR));
        let lacking: Vec<_> = lacking.map(|server| server.name.as_str()).collect();
        let cause = format!("The bot lacks {name} in {}, so there it {effect}.", lacking.join(", "));
        let fix = format!("Give its role {name} under Server Settings, Roles.");
        (!lacking.is_empty()).then(|| Finding::Warning(Fault::new(cause, fix)))
    };
    OPTIONAL_PERMISSIONS.into_iter().filter_map(check).collect()
}

/// Opens the socket as far as Discord's hello, which starts no session.
async fn open_socket(discord: &Discord) -> Result<(), SendError> {
    let gateway: BotGateway = discord.rest.fetch(Call::get("gateway/bot", &[])).await?;
    Connection::open(&discord.rest, &gateway.url, discord.handshake_deadline).await.map(drop)
}

fn switches(application: &Application) -> Vec<Finding> {
    let mut findings = vec![Finding::Ok { detail: format!("Discord accepts the token of {}.", application.name) }];
    let content = ApplicationFlags::GATEWAY_MESSAGE_CONTENT | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
    findings.push(if application.flags.is_some_and(|flags| flags.intersects(content)) {
        Finding::Ok { detail: "Message Content Intent is on.".into() }
    } else {
        Finding::Warning(errors::content_intent_off())
    });
    if application.interactions_endpoint_url.as_ref().is_some_and(|url| !url.is_empty()) {
        findings.push(Finding::Error(Fault::new(
            "Discord sends taps and slash commands to a web address, so Sayso never hears them.",
            "In the Developer Portal open General Information, and clear Interactions Endpoint URL.",
        )));
    }
    if application.approximate_guild_count == Some(0)
        && let Ok(link) = invite_link(application.id)
    {
        let fix = format!("Add it to one at {link}");
        findings.push(Finding::Warning(Fault::new("The bot is in no server, so nobody can write to it.", fix)));
    }
    findings
}
