use super::*;
use crate::testing::channel;

fn rule(text: &str) -> MatchRule {
    text.parse().unwrap()
}

fn matches(text: &str, origin: ChannelOrigin) -> bool {
    rule(text).matches(&SessionOrigin::Channel(origin), None)
}

#[test]
fn a_rule_matches_what_it_names_and_no_more() {
    let slack = || channel(Platform::Slack, Some("T01"), "C02", "U1");
    for text in ["*", "slack:*", "slack:T01", "slack:T01/C02", "slack:T01/C02 author:U1", "slack:* author:U1"] {
        assert!(matches(text, slack()), "{text}");
    }
    for text in ["tui", "discord:*", "slack:T02", "slack:T01/C03", "slack:T02/C02", "slack:dm/*", "slack:* author:U2"] {
        assert!(!matches(text, slack()), "{text}");
    }
    assert!(matches("slack:dm/*", ChannelOrigin { audience: Audience::Direct, ..slack() }));
    assert!(rule("tui").matches(&SessionOrigin::Tui, None) && !rule("*").matches(&SessionOrigin::Tui, None));
}

#[test]
fn a_workspace_rule_never_takes_in_a_visitor() {
    for home in [Some(WorkspaceId::new("T09")), None] {
        let visitor = ChannelOrigin { author_workspace: home, ..channel(Platform::Slack, Some("T01"), "C02", "U9") };
        assert!(!matches("slack:T01", visitor.clone()));
        assert!(matches("slack:T01/C02", visitor));
    }
}

#[test]
fn a_discord_role_counts_only_in_its_guild() {
    let holder = |guild| ChannelOrigin {
        platform_groups: vec![PlatformGroupId::new("55")],
        ..channel(Platform::Discord, guild, "60", "2")
    };
    assert!(matches("discord:50 role:55", holder(Some("50"))));
    assert!(!matches("discord:50 role:55", holder(Some("51"))));
    assert!(!matches("discord:50 role:55", holder(None)));
    assert!(!matches("discord:50 role:55 role:56", holder(Some("50"))));
}

#[test]
fn a_moved_chat_answers_to_both_of_its_ids() {
    let origin = SessionOrigin::Channel(channel(Platform::Telegram, None, "-1005", "2"));
    assert!(rule("telegram:-55").matches(&origin, Some(&ChatId::new("-55"))));
    assert!(!rule("telegram:-55").matches(&origin, None));
}

#[test]
fn case_and_spacing_change_nothing() {
    assert_eq!(rule("  Slack:t01/c02   Author: u1 ").to_string(), "slack:T01/C02 author:U1");
    for text in
        ["tui", "*", "discord:dm/*", "telegram:-100500", "discord:1111111111111111111 role:5", "slack:T1 group:S1"]
    {
        assert_eq!(rule(text).to_string(), text);
    }
}

#[test]
fn rules_for_other_origins_parse_and_grant_nothing() {
    for text in ["cron", "subagent", "subagent:scout", "line:* author:x", "kakao:group/*", "kakao:open/*"] {
        assert!(rule(text).inert().is_some(), "{text}");
        assert!(!matches(text, channel(Platform::Slack, Some("T01"), "C02", "U1")));
    }
}

#[test]
fn a_wrong_rule_is_refused_with_the_right_one() {
    for (text, hint) in [
        ("slack:*/*", "`slack:*`"),
        ("slack:*/C02", "`slack:<workspace id>/C02`"),
        ("slack:T01/*", "`slack:T01`"),
        ("team:T01", "`slack:T01`"),
        ("guild:50", "`discord:50`"),
        ("tg:42", "`telegram:42`"),
        ("telgram:42", "`telegram:42`"),
        ("slack:T01 autor:U1", "`author:U1`"),
        ("* author:42", "`telegram:* author:42`"),
        ("#general", "rules use ids"),
        ("slack:T01/#general", "`/whoami`"),
        ("telegram:* author:@pat_example", "`/whoami`"),
        ("slack:* author:ursula", "`/whoami`"),
        ("telegram:* author:-1005", "`telegram:-1005`"),
        ("telegram:* author:1087968824", "anonymous"),
        ("telegram:* author:777000", "anonymous"),
        ("discord:* author:1.1111111111111112e18", "not a discord user id"),
        ("discord:* role:55", "`discord:<guild id> role:55`"),
        ("telegram:* author:1 author:2", "a rule for each"),
        ("", "can't be empty"),
        ("pat", "starts with"),
    ] {
        let error = text.parse::<MatchRule>().unwrap_err().to_string();
        assert!(error.contains(hint), "{text}: {error}");
    }
}

#[test]
fn a_wider_rule_shadows_a_narrower_one() {
    assert!(rule("slack:*").shadows(&rule("slack:T01 author:U1")));
    assert!(rule("discord:50").shadows(&rule("discord:50/60")));
    assert!(!rule("slack:T01").shadows(&rule("slack:T01/C02")));
    assert!(!rule("slack:* author:U1").shadows(&rule("slack:T01")));
}
