//! `fairplay doctor`.

use serde_json::json;

use super::{Context, Exit, Result, output};
use crate::admin::doctor::{self, Finding, Severity};
use crate::store::Location;

#[derive(clap::Args)]
pub struct Args {
    /// Also post a test alert to webhook.url
    #[arg(long)]
    send_test_alert: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let settings = context.settings()?;
    // Like any other malformed setting, this one ends the command before there is a report.
    if let Err(error) = Location::new(&settings)
        && error.is_malformed_url()
    {
        return Err(error.into());
    }
    let now = settings.clock()?.now();
    let mut findings = doctor::examine(&settings, context.settings_file(), now).await?;
    if args.send_test_alert {
        findings.push(doctor::send_test_alert(&settings, now).await?);
    }
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let failures = count(Severity::Fail);
    let warnings = count(Severity::Warn);
    let table = output::table(findings.iter().flat_map(rows));
    context.report(
        &json!({"checks": findings, "failures": failures, "warnings": warnings}),
        format_args!("{table}\n\nfailures: {failures}, warnings: {warnings}"),
    )?;
    Ok(Exit::done_if(failures == 0))
}

fn rows(finding: &Finding) -> impl Iterator<Item = [String; 3]> {
    let severity = match finding.severity {
        Severity::Ok => "ok",
        Severity::Warn => "warn",
        Severity::Fail => "FAIL",
    };
    let fix = finding.fix.as_ref().map(|fix| [String::new(), String::new(), format!("fix: {fix}")]);
    [[severity, finding.check, &finding.detail].map(String::from)].into_iter().chain(fix)
}
