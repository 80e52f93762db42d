//! `sayso health`, for an image that holds no HTTP client.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::print;
use crate::config::Config;
use crate::wiring::tls;

const DEADLINE: Duration = Duration::from_secs(4);

pub(super) async fn run(config: &Config, ready: bool) -> Result<()> {
    let mut address =
        config.listen.context("there is nothing to ask; under [http] write listen = \"127.0.0.1:9464\" and restart")?;
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    let client = reqwest::Client::builder().tls_backend_preconfigured((*tls()).clone()).no_proxy().timeout(DEADLINE);
    let request = client.build()?.get(format!("http://{address}/{}", if ready { "readyz" } else { "healthz" }));
    let response = request.send().await.with_context(|| format!("no gateway answers on {address}"))?;
    let status = response.status();
    print(response.text().await?.trim_end())?;
    ensure!(status.is_success(), "the gateway answered {status}");
    Ok(())
}
