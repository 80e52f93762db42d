//! The terminal's output, and the cards that are on it.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;

use sayso_core::adapter::Part;
use sayso_core::id::{ChatId, MessageId};
use sayso_core::origin::OPERATOR;
use sayso_core::outbound::Button;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::editor::Printer;
use super::theme::{FOOTER_MARK, Theme, addressed};

/// An older card can no longer be tapped, and an edit shows it whole.
const CARDS_KEPT: usize = 200;
const ERASE_LINE: &str = "\r\x1b[2K";
const ECHO_LIMIT: usize = 500;

pub(super) struct Screen {
    output: Pin<Box<dyn AsyncWrite + Send>>,
    /// With a line editor, all output goes through it, and it draws the prompt.
    printer: Option<Printer>,
    theme: Theme,
    /// Whether the cursor is behind a prompt, which has to make way for output.
    prompting: bool,
    /// The one that was shown or edited last comes last.
    cards: VecDeque<Shown>,
}

#[derive(PartialEq)]
struct Shown {
    id: MessageId,
    chat: ChatId,
    body: String,
    footer: String,
    buttons: Vec<Vec<Button>>,
}

impl Screen {
    pub(super) fn new(output: Pin<Box<dyn AsyncWrite + Send>>, theme: Theme) -> Self {
        Self { output, printer: None, theme, prompting: false, cards: VecDeque::new() }
    }

    pub(super) fn print_through(&mut self, printer: Printer) {
        self.printer = Some(printer);
    }

    /// Prints a paragraph.
    pub(super) async fn print(&mut self, text: &str) -> io::Result<()> {
        let (erase, prompt) = if self.prompting { (ERASE_LINE, self.theme.prompt()) } else { Default::default() };
        self.write(&format!("{erase}{text}\n\n{prompt}")).await
    }

    pub(super) async fn prompt(&mut self) -> io::Result<()> {
        if self.printer.is_some() {
            return Ok(());
        }
        self.prompting = true;
        self.write(&self.theme.prompt()).await
    }

    /// Ends the prompt. A line from a pipe is echoed, so that the output reads as a conversation.
    pub(super) async fn entered(&mut self, line: &str) -> io::Result<()> {
        if std::mem::take(&mut self.prompting) || self.printer.is_some() {
            return self.write("\n").await;
        }
        let mut chars = line.trim().chars();
        let mut echo: String = chars.by_ref().take(ECHO_LIMIT).collect();
        echo.extend(chars.next().map(|_| '…'));
        self.print(&(self.theme.prompt() + &self.theme.plain(&echo))).await
    }

    pub(super) async fn leave(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.prompting) { self.write(ERASE_LINE).await } else { Ok(()) }
    }

    /// Shows a message, or what has changed in a card that is already there.
    pub(super) async fn show(&mut self, chat: &ChatId, id: &MessageId, part: &Part) -> io::Result<()> {
        let (markup, buttons) = match part {
            Part::Message { markup, buttons } => (markup, buttons),
            Part::Upload { name, bytes, .. } => {
                (&self.theme.plain(&format!("[{name}, {} bytes]", bytes.len())), &Vec::new())
            }
            Part::File { text, .. } => (&text.lines().map(|line| self.theme.plain(line) + "\n").collect(), &Vec::new()),
        };
        let Some((body, footer)) = markup.split_once(FOOTER_MARK) else {
            self.cards.retain(|card| card.id != *id);
            return self.print(&self.theme.user_message(chat, markup)).await;
        };
        let card = Shown {
            id: id.clone(),
            chat: chat.clone(),
            body: body.into(),
            footer: footer.into(),
            buttons: buttons.clone(),
        };
        if self.cards.contains(&card) {
            return Ok(());
        }
        let tappable_before = self.tappable().map(|card| card.id.clone());
        let before = self.cards.iter().position(|old| old.id == *id).and_then(|at| self.cards.remove(at));
        let mut text = match before {
            Some(before) if before.body == card.body => self.boxed("Card updated", card.lead(), &card),
            _ => self.boxed("Card", &card.body, &card),
        };
        self.cards.push_back(card);
        self.cards.drain(..self.cards.len().saturating_sub(CARDS_KEPT));
        // `/tap` has moved to an older card, so the owner has to see which.
        if let Some(next) = self.tappable().filter(|next| next.id != *id && Some(&next.id) != tappable_before.as_ref())
        {
            text = format!("{text}\n\n{}", self.boxed("Still open", &next.body, next));
        }
        self.print(&text).await
    }

    pub(super) fn newest_card(&self) -> Option<MessageId> {
        self.owners_cards().next().map(|card| card.id.clone())
    }

    /// Returns the card and the data of a numbered button, or advice.
    pub(super) fn button(&self, number: usize) -> Result<(MessageId, String), String> {
        let card = self.tappable().ok_or("No card has buttons to press.")?;
        let buttons = card.buttons.concat();
        let button = number.checked_sub(1).and_then(|index| buttons.get(index));
        let button = button.ok_or_else(|| format!("The newest card's buttons go from 1 to {}.", buttons.len()))?;
        Ok((card.id.clone(), button.data.clone()))
    }

    fn owners_cards(&self) -> impl Iterator<Item = &Shown> {
        self.cards.iter().rev().filter(|card| card.chat.as_str() == OPERATOR)
    }

    fn tappable(&self) -> Option<&Shown> {
        self.owners_cards().find(|card| !card.buttons.is_empty())
    }

    fn boxed(&self, title: &str, body: &str, card: &Shown) -> String {
        let foot = format!("{}\n{}", card.footer, self.theme.buttons(&card.chat, &card.buttons));
        self.theme.boxed(&addressed(title, &card.chat), &[body, foot.trim_matches('\n')])
    }

    async fn write(&mut self, text: &str) -> io::Result<()> {
        if let Some(printer) = &self.printer {
            return printer.print(text.to_owned()).await;
        }
        self.output.write_all(text.as_bytes()).await?;
        self.output.flush().await
    }
}

impl Shown {
    fn lead(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }
}
