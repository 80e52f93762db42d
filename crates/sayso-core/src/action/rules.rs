//! Which rules bear on a call. Where several would do, the lowest id is named, so that their order never matters.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::footprint::Footprint;
use super::{Action, ActionKind, Cause, DenyReason, PolicyInput, Verdict};
use crate::id::RuleId;
use crate::judge::JudgeVerdict;
use crate::origin::Place;
use crate::rule::{Effect, Rule, Subject};
use crate::shell::{Pattern, Script, narrow_pattern};
use crate::triage::JudgeState;

/// The rules of one effect that bind the speaker, in order of id.
pub(super) struct Binding<'a> {
    rules: Vec<&'a Rule>,
    action: &'a Action,
    script: &'a Script,
}

impl<'a> Binding<'a> {
    pub(super) fn new(question: &PolicyInput<'a>, footprint: &'a Footprint<'a>, effect: Effect) -> Self {
        let binds = |rule: &&Rule| rule.effect == effect && rule.binds(question.speaker, question.now);
        let mut rules: Vec<_> = question.rules.iter().filter(binds).collect();
        rules.sort_by_key(|rule| &rule.id);
        Self { rules, action: question.action, script: &footprint.script }
    }

    fn first(&self, covers: impl Fn(&Subject) -> bool) -> Option<RuleId> {
        self.rules.iter().find(|rule| covers(&rule.subject)).map(|rule| rule.id.clone())
    }

    pub(super) fn exact(&self) -> Option<RuleId> {
        let digest = LazyCell::new(|| self.action.digest());
        self.first(|subject| matches!(subject, Subject::Action(exact) if exact.digest == *digest))
    }

    pub(super) fn tool(&self) -> Option<RuleId> {
        self.first(|subject| matches!(subject, Subject::Tool(name) if self.action.tool.goes_by(name)))
    }

    pub(super) fn task(&self, conversation: &Place) -> Option<RuleId> {
        self.first(|subject| matches!(subject, Subject::Task(place) if place == conversation))
    }

    /// The `run` rules, for a shell line. A pattern that can't be read is none.
    fn patterns(&self) -> impl Iterator<Item = (&RuleId, Option<Pattern>)> {
        self.rules.iter().filter_map(|rule| match (&rule.subject, &self.action.kind) {
            (Subject::Run(pattern), ActionKind::Shell { .. }) => Some((&rule.id, Pattern::parse(pattern).ok())),
            _ => None,
        })
    }

    /// The `run` grants that between them cover every command.
    pub(super) fn run_grants(&self) -> Option<Vec<RuleId>> {
        if self.script.intricate || self.script.redirects || self.script.commands.is_empty() {
            return None;
        }
        let patterns: Vec<_> = self.patterns().filter_map(|(id, pattern)| Some((id, pattern?))).collect();
        let granting = |command| patterns.iter().find(|(_, pattern)| pattern.grants(command)).map(|(id, _)| *id);
        let ids: Option<BTreeSet<_>> = self.script.outer().map(granting).collect();
        Some(ids?.into_iter().cloned().collect())
    }

    /// The prohibitions that code checks. One may refuse the call, or be unable to tell.
    pub(super) fn prohibit(&self) -> Result<Option<Cause>, DenyReason> {
        let (mut run, mut unclear) = (None, None);
        for (id, pattern) in self.patterns() {
            let commands = || self.script.outer();
            match pattern {
                Some(pattern) if commands().any(|command| pattern.forbids(command)) => run = run.or(Some(id)),
                Some(pattern) if self.script.is_plain() && !commands().any(|command| pattern.might_forbid(command)) => {
                }
                _ => unclear = unclear.or(Some(id)),
            }
        }
        let anything = self.first(|subject| *subject == Subject::Anything);
        match [anything, self.exact(), self.tool(), run.cloned()].into_iter().flatten().min() {
            Some(id) => Err(DenyReason::Rule(id)),
            None => Ok(unclear.cloned().map(Cause::Unclear)),
        }
    }

    /// The prohibitions in words. The judge can only object. An error is a verdict that needs nothing more.
    pub(super) fn hear(&self, judge_state: &JudgeState) -> Result<Option<Cause>, Verdict> {
        let worded: Vec<_> = self.rules.iter().filter_map(|rule| rule.in_words()).collect();
        let Some(first) = worded.first() else { return Ok(None) };
        Ok(match judge_state {
            JudgeState::NoJudge => Some(Cause::Unjudged(first.id.clone())),
            JudgeState::NotAsked => return Err(Verdict::Consult(worded)),
            JudgeState::Answered(Err(error)) => Some(Cause::JudgeFailed(error.clone())),
            JudgeState::Answered(Ok(opinion)) => match opinion.verdict {
                JudgeVerdict::Allow => None,
                JudgeVerdict::Ask => Some(Cause::JudgeUnsure { reason: opinion.reason.clone() }),
                JudgeVerdict::Deny => match worded.into_iter().find(|rule| opinion.rule.as_ref() == Some(&rule.id)) {
                    Some(cited) => return Err(Verdict::Refuse(DenyReason::Judged(cited.id))),
                    None => Some(Cause::BadCitation),
                },
            },
        })
    }
}

/// What a card's "Requests like this" would grant: the tool, or for a single plain command a narrow `run` pattern.
pub fn suggested_subject(action: &Action) -> Option<Subject> {
    match &action.kind {
        ActionKind::Shell { line, .. } => narrow_pattern(&Script::parse(line).ok()?).map(Subject::Run),
        _ => Some(Subject::Tool(action.tool.to_string())),
    }
}
