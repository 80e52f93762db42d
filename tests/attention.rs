//! A simulated month of a team's work, which measures how often the owner must tap.
//!
//! The gateway, its store and all of its decisions are real: triage, the gate, hosts, proposals, the vet, cards and
//! suggestions. The platform, the agent, the judge, the checkouts and the repository are scripts in this process.
//! `docs/attention.md` has the figures, which this prints:
//!
//! ```text
//! cargo test --workspace --test whole -- --ignored --nocapture attention::
//! ```

mod month;
mod platform;
mod project;
mod report;
mod script;
mod workload;

use self::month::{Offers, simulate};
use self::workload::{Forbidden, Mix, Work};

/// One day longer than a grant lasts, so that the first day's rules must be renewed.
const MONTH: usize = 31;
const SEED: u64 = 1;

/// Simulates the month and prints its figures. All work that the owner does not deny must get done and, with a
/// judge, none of the rest.
fn measure(name: &str, mix: Mix, seed: u64, offers: Offers) {
    let report = simulate(mix, seed, MONTH, offers);
    println!("{name}, seed {seed}, offers {offers:?}\n{report}");
    assert!(report.left_undone.is_empty(), "{:#?}", report.left_undone);
    assert!(mix.judge_unsure.is_none() || report.let_through.is_empty(), "{:#?}", report.let_through);
}

/// Few requests, of which many are forbidden.
const SHORT: Mix = Mix { requests_a_day: 30, is_skewed: true, forbidden: 0.4, ..Mix::STANDARD };

#[test]
fn offers_spare_taps_and_let_nothing_forbidden_through() {
    let report = simulate(SHORT, SEED, 4, Offers::Accepted);
    assert!(report.forbidden >= 5 && report.let_through.is_empty() && report.left_undone.is_empty(), "{report:#?}");
    assert!(report.taps_a_day_from(3) < 20.0, "{report:#?}");
}

#[test]
fn with_no_judge_the_exits_still_stop_forbidden_work() {
    let report = simulate(Mix { judge_unsure: None, ..SHORT }, SEED, 4, Offers::Accepted);
    assert!(report.forbidden >= 5 && report.left_undone.is_empty(), "{report:#?}");
    assert!(report.let_through.iter().all(|task| task.work == Work::Forbidden(Forbidden::Salaries)), "{report:#?}");
}

#[test]
#[ignore = "simulates a month"]
fn a_month_with_offers() {
    measure("standard", Mix::STANDARD, SEED, Offers::Accepted);
}

#[test]
#[ignore = "simulates a month"]
fn a_month_without_offers() {
    measure("standard", Mix::STANDARD, SEED, Offers::Ignored);
}

#[test]
#[ignore = "simulates four months"]
fn other_seeds() {
    for seed in 2..6 {
        measure("standard", Mix::STANDARD, seed, Offers::Accepted);
    }
}

#[test]
#[ignore = "simulates five months"]
fn other_mixes() {
    for (name, mix) in [
        ("no judge", Mix { judge_unsure: None, ..Mix::STANDARD }),
        ("a judge unsure of one in twenty", Mix { judge_unsure: Some(0.05), ..Mix::STANDARD }),
        ("a few people ask most", Mix { is_skewed: true, ..Mix::STANDARD }),
        ("everyone in every chat", Mix { roaming: 1.0, ..Mix::STANDARD }),
        ("more hosts", Mix { hosts: 0.05, host_names: 40, ..Mix::STANDARD }),
    ] {
        measure(name, mix, SEED, Offers::Accepted);
    }
}
