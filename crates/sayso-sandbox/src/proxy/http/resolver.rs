//! Name resolution that yields only addresses which may be dialled.

use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use sayso_core::address::AddressPolicy;

/// Checks the very addresses that the client then dials, so that a name cannot change its answer in between.
pub(super) struct CheckedResolver(pub Arc<AddressPolicy>);

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0.clone();
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            for address in &addresses {
                policy.check_resolved(name.as_str(), address.ip())?;
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
