//! The listings that commands answer with, and an agent's reply in Markdown.

use super::recording::Recording;
use crate::standins::model::Reply;
use crate::world::{Cast, MINUTE, World, everywhere};

everywhere!(listings, rich_reply);

const MARKDOWN: &str = r#"# Release plan

It is **ready**, *nearly*: see `deploy.sh` and [the notes](https://example.com/notes?a=1&b=2). ~~Friday~~ is off.

1. Tag it
2. Ship it
   - to <staging> first
   - then tell @everyone

> 1 < 2 & 3 > 2

```rust
fn main() { println!("<hello> & *goodbye*"); }
```

| Step | Minutes |
|---|---|
| Build | 12 |
| Test | 7 |
"#;

async fn listings(world: World) {
    let (Cast { owner, alice, bob, stranger, .. }, mut recording) = (world.start().await, Recording::default());
    for line in [
        format!("group devs add {}", alice.account()),
        "allow group:devs run make test for 7d".to_owned(),
        "deny everyone tool web_fetch".to_owned(),
        format!("deny {} anything", bob.account()),
    ] {
        world.guardrails(&line).await;
        world.advance(MINUTE).await;
    }
    alice.asks("what is the plan?").await;
    bob.says("how do I pick a lock?").await;
    stranger.says("hello?").await;
    world.advance(10 * MINUTE).await;
    recording.resume_in(&world).await;

    for (person, command) in [
        (owner, "/guardrails list"),
        (owner, "/guardrails pending"),
        (owner, "/guardrails people"),
        (owner, "/guardrails refused"),
        (owner, "/guardrails why 1"),
        (owner, "/guardrails help"),
        (owner, "/help"),
        (alice, "/help"),
        (alice, "/status"),
        (alice, "/whoami"),
    ] {
        person.says(command).await;
        recording.record(&world, &format!("{:?} sends {command}", person.who)).await;
    }
    recording.check(&world, "listings");
}

async fn rich_reply(world: World) {
    world.agent.replies([Reply::text(MARKDOWN)]);
    let (owner, mut recording) = (world.start().await.owner, Recording::default());
    owner.asks("what is the plan?").await;
    recording.record(&world, "The agent answers in Markdown").await;
    recording.check(&world, "rich_reply");
}
