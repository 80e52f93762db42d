//! The loop of one turn: ask the model, run its calls, and ask again.

use sayso_core::action::Action;
use sayso_core::agent::progress::ProgressEvent;
use sayso_core::agent::{AgentError, Answer, Continuation, Gate, ToolSpec, Turn};
use sayso_core::id::Digest;
use sayso_core::literal;
use serde_json::{Value, json};

use super::progress;
use super::transcript::{Omission, Transcript};
use crate::model::{
    AssistantMessage, Completion, ErrorKind, Image, Model, Prompt, Retry, StopReason, ToolCall, ToolResult,
};
use crate::summary;
use crate::text::{LONGEST_OUTPUT, clip, failure};
use crate::toolbox::{ToolOutput, ToolSet};
use crate::user_message;

/// A last resort. The gateway's limit on a turn's time normally ends a long turn first.
const MAX_STEPS: usize = 1_000;
/// How many steps in a row may make the same calls and get the same results.
const MAX_IDENTICAL_STEPS: usize = 25;
/// How many answers in a row may be empty, or cut off in a call.
const MAX_UNUSABLE_ANSWERS: usize = 2;
/// The words by which a server says that it takes no pictures, or not these.
const IMAGE_WORDS: [&str; 4] = ["image", "vision", "multimodal", "multi-modal"];

const CALL_MALFORMED: &str = "From the gateway: your tool call was malformed, so nothing ran. Make it again as a proper \
tool call, with one JSON object as its arguments, or answer in words.";
const CALLS_CUT_OFF: &str = "From the gateway: your answer was cut off, so none of its tool calls ran. Make them again, \
in smaller pieces if they were long.";
const NO_ANSWER: &str = "From the gateway: your answer was empty. Answer the newest chat message now, in words.";

/// What one turn works with.
pub(super) struct TurnLoop<'a> {
    pub(super) model: &'a Model,
    pub(super) gate: &'a dyn Gate,
    pub(super) tools: &'a ToolSet<'a>,
    pub(super) system: &'a str,
    /// The tool for showing a plan, which is offered only where tasks are long.
    pub(super) plan_tool: Option<ToolSpec>,
}

/// The approved call of a parked turn, which has just run. If the model's first step makes it again, as the model may
/// not recognise it in prose, it gets this result and nothing runs twice.
struct ResumedCall {
    name: String,
    arguments: Value,
    result: String,
}

impl ResumedCall {
    fn is_repeated_by(&self, call: &ToolCall) -> bool {
        call.name == self.name
            && call.parse_arguments().is_ok_and(|arguments| Some(&arguments) == self.arguments.as_object())
    }
}

impl TurnLoop<'_> {
    pub(super) async fn run(&self, mut turn: Turn) -> Result<Answer, AgentError> {
        summary::update(self.model, self.gate, &mut turn).await;
        let (mut transcript, zone) = (Transcript::new(&turn), turn.now.zone.clone());
        let continuation = turn.continuation.take();
        // The transcript has its own copy of the files and the history.
        drop(turn);
        let mut resumed = None;
        if let Some(continuation) = continuation {
            resumed = Some(self.resume(&continuation, &mut transcript).await?);
        }
        let (mut unusable_answers, mut identical_steps, mut last_step) = (0, 0, None);
        for _ in 0..MAX_STEPS {
            let Completion { message, stop, .. } = self.complete(&mut transcript).await?;
            let (has_calls, has_text) = (!message.calls.is_empty(), !message.text.trim().is_empty());
            if message.has_searched {
                self.gate.searched_web();
            }
            match stop {
                StopReason::Paused if message.has_searched && !has_calls => {
                    self.gate.report(ProgressEvent::Step("web_search".into()));
                    transcript.push_paused(message);
                }
                StopReason::Finished if has_calls => {
                    let step = Some(self.run_calls(message, resumed.take(), &mut transcript).await?);
                    identical_steps = if step == last_step { identical_steps + 1 } else { 1 };
                    (last_step, unusable_answers) = (step, 0);
                    if identical_steps == MAX_IDENTICAL_STEPS {
                        return Err(no_answer(format!("the same calls {MAX_IDENTICAL_STEPS} times in a row")));
                    }
                    for steering in self.gate.steering().await {
                        transcript.push_correction(user_message::steering(&steering, &zone).to_string());
                        self.gate.steered(steering.id);
                    }
                }
                StopReason::Refusal if !has_text => {
                    return Err(failure("the model declined to answer", "its stop reason was a refusal"));
                }
                _ if stop == StopReason::Refusal || (has_text && !has_calls && stop != StopReason::MalformedCall) => {
                    return Ok(answer(message.text, &stop, &transcript));
                }
                _ => {
                    self.gate.report(ProgressEvent::Restart);
                    unusable_answers += 1;
                    if unusable_answers == MAX_UNUSABLE_ANSWERS {
                        return Err(unusable(&stop));
                    }
                    let note = match stop {
                        StopReason::MalformedCall => CALL_MALFORMED,
                        _ if has_calls => CALLS_CUT_OFF,
                        _ => NO_ANSWER,
                    };
                    transcript.push_note(if has_text { &message.text } else { "…" }, note.into(), Vec::new());
                }
            }
        }
        Err(no_answer(format!("{MAX_STEPS} steps")))
    }

    /// Asks the model, and asks again with less for as long as the prompt does not fit.
    async fn complete(&self, transcript: &mut Transcript) -> Result<Completion, AgentError> {
        // A call can change a server's list of tools.
        let tools: Vec<_> = self.tools.specs().chain(self.plan_tool.clone()).collect();
        let observer = |event| self.gate.report(event);
        if let Some(window) = self.model.context_tokens() {
            let fixed = Prompt { system: self.system, tools: &tools, ..Default::default() }.estimated_tokens();
            // A quarter of the window is left for the answer.
            transcript.fit((window - window / 4).saturating_sub(fixed));
        }
        loop {
            let prompt =
                Prompt { observer: Some(&observer), gate: Some(self.gate), ..transcript.prompt(self.system, &tools) };
            match self.model.complete(&prompt, Retry::ThroughOutage).await {
                Ok(completion) => return Ok(completion),
                Err(error) if error.kind == ErrorKind::ContextOverflow => {
                    let before = transcript.estimated_tokens();
                    transcript.fit(before - before / 3);
                    if transcript.estimated_tokens() < before {
                        continue;
                    }
                    if !transcript.has_images() {
                        return Err(error.into());
                    }
                    transcript.remove_images();
                }
                Err(error) if error.rejects(&IMAGE_WORDS) && transcript.has_images() => transcript.remove_images(),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Runs the calls in order, and returns a digest of them and their results.
    async fn run_calls(
        &self,
        said: AssistantMessage,
        mut resumed: Option<ResumedCall>,
        transcript: &mut Transcript,
    ) -> Result<Digest, AgentError> {
        let (mut results, mut images) = (Vec::new(), Vec::new());
        for call in &said.calls {
            let (text, more) = match resumed.take_if(|resumed| resumed.is_repeated_by(call)) {
                Some(resumed) => (resumed.result, Vec::new()),
                None => split(self.run_call(call).await?),
            };
            results.push(ToolResult { call_id: call.id.clone(), text });
            images.extend(more);
        }
        let texts =
            said.calls.iter().zip(&results).flat_map(|(call, result)| [&call.name, &call.arguments, &result.text]);
        let digest = Digest::of(texts);
        transcript.push_calls(said, results, images);
        Ok(digest)
    }

    async fn run_call(&self, call: &ToolCall) -> Result<ToolOutput, AgentError> {
        match call.parse_arguments() {
            Ok(arguments) if self.plan_tool.is_some() && call.name == progress::PLAN_TOOL => {
                self.gate.report(ProgressEvent::Step("planning".into()));
                Ok(match progress::parse_plan(&arguments) {
                    Ok(plan) => {
                        self.gate.report(ProgressEvent::Plan(plan));
                        "The plan is shown.".into()
                    }
                    Err(error) => format!("The arguments are wrong: {error}.").into(),
                })
            }
            Ok(arguments) => {
                self.gate.report(ProgressEvent::Step(progress::step_title(&call.name, &arguments)));
                self.tools.call(&call.name, &arguments.into()).await
            }
            Err(error) => {
                let (error, written) = (clip(error.to_string(), 200), clip(call.arguments.clone(), 500));
                Ok(format!("Nothing ran. The arguments must be one JSON object ({error}). You wrote: {written}").into())
            }
        }
    }

    /// Runs the approved call, and retells the parked turn in prose. A server could refuse invented calls, which
    /// would lack the reasoning and signatures of the real ones.
    async fn resume(
        &self,
        continuation: &Continuation,
        transcript: &mut Transcript,
    ) -> Result<ResumedCall, AgentError> {
        let Continuation { done, approved } = continuation;
        let call = |action: &Action| json!({"tool": self.tools.name_of(&action.tool), "arguments": action.arguments});
        let name = self.tools.name_of(&approved.tool);
        let (result, images) = split(self.tools.call(&name, &approved.arguments).await?);
        let note = format!(
            "From the gateway: the turn goes on. These calls ran before it was paused, and their results were not \
             kept; make one again only if it just reads: {}\nThis call was approved, and has just been run for you: \
             {}\nIts result: {}",
            done.iter().map(call).collect::<Value>(),
            call(approved),
            json!(result),
        );
        transcript.push_note("I am waiting for a tool call to be approved.", note, images);
        Ok(ResumedCall { name, arguments: approved.arguments.clone(), result })
    }
}

fn split(output: ToolOutput) -> (String, Vec<Image>) {
    let images = output.images.into_iter();
    (output.text, images.map(|image| Image { media_type: image.media_type, base64: image.base64.into() }).collect())
}

/// Adds to the model's words whatever the reader must know to trust them.
fn answer(mut text: String, stop: &StopReason, transcript: &Transcript) -> Answer {
    let ending = match stop {
        StopReason::Finished | StopReason::MalformedCall => None,
        StopReason::Length => Some("The answer stops here, at the model's length limit."),
        StopReason::Refusal => Some("The answer stops here: the model declined to go on."),
        StopReason::Paused | StopReason::Other(_) => {
            Some("The answer may be incomplete: the model's server ended it early.")
        }
    };
    let omissions = transcript.omissions.iter().map(|omission| match omission {
        Omission::File(name) => {
            let name = literal::name(name).replace('`', "'");
            format!("I couldn't read `{name}`: it is neither a picture nor UTF-8 text.")
        }
        Omission::EndOfFile(name) => {
            let name = literal::name(name).replace('`', "'");
            format!("The model was shown only the first {LONGEST_OUTPUT} characters of `{name}`.")
        }
        Omission::Images => "The model couldn't take the pictures, so they were left out.".into(),
        Omission::History => "Earlier messages were left out to fit the model's context; /new starts afresh.".into(),
        Omission::Material => "A long file or tool result was shortened to fit the model's context.".into(),
    });
    let notes: Vec<_> = ending.map(str::to_owned).into_iter().chain(omissions).collect();
    // A note inside a code block that was cut off would read as code.
    if !notes.is_empty() && text.lines().filter(|line| line.starts_with("```")).count() % 2 == 1 {
        text.push_str("\n```");
    }
    text.extend(notes.iter().map(|note| format!("\n\n({note})")));
    Answer { text }
}

fn unusable(stop: &StopReason) -> AgentError {
    match stop {
        StopReason::MalformedCall => {
            failure("the model's tool calls were malformed", "check that the model and its server support tools")
        }
        StopReason::Length => {
            failure("the model reached its length limit before it could answer", "raise output_tokens")
        }
        StopReason::Other(reason) => {
            failure("the model's answer broke off", format!("stop reason: {}", clip(reason.clone(), 40)))
        }
        StopReason::Finished | StopReason::Refusal | StopReason::Paused => {
            failure("the model gave an empty answer", "it was asked twice")
        }
    }
}

fn no_answer(detail: String) -> AgentError {
    failure("the model kept calling tools without reaching an answer", detail)
}
