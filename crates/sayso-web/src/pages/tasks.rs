//! What is running or waiting, past requests, and one request's story.

use std::collections::HashMap;

use askama::Template;
use axum::extract::{Path, Query};
use axum::routing::{get, post};
use axum::{Form, Router};
use sayso_core::agent::progress::PlanStatus;
use sayso_core::card::CardStatus;
use sayso_core::id::RequestId;
use sayso_core::literal;
use sayso_core::origin::{Audience, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::request::RequestState;
use sayso_gateway::admin::{ActionState, Batch, RequestStory, RequestSummary, TaskStep, TaskView};

use super::Pressed;
use super::card::CardPanel;
use crate::access::{Console, Visitor};
use crate::filter::Filter;
use crate::frame::Frame;
use crate::html::{self, Badge, Intent};
use crate::paging::{PAGE_SIZE, Pager, Position};
use crate::problem::PageResult;

const OUTCOMES: &[RequestState] = &[RequestState::Answered, RequestState::Refused, RequestState::Stopped];

#[derive(Template)]
#[template(path = "tasks.html")]
struct TasksPage<'a> {
    frame: &'a Frame,
    running: Vec<(RequestSummary, TaskView)>,
    waiting: Vec<RequestSummary>,
    filter: Filter,
    /// Why the filter could not be applied.
    mistake: Option<Text>,
    past: Batch<RequestSummary>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "story.html")]
struct StoryPage<'a> {
    frame: &'a Frame,
    story: RequestStory,
    task: TaskView,
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/tasks", get(tasks)).route("/tasks/{id}", get(story)).route("/tasks/{id}/stop", post(stop))
}

async fn tasks(frame: Frame, Query(filter): Query<Filter>, Query(position): Query<Position>) -> PageResult {
    let admin = frame.admin();
    let started = admin.open_tasks().await?.into_iter().filter(|task| task.started_at.is_some());
    let mut started: HashMap<_, _> = started.map(|task| (task.id, task)).collect();
    let (mut running, mut waiting) = (Vec::new(), Vec::new());
    for request in admin.open_requests().await? {
        match started.remove(&request.id).filter(|_| request.state == RequestState::Queued) {
            Some(task) => running.push((request, task)),
            None => waiting.push(request),
        }
    }
    let (past, mistake) = match filter.for_requests(&frame).await {
        Ok(search) => (admin.requests(&search, position.before, PAGE_SIZE).await?, None),
        Err(error) => (Batch { items: Vec::new(), next: None }, Some(error.explain()?)),
    };
    let pager = position.chronological(&frame.address, past.next);
    frame.show(&TasksPage { frame: &frame, running, waiting, filter, mistake, past, pager })
}

async fn story(frame: Frame, Path(id): Path<RequestId>) -> PageResult {
    let admin = frame.admin();
    let (story, task) = (admin.story(id).await?, admin.task(id).await?);
    frame.show(&StoryPage { frame: &frame, story, task })
}

async fn stop(visitor: Visitor, Path(id): Path<RequestId>, Form(form): Form<Pressed>) -> PageResult {
    let outcome = visitor.admin().stop(id).await;
    form.back.report(outcome.map(|()| Text::default().plain(format!("Request {id} is stopped."))))
}

/// Returns a request's words, or what kind of request it is if the visitor can't read them.
fn subject(request: &RequestSummary) -> String {
    match (&request.words, &request.origin) {
        (Some(words), _) => words.clone(),
        (None, SessionOrigin::Cron { job, .. }) => format!("A run of job {job}"),
        (None, SessionOrigin::Subagent { .. }) => "A subagent's task".to_owned(),
        (None, SessionOrigin::Tui | SessionOrigin::Channel(_)) => format!("A request in {}", chat(request)),
    }
}

fn chat(request: &RequestSummary) -> String {
    match (&request.chat_name, request.origin.audience()) {
        (Some(name), _) => literal::name(name),
        (None, Audience::Direct) => "a direct chat".to_owned(),
        (None, Audience::Shared) => "a shared chat".to_owned(),
    }
}

fn state_badge(state: &RequestState) -> Badge {
    match state {
        RequestState::Held | RequestState::Parked => Badge::new(Intent::Warn, "Needs approval"),
        RequestState::Vetting => Badge::new(Intent::Warn, "Reply held"),
        RequestState::Queued => Badge::new(Intent::Info, "Queued"),
        RequestState::Answered => Badge::new(Intent::Good, "Answered"),
        RequestState::Refused => Badge::new(Intent::Bad, "Refused"),
        RequestState::Stopped => Badge::new(Intent::Neutral, "Stopped"),
    }
}

fn step_badge(step: &TaskStep) -> Badge {
    match step.state {
        ActionState::Asked => Badge::new(Intent::Warn, "Needs approval"),
        ActionState::Granted => Badge::new(Intent::Good, "Approved"),
        ActionState::Denied => Badge::new(Intent::Bad, "Denied"),
        ActionState::Expired => Badge::new(Intent::Neutral, "Expired"),
        ActionState::Started => Badge::new(Intent::Info, "Started"),
        ActionState::Finished => Badge::new(Intent::Neutral, "Done"),
    }
}

/// Labels a request whose turn is running.
fn running_badge(task: &TaskView) -> Badge {
    if task.is_waiting { Badge::new(Intent::Warn, "Needs approval") } else { Badge::new(Intent::Info, "Working") }
}
