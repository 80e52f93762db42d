//! `/guardrails` and `sayso guardrails`, which parse a line, call the admin API and render what it returns.

mod line;

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::guardrails::{Change, GuardrailsCommand, Listing, Query};
use sayso_core::id::RuleId;
use sayso_core::inbound::Message;
use sayso_core::origin::Account;
use sayso_core::outbound::{Outbound, Text};
use sayso_store::{Readable, Result};

use self::line::Line;
use super::Commands;
use super::caller::{Answer, Caller, Response};
use crate::admin::{self, Actor, Admin, AdminError, AdminResult, PageRequest, Rejection};
use crate::services::Services;
use crate::step::Step;
use crate::wording::{self, listing, story};

const PAGE_SIZE: u32 = 10;

/// Runs the words of `sayso guardrails` as the operator, and renders the answer.
pub async fn run_guardrails(services: &Services, words: &str) -> AdminResult<Text> {
    let (actor, mut step) = (Actor::Operator, services.read().await);
    let admin = Admin::new(services, actor.clone());
    Ok(match Line::on_command_line(words).parse(&mut step).await? {
        GuardrailsCommand::Help => wording::answer::guardrails_help(),
        GuardrailsCommand::Query(asked) => match query(services, &mut step, &actor, &asked).await? {
            Outbound::Card(card) => card.body.line().then(card.footer),
            Outbound::Notice(text) => text,
            Outbound::Reply(text) => Text::default().plain(text),
        },
        GuardrailsCommand::Test { person, text } => story::dry_run(&admin.dry_run(&person, &text).await?),
        GuardrailsCommand::Change(change) => wording::answer::change_outcome(&admin.change(change).await?),
    })
}

/// Runs `/guardrails` with the words that follow it in a message.
pub(super) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    message: &Message,
    words: &str,
) -> Result<Response> {
    run_line(commands, step, caller, Line::in_message(words, message)).await
}

/// Runs the caller's last line again, now that they have said whom a name in it stands for.
pub(super) async fn pick(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    question: u32,
    person: Account,
) -> Result<Response> {
    match line::resume(step, &caller.speaker.origin.account(), question, person).await? {
        Some(line) => run_line(commands, step, caller, line).await,
        None => Ok(Response::public(wording::answer::question_lapsed())),
    }
}

pub(super) async fn revoke(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    rule: RuleId,
) -> Result<Response> {
    execute(commands, step, caller, GuardrailsCommand::Change(Change::Revoke(rule))).await
}

pub(super) async fn admit(commands: &Commands, step: &mut Step, caller: &Caller, guest: Account) -> Result<Response> {
    let outcome = admin::changes::admit_guest(&commands.services, step, &caller.actor(), guest).await;
    or_rejection(outcome.map(|outcome| Answer::public(wording::answer::change_outcome(&outcome)))).map(Response::Now)
}

pub(super) async fn show_page(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    listing: Listing,
    number: u32,
) -> Result<Response> {
    execute(commands, step, caller, GuardrailsCommand::Query(Query::Page(listing, number))).await
}

async fn run_line(commands: &Arc<Commands>, step: &mut Step, caller: &Caller, line: Line) -> Result<Response> {
    let rejection = match line.parse(step).await {
        Ok(command) => return execute(commands, step, caller, command).await,
        Err(error) => error.into_rejection()?,
    };
    if let Rejection::Syntax(error) = &rejection
        && let Some(namesakes) = error.namesakes()
    {
        let question = line::suspend(step, &caller.speaker.origin.account(), line, namesakes).await?;
        return Ok(Response::public(listing::which_person(namesakes, question)));
    }
    Ok(Response::public(rejection.describe()))
}

async fn execute(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    command: GuardrailsCommand,
) -> Result<Response> {
    let (services, actor) = (commands.services.clone(), caller.actor());
    let answer = match command {
        GuardrailsCommand::Help => Ok(Answer::public(wording::answer::guardrails_help())),
        // Replaying the history may take a moment, so this waits until the step has committed.
        GuardrailsCommand::Query(Query::Suggest) => {
            let work = async move {
                let attempt = || async {
                    let sent = admin::suggestions::send_cards(&services, &actor).await;
                    or_rejection(
                        sent.map(|(cards, listed)| Answer::private(wording::suggestion::listing(cards, &listed))),
                    )
                };
                let answer = services.retry("suggesting rules", attempt).await;
                answer.unwrap_or_else(|| Answer::private(wording::answer::store_failed()))
            };
            return Ok(Response::Later(work.boxed()));
        }
        GuardrailsCommand::Query(asked) => query(&services, step, &actor, &asked).await.map(Answer::Private),
        // Listing the tools may start their servers, so this waits until the step has committed.
        GuardrailsCommand::Change(change) if admin::tool_rules::names_a_tool(&change) => {
            let work = async move {
                let attempt = || async {
                    let outcome = Admin::new(&services, actor.clone()).change(change.clone()).await;
                    or_rejection(outcome.map(|outcome| Answer::public(wording::answer::change_outcome(&outcome))))
                };
                let answer = services.retry("making a tool rule", attempt).await;
                answer.unwrap_or_else(|| Answer::public(wording::answer::store_failed()))
            };
            return Ok(Response::Later(work.boxed()));
        }
        GuardrailsCommand::Change(change) => {
            // The command gave only an id, so what the rule said is not for the whole chat.
            let is_revoke = matches!(change, Change::Revoke(_));
            let outcome = Box::pin(admin::changes::submit(&services, step, &actor, change)).await;
            outcome.map(|outcome| match (wording::answer::change_outcome(&outcome), outcome) {
                (words, admin::ChangeOutcome::Applied(_)) if is_revoke => Answer::private(words),
                (words, _) => Answer::public(words),
            })
        }
        // The judge may be asked, so this waits until the step has committed.
        GuardrailsCommand::Test { person, text } => {
            let work = async move {
                let attempt = || async {
                    let tried = admin::explain::dry_run(&services, &actor, &person, &text).await;
                    or_rejection(tried.map(|tried| Answer::private(story::dry_run(&tried))))
                };
                let answer = services.retry("trying a request", attempt).await;
                answer.unwrap_or_else(|| Answer::private(wording::answer::store_failed()))
            };
            return Ok(Response::Later(work.boxed()));
        }
    };
    or_rejection(answer).map(Response::Now)
}

async fn query(
    services: &Services,
    step: &mut Step<impl Readable>,
    actor: &Actor,
    query: &Query,
) -> AdminResult<Outbound> {
    let now = step.now;
    Ok(match *query {
        Query::Page(kind, number) => {
            let page = PageRequest { number, size: PAGE_SIZE };
            match kind {
                Listing::Rules => listing::rules(&admin::listings::rules(services, step, actor, page).await?, now),
                Listing::Pending => listing::cards(&admin::cards::list(step, actor, page).await?, now),
                Listing::People => listing::people(&admin::listings::people(step, actor, page).await?, now),
                Listing::Refused => listing::refusals(&admin::listings::refusals(step, actor, page).await?, now),
            }
        }
        Query::WhyPerson(ref account) => {
            story::person(&admin::explain::person(step, actor, account).await?, now).into()
        }
        Query::Suggest => {
            wording::suggestion::listing(0, &admin::suggestions::list(services, step, actor).await?).into()
        }
        Query::Taint => wording::tool_rules::tainted(&admin::listings::tainted_remotes(step, actor).await?).into(),
        Query::WhyRequest(id) => story::request(&admin::explain::request(step, actor, id).await?).into(),
    })
}

/// Turns a rejection into an answer, and passes a failure of the store on.
fn or_rejection(answer: Result<Answer, AdminError>) -> Result<Answer> {
    answer.or_else(|error| Ok(Answer::public(error.into_rejection()?.describe())))
}
