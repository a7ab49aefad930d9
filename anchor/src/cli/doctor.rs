//! `fairplay doctor`.

use std::path::Path;

use serde_json::json;

use super::{Context, output};
use crate::doctor::{self, Finding, Verdict};
use crate::exit::Exit;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> anyhow::Result<Exit> {
    let settings = context.settings()?;
    let file = context.config.as_deref().unwrap_or(Path::new(Settings::DEFAULT_FILE));
    let findings = doctor::examine(&settings, file, &context.clock).await?;
    let count = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    let (failures, warnings) = (count(Verdict::Fail), count(Verdict::Warn));
    let table = output::table(findings.iter().flat_map(rows));
    context.report(
        &json!({"checks": findings, "failures": failures, "warnings": warnings}),
        format_args!("{table}\n\nfailures: {failures}, warnings: {warnings}"),
    )?;
    Ok(if failures == 0 { Exit::Done } else { Exit::Failed })
}

fn rows(finding: &Finding) -> impl Iterator<Item = [String; 3]> {
    let verdict = match finding.verdict {
        Verdict::Ok => "ok",
        Verdict::Warn => "warn",
        Verdict::Fail => "FAIL",
    };
    let fix = finding.fix.as_ref().map(|fix| [String::new(), String::new(), format!("fix: {fix}")]);
    [[verdict, finding.check, &finding.detail].map(String::from)].into_iter().chain(fix)
}
