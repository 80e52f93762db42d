//! The files that CI systems and coding agents obey.

use super::Concern;

/// Names of files and folders, at any depth. A folder's own name counts too, since a link could stand in for it.
const CI: &str = ".gitlab-ci.yml .gitlab-ci.yaml .gitlab-ci .ci .circleci .buildkite .woodpecker .woodpecker.yml \
    .woodpecker.yaml .drone.yml .drone.star .drone.jsonnet .travis.yml .cirrus.yml .cirrus.star .semaphore .teamcity \
    .tekton .azure-pipelines appveyor.yml .appveyor.yml bitbucket-pipelines.yml buildspec.yml cloudbuild.yml \
    cloudbuild.yaml codemagic.yaml bitrise.yml action.yml action.yaml codeowners .pre-commit-config.yaml .githooks .husky";
const CI_PREFIXES: [&str; 2] = ["jenkinsfile", "azure-pipelines"];
/// A forge's own folder holds workflows and the scripts that they run.
const FORGE_FOLDERS: &str = ".github .gitlab .gitea .forgejo";
const AGENTS: &str = "agents.md agent.md agents.override.md claude.md claude.local.md gemini.md skill.md .agents \
    .claude .codex .gemini .opencode opencode.json opencode.jsonc .mcp.json .cursor .cursorrules .windsurf \
    .windsurfrules .clinerules .roo .kiro .continue .aider.conf.yml copilot-instructions.md";
/// Sayso's own settings are often in the repository that it works on. A checkout of a branch that has these names would
/// replace them unasked, since git overwrites ignored files.
const SAYSO: &str = ".sayso sayso.toml";
const AGENT_SUFFIXES: [&str; 3] = [".instructions.md", ".prompt.md", ".agent.md"];

impl Concern {
    /// Returns the concern that a change to this path raises, if any. Case is ignored, as some file systems do.
    pub fn for_path(path: &str) -> Option<Self> {
        let lower = path.to_lowercase();
        let has = |names: &str| lower.split('/').any(|part| names.split(' ').any(|name| name == part));
        let file = lower.rsplit('/').next().unwrap_or_default();
        let is_template = lower.contains("_template") && !lower.contains("/workflows/");
        if has(AGENTS) || has(SAYSO) || AGENT_SUFFIXES.iter().any(|suffix| file.ends_with(suffix)) {
            Some(Self::AgentInstructions { path: path.into() })
        } else if has(CI)
            || (has(FORGE_FOLDERS) && !is_template)
            || file.ends_with(".gitlab-ci.yml")
            || CI_PREFIXES.iter().any(|prefix| file.starts_with(prefix))
        {
            Some(Self::Ci { path: path.into() })
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_ci_or_agents_obey_are_known_at_any_depth() {
        for path in [".github/workflows/a_template.yml", ".github", "api/Jenkinsfile.release", ".gitlab-ci.yml"] {
            assert_eq!(Concern::for_path(path), Some(Concern::Ci { path: path.into() }));
        }
        for path in ["AGENTS.md", "web/Claude.md", ".claude/settings.json", ".github/copilot-instructions.md"] {
            assert_eq!(Concern::for_path(path), Some(Concern::AgentInstructions { path: path.into() }));
        }
        for path in [".sayso/sayso.toml", ".sayso/sayso.db", ".sayso/.gitignore", ".sayso", "web/sayso.toml"] {
            assert_eq!(Concern::for_path(path), Some(Concern::AgentInstructions { path: path.into() }));
        }
        for path in ["src/agents.rs", "docs/sayso.md", "docs/github/workflows.md", ".github/ISSUE_TEMPLATE/bug.yml"] {
            assert_eq!(Concern::for_path(path), None);
        }
    }
}
