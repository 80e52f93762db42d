//! Reads CommonMark into lines. What chat platforms can't draw is spelt out: bullets, headings in bold, tables in
//! a code block.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::address::link_target;
use super::document::{Kind, Line, Style, push_code_block};

const LANGUAGE_LIMIT: usize = 20;
/// Deeper lists and quotes are indented no further.
const DEPTH_LIMIT: usize = 8;
/// A wider cell doesn't widen its column.
const COLUMN_LIMIT: usize = 40;

pub(super) fn parse(source: &str) -> Vec<Line> {
    let mut reader = Reader::default();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options).for_each(|event| reader.read(event));
    reader.end_line();
    if reader.lines.iter().all(Line::is_blank) {
        // It was all syntax, such as a lone `#`.
        reader = Reader::default();
        reader.write(source);
        reader.end_line();
    }
    reader.lines
}

#[derive(Default)]
struct Reader {
    lines: Vec<Line>,
    open: Option<Line>,
    /// Set when a blank line is owed before whatever comes next.
    gap: bool,
    /// One for each open inline tag.
    styles: Vec<Style>,
    links: Vec<Link>,
    quotes: usize,
    /// The next number of each open list; none for bullets.
    lists: Vec<Option<u64>>,
    /// The bullet or number of an item whose first line is still to come.
    marker: Option<String>,
    /// A language and its code.
    code: Option<(String, String)>,
    table: Option<Vec<Vec<String>>>,
    /// Bytes of text so far.
    written: usize,
}

struct Link {
    address: String,
    live: bool,
    written_before: usize,
}

impl Reader {
    fn read(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.write(&text),
            Event::Code(text) => {
                self.restyle(|style| style.code = true);
                self.write(&text);
                self.styles.pop();
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.end_line();
                self.write("———");
                self.end_block();
            }
            Event::TaskListMarker(done) => self.write(if done { "☑ " } else { "☐ " }),
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Strong => self.restyle(|style| style.bold = true),
            Tag::Emphasis => self.restyle(|style| style.italic = true),
            Tag::Strikethrough => self.restyle(|style| style.strike = true),
            Tag::Link { link_type: pulldown_cmark::LinkType::Email, dest_url, .. } => {
                self.start_link(format!("mailto:{dest_url}"));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.start_link(dest_url.into_string()),
            Tag::Heading { .. } => {
                self.end_line();
                self.restyle(|style| style.bold = true);
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.pay_gap();
                self.quotes += 1;
            }
            Tag::List(first) => {
                self.show_marker();
                self.lists.push(first);
            }
            Tag::Item => {
                self.marker = Some(match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".into(),
                });
            }
            Tag::CodeBlock(kind) => self.code = Some((language(&kind).into(), String::new())),
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|rows| rows.push(Vec::new())),
            Tag::TableCell => self.row().into_iter().for_each(|row| row.push(String::new())),
            _ => self.end_line(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) => {
                self.end_block();
                self.quotes = self.quotes.saturating_sub(1);
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap |= self.lists.is_empty();
            }
            TagEnd::Item => self.show_marker(),
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.code_block(&language, code.strip_suffix('\n').unwrap_or(&code));
            }
            TagEnd::Table => {
                let rows = self.table.take().unwrap_or_default();
                self.code_block("", &grid(&rows));
            }
            TagEnd::TableHead | TagEnd::TableRow | TagEnd::TableCell => {}
            _ => self.end_block(),
        }
    }

    fn restyle(&mut self, change: impl FnOnce(&mut Style)) {
        let mut style = self.styles.last().cloned().unwrap_or_default();
        change(&mut style);
        self.styles.push(style);
    }

    fn start_link(&mut self, address: String) {
        // An image in a link leads where the link does.
        let target = link_target(&address).filter(|_| self.table.is_none() && self.links.is_empty());
        self.links.push(Link { address, live: target.is_some(), written_before: self.written });
        self.restyle(|style| style.link = target.or(style.link.take()));
    }

    /// Ends a link. An address that can't be a link is shown as text.
    fn end_link(&mut self) {
        let Some(Link { address, live, written_before }) = self.links.pop() else { return };
        if self.written == written_before {
            self.write(&address);
        } else if !live && !address.is_empty() && !self.just_wrote(&address) {
            self.write(&format!(" ({address})"));
        }
        self.styles.pop();
    }

    fn just_wrote(&mut self, text: &str) -> bool {
        let in_cell = self.row().and_then(|row| row.last()).map(|cell| cell.ends_with(text));
        in_cell.or_else(|| Some(self.open.as_ref()?.runs.last()?.text.ends_with(text))).unwrap_or(false)
    }

    fn row(&mut self) -> Option<&mut Vec<String>> {
        self.table.as_mut()?.last_mut()
    }

    fn write(&mut self, text: &str) {
        self.written += text.len();
        if let Some((_, code)) = &mut self.code {
            return code.push_str(text);
        }
        if let Some(cell) = self.row().and_then(|row| row.last_mut()) {
            return cell.push_str(text);
        }
        let style = self.styles.last().cloned().unwrap_or_default();
        for piece in text.split_inclusive('\n') {
            self.line().push(piece.trim_end_matches(['\r', '\n']), &style);
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn kind(&self) -> Kind {
        if self.quotes > 0 { Kind::Quote } else { Kind::Prose }
    }

    fn line(&mut self) -> &mut Line {
        let line = self.open.take().unwrap_or_else(|| {
            self.pay_gap();
            let marker = self.marker.take();
            let indents = self.lists.len().saturating_sub(marker.iter().len()).min(DEPTH_LIMIT);
            let bars = self.quotes.saturating_sub(1).min(DEPTH_LIMIT);
            let mut line = Line::new(self.kind());
            line.push(
                &["│ ".repeat(bars), "   ".repeat(indents), marker.unwrap_or_default()].concat(),
                &Style::default(),
            );
            line
        });
        self.open.insert(line)
    }

    /// Ends the line, first giving one to an item that has had no text.
    fn show_marker(&mut self) {
        if self.marker.is_some() {
            self.line();
        }
        self.end_line();
    }

    fn pay_gap(&mut self) {
        if std::mem::take(&mut self.gap) {
            self.lines.push(Line::new(self.kind()));
        }
    }

    fn end_line(&mut self) {
        self.lines.extend(self.open.take());
    }

    fn end_block(&mut self) {
        self.end_line();
        self.gap = true;
    }

    fn code_block(&mut self, language: &str, code: &str) {
        self.show_marker();
        self.pay_gap();
        push_code_block(&mut self.lines, language, code);
        self.gap = true;
    }
}

fn language<'a>(kind: &'a CodeBlockKind<'_>) -> &'a str {
    let CodeBlockKind::Fenced(info) = kind else { return "" };
    let plain = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
    info.split([' ', ',']).next().filter(|word| word.len() <= LANGUAGE_LIMIT).filter(plain).unwrap_or_default()
}

/// Aligns a table's columns, with a rule under its head.
fn grid(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count().min(COLUMN_LIMIT)).max().unwrap_or_default()
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let draw = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join(" | ").trim_end().to_owned()
    };
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("-|-");
    let mut lines = rows.iter().map(draw);
    lines.next().into_iter().chain([rule]).chain(lines).collect::<Vec<_>>().join("\n")
}
