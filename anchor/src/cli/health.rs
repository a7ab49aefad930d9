//! `fairplay health`.

use serde_json::json;

use super::{Context, Exit, Result};
use crate::admin::health;

pub async fn run(context: &Context) -> Result {
    let address = health::local_address(context.settings()?.http.listen).ok_or_else(|| {
        Exit::Usage.because("http.listen: port 0 does not say where the daemon is")
    })?;
    let problem = health::ask(address).await.err().map(|why| format!("{address}: {why}"));
    let text = problem.as_deref().unwrap_or("ready");
    context.report(&json!({"ready": problem.is_none(), "problem": problem}), text)?;
    Ok(Exit::done_if(problem.is_none()))
}
