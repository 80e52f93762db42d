use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::testing::{noon, telegram};

fn account(text: &str) -> Account {
    text.parse().unwrap()
}

fn in_chat() -> Context {
    let known = |id, name: &str, handle: Option<&str>| KnownPerson {
        account: account(id),
        name: name.into(),
        handle: handle.map(Into::into),
    };
    Context {
        here: Some(telegram("1").chat()),
        mentions: vec![("@Alice B".into(), account("telegram:2")), ("@Alice B".into(), account("telegram:3"))],
        replied_to: None,
        known: vec![
            known("telegram:4", "Bob", Some("bobby")),
            known("slack:U4", "Bob", Some("bobby")),
            known("telegram:5", "Admin", None),
        ],
        now: noon(),
    }
}

fn change(line: &str, context: Context) -> Change {
    match parse(line, context) {
        Ok(GuardrailsCommand::Change(change)) => change,
        other => panic!("{line}: {other:?}"),
    }
}

fn rule(line: &str) -> (String, Subject, Lifetime) {
    let Change::Rule(rule) = change(line, in_chat()) else { panic!("{line} made no rule") };
    (rule.scope.to_string(), rule.subject, rule.lifetime)
}

#[test]
fn scopes() {
    for (typed, scope) in [
        ("everyone", "everyone"),
        ("Here", "chat:telegram:-5"),
        ("chat:slack:C02", "chat:slack:C02"),
        ("group:Devs", "group:devs"),
        ("Slack:u01", "slack:U01"),
        ("@Alice B", "telegram:2"),
        ("@Bobby", "telegram:4"),
    ] {
        assert_eq!(rule(&format!("allow {typed} anything")).0, scope);
    }
}

#[test]
fn subjects() {
    let words = |text: &str| Subject::Words(text.into());
    for (typed, subject) in [
        ("Anything.", Subject::Anything),
        ("“anything”", Subject::Anything),
        ("anything at all", Subject::Anything),
        ("anything :)", Subject::Anything),
        ("Run:rm *", Subject::Run("rm *".into())),
        ("tool:shell", Subject::Tool("shell".into())),
        ("tool notes.add_note", Subject::Tool("notes.add_note".into())),
        ("run  make   test", Subject::Run("make test".into())),
        ("run “git log —oneline *”", Subject::Run("git log --oneline *".into())),
        ("run `echo the end`", Subject::Run("echo the end".into())),
        ("“run the weekly report”", words("run the weekly report")),
        ("questions  about deploys", words("questions about deploys")),
        ("anything about deploys", words("anything about deploys")),
        ("reports for 2026", words("reports for 2026")),
        ("tables for 4 people", words("tables for 4 people")),
        ("\"waiting until friday\"", words("waiting until friday")),
    ] {
        assert_eq!(
            rule(&format!("deny everyone {typed}")),
            ("everyone".into(), subject, Lifetime::Unstated),
            "{typed}"
        );
    }
}

#[test]
fn lifetimes() {
    let week = Lifetime::For(Duration::from_secs(7 * 86_400));
    let midnight = Lifetime::Until("2027-01-02T00:00:00Z".parse().unwrap());
    for (typed, lifetime) in
        [("for 7d", week), ("For  7 days.", week), ("until 2027-01-01", midnight), ("forever", Lifetime::Forever)]
    {
        assert_eq!(rule(&format!("Allow everyone anything {typed}")), ("everyone".into(), Subject::Anything, lifetime));
    }
}

#[test]
fn punctuation_and_typography_do_not_change_a_pattern() {
    for (typed, pattern) in [
        ("run rm *.", "rm *"),
        ("Run: “rm *”.", "rm *"),
        ("run “rm *.”", "rm *"),
        ("run ‘rm *’!! 🙏", "rm *"),
        ("run RM\u{a0}＊\u{200b}。", "rm *"),
        ("run Make deploy?", "make deploy"),
        ("run make –keep-going –j *", "make --keep-going -j *"),
        ("run git add .", "git add ."),
        ("run go test ./…", "go test ./..."),
        ("run cd ../..", "cd ../.."),
        ("run cp . backup", "cp . backup"),
        ("run Rscript a.R", "Rscript a.R"),
        ("run `Echo done.`.", "Echo done."),
        ("run “sleep 5m”", "sleep 5m"),
        ("run git commit -m “done for 3 days”", "git commit -m \"done for 3 days\""),
    ] {
        let expected = ("everyone".into(), Subject::Run(pattern.into()), Lifetime::Unstated);
        assert_eq!(rule(&format!("Deny everyone, {typed}")), expected, "{typed}");
    }
    assert_eq!(rule("allow @Alice B: anything!").0, "telegram:2");
    assert_eq!(change("Pause !", in_chat()), Change::Pause);
}

const SUBJECTS: [&str; 4] = ["anything", "tool notes.add_note", "run rm *", "questions about lunch"];

#[test]
fn an_expiry_is_read_as_people_write_it() {
    let hours = |count: u64| Lifetime::For(Duration::from_hours(count));
    let march = Lifetime::Until("2027-03-02T00:00:00Z".parse().unwrap());
    for (typed, lifetime) in [
        (" for three days", hours(72)),
        (" for 7d!", hours(168)),
        (", for a week, please.", hours(168)),
        (" (just for the next 2 weeks)", hours(336)),
        (" — for an hour only", hours(1)),
        (" for the next hour, max", hours(1)),
        (" for 1.5 days", hours(36)),
        (" until March 1", march),
        (" till 2027-03-01.", march),
        (" ’til the 1st of Mar, 2027", march),
        (" with no expiry", Lifetime::Forever),
    ] {
        for subject in SUBJECTS {
            let expected = ("everyone".into(), parse_subject(subject).unwrap(), lifetime);
            assert_eq!(rule(&format!("allow everyone {subject}{typed}")), expected, "{subject}{typed}");
        }
    }
}

#[test]
fn any_other_tail_that_reads_as_a_time_is_refused() {
    for tail in [
        "7 days",
        "7d.",
        "for a few days",
        "for a couple of hours",
        "for about 3 days",
        "for 3-4 days",
        "for 3 dyas",
        "for the rest of the day",
        "for the weekend",
        "for now",
        "for a bit",
        "for 3 working days",
        "for 1/2 hour",
        "for .5h",
        "before Friday",
        "today only",
        "this week",
        "until Friday",
        "until 5pm",
        "until 1/3/2027",
        "until February 30",
        "until I say so",
        "through March 1",
        "expires 2027-03-01",
        "for 3 days until March 1",
        "for 3 days starting soon",
    ] {
        for subject in SUBJECTS {
            let error = parse(&format!("allow everyone {subject} {tail}"), in_chat()).expect_err(tail).to_string();
            assert!(error.contains("can't read that expiry"), "{subject} {tail}: {error}");
        }
    }
}

#[test]
fn a_time_that_is_a_topic_or_a_condition_stays_in_the_words() {
    for words in [
        "anything after 9pm",
        "games on Saturday",
        "questions about opening hours",
        "logs older than 30 days",
        "sales in the last 7 days",
        "questions about May",
        "plans for a second office",
        "help for 3d printing",
        "help for version 1.2.3",
    ] {
        assert_eq!(
            rule(&format!("deny everyone {words}")),
            ("everyone".into(), Subject::Words(words.into()), Lifetime::Unstated)
        );
    }
}

#[test]
fn hosts_pushes_and_projects() {
    let host = || "docs.example".parse().unwrap();
    let words = |text: &str| Subject::Words(text.into());
    for (typed, subject, project) in [
        ("Host Docs.Example.", Subject::Host(host()), None),
        ("send https://docs.example/ in project:Shop", Subject::Send(host()), Some("shop")),
        ("push, in project: shop for 3 days", Subject::Push, Some("shop")),
        ("run make * for 3d in project shop.", Subject::Run("make *".into()), Some("shop")),
        ("send invoices", words("send invoices"), None),
        ("host a.example and b.example", words("host a.example and b.example"), None),
        ("push to main", words("push to main"), None),
        ("“work in project shop”", words("work in project shop"), None),
    ] {
        let Change::Rule(rule) = change(&format!("allow everyone {typed}"), in_chat()) else { panic!("{typed}") };
        assert_eq!((rule.subject, rule.project), (subject, project.map(ProjectName::new)), "{typed}");
    }
    for typed in ["host *.example", "host docs.example/guide", "send docs.example:443"] {
        assert!(parse_subject(typed).unwrap_err().to_string().contains("not one exact host"), "{typed}");
    }
}

#[test]
fn a_grant_expires_unless_told_otherwise_and_a_prohibition_does_not() {
    let expiry = |line| match change(line, in_chat()) {
        Change::Rule(rule) => rule.expiry(noon(), Duration::from_secs(60)),
        other => panic!("{other:?}"),
    };
    assert_eq!(expiry("allow everyone anything"), Some(after(noon(), Duration::from_secs(60))));
    assert_eq!(expiry("allow everyone anything forever"), None);
    assert_eq!(expiry("deny everyone anything"), None);
}

#[test]
fn a_reply_names_its_person() {
    let replying = || Context { replied_to: Some(account("telegram:9")), ..in_chat() };
    assert_eq!(change("block", replying()), Change::Block(account("telegram:9")));
    assert_eq!(change("block telegram:8", replying()), Change::Block(account("telegram:8")));
    assert_eq!(
        change("admit as trusted", replying()),
        Change::Admit { account: account("telegram:9"), role: RoleName::new("trusted") }
    );
    assert_eq!(change("link slack:U1", replying()), Change::Link(account("slack:U1"), account("telegram:9")));
    assert_eq!(change("allow anything", replying()), change("allow telegram:9 anything", in_chat()));
    assert!(parse("allow evryone anything", replying()).is_err());
    assert!(parse("allow Bob anything", replying()).is_err());
}

#[test]
fn two_people_of_one_name_are_told_apart_by_their_mentions() {
    assert_eq!(change("link @Alice B @Alice B", in_chat()), Change::Link(account("telegram:2"), account("telegram:3")));
}

#[test]
fn the_other_orders() {
    assert_eq!(parse("", in_chat()), Ok(GuardrailsCommand::Query(Query::Page(Listing::Rules, 1))));
    assert_eq!(parse("people 2", in_chat()), Ok(GuardrailsCommand::Query(Query::Page(Listing::People, 2))));
    assert_eq!(
        parse("why telegram:-5", in_chat()),
        Ok(GuardrailsCommand::Query(Query::WhyPerson(account("telegram:-5"))))
    );
    for line in ["why #42", "why request 42", "why Request #42"] {
        assert_eq!(parse(line, in_chat()), Ok(GuardrailsCommand::Query(Query::WhyRequest(RequestId(42)))), "{line}");
    }
    assert_eq!(
        parse("test telegram:2 “a  b”", in_chat()),
        Ok(GuardrailsCommand::Test { person: account("telegram:2"), text: "a  b".into() })
    );
    assert_eq!(change("RM `0BADC0DE`", in_chat()), Change::Revoke(RuleId::new("0badc0de")));
    assert_eq!(
        change("group Devs add @bobby", in_chat()),
        Change::Join { group: GroupName::new("devs"), account: account("telegram:4") }
    );
}

#[test]
fn a_wrong_line_is_told_why() {
    for (line, hint) in [
        ("alow everyone anything", "`/guardrails allow`"),
        ("allow", "/guardrails allow <scope> <subject>"),
        ("allow everyone", "Say what the rule covers"),
        ("allow everyone for 7d", "Say what the rule covers"),
        ("allow evryone anything", "`everyone`?"),
        ("allow everyone anythng", "write `anything`"),
        ("allow everyone everything", "write `anything`"),
        ("allow everyone anything for 7", "can't read that expiry"),
        ("allow everyone deploys for 20 years", "out of range"),
        ("allow everyone deploys until Jan 1 2026", "in the past"),
        ("deny everyone run rm, mv", "could be words or a shell pattern"),
        ("deny everyone run git push on Fridays", "could be words or a shell pattern"),
        ("deny everyone run rm * always", "could be words or a shell pattern"),
        ("deny everyone run rm * - Sundays", "could be words or a shell pattern"),
        ("deny everyone run git push — force", "punctuation or the start of a flag"),
        ("deny everyone run - rm", "starts with the name of a program"),
        ("allow everyone anything for now", "can't read that expiry"),
        ("deny everyone anything 7d", "can't read that expiry"),
        ("deny everyone tool notes.*", "takes no `*`"),
        ("allow everyone anything until 2026-12-31", "2026-12-31 is in the past"),
        ("allow everyone anything until 01-02-27", "can't read that expiry"),
        ("allow everyone run the weekly report", "could be words or a shell pattern"),
        ("allow everyone tool use of any kind", "takes one name"),
        ("allow telegram:-1005 anything", "`chat:telegram:-1005`"),
        ("allow telegram:1087968824 anything", "anonymous"),
        ("block Bob", "`telegram:4` (Bob) or `slack:U4` (Bob)"),
        ("block admin", "If you mean `telegram:5`"),
        ("block @nobody", "don't know who `@nobody`"),
        ("revoke 7", "eight hex digits"),
        ("pause now", "didn't expect `now`"),
        ("group devs telegram:2", "`add` or `remove`"),
    ] {
        let error = parse(line, in_chat()).unwrap_err().to_string();
        assert!(error.contains(hint), "{line}: {error}");
    }
    let error = parse("admit here", Context { here: None, ..in_chat() }).unwrap_err();
    assert!(error.to_string().contains("chat:<platform>:<id>"));
}

#[test]
fn a_rule_is_refused_one_character_past_the_limit() {
    let line = |length| format!("deny everyone {}", "語".repeat(length));
    assert!(parse(&line(4_000), in_chat()).is_ok());
    assert!(parse(&line(4_001), in_chat()).unwrap_err().to_string().contains("at most 4000"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn spacing_never_changes_a_rule(gaps in prop::collection::vec("[ \t\n\u{a0}]{1,3}", 7)) {
        let words = ["allow", "group:devs", "questions", "about", "deploys", "for", "7d"];
        let spaced: String = words.iter().zip(&gaps).map(|(word, gap)| format!("{gap}{word}")).collect();
        prop_assert_eq!(rule(&spaced), rule(&words.join(" ")));
    }
}

#[test]
fn a_rule_that_says_nothing_is_refused() {
    for nothing in ["", "''", "' '", "“ ”", "tool ''", "tool ``", "tool ."] {
        let complaint = super::subject::parse_subject(nothing).unwrap_err().to_string();
        assert!(complaint.contains("Say what the rule covers"), "{nothing}: {complaint}");
    }
}

#[test]
fn a_deputy_is_one_person_with_a_project_and_an_expiry() {
    let three_days = Lifetime::For(Duration::from_secs(3 * 86_400));
    let deputy = |project: Option<&str>, lifetime| {
        let (scope, project) = (Scope::Person(account("telegram:4")), project.map(ProjectName::new));
        Change::Rule(NewRule { effect: Effect::Allow, scope, subject: Subject::Deputy, project, lifetime })
    };
    for (line, expected) in [
        ("deputy @bobby", deputy(None, Lifetime::Unstated)),
        ("Deputy:  telegram:4, for three days please.", deputy(None, three_days)),
        ("deputy @bobby in project:Shop for 3d", deputy(Some("shop"), three_days)),
        ("deputy @bobby for 3d in project: shop", deputy(Some("shop"), three_days)),
        ("deputy @bobby forever!", deputy(None, Lifetime::Forever)),
    ] {
        assert_eq!(change(line, in_chat()), expected, "{line}");
    }
    let in_reply = Context { replied_to: Some(account("telegram:4")), ..in_chat() };
    assert_eq!(change("deputy for 3d", in_reply), deputy(None, three_days));

    for (line, why) in [
        ("deputy", "Say who"),
        ("deputy everyone", "one person"),
        ("deputy group:devs for 3d", "one person"),
        ("deputy @bobby 3d", "didn't expect `3d`"),
        ("deputy @bobby for pushes", "didn't expect `for pushes`"),
        ("allow @bobby deputy for 3d", "`/guardrails deputy <person>`"),
    ] {
        let error = parse(line, in_chat()).unwrap_err().to_string();
        assert!(error.contains(why), "{line}: {error}");
    }
}

#[test]
fn every_command_that_names_a_person_offers_those_who_have_the_name() {
    let known = [("telegram:6", "Hera Lind"), ("telegram:7", "Hera Voss"), ("slack:U7", "hera voss")]
        .map(|(id, name)| KnownPerson { account: account(id), name: name.into(), handle: None });
    let context = || Context { known: known.to_vec(), ..in_chat() };
    for form in [
        "allow % anything",
        "deny % push for 3d",
        "deputy % for 3d",
        "admit % as trusted",
        "block %",
        "unblock %",
        "group devs add %",
        "group devs remove %",
        "link % telegram:9",
        "link telegram:9 %",
        "unlink %",
        "why %",
        "test % what is new?",
    ] {
        let meant = parse(&form.replace('%', "telegram:7"), context()).unwrap();
        for (name, candidates) in [("hera", 3), ("Hera  VOSS", 2)] {
            let line = form.replace('%', name);
            let error = parse(&line, context()).unwrap_err();
            let namesakes = error.namesakes().unwrap_or_else(|| panic!("{line}: {error}"));
            assert_eq!(namesakes.people.len(), candidates, "{line}");
            let picked = Context { mentions: vec![(namesakes.word.clone(), account("telegram:7"))], ..context() };
            assert_eq!(parse(&line, picked).as_ref(), Ok(&meant), "{line}");
        }
    }
}
