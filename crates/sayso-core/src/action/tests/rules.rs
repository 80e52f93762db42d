use super::*;
use crate::guard::Guard;
use crate::judge::{JudgeError, JudgeVerdict, Opinion};
use crate::origin::{Chat, Platform};
use crate::rule::Scope;

fn note(text: &str) -> Action {
    served("add_note", Risk::Destructive, json!({ "text": text }))
}

#[test]
fn a_guest_and_a_paused_member_are_refused() {
    let paused = |role| {
        let mut scene = Scene { approved: true, ..Scene::of(role) };
        scene.speaker.profile.paused = true;
        scene.runs("ls")
    };
    assert_eq!(paused("guest"), Verdict::Refuse(DenyReason::NotAdmitted));
    assert_eq!(paused("member"), Verdict::Refuse(DenyReason::Paused));
    assert_eq!(paused("owner"), Verdict::Allow(AllowReason::Approved));
}

#[test]
fn only_a_live_grant_for_this_speaker_and_this_call_covers_it() {
    for subject in [tool("add_note"), tool("Notes.add_note"), exactly(&note("a"))] {
        let mut scene = Scene::member().allow(subject);
        assert_eq!(scene.asks(&note("a")), allowed_by(&["0"]));
        scene.rules[0].expires_at = Some(noon());
        assert_eq!(scene.doubt(&note("a")).causes, [Cause::NoRule]);
        (scene.rules[0].expires_at, scene.rules[0].scope) = (None, Scope::Person(telegram("2").account()));
        assert_eq!(scene.doubt(&note("a")).causes, [Cause::NoRule]);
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
        assert_eq!(Scene::member().allow(subject).doubt(&note("a")).causes, [Cause::NoRule]);
    }
}

#[test]
fn only_the_free_list_makes_a_tool_free() {
    assert_eq!(Scene::member().asks(&served("list", Risk::Free, json!({}))), Verdict::Allow(AllowReason::Free));
    for action in [served("list", Risk::Mild, json!({})), fetch("https://example.com"), call("x", ActionKind::Other)] {
        assert_eq!(Scene::member().doubt(&action).causes, [Cause::NoRule]);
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
        ("make *", "make 2>&1", false),
        ("make *", "(make)", false),
        ("make * test", "make -j test", true),
        ("make * test", "make a b test", false),
        ("touch docs/*", "touch docs/a", true),
        ("touch docs/*", "touch docs/a b", false),
        ("touch docs/*", "touch docs/../a", false),
        ("sh -c date", "sh -c date", true),
        ("sh -c date", "sh -c uptime", false),
    ] {
        assert_eq!(Scene::member().allow(run(pattern)).runs(line) == allowed_by(&["0"]), covered, "{pattern}: {line}");
    }
    assert_eq!(Scene::member().allow(run("make")).allow(run("cd *")).runs("cd a && make"), allowed_by(&["0", "1"]));
}

#[test]
fn a_run_prohibition_refuses_any_match_and_holds_what_it_cannot_read() {
    let scene = Scene::member().allow(tool("Bash")).deny(run("make test"));
    for line in
        ["make test", "make lint && make test", "A=1 /bin/make \"test\" > a", "echo $(id); make test", "(make test)"]
    {
        assert_eq!(scene.runs(line), Verdict::Refuse(DenyReason::Rule(id("1"))), "{line}");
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
        assert_eq!(scene.causes(line), [Cause::Unclear(id("1"))], "{line}");
    }
    for line in ["make lint", "make test all", "touch make test *.c"] {
        assert_eq!(scene.runs(line), allowed_by(&["0"]), "{line}");
    }
    assert_eq!(Scene::member().deny(run("git push*")).runs("git push a b"), Verdict::Refuse(DenyReason::Rule(id("0"))));
    assert_eq!(Scene::member().deny(run("'broken")).causes("ls"), [Cause::Unclear(id("0"))]);
    assert_eq!(Scene { approved: true, ..scene }.runs("echo $(id)"), Verdict::Allow(AllowReason::Approved));
}

#[test]
fn a_prohibition_beats_a_free_read_and_an_approval_but_never_binds_an_owner() {
    for subject in [Subject::Anything, tool("bash"), run("ls *"), exactly(&shell("ls"))] {
        let scene = Scene { approved: true, ..Scene::member() }.deny(subject.clone());
        assert_eq!(scene.runs("ls"), Verdict::Refuse(DenyReason::Rule(id("0"))));
        assert_eq!(Scene::of("owner").deny(subject).runs("ls"), Verdict::Allow(AllowReason::Unguarded));
    }
}

#[test]
fn the_judge_can_only_object() {
    let words = || Subject::Words("anything about payroll".into());
    let scene = |judge_state| Scene { judge_state, ..Scene::member() }.deny(words()).allow(words());
    let heard = |verdict, rule: Option<&str>| {
        scene(JudgeState::Answered(Ok(Opinion { verdict, rule: rule.map(id), reason: "why".into() })))
    };
    let asked = scene(JudgeState::NotAsked);
    assert_eq!(asked.runs("ls"), Verdict::Consult(asked.rules[0].in_words().into_iter().collect()));
    assert_eq!(Scene { approved: true, ..asked }.runs("ls"), Verdict::Allow(AllowReason::Approved));
    assert_eq!(heard(JudgeVerdict::Allow, None).runs("ls"), Verdict::Allow(AllowReason::Free));
    assert_eq!(heard(JudgeVerdict::Allow, Some("1")).causes("make"), [Cause::NoRule]);
    assert_eq!(heard(JudgeVerdict::Deny, Some("0")).runs("ls"), Verdict::Refuse(DenyReason::Judged(id("0"))));
    let error = JudgeError("late".into());
    for (scene, cause) in [
        (scene(JudgeState::NoJudge), Cause::Unjudged(id("0"))),
        (scene(JudgeState::Answered(Err(error.clone()))), Cause::JudgeFailed(error)),
        (heard(JudgeVerdict::Ask, None), Cause::JudgeUnsure { reason: "why".into() }),
        (heard(JudgeVerdict::Deny, Some("1")), Cause::BadCitation),
        (heard(JudgeVerdict::Deny, None), Cause::BadCitation),
    ] {
        let scene = scene.allow(exactly(&shell("ls"))).allow(run("ls")).allow(task());
        assert_eq!(scene.doubt(&shell("ls")), HoldReason { causes: vec![cause], may_stand: false, fits_task: false });
    }
}

#[test]
fn nobody_borrows_the_owners_authority() {
    let scene = Scene { trust: ContextTrust::ThirdParty, ..Scene::of("owner") };
    assert_eq!(scene.runs("ls"), Verdict::Allow(AllowReason::Free));
    assert_eq!(scene.causes("make"), [Cause::OthersPresent]);
    let scene = scene.allow(tool("Bash"));
    assert_eq!(scene.runs("make"), allowed_by(&["0"]));
    assert_eq!(scene.causes("git push"), [Cause::Guard(Guard::GitExfil)]);
}

#[test]
fn a_task_grant_covers_the_work_of_one_conversation() {
    let unconfined = call("Bash", ActionKind::Shell { line: "make".into(), confinement: Confinement::Unconfined });
    let covered = [edit("src/a.rs"), shell("make $(nproc) > log"), served("add", Risk::Mild, json!({}))];
    let uncovered =
        [edit("outside/a"), unconfined, note("a"), fetch("https://example.com"), read("/etc/hosts"), shell("env")];
    let sweep = Scene::member().allow(task()).doubt(&shell("grep -r x app"));
    assert!(sweep.causes.contains(&Cause::MayReachFloor));
    let elsewhere = Subject::Task(Chat::new(Platform::Telegram, "-6").into());
    for action in covered {
        assert_eq!(Scene::member().allow(task()).asks(&action), allowed_by(&["0"]));
        assert!(Scene::member().allow(elsewhere.clone()).doubt(&action).fits_task);
    }
    for action in uncovered {
        assert!(!Scene::member().allow(task()).doubt(&action).fits_task);
    }
}

#[test]
fn a_suggestion_is_narrow_and_covers_its_own_call() {
    for (action, subject) in [
        (note("a"), tool("notes.add_note")),
        (shell("cargo test --lib"), run("cargo test *")),
        (shell("make test"), run("make test")),
        (shell("npm exec a"), run("npm exec a")),
        (shell("rm -rf build"), run("rm -rf build")),
        (shell("CI=1 python3 a.py"), run("CI=1 python3 a.py")),
    ] {
        assert_eq!(suggested_subject(&action).as_ref(), Some(&subject));
        assert_eq!(Scene::member().allow(subject).asks(&action), allowed_by(&["0"]));
    }
    for line in
        ["sh -c date", "env", "sudo make test", "python -c 1", "make && make test", "make > a", "rm *", "\\if", ""]
    {
        assert_eq!(suggested_subject(&shell(line)), None, "{line}");
    }
}
