//! Takes up edits to the token and receipt key files while the daemon runs.

use std::convert::Infallible;
use std::sync::Arc;

use fairplay_io::blocking;

use super::Error;
use super::api::App;
use super::tasks::TICK;
use crate::config::secrets::{ReceiptKeys, Tokens};
use crate::store::{self, Store};

/// A file that cannot be read leaves things as they were, and is complained of once.
pub async fn follow(app: Arc<App>) -> Infallible {
    let mut complaints = [None, None];
    loop {
        tokio::time::sleep(TICK).await;
        let results = blocking(|| [reload_tokens(&app), reload_keys(&app)]);
        for (result, before) in results.into_iter().zip(&mut complaints) {
            let complaint = result.err().map(|error| error.to_string());
            if complaint != *before
                && let Some(complaint) = &complaint
            {
                tracing::error!("{complaint}");
            }
            *before = complaint;
        }
    }
}

/// Makes the newest of `keys` the one that the database signs with.
pub fn adopt_keys(store: &Store, keys: &ReceiptKeys) -> store::Result<()> {
    store.adopt_receipt_key(keys.newest().key.public(), keys.newest().is_rotated_in())
}

fn reload_tokens(app: &App) -> Result<(), Error> {
    let tokens = Tokens::load(&app.settings.http.token_file)?;
    if *app.tokens.read() != tokens {
        tracing::info!(count = tokens.count(), "the tokens were reloaded");
        *app.tokens.write() = tokens;
    }
    Ok(())
}

fn reload_keys(app: &App) -> Result<(), Error> {
    let keys = ReceiptKeys::load(&app.settings.receipts.key_file)?;
    match adopt_keys(&app.store, &keys) {
        Ok(()) => app.intake.set_keys(Some(keys)),
        // A receipt from a retired key would promise nothing, so none is given.
        Err(error @ store::Error::Incompatible(_)) => {
            app.intake.set_keys(None);
            return Err(error.into());
        }
        // The day cache logs an outage of the database.
        Err(_) => {}
    }
    Ok(())
}
