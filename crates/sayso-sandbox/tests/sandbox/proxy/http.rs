//! What the HTTP proxy lets through.

use std::sync::atomic::Ordering;

use hyper::{Method, Response};
use sayso_core::host::HostName;
use sayso_core::proxy::Access;
use sayso_core::secret::Secret;
use sayso_sandbox::proxy::HostRules;

use super::support::{LOOPBACK, Proxied, Site, send};

fn site_host() -> HostName {
    "127.0.0.1".parse().unwrap()
}

#[tokio::test]
async fn reads_go_through_on_one_connection_to_the_host() {
    for scheme in ["http", "https"] {
        let (site, proxied) = (Site::page(scheme).await, Proxied::start(LOOPBACK).await);
        let _open = proxied.open(HostRules::default());
        for _ in 0..3 {
            let request = proxied.client.get(format!("{}/@a%2fb?c=d", site.url)).header("host", "other.example");
            assert_eq!(send(request).await, (200, "the page".into()));
        }
        assert_eq!(proxied.client.head(&site.url).send().await.unwrap().headers()["content-length"], "8");
        assert_eq!(site.requests.lock()[0].uri(), "/@a%2fb?c=d");
        assert!(site.url.ends_with(site.headers("host")[0].as_ref().unwrap()));
        assert_eq!(site.connections.load(Ordering::Relaxed), 1);
    }
}

#[tokio::test]
async fn anything_but_a_plain_read_is_a_send() {
    let (site, proxied) = (Site::page("https").await, Proxied::start(LOOPBACK).await);
    let _open = proxied.open(HostRules::default());
    let (client, url) = (&proxied.client, &site.url);
    let fetch = || {
        client.post(format!("{url}/git-upload-pack")).header("content-type", "application/x-git-upload-pack-request")
    };
    for request in [
        client.post(url).body("prices"),
        client.delete(url),
        client.get(url).body("prices"),
        client.get(url).header("X-HTTP-Method-Override", "DELETE"),
        client.get(format!("{url}/info/refs?service=git-receive-pack")),
        fetch().body("000aprices"),
        fetch().header("content-encoding", "br").body("0009done\n"),
    ] {
        assert_eq!(send(request).await, (403, "Sayso refused this request: sending needs approval\n".into()));
    }
    assert_eq!(site.connections.load(Ordering::Relaxed), 0);
    *proxied.gate.allowed.lock() = Access::Send;
    let upload = vec![7; 3 << 20];
    assert_eq!(send(client.put(url).body(upload.clone())).await.0, 200);
    assert!(site.requests.lock()[0].body() == &upload);
}

#[tokio::test]
async fn a_private_address_is_refused_unasked_or_once_its_name_resolves() {
    let (site, proxied) = (Site::page("https").await, Proxied::start("127.0.0.2/32").await);
    let _open = proxied.open(HostRules::default());
    for (url, asked) in [(site.url.clone(), 0), (site.url.replace("127.0.0.1", "localhost"), 1)] {
        let (status, reason) = send(proxied.client.get(url)).await;
        assert!(status == 403 && reason.contains("is not a public address"), "{reason}");
        assert_eq!(proxied.gate.asked.lock().len(), asked);
    }
    assert_eq!((proxied.gate.blocked.lock().len(), site.connections.load(Ordering::Relaxed)), (2, 0));
}

#[tokio::test]
async fn no_rule_opens_the_provider_or_a_send_to_the_forge() {
    let (site, proxied) = (Site::page("https").await, Proxied::start(LOOPBACK).await);
    *proxied.gate.allowed.lock() = Access::Send;
    let _open = proxied.open(HostRules { providers: vec![site_host()], ..HostRules::default() });
    assert!(send(proxied.client.get(&site.url)).await.1.contains("the model's provider"));
    let proxied = Proxied::start(LOOPBACK).await;
    *proxied.gate.allowed.lock() = Access::Send;
    let _open = proxied.open(HostRules { forges: vec![site_host()], ..HostRules::default() });
    assert!(send(proxied.client.post(&site.url).body("x")).await.1.contains("open_pull_request"));
    assert!(proxied.gate.asked.lock().is_empty() && site.requests.lock().is_empty());
    assert_eq!(send(proxied.client.get(&site.url)).await.0, 200);
}

#[tokio::test]
async fn a_token_goes_to_its_own_host_over_tls_and_is_never_echoed() {
    let (secure, plain, proxied) =
        (Site::page("https").await, Site::page("http").await, Proxied::start(LOOPBACK).await);
    *proxied.gate.allowed.lock() = Access::Send;
    let _open =
        proxied.open(HostRules { tokens: [(site_host(), Secret::new("t0ken"))].into(), ..HostRules::default() });
    for url in [&secure.url, &plain.url, &secure.url.replace("127.0.0.1", "localhost")] {
        assert_eq!(send(proxied.client.get(url)).await.0, 200);
    }
    assert_eq!(send(proxied.client.request(Method::TRACE, &secure.url)).await.0, 400);
    assert_eq!(secure.headers("authorization"), [Some("Bearer t0ken".into()), None]);
    assert_eq!(plain.headers("authorization"), [None]);
}

#[tokio::test]
async fn a_redirect_is_left_to_the_client() {
    let target = Site::page("http").await;
    let location = target.url.clone();
    let redirect = move |_: &_| Response::builder().status(302).header("location", &location).body("".into()).unwrap();
    let (site, proxied) = (Site::start("https", redirect).await, Proxied::start(LOOPBACK).await);
    let _open = proxied.open(HostRules::default());
    assert_eq!(send(proxied.client.get(&site.url)).await.0, 302);
    assert!(target.requests.lock().is_empty());
}

#[tokio::test]
async fn the_end_of_a_turn_cuts_a_held_request_and_closes_the_proxy() {
    let (site, proxied) = (Site::page("https").await, Proxied::start(LOOPBACK).await);
    let open = proxied.open(HostRules::default());
    proxied.gate.answers.forget_permits(1);
    let held = tokio::spawn(proxied.client.get(&site.url).send());
    proxied.gate.waiting.notified().await;
    drop(open);
    proxied.gate.answers.add_permits(1);
    assert!(held.await.unwrap().is_err());
    assert!(send(proxied.client.get(&site.url)).await.1.contains("exits are closed"));
    assert!(site.requests.lock().is_empty());
}

#[tokio::test]
async fn an_earlier_turn_cannot_close_a_later_one() {
    let (site, proxied) = (Site::page("http").await, Proxied::start(LOOPBACK).await);
    let (earlier, _later) = (proxied.open(HostRules::default()), proxied.open(HostRules::default()));
    drop(earlier);
    assert_eq!(send(proxied.client.get(&site.url)).await.0, 200);
}
