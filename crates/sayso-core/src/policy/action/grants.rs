//! Finds the grants that cover a call, or says how the nearest one missed.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::{Mismatch, NearMiss};
use crate::action::{Action, ActionKind};
use crate::id::RuleId;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject, TaskWork};
use crate::shell::{Command, Pattern, Script, suggest_pattern};
use crate::time::Timestamp;

/// The grants that bind a speaker, in order of id, and the call that they are compared with.
pub(super) struct Grants<'a> {
    rules: Vec<&'a Rule>,
    /// The `run` grants, if the call is a shell line. A pattern that can't be read grants nothing.
    patterns: Vec<(&'a RuleId, Pattern)>,
    speaker: &'a Speaker,
    action: &'a Action,
    script: &'a Script,
}

impl<'a> Grants<'a> {
    pub(super) fn new(
        rules: &'a [Rule],
        speaker: &'a Speaker,
        action: &'a Action,
        script: &'a Script,
        now: Timestamp,
    ) -> Self {
        let mut rules: Vec<_> =
            rules.iter().filter(|rule| rule.effect == Effect::Allow && rule.binds(speaker, now)).collect();
        rules.sort_by_key(|rule| &rule.id);
        let patterns = rules.iter().copied().filter_map(|rule| match (&rule.subject, &action.kind) {
            (Subject::Run(pattern), ActionKind::Shell { .. }) => Some((&rule.id, Pattern::parse(pattern).ok()?)),
            _ => None,
        });
        Self { patterns: patterns.collect(), rules, speaker, action, script }
    }

    fn first(&self, covers: impl Fn(&Subject) -> bool) -> Option<RuleId> {
        self.rules.iter().find(|rule| covers(&rule.subject)).map(|rule| rule.id.clone())
    }

    pub(super) fn exact(&self) -> Option<RuleId> {
        let digest = LazyCell::new(|| self.action.digest());
        self.first(|subject| matches!(subject, Subject::Action(exact) if exact.digest == *digest))
    }

    pub(super) fn tool(&self) -> Option<RuleId> {
        self.first(|subject| matches!(subject, Subject::Tool(name) if self.action.is_granted_by(name)))
    }

    pub(super) fn host(&self) -> Option<RuleId> {
        let host = self.action.fetched_host().map(Subject::Host)?;
        self.first(|subject| *subject == host)
    }

    pub(super) fn task(&self, work: TaskWork) -> Option<RuleId> {
        self.first(|subject| subject.covers_task_work(work, &self.speaker.origin))
    }

    /// Returns the `run` grants that between them cover every command of the line.
    pub(super) fn run(&self) -> Option<Vec<RuleId>> {
        if self.script.intricate || self.script.redirects || self.script.commands.is_empty() {
            return None;
        }
        let ids: Option<BTreeSet<_>> = self.script.outer().map(|command| self.granting(command)).collect();
        Some(ids?.into_iter().cloned().collect())
    }

    fn granting(&self, command: &Command) -> Option<&'a RuleId> {
        self.patterns.iter().find(|(_, pattern)| pattern.grants(command)).map(|(id, _)| *id)
    }

    fn uncovered(&self) -> impl Iterator<Item = &'a Command> {
        self.script.outer().filter(|command| self.granting(command).is_none())
    }

    /// Returns the `run` grant that came closest to covering the line, and how it missed.
    pub(super) fn near_miss(&self) -> Option<NearMiss> {
        let by_words = self.uncovered().find_map(|command| {
            let (id, _) = self.patterns.iter().find(|(_, pattern)| pattern.starts_like(command))?;
            Some((*id, if command.assignments.is_empty() { Mismatch::Arguments } else { Mismatch::Assignment }))
        });
        let by_line = || {
            let id = self.script.outer().find_map(|command| self.granting(command))?;
            let mismatch = match self.uncovered().next() {
                _ if self.script.intricate => Mismatch::NotPlain,
                _ if self.script.redirects => Mismatch::Redirection,
                command => Mismatch::OtherCommand { program: command?.program().to_owned() },
            };
            Some((id, mismatch))
        };
        by_words.or_else(by_line).map(|(id, mismatch)| NearMiss { rule: id.clone(), mismatch })
    }

    /// Returns the one narrow grant that, with those that exist, would cover calls like this one.
    pub(super) fn suggestion(&self) -> Option<Subject> {
        if !matches!(self.action.kind, ActionKind::Shell { .. }) {
            return Some(
                self.action.fetched_host().map_or_else(|| Subject::Tool(self.action.tool.to_string()), Subject::Host),
            );
        }
        if !self.script.is_plain() || self.script.redirects {
            return None;
        }
        let mut patterns: BTreeSet<_> = self.uncovered().map(suggest_pattern).collect::<Option<_>>()?;
        patterns.pop_first().filter(|_| patterns.is_empty()).map(Subject::Run)
    }
}
