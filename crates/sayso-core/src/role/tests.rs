use super::*;
use crate::id::JobId;
use crate::testing::{channel, telegram};

/// A role's name, match rules and permissions.
type Table<'a> = (&'a str, &'a [&'a str], Option<&'a [&'a str]>);

fn declared(tables: &[Table<'_>]) -> Roles {
    let mut roles = Roles::default();
    for (name, matches, permissions) in tables {
        let matches = Some(matches.iter().map(|rule| rule.parse().unwrap()).collect());
        let permissions = permissions.map(|names| names.iter().copied().map(Permission::new).collect());
        roles.declare(name, Declaration { matches, permissions }).unwrap();
    }
    roles
}

fn role_of(roles: &Roles, origin: &SessionOrigin, profile: &StoredProfile) -> String {
    roles.resolve(origin, profile).role.to_string()
}

#[test]
fn with_no_rules_only_the_terminal_gets_in() {
    let roles = Roles::default();
    assert!(roles.resolve(&SessionOrigin::Tui, &StoredProfile::default()).is_owner());
    assert_eq!(roles.resolve(&telegram("1"), &StoredProfile::default()).permissions().count(), 0);
}

#[test]
fn roles_are_tried_from_owner_to_member_with_the_last_custom_role_first() {
    let roles = declared(&[
        ("member", &["*"], None),
        ("early", &["telegram:* author:2", "telegram:* author:3", "telegram:* author:4"], Some(&[])),
        ("late", &["telegram:* author:2", "telegram:* author:3"], Some(&[])),
        ("trusted", &["telegram:* author:1", "telegram:* author:2"], None),
        ("owner", &["telegram:* author:1"], None),
    ]);
    let found = ["1", "2", "3", "4", "5"].map(|user| role_of(&roles, &telegram(user), &StoredProfile::default()));
    assert_eq!(found, ["owner", "trusted", "late", "early", "member"]);
}

#[test]
fn a_block_beats_every_role_but_owner() {
    let roles = declared(&[("owner", &["telegram:* author:1"], None), ("trusted", &["*"], None)]);
    let blocked = StoredProfile { blocked: true, ..StoredProfile::default() };
    assert_eq!(role_of(&roles, &telegram("1"), &blocked), "owner");
    assert_eq!(roles.resolve(&telegram("2"), &blocked).basis, Basis::Blocked);
}

#[test]
fn a_stored_role_that_is_no_longer_configured_is_guest() {
    let profile = StoredProfile { account_role: Some(RoleName::new("gone")), ..StoredProfile::default() };
    assert_eq!(role_of(&Roles::default(), &telegram("1"), &profile), "guest");
}

#[test]
fn only_named_accounts_decide() {
    let roles = declared(&[("owner", &["telegram:-5", "telegram:-5 author:1"], None)]);
    let decides =
        |user| roles.by_name(&telegram(user).account(), &StoredProfile::default()).has(&Permission::APPROVAL_DECIDE);
    assert!(roles.resolve(&telegram("2"), &StoredProfile::default()).is_owner());
    assert!(decides("1") && !decides("2"));
}

#[test]
fn a_job_holds_no_more_than_its_stamp_and_no_more_than_its_maker_holds_now() {
    let job = |role: &str| SessionOrigin::Cron {
        job: JobId::new("j"),
        stamp: Stamp { maker: Box::new(telegram("1")), role: RoleName::new(role) },
    };
    for (stamped, now, expected) in [
        ("owner", "owner", "owner"),
        ("owner", "member", "member"),
        ("member", "owner", "member"),
        ("owner", "guest", "guest"),
        ("unheard-of", "owner", "guest"),
    ] {
        let roles = Roles::default();
        let rights = roles.resolve(
            &job(stamped),
            &StoredProfile { account_role: Some(RoleName::new(now)), ..StoredProfile::default() },
        );
        assert_eq!(rights.role.as_str(), expected);
        assert!(rights.permissions().eq(roles.rights_of(expected).permissions()));
    }
}

#[test]
fn someone_played_in_the_terminal_is_a_member() {
    let played = SessionOrigin::Channel(channel(Platform::Terminal, None, "alice", "alice"));
    assert_eq!(role_of(&declared(&[("owner", &["*"], None)]), &played, &StoredProfile::default()), "member");
}

#[test]
fn a_wrong_declaration_is_refused() {
    let declare = |name, permissions: Option<&str>| {
        let permissions = permissions.map(|name| vec![Permission::new(name)]);
        Roles::default().declare(name, Declaration { matches: Some(Vec::new()), permissions })
    };
    assert_eq!(declare("guest", None), Err(RoleError::Guest));
    assert_eq!(declare("ops", None), Err(RoleError::Incomplete(RoleName::new("ops"))));
    assert_eq!(declare("member", Some("*")), Err(RoleError::Wildcard(RoleName::new("member"))));
}

#[test]
fn each_built_in_role_holds_exactly_its_list_and_those_below_it() {
    let member = "channel.respond session.control subagent.spawn subagent.cancel subagent.output \
        security.bypass.low";
    let trusted = "session.admin cron.schedule subagent.spawn.operator fs.see.private fs.see.secrets \
        security.bypass.medium guardrails.manage";
    let owner = "cron.modify security.bypass.high approval.decide approval.skip security.bypass.secretExfilBash \
        security.bypass.secretExfilRead security.bypass.ssrf security.bypass.sessionSearchSecrets \
        security.bypass.gitExfil security.bypass.cronPromotion security.bypass.gitRemoteTainted \
        security.bypass.outboundSecret security.bypass.systemPromptLeak";
    let mut expected = BTreeSet::new();
    for (role, more) in [(GUEST, ""), (MEMBER, member), (TRUSTED, trusted), (OWNER, owner)] {
        expected.extend(more.split_whitespace());
        let rights = Roles::default().rights_of(role);
        assert_eq!(rights.permissions().map(Permission::as_str).collect::<BTreeSet<_>>(), expected, "{role}");
    }
}

#[test]
fn a_table_adds_to_a_built_in_roles_matches_and_replaces_its_permissions() {
    let roles = declared(&[("owner", &["telegram:* author:1"], Some(&["channel.respond"]))]);
    for origin in [SessionOrigin::Tui, telegram("1")] {
        let rights = roles.resolve(&origin, &StoredProfile::default());
        assert!(rights.is_owner() && rights.is_guarded());
        assert_eq!(rights.permissions().collect::<Vec<_>>(), [&Permission::CHANNEL_RESPOND]);
    }
}
