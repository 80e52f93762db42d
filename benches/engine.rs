//! The pure decisions, and the reads that feed them.

use std::hint::black_box;
use std::path::Path;
use std::time::{Instant, SystemTime};

use sayso_core::action::{Action, ActionKind, Confinement, ToolName};
use sayso_core::floor::FsView;
use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::id::{ChatId, RoleName, UserId};
use sayso_core::inbound::Content;
use sayso_core::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use sayso_core::policy::action::{self, ContextTrust};
use sayso_core::policy::{JudgeState, request};
use sayso_core::role::{Roles, Speaker, StoredProfile};
use sayso_core::rule::{Effect, Exact, Rule, Scope, Subject};
use sayso_core::time::Timestamp;
use sayso_store::{Location, Page, Store};
use serde_json::json;

use crate::figures::{Length, heading, median, row, timed};
use crate::firehose::FIRST_MEMBER;
use crate::stores::Large;

pub(crate) async fn run(large: &Large) {
    let now: Timestamp = SystemTime::now().into();
    let folder = tempfile::tempdir().unwrap();
    let small = Store::open(&Location::File(folder.path().join("sayso.db"))).await.unwrap();
    let mut tx = small.write().await.unwrap();
    for n in 0..100 {
        let subject = Subject::Request(Exact::new(Content::text(format!("request {n}")).digest(), "request"));
        let rule = NewRule {
            project: None,
            effect: Effect::Allow,
            scope: Scope::Person(member(n % 10).origin.account()),
            subject,
            lifetime: Lifetime::Forever,
        };
        tx.put_rule(&rule, &SessionOrigin::Tui.account(), now, None).await.unwrap();
    }
    tx.commit().await.unwrap();
    let large = Store::open(&Location::File(large.path().await)).await.unwrap();

    heading("One decision on a request, median µs", &["Deciding", "Reading the speaker's rules first"]);
    let content = Content::text(Length::Short.message("the deploy"));
    let decide = |speaker: &Speaker, rules: &[Rule]| {
        micros(100, || {
            request::decide(request::PolicyInput {
                speaker,
                content: &content,
                rules,
                turn_grant: false,
                judge_state: &JudgeState::NoJudge,
                now,
            })
        })
    };
    for (name, store, people) in
        [("100 rules held by 10 people", &small, 10), ("100,000 rules held by 10,000 people", &large, 10_000)]
    {
        let (mut deciding, mut reading) = (Vec::new(), Vec::new());
        for n in 0..1_000 {
            let (speaker, mut rules) = (member(n * 7_919 % people), Vec::new());
            reading.push(
                1e3 * timed(async {
                    rules = store.read().await.rules_for(&speaker.origin, &speaker.profile, now).await.unwrap()
                })
                .await,
            );
            deciding.push(decide(&speaker, &rules));
        }
        row(name, [median(deciding), median(reading)]);
    }
    let mut rules = small.read().await.rules(Page::ALL, now).await.unwrap();
    rules.iter_mut().for_each(|rule| rule.scope = Scope::Everyone);
    println!(
        "| 100 rules that all bind the speaker | {:.2} | |",
        median((0..100).map(|_| decide(&member(0), &rules)).collect())
    );

    heading("The action gate on a shell line, links resolved on disk", &["Median µs"]);
    let long = |kilobytes: usize| "grep -n needle src/main.rs | head -5; ".repeat(kilobytes * 1_024 / 38);
    for (name, line) in [
        ("`cat README.md`", "cat README.md".to_owned()),
        ("`cargo test --workspace 2>&1 \\| tail -20`", "cargo test --workspace 2>&1 | tail -20".to_owned()),
        ("1 KiB", long(1)),
        ("8 KiB", long(8)),
        ("64 KiB, the limit", long(64)),
    ] {
        row(name, [median((0..21).map(|_| gate(&line, folder.path(), now)).collect())]);
    }
}

fn gate(line: &str, workspace: &Path, now: Timestamp) -> f64 {
    let kind = ActionKind::Shell { line: line.to_owned(), confinement: Confinement::Sandboxed };
    let action = &Action {
        tool: ToolName::built_in("Bash"),
        arguments: json!({ "command": line }),
        folder: workspace.into(),
        kind,
    };
    let (speaker, roles, judge_state, trust) =
        (&member(0), &Roles::default(), &JudgeState::NoJudge, ContextTrust::SpeakerOnly);
    let layout = sayso_core::workspace::WorkspaceLayout {
        workspace: workspace.into(),
        folder: workspace.into(),
        served: Vec::new(),
        home: "/home".into(),
        own: Vec::new(),
        addresses: Default::default(),
    };
    let question = |fs: FsView<'_>| {
        action::decide(action::PolicyInput {
            speaker,
            action,
            rules: &[],
            roles,
            judge_state,
            trust,
            approval: None,
            tainted_remotes: &[],
            listed_hosts: &[],
            ran_before: false,
            reach: None,
            facts: &action::CallFacts::gather(action, &fs),
            now,
        })
    };
    micros(5, || sayso_gateway::inspect_files(&layout, question))
}

fn micros<T>(times: u32, work: impl Fn() -> T) -> f64 {
    let start = Instant::now();
    (0..times).for_each(|_| drop(black_box(work())));
    start.elapsed().as_secs_f64() * 1e6 / f64::from(times)
}

fn member(number: u64) -> Speaker {
    let id = (FIRST_MEMBER + number).to_string();
    let origin = ChannelOrigin {
        platform: Platform::Telegram,
        workspace: None,
        chat: ChatId::new(&id),
        thread: None,
        audience: Audience::Direct,
        author: UserId::new(&id),
        author_workspace: None,
        platform_groups: Vec::new(),
        placement: None,
    };
    Roles::default().speaker(
        SessionOrigin::Channel(origin),
        StoredProfile { account_role: Some(RoleName::new("member")), ..StoredProfile::default() },
    )
}
