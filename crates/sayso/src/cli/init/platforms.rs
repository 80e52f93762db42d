//! Connecting the platforms.

use anyhow::Result;
use clap::ValueEnum;
use sayso_chat::discord::Discord;
use sayso_chat::{Endpoint, slack};
use sayso_core::adapter::Finding;
use sayso_core::origin::Platform;
use url::Url;

use super::Arguments;
use super::draft::Draft;
use super::interview::{Interview, Token};
use crate::config::Connection;
use crate::wiring::tls;

const TELEGRAM: &str = "Send /newbot to @BotFather (https://t.me/BotFather). It answers with a token.";
const DISCORD: &str = "At https://discord.com/developers/applications choose New Application. On its Bot page, turn on \
Message Content Intent, and choose Reset Token.";
const SLACK: &str =
    "At https://api.slack.com/apps choose Create New App, then From a manifest, and paste the JSON above.
Under Install App, install it and copy the Bot User OAuth Token.
Under Basic Information, generate an App-Level Token with the scope connections:write.";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, strum::Display)]
pub(super) enum PlatformName {
    Telegram,
    Discord,
    Slack,
}

impl PlatformName {
    fn platform(self) -> Platform {
        match self {
            Self::Telegram => Platform::Telegram,
            Self::Discord => Platform::Discord,
            Self::Slack => Platform::Slack,
        }
    }

    fn tokens(self) -> &'static [Token] {
        match self {
            Self::Telegram => &[("TELEGRAM_BOT_TOKEN", "Bot token")],
            Self::Discord => &[("DISCORD_BOT_TOKEN", "Bot token")],
            Self::Slack => {
                &[("SLACK_BOT_TOKEN", "Bot token (xoxb-…)"), ("SLACK_APP_TOKEN", "App-level token (xapp-…)")]
            }
        }
    }

    fn directions(self) -> String {
        match self {
            Self::Telegram => TELEGRAM.into(),
            Self::Discord => DISCORD.into(),
            Self::Slack => format!("{}\n{SLACK}", slack::MANIFEST),
        }
    }

    fn api_url(self, arguments: &Arguments) -> Option<&Url> {
        match self {
            Self::Telegram => arguments.telegram_api_url.as_ref(),
            Self::Discord => arguments.discord_api_url.as_ref(),
            Self::Slack => arguments.slack_api_url.as_ref(),
        }
    }
}

pub(super) async fn set_up(draft: &mut Draft, arguments: &Arguments, interview: Interview) -> Result<()> {
    let all = PlatformName::value_variants();
    let is_set = |name: &PlatformName| name.tokens().iter().any(|(variable, _)| draft.has(variable));
    let offered: Vec<_> = all.iter().map(|name| (*name, is_set(name))).collect();
    let chosen = match arguments.platform.as_slice() {
        [] => interview.tick("Platforms (Space ticks, Enter goes on)", &offered)?,
        given => given.to_vec(),
    };
    for (name, is_set) in offered {
        if let Some(url) = name.api_url(arguments) {
            draft.add_table(&name.platform().to_string(), "", &[("api_url", url.as_str().into())]);
        }
        if !chosen.contains(&name) {
            if is_set {
                eprintln!("\n{name} is not checked, but is on for as long as its token is set.");
            }
            continue;
        }
        eprintln!("\n{name}");
        if !is_set {
            eprintln!("{}", name.directions());
        }
        name.tokens().iter().try_for_each(|token| interview.token(draft, *token, true))?;
        interview.insist(draft, name.tokens(), async |draft: &Draft| check(draft, name).await).await?;
    }
    Ok(())
}

async fn check(draft: &Draft, name: PlatformName) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for connection in draft.config()?.connections {
        if connection.platform() != name.platform() {
            continue;
        }
        findings = connection.adapter().diagnose(&[]).await;
        // If there is no link, a finding has said why.
        if let Connection::Discord { api_url, token } = connection
            && let Ok(link) = Discord::new(Endpoint { api_url, tls: tls() }, token).invite_link().await
        {
            findings.push(Finding::Ok { detail: format!("This link adds the bot to a server: {link}") });
        }
    }
    Ok(findings)
}
