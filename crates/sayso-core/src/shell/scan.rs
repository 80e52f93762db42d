//! From a line's tokens to its commands, those inside substitutions and wrappers included.

use std::mem::take;

use brush_parser::Token;

use super::here_document::{HereDocument, lift_here_documents};
use super::literal_document::inline_literal_documents;
use super::token::{is_grammatical, tokenize};
use super::word::Variables;
use super::{Command, LINE_LIMIT, NESTING_LIMIT, Oversized, Script, Separator, Spelling, Word, listed};

const RESERVED: &str = "! { } [[ ]] if then elif else fi for while until do done case esac select function coproc";
/// Programs whose arguments are another command.
pub(super) const WRAPPERS: &str = "env sudo doas command builtin exec time timeout nice ionice nohup setsid stdbuf \
    xargs busybox strace chroot unshare flock npx bunx uvx parallel noglob";
/// Programs whose arguments are, or name, shell text.
pub(super) const EVALUATORS: &str = "eval source . alias trap hash watch su ssh script";
pub(super) const FIND_RUNNERS: &str = "-exec -execdir -ok -okdir";
/// Nested text is read once for each level, and variables repeat theirs. This bounds the sum.
const WORK_LIMIT: usize = 8 * LINE_LIMIT;
const LONGEST_VARIABLE: usize = 256;

#[derive(Default)]
struct Scanner {
    script: Script,
    variables: Variables,
    work: usize,
}

pub(super) fn scan(line: &str) -> Result<Script, Oversized> {
    if line.len() > LINE_LIMIT {
        return Err(Oversized);
    }
    let mut scanner = Scanner::default();
    scanner.script.intricate = line.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    scanner.text(&inline_literal_documents(line), 0)?;
    Ok(scanner.script)
}

impl Scanner {
    fn spend(&mut self, bytes: usize, depth: usize) -> Result<(), Oversized> {
        self.work += bytes + 1;
        if self.work > WORK_LIMIT || depth > NESTING_LIMIT { Err(Oversized) } else { Ok(()) }
    }

    fn text(&mut self, text: &str, depth: usize) -> Result<(), Oversized> {
        self.spend(text.len(), depth)?;
        let (text, documents) = lift_here_documents(text);
        let first = self.script.commands.len();
        if let Some(tokens) = tokenize(&text)? {
            self.tokens(&tokens, depth)?;
            self.script.intricate = self.script.intricate || !documents.is_empty() || !is_grammatical(tokens);
        } else {
            self.script.intricate = true;
            self.text(&text.replace(['\'', '"', '\\', '$'], "").replace('`', ";"), depth + 1)?;
        }
        if documents.is_empty() {
            return Ok(());
        }
        let commands = self.script.commands.iter().skip(first);
        let shell = commands.clone().any(|command| command.is_shell() || command.is(EVALUATORS));
        let interpreter = commands.clone().any(Command::is_interpreter);
        for HereDocument { body, expands } in documents {
            if shell || (expands && (body.contains("$(") || body.contains('`'))) {
                self.text(&body, depth + 1)?;
            } else if interpreter {
                self.code(&body);
            }
        }
        Ok(())
    }

    fn tokens(&mut self, tokens: &[Token], depth: usize) -> Result<(), Oversized> {
        let (mut command, mut redirection) = (Command::default(), None);
        let mut tokens = tokens.iter().peekable();
        while let Some(token) = tokens.next() {
            let text = token.to_str();
            match token {
                Token::Operator(..) if text.contains(['<', '>']) => redirection = Some(text),
                Token::Operator(..) => {
                    self.script.intricate |= matches!(text, "(" | ")");
                    command.then = match text {
                        "&&" => Separator::And,
                        "|" | "|&" => Separator::Pipe,
                        _ => Separator::Regardless,
                    };
                    redirection = None;
                    self.command(take(&mut command), depth)?;
                }
                Token::Word(..) if redirection.is_some() => {
                    let operator = redirection.take().unwrap_or_default();
                    // Outside bash, `&>` ends the command, so the words after its target are another one.
                    self.script.intricate |=
                        operator.starts_with('&') && matches!(tokens.peek(), Some(Token::Word(..)));
                    command.redirect(operator, self.word(text, depth)?);
                    self.script.redirects |= !command.inputs.is_empty() || !command.outputs.is_empty();
                }
                Token::Word(..) if tokens.peek().is_some_and(|next| is_descriptor(token, next)) => {}
                Token::Word(..) if !command.words.is_empty() => command.words.push(self.word(text, depth)?),
                Token::Word(..) if listed(RESERVED, text) => self.script.intricate = true,
                Token::Word(..) if assignment(text).is_some() => command.assignments.push(self.word(text, depth)?),
                Token::Word(..) => command.words.push(self.word(text, depth)?),
            }
        }
        self.command(command, depth)
    }

    fn word(&mut self, raw: &str, depth: usize) -> Result<Word, Oversized> {
        let (word, substituted) = Word::read(raw, &self.variables);
        self.spend(word.text.len().saturating_sub(raw.len()), depth)?;
        self.script.intricate |= word.spelling == Spelling::Computed;
        substituted.iter().try_for_each(|text| self.text(text, depth + 1))?;
        Ok(word)
    }

    fn command(&mut self, command: Command, depth: usize) -> Result<(), Oversized> {
        if [&command.assignments, &command.words, &command.inputs, &command.outputs].iter().all(|all| all.is_empty()) {
            return Ok(());
        }
        let exported = command.words.iter().filter(|_| command.is("export declare local readonly"));
        for (name, value) in command.assignments.iter().chain(exported).filter_map(|word| assignment(&word.text)) {
            if value.len() <= LONGEST_VARIABLE {
                self.variables.insert(name.to_owned(), value.to_owned());
            }
        }
        self.script.intricate |= command.words.first().is_some_and(|program| !program.is_literal());
        self.script.commands.push(Command { inner: depth > 0, ..command.clone() });
        self.look_inside(&command, depth + 1)
    }

    /// Gathers what a wrapper would run.
    fn look_inside(&mut self, command: &Command, depth: usize) -> Result<(), Oversized> {
        let arguments = command.words.get(1..).unwrap_or_default();
        if command.is_shell() {
            self.script.wraps = true;
            command.operands().try_for_each(|text| self.text(text, depth))?;
        } else if command.is(EVALUATORS) {
            self.script.wraps = true;
            let after_host = command.operands().skip(command.is("ssh").into());
            self.text(&after_host.collect::<Vec<_>>().join(" "), depth)?;
        } else if command.is_interpreter() {
            if command.has_flag("ceEpr", &["eval", "print"]) || command.is("awk gawk") {
                self.script.wraps = true;
                command.arguments().for_each(|code| self.code(code));
            }
            self.script.wraps |= command.operands().next().is_none();
        } else if command.is("find") {
            for run in arguments.split(|word| listed(FIND_RUNNERS, &word.text)).skip(1) {
                self.wrapped(run, command.then, depth)?;
            }
        } else if command.is(WRAPPERS) {
            let mut after_flag = false;
            for (at, Word { text, .. }) in arguments.iter().enumerate() {
                if !text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) && assignment(text).is_none() {
                    self.wrapped(arguments.get(at..).unwrap_or_default(), command.then, depth)?;
                    // After a flag this may have been its value, and the program is still to come.
                    if !after_flag {
                        break;
                    }
                }
                after_flag = text.starts_with('-');
            }
        }
        Ok(())
    }

    fn wrapped(&mut self, words: &[Word], then: Separator, depth: usize) -> Result<(), Oversized> {
        self.script.wraps = true;
        self.spend(words.iter().map(|word| word.text.len() + 1).sum(), depth)?;
        match words.first() {
            Some(line) if line.text.contains(' ') => self.text(&line.text, depth),
            _ => self.command(Command { words: words.to_vec(), then, ..Command::default() }, depth),
        }
    }

    /// Gathers the files and addresses that code in another language names, since the code itself can't be read.
    fn code(&mut self, code: &str) {
        let names = code.split(|c: char| c.is_whitespace() || "'\"`()[]{},;=+".contains(c));
        let telling = names.filter(|name| name.contains(['.', '/']) || name.to_lowercase().contains("env"));
        let words = ["python"].into_iter().chain(telling).map(|text| Word { text: text.into(), ..Word::default() });
        self.script.commands.push(Command { words: words.collect(), inner: true, ..Command::default() });
    }
}

impl Command {
    fn redirect(&mut self, operator: &str, target: Word) {
        let descriptor = operator.ends_with('&') && matches!(target.text.as_bytes(), [b'-' | b'0'..=b'9']);
        if !descriptor && target.text != "/dev/null" {
            if operator == "<" { self.inputs.push(target) } else { self.outputs.push(target) }
        }
    }
}

/// Returns whether a word is the `2` of `2>`.
fn is_descriptor(word: &Token, next: &Token) -> bool {
    matches!(word.to_str().as_bytes(), [b'0'..=b'9'])
        && matches!(next, Token::Operator(operator, _) if operator.starts_with(['<', '>']))
        && word.location().end.index == next.location().start.index
}

fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let name = name.strip_suffix('+').unwrap_or(name);
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    (starts_well && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then_some((name, value))
}
