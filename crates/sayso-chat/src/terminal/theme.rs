//! How things look in the terminal. Every escape sequence on the screen is made here or in `screen`.

use anstyle::{AnsiColor, Effects, Reset, Style};
use sayso_core::adapter::Part;
use sayso_core::id::ChatId;
use sayso_core::origin::OPERATOR;
use sayso_core::outbound::{Button, Outbound, Tone};

use crate::markup::{self, Dialect, Run};

/// Parts a card's body from its footer. As a control character, it can't come from anyone's text.
pub(super) const FOOTER_MARK: char = '\u{1e}';
const RULE_WIDTH: usize = 60;
/// With its frame, a card fits 80 columns.
const TEXT_WIDTH: usize = 78;

const DIM: Style = Style::new().dimmed();
const CODE: Style = AnsiColor::Cyan.on_default();
const FRAME: Style = AnsiColor::Yellow.on_default();
const SPEAKER: Style = AnsiColor::Magenta.on_default().bold();

#[derive(Clone, Copy)]
pub(super) struct Theme {
    pub(super) colour: bool,
    /// Whether a card's long lines are broken for a reader. A script wants them whole.
    pub(super) wraps: bool,
}

impl Theme {
    pub(super) fn render(self, message: &Outbound) -> Part {
        let (markup, buttons) = match message {
            Outbound::Reply(source) => (markup::whole_markdown(&self, source), Vec::new()),
            Outbound::Notice(text) => (markup::whole_text(&self, text), Vec::new()),
            Outbound::Card(card) => {
                let [body, footer] = [&card.body, &card.footer].map(|text| markup::whole_text(&self, text));
                (format!("{body}{FOOTER_MARK}{footer}"), card.buttons.clone())
            }
        };
        Part::Message { markup, buttons }
    }

    pub(super) fn welcome(self) -> String {
        let steps = [
            ("/as alice what can you do?", "ask as someone else, and get a card"),
            ("/tap 1", "press a numbered button on the newest card"),
            ("/reply <text>", "answer the newest card in words"),
            ("/guardrails", "list the rules that you have made"),
            ("/help", "list the other commands"),
            ("/quit", "leave; so does Ctrl-D"),
        ];
        let steps = steps.map(|(line, effect)| format!("  {}  {effect}", self.paint(CODE, &format!("{line:26}"))));
        format!(
            "{} You are the owner, and what you type goes to the agent.\nAnyone else needs your say-so. Try it:\n\n{}",
            self.paint(SPEAKER, "Welcome to Sayso."),
            steps.join("\n")
        )
    }

    pub(super) fn prompt(self) -> String {
        self.paint(Style::new().bold(), "› ")
    }

    /// Styles one of the terminal's own remarks.
    pub(super) fn remark(self, text: &str) -> String {
        prefixed("  ", &text.lines().map(|line| self.paint(DIM, line) + "\n").collect::<String>())
    }

    pub(super) fn user_message(self, chat: &ChatId, markup: &str) -> String {
        format!("{}\n{}", self.paint(SPEAKER, &addressed("Sayso", chat)), prefixed("  ", markup))
    }

    /// Frames a card. The frame is open on the right, so that long lines and wide characters can't break it.
    pub(super) fn boxed(self, title: &str, sections: &[&str]) -> String {
        let rule = |start: &str| self.paint(FRAME, &format!("{start:─<RULE_WIDTH$}"));
        // A dotted bar tells a line that goes on from one that its author began.
        let (bar, going_on) = (self.paint(FRAME, "│ "), format!("\n{}", self.paint(FRAME, "┆ ")));
        let framed = |line: &str| bar.clone() + &if self.wraps { wrapped(line).join(&going_on) } else { line.into() };
        let section = |text: &&str| text.lines().map(framed).collect::<Vec<_>>().join("\n");
        let sections: Vec<_> = sections.iter().filter(|text| !text.is_empty()).map(section).collect();
        let inside = sections.join(&format!("\n{}\n", rule("├")));
        format!("{}\n{inside}\n{}", rule(&format!("╭─ {title} ")), rule("╰"))
    }

    /// Lays out a card's buttons. Only the owner can tap, so other people's buttons have no numbers.
    pub(super) fn buttons(self, chat: &ChatId, rows: &[Vec<Button>]) -> String {
        let mut number = 0;
        let mut render = |Button { label, tone, .. }: &Button| {
            number += 1;
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Go => AnsiColor::Green.on_default(),
                Tone::Stop => AnsiColor::Red.on_default(),
            };
            let text = if chat.as_str() == OPERATOR { format!("[{number}] {label}") } else { format!("[{label}]") };
            self.paint(style.bold(), &text)
        };
        let rows: Vec<_> = rows.iter().map(|row| row.iter().map(&mut render).collect::<Vec<_>>().join("   ")).collect();
        rows.join("\n")
    }

    /// Styles text. It also escapes it, so that nobody's words can move the cursor or reorder a line.
    pub(super) fn paint(self, style: Style, text: &str) -> String {
        let mut plain = String::with_capacity(text.len());
        for c in text.chars() {
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if reorders || c.is_control() && c != '\t' { plain.extend(c.escape_default()) } else { plain.push(c) }
        }
        if self.colour { format!("{style}{plain}{style:#}") } else { plain }
    }

    pub(super) fn plain(self, text: &str) -> String {
        self.paint(Style::new(), text)
    }
}

impl Dialect for Theme {
    const LIMIT: usize = usize::MAX;
    const ESCAPE_WIDTH: usize = "\\u{202e}".len();

    fn line(&self, runs: &[Run], out: &mut String) {
        for run in runs {
            let Run { text, style } = run;
            let effects = Effects::new().set(Effects::BOLD, style.bold).set(Effects::ITALIC, style.italic);
            let effects =
                effects.set(Effects::STRIKETHROUGH, style.strike).set(Effects::UNDERLINE, style.link.is_some());
            let painted = self.paint(if style.code { CODE } else { Style::new() }.effects(effects), text);
            // Without colour, struck words would read as meant.
            let mark = if style.strike && !self.colour { "~~" } else { "" };
            out.extend([mark, &painted, mark]);
            if let Some(link) = style.link.as_deref().filter(|_| !run.shows_its_link()) {
                out.push_str(&self.paint(DIM, &format!(" ({link})")));
            }
        }
    }

    fn quote(&self, markup: &str) -> String {
        prefixed(&self.paint(DIM, "▎ "), markup)
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        text.split('\n').map(|line| format!("  {}", self.paint(CODE, line))).collect::<Vec<_>>().join("\n")
    }
}

/// Returns a title such as `Card`, or `Card → Alice` in someone else's chat.
pub(super) fn addressed(what: &str, chat: &ChatId) -> String {
    if chat.as_str() == OPERATOR { what.into() } else { format!("{what} → {}", capitalised(chat.as_str())) }
}

pub(super) fn capitalised(name: &str) -> String {
    let mut chars = name.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n")
}

/// Breaks a painted line after spaces, and takes up its style again in each piece.
fn wrapped(line: &str) -> Vec<String> {
    let (mut pieces, mut piece, mut width, mut style) = (Vec::new(), String::new(), 0, String::new());
    for word in line.split_inclusive(' ') {
        let mut runs = word.split('\x1b');
        let start = runs.next().unwrap_or_default();
        let styled: Vec<_> = runs.filter_map(|run| run.split_once('m')).collect();
        let length = start.chars().chain(styled.iter().flat_map(|(_, text)| text.chars())).count();
        if width > 0 && width + length > TEXT_WIDTH {
            let reset = if style.is_empty() { String::new() } else { Reset.to_string() };
            pieces.push(std::mem::replace(&mut piece, style.clone()) + &reset);
            width = 0;
        }
        for (code, _) in styled {
            if code == "[0" { style.clear() } else { style.extend(["\x1b", code, "m"]) }
        }
        piece.push_str(word);
        width += length;
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_on_a_card_is_broken_for_a_reader_and_keeps_its_colour() {
        let (half, theme) = ("word ".repeat(15), Theme { colour: true, wraps: true });
        assert_eq!(wrapped(&theme.paint(CODE, &half.repeat(2))), [theme.paint(CODE, &half), theme.paint(CODE, &half)]);

        let card = |wraps| Theme { colour: false, wraps }.boxed("Card", &[&format!("{half}last")]);
        assert!(card(true).contains(&format!("│ {half}\n┆ last\n")));
        assert!(card(false).contains(&format!("│ {half}last\n")));
    }
}
