//! Cuts a long text down to what a phone shows at once, and writes the whole of it for a file.

use super::{Span, Text};

/// About how many characters a phone shows on one row.
const COLUMNS: usize = 40;
/// The most rows that one piece of content keeps, and the fewest.
const LONGEST_EXCERPT: usize = 14;
const SHORTEST_EXCERPT: usize = 2;

impl Text {
    /// Estimates how many rows the text takes on a phone.
    pub fn rows(&self) -> usize {
        let shown = |span: &Span| match span {
            Span::Link { label, .. } => Span::Plain(label.clone()),
            other => other.clone(),
        };
        rows(&Self(self.0.iter().map(shown).collect()).to_string())
    }

    /// Cuts all of its content to the same height: the greatest at which the text `fits`, or else the least.
    /// Each cut is marked, and the gateway's own words are kept.
    pub fn abridged(&self, fits: impl Fn(&Self) -> bool) -> Self {
        let mut attempts = (SHORTEST_EXCERPT + 1..=LONGEST_EXCERPT).rev().map(|height| self.cut_to(height));
        attempts.find(fits).unwrap_or_else(|| self.cut_to(SHORTEST_EXCERPT))
    }

    /// Writes the whole text for a file. Content stands between fences that it can't close, so that none of it can pass
    /// for another part.
    pub fn to_document(&self) -> String {
        let fenced = |text: &str, language: &str| {
            let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(longest.max(2) + 1);
            format!("{fence}{language}\n{text}\n{fence}")
        };
        let spans = self.0.iter().map(|span| match span {
            Span::Block(text) | Span::Quote(text) => Span::Block(fenced(text, "")),
            Span::Diff(text) => Span::Block(fenced(text, "diff")),
            Span::Field { label, value } if value.contains('\n') => {
                Span::Field { label: label.clone(), value: fenced(value, "") }
            }
            other => other.clone(),
        });
        format!("{}\n", Self(spans.collect()))
    }

    fn cut_to(&self, height: usize) -> Self {
        let is_field = |span: &Span| matches!(span, Span::Field { .. });
        let mut spans = Vec::new();
        for run in self.0.chunk_by(|one, next| is_field(one) && is_field(next)) {
            spans.extend(run.iter().take(height + 1).map(|span| match span {
                Span::Block(text) => Span::Block(excerpt(text, height)),
                Span::Quote(text) => Span::Quote(excerpt(text, height)),
                Span::Diff(text) => Span::Diff(excerpt(text, height)),
                Span::Field { label, value } => Span::Field { label: label.clone(), value: excerpt(value, height) },
                other => other.clone(),
            }));
            if let Some(left_out) = run.len().checked_sub(height + 1).filter(|count| *count > 0) {
                spans.push(Span::Block(more(left_out, "value")));
            }
        }
        Self(spans)
    }
}

fn rows(text: &str) -> usize {
    text.lines().map(|line| line.chars().count().div_ceil(COLUMNS).max(1)).sum()
}

/// Returns the first rows of a text, and says how much follows. A text that is only one row longer stays whole.
fn excerpt(text: &str, height: usize) -> String {
    if text.chars().nth((height + 1) * (COLUMNS + 1)).is_none() && rows(text) <= height + 1 {
        return text.to_owned();
    }
    let (mut lines, mut kept, mut room) = (text.lines(), Vec::new(), height);
    while room > 0
        && let Some(line) = lines.next()
    {
        let start: String = line.chars().take(room * COLUMNS).collect();
        room -= rows(&start).max(1);
        kept.push(if start.len() < line.len() { start + "…" } else { start });
    }
    kept.extend(Some(lines.count()).filter(|count| *count > 0).map(|count| more(count, "line")));
    kept.join("\n")
}

fn more(count: usize, noun: &str) -> String {
    format!("… {count} more {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_content_is_cut_visibly_and_short_content_is_kept() {
        let diff = (1..=250).map(|number| format!("+{number}")).collect::<Vec<_>>().join("\n");
        let text = Text::default().bold("Alice").diff(diff).quote("語".repeat(500)).field("all", true).plain("Last");
        let short = text.abridged(|text| text.rows() <= 10);
        let quote = "語".repeat(80);
        assert_eq!(short.to_string(), format!("Alice\n+1\n+2\n… 248 more lines\n{quote}…\nall: true\nLast"));
    }

    #[test]
    fn many_values_are_counted() {
        let text = (0..50).fold(Text::default(), |text, number| text.field("n", number));
        assert_eq!(text.abridged(|_| false).to_string(), "n: 0\nn: 1\nn: 2\n… 47 more values");
    }

    #[test]
    fn in_a_file_no_content_can_close_its_fence() {
        let text = Text::default().plain("Commits:").block("Tidy\n```\n```diff\n+fake").diff("+real");
        assert_eq!(text.to_document(), "Commits:\n````\nTidy\n```\n```diff\n+fake\n````\n```diff\n+real\n```\n");
    }
}
