//! The link that sends a claim code with one tap, on the platforms that have one.

use std::time::Duration;

use sayso_core::claim::ClaimCode;
use tokio::time::timeout;

use crate::config::Config;

/// The code works without its link, so a platform that is slow to name the bot is not waited for.
const DEADLINE: Duration = Duration::from_secs(3);

/// Prints each link on standard error. The future borrows nothing, so it can run beside a gateway.
pub(super) fn print(config: &Config, code: &ClaimCode) -> impl Future<Output = ()> + use<> {
    let adapters: Vec<_> = config.connections.iter().map(|connection| connection.adapter()).collect();
    let code = code.clone();
    async move {
        for adapter in adapters {
            if let Ok(Some(link)) = timeout(DEADLINE, adapter.claim_link(&code)).await {
                eprintln!("This link sends the code for you: {link}");
            }
        }
    }
}
