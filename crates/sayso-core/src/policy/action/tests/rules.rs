use super::*;
use crate::guard::Guard;
use crate::judge::{JudgeError, JudgeVerdict, Opinion};
use crate::origin::{Chat, Platform, SessionOrigin, Stamp};
use crate::rule::Scope;

fn note(text: &str) -> Action {
    served("add_note", Risk::Destructive, json!({ "text": text }))
}

#[test]
fn a_guest_and_a_paused_member_are_refused() {
    let paused = |role| {
        let mut scenario = Scenario { approved: true, ..Scenario::of(role) };
        scenario.speaker.profile.paused = true;
        scenario.runs("ls")
    };
    assert_eq!(paused("guest"), Verdict::Refuse(DenyReason::NotAdmitted));
    assert_eq!(paused("member"), Verdict::Refuse(DenyReason::Paused));
    assert_eq!(paused("owner"), Verdict::Allow(AllowReason::Approved));
}

#[test]
fn only_a_live_grant_for_this_speaker_and_this_call_covers_it() {
    for subject in [tool("add_note"), tool("Notes.add_note"), exactly(&note("a"))] {
        let mut scenario = Scenario::member().allow(subject);
        assert_eq!(scenario.asks(&note("a")), allowed_by(&["0"]));
        scenario.rules[0].expires_at = Some(noon());
        assert_eq!(scenario.held(&note("a")).causes, [Cause::NoRule]);
        (scenario.rules[0].expires_at, scenario.rules[0].scope) = (None, Scope::Person(telegram("2").account()));
        assert_eq!(scenario.held(&note("a")).causes, [Cause::NoRule]);
    }
    let elsewhere = exactly(&Action { folder: "/srv".into(), ..note("a") });
    for subject in [
        Subject::Anything,
        Subject::Words("notes".into()),
        tool("other.add_note"),
        exactly(&note("A")),
        elsewhere,
        run("*"),
    ] {
        assert_eq!(Scenario::member().allow(subject).held(&note("a")).causes, [Cause::NoRule]);
    }
}

#[test]
fn only_the_free_list_makes_a_tool_free() {
    assert_eq!(Scenario::member().asks(&served("list", Risk::Free, json!({}))), Verdict::Allow(AllowReason::Free));
    for action in [served("list", Risk::Mild, json!({})), fetch("https://example.com"), call("x", ActionKind::Other)] {
        assert_eq!(Scenario::member().held(&action).causes, [Cause::NoRule]);
    }
}

#[test]
fn a_run_grant_covers_whole_lines_word_by_word() {
    for (pattern, line, covered) in [
        ("make test", "make  'test'", true),
        ("make test", "make test; make test", true),
        ("make test", "make test && make deploy", false),
        ("make test", "make test | head", false),
        ("make test", "make test -j", false),
        ("make test", "./make test", false),
        ("make test", "CC=a make test", false),
        ("make test", "sudo make test", false),
        ("make *", "make", true),
        ("make *", "make a b src/*.c", true),
        ("make *", "make $(id)", false),
        ("make *", "make $A", false),
        ("make *", "make > a", false),
        ("make *", "make 2>&1", true),
        ("make *", "(make)", false),
        ("make * test", "make -j test", true),
        ("make * test", "make a b test", false),
        ("touch docs/*", "touch docs/a", true),
        ("touch docs/*", "touch docs/a b", false),
        ("touch docs/*", "touch docs/../a", false),
        ("sh -c date", "sh -c date", true),
        ("sh -c date", "sh -c uptime", false),
    ] {
        assert_eq!(
            Scenario::member().allow(run(pattern)).runs(line) == allowed_by(&["0"]),
            covered,
            "{pattern}: {line}"
        );
    }
    assert_eq!(Scenario::member().allow(run("make")).allow(run("cd *")).runs("cd a && make"), allowed_by(&["0", "1"]));
}

#[test]
fn a_run_prohibition_refuses_any_match_and_holds_what_it_cannot_read() {
    let scenario = Scenario::member().allow(tool("Bash")).deny(run("make test"));
    for line in
        ["make test", "make lint && make test", "A=1 /bin/make \"test\" > a", "echo $(id); make test", "(make test)"]
    {
        assert_eq!(scenario.runs(line), Verdict::Refuse(DenyReason::Rule(id("1"))), "{line}");
    }
    for line in [
        "sh -c 'make test'",
        "echo $(id)",
        "env make test",
        "make t*",
        "mak? test",
        "make {test,}",
        "ls 'a",
        "python -c 1",
    ] {
        assert_eq!(scenario.causes(line), [Cause::Unclear(id("1"))], "{line}");
    }
    for line in ["make lint", "touch make test *.c"] {
        assert_eq!(scenario.runs(line), allowed_by(&["0"]), "{line}");
    }
    assert_eq!(
        Scenario::member().deny(run("git push*")).runs("git push a b"),
        Verdict::Refuse(DenyReason::Rule(id("0")))
    );
    assert_eq!(Scenario::member().deny(run("'broken")).causes("ls"), [Cause::Unclear(id("0"))]);
    assert_eq!(Scenario { approved: true, ..scenario }.runs("echo $(id)"), Verdict::Allow(AllowReason::Approved));
}

#[test]
fn a_prohibition_beats_a_free_read_and_an_approval_but_never_binds_an_owner() {
    for subject in [Subject::Anything, tool("bash"), run("ls *"), exactly(&shell("ls"))] {
        let scenario = Scenario { approved: true, ..Scenario::member() }.deny(subject.clone());
        assert_eq!(scenario.runs("ls"), Verdict::Refuse(DenyReason::Rule(id("0"))));
        assert_eq!(Scenario::of("owner").deny(subject).runs("ls"), Verdict::Allow(AllowReason::Unguarded));
    }
}

#[test]
fn the_judge_can_only_object() {
    let words = || Subject::Words("anything about payroll".into());
    let scenario = |judge_state| Scenario { judge_state, ..Scenario::member() }.deny(words()).allow(words());
    let answered = |verdict, rule: Option<&str>| {
        scenario(JudgeState::Answered(Ok(Opinion { verdict, rule: rule.map(id), reason: "why".into() })))
    };
    let asked = scenario(JudgeState::NotAsked);
    assert_eq!(asked.runs("ls"), Verdict::Consult(asked.rules[0].in_words().into_iter().collect()));
    assert_eq!(Scenario { approved: true, ..asked }.runs("ls"), Verdict::Allow(AllowReason::Approved));
    assert_eq!(answered(JudgeVerdict::Allow, None).runs("ls"), Verdict::Allow(AllowReason::Free));
    assert_eq!(answered(JudgeVerdict::Allow, Some("1")).causes("make"), [Cause::NoRule]);
    assert_eq!(answered(JudgeVerdict::Deny, Some("0")).runs("ls"), Verdict::Refuse(DenyReason::Judged(id("0"))));
    let error = JudgeError("late".into());
    for (scenario, cause) in [
        (scenario(JudgeState::NoJudge), Cause::Unjudged(id("0"))),
        (scenario(JudgeState::Answered(Err(error.clone()))), Cause::JudgeFailed(error)),
        (answered(JudgeVerdict::Ask, None), Cause::JudgeUnsure { reason: "why".into() }),
        (answered(JudgeVerdict::Deny, Some("1")), Cause::BadCitation),
        (answered(JudgeVerdict::Deny, None), Cause::BadCitation),
    ] {
        let scenario = scenario.allow(exactly(&shell("ls"))).allow(run("ls")).allow(task());
        let reason = scenario.held(&shell("ls"));
        assert_eq!(
            (reason.causes, reason.may_stand, reason.fits_task, reason.suggestion),
            (vec![cause], false, false, None)
        );
    }
}

#[test]
fn nobody_borrows_the_owners_authority() {
    let scenario = Scenario { trust: ContextTrust::ThirdParty, ..Scenario::of("owner") };
    assert_eq!(scenario.runs("ls"), Verdict::Allow(AllowReason::Free));
    assert_eq!(scenario.causes("make"), [Cause::OthersPresent]);
    let scenario = scenario.allow(tool("Bash"));
    assert_eq!(scenario.runs("make"), allowed_by(&["0"]));
    assert_eq!(scenario.causes("git push"), [Cause::Guard(Guard::GitExfil)]);
}

#[test]
fn a_task_grant_covers_the_work_of_one_conversation() {
    let unconfined = call("Bash", ActionKind::Shell { line: "make".into(), confinement: Confinement::Unconfined });
    let covered = [edit("src/a.rs"), shell("make $(nproc) > log")];
    let uncovered = [
        served("add", Risk::Mild, json!({})),
        edit("outside/a"),
        unconfined,
        note("a"),
        fetch("https://example.com"),
        read("/etc/hosts"),
        shell("env"),
    ];
    let sweep = Scenario::member().allow(task()).held(&shell("grep -r x app"));
    assert!(sweep.causes.contains(&Cause::MayReachFloor));
    let elsewhere = Subject::Task(Chat::new(Platform::Telegram, "-6").into());
    for action in covered {
        assert_eq!(Scenario::member().allow(task()).asks(&action), allowed_by(&["0"]));
        assert!(Scenario::member().allow(Subject::FollowUps(telegram("1").place())).held(&action).fits_task);
        assert!(Scenario::member().allow(elsewhere.clone()).held(&action).fits_task);
    }
    for action in uncovered {
        assert!(!Scenario::member().allow(task()).held(&action).fits_task);
    }
}

#[test]
fn a_suggestion_is_narrow_and_covers_its_own_call() {
    for (action, subject) in [
        (note("a"), tool("notes.add_note")),
        (shell("cargo test --lib"), run("cargo test *")),
        (shell("npm test"), run("npm test *")),
        (shell("npm run build 2>&1"), run("npm run build *")),
        (shell("git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""), run("git commit *")),
        (shell("npm exec a"), run("npm exec a")),
        (shell("rm -rf build"), run("rm -rf build")),
        (shell("CI=1 python3 a.py"), run("CI=1 python3 a.py")),
    ] {
        assert_eq!(Scenario::member().held(&action).suggestion.as_ref(), Some(&subject));
        assert_eq!(Scenario::member().allow(subject).asks(&action), allowed_by(&["0"]));
    }
    for line in
        ["sh -c date", "env", "sudo make test", "python -c 1", "make && make test", "make > a", "rm *", "\\if", ""]
    {
        assert_eq!(Scenario::member().held(&shell(line)).suggestion, None, "{line}");
    }
}

#[test]
fn a_built_in_tool_goes_by_its_kind() {
    for (name, action) in [("shell", shell("make")), ("Write", edit("a")), ("fetch", fetch("https://example.com"))] {
        assert_eq!(
            Scenario::member().deny(tool(name)).asks(&action),
            Verdict::Refuse(DenyReason::Rule(id("0"))),
            "{name}"
        );
    }
    assert_eq!(Scenario::member().allow(tool("shell")).runs("make"), allowed_by(&["0"]));
    assert_eq!(Scenario::member().allow(tool("Write")).held(&edit("a")).causes, [Cause::NoRule]);
}

#[test]
fn a_stored_reason_holds_nothing_from_the_call() {
    let Verdict::Refuse(refusal) = Scenario::member().runs("cat hidden/.env") else { panic!("it was not refused") };
    let scenario = Scenario::member().allow(run("make"));
    let reasons = (refusal, scenario.held(&edit("hidden/AGENTS.md")), scenario.held(&shell("make && hidden")));
    let json = serde_json::to_string(&reasons).unwrap();
    assert!(!json.contains("hidden") && json.contains("other_command"), "{json}");
    let (refusal, ..): (DenyReason, HoldReason, HoldReason) = serde_json::from_str(&json).unwrap();
    assert_eq!(refusal.summary(), reasons.0.summary());
}

#[test]
fn a_task_grant_does_not_reach_into_a_job_of_that_conversation() {
    let mut scenario = Scenario::member().allow(task());
    let stamp = Stamp { maker: Box::new(telegram("1")), role: RoleName::new("member") };
    scenario.speaker.origin = SessionOrigin::Cron { job: JobId::new("j"), stamp };
    assert_eq!(scenario.causes("make"), [Cause::NoRule]);
}
