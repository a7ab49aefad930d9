//! Whether each group of a day has the members that its receipts promise.
//!
//! The members of a group lie anywhere in the list. So each becomes a small [`Member`], and those
//! are sorted, which brings them together.

use fairplay_protocol::Digest;
use fairplay_protocol::record::CommitmentRecord;

/// One commitment of a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// The hash of the group's name.
    pub group: Digest,
    /// The commitment.
    pub digest: Digest,
    /// The size that its receipt gives the group.
    pub size: u32,
    /// Whether its secret is out.
    pub is_revealed: bool,
}

impl Member {
    /// `None` if the commitment is in no group.
    pub fn of(record: &CommitmentRecord) -> Option<Self> {
        let terms = &record.receipt.terms;
        Some(Self {
            group: Digest::of(terms.group.as_ref()?.as_str().as_bytes()),
            digest: terms.digest,
            size: terms.group_size?,
            is_revealed: record.secret.is_some(),
        })
    }
}

/// How a day's groups stand.
#[derive(Debug, Clone, Default)]
pub struct GroupFindings {
    /// How many there are.
    pub count: u64,
    /// How many were opened with fewer members on this day than their size.
    pub opened_short: u64,
    /// The first that has more members than its size, or two sizes, in words.
    pub broken: Option<String>,
}

/// Takes the members of a day in ascending order.
#[derive(Debug, Default)]
pub struct Groups {
    /// The first member of the current group, revealed if any is, and how many it has so far.
    current: Option<(Member, u64)>,
    findings: GroupFindings,
}

impl Groups {
    /// Takes the next member.
    pub fn push(&mut self, next: Member) {
        match &mut self.current {
            Some((first, count)) if first.group == next.group => {
                *count += 1;
                first.is_revealed |= next.is_revealed;
                if first.size != next.size {
                    let (digest, one, other) = (first.digest, first.size, next.size);
                    let words = || format!("the group of {digest} has the sizes {one} and {other}");
                    self.findings.broken.get_or_insert_with(words);
                }
            }
            _ => {
                self.close();
                self.current = Some((next, 1));
            }
        }
    }

    /// Judges the last group.
    pub fn finish(mut self) -> GroupFindings {
        self.close();
        self.findings
    }

    fn close(&mut self) {
        let Some((Member { digest, size, is_revealed, .. }, count)) = self.current.take() else {
            return;
        };
        self.findings.count += 1;
        self.findings.opened_short += u64::from(is_revealed && count < size.into());
        if count > size.into() {
            let words =
                || format!("the group of {digest} has {count} members, and a size of {size}");
            self.findings.broken.get_or_insert_with(words);
        }
    }
}
