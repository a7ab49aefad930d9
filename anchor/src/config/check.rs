//! The rules that a setting's type does not enforce.

use std::time::Duration;

use fairplay_io::bitcoin::{SourceKind, SourceSettings};
use fairplay_io::board::LONGEST_SITE;
use fairplay_protocol::Network;
use url::Url;

use super::{Invalid, Page, Settings};

/// These two are in characters.
const LONGEST_TITLE: usize = 80;
const LONGEST_PUBLIC_URL: usize = 2000;

impl Settings {
    /// Fails with the first rule that is broken.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        self.check_ranges()?;
        let Self { http, bitcoin, stacks, game, dev, .. } = self;

        require(!game.id.as_str().is_empty(), "game.id", "may not be empty")?;
        let has_engine = game.engine_file.is_none() || game.engine.is_some();
        require(has_engine, "game.engine_file", "needs game.engine")?;
        let has_both = game.engine.is_some() && game.engine_module.is_some();
        let rule = "cannot be set together with game.engine. A command that is being replaced \
                    goes in game.retired_engines";
        require(!has_both, "game.engine_module", rule)?;
        let has_any = game.engine.is_some() || game.engine_module.is_some();
        require(has_any || !game.publish_engine, "game.publish_engine", "needs game.engine")?;
        let in_range = game.engine_workers.is_none_or(|workers| (1..=1024).contains(&workers));
        require(in_range, "game.engine_workers", "must be from 1 to 1,024")?;
        game.replay_url.iter().try_for_each(|url| require_web(url, "game.replay_url"))?;
        check_page(&self.page)?;

        let fits_batch = http.write_queue >= http.max_batch;
        require(fits_batch, "http.write_queue", "must be at least http.max_batch")?;
        let fits_request = http.max_buffered_bytes >= http.max_request_bytes;
        let rule = "must be at least http.max_request_bytes";
        require(fits_request, "http.max_buffered_bytes", rule)?;

        let is_plain = |url: &&str| url.len() <= LONGEST_SITE && !url.contains(['@', '?', '#']);
        let rule = format!(
            "goes on chain, so it may have {LONGEST_SITE} characters, and none of `@`, `?` and `#`"
        );
        require(http.site().iter().all(is_plain), "http.public_url", &rule)?;

        let in_range = (1..=100).contains(&bitcoin.confirmations);
        require(in_range, "bitcoin.confirmations", "must be from 1 to 100")?;
        let in_range = (0.0..f64::INFINITY).contains(&bitcoin.min_difficulty);
        require(in_range, "bitcoin.min_difficulty", "must be 0 or more")?;
        let are_enough = bitcoin.sources.len() >= bitcoin.min_sources;
        require(are_enough, "bitcoin.sources", "needs at least bitcoin.min_sources entries")?;
        bitcoin.sources.iter().try_for_each(check_login)?;

        require(!stacks.nodes().is_empty(), "stacks.nodes", "needs at least one URL")?;
        let has_login = stacks.public_node().expose().authority().contains('@');
        let rule = "is shown to everyone, so it may not hold a user or password";
        require(!has_login, "stacks.public_node", rule)?;

        // On a real chain, a wrong clock would publish and seal days that cannot be taken back.
        let is_safe = dev.clock_file.is_none() || bitcoin.network == Network::Regtest;
        require(is_safe, "dev.clock_file", "is allowed only when bitcoin.network is \"regtest\"")
    }

    fn check_ranges(&self) -> Result<(), Invalid> {
        let Self { http, bitcoin, stacks, game, rules, seal, .. } = self;
        for (setting, count) in [
            ("http.max_connections", http.max_connections),
            ("http.max_event_streams", http.max_event_streams),
            ("http.max_downloads", http.max_downloads),
            ("http.max_request_bytes", http.max_request_bytes),
            ("http.max_buffered_bytes", http.max_buffered_bytes),
            ("http.max_reply_bytes", http.max_reply_bytes),
            ("http.max_run_bytes", http.max_run_bytes),
            ("http.max_batch", http.max_batch),
            ("http.write_queue", http.write_queue),
            ("bitcoin.min_sources", bitcoin.min_sources),
            ("bitcoin.requests_per_hour", bitcoin.requests_per_hour.unwrap_or(1) as usize),
            ("stacks.requests_per_minute", stacks.requests_per_minute.unwrap_or(1) as usize),
        ] {
            require((1..=1 << 30).contains(&count), setting, "must be from 1 to 2^30")?;
        }
        let allowed = Duration::from_millis(1)..=Duration::from_secs(86_400);
        for (setting, duration) in [
            ("game.engine_timeout", game.engine_timeout),
            ("http.client_timeout", http.client_timeout),
            ("bitcoin.poll_interval", bitcoin.poll_interval),
            ("bitcoin.request_timeout", bitcoin.request_timeout),
            ("stacks.poll_interval", stacks.poll_interval),
            ("stacks.bump_after", stacks.bump_after),
            ("stacks.request_timeout", stacks.request_timeout),
        ] {
            require(allowed.contains(&duration), setting, "must be from 1ms to 24h")?;
        }
        for (setting, duration) in [
            ("rules.closes_after", rules.closes_after.unwrap_or_default()),
            ("seal.within", seal.within),
        ] {
            let fits_terms = duration.subsec_nanos() == 0 && duration.as_secs() <= 1000 * 86_400;
            require(fits_terms, setting, "must be whole seconds, and at most 1000 days")?;
        }
        Ok(())
    }
}

fn check_page(Page { title, home_url, esplora }: &Page) -> Result<(), Invalid> {
    if let Some(title) = title {
        let fits = !title.trim().is_empty() && title.chars().count() <= LONGEST_TITLE;
        require(fits, "page.title", &format!("must have 1 to {LONGEST_TITLE} characters"))?;
        let rule = "must be one line of plain text, without control characters";
        require(!title.contains(char::is_control), "page.title", rule)?;
    }
    check_public_url(home_url.as_deref(), "page.home_url")?;
    check_public_url(esplora.as_deref(), "page.esplora")
}

fn check_public_url(text: Option<&str>, setting: &'static str) -> Result<(), Invalid> {
    let Some(text) = text else { return Ok(()) };
    require_web(text, setting)?;
    let url = Url::parse(text).map_err(|why| broken(setting, &format!("is not a URL: {why}")))?;
    let is_plain = text.chars().count() <= LONGEST_PUBLIC_URL
        && !text.contains(|letter: char| letter.is_whitespace() || letter.is_control());
    let rule = format!("may have {LONGEST_PUBLIC_URL} characters, and no spaces");
    require(is_plain, setting, &rule)?;
    let rule = "is shown to everyone, so it may not hold a user or password";
    require(!url.authority().contains('@'), setting, rule)
}

fn require_web(url: &str, setting: &str) -> Result<(), Invalid> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    require(is_web, setting, "must start with https:// or http://")
}

fn check_login(source: &SourceSettings) -> Result<(), Invalid> {
    let has_login = match (&source.user, &source.password, &source.cookie_file) {
        (None, None, None) => false,
        (Some(_), Some(_), None) | (None, None, Some(_)) => true,
        _ => return Err(broken("bitcoin.sources", "give both user and password, or cookie_file")),
    };
    let rule = "user, password and cookie_file are for kind = \"core\"";
    require(!has_login || source.kind == SourceKind::Core, "bitcoin.sources", rule)
}

fn require(holds: bool, setting: &str, rule: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(broken(setting, rule)) }
}

fn broken(setting: &str, rule: &str) -> Invalid {
    Invalid::Value { setting: setting.into(), rule: rule.into() }
}
