//! People with their roles, groups and deputies, the guests who were ignored, and one person's page.

use askama::Template;
use axum::extract::{Path, Query};
use axum::routing::get;
use axum::{Form, Router};
use sayso_core::guardrails::Change;
use sayso_core::id::{GroupName, RoleName, RuleId};
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::role::{Basis, GUEST, MEMBER};
use sayso_core::rule::{Effect, Scope};
use sayso_gateway::admin::{AuditSearch, AuditView, DropCause, PeopleList, Person, PersonView, RuleView};
use serde::Deserialize;

use super::command::{in_project, one_word};
use crate::access::{Console, Visitor};
use crate::frame::Frame;
use crate::html::{self, Badge, Intent};
use crate::notice::ReturnTo;
use crate::paging::{Pager, Position};
use crate::problem::PageResult;

const RECENT_EVENTS: u32 = 8;

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage<'a> {
    frame: &'a Frame,
    list: PeopleList,
    pager: Pager,
    roles: Vec<RoleName>,
    groups: Vec<(GroupName, Vec<Person>)>,
    deputies: Vec<RuleView>,
}

#[derive(Template)]
#[template(path = "person.html")]
struct PersonPage<'a> {
    frame: &'a Frame,
    view: PersonView,
    views: Vec<RuleView>,
    refusals: Vec<(RuleId, u32)>,
    roles: Vec<RoleName>,
    events: Vec<AuditView>,
}

/// The form that gives a role to a person or a chat that is typed in.
#[derive(Deserialize)]
struct Admission {
    who: String,
    role: RoleName,
    #[serde(default)]
    back: ReturnTo,
}

#[derive(Deserialize)]
struct PersonForm {
    #[serde(flatten)]
    change: PersonChange,
    #[serde(default)]
    back: ReturnTo,
}

/// The button that was pressed on a person, with its fields.
#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
enum PersonChange {
    Admit {
        role: RoleName,
    },
    AdmitGuest,
    Block,
    Unblock,
    Unlink,
    Join {
        group: String,
    },
    Leave {
        group: GroupName,
    },
    Deputy {
        lifetime: String,
        #[serde(default)]
        project: String,
    },
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/people", get(people).post(admit)).route("/people/{account}", get(person).post(change))
}

async fn people(frame: Frame, Query(position): Query<Position>) -> PageResult {
    let admin = frame.admin();
    let list = admin.people(position.request()).await?;
    let pager = position.numbered(&frame.address, list.people.has_more || list.ignored.has_more);
    let (roles, groups, deputies) = (admin.roles().await?, admin.groups().await?, admin.deputies().await?);
    frame.show(&PeoplePage { frame: &frame, list, pager, roles, groups, deputies })
}

async fn person(frame: Frame, Path(account): Path<Account>) -> PageResult {
    let admin = frame.admin();
    let (report, roles) = (admin.explain_person(&account).await?, admin.roles().await?);
    let search = AuditSearch { person: Some(account), ..AuditSearch::default() };
    let events = admin.audit_events(&search, None, RECENT_EVENTS).await?.items;
    frame.show(&PersonPage {
        frame: &frame,
        view: report.subject,
        views: report.rules,
        refusals: Vec::new(),
        roles,
        events,
    })
}

async fn admit(visitor: Visitor, Form(Admission { who, role, back }): Form<Admission>) -> PageResult {
    match one_word(&who) {
        Ok(who) => back.report(visitor.admin().change_in_words(&format!("admit {who} as {role}")).await),
        Err(mistake) => Ok(back.with_notice(Intent::Bad, mistake)),
    }
}

async fn change(visitor: Visitor, Path(account): Path<Account>, Form(form): Form<PersonForm>) -> PageResult {
    let (admin, back) = (visitor.admin(), form.back);
    let outcome = match form.change {
        PersonChange::Admit { role } => admin.change(Change::Admit { account, role }).await,
        PersonChange::AdmitGuest => admin.admit_guest(account).await,
        PersonChange::Block => admin.change(Change::Block(account)).await,
        PersonChange::Unblock => admin.change(Change::Unblock(account)).await,
        PersonChange::Unlink => admin.change(Change::Unlink(account)).await,
        PersonChange::Leave { group } => admin.change(Change::Leave { group, account }).await,
        PersonChange::Join { group } => {
            return match one_word(&group) {
                Ok(group) => back.report(admin.change_in_words(&format!("group {group} add {account}")).await),
                Err(mistake) => Ok(back.with_notice(Intent::Bad, mistake)),
            };
        }
        PersonChange::Deputy { lifetime, project } => {
            let line = format!("deputy {account}{} {lifetime}", in_project(&project));
            return back.report(admin.change_in_words(&line).await);
        }
    };
    back.report(outcome.map(|outcome| outcome.describe()))
}

impl PeoplePage<'_> {
    fn is_deputy(&self, view: &PersonView) -> bool {
        self.deputies
            .iter()
            .any(|deputy| matches!(&deputy.rule.scope, Scope::Person(account) if view.speaker.is(account)))
    }
}

fn role_badge(view: &PersonView) -> Badge {
    match &view.speaker.rights {
        rights if rights.basis == Basis::Blocked => Badge::new(Intent::Bad, "blocked"),
        rights if rights.is_owner() => Badge::new(Intent::Good, &rights.role),
        rights => Badge::new(Intent::Neutral, &rights.role),
    }
}
