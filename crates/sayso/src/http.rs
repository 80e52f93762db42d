//! `/healthz`, `/readyz`, `/metrics` and the console.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use sayso_core::adapter::Health;
use sayso_gateway::Gateway;
use tokio::net::TcpListener;
use tracing::{error, info};

use crate::config::Config;
use crate::doctor_process::DoctorProcess;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Config {
    /// Builds all that is served on `[http] listen`. While the console is off, its paths answer 404.
    pub fn routes(&self, gateway: Gateway) -> Result<Router> {
        let console = sayso_web::Console::new(gateway.clone(), Arc::new(DoctorProcess::new(self)?));
        let routes =
            Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics));
        Ok(routes.with_state(gateway).fallback_service(sayso_web::router(console)))
    }
}

/// Serves the routes in the background if there is an address for them, and returns once it is listening.
pub(crate) async fn serve(config: &Config, gateway: &Gateway) -> Result<()> {
    let Some(address) = config.listen else { return Ok(()) };
    let asker = if config.settings.console.is_some() { "[http] listen or [console] url" } else { "[http] listen" };
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("could not listen on {address}, as {asker} asks"))?;
    info!("serving /healthz, /readyz and /metrics on {}", listener.local_addr()?);
    if let Some(url) = &config.settings.console {
        info!("the console is at {url}; `sayso console` prints a link to sign in");
    }
    // Without this, the body of a page or an event may wait for the acknowledgement of what went before.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, config.routes(gateway.clone())?).into_future());
    Ok(())
}

/// Answers 200 only if every platform is delivering and the store takes work.
async fn ready(State(gateway): State<Gateway>) -> (StatusCode, String) {
    let (store_fault, platforms) = (gateway.store_fault().await, gateway.health());
    let is_ready = store_fault.is_none() && platforms.iter().all(|(_, health)| *health == Some(Health::Delivering));
    let lines = platforms.iter().map(|(platform, health)| match health {
        None => format!("{platform}: connecting\n"),
        Some(Health::Delivering) => format!("{platform}: delivering\n"),
        Some(Health::Down(fault)) => format!("{platform}: {fault}\n"),
    });
    let body = store_fault.map(|fault| format!("store: {fault}\n")).into_iter().chain(lines).collect();
    (if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, body)
}

async fn metrics(State(gateway): State<Gateway>) -> Response {
    match gateway.metrics().await {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(cause) => {
            error!("could not gather metrics: {cause}");
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        }
    }
}
