//! Real programs download through the proxy over TLS, with reads alone allowed.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bytes::Bytes;
use hyper::{Request, Response};
use reqwest::Body;
use sayso_sandbox::proxy::HostRules;
use tempfile::TempDir;

use super::support::{LOOPBACK, Proxied, Site};

/// Serves the files of a folder, and git's smart protocol for the repository `repo` in it.
fn serve(root: &Path, request: &Request<Bytes>) -> Response<Body> {
    let path = request.uri().path().trim_start_matches('/');
    let (kind, options): (_, &[_]) = match path {
        "repo/info/refs" => ("advertisement", &["--advertise-refs"]),
        "repo/git-upload-pack" => ("result", &[]),
        _ => {
            return match std::fs::read(root.join(path)) {
                Ok(content) => Response::new(content.into()),
                Err(_) => Response::builder().status(404).body("".into()).unwrap(),
            };
        }
    };
    let mut input = request.body().to_vec();
    if request.headers().contains_key("content-encoding") {
        input.clear();
        flate2::read::GzDecoder::new(&request.body()[..]).read_to_end(&mut input).unwrap();
    }
    let mut git = std::process::Command::new("git");
    git.args(["upload-pack", "--stateless-rpc"]).args(options).arg(root.join("repo")).env("GIT_PROTOCOL", "version=2");
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&input).unwrap();
    let response = Response::builder().header("content-type", format!("application/x-git-upload-pack-{kind}"));
    response.body(git.wait_with_output().unwrap().stdout.into()).unwrap()
}

/// Runs a script in the folder that a site serves, and returns what it printed.
async fn run(script: &str) -> (String, Site) {
    let (folder, proxied) = (TempDir::new().unwrap(), Proxied::start(LOOPBACK).await);
    let (root, authority): (PathBuf, _) = (folder.path().into(), folder.path().join("authority.pem"));
    let site = Site::start("https", move |request| serve(&root, request)).await;
    let _open = proxied.open(HostRules::default());
    std::fs::write(&authority, &proxied.certificate).unwrap();
    let trust = ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "npm_config_cafile", "PIP_CERT", "CARGO_HTTP_CAINFO"];
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder).env_clear().envs(trust.map(|name| (name, &authority)));
    shell.env("PATH", std::env::var("PATH").unwrap()).env("HOME", folder.path()).env("CARGO", env!("CARGO"));
    shell.envs(std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_") || name.starts_with("PYENV_")));
    let output = shell.env("https_proxy", &proxied.url).env("SITE", &site.url).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(proxied.gate.asked.lock().len().min(1), 1, "the program went round the proxy");
    (String::from_utf8(output.stdout).unwrap(), site)
}

#[tokio::test]
async fn curl_downloads_a_large_file_and_shows_why_a_send_is_refused() {
    let (output, _) =
        run("head -c 20000000 /dev/urandom > big; curl -sS $SITE/big | cmp - big; curl -sS -d x $SITE").await;
    assert_eq!(output, "Sayso refused this request: sending needs approval\n");
}

#[tokio::test]
async fn git_clones_with_a_compressed_request_and_cannot_push() {
    let (output, site) = run("git init -q repo; cd repo
        for n in $(seq 30); do git -c user.name=a -c user.email=a@example.com commit -qm $n --allow-empty; git branch b$n; done
        git clone -q $SITE/repo ../copy; git clone -q --depth 1 $SITE/repo ../shallow
        cd ../copy; git log -1 --format=%s; git push origin HEAD:new 2>&1 || true")
    .await;
    assert!(output.starts_with("30\nremote: Sayso refused this request: sending needs approval"), "{output}");
    assert!(site.headers("content-encoding").contains(&Some("gzip".into())));
}

#[tokio::test]
async fn cargo_fetches_from_a_registry() {
    let (output, _) = run(r#"mkdir -p oats-1.0.0/src oa/ts app/src app/.cargo; touch oats-1.0.0/src/lib.rs app/src/lib.rs
        printf '[package]\nname="oats"\nversion="1.0.0"\n' > oats-1.0.0/Cargo.toml; tar czf oats.crate oats-1.0.0
        echo "{\"dl\":\"$SITE/{crate}.crate\"}" > config.json
        printf '{"name":"oats","vers":"1.0.0","deps":[],"features":{},"cksum":"%s"}' $(sha256sum < oats.crate | cut -c-64) > oa/ts/oats
        printf '[package]\nname="app"\n[dependencies]\noats={version="1",registry="site"}\n' > app/Cargo.toml
        cd app; RUSTC=$(dirname $CARGO)/rustc CARGO_REGISTRIES_SITE_INDEX=sparse+$SITE/ $CARGO fetch; ls ~/.cargo/registry/cache/*"#)
    .await;
    assert_eq!(output, "oats-1.0.0.crate\n");
}

#[tokio::test]
#[ignore = "needs npm"]
async fn npm_installs_from_a_registry() {
    let (output, _) = run(r#"mkdir package app; echo '{"name":"oats","version":"1.0.0"}' > package/package.json; tar czf oats.tgz package
        printf '{"name":"oats","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"oats","version":"1.0.0","dist":{"tarball":"%s"}}}}' $SITE/oats.tgz > oats
        cd app; echo {} > package.json; npm install --registry $SITE --fetch-retries 0 --no-audit --no-update-notifier oats >&2; ls node_modules"#)
    .await;
    assert_eq!(output, "oats\n");
}

#[tokio::test]
#[ignore = "needs pip"]
async fn pip_downloads_a_wheel() {
    let (output, _) = run(r#"mkdir oats-1.0.dist-info
        printf 'Metadata-Version: 2.1\nName: oats\nVersion: 1.0\n' > oats-1.0.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nTag: py3-none-any\n' > oats-1.0.dist-info/WHEEL
        python3 -m zipfile -c oats-1.0-py3-none-any.whl oats-1.0.dist-info
        python3 -m pip download --no-index --disable-pip-version-check -d got $SITE/oats-1.0-py3-none-any.whl >&2; ls got"#)
    .await;
    assert_eq!(output, "oats-1.0-py3-none-any.whl\n");
}
