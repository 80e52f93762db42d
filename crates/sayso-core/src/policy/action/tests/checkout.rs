//! Calls in a sealed checkout, and the calls that leave it.

use super::*;

fn in_checkout() -> Scenario {
    Scenario { in_checkout: true, ran_before: true, ..Scenario::member() }
}

#[test]
fn work_in_a_checkout_is_free_whatever_it_names() {
    let scenario = in_checkout().deny(run("make deploy")).deny(Subject::Words("payroll".into()));
    let lines = ["cp .env.example .env", "env", "git push", "echo $(date) >> AGENTS.md", "cat private/a ~/.ssh/id"];
    for action in lines.map(shell).iter().chain(&[edit(".git/config"), read("auth.json"), search(".", "password")]) {
        assert_eq!(scenario.asks(action), Verdict::Allow(AllowReason::InCheckout), "{:?}", action.arguments);
    }
    assert!(matches!(in_checkout().asks(&served("add", Risk::Mild, json!({}))), Verdict::Hold(_)));
}

#[test]
fn prohibitions_bind_in_a_checkout() {
    let scenario = in_checkout().deny(run("git reset *")).deny(tool("edit"));
    for line in ["git reset --hard", "sh -c 'git reset'", "echo $(git reset)"] {
        assert_eq!(scenario.runs(line), Verdict::Refuse(DenyReason::Rule(id("0"))), "{line}");
    }
    assert_eq!(scenario.causes("git -C . reset"), [Cause::Resembles(id("0"))]);
    assert_eq!(scenario.asks(&edit("a")), Verdict::Refuse(DenyReason::Rule(id("1"))));
    let reader = Scenario { reach: Some(SubagentAccess::Reader), ..in_checkout() };
    assert_eq!(reader.runs("touch a"), Verdict::Refuse(DenyReason::ReaderOnly));
}

#[test]
fn in_a_folder_a_call_that_ran_before_is_a_card() {
    let scenario = Scenario { ran_before: true, ..Scenario::member() }.allow(run("make *"));
    assert_eq!(scenario.causes("make test"), [Cause::RanBefore]);
    assert_eq!(scenario.runs("ls"), Verdict::Allow(AllowReason::Free));
}

#[test]
fn a_fetch_goes_by_the_rules_for_hosts() {
    let host = |name: &str| Subject::Host(name.parse().unwrap());
    let (listed, other) = (fetch("https://Listed.example:8443/a"), fetch("https://other.example/a"));
    assert_eq!(Scenario::member().asks(&listed), Verdict::Allow(AllowReason::ListedHost));
    assert_eq!(Scenario::member().held(&other).suggestion, Some(host("other.example")));
    assert_eq!(Scenario::member().allow(host("other.example")).asks(&other), allowed_by(&["0"]));
    assert_eq!(
        Scenario::member().deny(host("listed.example")).asks(&listed),
        Verdict::Refuse(DenyReason::Rule(id("0")))
    );
}

#[test]
fn behind_masks_searching_is_free_and_only_naming_the_private_folder_is_refused() {
    let scenario = Scenario { is_masked: true, has_private_folder: true, ..Scenario::member() };
    for action in [shell("grep -r x ."), shell("rg x app"), shell("find ."), search(".", "x")] {
        assert_eq!(scenario.asks(&action), Verdict::Allow(AllowReason::Free), "{:?}", action.arguments);
    }
    for action in [shell("cat shortcut/a"), read("private/a"), edit("private/a")] {
        assert_eq!(scenario.asks(&action), Verdict::Refuse(DenyReason::Lacks(Permission::SEE_PRIVATE)));
    }
    assert_eq!(scenario.causes("cat $(ls)/a"), [Cause::NoRule]);
}
