//! Checks on how the app is set up.

use sayso_core::adapter::{Adapter, Fault, Finding, SendError};
use sayso_core::id::UserId;
use serde_json::Value;

use super::api::{ADD_SCOPES, Api};
use super::socket::Socket;
use super::{MANIFEST, Slack};

/// The scopes that the bot works without, each with what it then lacks.
const OPTIONAL_SCOPES: [(&str, &str); 1] = [("reactions:write", "it marks no request that it is working on")];

pub(super) async fn run(slack: &Slack, approvers: &[UserId]) -> Vec<Finding> {
    let open_socket = async {
        // It is closed at once. Slack sends an event that came meanwhile again, since it was not acknowledged.
        Socket::open(&slack.api, slack.ping_after).await?.close().await;
        Ok("SLACK_APP_TOKEN opened a socket.".to_owned())
    };
    let (installation, socket) = tokio::join!(slack.api.installation(), open_socket);
    let installed = installation.is_ok();
    let mut findings = vec![
        finding(
            installation.map(|it| format!("SLACK_BOT_TOKEN is @{} in {} (slack:{}).", it.user, it.team, it.team_id)),
        ),
        finding(socket),
    ];
    if installed {
        findings.extend(check_scopes(&slack.api).await);
        for approver in approvers {
            let outcome = slack.direct_chat(approver).await.map(|_| format!("Cards can reach slack:{approver}."));
            findings.push(finding(outcome.map_err(|error| match error {
                SendError::Refused(Fault { cause, fix }) => {
                    SendError::Refused(Fault::new(format!("Cards can't reach slack:{approver}. {cause}"), fix))
                }
                other => other,
            })));
        }
    }
    findings
}

fn finding(outcome: Result<String, SendError>) -> Finding {
    match outcome {
        Ok(detail) => Finding::Ok { detail },
        Err(SendError::Refused(fault)) => Finding::Error(fault),
        Err(error) => Finding::Error(Fault::new(
            format!("Slack could not be checked: {error}."),
            "Check the network, any proxy and api_url under [slack], then try again.",
        )),
    }
}

/// Reports the manifest's scopes that the token lacks. An optional one is only a warning.
pub(super) async fn check_scopes(api: &Api) -> Vec<Finding> {
    let mut missing = missing_scopes(api).await.unwrap_or_default();
    let mut findings = Vec::new();
    for (scope, effect) in OPTIONAL_SCOPES {
        if missing.extract_if(.., |lacked| lacked == scope).next().is_some() {
            findings
                .push(Finding::Warning(Fault::new(format!("SLACK_BOT_TOKEN lacks {scope}, so {effect}."), ADD_SCOPES)));
        }
    }
    if !missing.is_empty() {
        findings.push(Finding::Error(Fault::new(format!("SLACK_BOT_TOKEN lacks {}.", missing.join(", ")), ADD_SCOPES)));
    }
    findings
}

/// Compares the manifest with the header in which Slack lists a token's scopes.
async fn missing_scopes(api: &Api) -> Option<Vec<String>> {
    let request = api.http.client().ok()?.post(format!("{}/auth.test", api.url())).bearer_auth(api.bot_token.expose());
    let response = request.body("").send().await.ok()?;
    let granted: Vec<_> = response.headers().get("x-oauth-scopes")?.to_str().ok()?.split(',').map(str::trim).collect();
    let manifest: Value = serde_json::from_str(MANIFEST).ok()?;
    let needed = manifest.pointer("/oauth_config/scopes/bot")?.as_array()?.iter().filter_map(Value::as_str);
    Some(needed.filter(|scope| !granted.contains(scope)).map(str::to_owned).collect())
}
