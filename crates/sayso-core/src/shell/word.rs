//! One word of a shell line, with its quotes removed.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

use super::token::SECOND_ANGLE;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub text: String,
    pub spelling: Spelling,
}

/// How far the text is from what the program will be given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spelling {
    #[default]
    Literal,
    /// A glob, braces or a tilde.
    Expanded,
    /// A variable or a substitution. The text is a guess.
    Computed,
}

/// What the line has assigned so far.
pub(super) type Variables = BTreeMap<String, String>;

impl Word {
    /// Reads a word, and returns it with the commands that are substituted into it.
    pub(super) fn read(raw: &str, variables: &Variables) -> (Self, Vec<String>) {
        let (mut word, mut substituted) = (Self::default(), Vec::new());
        let (mut letters, mut quote, mut bracketed) = (raw.chars().peekable(), None, false);
        while let Some(letter) = letters.next() {
            match (quote, letter) {
                (Some(open), _) if letter == open => quote = None,
                (Some(_), SECOND_ANGLE) => word.text.push('<'),
                (Some('\''), _) => word.text.push(letter),
                (None, '\'' | '"') => quote = Some(letter),
                (None, '\\') => word.text.extend(letters.next()),
                (_, '\\') => word.text.push(letters.next_if(|next| "$`\"\\".contains(*next)).unwrap_or('\\')),
                (_, '`') => substituted.push(letters.by_ref().take_while(|next| *next != '`').collect()),
                (_, '$') if letters.peek() == Some(&'(') => substituted.push(parenthesized(&mut letters)),
                (Some(_), '$') if letters.peek() == Some(&'"') => word.text.push('$'),
                (_, '$') if letters.peek().is_some() => word.push_variable(&mut letters, variables),
                (Some(_), _) => word.text.push(letter),
                (None, _) => {
                    bracketed |= letter == '[' || letter == '{';
                    word.push_unquoted(letter, bracketed);
                }
            }
        }
        if quote.is_some() || !substituted.is_empty() {
            word.spelling = Spelling::Computed;
        }
        (word, substituted)
    }

    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.spelling == Spelling::Literal
    }

    fn push_unquoted(&mut self, letter: char, bracketed: bool) {
        let spelling = match letter {
            // The tokenizer took this for quoted, and a shell would not.
            ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' | SECOND_ANGLE => Spelling::Computed,
            '*' | '?' => Spelling::Expanded,
            ']' | ',' | '.' if bracketed => Spelling::Expanded,
            '~' if self.text.is_empty() || self.text.ends_with(['=', ':']) => Spelling::Expanded,
            // zsh turns `=name` into the path of a program.
            'a'..='z' if self.text == "=" => Spelling::Expanded,
            _ => Spelling::Literal,
        };
        self.spelling = self.spelling.max(spelling);
        self.text.push(letter);
    }

    fn push_variable(&mut self, letters: &mut Peekable<Chars<'_>>, variables: &Variables) {
        self.spelling = Spelling::Computed;
        let braced = letters.next_if_eq(&'{').is_some();
        let name: String = std::iter::from_fn(|| letters.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
        letters.next_if(|next| braced && *next == '}');
        match (variables.get(&name), name.as_str()) {
            (Some(value), _) => self.text.push_str(value),
            (None, "HOME") => self.text.push('~'),
            (None, "PWD") => self.text.push('.'),
            (None, "") => {}
            (None, name) => self.text.extend(["$", name]),
        }
    }
}

/// Returns what lies between the next parenthesis and its partner.
fn parenthesized(letters: &mut Peekable<Chars<'_>>) -> String {
    let mut depth = 0_usize;
    let inside = letters.take_while(|letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 0
    });
    inside.skip(1).collect()
}
