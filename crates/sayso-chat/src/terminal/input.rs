//! Reads lines, and picks out the terminal's own commands.

use std::io::{self, BufRead, BufReader, Read};

use sayso_core::origin::OPERATOR;
use tokio::sync::mpsc;

const LINE_LIMIT: usize = 64 * 1024;
const NAME_LIMIT: usize = 32;

pub(super) enum Typed<'a> {
    Nothing,
    Say(&'a str),
    As { name: String, text: &'a str },
    Reply(&'a str),
    Tap(usize),
    Quit,
}

/// Reads on a thread of its own: a read can't be cancelled, and the runtime would wait for one of its own at exit.
pub(super) fn lines(input: impl Read + Send + 'static) -> mpsc::Receiver<io::Result<String>> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| next_line(&mut input).transpose()).all(|line| sender.blocking_send(line).is_ok())
    });
    receiver
}

/// Keeps only enough of an over-long line to show that it is one.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    if input.take(LINE_LIMIT as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|last| *last == b'\n').is_none() && line.len() > LINE_LIMIT {
        input.skip_until(b'\n')?;
    }
    Ok(Some(String::from_utf8_lossy(&line).into_owned()))
}

/// Parses a line. The error is advice for whoever typed the line.
pub(super) fn parse(line: &str) -> Result<Typed<'_>, String> {
    if line.len() > LINE_LIMIT {
        return Err(format!("That was not sent: a line holds at most {} KiB.", LINE_LIMIT / 1024));
    }
    match first_word(line) {
        ("", _) => Ok(Typed::Nothing),
        ("/quit" | "/exit", _) => Ok(Typed::Quit),
        ("/tap", number) => number.parse().map(Typed::Tap).map_err(|_| "Give a button's number, as in /tap 1.".into()),
        ("/reply", "") => Err("Say what to reply, as in /reply not today.".into()),
        ("/reply", text) => Ok(Typed::Reply(text)),
        ("/as", rest) => speak_as(rest),
        _ => Ok(Typed::Say(line.trim())),
    }
}

fn speak_as(rest: &str) -> Result<Typed<'_>, String> {
    let (name, text) = first_word(rest);
    let name = name.to_lowercase();
    if text.is_empty() {
        Err("Give a name and their words, as in /as alice hello.".into())
    } else if name == OPERATOR {
        Err("You are the owner: type your words alone, or choose another name.".into())
    } else if name.chars().count() > NAME_LIMIT || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
        Err(format!("A name is up to {NAME_LIMIT} letters, digits, hyphens and underscores."))
    } else {
        Ok(Typed::As { name, text })
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
