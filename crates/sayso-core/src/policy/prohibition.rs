//! The one check of the prohibitions that code can read. Prohibitions in words are left to the judge.

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};

use crate::action::{Action, ActionKind, ToolName};
use crate::guardrails::repair_pattern;
use crate::host::HostName;
use crate::id::RuleId;
use crate::inbound::Content;
use crate::proxy::Access;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject};
use crate::shell::{Overlap, Pattern, Script};
use crate::time::Timestamp;

/// Why a request, or any other work for a person, is refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DenyReason {
    NotAdmitted,
    Paused,
    /// The conversation's project does not match the speaker, or no longer exists.
    OutsideProject,
    Rule(RuleId),
    /// The judge found that this rule forbids it.
    Judged(RuleId),
}

impl DenyReason {
    /// Returns the prohibition behind the refusal, if there is one.
    pub fn rule(&self) -> Option<&RuleId> {
        match self {
            Self::Rule(id) | Self::Judged(id) => Some(id),
            Self::NotAdmitted | Self::Paused | Self::OutsideProject => None,
        }
    }
}

/// What is checked against the prohibitions.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// Work of any kind, which only `anything` forbids.
    Work,
    Request(&'a Content),
    /// Any call of a tool.
    Tool(&'a ToolName),
    Host(&'a HostName, Access),
    Push,
    /// One call, with its parsed line if it is a shell call.
    Action(&'a Action, &'a Script),
}

/// A prohibition that bears on the target. Those that forbid it sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    Forbidden(RuleId),
    /// The shell line resembles the rule's pattern, so an approver must look.
    Similar(RuleId),
    /// The shell line can't be read plainly enough to tell.
    Unclear(RuleId),
}

/// Returns why all of a person's work is stopped, if it is: custom commands and running turns included.
pub fn stops_all_work(speaker: &Speaker, rules: &[Rule], now: Timestamp) -> Option<DenyReason> {
    shut_out(speaker).or_else(|| forbidding(Target::Work, speaker, rules, now).map(DenyReason::Rule))
}

/// Returns the prohibition that forbids a tool. It is for the built-in calls that need no grant, such as listing jobs.
pub fn forbids_tool(tool: &ToolName, speaker: &Speaker, rules: &[Rule], now: Timestamp) -> Option<RuleId> {
    forbidding(Target::Tool(tool), speaker, rules, now)
}

/// Returns why a person is refused whatever the rules say.
pub(super) fn shut_out(speaker: &Speaker) -> Option<DenyReason> {
    if !speaker.rights.is_admitted() {
        Some(DenyReason::NotAdmitted)
    } else if speaker.is_outside_project {
        Some(DenyReason::OutsideProject)
    } else {
        speaker.is_paused().then_some(DenyReason::Paused)
    }
}

pub(super) fn forbidding(target: Target<'_>, speaker: &Speaker, rules: &[Rule], now: Timestamp) -> Option<RuleId> {
    match strongest_match(target, speaker, rules, now)? {
        Match::Forbidden(id) => Some(id),
        Match::Similar(_) | Match::Unclear(_) => None,
    }
}

pub(super) fn strongest_match(target: Target<'_>, speaker: &Speaker, rules: &[Rule], now: Timestamp) -> Option<Match> {
    let digest = LazyCell::new(|| match target {
        Target::Request(content) => content.attachments.is_empty().then(|| content.digest()),
        Target::Action(action, _) => Some(action.digest()),
        _ => None,
    });
    let check = |rule: &Rule| {
        let is_forbidden = match (&rule.subject, target) {
            (Subject::Anything, _) => true,
            (Subject::Request(exact), Target::Request(_)) | (Subject::Action(exact), Target::Action(..)) => {
                digest.as_ref() == Some(&exact.digest)
            }
            (Subject::Host(name), Target::Host(host, _)) | (Subject::Send(name), Target::Host(host, Access::Send)) => {
                name == host
            }
            (Subject::Host(name), Target::Action(action, _)) => action.fetched_host().as_ref() == Some(name),
            (Subject::Push, Target::Push) => true,
            (Subject::Tool(name), Target::Tool(tool)) => tool.is_forbidden_by(name),
            (Subject::Tool(name), Target::Action(action, _)) => action.is_forbidden_by(name),
            (Subject::Run(pattern), Target::Action(Action { kind: ActionKind::Shell { .. }, .. }, script)) => {
                return match_line(&rule.id, pattern, script);
            }
            _ => false,
        };
        is_forbidden.then(|| Match::Forbidden(rule.id.clone()))
    };
    rules.iter().filter(|rule| rule.effect == Effect::Deny && rule.binds(speaker, now)).filter_map(check).min()
}

/// Compares a line with a `run` pattern, both as it is stored and with any slips of typing repaired.
/// Earlier versions stored such slips, and those rules must bind as their authors meant.
fn match_line(id: &RuleId, stored: &str, script: &Script) -> Option<Match> {
    let repaired = Some(repair_pattern(stored)).filter(|repaired| repaired != stored);
    let spellings = [stored].into_iter().chain(repaired.as_deref());
    let patterns: Vec<_> = spellings.filter_map(|text| Pattern::parse(text).ok()).collect();
    let overlaps = patterns.iter().flat_map(|pattern| script.outer().filter_map(|command| pattern.overlap(command)));
    match overlaps.max() {
        Some(Overlap::Certain) => Some(Match::Forbidden(id.clone())),
        Some(Overlap::Similar) => Some(Match::Similar(id.clone())),
        None if script.is_plain() && !patterns.is_empty() => None,
        Some(Overlap::Unknown) | None => Some(Match::Unclear(id.clone())),
    }
}
