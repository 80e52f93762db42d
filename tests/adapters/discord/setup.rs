//! The invitation and the check-up.

use std::collections::HashMap;

use sayso_core::adapter::Finding;
use sayso_core::id::UserId;

use super::*;
use crate::standins::discord::APPLICATION;

fn errors(findings: &[Finding]) -> Vec<String> {
    let error = |finding: &Finding| if let Finding::Error(fault) = finding { Some(fault.to_string()) } else { None };
    findings.iter().filter_map(error).collect()
}

#[tokio::test]
async fn the_invitation_asks_only_for_what_is_used() {
    let link = Fixture::idle().await.adapter.invite_link().await.unwrap();
    let query: HashMap<_, _> = link.query_pairs().collect();
    assert_eq!((&*query["client_id"], &*query["scope"]), (APPLICATION, "bot applications.commands"));
    // Add Reactions, View Channel, Send Messages, Attach Files, Read Message History, and two for threads.
    assert_eq!(
        query["permissions"],
        [6, 10, 11, 15, 16, 35, 38].map(|bit| 1u64 << bit).iter().sum::<u64>().to_string()
    );
}

#[tokio::test]
async fn a_sound_set_up_passes_and_nothing_is_posted() {
    let fixture = Fixture::idle().await;
    let findings = fixture.adapter.diagnose(&[]).await;
    assert!(matches!(findings.last(), Some(Finding::Warning(fault)) if fault.fix.contains("Create Public Threads")));

    fixture.discord.world().change(|world| world.may_open_threads = true);
    let findings = fixture.adapter.diagnose(&[UserId::new(user_id(Who::Owner))]).await;
    assert!(findings.len() == 4 && findings.iter().all(|it| matches!(it, Finding::Ok { .. })), "{findings:?}");
    assert_eq!((fixture.calls("/messages"), fixture.discord.world().read(|world| world.identifies)), (0, 0));
}

#[tokio::test]
async fn each_fault_comes_with_its_fix() {
    let fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| {
        world.content_intent_off = true;
        world.application = Some(serde_json::json!({
            "interactions_endpoint_url": "https://example.com/hook", "approximate_guild_count": 0,
        }));
    });
    let findings = fixture.adapter.diagnose(&[UserId::new("404"), UserId::new("pat")]).await;
    let expected = ["Interactions Endpoint URL", "discord:404", "`pat` is not a Discord id"];
    assert_eq!(errors(&findings).len(), expected.len());
    assert!(errors(&findings).iter().zip(expected).all(|(error, words)| error.contains(words)), "{findings:?}");
    assert!(findings.iter().any(|it| matches!(it, Finding::Warning(fault) if fault.fix.contains("Content Intent"))));
    assert!(findings.iter().any(|it| matches!(it, Finding::Warning(fault) if fault.fix.contains(APPLICATION))));

    let findings = adapter(&fixture.discord.api_url(), "wrong-token").diagnose(&[]).await;
    assert!(errors(&findings)[0].contains("DISCORD_BOT_TOKEN"));
    assert_eq!(fixture.discord.transcript().change(|transcript| std::mem::take(&mut transcript.refused)).len(), 2);
}
