//! `/console`, which gives a sign-in link or ends the caller's logins.

use sayso_store::Result;

use super::caller::{Answer, Caller};
use crate::admin::logins;
use crate::step::Step;
use crate::wording;

/// Runs `/console` with the words that follow it.
pub(super) async fn run(step: &mut Step, caller: &Caller, arguments: &str) -> Result<Answer> {
    let word: String = arguments.chars().filter(|letter| letter.is_alphanumeric()).collect();
    Ok(match word.to_lowercase().as_str() {
        "" | "login" | "signin" => match logins::new_link(step, &caller.actor()).await {
            Ok(link) => Answer::private(wording::console::link(&link)),
            Err(error) => Answer::public(error.into_rejection()?.describe()),
        },
        "logout" | "signout" => {
            logins::end_all(step, &caller.speaker.origin.account()).await?;
            Answer::public(wording::console::signed_out())
        }
        _ => Answer::public(wording::console::usage()),
    })
}
