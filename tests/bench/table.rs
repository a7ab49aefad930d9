//! The results, as Markdown.

use std::fmt;

#[derive(Default)]
pub struct Table(Vec<[String; 5]>);

impl Table {
    /// A figure that has a target, and whether it meets it.
    pub fn judged(&mut self, work: &str, ours: String, baseline: String, target: &str, met: bool) {
        let verdict = if met { "met" } else { "**missed**" };
        self.add([work.into(), ours, baseline, target.into(), verdict.into()]);
    }

    /// A rate that must be at least `least` times the baseline's.
    pub fn ratio(&mut self, work: &str, ours: f64, (name, theirs): (&str, f64), least: f64) {
        let figures = format!("{}, {:.2}×", per_second(ours), ours / theirs);
        let baseline = format!("{name}: {}", per_second(theirs));
        self.judged(work, figures, baseline, &format!("{least}×"), ours >= least * theirs);
    }

    /// The microseconds for a run in a large store, which may be `most` times those in an empty one.
    pub fn cost(&mut self, work: &str, [empty, large]: [f64; 2], most: f64) {
        let figures = format!("{large:.1} µs, {:.2}×", large / empty);
        let baseline = format!("an empty store: {empty:.1} µs");
        self.judged(work, figures, baseline, &format!("at most {most}×"), large <= most * empty);
    }

    pub fn plain(&mut self, work: &str, ours: String) {
        self.add([work.into(), ours, String::new(), String::new(), String::new()]);
    }

    fn add(&mut self, row: [String; 5]) {
        eprintln!("  {}", row.join(" | "));
        self.0.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | fairplay | Baseline | Target | |\n|---|---|---|---|---|")?;
        self.0.iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

/// A high rate is rounded to hundreds, since runs differ by more than that.
pub fn per_second(rate: f64) -> String {
    if rate < 1000.0 {
        return format!("{rate:.0}/s");
    }
    let hundreds = (rate / 100.0).round() as u64;
    format!("{},{}00/s", hundreds / 10, hundreds % 10)
}

pub fn millis(time: std::time::Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}
