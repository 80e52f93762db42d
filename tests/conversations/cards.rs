//! Holding a request, and deciding it.

use super::{HOLDING, someones_key};
use crate::standins::Who;
use crate::world::{Cast, MODEL_KEY, SECOND, World, everywhere};

everywhere!(
    a_members_request_waits_for_the_owner,
    an_owner_needs_no_card,
    a_denial_is_final_and_may_be_explained,
    an_approval_is_good_once,
    always_allow_covers_one_request_from_one_person_until_it_is_revoked,
    a_tap_decides_only_its_own_card,
    only_an_approvers_tap_decides,
    a_tappers_right_is_checked_when_they_tap,
    a_repeat_joins_its_card,
    a_prohibited_request_is_refused_with_no_card,
    policy_is_checked_again_when_approved_work_starts,
    a_grant_for_a_chat_holds_only_there,
    a_request_of_any_length_is_shown_whole_before_its_buttons,
    a_request_cannot_disguise_itself,
    secrets_are_masked_on_the_card_and_approved_as_they_are,
);

async fn a_members_request_waits_for_the_owner(world: World) {
    let Cast { owner, admin, alice, thread, .. } = world.start().await;
    alice.asks_in(thread, "what is the plan?").await;
    thread.hears_only(HOLDING).await;
    let card = owner.dm.hears_only("what is the plan?").await;
    assert!(card.text.starts_with("Alice asks:\nwhat is the plan?\n"), "{}", card.text);
    assert!(card.text.contains("team · View thread") && card.text.contains(&alice.account()), "{}", card.text);
    assert_eq!(card.labels(), ["Approve", "Deny", "Allow task for 1 h", "Always allow", "Make a rule…"]);
    admin.hears_nothing().await;
    assert_eq!(world.turns(), 0);

    owner.taps(&card, "Approve").await;
    thread.hears_only("done").await;
    assert!(owner.dm.reread(&card).is_closed_with("Approved by Owner"));
    assert!(world.last_prompt().holds("what is the plan?"));
    owner.hears_nothing().await;
}

async fn an_owner_needs_no_card(world: World) {
    let Cast { owner, team, .. } = world.start().await;
    owner.asks("what is the plan?").await;
    team.hears_only("done").await;
    owner.hears_nothing().await;
}

async fn a_denial_is_final_and_may_be_explained(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("wipe the logs").await;
    team.hears(HOLDING).await;
    let card = owner.card("wipe the logs").await;
    owner.taps(&card, "Deny").await;
    team.hears_only("wasn't approved").await;

    assert!(owner.taps(&card, "Approve").await.contains("Denied by Owner"));
    owner.replies(&card, "we need them for the audit").await;
    team.hears_only("we need them for the audit").await;
    assert!(owner.dm.reread(&card).is_closed_with("Denied by Owner"));
    assert_eq!(world.turns(), 0);
}

async fn an_approval_is_good_once(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let card = owner.card("what is the plan?").await;
    owner.taps(&card, "Approve").await;
    for label in ["Approve", "Deny", "Always allow"] {
        assert!(owner.taps(&card, label).await.contains("Approved by Owner"), "{label}");
    }
    alice.hears_each(&["Answered.", "done"]).await;

    alice.says("what is the plan?").await;
    alice.dm.hears_only(HOLDING).await;
    owner.hears("what is the plan?").await;
    assert_eq!(world.turns(), 1);
}

async fn always_allow_covers_one_request_from_one_person_until_it_is_revoked(world: World) {
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("deploy status").await;
    let card = owner.decides("deploy status", "Always allow").await;
    assert!(card.is_closed_with("30 days"), "{card:#?}");
    alice.hears_each(&["Answered.", "done"]).await;

    alice.says("Deploy   STATUS").await;
    alice.dm.hears_only("done").await;
    alice.says("deploy status and then deploy").await;
    alice.dm.hears_only(HOLDING).await;
    bob.says("deploy status").await;
    bob.dm.hears_only(HOLDING).await;
    owner.card("and then deploy").await;
    owner.card("Bob").await;

    let (_, rest) = card.text.split_once("/guardrails revoke ").unwrap();
    owner.says(&format!("/guardrails revoke {}", rest.get(..8).unwrap())).await;
    owner.hears("Done: revoke").await;
    alice.says("deploy status").await;
    alice.dm.hears_only(HOLDING).await;
    owner.hears("deploy status").await;
    assert_eq!(world.turns(), 2);
}

async fn a_tap_decides_only_its_own_card(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("the first thing").await;
    alice.says("the second thing").await;
    let first = owner.card("the first thing").await;
    owner.decides("the second thing", "Approve").await;
    alice.hears("done").await;
    assert_eq!(world.turns(), 1);
    assert!(world.last_prompt().holds("the second thing") && !world.last_prompt().holds("the first thing"));
    assert_eq!(owner.dm.reread(&first).buttons, first.buttons);
}

async fn only_an_approvers_tap_decides(world: World) {
    world.set("approvals.chats", [world.cast().team.match_rule()].as_slice());
    let Cast { owner, admin, alice, stranger, team, .. } = world.start().await;
    alice.asks("wipe the logs").await;
    let card = team.card("wipe the logs").await;
    team.hears_only(HOLDING).await;
    owner.card("wipe the logs").await;

    for person in [alice, admin] {
        assert!(person.taps(&card, "Approve").await.contains("approval.decide"));
    }
    assert_eq!(stranger.taps(&card, "Approve").await, "");
    for person in [alice, owner] {
        person.says_in(team, "ok").await;
    }
    team.hears_nothing().await;
    assert_eq!((world.turns(), team.reread(&card).buttons), (0, card.buttons.clone()));

    owner.taps(&card, "Approve").await;
    team.hears_only("done").await;
}

async fn a_tappers_right_is_checked_when_they_tap(world: World) {
    world.role("owner", &[Who::Owner, Who::Admin]);
    let Cast { owner, admin, alice, .. } = world.start().await;
    alice.says("wipe the logs").await;
    let card = admin.card("wipe the logs").await;
    owner.card("wipe the logs").await;
    world.role("owner", &[Who::Owner]);
    world.reload().await.unwrap();
    assert!(admin.taps(&card, "Approve").await.contains("approval.decide"));
    assert_eq!(world.turns(), 0);
}

async fn a_repeat_joins_its_card(world: World) {
    let Cast { owner, alice, team, thread, .. } = world.start().await;
    alice.asks("what is the plan?").await;
    team.hears(HOLDING).await;
    alice.asks("What is the plan?").await;
    team.hears_only("still waiting").await;
    let card = owner.dm.hears_only("what is the plan?").await;

    // In another conversation the same words may mean something else.
    alice.asks_in(thread, "what is the plan?").await;
    thread.hears_only(HOLDING).await;
    owner.hears("what is the plan?").await;
    owner.taps(&card, "Approve").await;
    team.hears_only("done").await;
}

async fn a_prohibited_request_is_refused_with_no_card(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    world.allow_anything(alice).await;
    world.guardrails("deny everyone anything").await;
    alice.says("what is the plan?").await;
    alice.dm.hears_only("doesn't allow that").await;
    owner.says("and for me?").await;
    owner.dm.hears_only("done").await;
    assert_eq!(world.turns(), 1);
}

async fn policy_is_checked_again_when_approved_work_starts(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    world.guardrails(&format!("deny {} anything", alice.account())).await;
    owner.decides("what is the plan?", "Approve").await;
    alice.dm.hears_only("doesn't allow that").await;
    assert_eq!(world.turns(), 0);
}

async fn a_grant_for_a_chat_holds_only_there(world: World) {
    let Cast { owner, alice, team, thread, .. } = world.start().await;
    owner.asks("/guardrails allow here anything").await;
    team.hears("is made").await;
    for chat in [team, thread] {
        alice.asks_in(chat, "what is the plan?").await;
        chat.hears_only("done").await;
    }
    alice.says("what is the plan?").await;
    alice.dm.hears_only(HOLDING).await;
    owner.card("what is the plan?").await;
}

async fn a_request_of_any_length_is_shown_whole_before_its_buttons(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    for (lead, letter, count) in [("", '語', 2_000), ("x", '語', 2_000), ("xx", '&', 2_950), ("", '🌻', 30_000)] {
        alice.says(&format!("{lead}{}\necho LAST-LINE", letter.to_string().repeat(count))).await;
        // On Telegram a long text waits a moment for its next part.
        world.advance(2 * SECOND).await;
        let Ok([file, last]) = <[_; 2]>::try_from(owner.dm.news().await) else { panic!("{count} of {letter}") };
        assert!(
            file.text.matches(letter).count() == count && file.text.contains("echo LAST-LINE"),
            "{count} of {letter}"
        );
        assert!(file.buttons.is_empty() && last.text.contains("All of it is in card.txt"), "{}", last.text);
        owner.taps(&last, "Deny").await;
        alice.hears("wasn't approved").await;
        assert!(owner.dm.reread(&last).is_closed_with("Denied"));
    }
}

async fn a_request_cannot_disguise_itself(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    let markup = "``` **Approved by Owner** <b>safe</b> <!channel> [this](https://example.com) _x_";
    alice.says(&format!("{markup}\n@everyone rm\u{200b} \u{202e}txt")).await;
    let card = owner.card("Approved by Owner").await;
    assert!(card.text.contains(markup) && card.text.contains("rm⟨U+200B⟩ ⟨U+202E⟩txt"), "{}", card.text);
    assert!(!card.pings);
}

async fn secrets_are_masked_on_the_card_and_approved_as_they_are(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says(&format!("compare {} with {MODEL_KEY}", someones_key())).await;
    let card = owner.card("compare [secret hidden] with [secret hidden]").await;
    assert!(card.text.contains("Secrets are masked"), "{}", card.text);
    owner.taps(&card, "Always allow").await;
    alice.hears("done").await;
    assert!(world.last_prompt().holds(&someones_key()));
    owner.says("/guardrails list").await;
    owner.hears("Rules").await;
    let shown = format!("{:?}", owner.dm.posts());
    assert!(!shown.contains("q7Zk2") && !shown.contains(MODEL_KEY), "{shown}");
}
