//! Checking a project's token on its forge, for `sayso doctor`.

use sayso_core::adapter::{Fault, Finding};
use sayso_core::forge::repository::Repository;
use sayso_core::forge::{ForgeError, MissingRight};

/// Names each right that the token lacks. It changes nothing on the forge.
pub(super) async fn diagnose(repository: &dyn Repository) -> Vec<Finding> {
    let Some(forge) = repository.forge() else {
        return vec![Finding::Ok { detail: "There is no forge, so proposals are published as branches only.".into() }];
    };
    let lacks = |MissingRight { right, needed_to }| {
        Finding::Error(Fault::new(
            format!("The forge's token can't {needed_to}."),
            format!("Give it this right: {right}."),
        ))
    };
    match forge.missing_rights().await {
        Ok(missing) if missing.is_empty() => {
            vec![Finding::Ok { detail: "The forge's token has the rights that it needs.".into() }]
        }
        Ok(missing) => missing.into_iter().map(lacks).collect(),
        Err(error) => {
            let fix = match error {
                ForgeError::Denied(_) | ForgeError::NotFound(_) => {
                    "Check that `token_env` names a live token for this repository."
                }
                _ => "Check `forge` and `api_url`.",
            };
            vec![Finding::Error(Fault::new(format!("The forge could not be asked: {error}."), fix))]
        }
    }
}
