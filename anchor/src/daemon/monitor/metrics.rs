//! The Prometheus metrics. What is not known is left out, and never shown as zero.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Opts, TextEncoder};

use super::Latency;
use super::alerts::Alert;
use super::snapshot::Snapshot;

pub const CONTENT_TYPE: &str = prometheus::TEXT_FORMAT;

pub fn render(seen: &Snapshot, latency: &Latency) -> String {
    let mut page = Page(latency.collect());
    let version = [(env!("CARGO_PKG_VERSION"), 1.0)];
    page.labelled("build_info", "The running version.", "version", version);
    let leads = Some(seen.sources.is_some().into());
    page.gauge("leader", "Whether this process drives the daily cycle.", leads);
    let alerts = Alert::ALL.map(|alert| (alert.name(), alert.detail(seen).is_some().into()));
    page.labelled("alert", "Whether an alert's condition holds.", "alert", alerts);
    days(&mut page, seen);
    funds(&mut page, seen);
    sources(&mut page, seen);
    page.finish()
}

fn days(page: &mut Page, seen: &Snapshot) {
    page.gauge(
        "seed_delay_seconds",
        "How long after midnight today's seed was published, or has been awaited so far.",
        Some(seen.seed_delay().as_secs_f64()),
    );
    page.gauge(
        "oldest_unsealed_day_age_seconds",
        "Time since the end of the oldest day that is over and not sealed, or 0.",
        Some(seen.unsealed().next().map_or(0.0, |day| seen.now.since(day.end()).as_secs_f64())),
    );
    let runs = seen.state(seen.now.day()).map_or(0, |today| today.tally().runs.count);
    page.gauge("runs_today", "Runs stored for today.", Some(runs as f64));
    let holds = seen.states().filter(|state| state.held().is_some()).count();
    page.gauge("holds", "Days that are held until a person acts.", Some(holds as f64));
    let orphans = seen.states().filter(|state| state.orphan().is_some()).count();
    page.gauge(
        "orphaned_anchors",
        "Days whose anchor left Bitcoin's best chain after publication.",
        Some(orphans as f64),
    );
}

fn funds(page: &mut Page, seen: &Snapshot) {
    let stx = |micro: u64| micro as f64 / 1e6;
    let fees = || seen.fees().map(|fee| fee.get());
    let blocked = Some(seen.sealer.note.is_some().into());
    page.gauge("sealing_blocked", "Whether a fault keeps any day from being sealed.", blocked);
    page.gauge("balance_stx", "The sealer's balance.", seen.sealer.balance.map(stx));
    page.gauge(
        "balance_seals",
        "Seals that the balance pays for, at the highest fee of the last seven.",
        seen.seals_funded().map(|seals| seals as f64),
    );
    page.gauge("last_fee_stx", "The newest seal's fee.", fees().next().map(stx));
    let paid = stx(fees().fold(0, u64::saturating_add));
    page.gauge("fees_paid_stx", "The fees of all seals whose fee is known.", Some(paid));
}

fn sources(page: &mut Page, seen: &Snapshot) {
    let sources = || seen.sources.iter().flatten();
    let asked = sources().filter(|source| source.tip.is_some() || source.failure.is_some());
    page.labelled(
        "bitcoin_source_up",
        "Whether the last search of a source worked.",
        "source",
        asked.map(|source| (source.name.as_str(), source.failure.is_none().into())),
    );
    page.labelled(
        "bitcoin_source_tip_height",
        "The newest block that a source has shown.",
        "source",
        sources().filter_map(|s| Some((s.name.as_str(), s.tip?.height.get().into()))),
    );
}

struct Page(Vec<MetricFamily>);

impl Page {
    fn gauge(&mut self, name: &str, help: &str, value: Option<f64>) {
        self.add(name, help, [], value.map(|value| ([], value)));
    }

    fn labelled<'a>(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        series: impl IntoIterator<Item = (&'a str, f64)>,
    ) {
        self.add(name, help, [label], series.into_iter().map(|(label, value)| ([label], value)));
    }

    fn add<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let options = Opts::new(name, help).namespace("fairplay");
        let family = GaugeVec::new(options, &labels).expect("the names are valid");
        for (labels, value) in series {
            family.with_label_values(&labels).set(value);
        }
        self.0.extend(family.collect());
    }

    fn finish(mut self) -> String {
        self.0.retain(|family| !family.get_metric().is_empty());
        TextEncoder::new().encode_to_string(&self.0).expect("every family has a name and a series")
    }
}
