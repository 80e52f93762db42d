//! Random commands go to the real store and to a tiny model of the policy, whose verdicts must agree.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sayso_gateway::Services;
use sayso_gateway::run_guardrails;

use super::id_in;
use crate::world::{HOUR, PLATFORMS, World};

const ACCOUNTS: usize = 6;
const GROUPS: [&str; 2] = ["devs", "ops"];
const IN_WORDS: &str = "questions about ponies";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Everyone,
    /// The direct chat of an account, which is where `test` places them.
    Chat(usize),
    Group(&'static str),
    Person(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RuleKey {
    effect: &'static str,
    scope: Scope,
    subject: &'static str,
}

#[derive(Debug, Default)]
struct Model {
    hour: u32,
    /// A number for each account, equal for those of one person.
    persons: Vec<usize>,
    members: BTreeSet<(&'static str, usize)>,
    blocked: BTreeSet<usize>,
    /// Each live rule's id, and the hour that it ends at.
    rules: BTreeMap<RuleKey, (String, u32)>,
}

impl Model {
    fn linked_accounts(&self, account: usize) -> Vec<usize> {
        (0..ACCOUNTS).filter(|other| self.persons[*other] == self.persons[account]).collect()
    }

    /// Returns the verdict on a request from an account, in the words of `test`.
    fn verdict(&self, account: usize) -> String {
        let linked_accounts = self.linked_accounts(account);
        let covers = |scope| match scope {
            Scope::Everyone => true,
            Scope::Chat(owner) => owner == account,
            Scope::Group(group) => linked_accounts.iter().any(|linked| self.members.contains(&(group, *linked))),
            Scope::Person(named) => linked_accounts.contains(&named),
        };
        let first = |effect, subject| {
            let found =
                self.rules.iter().filter(|(it, _)| (it.effect, it.subject) == (effect, subject) && covers(it.scope));
            found.map(|(_, (id, _))| id).min()
        };
        match (first("deny", "anything"), first("deny", IN_WORDS), first("allow", "anything")) {
            _ if linked_accounts.iter().any(|linked| self.blocked.contains(linked)) => "be dropped".to_owned(),
            (Some(id), ..) => format!("be refused: rule {id}"),
            (_, Some(id), _) => format!("raise a card: rule {id}"),
            (.., Some(id)) => format!("be allowed: rule {id}"),
            _ => "raise a card: no rule".to_owned(),
        }
    }

    /// Makes one random move, in the store and here.
    async fn step(&mut self, random: &mut Rng, world: &World, services: &Services, accounts: &[String]) {
        let (one, other, group) = (random.usize(..ACCOUNTS), random.usize(..ACCOUNTS), random.choice(GROUPS).unwrap());
        let (name, linked_accounts) = (&accounts[one], self.linked_accounts(one));
        let line = match random.u8(..20) {
            0..6 => {
                let scopes =
                    [Scope::Everyone, Scope::Chat(one), Scope::Group(group), Scope::Person(one), Scope::Person(one)];
                let key = RuleKey {
                    effect: random.choice(["allow", "allow", "deny"]).unwrap(),
                    scope: random.choice(scopes).unwrap(),
                    subject: random.choice(["anything", "anything", IN_WORDS, "tool web_fetch"]).unwrap(),
                };
                return self.make_rule(key, random.u32(1..12), services, accounts).await;
            }
            6..8 => match random.choice(self.rules.keys()).copied().and_then(|key| self.rules.remove(&key)) {
                Some((id, _)) => format!("revoke {id}"),
                None => return,
            },
            8 => {
                let person = self.persons[other];
                linked_accounts.into_iter().for_each(|linked| self.persons[linked] = person);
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
                self.members.retain(|(joined, member)| *joined != group || !linked_accounts.contains(member));
                format!("group {group} remove {name}")
            }
            14 => {
                self.blocked.insert(one);
                format!("block {name}")
            }
            15..17 => {
                let lifted = self.linked_accounts(self.blocked.first().copied().unwrap_or(one));
                self.blocked.retain(|account| !lifted.contains(account));
                format!("unblock {}", accounts[lifted[0]])
            }
            _ => {
                self.hour += 1;
                self.rules.retain(|_, (_, end)| self.hour < *end);
                return world.clock.advance(HOUR);
            }
        };
        // A command that is rejected as needless has changed nothing here either.
        run_guardrails(services, &line).await.map_err(|error| error.into_rejection().unwrap()).ok();
    }

    async fn make_rule(&mut self, key: RuleKey, hours: u32, services: &Services, accounts: &[String]) {
        let (scope, exists) = match key.scope {
            Scope::Everyone => ("everyone".to_owned(), true),
            Scope::Chat(account) => (format!("chat:{}", accounts[account]), !accounts[account].starts_with("slack")),
            Scope::Group(group) => (format!("group:{group}"), self.members.iter().any(|(joined, _)| *joined == group)),
            Scope::Person(account) => (accounts[account].clone(), true),
        };
        let line = format!("{} {scope} {} for {hours}h", key.effect, key.subject);
        let made = run_guardrails(services, &line).await;
        assert_eq!(made.is_ok(), exists, "{line}: {made:?}");
        if let Ok(made) = made {
            let id = id_in(&made.to_string());
            let refreshed = self.rules.insert(key, (id.clone(), self.hour + hours));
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
    let mut model = Model { persons: (0..ACCOUNTS).collect(), ..Model::default() };
    let mut kinds = BTreeSet::new();
    for step in 0..400 {
        model.step(&mut random, &world, &services, &accounts).await;
        for (number, account) in accounts.iter().enumerate() {
            let found = run_guardrails(&services, &format!("test {account} hello")).await.unwrap().to_string();
            let expected = model.verdict(number);
            assert!(found.contains(&expected), "step {step}: {expected}, but {found}\n{model:?}");
            kinds.extend(expected.split("rule ").next().map(str::to_owned));
        }
    }
    assert_eq!(kinds.len(), 5, "the walk must meet every kind of verdict: {kinds:?}");
}
