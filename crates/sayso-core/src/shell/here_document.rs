//! Taking the bodies of here-documents out of a line. What is not surely a body stays, to be read as commands.

pub(super) struct HereDocument {
    pub body: String,
    /// Its tag is not quoted, so substitutions in it run.
    pub expands: bool,
}

/// Returns the text without the bodies of its here-documents, and those bodies.
pub(super) fn lift_here_documents(text: &str) -> (String, Vec<HereDocument>) {
    if !text.contains("<<") {
        return (text.to_owned(), Vec::new());
    }
    let (mut kept, mut documents, mut quoting) = (String::new(), Vec::new(), Quoting::default());
    let mut open: Option<(&str, HereDocument)> = None;
    for line in text.split_inclusive('\n') {
        match &mut open {
            Some((tag, _)) if line.trim() == *tag => documents.extend(open.take().map(|(_, document)| document)),
            Some((_, document)) => document.body.push_str(line),
            None => {
                kept.push_str(line);
                open = quoting.follow(line).and_then(opened_by);
            }
        }
    }
    kept.extend(open.map(|(_, unended)| unended.body));
    (kept, documents)
}

fn opened_by(after_angles: &str) -> Option<(&str, HereDocument)> {
    let written = after_angles.strip_prefix('-').unwrap_or(after_angles).trim_start_matches(' ');
    let word = written.split([' ', '\t', '\n', ';', '|', '&', '<', '>']).next()?;
    let quoted = |mark| word.strip_prefix(mark)?.strip_suffix(mark);
    let tag = quoted('\'').or(quoted('"')).or(word.strip_prefix('\\')).unwrap_or(word);
    let is_plain = !tag.is_empty() && tag.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_plain.then(|| (tag, HereDocument { body: String::new(), expands: tag == word }))
}

/// Follows quotes from line to line, to tell the operator `<<` from the same characters in a string or a comment.
#[derive(Default)]
pub(super) struct Quoting {
    /// The quotation marks and parentheses that are open.
    open: Vec<char>,
    /// It has met syntax that it does not follow, such as arithmetic, in which `<<` is a shift.
    is_lost: bool,
}

impl Quoting {
    /// Returns whether all that is open is one `"$(`.
    pub(super) fn is_in_quoted_substitution(&self) -> bool {
        self.open == ['"', '(']
    }

    /// Returns what follows the line's first `<<`, if a body surely begins on the next line.
    pub(super) fn follow<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let (mut letters, mut previous, mut found) = (line.chars(), ' ', None);
        while let Some(letter) = letters.next() {
            let rest = letters.as_str();
            match (self.open.last(), letter) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(self.open.pop()),
                (Some('\''), _) => {}
                (_, '\\') => self.is_lost |= letters.next() == Some('\n') && (found.is_some() || previous != ' '),
                (_, '`') => self.is_lost = true,
                (_, '$') if rest.starts_with('(') && !rest.starts_with("((") => self.open.extend(letters.next()),
                (_, '$') => self.is_lost |= rest.starts_with(['(', '{', '[', '\'']),
                (Some('"'), _) => {}
                (_, '(') if rest.starts_with('(') => self.is_lost = true,
                (_, '(' | '\'' | '"') => self.open.push(letter),
                (_, '[') => self.is_lost |= !previous.is_whitespace(),
                // The patterns of a `case` close parentheses that were never opened.
                (Some('('), 'c') => self.is_lost |= rest.starts_with("ase"),
                (_, '#') if previous.is_whitespace() || ";&|()".contains(previous) => break,
                (_, '<') if previous == '<' && rest.starts_with('<') => drop(letters.next()),
                (_, '<') if previous == '<' => found = found.or(Some((rest, self.open.len()))),
                _ => {}
            }
            previous = letter;
        }
        found.filter(|(_, depth)| !self.is_lost && *depth == self.open.len()).map(|(rest, _)| rest)
    }
}
