//! Whether alerts reach the people who are to read them.

use fairplay_protocol::Timestamp;

use super::{Check, Finding};
use crate::config::{self, Settings};
use crate::daemon::Receiver;
use crate::store::Store;

const WEBHOOK: Check = Check("webhook");

pub async fn send_test_alert(
    settings: &Settings,
    now: Timestamp,
) -> Result<Finding, config::Error> {
    let Some(receiver) = Receiver::new(&settings.webhook)? else {
        return Ok(WEBHOOK.fail("there is nowhere to send a test alert", "set webhook.url"));
    };
    if let Err(why) = receiver.post_test(&settings.stacks.board()?, now).await {
        return Ok(WEBHOOK.fail(format_args!("the test alert was not taken: {why}"), why.fix()));
    }
    // Otherwise `status` would show a mended fault until the next real alert. A database that cannot
    // be used has a finding of its own.
    let _ = Store::open(settings).and_then(|store| store.set_webhook_problem(&None));
    Ok(WEBHOOK.ok("the test alert was taken; see that it shows in the chat"))
}
