//! Counters and timings, for Prometheus. No label names a person or a chat.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sayso_core::adapter::Health;
use sayso_core::audit::AuditEvent;
use sayso_core::origin::Platform;
use sayso_core::time::{Timestamp, between};
use sayso_store::{Backlog, DropCause};

type Label = [(&'static str, String); 1];

pub(crate) struct Metrics {
    decisions: Family<Label, Counter>,
    drops: Family<Label, Counter>,
    pub(crate) tokens: Counter,
    pub(crate) turn_seconds: Histogram,
    pub(crate) delivery_seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.001, 4.0, 11));
        let (decisions, drops, tokens) = Default::default();
        Self { decisions, drops, tokens, turn_seconds: seconds(), delivery_seconds: seconds() }
    }
}

impl Metrics {
    pub(crate) fn count(&self, event: AuditEvent) {
        self.decisions.get_or_create(&[("outcome", event.to_string())]).inc();
    }

    pub(crate) fn count_drops(&self, cause: DropCause, events: u64) {
        self.drops.get_or_create(&[("cause", cause.to_string())]).inc_by(events);
    }

    pub(crate) fn render(&self, backlog: &Backlog, health: &[(Platform, Option<Health>)], now: Timestamp) -> String {
        let mut registry = Registry::with_prefix("sayso");
        registry.register("decisions", "Audited decisions, by outcome", self.decisions.clone());
        registry.register("dropped_events", "Events from guests and bots", self.drops.clone());
        registry.register(
            "tokens",
            "Model tokens spent by the agent, the judge and the transcriber",
            self.tokens.clone(),
        );
        registry.register("turn_seconds", "From the start of a turn to its end", self.turn_seconds.clone());
        registry.register("delivery_seconds", "From a message's commit to its delivery", self.delivery_seconds.clone());
        let oldest = backlog.oldest_card.map_or(0, |raised| between(raised, now).as_secs());
        for (name, help, value) in [
            ("pending_cards", "Cards that wait for a decision", backlog.open_cards),
            ("oldest_card_seconds", "How long the oldest of them has waited", oldest),
            ("queued_turns", "Turns that are running or waiting to", backlog.queued_turns),
            ("queued_messages", "Messages and edits in the outbox", backlog.waiting_sends),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        let delivering = Family::<Label, Gauge>::default();
        for (platform, health) in health {
            delivering
                .get_or_create(&[("platform", platform.to_string())])
                .set((*health == Some(Health::Delivering)).into());
        }
        registry.register("platform_up", "Whether a platform is delivering events", delivering);
        let mut text = String::new();
        // Writing to a string can't fail.
        let _ = encode(&mut text, &registry);
        text
    }
}
