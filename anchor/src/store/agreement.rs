//! The settings that all replicas of a database must share.

use std::collections::BTreeMap;

use super::meta::Key;
use super::sql::Sql;
use super::{Difference, Incompatible, Result, Store};

/// Values by the names of their settings.
pub type Agreement = BTreeMap<String, String>;

const AGREEMENT: Key<Agreement> = Key::new("shared_settings");
/// Where format 1 keeps it.
const FORMAT_1_AGREEMENT: Key<Agreement> = Key::new("agreement");

impl Store {
    /// Refuses settings that differ from the database's, and otherwise binds this handle to them:
    /// its writes fail once the database has others. Does nothing if the database has none yet.
    pub fn join(&self, ours: &Agreement) -> Result<()> {
        if self.read(|sql| compare(sql, ours))? {
            self.0.agreement.get_or_init(|| ours.clone());
        }
        Ok(())
    }

    /// As [`Store::join`], but first stores `ours` if the database has none, or with `replace`.
    pub fn agree(&self, ours: &Agreement, replace: bool) -> Result<()> {
        // An unchanged start needs no write, so that it works on a full disk.
        if self.read(|sql| AGREEMENT.get(sql))?.as_ref() != Some(ours) {
            self.write(|sql| {
                if !replace {
                    compare(sql, ours)?;
                }
                AGREEMENT.set(sql, ours)
            })?;
        }
        self.0.agreement.get_or_init(|| ours.clone());
        Ok(())
    }

    /// Fails if the database no longer has the settings that this handle is bound to.
    pub fn check_agreement(&self) -> Result<()> {
        self.read(|sql| self.require_agreement(sql))
    }

    pub(super) fn require_agreement(&self, sql: &mut dyn Sql) -> Result<()> {
        self.0.agreement.get().map_or(Ok(()), |ours| compare(sql, ours).map(drop))
    }
}

/// Moves the agreement to where format 2 keeps it. A replica of the first release looks at the format
/// only as it starts, but compares its settings at every write. So it is left with one that it
/// cannot have, which stops it before it can write a day in the old form.
pub(super) fn migrate(sql: &mut dyn Sql) -> Result<()> {
    let Some(agreement) = FORMAT_1_AGREEMENT.get(sql)? else { return Ok(()) };
    AGREEMENT.set(sql, &agreement)?;
    let fence = ("game.id".into(), "(upgrade this replica: the database has format 2)".into());
    FORMAT_1_AGREEMENT.set(sql, &[fence].into())
}

/// Whether there was anything to compare with. A setting that only one side knows belongs to
/// another version of the program, and is no difference.
fn compare(sql: &mut dyn Sql, ours: &Agreement) -> Result<bool> {
    let Some(theirs) = AGREEMENT.get(sql)? else { return Ok(false) };
    let difference = |(setting, ours): (&String, &String)| {
        let stored = theirs.get(setting).filter(|stored| *stored != ours)?;
        Some(Difference { setting: setting.clone(), ours: ours.clone(), stored: stored.clone() })
    };
    let differences: Vec<_> = ours.iter().filter_map(difference).collect();
    if differences.is_empty() {
        Ok(true)
    } else {
        Err(Incompatible::SharedSettings(differences).into())
    }
}
