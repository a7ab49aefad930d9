//! How long requests take. This is the only metric that a request pays for.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, HistogramVec};

/// Labels come from these lists and never from a request, so that clients cannot add series.
const ROUTES: [&str; 4] = ["today", "other_read", "post_runs", "other_write"];
const STATUSES: [&str; 3] = ["2xx", "4xx", "5xx"];
const BUCKETS: [f64; 10] = [0.0005, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0];

pub struct Latency {
    family: HistogramVec,
    routes: [Route; ROUTES.len()],
}

/// The histograms of one route, looked up ahead of time.
pub struct Route([Histogram; STATUSES.len()]);

impl Latency {
    pub(super) fn new() -> Self {
        let help = "Time from a request's headers to its reply's headers.";
        let options = HistogramOpts::new("fairplay_http_request_duration_seconds", help);
        let family = HistogramVec::new(options.buckets(BUCKETS.into()), &["route", "status"])
            .expect("the names and buckets are valid");
        let route =
            |route| Route(STATUSES.map(|status| family.with_label_values(&[route, status])));
        Self { routes: ROUTES.map(route), family }
    }

    pub fn route(&self, method: &Method, path: &str) -> &Route {
        let [today, other_read, post_runs, other_write] = &self.routes;
        match (method == Method::POST, path) {
            (false, "/v1/days/today") => today,
            (false, _) => other_read,
            (true, "/v1/runs") => post_runs,
            (true, _) => other_write,
        }
    }

    pub(super) fn collect(&self) -> Vec<MetricFamily> {
        self.family.collect()
    }
}

impl Route {
    pub fn observe(&self, status: StatusCode, took: Duration) {
        let [success, refusal, failure] = &self.0;
        let histogram = match status.as_u16() {
            ..400 => success,
            400..500 => refusal,
            500.. => failure,
        };
        histogram.observe(took.as_secs_f64());
    }
}
