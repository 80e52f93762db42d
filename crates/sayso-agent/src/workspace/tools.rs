//! The shell and the file tools. Each runs inside the sandbox, so a path leads only where a command could go.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use sayso_core::action::ActionKind;
use sayso_core::agent::{AgentError, ToolSpec};
use sayso_sandbox::{Ending, Error, Occurrences};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Workspace;
use crate::text::{clip, failure};
use crate::tool_output::{ToolImage, ToolOutput};

const DEFAULT_COMMAND_SECONDS: u64 = 600;
const MAX_COMMAND_SECONDS: u64 = 1_800;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_FILE_BYTES: usize = 16 << 20;
/// Anthropic takes 5 MB of base64, which is the lower of the two providers' limits.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/// How much of a file one call shows.
const MAX_LINES: usize = 2_000;
const MAX_LINE_CHARACTERS: usize = 2_000;
const MAX_PAGE_BYTES: usize = 40_000;
const MAX_MATCHES: usize = 200;

/// Runs a bash command line in the workspace, and returns its output and exit code. Each call starts in the workspace's
/// root with nothing to read, so use `cd dir && …`. Of long output, the start and the end are kept.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shell {
    command: String,
    /// 600 by default, and at most 1800.
    timeout_seconds: Option<u64>,
}

/// Returns a text file's lines with their numbers, or shows a picture.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    path: String,
    /// The number of the first line to show.
    offset: Option<usize>,
    /// How many lines to show.
    limit: Option<NonZeroUsize>,
}

/// Creates a file and any missing folders, or replaces all of a file.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    path: String,
    content: String,
}

/// Replaces text in a file. `old_text` must match exactly, without line numbers, and only once unless `replace_all` is set.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    path: String,
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

/// Finds the lines that match `pattern` in the files under a path or, with no pattern, lists those files.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    /// An extended regular expression.
    pattern: Option<String>,
    /// The workspace by default.
    path: Option<String>,
    /// A pattern for the files' names, such as `*.rs`.
    glob: Option<String>,
}

/// A call of one of these tools, with its arguments.
pub(crate) enum WorkspaceCall {
    Shell(Shell),
    Read(Read),
    Write(Write),
    Edit(Edit),
    Search(Search),
}

/// One of these tools: its description for a model, and the parser of its arguments.
pub(crate) struct WorkspaceTool {
    pub(crate) spec: ToolSpec,
    pub(crate) parse: fn(&Value) -> serde_json::Result<WorkspaceCall>,
}

impl WorkspaceTool {
    pub(crate) fn all() -> &'static [Self] {
        static ALL: LazyLock<[WorkspaceTool; 5]> = LazyLock::new(|| {
            [
                WorkspaceTool::new::<Shell>("shell", |json| Shell::deserialize(json).map(WorkspaceCall::Shell)),
                WorkspaceTool::new::<Read>("read_file", |json| Read::deserialize(json).map(WorkspaceCall::Read)),
                WorkspaceTool::new::<Write>("write_file", |json| Write::deserialize(json).map(WorkspaceCall::Write)),
                WorkspaceTool::new::<Edit>("edit_file", |json| Edit::deserialize(json).map(WorkspaceCall::Edit)),
                WorkspaceTool::new::<Search>("search", |json| Search::deserialize(json).map(WorkspaceCall::Search)),
            ]
        });
        &*ALL
    }

    /// Describes a tool by the doc comments of its arguments' type.
    fn new<T: JsonSchema>(name: &str, parse: fn(&Value) -> serde_json::Result<WorkspaceCall>) -> Self {
        Self { spec: ToolSpec::of::<T>(name), parse }
    }
}

impl Workspace {
    /// Describes a call for the gate, with the very paths that it would open.
    pub(crate) fn kind_of(&self, call: &WorkspaceCall) -> ActionKind {
        let paths = |path: &str| vec![self.absolute(path).into()];
        match call {
            WorkspaceCall::Shell(Shell { command, .. }) => {
                ActionKind::Shell { line: command.clone(), confinement: self.kind.confinement() }
            }
            WorkspaceCall::Read(Read { path, .. }) => ActionKind::Read { paths: paths(path) },
            WorkspaceCall::Write(Write { path, .. }) | WorkspaceCall::Edit(Edit { path, .. }) => {
                ActionKind::Edit { paths: paths(path), diff: None }
            }
            WorkspaceCall::Search(Search { pattern, path, .. }) => ActionKind::Search {
                paths: paths(path.as_deref().unwrap_or_default()),
                query: pattern.clone().unwrap_or_default(),
            },
        }
    }

    /// Runs a call that the gate has permitted. An error means that its outcome is unknown.
    pub(crate) async fn run(&self, call: &WorkspaceCall) -> Result<ToolOutput, AgentError> {
        match self.try_run(call).await {
            Ok(output) => Ok(output),
            Err(error @ (Error::Stopped | Error::Io(_))) => {
                Err(failure("the sandbox stopped during a call", error.to_string()))
            }
            Err(error) => Ok(format!("Failed: {error}").into()),
        }
    }

    async fn try_run(&self, call: &WorkspaceCall) -> Result<ToolOutput, Error> {
        let sandbox = &self.sandbox;
        Ok(match call {
            WorkspaceCall::Shell(Shell { command, timeout_seconds }) => {
                let seconds = timeout_seconds.unwrap_or(DEFAULT_COMMAND_SECONDS).clamp(1, MAX_COMMAND_SECONDS);
                sandbox.run(command, Duration::from_secs(seconds)).await?.to_string().into()
            }
            WorkspaceCall::Read(read) => {
                show(&sandbox.read_file(&self.absolute(&read.path), MAX_FILE_BYTES).await?, read)
            }
            WorkspaceCall::Write(Write { path, content }) => {
                sandbox.write_file(&self.absolute(path), content.as_bytes()).await?;
                format!("Wrote {} bytes.", content.len()).into()
            }
            WorkspaceCall::Edit(Edit { path, old_text, new_text, replace_all }) => {
                let occurrences = if *replace_all == Some(true) { Occurrences::All } else { Occurrences::One };
                match sandbox.edit_file(&self.absolute(path), old_text, new_text, occurrences).await? {
                    1 => "Changed 1 place.".into(),
                    count => format!("Changed {count} places.").into(),
                }
            }
            WorkspaceCall::Search(search) => self.search(search).await?.into(),
        })
    }

    async fn search(&self, Search { pattern, path, glob }: &Search) -> Result<String, Error> {
        let root = self.absolute(path.as_deref().unwrap_or_default());
        // Results are shorter, and can be passed back, when they are relative to the workspace.
        let relative = std::path::Path::new(&root).strip_prefix(self.sandbox.workspace());
        let root = quote(&relative.map_or_else(|_| root.clone(), |relative| format!("./{}", relative.display())));
        let glob = quote(glob.as_deref().map_or("*", |glob| glob.trim_start_matches("**/")));
        let find = match pattern.as_deref().filter(|pattern| !pattern.is_empty()) {
            Some(pattern) => format!(
                "grep -rnIHEs --include={glob} --exclude-dir={{.git,node_modules,target}} -e {} -- {root}",
                quote(pattern)
            ),
            None => format!(
                "find {root} -type d \\( -name .git -o -name node_modules -o -name target \\) -prune -o ! -type d -name {glob} -print | sort"
            ),
        };
        let exists = format!("ls -d {root} >/dev/null || exit");
        let line = format!("{exists}; {find} | head -n {} | cut -c 1-300 | sed 's|^\\./||'", MAX_MATCHES + 1);
        let output = self.sandbox.run(&line, SEARCH_TIMEOUT).await?;
        let lines: Vec<_> = output.text.lines().collect();
        Ok(match lines.split_at_checked(MAX_MATCHES) {
            _ if output.ending != Ending::Exited(0) => output.to_string(),
            _ if lines.is_empty() => "Nothing was found.".into(),
            Some((shown, [_, ..])) => format!("{}\n[There are more; narrow the search.]", shown.join("\n")),
            _ => lines.join("\n"),
        })
    }

    fn absolute(&self, path: &str) -> String {
        let path = match path.strip_prefix("~/") {
            Some(rest) => self.sandbox.home().join(rest),
            None if path.is_empty() => self.sandbox.workspace().into(),
            None => self.sandbox.workspace().join(path),
        };
        path.to_string_lossy().into()
    }
}

/// Writes one word for a shell, which takes all of it literally.
pub(crate) fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Shows a picture, or one page of a text with the way to the next.
fn show(bytes: &[u8], Read { offset, limit, .. }: &Read) -> ToolOutput {
    if let Some(media_type) = infer::get(bytes).map(|kind| kind.mime_type()).filter(|kind| IMAGE_TYPES.contains(kind)) {
        if bytes.len() > MAX_IMAGE_BYTES {
            return format!("The picture is over {MAX_IMAGE_BYTES} bytes, so make a smaller copy to look at.").into();
        }
        let image = ToolImage { media_type, base64: BASE64_STANDARD.encode(bytes) };
        return ToolOutput { text: "The picture follows.".into(), images: vec![image] };
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return format!("The file has {} bytes, and is neither UTF-8 text nor a picture.", bytes.len()).into();
    }
    let (first, total) = (offset.unwrap_or(1).max(1), text.lines().count());
    let (mut page, mut next) = (String::new(), first);
    for line in text.lines().skip(first - 1).take(limit.map_or(MAX_LINES, NonZeroUsize::get)) {
        if page.len() > MAX_PAGE_BYTES {
            break;
        }
        page.push_str(&format!("{next}\t{}\n", clip(line.into(), MAX_LINE_CHARACTERS)));
        next += 1;
    }
    if page.is_empty() {
        page = format!("The file has {total} lines.");
    } else if next <= total {
        page.push_str(&format!("[The file has {total} lines; go on with offset {next}.]"));
    }
    page.into()
}
