//! A team's month of work, so that every page has something to show.

use sayso_core::origin::Platform;
use serde_json::json;

use crate::standins::forge::{Forge, TOKEN};
use crate::standins::model::{Prompt, Reply};
use crate::standins::{StandIn, Who};
use crate::world::{Cast, DAY, HOUR, World};

pub(super) const PROPOSED: &str = "Give a 10% discount on orders of twelve or more, with a test";
pub(super) const RUNNING: &str = "Find out why the basket total is sometimes a cent off";

const QUESTIONS: [&str; 7] = [
    "Is the deploy finished?",
    "Summarise yesterday's support tickets",
    "Which teas sold best last week?",
    "Draft the release notes for Friday",
    "Why did the nightly export fail?",
    "Translate the shipping page into French",
    "What changed in the returns policy?",
];
/// How many questions are asked on each day, oldest first.
const QUESTIONS_BY_DAY: [usize; 24] = [1, 2, 1, 0, 0, 2, 3, 1, 2, 2, 0, 0, 3, 2, 4, 3, 2, 0, 1, 3, 5, 3, 4, 2];

const START: &str = r#"mkdir -p shop .github/workflows
cat > shop/basket.py <<'END'
"""The customer's basket."""

from decimal import Decimal

SHIPPING = Decimal("4.50")


def line_total(price: Decimal, quantity: int) -> Decimal:
    return price * quantity


def total(lines: list[tuple[Decimal, int]]) -> Decimal:
    # Shipping is charged once for each order.
    return sum(line_total(*line) for line in lines) + SHIPPING
END
printf 'on: [push]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: pytest shop\n' > .github/workflows/test.yml
git add shop .github; git commit -qm 'Add the basket'; git push -q origin main"#;

const ADD_DISCOUNT: &str = r#"sed -i -e '/^SHIPPING/a BULK_QUANTITY = 12\nBULK_RATE = Decimal("0.90")' \
  -e 's/^    return price \* quantity/    rate = BULK_RATE if quantity >= BULK_QUANTITY else 1\n& * rate/' shop/basket.py
git commit -qam 'Give a discount on orders of twelve or more'"#;

const ADD_TEST: &str = r#"mkdir tests; seq -f 'SKU-%04g,3.00' 1040 > tests/catalogue.csv
printf 'from shop.basket import line_total\n\n\ndef test_a_dozen_is_cheaper():\n    assert line_total(10, 12) == 108\n' > tests/test_basket.py
sed -i 's/pytest shop/pytest shop tests/' .github/workflows/test.yml
git add -A; git commit -qm 'Test the discount' -m 'CI now runs the tests folder too.'"#;

/// Sets up the project `shop`, which Alice uses in her direct chat. Nothing runs yet.
pub(super) async fn set_up() -> (World, Forge) {
    let (world, forge) = (World::on(Platform::Telegram).await, Forge::start().await);
    forge.colleague(START).await;
    world.env("FORGE_TOKEN", TOKEN);
    world.set("projects.shop.match", [format!("telegram:* author:{}", world.telegram.user_id(Who::Alice))]);
    world.set("projects.shop.repository", forge.url());
    world.set("projects.shop.forge", "github");
    world.set("projects.shop.token_env", "FORGE_TOKEN");
    // The stand-in counts twelve tokens a call, which this makes worth a few cents.
    world.set("agent.price.input", 4_000);
    world.set("agent.price.cached", 400);
    world.set("agent.price.output", 20_000);
    world.agent.script(reply);
    world.allow_unread_posts("weeks of traffic fill the pages");
    (world, forge)
}

/// Plays the past weeks, and leaves a proposal waiting.
pub(super) async fn play(world: &World) {
    let Cast { owner, admin, alice, bob, stranger, other_channel, .. } = world.cast();
    world.guardrails(&format!("group devs add {}", alice.account())).await;
    world.guardrails("allow group:devs anything in project:shop forever").await;
    world.guardrails("deny everyone run rm -rf").await;
    world.guardrails("allow everyone host docs.python.org in project:shop for 60d").await;
    let mut questions = QUESTIONS.into_iter().cycle().zip([alice, bob, alice, admin, bob].into_iter().cycle());
    for (day, count) in QUESTIONS_BY_DAY.into_iter().enumerate() {
        world.advance(DAY - HOUR * count as u32).await;
        for (question, person) in questions.by_ref().take(count) {
            person.asks(question).await;
            owner.decides(question, "Approve").await;
            world.advance(HOUR).await;
        }
        if day % 8 == 6 {
            bob.asks_in(other_channel, "Email every customer a voucher").await;
            owner.decides("voucher", "Deny").await;
        }
    }
    stranger.says("hello?").await;
    alice.says(PROPOSED).await;
    owner.card("bulk-discount").await;
}

/// Scripts the agent. For [`RUNNING`] it never finishes, so that there is a task to stop.
fn reply(prompt: &Prompt) -> Reply {
    let shell = |command: &str| Reply::call("shell", json!({"command": command}));
    let steps = if prompt.newest().contains(RUNNING) {
        let plan = json!({"plan": [
            {"text": "Read how the total is worked out", "status": "completed"},
            {"text": "Reproduce the rounding error", "status": "in_progress"},
            {"text": "Fix it, and add a test", "status": "pending"},
        ]});
        vec![
            shell("git log --oneline -5"),
            shell("grep -rn total shop"),
            Reply::call("update_plan", plan),
            shell("tail -f prices.txt"),
        ]
    } else if prompt.newest().contains(PROPOSED) {
        let body = "Orders of twelve or more of one item cost 10% less. Shipping is unchanged.";
        vec![
            shell(ADD_DISCOUNT),
            shell(ADD_TEST),
            shell("git push origin HEAD:refs/heads/bulk-discount"),
            Reply::call("open_pull_request", json!({"title": "Give a discount on bulk orders", "body": body})),
            Reply::text("I've added the discount and a test, and asked for a pull request."),
        ]
    } else {
        Vec::new()
    };
    steps.get(prompt.results.len()).cloned().unwrap_or_else(|| Reply::text("Here is what I found."))
}
