//! Tells a message that faults drove into the dead-letter queue from one that Outhook wore out by itself.

use std::collections::{BTreeMap, BTreeSet};

use queue::{Lane, MOST_RECEIVES, Received};

/// Ordinary waiting may use this many of a message's receives. The rest are kept for faults.
const RECEIVES_FOR_WAITING: u32 = MOST_RECEIVES / 2;

/// For each message that was not deleted, those of its later receives in which a fault struck.
#[derive(Default)]
pub(crate) struct StruckReceives(BTreeMap<(Lane, String), BTreeSet<u32>>);

impl StruckReceives {
    pub(crate) fn add(&mut self, message: &Received) {
        if message.receives > RECEIVES_FOR_WAITING {
            self.0.entry((message.lane, message.id.clone())).or_default().insert(message.receives);
        }
    }

    pub(crate) fn forget(&mut self, deleted: &Received) {
        self.0.remove(&(deleted.lane, deleted.id.clone()));
    }

    /// Counts the messages that met a fault in every receive that is kept for faults. They are rightly dead-lettered.
    pub(crate) fn messages_struck_every_time(&self) -> usize {
        let kept_for_faults = (MOST_RECEIVES - RECEIVES_FOR_WAITING) as usize;
        self.0.values().filter(|receives| receives.len() == kept_for_faults).count()
    }
}
