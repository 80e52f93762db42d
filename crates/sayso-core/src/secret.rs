//! Tokens and keys.

use std::fmt;

/// A value that must reach no log, error or chat.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// What stands in for a secret in any text that is shown.
pub const MASK: &str = "[secret hidden]";

/// Sayso's own tokens and keys.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<Secret>);

impl Secrets {
    /// Local model servers take keys such as `none`, and hiding those would garble ordinary words.
    const SHORTEST: usize = 8;

    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut secrets: Vec<_> = secrets.into_iter().filter(|secret| secret.0.len() >= Self::SHORTEST).collect();
        // Hiding a secret that is part of a longer one would leave the rest of that one showing.
        secrets.sort_by(|Secret(a), Secret(b)| (b.len(), b).cmp(&(a.len(), a)));
        secrets.dedup();
        Self(secrets)
    }

    pub fn include(&mut self, others: &Self) {
        *self = Self::new(self.0.iter().chain(&others.0).cloned());
    }

    pub fn hide(&self, mut text: String) -> String {
        for Secret(secret) in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let mut secrets = Secrets::new(["none", "deploy-bot"].map(Secret::new));
        secrets.include(&Secrets::new([Secret::new("deploy-bot:hunter2")]));
        assert_eq!(secrets.hide("none of deploy-bot:hunter2".into()), format!("none of {MASK}"));
    }
}
