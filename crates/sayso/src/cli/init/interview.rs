//! Questions on a terminal. Without one, each takes its default, or fails saying what to pass.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::{Result, bail, ensure};
use dialoguer::console::Term;
use dialoguer::{Confirm, Input, MultiSelect, Password, Select};
use sayso_core::adapter::Finding;
use sayso_core::literal;
use sayso_core::secret::Secret;

use super::draft::Draft;
use crate::cli::doctor::{describe, is_error};
use crate::environment::Environment;

const MENU_ROWS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interview {
    Live,
    Scripted,
}

/// A variable that holds a secret, and what to call it when asking.
pub(super) type Token = (&'static str, &'static str);

impl Interview {
    pub(super) fn new(no_input: bool) -> Self {
        if !no_input && stdin().is_terminal() && stderr().is_terminal() { Self::Live } else { Self::Scripted }
    }

    pub(super) fn close(self) {
        if self == Self::Live {
            let _terminal_is_gone = Term::stderr().show_cursor();
        }
    }

    pub(super) fn confirm(self, question: &str, default: bool) -> Result<bool> {
        match self {
            Self::Live => {
                Ok(Confirm::new().with_prompt(question).default(default).wait_for_newline(true).interact()?)
            }
            Self::Scripted => Ok(default),
        }
    }

    /// None if there is no default to take.
    pub(super) fn choose<T>(
        self,
        question: &str,
        choices: Vec<(T, String)>,
        default: Option<usize>,
    ) -> Result<Option<T>> {
        let index = match self {
            Self::Live if !choices.is_empty() => {
                let menu =
                    Select::new().with_prompt(question).items(choices.iter().map(|(_, label)| literal::name(label)));
                Some(menu.default(default.unwrap_or(0)).max_length(MENU_ROWS).interact()?)
            }
            _ => default,
        };
        Ok(index.and_then(|index| choices.into_iter().nth(index)).map(|(choice, _)| choice))
    }

    /// Each choice comes with whether it is ticked to begin with.
    pub(super) fn tick<T: ToString + Copy>(self, question: &str, choices: &[(T, bool)]) -> Result<Vec<T>> {
        let ticked = choices.iter().filter(|(_, is_ticked)| *is_ticked).map(|(choice, _)| *choice);
        if self == Self::Scripted {
            return Ok(ticked.collect());
        }
        loop {
            let indices = MultiSelect::new().with_prompt(question).items_checked(choices.iter().copied()).interact()?;
            // Enter on a choice looks as if it would pick it.
            if !indices.is_empty() || self.confirm("Nothing is ticked. Go on with only the terminal chat?", false)? {
                return Ok(indices.into_iter().filter_map(|index| Some(choices.get(index)?.0)).collect());
            }
        }
    }

    pub(super) fn read<T>(self, question: &str, flag: &str, parse: fn(&str) -> Result<T, String>) -> Result<T> {
        ensure!(self == Self::Live, "nothing was written, as {flag} is needed");
        loop {
            match parse(Input::<String>::new().with_prompt(question).interact_text()?.trim()) {
                Ok(value) => return Ok(value),
                Err(cause) => eprintln!("{cause}"),
            }
        }
    }

    /// Takes a token that is set already, or else asks for one.
    pub(super) fn token(self, draft: &mut Draft, token @ (name, _): Token, is_needed: bool) -> Result<()> {
        match draft.token(name)? {
            Some(known) if self.confirm(&format!("Use the {name} that is set already?"), true)? => {
                draft.keep(name, known)
            }
            _ if self == Self::Live => Self::type_token(draft, token, is_needed)?,
            _ => ensure!(!is_needed, "nothing was written, as {name} is not set in the environment or in .env"),
        }
        Ok(())
    }

    fn type_token(draft: &mut Draft, (name, label): Token, is_needed: bool) -> Result<()> {
        let clean = |typed: &str| Environment::from_iter([(name, typed)]).token(name);
        let prompt = Password::new().with_prompt(label).with_mask('*').allow_empty_password(!is_needed);
        let typed = prompt.validate_with(|typed: &String| clean(typed).map(drop)).interact()?;
        let token: Option<Secret> = clean(&typed)?;
        token.into_iter().for_each(|token| draft.keep(name, token));
        Ok(())
    }

    /// Shows what a check finds, and repeats it until it passes or is waived. A script stops at an error.
    pub(super) async fn insist(
        self,
        draft: &mut Draft,
        tokens: &[Token],
        mut check: impl AsyncFnMut(&Draft) -> Result<Vec<Finding>>,
    ) -> Result<()> {
        #[derive(Clone, Copy)]
        enum Next {
            Retype(Token),
            Recheck,
            Waive,
        }
        loop {
            let findings = check(draft).await?;
            findings.iter().for_each(|finding| eprintln!("{}", describe(finding)));
            if !findings.iter().any(is_error) {
                return Ok(());
            }
            let retype = tokens.iter().map(|token| (Next::Retype(*token), format!("Enter {} again", token.0)));
            let others = [(Next::Recheck, "Check again".into()), (Next::Waive, "Carry on, and fix it later".into())];
            match self.choose("Next", retype.chain(others).collect(), None)? {
                Some(Next::Retype(token)) => Self::type_token(draft, token, true)?,
                Some(Next::Recheck) => {}
                Some(Next::Waive) => return Ok(()),
                None => bail!("nothing was written, as a check failed"),
            }
        }
    }
}
