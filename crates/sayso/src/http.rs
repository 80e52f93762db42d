//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use sayso_core::adapter::Health;
use sayso_gateway::Gateway;
use tokio::net::TcpListener;
use tracing::{error, info};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves the endpoints in the background, and returns once it is listening.
pub(crate) async fn serve(address: SocketAddr, gateway: Gateway) -> Result<()> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("could not listen on {address}, as [http] listen asks"))?;
    info!("serving /healthz, /readyz and /metrics on {}", listener.local_addr()?);
    let routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics));
    tokio::spawn(axum::serve(listener, routes.with_state(gateway)).into_future());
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
