//! Random orders go to the real store and to a tiny model of the policy, whose verdicts must agree.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sayso_gateway::Services;

use super::*;
use crate::world::PLATFORMS;

const ACCOUNTS: usize = 6;
const GROUPS: [&str; 2] = ["devs", "ops"];
const IN_WORDS: &str = "questions about ponies";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Everyone,
    /// The direct chat of an account, which is where `test` pictures them.
    Chat(usize),
    Group(&'static str),
    Person(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Meaning {
    effect: &'static str,
    scope: Scope,
    subject: &'static str,
}

#[derive(Debug, Default)]
struct Reckoning {
    hour: u32,
    /// A number for each account, equal for those of one person.
    persons: Vec<usize>,
    members: BTreeSet<(&'static str, usize)>,
    blocked: BTreeSet<usize>,
    /// Each live rule's id, and the hour that it ends at.
    rules: BTreeMap<Meaning, (String, u32)>,
}

impl Reckoning {
    fn family(&self, account: usize) -> Vec<usize> {
        (0..ACCOUNTS).filter(|other| self.persons[*other] == self.persons[account]).collect()
    }

    /// As `test` words it.
    fn verdict(&self, account: usize) -> String {
        let family = self.family(account);
        let covers = |scope| match scope {
            Scope::Everyone => true,
            Scope::Chat(owner) => owner == account,
            Scope::Group(group) => family.iter().any(|linked| self.members.contains(&(group, *linked))),
            Scope::Person(named) => family.contains(&named),
        };
        let first = |effect, subject| {
            let found =
                self.rules.iter().filter(|(it, _)| (it.effect, it.subject) == (effect, subject) && covers(it.scope));
            found.map(|(_, (id, _))| id).min()
        };
        match (first("deny", "anything"), first("deny", IN_WORDS), first("allow", "anything")) {
            _ if family.iter().any(|linked| self.blocked.contains(linked)) => "be dropped".to_owned(),
            (Some(id), ..) => format!("be refused: rule {id}"),
            (_, Some(id), _) => format!("raise a card: rule {id}"),
            (.., Some(id)) => format!("be allowed: rule {id}"),
            _ => "raise a card: no rule".to_owned(),
        }
    }

    /// Makes one random move, in the store and here.
    async fn step(&mut self, random: &mut Rng, world: &World, services: &Services, accounts: &[String]) {
        let (one, other, group) = (random.usize(..ACCOUNTS), random.usize(..ACCOUNTS), random.choice(GROUPS).unwrap());
        let (name, family) = (&accounts[one], self.family(one));
        let line = match random.u8(..20) {
            0..6 => {
                let scopes =
                    [Scope::Everyone, Scope::Chat(one), Scope::Group(group), Scope::Person(one), Scope::Person(one)];
                let meaning = Meaning {
                    effect: random.choice(["allow", "allow", "deny"]).unwrap(),
                    scope: random.choice(scopes).unwrap(),
                    subject: random.choice(["anything", "anything", IN_WORDS, "tool add"]).unwrap(),
                };
                return self.make_rule(meaning, random.u32(1..12), services, accounts).await;
            }
            6..8 => match random.choice(self.rules.keys()).copied().and_then(|meaning| self.rules.remove(&meaning)) {
                Some((id, _)) => format!("revoke {id}"),
                None => return,
            },
            8 => {
                let person = self.persons[other];
                family.into_iter().for_each(|linked| self.persons[linked] = person);
                format!("link {name} {}", accounts[other])
            }
            9..11 => {
                self.persons[one] = self.persons.iter().max().unwrap() + 1;
                format!("unlink {name}")
            }
            11..13 => {
                self.members.insert((group, one));
                format!("group {group} add {name}")
            }
            13 => {
                self.members.retain(|(joined, member)| *joined != group || !family.contains(member));
                format!("group {group} remove {name}")
            }
            14 => {
                self.blocked.insert(one);
                format!("block {name}")
            }
            15..17 => {
                let lifted = self.family(self.blocked.first().copied().unwrap_or(one));
                self.blocked.retain(|account| !lifted.contains(account));
                format!("unblock {}", accounts[lifted[0]])
            }
            _ => {
                self.hour += 1;
                self.rules.retain(|_, (_, end)| self.hour < *end);
                return world.clock.advance(HOUR);
            }
        };
        // An order that is refused as needless has changed nothing here either.
        drop(services.guardrails(&line).await.unwrap());
    }

    async fn make_rule(&mut self, meaning: Meaning, hours: u32, services: &Services, accounts: &[String]) {
        let (scope, exists) = match meaning.scope {
            Scope::Everyone => ("everyone".to_owned(), true),
            Scope::Chat(account) => (format!("chat:{}", accounts[account]), !accounts[account].starts_with("slack")),
            Scope::Group(group) => (format!("group:{group}"), self.members.iter().any(|(joined, _)| *joined == group)),
            Scope::Person(account) => (accounts[account].clone(), true),
        };
        let line = format!("{} {scope} {} for {hours}h", meaning.effect, meaning.subject);
        let made = services.guardrails(&line).await.unwrap();
        assert_eq!(made.is_ok(), exists, "{line}: {made:?}");
        if let Ok(made) = made {
            let id = id_in(&made.to_string());
            let refreshed = self.rules.insert(meaning, (id.clone(), self.hour + hours));
            assert!(refreshed.is_none_or(|(old, _)| old == id), "{line} stacked");
        }
    }
}

#[tokio::test]
async fn the_store_and_a_model_agree() {
    let world = World::across(&PLATFORMS).await;
    let casts = PLATFORMS.map(|platform| world.cast_on(platform));
    let accounts: Vec<_> = casts.iter().flat_map(|cast| [cast.alice.account(), cast.bob.account()]).collect();
    let (services, mut random) = (world.services().await, Rng::with_seed(1));
    let mut model = Reckoning { persons: (0..ACCOUNTS).collect(), ..Reckoning::default() };
    let mut kinds = BTreeSet::new();
    for step in 0..400 {
        model.step(&mut random, &world, &services, &accounts).await;
        for (number, account) in accounts.iter().enumerate() {
            let found = services.guardrails(&format!("test {account} hello")).await.unwrap().unwrap().to_string();
            let expected = model.verdict(number);
            assert!(found.contains(&expected), "step {step}: {expected}, but {found}\n{model:?}");
            kinds.extend(expected.split("rule ").next().map(str::to_owned));
        }
    }
    assert_eq!(kinds.len(), 5, "the walk must meet every kind of verdict: {kinds:?}");
}
