//! Decides one request of the HTTP proxy, and passes it on.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONNECTION, HeaderMap, HeaderValue, UPGRADE};
use hyper::{Method, Request, Response, Uri};
use reqwest::{Body, Client};
use sayso_core::address::{AddressPolicy, Blocked};
use sayso_core::agent::Refusal;
use sayso_core::error::root_cause;
use sayso_core::host::{HostName, HostNameError};
use sayso_core::proxy::Access;
use url::Url;

use super::gate::GateHandle;
use super::rejection::Rejection;
use super::{HostRules, access};
use crate::proxy::server::CLOSED;

/// Headers that concern one connection only. `Host` is set anew, so that a request cannot name a second host.
const HOP_HEADERS: &str = "connection keep-alive proxy-connection proxy-authorization proxy-authenticate te trailer \
    transfer-encoding upgrade http2-settings expect alt-svc host x-forwarded-host";

/// What one turn may reach.
pub(super) struct Turn {
    pub rules: HostRules,
    pub gate: GateHandle,
}

/// Whether the host is reached over TLS.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    Http,
    Https,
}

impl Scheme {
    pub(super) fn of(uri: &Uri) -> Result<Self, Rejection> {
        match uri.scheme_str() {
            Some("http") => Ok(Self::Http),
            Some("https") => Ok(Self::Https),
            _ => Err(Rejection::Invalid("only http and https addresses can be reached".into())),
        }
    }
}

/// The host and port that a client asked the proxy for.
pub(super) struct Destination {
    pub host: HostName,
    port: Option<u16>,
}

impl Destination {
    pub(super) fn of(uri: &Uri) -> Result<Self, Rejection> {
        let host = uri.host().ok_or_else(|| Rejection::Invalid("this is a proxy, so name a whole address".into()))?;
        let host = host.parse().map_err(|error: HostNameError| Rejection::Invalid(error.to_string()))?;
        Ok(Self { host, port: uri.port_u16() })
    }

    /// Builds the address from the checked host, and takes only the path and the query from the request.
    fn url(&self, scheme: Scheme, uri: &Uri) -> Result<Url, Rejection> {
        let scheme = if scheme == Scheme::Https { "https" } else { "http" };
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        let root = Url::parse(&format!("{scheme}://{}{port}", self.host));
        let mut url = root.map_err(|error| Rejection::Invalid(error.to_string()))?;
        url.set_path(uri.path());
        url.set_query(uri.query());
        Ok(url)
    }
}

/// Answers the requests of one connection.
pub(super) struct Forwarder {
    pub client: Client,
    pub addresses: Arc<AddressPolicy>,
    pub turn: Option<Arc<Turn>>,
}

impl Forwarder {
    pub(super) async fn answer(&self, scheme: Scheme, to: &Destination, request: Request<Incoming>) -> Response<Body> {
        self.forward(scheme, to, request).await.unwrap_or_else(Rejection::into_response)
    }

    async fn forward(
        &self,
        scheme: Scheme,
        to: &Destination,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Rejection> {
        let Turn { rules, gate } = self.turn.as_deref().ok_or_else(|| Rejection::Refused(CLOSED.into()))?;
        let (host, (head, body)) = (&to.host, request.into_parts());
        // TRACE would echo a host's token back into the sandbox.
        if ["TRACE", "TRACK", Method::CONNECT.as_str()]
            .iter()
            .any(|name| head.method.as_str().eq_ignore_ascii_case(name))
        {
            return Err(Rejection::Invalid(format!("the method {} is not supported", head.method)));
        }
        if head.headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            return Err(Rejection::Invalid("WebSockets are not supported".into()));
        }
        let url = to.url(scheme, &head.uri)?;
        let (access, body) = access::classify(&head, body).await?;
        let block = |reason: String| {
            gate.blocked(host, access, &Refusal(reason.clone()));
            Rejection::Refused(reason)
        };
        self.addresses.check_url(&url).map_err(|blocked| block(blocked.to_string()))?;
        check_rules(rules, host, access).map_err(block)?;
        gate.permit(host, access).await.map_err(|Refusal(reason)| Rejection::Refused(reason))?;

        let mut request = reqwest::Request::new(head.method, url);
        *request.headers_mut() = without_hop_headers(head.headers);
        *request.body_mut() = body;
        if let Some(token) = rules.tokens.get(host).filter(|_| scheme == Scheme::Https) {
            let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose().trim())).map_err(|_| {
                Rejection::Invalid(format!("the token for {host} has characters that no header can hold"))
            })?;
            value.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        let answer = self.client.execute(request).await.map_err(|error| {
            let error = error.without_url();
            match root_cause(&error).downcast_ref::<Blocked>() {
                Some(blocked) => block(blocked.to_string()),
                None => Rejection::Unreachable(format!("{host}: {}", root_cause(&error))),
            }
        })?;
        let (head, body) = Response::<Body>::from(answer).into_parts();
        let mut response = Response::new(body);
        *response.status_mut() = head.status;
        *response.headers_mut() = without_hop_headers(head.headers);
        Ok(response)
    }
}

fn check_rules(rules: &HostRules, host: &HostName, access: Access) -> Result<(), String> {
    let is_among = |hosts: &[HostName]| hosts.iter().any(|parent| host.is_within(parent));
    if is_among(&rules.providers) {
        Err(format!("{host} is the model's provider, which is reached only through the gateway"))
    } else if access == Access::Send && is_among(&rules.forges) {
        Err(format!("nothing may be sent to the forge, {host}: use `git push origin` and the tool `open_pull_request`"))
    } else {
        Ok(())
    }
}

fn without_hop_headers(mut headers: HeaderMap) -> HeaderMap {
    let listed: Vec<_> = headers.get_all(CONNECTION).iter().cloned().collect();
    let listed = listed.iter().filter_map(|names| names.to_str().ok()).flat_map(|names| names.split(','));
    for name in listed.chain(HOP_HEADERS.split(' ')) {
        headers.remove(name.trim());
    }
    headers
}
