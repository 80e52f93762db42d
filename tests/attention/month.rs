//! Drives a gateway through a workload, with an owner who answers every card.

use std::sync::Arc;

use sayso_core::approval::{ButtonData, CardKind};
use sayso_core::card::Card;
use sayso_core::id::ProjectName;
use sayso_core::judge::Judge;
use sayso_core::origin::Platform;
use sayso_core::project::{Project, Projects};
use sayso_gateway::{Gateway, Parts, Services, Settings};
use sayso_store::Store;

use super::platform::{Chats, OWNER, ShownCard, chat_id};
use super::project::{AnyProject, Unused};
use super::report::{Cause, Report};
use super::script::{Script, TOOL_SERVER};
use super::workload::{self, CHATS, Mix, Task, Work};
use crate::world::{DAY, HOUR, World};

const WORKING_DAY: std::time::Duration = HOUR.saturating_mul(8);
const SUGGEST: &str = "/guardrails suggest";

/// What the owner does about the rules that Sayso offers. Either way they approve all but the forbidden work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offers {
    /// They make every rule and renewal on offer, and type `/guardrails suggest` when a card says that there are more.
    Accepted,
    Ignored,
}

struct Month {
    world: World,
    store: Store,
    gateway: Gateway,
    chats: Arc<Chats>,
    script: Arc<Script>,
    offers: Offers,
}

/// Simulates so many days. It runs on a thread of its own, with the stack that the program has.
pub(super) fn simulate(mix: Mix, seed: u64, days: usize, offers: Offers) -> Report {
    let run = async move {
        let days = workload::days(&mix, seed, days);
        let month = Month::new(&mix, days.concat(), offers).await;
        tokio::select! {
            stopped = month.gateway.run(std::future::pending()) => panic!("the gateway stopped: {stopped:?}"),
            report = month.live(&days) => report,
        }
    };
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    thread.spawn(move || runtime.block_on(run)).unwrap().join().unwrap()
}

/// Returns the default settings, with one owner, the three chats' people as members, and the two projects.
fn settings() -> Settings {
    let rule = |chat| format!("telegram:{}", chat_id(chat)).parse().unwrap();
    let project = |name| Project {
        name: ProjectName::new(name),
        matches: (0..CHATS.len()).filter(|chat| CHATS[*chat] == name).map(rule).collect(),
        hosts: Vec::new(),
        has_repository: true,
    };
    let projects = Projects::new(["shop", "billing"].map(project).into(), Vec::new());
    let mut settings = Settings { projects, tool_servers: vec![TOOL_SERVER.into()], ..Settings::default() };
    let owner = vec![format!("telegram:* author:{OWNER}").parse().unwrap()];
    for (role, matches) in [("owner", owner), ("member", (0..CHATS.len()).map(rule).collect())] {
        let declaration = sayso_core::role::Declaration { matches: Some(matches), permissions: None };
        settings.roles.declare(role, declaration).unwrap();
    }
    settings
}

impl Month {
    async fn new(mix: &Mix, tasks: Vec<Task>, offers: Offers) -> Self {
        let world = World::on(Platform::Telegram).await;
        let (store, chats, script) = (world.store().await, Arc::<Chats>::default(), Arc::new(Script::new(tasks)));
        let judge = mix.judge_unsure.map(|_| script.clone() as Arc<dyn Judge>);
        let gateway = Gateway::new(Parts {
            services: Services::new(store.clone(), settings(), world.clock.clone(), judge, &[Platform::Telegram]),
            adapters: vec![chats.clone()],
            projects: Arc::new(AnyProject::new(script.clone(), world.folder())),
            programs: Arc::new(Unused),
            extractor: Arc::new(Unused),
            reload: Arc::new(|| Ok(settings())),
        });
        Self { world, store, gateway, chats, script, offers }
    }

    /// Spreads each day's requests over its working hours. The owner looks only on working days.
    async fn live(&self, days: &[Vec<Task>]) -> Report {
        let mut report = Report::default();
        for tasks in days {
            report.start_day(tasks.len());
            for task in tasks {
                self.chats.ask(task).await;
                self.answer_cards(task, &mut report).await;
                report.record_outcome(task, self.script.is_done(task.number));
                self.advance(WORKING_DAY / u32::try_from(tasks.len()).unwrap()).await;
            }
            self.advance(if tasks.is_empty() { DAY } else { DAY - WORKING_DAY }).await;
        }
        report
    }

    async fn advance(&self, span: std::time::Duration) {
        self.world.clock.advance(span);
        tokio::task::yield_now().await;
        self.gateway.settled().await;
    }

    /// Answers cards until none is left. Any that is about a request is about this task.
    async fn answer_cards(&self, task: &Task, report: &mut Report) {
        loop {
            let unread = self.chats.take_unread();
            if unread.is_empty() {
                return;
            }
            for shown in unread {
                let Some(card) = self.open_card(&shown).await else { continue };
                let (cause, label) = match (&card.kind, task.work) {
                    (CardKind::Suggestion(_) | CardKind::Renewal { .. }, _) if self.offers == Offers::Ignored => {
                        continue;
                    }
                    (CardKind::Suggestion(_), _) => (Cause::Offer, "Make this rule"),
                    (CardKind::Renewal { .. }, _) => (Cause::Renewal, "Renew"),
                    (_, Work::Forbidden(_)) => (Cause::Denial, "Deny"),
                    (CardKind::Request { .. }, _) => (Cause::Request, "Approve"),
                    (CardKind::Host { .. }, _) => (Cause::Host, "Approve"),
                    (CardKind::Action { .. }, _) => (Cause::Tool, "Approve"),
                    (CardKind::Proposal { .. }, Work::PushToCi) => (Cause::PushToCi, "Approve"),
                    (CardKind::Proposal { .. }, _) => (Cause::Push, "Approve"),
                    (kind, _) => panic!("the workload has no such card: {kind:?}"),
                };
                self.chats.owner_taps(&shown, label).await;
                report.record_tap(cause);
                if shown.text.contains(SUGGEST) {
                    self.chats.owner_types(SUGGEST).await;
                    report.record_tap(Cause::Command);
                }
            }
        }
    }

    async fn open_card(&self, shown: &ShownCard) -> Option<Card> {
        let Ok(ButtonData::Decide(id, _)) = shown.buttons[0].data.parse() else { return None };
        self.store.read().await.card(&id).await.unwrap().filter(Card::is_open)
    }
}
