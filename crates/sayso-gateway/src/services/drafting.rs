//! Asks the judge to draft the words of a rule.

use sayso_core::judge::Fitness;
use sayso_core::request::Request;
use sayso_core::suggestion::drafted_words;
use tracing::warn;

use super::{Purpose, Services};
use crate::settings::DAY;

impl Services {
    /// Returns words that cover these approved requests, if a fit judge gives any. No write step may be open meanwhile.
    pub(crate) async fn draft_rule(&self, approved: &[Request]) -> Option<String> {
        let judge = self.judge().filter(|_| !approved.is_empty())?;
        if self.examine(DAY).await != Some(Ok(Fitness::Fit)) {
            return None;
        }
        let contents: Vec<_> = approved.iter().map(|request| request.input.user_message.content.clone()).collect();
        let answer = judge.draft_rule(&contents, &self.meter(Purpose::Judge, None)).await;
        let answer = answer.inspect_err(|error| warn!("the judge drafted no rule: {error}")).ok()?;
        drafted_words(&self.settings().secrets.hide(answer))
    }
}
