//! Git's names, checked so that none can be taken for an option or a revision expression.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The text is not a name that git accepts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct NameError {
    text: String,
    expected: &'static str,
}

macro_rules! checked_name {
    ($(#[$doc:meta])* $name:ident, $is_valid:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(text: String) -> Result<Self, NameError> {
                text.parse()
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                let name = Some(text.trim_ascii()).filter(|name| $is_valid(name));
                name.map(|name| Self(name.into())).ok_or_else(|| NameError { text: text.into(), expected: $expected })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_name!(
    /// A branch's short name, such as `main`.
    BranchName, is_branch, "a valid name for a branch"
);
checked_name!(
    /// A commit's full id, in hex. Format it with `{:.7}` for the short form.
    CommitId, is_commit, "a full commit id"
);

/// Follows the rules of `git check-ref-format --branch`.
fn is_branch(name: &str) -> bool {
    !matches!(name, "@" | "HEAD")
        && !name.starts_with('-')
        && !name.ends_with('.')
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"))
}

fn is_commit(id: &str) -> bool {
    matches!(id.len(), 40 | 64) && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_revision_expressions_are_not_names() {
        for text in ["", "--force", "a..b", "a b", "a:b", "main^", "a/", "a/.b", "a.lock", "HEAD", "a@{1}", "a\nb"] {
            assert!(text.parse::<BranchName>().is_err(), "{text}");
        }
        assert_eq!(" sayso/größe-1.2 ".parse::<BranchName>().unwrap().as_str(), "sayso/größe-1.2");
        assert!(serde_json::from_str::<CommitId>("\"--all\"").is_err());
        assert_eq!(format!("{:.7}", "ab".repeat(20).parse::<CommitId>().unwrap()), "abababa");
    }
}
