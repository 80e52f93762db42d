//! Voice, PDFs, and files that last for follow-up questions.

use super::*;
use crate::standins::model::Model;
use crate::standins::{Say, Upload};

everywhere!(
    a_voice_message_is_words_on_the_card_and_is_transcribed_once,
    a_pdfs_words_are_on_the_card_and_last_for_a_follow_up,
    a_picture_stays_for_a_few_turns,
);

fn with_file(text: &str, name: &'static str, media_type: &'static str, bytes: impl Into<Vec<u8>>) -> Say {
    Say { files: vec![Upload { name, media_type, bytes: bytes.into() }], ..text.into() }
}

fn voice() -> Say {
    with_file("", "voice.ogg", "audio/ogg", [b"OggS".as_slice(), &[0; 24], b"OpusHead\0\0"].concat())
}

/// Makes a PDF whose one page has this content stream.
fn pdf(page: &str) -> Say {
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >>",
    ];
    let (mut file, mut offsets) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let end = format!(
        "xref\n0 6\n0000000000 65535 f \n{offsets}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        file.len()
    );
    with_file("sum this up", "bill.pdf", "application/pdf", file + &end)
}

async fn use_transcriber(world: &World, reply: Reply) -> Model {
    let transcriber = Model::start().await;
    transcriber.replies([reply]);
    world.set("transcription.base_url", transcriber.base_url());
    transcriber
}

async fn a_voice_message_is_words_on_the_card_and_is_transcribed_once(world: World) {
    let transcriber = use_transcriber(&world, Reply::text(" Please book the room.")).await;
    let Cast { owner, alice, stranger, .. } = world.start().await;
    stranger.says(voice()).await;
    alice.says(voice()).await;
    assert_holds(&unread(owner.dm).await, "voice note");
    owner.decides("Please book the room.", "Approve").await;
    assert_eq!(alice.hears("done").await.text, "done");
    assert_holds(last_prompt(&world).newest(), r#""text":"Please book the room.""#);
    assert!(matches!(&transcriber.prompts()[..], [only] if only.key.is_empty() && only.holds("audio.ogg")));
}

#[tokio::test]
async fn a_slow_transcription_gets_a_status() {
    let world = World::on(Platform::Telegram).await;
    world.set("limits.status_after", "2s");
    let transcriber = use_transcriber(&world, Reply::text("Please book the room.")).await;
    let Cast { owner, alice, .. } = world.start().await;
    transcriber.hold();
    alice.sends(alice.dm, voice()).await;
    transcriber.asked("audio.ogg").await;
    world.clock.advance(std::time::Duration::from_secs(3));
    let status = alice.hears("Reading that").await;
    transcriber.release();
    assert_holds(&unread(owner.dm).await, "voice note");
    owner.decides("Please book the room.", "Approve").await;
    alice.hears("done").await;
    assert!(alice.dm.reread(&status).is_closed_with("Answered."));
}

#[tokio::test]
async fn a_file_that_gives_no_words_is_declined_before_any_card() {
    for (reply, message, cause) in [
        (Reply::text(" "), voice(), "I found no words in it"),
        (Reply::Status(401), voice(), "it could not be transcribed"),
        (Reply::Junk, Say { text: String::new(), ..pdf("0 0 m 9 9 l S") }, "I found no words in it"),
        (Reply::Junk, with_file("", "bill.pdf", "application/pdf", "%PDF-1.4\nbroken"), "damaged or needs a password"),
    ] {
        let world = World::on(Platform::Telegram).await;
        let _transcriber = use_transcriber(&world, reply).await;
        let Cast { owner, alice, .. } = world.start().await;
        alice.says(message).await;
        alice.hears(cause).await;
        assert_eq!(unread(owner.dm).await.contains("could not be transcribed"), cause.contains("transcribed"));
        assert!(owner.dm.posts().iter().all(|post| post.buttons.is_empty()) && world.agent.prompts().is_empty());
    }
}

async fn a_pdfs_words_are_on_the_card_and_last_for_a_follow_up(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says(pdf(r"BT /F 9 Tf (Caf\351: nine loaves) Tj ET")).await;
    assert_holds(&unread(owner.dm).await, "bill.pdf.txt");
    owner.decides("Café: nine loaves", "Approve").await;
    assert_eq!(alice.hears("done").await.text, "done");
    alice.says("how many?").await;
    owner.decides("how many?", "Approve").await;
    alice.hears("done").await;
    assert_holds(&last_prompt(&world).said[0], r#"{"file":"bill.pdf.txt","text":"[Page 1]\nCafé: nine loaves"#);
}

async fn a_picture_stays_for_a_few_turns(world: World) {
    let Cast { owner, .. } = world.start().await;
    owner.says(with_file("what is this?", "cat.jpg", "image/jpeg", *b"\xff\xd8\xff\xe0 a cat")).await;
    for number in 0..6 {
        owner.says(&format!("question {number}")).await;
    }
    assert_eq!(unread(owner.dm).await, ["done"; 7].join("\n"));
    let shown: Vec<_> = world.agent.prompts().iter().map(|prompt| prompt.holds("data:image/jpeg")).collect();
    assert_eq!(
        (&shown[..], owner.dm.standin.transcript().read(|transcript| transcript.downloads.len())),
        (&[true, true, true, true, true, true, false][..], 1)
    );
}

#[tokio::test]
async fn a_voice_note_that_someone_replies_to_is_not_taken_for_their_own_words() {
    for platform in [Platform::Telegram, Platform::Discord] {
        let world = World::on(platform).await;
        let _transcriber = use_transcriber(&world, Reply::text("Empty the till.")).await;
        let Cast { owner, stranger, team, .. } = world.start().await;
        let recording = stranger.says_in(team, voice()).await;
        owner.asks(Say { reply_to: Some(recording), .."translate this".into() }).await;
        team.hears("done").await;
        let prompt = last_prompt(&world);
        assert_holds(prompt.newest(), r#""text":"translate this""#);
        assert!(prompt.holds("Empty the till.") && !prompt.holds("whose words are in"), "{platform}");
    }
}
