//! Works out whom a word names. Only a mention, a reply, a handle or an id does; a bare name is answered with the ids that bear it.

use super::{KnownPerson, Parser};
use crate::guardrails::error::{GrammarError, Namesakes, Parsed, reject};
use crate::literal;
use crate::match_rule::{checked_account, checked_chat};
use crate::origin::{Account, Platform};
use crate::typed::{Words, bare};

/// The most words that are read as one name.
const NAME_WORDS: usize = 4;
const PERSON: &str = "A person is a mention, a reply to them, or `<platform>:<id>`.";

impl<'a> Parser<'a> {
    /// A person who may be left out of a reply, when nothing else follows.
    pub(super) fn last_person(&mut self) -> Parsed<Account> {
        match (self.words.peek(), self.context.replied_to.take()) {
            (None, Some(account)) => Ok(account),
            _ => self.person(),
        }
    }

    /// A person who may be left out of a reply, though other words follow.
    pub(super) fn leading_person(&mut self) -> Parsed<Account> {
        match self.context.replied_to.take() {
            Some(account) if !self.names_someone() => Ok(account),
            _ => self.person(),
        }
    }

    /// Returns whether a mention, an id or a known name comes next.
    pub(super) fn names_someone(&self) -> bool {
        let word = self.next_keyword();
        word.starts_with('@')
            || word.contains(':')
            || self.mention().is_some()
            || self.namesakes(&word).next().is_some()
    }

    /// Takes the longest run of words that is someone's whole name, or else one word.
    fn name(&mut self) -> Option<&'a str> {
        let line = self.words.rest();
        let whole_name = (2..=NAME_WORDS).rev().find_map(|count| {
            let mut after = self.words;
            after.nth(count - 1)?;
            let typed = line.strip_suffix(after.rest())?.trim_end();
            self.context.known.iter().any(|known| is_same_name(bare(typed), &known.name)).then_some((typed, after))
        });
        let Some((typed, after)) = whole_name.filter(|_| !line.starts_with('@')) else { return self.words.next() };
        self.words = after;
        Some(typed)
    }

    /// Which of the mentions comes next: the longest, and of equals the first.
    fn mention(&self) -> Option<usize> {
        let next = self.context.mentions.iter().enumerate().filter(|(_, (text, _))| self.words.clone().strip(text));
        next.min_by_key(|(_, (text, _))| std::cmp::Reverse(text.len())).map(|(index, _)| index)
    }

    pub(super) fn person(&mut self) -> Parsed<Account> {
        if let Some(index) = self.mention() {
            let (text, account) = self.context.mentions.remove(index);
            self.words.strip(&text);
            return Ok(account);
        }
        let Some(typed) = self.name() else { return reject(format!("Say who. {PERSON}")) };
        let word = bare(typed);
        if let Ok(Account { platform, user }) = word.parse() {
            return match checked_chat(platform, user.as_str()) {
                Ok(chat) if user.as_str().starts_with('-') => reject(format!("{chat} is a chat. Write `chat:{chat}`.")),
                _ => checked_account(platform, user.as_str()).or_else(|error| reject(format!("{error}."))),
            };
        }
        let namesakes: Vec<&KnownPerson> = self.namesakes(word).collect();
        let listed = || namesakes.iter().map(|known| format!("`{}` ({})", known.account, literal::name(&known.name)));
        let ask = |message| {
            let people = namesakes.iter().copied().cloned().collect();
            Err(GrammarError::about(Namesakes { word: typed.to_owned(), people }, message))
        };
        match namesakes.as_slice() {
            [] => reject(format!("I don't know who `{word}` is. {PERSON}")),
            [known] if self.is_verified(word, known) => Ok(known.account.clone()),
            [_] => ask(format!(
                "Anyone can take the name `{word}`. If you mean {}, write the id.",
                listed().collect::<String>()
            )),
            _ => ask(format!("`{word}` is ambiguous: it could be {}.", listed().collect::<Vec<_>>().join(" or "))),
        }
    }

    fn namesakes(&self, word: &str) -> impl Iterator<Item = &KnownPerson> {
        let name = word.trim_start_matches('@').to_lowercase();
        let local = self.context.known.iter().any(|known| self.is_verified(word, known));
        self.context.known.iter().filter(move |known| match local {
            true => self.is_verified(word, known),
            false => {
                is_same_name(&name, &known.name)
                    || Words::new(&known.name).next().is_some_and(|first| is_same_name(&name, first))
                    || known.handle.as_ref().is_some_and(|handle| handle.to_lowercase() == name)
            }
        })
    }

    /// Whether a platform itself ties the word to this account: it is their `@handle` here, or their id in the terminal.
    fn is_verified(&self, word: &str, known: &KnownPerson) -> bool {
        let in_reach = self
            .context
            .here
            .as_ref()
            .is_none_or(|here| [known.account.platform, Platform::Terminal].contains(&here.platform));
        let by_handle = word
            .strip_prefix('@')
            .zip(known.handle.as_ref())
            .is_some_and(|(typed, handle)| typed.eq_ignore_ascii_case(handle));
        let played = known.account.platform == Platform::Terminal
            && word.trim_start_matches('@').eq_ignore_ascii_case(known.account.user.as_str());
        in_reach && (by_handle || played)
    }
}

/// Compares two names, whatever their case and spacing.
fn is_same_name(one: &str, other: &str) -> bool {
    Words::new(one).map(str::to_lowercase).eq(Words::new(other).map(str::to_lowercase))
}
