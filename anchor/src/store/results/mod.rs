//! Results, and the runs that they are of.
//!
//! An index over a whole day, or over all days, would cost every new row a page write at a random
//! place. So rows fill *segments* in the order that they arrive, and each segment is indexed by
//! itself. The cost of a write then depends neither on its day's size nor on earlier days.
//!
//! | To find | On an open day | On a frozen day |
//! |---|---|---|
//! | A run or a receipt | The `directory` names the segment | The table `frozen_keys` names the row |
//! | Results by place | The segments are merged, in `standings` | They are read from `pages` |

mod add;
mod directory;
mod keys;
mod leaderboard;
mod lookup;
mod pages;
mod ranking;
mod row;
mod standings;

pub use add::{Added, Offered};
pub(super) use add::{add, prepare};
pub(super) use directory::Directories;
pub(super) use keys::RowId;
pub use keys::{FrozenKey, Standing};
pub use leaderboard::{Placed, Window};
pub(super) use lookup::Lookup;
pub use pages::Page;
pub use row::{Form, StoredRun};
pub(super) use row::{INDEX_COLUMNS, Indexed};
