//! Settings from the environment, as Compose and Kubernetes pass them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fairplay_anchor::internals::config::Settings;
use fairplay_tests::Outcome;

use super::{initialized, read, variables};

/// The variable of each setting in the reference, which another test holds to the program.
fn every_variable() -> Vec<String> {
    let page = read("docs/configuration.md");
    let tables = page.split("\n\n").filter(|block| block.starts_with("| Setting |"));
    let names = tables.flat_map(str::lines).filter_map(|row| row.split('`').nth(1));
    names.map(|name| format!("FAIRPLAY_{}", name.replace('.', "__").to_uppercase())).collect()
}

#[test]
fn an_empty_variable_is_not_set() {
    let (_net, mut site) = initialized();
    let mut names = every_variable();
    names.extend(["FAIRPLAY_CONFIG", "SSL_CERT_FILE", "ALL_PROXY"].map(String::from));
    site.env = names.into_iter().map(|name| (name, String::new())).collect();
    site.run(&["status"]).expect(0);
    site.start().get("/readyz").expect(200);
}

#[test]
fn a_variable_with_the_wrong_underscores_is_refused_with_the_right_spelling() {
    for right in every_variable() {
        let rest = &right["FAIRPLAY_".len()..];
        for wrong in [rest.replace("__", "_"), rest.replace('_', "__"), rest.replace('_', "")] {
            let set = [(format!("FAIRPLAY_{wrong}"), "hunter2".to_owned())];
            if wrong != rest {
                let error = Settings::parse("", set.into_iter(), Path::new(".")).unwrap_err();
                assert!(error.to_string().ends_with(&format!("write {right}")), "{error}");
            }
        }
    }
}

#[test]
fn only_a_variable_that_is_meant_for_a_setting_can_be_refused() {
    let (_net, mut site) = initialized();
    let others = "PORT PORT_8124_TCP PORT_8124_TCP_ADDR SERVICE_HOST SERVICE_PORT SERVICE_PORT_HTTP \
                  HTTP_PORT GAME_SERVICE_HOST DATABASE_PORT WEBHOOK_PORT TOKEN URL";
    site.env = others.split(' ').map(|name| (format!("FAIRPLAY_{name}"), "x".into())).collect();
    site.run(&["status"]).expect(0);

    let not_text = OsStr::from_bytes(b"\xff");
    Outcome::of(site.command(&["status"]).env("FAIRPLAY_TOKEN", not_text)).expect(0);
    site.env = variables(&[("FAIRPLAY_RULES_FIRST_RUN_ONLY", "true")]);
    site.run(&["status"]).expect(2).says("write FAIRPLAY_RULES__FIRST_RUN_ONLY");
    site.env.clear();
    Outcome::of(site.command(&["status"]).env("FAIRPLAY_DATA_DIR", not_text))
        .expect(2)
        .says("FAIRPLAY_DATA_DIR: its value is not UTF-8");
}
