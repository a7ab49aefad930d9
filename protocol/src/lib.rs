//! The rules of a provably fair game day, free of I/O and clocks.
//!
//! A day's [anchor] is a Bitcoin block. Its [`Seeds`] follow from that block's hash and from its
//! [terms], which are fixed before the block. Each [`Run`] has a [`Fingerprint`] and gets a
//! [`Receipt`]. The fingerprints form a [tree], and the receipts a leaderboard of [results]. Both
//! are [sealed](seal) on Stacks. [`record`] has the JSON that a daemon serves about all this.
//!
//! ```
//! use fairplay_protocol::{BlockHash, Mulberry32, Salts, Seeds};
//!
//! let hash: BlockHash =
//!     "000000000000000000009d3d02bcbc8257429485e4026d15ddf82f85cfa36d63".parse()?;
//! let seeds = Seeds::new(hash, Salts::default());
//! assert_eq!(seeds.seed, 2_830_589_732);
//! assert_eq!(Mulberry32::new(seeds.seed).next_u32(), 600_423_798);
//! # Ok::<(), fairplay_protocol::ParseError>(())
//! ```

#![warn(missing_docs)]

pub mod anchor;
pub mod board;
pub mod commitment;
pub mod json;
pub mod record;
pub mod results;
pub mod seal;
pub mod terms;
pub mod tree;

mod block;
mod hash;
mod lines;
mod manifest;
mod parse;
mod rank;
mod receipt;
mod run;
mod seed;
mod submission;
mod text;
mod time;

pub use block::{BlockHash, Header, Height, Network};
pub use hash::Digest;
pub use manifest::{Game, Manifest};
pub use parse::ParseError;
pub use rank::Rank;
pub use receipt::{Board, PublicKey, Receipt, ReceiptKey, Signature};
pub use run::{FieldError, Fingerprint, Play, Run, Score, Steps};
pub use seed::{Mulberry32, Salts, Seeds};
pub use submission::Submission;
pub use text::{Label, Text};
pub use time::{Day, Timestamp};
