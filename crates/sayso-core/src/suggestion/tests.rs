//! Tests of mining and replay. The property test checks each figure against the engine, with whole requests and calls.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::action::{Action, ActionKind, Risk, ServerTool, ToolName};
use crate::address::AddressPolicy;
use crate::approval::{CardKind, Offer};
use crate::floor::FsView;
use crate::guardrails::{NewRule, parse_subject};
use crate::id::{ConversationId, ProposalId, RequestId, RoleName};
use crate::inbound::Content;
use crate::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use crate::policy::action::{self, CallFacts, ContextTrust};
use crate::policy::exit::{self, Exit};
use crate::policy::{JudgeState, Verdict, proposal, request};
use crate::proposal::{BranchUpdate, Concern, Proposal};
use crate::proxy::Access;
use crate::role::{Roles, StoredProfile};
use crate::rule::{Effect, Scope, Subject};
use crate::testing::{channel, noon, rule};
use crate::time::before;

/// Something that a person wants, in full.
#[derive(Clone, Debug)]
enum Work {
    Request,
    Host(HostName, Access),
    Call(Action),
    Push(Box<Proposal>),
}

/// What the engine does with some work: lets it through, refuses it, or raises this card.
enum Fate {
    Allowed,
    Refused,
    Card(Box<CardKind>),
}

fn works() -> Vec<Work> {
    let call = |server: Option<&str>, name: &str, arguments, kind| {
        let tool = ToolName { server: server.map(Into::into), name: name.into() };
        Work::Call(Action { tool, arguments, folder: "/work".into(), kind })
    };
    let served = || ActionKind::Server(ServerTool::with_risk(Risk::Mild));
    let push = |concerns| {
        Work::Push(Box::new(Proposal {
            branch: "topic".parse().unwrap(),
            base: "main".parse().unwrap(),
            tip: "a".repeat(40).parse().unwrap(),
            previous: None,
            update: BranchUpdate::Creates,
            commits: Vec::new(),
            files: Vec::new(),
            diff: String::new(),
            concerns,
        }))
    };
    vec![
        Work::Request,
        Work::Host("docs.example".parse().unwrap(), Access::Read),
        Work::Host("docs.example".parse().unwrap(), Access::Send),
        call(None, "web_fetch", json!({}), ActionKind::Fetch { url: "https://docs.example/a?b=secret".into() }),
        call(Some("notes"), "add", json!({"text": "oats"}), served()),
        call(Some("notes"), "add", json!({"text": "http://10.0.0.1/"}), served()),
        call(Some("mail"), "add", json!({"text": "oats"}), served()),
        push(Vec::new()),
        push(vec![Concern::Ci { path: ".ci/run".into() }]),
    ]
}

/// Makes a member in a chat. Chat 0 is their direct one.
fn member(person: usize, chat: usize) -> Speaker {
    let origin = match chat {
        0 => ChannelOrigin {
            audience: Audience::Direct,
            ..channel(Platform::Telegram, None, &person.to_string(), &person.to_string())
        },
        _ => channel(Platform::Telegram, None, &format!("-{chat}"), &person.to_string()),
    };
    let profile = StoredProfile { account_role: Some(RoleName::new("member")), ..StoredProfile::default() };
    Roles::default().speaker(SessionOrigin::Channel(origin), profile)
}

fn fate<A, D, H>(verdict: Verdict<A, D, H>, card: impl FnOnce(H) -> CardKind) -> Fate {
    match verdict {
        Verdict::Allow(_) => Fate::Allowed,
        Verdict::Refuse(_) => Fate::Refused,
        Verdict::Hold(reason) => Fate::Card(Box::new(card(reason))),
        Verdict::Consult(_) => panic!("there is no judge"),
    }
}

/// Decides work as the gateway does.
fn engine(work: &Work, speaker: &Speaker, rules: &[Rule]) -> Fate {
    let (request, offer, now, judge_state) = (RequestId(0), Offer::default(), noon(), &JudgeState::NoJudge);
    match work {
        Work::Request => {
            let content = &Content::text("what is the plan?");
            let input = request::PolicyInput { speaker, content, rules, turn_grant: false, judge_state, now };
            fate(request::decide(input), |_| CardKind::Request { request, offer })
        }
        Work::Host(host, access) => {
            let exit = Exit::Host(host, *access);
            let input = exit::PolicyInput { speaker, exit, rules, listed_hosts: &[], is_approved: false, now };
            let conversation = ConversationId::new("");
            fate(exit::decide(input), |()| CardKind::Host {
                request,
                conversation,
                host: host.clone(),
                access: *access,
                offer,
            })
        }
        Work::Call(action) => {
            let fs = FsView {
                workspace: Path::new("/work"),
                home: Path::new("/home"),
                own: &[],
                addresses: &AddressPolicy::default(),
                has_private_folder: false,
                resolve: &Path::to_path_buf,
                holds_credentials: &|_| false,
                exists: &|_| false,
            };
            let input = action::PolicyInput {
                speaker,
                action,
                rules,
                roles: &Roles::default(),
                judge_state,
                trust: ContextTrust::SpeakerOnly,
                approval: None,
                tainted_remotes: &[],
                listed_hosts: &[],
                ran_before: false,
                reach: None,
                facts: &CallFacts::gather(action, &fs),
                now,
            };
            fate(action::decide(input), |reason| CardKind::Action {
                request,
                action: Box::new(action.clone()),
                guards: reason.guards().collect(),
                offer: Offer { similar: reason.suggestion, ..offer },
            })
        }
        Work::Push(push) => match proposal::decide(push, None, speaker, rules, now) {
            proposal::Verdict::Allow(_) => Fate::Allowed,
            proposal::Verdict::Refuse(_) => Fate::Refused,
            proposal::Verdict::Hold(reason) => {
                let (proposal, always_asks) = (ProposalId(0), reason.always_asks());
                Fate::Card(Box::new(CardKind::Proposal { request, proposal, guards: Vec::new(), always_asks }))
            }
        },
    }
}

type Tap = (Work, Speaker, Ruling);

/// Records the taps, which were made when there were no rules. Each request's id is its tap's index.
fn history(taps: &[Tap], rules: Vec<Rule>) -> History {
    let entry = |(id, (work, speaker, ruling)): (i64, &Tap)| {
        let Fate::Card(kind) = engine(work, speaker, &[]) else { panic!("{work:?} raises no card") };
        let (origin, decided_at) = (speaker.origin.clone(), before(noon(), Duration::from_secs(60)));
        let decision = PastDecision {
            request: RequestId(id),
            origin,
            case: Case::of(&kind, *ruling)?,
            ruling: *ruling,
            decided_at,
        };
        Some(Entry { decision, speaker: speaker.clone() })
    };
    let entries = (0..).zip(taps).filter_map(entry).collect();
    History { project: ProjectName::default(), entries, rules, listed_hosts: Vec::new(), has_judge: false, now: noon() }
}

fn made(new: &NewRule) -> Rule {
    Rule { scope: new.scope.clone(), project: new.project.clone(), ..rule("new", new.effect, new.subject.clone()) }
}

/// Makes taps on requests from (person, chat, times).
fn requests(ruling: Ruling, counts: &[(usize, usize, usize)]) -> Vec<Tap> {
    counts
        .iter()
        .flat_map(|&(person, chat, times)| vec![(Work::Request, member(person, chat), ruling); times])
        .collect()
}

fn offered(history: &History, drafts: &[Draft]) -> Vec<(String, usize)> {
    history.suggestions(drafts).into_iter().map(|it| (it.rule.scope.to_string(), it.spared)).collect()
}

#[test]
fn five_approvals_earn_the_narrowest_scope_and_a_denial_narrows_it_further() {
    for (approved, denied, expected) in [
        (&[(1, 1, 4)][..], &[][..], &[][..]),
        (&[(1, 1, 4), (1, 2, 4)], &[], &[]),
        (&[(1, 1, 5), (1, 0, 2)], &[], &[("telegram:1", 7)]),
        (&[(1, 1, 3), (2, 1, 2)], &[(3, 2, 1)], &[("chat:telegram:-1", 5)]),
        (&[(1, 1, 6), (2, 1, 4), (3, 1, 9)], &[(3, 1, 1)], &[("telegram:1", 6)]),
        (&[(1, 1, 5)], &[(1, 0, 1)], &[]),
    ] {
        let taps = [requests(Ruling::Approved, approved), requests(Ruling::Denied, denied)].concat();
        let expected: Vec<_> =
            expected.iter().map(|&(scope, spared): &(&str, usize)| (scope.to_owned(), spared)).collect();
        assert_eq!(offered(&history(&taps, Vec::new()), &[]), expected, "{approved:?}, {denied:?}");
    }
}

#[test]
fn a_denial_counts_though_its_requester_is_blocked_today() {
    let taps = [requests(Ruling::Approved, &[(1, 1, 3), (2, 1, 3)]), requests(Ruling::Denied, &[(3, 1, 1)])].concat();
    let mut history = history(&taps, Vec::new());
    let blocked = &mut history.entries.last_mut().unwrap().speaker;
    *blocked =
        Roles::default().speaker(blocked.origin.clone(), StoredProfile { blocked: true, ..StoredProfile::default() });
    assert_eq!(offered(&history, &[]), []);
}

#[test]
fn a_recorded_call_holds_none_of_its_arguments() {
    let taps: Vec<_> = works().into_iter().map(|work| (work, member(1, 1), Ruling::Denied)).collect();
    let cases: Vec<_> = history(&taps, Vec::new()).entries.into_iter().map(|entry| entry.decision.case).collect();
    let stored = json!(cases).to_string();
    assert!(stored.contains("notes") && ["oats", "secret", "10.0.0.1", "/work"].iter().all(|it| !stored.contains(it)));
}

#[test]
fn drafted_words_are_offered_only_while_the_judge_has_cleared_every_denial() {
    let taps = [requests(Ruling::Approved, &[(1, 1, 3), (2, 1, 2)]), requests(Ruling::Denied, &[(2, 1, 1)])].concat();
    let (chat, judged) =
        (member(1, 1).origin.chat(), |taps: &[Tap]| History { has_judge: true, ..history(taps, Vec::new()) });
    let history = judged(&taps);
    let input = history.to_draft(&chat, None).unwrap();
    assert_eq!((input.approved.len(), input.denied.as_slice()), (5, &[RequestId(5)][..]));

    let finish = |covered: std::ops::Range<i64>, not_covered: std::ops::Range<i64>| {
        let reading =
            Reading { covered: covered.map(RequestId).collect(), not_covered: not_covered.map(RequestId).collect() };
        history.finish_draft(&input, "questions".into(), &reading)
    };
    for unusable in [finish(0..6, 0..0), finish(0..5, 0..0), finish(0..3, 3..6)] {
        assert_eq!(unusable, DraftState::Unusable);
    }
    let drafts = [Draft { chat: chat.clone(), state: finish(0..4, 4..6), started_at: noon() }];
    assert_eq!(offered(&history, &drafts), [("chat:telegram:-1".to_owned(), 4)]);
    assert!(history.to_draft(&chat, drafts.first()).is_none());

    let later = judged(&[taps, requests(Ruling::Denied, &[(1, 1, 1)])].concat());
    assert_eq!(offered(&later, &drafts), []);
    assert_eq!(later.to_draft(&chat, drafts.first()).unwrap().denied.len(), 2);
}

#[test]
fn words_are_drafted_anew_once_the_approvals_have_doubled() {
    let chat = member(1, 1).origin.chat();
    let draft =
        Draft { chat: chat.clone(), state: DraftState::Unusable, started_at: before(noon(), Duration::from_secs(30)) };
    for (newer, expected) in [(59, None), (60, Some((100, 20)))] {
        let taps = requests(Ruling::Approved, &[(1, 1, 60 + newer)]);
        let mut history = History { has_judge: true, ..history(&taps, Vec::new()) };
        history.entries.iter_mut().take(newer).for_each(|entry| entry.decision.decided_at = noon());
        let input = history.to_draft(&chat, Some(&draft));
        assert_eq!(input.map(|input| (input.examples.len(), input.approved.len())), expected);
    }
}

#[test]
fn anything_is_not_offered_where_the_judge_reads_a_grant_in_words() {
    let worded =
        Rule { made_at: before(noon(), WINDOW), ..rule("old", Effect::Allow, Subject::Words("questions".into())) };
    let unjudged = history(&requests(Ruling::Approved, &[(1, 1, 5)]), vec![worded]);
    assert_eq!(offered(&unjudged, &[]), [("telegram:1".to_owned(), 5)]);
    assert_eq!(offered(&History { has_judge: true, ..unjudged }, &[]), []);
}

#[test]
fn only_a_short_plain_phrase_is_taken_from_the_judge() {
    assert_eq!(drafted_words(" questions about\nthe build. ").as_deref(), Some("questions about the build"));
    for answer in ["", "…", "x\" forever", "a `b`", "questions\u{202e}", &"word ".repeat(41)] {
        assert_eq!(drafted_words(answer), None, "{answer}");
    }
}

fn any_taps() -> impl Strategy<Value = Vec<Tap>> {
    let tap = (prop::sample::select(works()), 1..4_usize, 0..3_usize, prop::bool::weighted(0.04));
    let tap = tap.prop_map(|(work, person, chat, is_denied)| {
        (work, member(person, chat), if is_denied { Ruling::Denied } else { Ruling::Approved })
    });
    prop::collection::vec(tap, 60..160)
}

fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
    let scopes = prop::sample::select(vec!["everyone", "chat:telegram:-1", "telegram:1", "telegram:2"]);
    let subjects = prop::sample::select(vec!["anything", "host docs.example", "tool add", "tool notes.add", "push"]);
    let one = (prop::sample::select(vec![Effect::Allow, Effect::Deny]), scopes, subjects);
    let one = one.prop_map(|(effect, scope, subject)| Rule {
        scope: scope.parse::<Scope>().unwrap(),
        ..rule("old", effect, parse_subject(subject).unwrap())
    });
    prop::collection::vec(one, 0..3)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(30), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_suggestion_covers_no_denial_and_its_figure_is_the_engines(taps in any_taps(), rules in any_rules()) {
        let suggestions = history(&taps, rules.clone()).suggestions(&[]);
        prop_assert!(!suggestions.is_empty() || !rules.is_empty(), "so many taps earn some rule");
        for suggestion in suggestions {
            let alone = [made(&suggestion.rule)];
            let together = [rules.as_slice(), &alone].concat();
            let mut spared = 0;
            for (work, speaker, ruling) in &taps {
                let passes = |rules| matches!(engine(work, speaker, rules), Fate::Allowed);
                match ruling {
                    Ruling::Denied => prop_assert!(!passes(&alone), "{suggestion:?} covers {work:?}"),
                    Ruling::Approved => spared += usize::from(!passes(&rules) && passes(&together)),
                }
            }
            prop_assert_eq!(suggestion.spared, spared, "{:?}", suggestion);
            prop_assert!(spared >= APPROVALS_NEEDED && !matches!(suggestion.rule.subject, Subject::Words(_)));
        }
    }
}
