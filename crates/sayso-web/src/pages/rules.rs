//! The rules, with the forms that make one and that try a request against them.
//!
//! A new rule is put into the words of `/guardrails`, so that it is read and confirmed exactly as in chat.

use askama::Template;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Form, Router};
use sayso_core::guardrails::Change;
use sayso_core::id::{Digest, RuleId};
use sayso_core::outbound::Text;
use sayso_core::policy::request::Verdict;
use sayso_core::rule::{Effect, Scope};
use sayso_gateway::admin::{AppliedChange, ChangeOutcome, DryRun, Person, RuleList, SuggestionView};
use serde::Deserialize;

use super::Pressed;
use super::command::{in_project, one_word};
use crate::access::{Console, Visitor};
use crate::frame::Frame;
use crate::html::{self, Intent};
use crate::notice::ReturnTo;
use crate::paging::{Pager, Position};
use crate::problem::{self, PageResult};

/// The lifetimes that the form offers, in the words of a command and as labels.
const LIFETIMES: &[(&str, &str)] = &[
    ("", "The default"),
    ("for 1h", "1 hour"),
    ("for 1d", "1 day"),
    ("for 7d", "7 days"),
    ("for 30d", "30 days"),
    ("forever", "No expiry"),
];

#[derive(Template)]
#[template(path = "rules.html")]
struct RulesPage<'a> {
    frame: &'a Frame,
    list: RuleList,
    pager: Pager,
    suggestions: Vec<SuggestionView>,
    /// The people, groups and chats that the forms suggest.
    people: Vec<Person>,
    scopes: Vec<Scope>,
    forms: Forms,
}

/// What was typed into the page's forms, and what came of it.
#[derive(Default)]
struct Forms {
    rule: RuleForm,
    rule_mistake: Option<Text>,
    trial: TrialForm,
    trial_mistake: Option<Text>,
    trial_result: Option<DryRun>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RuleForm {
    effect: Option<Effect>,
    scope: String,
    subject: String,
    project: String,
    lifetime: String,
}

#[derive(Default, Deserialize)]
struct TrialForm {
    person: String,
    text: String,
}

/// Whom the form for a new rule starts with. A link can fill in nothing more.
#[derive(Deserialize)]
struct Prefill {
    #[serde(default)]
    scope: String,
}

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/rules", get(rules).post(make))
        .route("/rules/try", post(try_request))
        .route("/rules/pause", post(|visitor, form| change(visitor, Change::Pause, form)))
        .route("/rules/resume", post(|visitor, form| change(visitor, Change::Resume, form)))
        .route("/rules/{id}/revoke", post(|visitor, Path(id), form| change(visitor, Change::Revoke(id), form)))
        .route("/rules/{id}/renew", post(renew))
        .route("/rules/suggestions/{id}", post(accept))
}

async fn rules(frame: Frame, Query(position): Query<Position>, Query(Prefill { scope }): Query<Prefill>) -> PageResult {
    show(&frame, position, Forms { rule: RuleForm { scope, ..RuleForm::default() }, ..Forms::default() }).await
}

async fn show(frame: &Frame, position: Position, forms: Forms) -> PageResult {
    let admin = frame.admin();
    let list = admin.rules(position.request()).await?;
    let suggestions = frame.visitor.suggestions().await?;
    let known = admin.people(Position::default().request()).await?;
    let groups = admin.groups().await?.into_iter().map(|(group, _)| Scope::Group(group));
    let scopes = groups.chain(known.chats.into_iter().map(|(chat, _)| Scope::Chat(chat))).collect();
    let people = known.people.items.into_iter().map(|view| view.person).collect();
    let pager = position.numbered(&frame.address, list.rules.has_more);
    frame.show(&RulesPage { frame, list, pager, suggestions, people, scopes, forms })
}

/// Answers a form with the page itself, so that what was typed is still there.
async fn show_again(frame: Frame, forms: Forms) -> PageResult {
    let has_mistake = forms.rule_mistake.is_some() || forms.trial_mistake.is_some();
    let page = show(&Frame { address: "/rules".to_owned(), ..frame }, Position::default(), forms).await?;
    Ok((if has_mistake { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, page).into_response())
}

async fn make(frame: Frame, Form(rule): Form<RuleForm>) -> PageResult {
    let mistake = match rule.command() {
        Ok(line) => match frame.admin().change_in_words(&line).await {
            // The fragment replaces that of the form's address, which would scroll past the notice.
            Ok(answer) => return ReturnTo::page("/rules#main").report(Ok(answer)),
            Err(error) => problem::mistake(error)?,
        },
        Err(mistake) => mistake,
    };
    show_again(frame, Forms { rule, rule_mistake: Some(mistake), ..Forms::default() }).await
}

async fn try_request(frame: Frame, Form(trial): Form<TrialForm>) -> PageResult {
    let forms = match frame.admin().try_request(&trial.person, &trial.text).await {
        Ok(result) => Forms { trial, trial_result: Some(result), ..Forms::default() },
        Err(error) => Forms { trial, trial_mistake: Some(problem::mistake(error)?), ..Forms::default() },
    };
    show_again(frame, forms).await
}

async fn change(visitor: Visitor, change: Change, Form(form): Form<Pressed>) -> PageResult {
    form.back.report(visitor.admin().change(change).await.map(|outcome| outcome.describe()))
}

async fn renew(visitor: Visitor, Path(id): Path<RuleId>, Form(form): Form<Pressed>) -> PageResult {
    form.back.report(visitor.admin().renew_rule(&id).await.map(confirmation))
}

async fn accept(visitor: Visitor, Path(id): Path<Digest>, Form(form): Form<Pressed>) -> PageResult {
    let outcome = visitor.admin().accept_suggestion(&id).await;
    if outcome.is_ok() {
        visitor.forget_suggestions().await;
    }
    form.back.report(outcome.map(confirmation))
}

fn confirmation(change: AppliedChange) -> Text {
    ChangeOutcome::Applied(Box::new(change)).describe()
}

impl RuleForm {
    fn command(&self) -> Result<String, Text> {
        let effect = self.effect.ok_or_else(|| Text::default().plain("Choose whether the rule allows or denies."))?;
        let (scope, project) = (one_word(&self.scope)?, in_project(&self.project));
        Ok(format!("{effect} {scope} {}{project} {}", self.subject.trim(), self.lifetime))
    }
}

impl RulesPage<'_> {
    /// Says how the rules in words behave, if there are any and the judge can't read them.
    fn judge_caveat(&self) -> Option<Text> {
        let has_words = self.list.rules.items.iter().any(|view| view.rule.in_words().is_some());
        Some(self.list.judge_caveat()).filter(|caveat| has_words && !caveat.is_empty())
    }
}

fn intent_of(result: &DryRun) -> Intent {
    match result.verdict {
        Verdict::Allow(_) => Intent::Good,
        Verdict::Refuse(_) => Intent::Bad,
        Verdict::Hold(_) | Verdict::Consult(_) => Intent::Warn,
    }
}
