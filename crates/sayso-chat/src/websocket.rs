//! WebSocket connections, opened by upgrading a request of the HTTP client.
//!
//! A socket therefore uses the same proxies and trusts the same authorities as the platform's API calls.

use reqwest::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;

use crate::http::{Http, describe};

/// The library clears this much before each read, and a frame is usually a few kilobytes.
const READ_BUFFER: usize = 16 * 1024;

/// An open WebSocket.
pub(crate) type WebSocket = WebSocketStream<Upgraded>;

/// Opens a WebSocket. The error is a clause that holds no address, because an address may be a secret.
pub(crate) async fn connect(http: &Http, address: &str) -> Result<WebSocket, String> {
    let url = handshake_url(address, http.api_url()).ok_or("its address is not that of a secure socket")?;
    let key = generate_key();
    let request = http.client().map_err(|error| error.to_string())?.get(url);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key);

    let failed = |error: reqwest::Error| describe(&error.without_url(), &[]);
    let response = request.send().await.map_err(failed)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("the server answered {}", response.status()));
    }
    if response.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err("the server's handshake was wrong".into());
    }
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER);
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await.map_err(failed)?, Role::Client, Some(config)).await)
}

/// Turns a socket's address into an HTTP one. A socket may be unencrypted only where the API is too.
fn handshake_url(address: &str, api_url: &Url) -> Option<Url> {
    let mut url = Url::parse(address).ok()?;
    let scheme = match (url.scheme(), api_url.scheme()) {
        ("wss", _) => "https",
        ("ws", "http") => "http",
        _ => return None,
    };
    url.set_scheme(scheme).ok().map(|()| url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_no_less_secure_than_the_api() {
        let api = Url::parse("https://api.test").unwrap();
        assert_eq!(handshake_url("wss://gateway.test/?v=9", &api).unwrap().as_str(), "https://gateway.test/?v=9");
        for address in ["ws://gateway.test", "https://gateway.test", "gateway.test", ""] {
            assert_eq!(handshake_url(address, &api), None);
        }
    }
}
