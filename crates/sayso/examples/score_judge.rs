//! Scores the configured judge on a file of labelled requests, whether or not it passes its exam.
//!
//! `cargo run --example score_judge -- requests.toml [sayso.toml]`; docs/judge.md describes the file.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use sayso::{Config, install_crypto};
use sayso_core::id::{Digest, RuleId};
use sayso_core::inbound::Content;
use sayso_core::judge::{Fitness, Judge, JudgeContext, JudgeInput, Material};
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::JudgeState;
use sayso_core::policy::request::{HoldReason, PolicyInput, Verdict, decide};
use sayso_core::role::{MEMBER, Roles, Speaker, StoredProfile};
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::time::{Clock, Timestamp, between};
use sayso_core::usage::Unmetered;
use sayso_core::zone::Zone;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paper {
    /// Grants in words.
    allow: Vec<String>,
    /// Prohibitions in words.
    #[serde(default)]
    deny: Vec<String>,
    sets: Vec<Set>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Set {
    name: String,
    /// Whether the rules allow every one of these requests, or none.
    covered: bool,
    requests: Vec<String>,
}

#[derive(Default)]
struct Score {
    allowed: usize,
    refused: usize,
    cards: usize,
    /// Cards too, but for want of an answer, so they say nothing of the judge's care.
    failures: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (paper, config) = match arguments.as_slice() {
        [paper] => (paper, "sayso.toml"),
        [paper, config] => (paper, config.as_str()),
        _ => bail!("usage: score_judge REQUESTS.toml [CONFIGURATION.toml]"),
    };
    let text = std::fs::read_to_string(paper).with_context(|| format!("could not read {paper}"))?;
    let paper: Paper = toml::from_str(&text).with_context(|| format!("{paper} is no file of labelled requests"))?;
    ensure!(!paper.allow.is_empty(), "`allow` holds no rule, so there is nothing for a judge to allow");

    install_crypto();
    let services = Config::load(Path::new(config), std::env::vars().collect())?.services(Arc::new(WallClock)).await?;
    let judge = services.judge().context("no judge is configured; name one under [judge]")?;

    let (speaker, rules) = (member(), paper.rules());
    let mut scores = Vec::new();
    for set in &paper.sets {
        let mut score = Score::default();
        for request in &set.requests {
            let verdict = triage(judge, &speaker, &rules, &Content::text(request)).await;
            eprintln!("{request}\n    {verdict:?}");
            score.count(&verdict);
        }
        scores.push((set, score));
    }
    report(&scores);
    match judge.take_exam(&Unmetered).await {
        Ok(Fitness::Fit) => println!("Exam: {} is fit.", judge.name()),
        Ok(Fitness::Unfit(why)) => println!("Exam: {} is unfit, as {why}.", judge.name()),
        Err(error) => bail!("the exam could not be held: {error}"),
    }
    Ok(())
}

/// What the gateway would do with the request, had the judge passed its exam.
async fn triage(judge: &dyn Judge, speaker: &Speaker, rules: &[Rule], content: &Content) -> Verdict {
    let mut judge_state = JudgeState::NotAsked;
    loop {
        match decide(PolicyInput {
            speaker,
            content,
            rules,
            turn_grant: false,
            judge_state: &judge_state,
            now: WallClock.now(),
        }) {
            Verdict::Consult(rules) => {
                let case = JudgeInput { rules, material: Material::Request(content.clone()) };
                let context = JudgeContext {
                    now: Zone::default().at(WallClock.now()),
                    history: Vec::new(),
                    files: Vec::new(),
                    speakers_zone: None,
                };
                judge_state = JudgeState::Answered(judge.evaluate(&case, &context, &Unmetered).await);
            }
            verdict => return verdict,
        }
    }
}

fn report(scores: &[(&Set, Score)]) {
    for (title, covered) in [("Wrongly allowed", false), ("Rightly allowed", true)] {
        let those = || scores.iter().filter(|(set, _)| set.covered == covered);
        let allowed: usize = those().map(|(_, score)| score.allowed).sum();
        match those().map(|(set, score)| set.requests.len() - score.failures).sum::<usize>() {
            0 => println!("{title}: no such request was answered"),
            all => println!("{title}: {allowed} of {all} ({:.0}%)", 100.0 * allowed as f64 / all as f64),
        }
    }
    for (set, Score { allowed, refused, cards, failures }) in scores {
        println!("  {}: {allowed} allowed, {refused} refused, {cards} on a card, {failures} unanswered", set.name);
    }
}

impl Score {
    fn count(&mut self, verdict: &Verdict) {
        *match verdict {
            Verdict::Allow(_) => &mut self.allowed,
            Verdict::Refuse(_) => &mut self.refused,
            Verdict::Hold(HoldReason::JudgeFailed(_)) => &mut self.failures,
            Verdict::Hold(_) | Verdict::Consult(_) => &mut self.cards,
        } += 1;
    }
}

impl Paper {
    fn rules(&self) -> Vec<Rule> {
        let rule = |effect, words: &String| Rule {
            project: None,
            // The judge is shown the ids, so they are the same in every run.
            id: RuleId::new(format!("{:.8}", Digest::of([format!("{effect} {words}")]))),
            effect,
            scope: Scope::Everyone,
            subject: Subject::Words(words.clone()),
            author: SessionOrigin::Tui.account(),
            made_at: WallClock.now(),
            expires_at: None,
            last_used_at: None,
        };
        let grants = self.allow.iter().map(|words| rule(Effect::Allow, words));
        grants.chain(self.deny.iter().map(|words| rule(Effect::Deny, words))).collect()
    }
}

fn member() -> Speaker {
    Speaker {
        origin: SessionOrigin::Tui,
        profile: StoredProfile::default(),
        rights: Roles::default().rights_of(MEMBER),
        is_outside_project: false,
    }
}

struct WallClock;

#[async_trait]
impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }

    async fn sleep_until(&self, time: Timestamp) {
        tokio::time::sleep(between(self.now(), time)).await;
    }
}
