//! Proxy variables. `source.test` exists only behind the proxies that these tests start.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairplay_tests::{Installation, Localnet};
use serde_json::{Value, json};

use super::openssl::Certificate;
use super::receiver::Receiver;
use super::wire::{Request, port_of, reply, serve, splice};
use super::{finding, initialized, variables};

const LOGIN: &str = "tunneller:hunter2";
const BASIC_LOGIN: &str = "Basic dHVubmVsbGVyOmh1bnRlcjI=";

/// An HTTP proxy that wants [`LOGIN`], and takes `source.test` for this machine.
fn http_proxy(mut client: TcpStream) -> io::Result<()> {
    let mut request = Request::read(&client)?;
    if request.header("proxy-authorization") != Some(BASIC_LOGIN) {
        return reply(client, 407, "");
    }
    let target = request.target.trim_start_matches("http://").to_owned();
    assert!(target.starts_with("source.test:"), "{target}");
    if request.method == "CONNECT" {
        client.write_all(b"HTTP/1.1 200 \r\n\r\n")?;
        return splice(client, port_of(&target));
    }
    request.target = target[target.find('/').unwrap()..].into();
    request.forward(port_of(&target), client)
}

/// A SOCKS5 proxy that, like Tor, is to be given the name and not an address.
fn socks_proxy(mut client: TcpStream) -> io::Result<()> {
    let mut expect = |bytes: &[u8], answer: &[u8]| {
        let mut found = vec![0; bytes.len()];
        client.read_exact(&mut found)?;
        if found == bytes { client.write_all(answer) } else { Err(io::ErrorKind::Other.into()) }
    };
    expect(&[5, 1, 0], &[5, 0])?;
    expect(b"\x05\x01\x00\x03\x0bsource.test", &[])?;
    let mut port = [0; 2];
    client.read_exact(&mut port)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    splice(client, u16::from_be_bytes(port))
}

/// Names every server as `rename` says, and gives a URL for `audit` to download.
fn rename_servers(
    site: &mut Installation,
    net: &Localnet,
    rename: impl Fn(&str) -> String,
) -> String {
    let esplora = rename(net.info["esplora"][0].as_str().unwrap());
    site.set("bitcoin.sources", json!([{"kind": "esplora", "url": esplora}]));
    site.set("stacks.nodes", [rename(net.info["stacks"][0].as_str().unwrap())]);
    site.set("webhook.url", rename(&Receiver::start(0).url));
    format!("{esplora}/no-receipt")
}

fn behind_a_proxy(url: &str) -> String {
    url.replace("127.0.0.1", "source.test")
}

/// What `doctor` says of the source, the node and the webhook.
fn findings(site: &Installation) -> [Value; 3] {
    let report = site.run(&["--json", "doctor", "--send-test-alert"]).json();
    ["bitcoin", "stacks", "webhook"].map(|check| finding(&report, check).clone())
}

#[track_caller]
fn assert_all_reached(site: &Installation, download: &str) {
    site.run(&["seed"]).expect(0);
    site.run(&["audit", "receipt", download]).says("HTTP 404");
    for found in findings(site) {
        assert_eq!(found["verdict"], "ok", "{found}");
    }
}

#[test]
fn this_machine_is_never_reached_through_a_proxy() {
    let (net, mut site) = initialized();
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let port = serve(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    let proxy = format!("http://127.0.0.1:{port}");
    site.env = variables(&[("HTTP_PROXY", &proxy), ("ALL_PROXY", &proxy)]);
    let download = rename_servers(&mut site, &net, str::to_owned);
    assert_all_reached(&site, &download);

    let daemon = site.start();
    site.set("http.listen", daemon.url.trim_start_matches("http://"));
    site.run(&["health"]).expect(0);
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[test]
fn every_server_is_reached_through_an_http_or_socks_proxy() {
    let (net, mut site) = initialized();
    let http = format!("http://{LOGIN}@127.0.0.1:{}", serve(http_proxy));
    let socks = format!("socks5h://127.0.0.1:{}", serve(socks_proxy));
    let download = rename_servers(&mut site, &net, behind_a_proxy);
    for variable in [("ALL_PROXY", &*socks), ("http_proxy", &http)] {
        site.env = variables(&[variable]);
        assert_all_reached(&site, &download);
    }

    let certificate = Certificate::self_signed("-subj /CN=source.test");
    let download = rename_servers(&mut site, &net, |url| {
        let port = port_of(url);
        let front = format!("https://source.test:{}", certificate.in_front_of(port));
        url.replace(&format!("http://127.0.0.1:{port}"), &front)
    });
    for variable in [("all_proxy", &*socks), ("HTTPS_PROXY", &http)] {
        site.env = variables(&[variable, ("SSL_CERT_FILE", &certificate.path())]);
        assert_all_reached(&site, &download);
        // What comes through a tunnel is the server's own answer.
        let refusal = site.run(&["audit", "receipt", &download]);
        assert!(!refusal.stderr.contains("proxy"), "{refusal:?}");
    }
}

#[test]
fn a_failure_on_the_way_names_the_proxy_and_not_its_login() {
    let (net, mut site) = initialized();
    let download = rename_servers(&mut site, &net, behind_a_proxy);
    // Bound but not listening, so that the port stays ours.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed = closed.local_addr().unwrap().port();
    let echoing = serve(|client| reply(&client, 502, &format!("{:?}", Request::read(&client)?)));
    for (start, port) in [
        (format!("http://{LOGIN}"), closed),
        (format!("socks5h://{LOGIN}"), closed),
        (format!("http://{LOGIN}-wrong"), serve(http_proxy)),
        (format!("http://{LOGIN}"), echoing),
        (format!("http://{LOGIN}"), serve(|_| Ok(()))),
    ] {
        site.env = variables(&[("ALL_PROXY", &format!("{start}@127.0.0.1:{port}"))]);
        let name = format!("the proxy 127.0.0.1:{port}");
        let mut shown = format!("{:?}", site.run(&["audit", "receipt", &download]).says(&name));
        for found in findings(&site) {
            assert!(found["detail"].to_string().contains(&name), "{found}");
            assert!(found["fix"].to_string().contains("NO_PROXY"), "{found}");
            shown += &found.to_string();
        }
        for secret in LOGIN.split(':').chain([&BASIC_LOGIN[6..]]) {
            assert!(!shown.contains(secret), "{shown}");
        }
    }
}

#[test]
fn a_mistyped_proxy_is_named_and_not_passed_over() {
    let (net, mut site) = initialized();
    site.env = variables(&[("ALL_PROXY", "sock5h://127.0.0.1:9")]);
    site.run(&["seed"]).expect(0);
    rename_servers(&mut site, &net, behind_a_proxy);
    site.run(&["seed"]).expect(3).says("ALL_PROXY is not a proxy's URL");
}

#[test]
fn a_download_names_the_proxy_that_a_redirect_led_to() {
    let (_net, mut site) = initialized();
    let mirror = serve(|mut client| {
        Request::read(&client)?;
        client.write_all(b"HTTP/1.1 302 \r\nlocation: https://source.test:1/\r\n\r\n")
    });
    let proxy = format!("127.0.0.1:{}", serve(http_proxy));
    site.env = variables(&[("HTTPS_PROXY", &proxy)]);
    site.run(&["audit", "receipt", &format!("http://127.0.0.1:{mirror}/receipt")])
        .expect(3)
        .says(&format!("the proxy {proxy} gave no connection"));
}
