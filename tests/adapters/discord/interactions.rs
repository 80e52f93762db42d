//! Taps and slash commands.

use sayso_core::adapter::CommandInfo;
use sayso_core::inbound::{Addressing, Interaction, Tap};

use super::*;

impl Fixture {
    async fn with_menu() -> Self {
        let fixture = Self::live().await;
        let command =
            |name: &str, accepts_args| CommandInfo { name: name.into(), description: "Helps".into(), accepts_args };
        fixture.adapter.publish_commands(&[command("guardrails", true), command("stop", false)]).await.unwrap();
        fixture
    }

    async fn card_in(&self, room: Room) -> Post {
        self.show(room, Outbound::Card(card(Text::default().plain("May I?")))).await.remove(0)
    }

    async fn tap(&self) -> Tap {
        let Inbound::Tap(tap) = self.heard.next_event().await else { panic!("the next event is no tap") };
        *tap
    }

    async fn answer(&self, interaction: &Interaction, words: Option<&str>) {
        let words = words.map(|words| Text::default().plain(words).into());
        self.adapter.acknowledge(interaction, words.as_ref()).await.unwrap();
    }

    fn private_answers(&self) -> Vec<String> {
        self.discord
            .transcript()
            .read(|transcript| transcript.private_answers.iter().map(|(_, words)| words.clone()).collect())
    }

    async fn until_thinking(&self, commands: usize) {
        self.discord.world().until("placeholders", |world| (world.thinking() == commands).then_some(())).await;
    }
}

#[tokio::test]
async fn a_tap_is_acknowledged_in_silence_or_with_private_words() {
    let fixture = Fixture::live().await;
    fixture.discord.give_role(Who::Alice, "77");
    for (room, roles, words) in [(Room::Dm(Who::Alice), 0, None), (Room::Thread, 1, Some("Not *yours*, @everyone"))] {
        let card = fixture.card_in(room).await;
        fixture.discord.press(Who::Alice, &card, "ok:1").await;
        let tap = fixture.tap().await;
        assert_eq!((tap.origin.place(), tap.message.as_str(), tap.data.as_str()), (place(room), &*card.id, "ok:1"));
        let origin = tap.origin.channel().unwrap();
        assert_eq!((origin.author.to_string(), origin.platform_groups.len()), (user_id(Who::Alice), roles));
        fixture.answer(&tap.interaction, words).await;
    }
    assert_eq!(fixture.private_answers(), ["", "Not *yours*, @everyone"]);
    assert_eq!(fixture.discord.transcript().read(|transcript| transcript.posts.len()), 2);
}

#[tokio::test]
async fn a_slash_command_reads_as_if_typed() {
    let fixture = Fixture::with_menu().await;
    let options = |world: &standin::World| world.commands.iter().map(|it| it["options"].clone()).collect::<Vec<_>>();
    let options = fixture.discord.world().read(options);
    assert!(options[0][0]["required"] == false && options[1][0].is_null());

    fixture
        .discord
        .native_command(Who::Owner, Room::Team, &format!("/guardrails block <@{}>", user_id(Who::Bob)))
        .await;
    let command = fixture.message().await;
    assert_eq!((command.content.text.as_str(), command.addressing), ("/guardrails block @Bob", Addressing::Mention));
    assert_eq!((command.id, command.mentions[0].user.to_string()), (None, user_id(Who::Bob)));
    fixture.answer(&command.interaction.unwrap(), Some("Blocked.")).await;
    assert_eq!(
        fixture.discord.transcript().read(|transcript| transcript.private_answers.clone()),
        [(Who::Owner, "Blocked.".to_owned())]
    );
}

#[tokio::test]
async fn a_private_answer_keeps_its_buttons() {
    let fixture = Fixture::with_menu().await;
    fixture.discord.native_command(Who::Owner, Room::Team, "/guardrails").await;
    let answer = Outbound::Card(card(Text::default().plain("One rule")));
    fixture.adapter.acknowledge(&fixture.message().await.interaction.unwrap(), Some(&answer)).await.unwrap();
    let post = fixture.discord.transcript().read(|transcript| transcript.private_posts[0].clone());
    fixture.discord.press(Who::Owner, &post, &post.buttons[0].1).await;
    assert_eq!(fixture.tap().await.data, "ok:1");
}

#[tokio::test]
async fn a_command_acknowledged_without_words_is_not_left_thinking() {
    let fixture = Fixture::with_menu().await;
    fixture.discord.native_command(Who::Alice, Room::Dm(Who::Alice), "/stop").await;
    let command = fixture.message().await;
    assert_eq!(command.content.text, "/stop");
    fixture.answer(&command.interaction.unwrap(), None).await;
    assert_eq!(
        (fixture.private_answers(), fixture.discord.world().read(standin::World::thinking)),
        (vec![String::new()], 0)
    );
}

#[tokio::test]
async fn long_words_arrive_whole() {
    let fixture = Fixture::with_menu().await;
    for letters in [4500, 50_000] {
        fixture.discord.native_command(Who::Owner, Room::Team, "/guardrails").await;
        fixture.answer(&fixture.message().await.interaction.unwrap(), Some(&"a".repeat(letters))).await;
        assert_eq!(fixture.private_answers().concat().len(), letters);
        fixture.discord.transcript().change(|transcript| transcript.private_answers.clear());
    }
}

#[tokio::test]
async fn a_slow_gateway_still_meets_the_deadline() {
    let fixture = Fixture::with_menu().await;
    let card = fixture.card_in(Room::Team).await;
    fixture.heard.change(|heard| heard.busy = true);
    fixture.discord.say(Who::Bob, Room::Team, words("ahead in the queue")).await;
    fixture.discord.press(Who::Owner, &card, "ok:1").await;
    for who in [Who::Stranger, Who::Owner, Who::Alice] {
        fixture.discord.native_command(who, Room::Team, "/stop").await;
    }
    fixture.until_thinking(3).await;
    fixture
        .discord
        .transcript()
        .until("the tap's deferral", |transcript| transcript.private_answers.first().map(drop))
        .await;
    fixture.heard.change(|heard| heard.busy = false);

    fixture.message().await;
    let tap = fixture.tap().await;
    let [_guests, owners, alices] = [fixture.message().await, fixture.message().await, fixture.message().await];
    fixture.until_thinking(2).await;
    fixture.answer(&tap.interaction, Some("Too late.")).await;
    fixture.answer(&owners.interaction.unwrap(), Some("Stopped.")).await;
    fixture.answer(&alices.interaction.unwrap(), None).await;
    assert_eq!(fixture.private_answers(), ["", "", "Too late.", "Stopped.", ""]);
}

#[tokio::test]
async fn nothing_answers_a_guest() {
    let fixture = Fixture::with_menu().await;
    let card = fixture.card_in(Room::Team).await;
    fixture.discord.press(Who::Stranger, &card, "ok:1").await;
    fixture.discord.native_command(Who::Stranger, Room::Team, "/stop").await;
    // A later command that nobody answers is deferred, so by then the guest's would have been.
    fixture.discord.native_command(Who::Alice, Room::Team, "/stop").await;
    fixture.until_thinking(1).await;
    assert_eq!((fixture.calls("/callback"), fixture.private_answers().len()), (1, 0));
}

#[tokio::test]
async fn taps_are_answered_under_a_global_rate_limit() {
    let fixture = Fixture::live().await;
    let card = fixture.card_in(Room::Team).await;
    fixture.discord.world().change(|world| world.globally_limited = true);
    assert!(matches!(fixture.adapter.typing(&place(Room::Team)).await, Err(SendError::Wait(_))));
    fixture.discord.press(Who::Owner, &card, "ok:1").await;
    fixture.answer(&fixture.tap().await.interaction, None).await;
    assert_eq!(fixture.private_answers(), [""]);
}

#[tokio::test]
async fn a_failed_answer_shows_no_token() {
    let fixture = Fixture::live().await;
    fixture.discord.press(Who::Owner, &fixture.card_in(Room::Team).await, "ok:1").await;
    // Speaking TLS to a server that doesn't is a failure below HTTP.
    let broken = adapter(&fixture.discord.api_url().replace("http", "https"), TOKEN);
    let Err(SendError::Transient(error)) = broken.acknowledge(&fixture.tap().await.interaction, None).await else {
        panic!("the call should fail for now")
    };
    assert!(!error.contains("interaction-token") && !error.contains(TOKEN), "{error}");
}
