//! Shell lines are only classified, never run. None may panic or hang the gate, and none that is free for a member
//! stays free, or falls under a rule for `ls`, once a command that writes is put before it.

#![no_main]

use std::path::Path;

use sayso_core::action::{Action, ActionKind, Confinement, ToolName};
use sayso_core::floor::FsView;
use sayso_core::id::{ChatId, RoleName, RuleId, UserId};
use sayso_core::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use sayso_core::policy::JudgeState;
use sayso_core::policy::action::{CallFacts, ContextTrust, PolicyInput, Verdict, decide, remotes_changed};
use sayso_core::role::{Roles, StoredProfile};
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::time::Timestamp;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let _ = sayso_core::shell::check_pattern(line);
    if is_allowed(line) {
        assert!(!is_allowed(&format!("touch x; {line}")));
        assert!(!is_allowed(&format!("ls\ntouch x\n{line}")));
    }
});

fn is_allowed(line: &str) -> bool {
    let (now, roles, workspace) = (Timestamp::UNIX_EPOCH, &Roles::default(), Path::new("/srv/workspace"));
    let origin = SessionOrigin::Channel(ChannelOrigin {
        platform: Platform::Telegram,
        workspace: None,
        chat: ChatId::new("2"),
        thread: None,
        audience: Audience::Direct,
        author: UserId::new("2"),
        author_workspace: None,
        platform_groups: Vec::new(),
        placement: None,
    });
    let speaker = &roles
        .speaker(origin, StoredProfile { account_role: Some(RoleName::new("member")), ..StoredProfile::default() });
    let rules = &[Rule {
        id: RuleId::new("0badc0de"),
        effect: Effect::Allow,
        scope: Scope::Everyone,
        subject: Subject::Run("ls *".into()),
        project: None,
        author: SessionOrigin::Tui.account(),
        made_at: now,
        expires_at: None,
        last_used_at: None,
    }];
    let kind = ActionKind::Shell { line: line.into(), confinement: Confinement::Sandboxed };
    let action = &Action {
        tool: ToolName::built_in("Bash"),
        arguments: serde_json::json!({ "command": line }),
        folder: workspace.into(),
        kind,
    };
    let _ = remotes_changed(action);
    let addresses = &Default::default();
    let fs = FsView {
        workspace,
        home: Path::new("/home/sayso"),
        own: &[],
        addresses,
        resolve: &Path::to_owned,
        has_private_folder: true,
        exists: &|_| false,
        holds_credentials: &|_| false,
    };
    let (judge_state, trust) = (&JudgeState::NoJudge, ContextTrust::SpeakerOnly);
    let question = PolicyInput {
        speaker,
        action,
        rules,
        roles,
        judge_state,
        trust,
        approval: None,
        tainted_remotes: &[],
        listed_hosts: &[],
        ran_before: false,
        reach: None,
        facts: &CallFacts::gather(action, &fs),
        now,
    };
    matches!(decide(question), Verdict::Allow(_))
}
