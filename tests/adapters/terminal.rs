//! The terminal chat, typed into through a pipe.

use std::io::{PipeWriter, Write};
use std::sync::Arc;

use sayso_chat::terminal::{Console, Terminal};
use sayso_core::adapter::{Adapter, Fault, Post};
use sayso_core::id::{MessageId, Nonce};
use sayso_core::inbound::Inbound;
use sayso_core::origin::{Audience, Chat, Place, Platform, SessionOrigin};
use sayso_core::outbound::{Button, Card, Outbound, Text, Tone};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinHandle;

use super::{IntakeLog, intake};
use crate::standins::Watched;

struct Session {
    terminal: Arc<Terminal>,
    keyboard: PipeWriter,
    screen: Arc<Watched<String>>,
    heard: Arc<Watched<IntakeLog>>,
    listener: JoinHandle<Result<(), Fault>>,
}

impl Session {
    async fn start(console: Console) -> Self {
        let ((input, keyboard), (output, display)) = (std::io::pipe().unwrap(), tokio::io::duplex(4096));
        let (terminal, heard) = (Arc::new(Terminal::over(input, output, console)), intake());
        let screen = Arc::<Watched<String>>::default();
        let (shown, mut lines) = (screen.clone(), BufReader::new(display).lines());
        tokio::spawn(async move {
            while let Some(line) = lines.next_line().await.unwrap() {
                shown.change(|shown| shown.extend([&line, "\n"]));
            }
        });
        let (listening, intake) = (terminal.clone(), heard.clone());
        let listener = tokio::spawn(async move { listening.listen(intake).await });
        let session = Self { terminal, keyboard, screen, heard, listener };
        assert!(session.shows("Ctrl-D\n\n").await.contains("/as alice"));
        session
    }

    fn types(&self, line: &str) {
        writeln!(&self.keyboard, "{line}").unwrap();
    }

    async fn sends(&self, line: &str) -> Inbound {
        self.types(line);
        self.heard.next_event().await
    }

    /// What is new on the screen, once that holds `text`.
    async fn shows(&self, text: &str) -> String {
        self.screen.until(text, |screen| screen.contains(text).then_some(())).await;
        self.screen.change(std::mem::take)
    }

    async fn post(&self, to: &str, message: Outbound) -> MessageId {
        let part = &self.terminal.render(&message)[0];
        self.terminal.send(Post { place: &chat(to), reply_to: None, part, nonce: &Nonce::random() }).await.unwrap()
    }

    async fn approve(&self, id: &MessageId, request: &str) {
        let closed = Card { footer: Text::default().plain("Approved."), buttons: Vec::new(), ..card(request) };
        self.terminal.edit(&chat("owner"), id, &self.terminal.render(&Outbound::Card(closed))[0]).await.unwrap();
    }

    async fn taps(&self, number: usize) -> (MessageId, String) {
        let Inbound::Tap(tap) = self.sends(&format!("/tap {number}")).await else { panic!("not a tap") };
        assert_eq!(tap.origin, SessionOrigin::Tui);
        (tap.message, tap.data)
    }
}

fn chat(name: &str) -> Place {
    Chat::new(Platform::Terminal, name).into()
}

fn card(request: &str) -> Card {
    let button = |label: &str| Button { label: label.into(), data: label.to_lowercase(), tone: Tone::Plain };
    Card {
        body: Text::default().bold("Alice").plain(" asks:").block(request),
        footer: Text::default(),
        buttons: vec![vec![button("Approve"), button("Deny")], vec![button("Always")]],
    }
}

#[tokio::test]
async fn a_line_is_the_owners_unless_it_names_someone_else() {
    let session = Session::start(Console::Pipe).await;
    let Inbound::Message(own) = session.sends("  hello\r").await else { panic!("not a message") };
    assert_eq!((&own.origin, &*own.content.text), (&SessionOrigin::Tui, "hello"));

    let Inbound::Message(hers) = session.sends("/as ALICE /help me").await else { panic!("not a message") };
    assert_eq!((hers.origin.account().to_string(), &*hers.author.name), ("terminal:alice".into(), "Alice"));
    assert_eq!((hers.origin.place(), hers.origin.audience()), (chat("alice"), Audience::Direct));
    assert_eq!(hers.content.text, "/help me");

    let Inbound::Message(again) = Session::start(Console::Pipe).await.sends("hello").await else {
        panic!("not a message")
    };
    assert!(again.key != own.key && again.id != own.id);
}

#[tokio::test]
async fn a_mistake_gets_advice_and_reaches_nobody() {
    let session = Session::start(Console::Tty { colour: false }).await;
    let flood = "x".repeat(65 * 1024);
    for (line, advice) in [
        ("/as Owner hi", "You are the owner"),
        ("/as alice", "Give a name and their words"),
        ("/as a:b hi", "A name is"),
        ("/tap one", "Give a button's number"),
        ("/tap 1", "No card has buttons"),
        ("/reply no", "no card to reply to"),
        (&flood, "at most 64 KiB"),
    ] {
        session.types(line);
        session.shows(advice).await;
    }
    session.post("owner", Outbound::Card(card("ls"))).await;
    for line in ["/tap 0", "/tap 4"] {
        session.types(line);
        session.shows("go from 1 to 3").await;
    }
    assert!(session.heard.read(|heard| heard.events.is_empty()));
}

#[tokio::test]
async fn taps_go_to_the_newest_open_card_and_an_edit_is_shown_in_short() {
    let session = Session::start(Console::Pipe).await;
    let older = session.post("owner", Outbound::Card(card("first"))).await;
    let shown = session.shows("╰").await;
    assert!(
        shown.contains("│ Alice asks:\n│   first\n├") && shown.contains("│ [1] Approve   [2] Deny\n│ [3] Always\n")
    );

    let newer = session.post("owner", Outbound::Card(card("second"))).await;
    session.post("alice", Outbound::Card(card("hers"))).await;
    assert_eq!(session.taps(3).await, (newer.clone(), "always".into()));
    assert!(session.shows("/tap 3").await.contains("Card → Alice"));

    session.approve(&newer, "second").await;
    let shown = session.shows("│   first").await;
    assert!(shown.contains("Approved.") && shown.contains("Still open") && !shown.contains("second"), "{shown}");
    assert_eq!(session.taps(1).await, (older, "approve".into()));

    let Inbound::Message(reason) = session.sends("/reply not now").await else { panic!("not a message") };
    assert_eq!((&*reason.content.text, reason.reply_to.unwrap().message), ("not now", newer));

    session.approve(&MessageId::new("from-another-run"), "third").await;
    session.shows("│   third").await;
}

#[tokio::test]
async fn text_cannot_steer_the_terminal_and_colour_is_only_for_those_who_want_it() {
    let reply = || Outbound::Reply("**bold** \u{1b}[2J\u{1e}\u{202e} end".into());
    let plain = Session::start(Console::Pipe).await;
    plain.post("alice", reply()).await;
    assert_eq!(plain.shows("end\n\n").await, "Sayso → Alice\n  bold \\u{1b}[2J\\u{1e}\\u{202e} end\n\n");

    let coloured = Session::start(Console::Tty { colour: true }).await;
    coloured.post("owner", reply()).await;
    assert!(coloured.shows("end").await.contains("\u{1b}[1mbold\u{1b}[0m \\u{1b}[2J"));
}

#[tokio::test]
async fn it_ends_with_its_input_or_on_quit_and_fails_with_its_store() {
    let Session { keyboard, listener, .. } = Session::start(Console::Pipe).await;
    drop(keyboard);
    assert_eq!(listener.await.unwrap(), Ok(()));

    let session = Session::start(Console::Tty { colour: false }).await;
    session.types("/quit");
    assert_eq!(session.listener.await.unwrap(), Ok(()));

    let session = Session::start(Console::Pipe).await;
    session.heard.change(|heard| heard.failures = 1);
    session.types("hello");
    assert!(session.listener.await.unwrap().unwrap_err().cause.contains("database is locked"));
}
