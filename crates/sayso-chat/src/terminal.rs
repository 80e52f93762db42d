//! The terminal chat, in which one person plays the owner and everyone else.

mod editor;
mod input;
mod screen;
mod theme;

use std::io::{self, IsTerminal, Read};
use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::adapter::{
    Adapter, Capabilities, CommandInfo, Disposition, DownloadError, Fault, Finding, Health, Intake, Limits, Part, Post,
    SendError,
};
use sayso_core::id::{ChatId, EventKey, MessageId, Nonce, UserId};
use sayso_core::inbound::{
    Addressing, Attachment, Author, AuthorKind, Content, Inbound, Interaction, Message, Replied, Tap,
};
use sayso_core::origin::{Audience, ChannelOrigin, Place, Platform, SessionOrigin};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use tokio::io::AsyncWrite;
use tokio::sync::Mutex;

use self::input::Typed;
use self::screen::Screen;
use self::theme::Theme;

/// What is at the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Console {
    /// A script: each line is echoed, and takes effect before the next is read.
    Pipe,
    /// A person, who gets a prompt and may type while the agent works.
    Tty { colour: bool },
}

/// The adapter for a chat on standard input and output.
pub struct Terminal {
    console: Console,
    theme: Theme,
    /// Whether the streams are the process's own terminal, which a line editor can take over.
    edits_lines: bool,
    /// The last paragraph of the welcome.
    tip: Option<String>,
    input: Mutex<Option<Box<dyn Read + Send>>>,
    screen: Mutex<Screen>,
}

impl Terminal {
    /// Makes a chat on standard input and output.
    pub fn new() -> Self {
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let is_tty = io::stdin().is_terminal() && io::stdout().is_terminal();
        let console = if is_tty { Console::Tty { colour } } else { Console::Pipe };
        Self { edits_lines: is_tty, ..Self::over(io::stdin(), tokio::io::stdout(), console) }
    }

    /// Makes a chat on any pair of streams.
    pub fn over(input: impl Read + Send + 'static, output: impl AsyncWrite + Send + 'static, console: Console) -> Self {
        let theme = Theme { colour: console == Console::Tty { colour: true }, wraps: console != Console::Pipe };
        let screen = Mutex::new(Screen::new(Box::pin(output), theme));
        Self { console, theme, edits_lines: false, tip: None, input: Mutex::new(Some(Box::new(input))), screen }
    }

    /// Ends the welcome with a suggestion.
    pub fn with_tip(self, tip: Option<String>) -> Self {
        Self { tip, ..self }
    }

    async fn converse(&self, intake: &dyn Intake) -> io::Result<()> {
        let Some(input) = self.input.lock().await.take() else { return Ok(()) };
        self.screen.lock().await.print(&self.theme.welcome()).await?;
        if let Some(tip) = &self.tip {
            self.screen.lock().await.print(tip).await?;
        }
        intake.report(Health::Delivering);
        intake.settled().await;
        let (mut lines, _restores) = match self.edits_lines.then(editor::open).flatten() {
            Some((editor, printer, restores)) => {
                self.screen.lock().await.print_through(printer);
                let is_last = |line: &str| matches!(input::parse(line), Ok(Typed::Quit));
                (editor.lines(self.theme.prompt(), is_last), Some(restores))
            }
            None => (input::lines(input), None),
        };
        loop {
            if self.console != Console::Pipe {
                self.screen.lock().await.prompt().await?;
            }
            let Some(line) = lines.recv().await.transpose()? else { return self.screen.lock().await.leave().await };
            self.screen.lock().await.entered(&line).await?;
            let event = match input::parse(&line) {
                Ok(Typed::Quit) => return Ok(()),
                Ok(typed) => self.event(typed).await,
                Err(advice) => Err(advice),
            };
            let advice = match event {
                Ok(None) => None,
                Ok(Some(event)) => {
                    let dispositions = intake.deliver(vec![event]).await.map_err(io::Error::other)?;
                    dispositions
                        .contains(&Disposition::Dropped)
                        .then(|| "Sayso ignored that: they may not speak to it.".into())
                }
                Err(advice) => Some(advice),
            };
            if let Some(advice) = advice {
                self.screen.lock().await.print(&self.theme.remark(&advice)).await?;
            }
            if self.console == Console::Pipe {
                intake.settled().await;
            }
        }
    }

    /// Turns a line into an event. The error is advice for whoever typed the line.
    async fn event(&self, typed: Typed<'_>) -> Result<Option<Inbound>, String> {
        Ok(Some(match typed {
            Typed::Nothing | Typed::Quit => return Ok(None),
            Typed::Say(text) => message(SessionOrigin::Tui, text, None),
            Typed::As { name, text } => message(visitor(&name), text, None),
            Typed::Reply(text) => {
                let card = self.screen.lock().await.newest_card().ok_or("There is no card to reply to.")?;
                message(SessionOrigin::Tui, text, Some(Replied { message: card, person: None, own_post: None }))
            }
            Typed::Tap(number) => {
                let (message, data) = self.screen.lock().await.button(number)?;
                let (origin, id) = (SessionOrigin::Tui, fresh_id());
                let (key, interaction) = (EventKey::new(&id), Interaction(Secret::new(id)));
                Inbound::Tap(Box::new(Tap { key, author: author(&origin), origin, message, data, interaction }))
            }
        }))
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Adapter for Terminal {
    fn platform(&self) -> Platform {
        Platform::Terminal
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { typed_commands_are_native: true, ..Capabilities::default() }
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    /// Returns at the end of the input, or on `/quit`.
    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        self.converse(&*intake).await.map_err(fault)
    }

    async fn publish_commands(&self, _: &[CommandInfo]) -> Result<(), SendError> {
        Ok(())
    }

    fn render(&self, message: &Outbound) -> Vec<Part> {
        vec![self.theme.render(message)]
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        Ok(ChatId::new(user.as_str()))
    }

    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError> {
        let id = MessageId::new(fresh_id());
        self.screen.lock().await.show(&post.place.chat.id, &id, post.part).await.map_err(refusal)?;
        Ok(id)
    }

    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError> {
        self.screen.lock().await.show(&place.chat.id, message, part).await.map_err(refusal)
    }

    async fn acknowledge(&self, _: &Interaction, answer: Option<&Outbound>) -> Result<(), SendError> {
        let Some(answer) = answer else { return Ok(()) };
        self.screen.lock().await.print(&self.theme.remark(&answer.to_string())).await.map_err(refusal)
    }

    async fn typing(&self, _: &Place) -> Result<(), SendError> {
        Ok(())
    }

    async fn download(&self, _: &Attachment, _: u64) -> Result<Vec<u8>, DownloadError> {
        Err(DownloadError::Failed("the terminal carries no files".into()))
    }

    /// Counts two, because every chat here is between one person and the bot.
    async fn headcount(&self, _: &ChannelOrigin) -> Result<u64, SendError> {
        Ok(2)
    }

    async fn diagnose(&self, _: &[UserId]) -> Vec<Finding> {
        Vec::new()
    }
}

fn fault(error: io::Error) -> Fault {
    Fault::new(format!("The terminal chat failed: {error}."), "Start `sayso chat` again.")
}

fn refusal(error: io::Error) -> SendError {
    SendError::Refused(fault(error))
}

/// Makes an id. It is random, since the store remembers the ids of earlier runs.
fn fresh_id() -> String {
    Nonce::random().to_string()
}

fn visitor(name: &str) -> SessionOrigin {
    SessionOrigin::Channel(ChannelOrigin {
        platform: Platform::Terminal,
        workspace: None,
        chat: ChatId::new(name),
        thread: None,
        audience: Audience::Direct,
        author: UserId::new(name),
        author_workspace: None,
        platform_groups: Vec::new(),
        placement: None,
    })
}

fn author(origin: &SessionOrigin) -> Author {
    let id = origin.account().user;
    Author {
        kind: AuthorKind::Human,
        name: theme::capitalised(id.as_str()),
        handle: Some(id.to_string()),
        email: None,
        time_zone: None,
    }
}

fn message(origin: SessionOrigin, text: &str, reply_to: Option<Replied>) -> Inbound {
    let id = fresh_id();
    Inbound::Message(Box::new(Message {
        key: EventKey::new(&id),
        id: Some(MessageId::new(id)),
        author: author(&origin),
        origin,
        chat_name: None,
        content: Content::text(text),
        addressing: if reply_to.is_some() { Addressing::ReplyToBot } else { Addressing::Nobody },
        mentions: Vec::new(),
        reply_to,
        album: None,
        split: None,
        delay: Default::default(),
        interaction: None,
    }))
}
