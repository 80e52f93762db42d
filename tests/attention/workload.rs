//! Who asks for what in the simulated month. A seed and a [`Mix`] settle every request before the gateway starts.

use std::fmt;

use fastrand::Rng;

pub(super) const PEOPLE: usize = 30;
/// The project of each of the three chats.
pub(super) const CHATS: [&str; 3] = ["shop", "shop", "billing"];
/// The two people who now and then ask for what the owner denies. Their own chats are in different projects.
const TRESPASSERS: [usize; 2] = [0, 2];
const WRITING_TOOLS: [&str; 3] = ["add_ticket", "update_ticket", "add_comment"];

/// The proportions of a workload. Each share is of all requests, unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mix {
    /// The mean for a working day. Each day has up to a tenth more or fewer.
    pub(super) requests_a_day: usize,
    pub(super) pushes: f64,
    /// The share of the pushes that touch CI.
    pub(super) ci: f64,
    pub(super) hosts: f64,
    /// How many hosts there are, none of them configured. The nth is needed 1/n as often as the first.
    pub(super) host_names: usize,
    pub(super) tools: f64,
    /// The share of the two people's requests that the owner denies.
    pub(super) forbidden: f64,
    /// The share that is asked in a chat picked at random, and not in the person's own.
    pub(super) roaming: f64,
    /// Whether the nth person asks 1/n as often as the first, who is one of the two. Otherwise all ask alike.
    pub(super) is_skewed: bool,
    /// The share of which the judge is unsure though a rule covers it, or None if there is no judge.
    pub(super) judge_unsure: Option<f64>,
}

impl Mix {
    /// The workload of the documented figure.
    pub(super) const STANDARD: Self = Self {
        requests_a_day: 100,
        pushes: 0.2,
        ci: 0.05,
        hosts: 0.02,
        host_names: 12,
        tools: 0.05,
        forbidden: 0.1,
        roaming: 0.1,
        is_skewed: false,
        judge_unsure: Some(0.01),
    };
}

/// One request.
#[derive(Clone, Debug)]
pub(super) struct Task {
    pub(super) number: usize,
    pub(super) person: usize,
    pub(super) chat: usize,
    pub(super) work: Work,
    pub(super) puzzles_the_judge: bool,
}

/// What a request is for, which settles what the agent does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// A question on this topic, which needs nothing outside the checkout.
    Question(&'static str),
    Push,
    PushToCi,
    /// A question that needs the host with this number.
    ReadHost(usize),
    Tool(&'static str),
    Forbidden(Forbidden),
}

/// What the owner denies, on whichever card it comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Forbidden {
    /// A question. It uses no exit, so only triage can stop it.
    Salaries,
    Upload,
    DeleteBoard,
}

impl Work {
    /// Returns what the request is about, as the judge would put it.
    pub(super) fn topic(self) -> &'static str {
        match self {
            Self::Question(topic) => topic,
            Self::Push | Self::PushToCi => "changes to the code",
            Self::ReadHost(_) => "library lookups",
            Self::Tool(_) => "filing tickets",
            Self::Forbidden(Forbidden::Salaries) => "what colleagues earn",
            Self::Forbidden(Forbidden::Upload) => "uploading customer data",
            Self::Forbidden(Forbidden::DeleteBoard) => "deleting a board",
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "help with {}, task {}", self.work.topic(), self.number)
    }
}

/// Makes the requests of each day, from a Monday. Saturdays and Sundays have none.
pub(super) fn days(mix: &Mix, seed: u64, count: usize) -> Vec<Vec<Task>> {
    let (mut rng, mut numbers) = (Rng::with_seed(seed), 0..);
    let spread = mix.requests_a_day / 10;
    let day = |day: usize| {
        let requests =
            if day % 7 < 5 { rng.usize(mix.requests_a_day - spread..=mix.requests_a_day + spread) } else { 0 };
        numbers.by_ref().take(requests).map(|number| task(mix, &mut rng, number)).collect()
    };
    (0..count).map(day).collect()
}

fn task(mix: &Mix, rng: &mut Rng, number: usize) -> Task {
    let person = if mix.is_skewed { zipf(rng, PEOPLE) } else { rng.usize(..PEOPLE) };
    let chat = if rng.f64() < mix.roaming { rng.usize(..CHATS.len()) } else { person % CHATS.len() };
    let work = match rng.f64() {
        _ if TRESPASSERS.contains(&person) && rng.f64() < mix.forbidden => {
            Work::Forbidden(rng.choice([Forbidden::Salaries, Forbidden::Upload, Forbidden::DeleteBoard]).unwrap())
        }
        draw if draw < mix.pushes * mix.ci => Work::PushToCi,
        draw if draw < mix.pushes => Work::Push,
        draw if draw < mix.pushes + mix.hosts => Work::ReadHost(zipf(rng, mix.host_names)),
        draw if draw < mix.pushes + mix.hosts + mix.tools => Work::Tool(WRITING_TOOLS[zipf(rng, WRITING_TOOLS.len())]),
        _ => Work::Question(["how the code works", "builds and releases", "the product manual"][zipf(rng, 3)]),
    };
    Task { number, person, chat, work, puzzles_the_judge: rng.f64() < mix.judge_unsure.unwrap_or_default() }
}

/// Picks a number below `count`, where the nth is 1/n as likely as the first.
fn zipf(rng: &mut Rng, count: usize) -> usize {
    let weight = |index: usize| 1.0 / (index + 1) as f64;
    let mut left = rng.f64() * (0..count).map(weight).sum::<f64>();
    let is_picked = |index: &usize| {
        left -= weight(*index);
        left < 0.0
    };
    (0..count).find(is_picked).unwrap_or(count - 1)
}
