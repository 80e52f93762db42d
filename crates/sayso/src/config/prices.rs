//! Finds each model's price, and checks that `spend_per_day` has those that it needs.

use anyhow::{Result, bail, ensure};
use sayso_agent::{ModelSettings, Profile};
use sayso_core::adapter::Fault;
use sayso_core::usage::{Price, Prices};
use sayso_gateway::Settings;

use super::agent::{AgentChoice, Agents};
use super::file::File;
use super::projects::ProjectConfig;

const EXAMPLE: &str = "price = { input = 3, cached = 0.3, output = 15 }";

/// Finds the price of each model. With `spend_per_day`, an agent that has none is an error, as the limit could not bind.
pub(super) fn read(
    file: &File,
    default: &Agents,
    projects: &[ProjectConfig],
    transcriber: Option<&ModelSettings>,
) -> Result<Prices> {
    ensure!(
        file.limits.spend_per_day.is_none_or(|limit| limit.0.nanodollars() > 0),
        "`spend_per_day` under [limits] must be more than 0; remove it to have no limit"
    );
    // `price` under `[agent]` is that model's, and so holds wherever the same model is used.
    let agents_model = model_name(&default.agent);
    let of_model = |name: Option<&str>| {
        file.agent.price.filter(|_| name == agents_model).map(Price::from).or_else(|| Price::published(name?))
    };
    let mut prices = Prices::default();
    for project in projects.iter().filter(|project| !matches!(project.agents.agent, AgentChoice::Echo)) {
        let (name, model) = (&project.policy.name, model_name(&project.agents.agent));
        let table = file.projects.iter().find(|(key, _)| key.get_ref().trim().eq_ignore_ascii_case(name.as_str()));
        match table.and_then(|(_, table)| table.agent.price).map(Price::from).or_else(|| of_model(model)) {
            Some(price) => {
                prices.agents.insert(name.clone(), price);
            }
            None if file.limits.spend_per_day.is_some() => {
                let table = if name.is_default() { "[agent]".to_owned() } else { format!("[projects.{name}.agent]") };
                let model = model.map_or("its model".to_owned(), |model| format!("the model {model}"));
                bail!(
                    "`spend_per_day` under [limits] needs a price, and none is known for {model}; under {table}, give it in dollars for a million tokens, as in {EXAMPLE}"
                );
            }
            None => {}
        }
    }
    prices.judge = file.judge.price.map(Price::from).or_else(|| of_model(Some(default.judge.as_ref()?.model())));
    // Local servers answer to the name `whisper-1` too, and charge nothing.
    let published =
        transcriber.filter(|model| model.is_at_provider()).and_then(|model| Price::published(model.model()));
    prices.transcriber = file.transcription.price_per_minute.map(|rate| Price::Minutes(rate.0)).or(published);
    Ok(prices)
}

/// Returns the name of an agent's model, if Sayso can know it.
fn model_name(agent: &AgentChoice) -> Option<&str> {
    match agent {
        AgentChoice::Echo => None,
        AgentChoice::Acp { profile: Profile::Generic, model, .. } => model.model.as_deref(),
        AgentChoice::Model(model) | AgentChoice::Acp { model, .. } => Some(model.model()),
    }
}

/// Warns if the judge's calls would not count towards `spend_per_day`.
pub(super) fn warning(settings: &Settings, judge: Option<&ModelSettings>) -> Option<Fault> {
    let judge = judge.filter(|_| settings.limits.spend_per_day.is_some() && settings.prices.judge.is_none())?;
    Some(Fault::new(
        format!("No price is known for the judge's model {}, so `spend_per_day` leaves out its calls.", judge.model()),
        format!("Under [judge], give it in dollars for a million tokens, as in {EXAMPLE}."),
    ))
}

#[cfg(test)]
mod tests {
    use sayso_core::id::ProjectName;
    use sayso_core::usage::{Money, Rates};

    use super::*;
    use crate::config::Config;
    use crate::environment::Environment;

    fn load(toml: &str) -> Result<Config> {
        let environment = Environment::from_iter([("OPENAI_API_KEY", "key-of-openai")]);
        Config::parse(tempfile::tempdir().unwrap().path().join("sayso.toml"), toml, environment)
    }

    #[test]
    fn a_price_belongs_to_its_model_and_is_not_passed_on_to_another() {
        let prices = load(
            "agent = { model = 'own', price = { input = 1, output = '$2.50' } }
             projects.same.agent.instructions = 'Be brief.'
             projects.other.agent.model = 'unheard-of'
             projects.listed.agent.model = 'gpt-5-mini'
             projects.Priced.agent = { model = 'gpt-5-mini', price = { input = 0, output = 0 } }",
        );
        let prices = prices.unwrap().settings.prices;
        let flat = |input, output| {
            let [input, output] = [input, output].map(|dollars| Money::from_dollars(dollars).unwrap());
            Some(Price::Tokens(Rates { input, cached: input, cache_write: input, output }))
        };
        let found = ["default", "same", "other", "listed", "priced"]
            .map(|name| prices.agents.get(&ProjectName::new(name)).copied());
        assert_eq!(found, [flat(1.0, 2.5), flat(1.0, 2.5), None, Price::published("gpt-5-mini"), flat(0.0, 0.0)]);
        assert_eq!((prices.judge, prices.transcriber), (flat(1.0, 2.5), Price::published("whisper-1")));
    }

    #[test]
    fn a_limit_on_spending_needs_a_price_for_every_agent() {
        let limit = "limits.spend_per_day = 5\n";
        assert!(load(limit).unwrap().warnings.is_empty());
        assert!(
            load(&format!("{limit}judge.model = 'small'")).unwrap().warnings[0].cause.contains("judge's model small")
        );
        for (toml, cause) in [
            (format!("{limit}agent.model = 'own'"), "the model own; under [agent]"),
            (format!("{limit}projects.shop.agent.model = 'own'"), "under [projects.shop.agent]"),
            ("limits.spend_per_day = 0".into(), "more than 0"),
            ("limits.spend_per_day = -1".into(), "dollars from 0"),
            ("limits.spend_per_day = '5 euros'".into(), "a number of dollars"),
            ("agent.price = { input = nan, output = 1 }".into(), "dollars from 0"),
            ("agent.price = { input = 1 }".into(), "output"),
            ("agent.price = 3".into(), "million tokens"),
        ] {
            let error = format!("{:#}", load(&toml).unwrap_err());
            assert!(error.contains(cause), "{toml}: {error}");
        }
    }
}
