//! Stage 3 writes a lease on the delivery, so that no other sender sends it at the same time.

use std::time::Duration;

use destinations::Outgoing;
use model::Delivery;
use store::Row;

use super::{NotSent, Stop, admit::Admitted, prepare::Prepared};
use crate::task::Task;

/// Covers the difference between two senders' clocks, and the moment that Lambda takes to stop an invocation.
const LEASE_MARGIN: Duration = Duration::from_secs(2);

/// A prepared delivery whose row holds this task's lease.
pub(super) struct Claimed<'a> {
    pub(super) row: Row<Delivery>,
    pub(super) outgoing: Outgoing<'a>,
    pub(super) admitted: &'a Admitted<'a>,
}

impl Task<'_> {
    /// The lease outlasts this invocation, so no other sender can send while this one might.
    pub(super) async fn claim<'a>(&self, prepared: Prepared<'a>) -> Result<Claimed<'a>, Stop> {
        let Prepared { admitted, outgoing } = prepared;
        let until = self.invocation.deadline + LEASE_MARGIN;
        let claim = |delivery: &mut Delivery| delivery.claim(self.claim_token, until, self.now());
        // The token decides, and not who wrote last: a retry may repeat a write that landed, after someone else
        // has changed the row and left our lease on it.
        let swap = match self.sender.store.change(admitted.row, claim).await {
            // A backlog releases a delivery again by itself, and expects no copy of its message.
            Err(error) if error.is_throttling() && !self.wake.is_release() => {
                return Err(Stop::not_sent(NotSent::Throttled, admitted.profile.clone()));
            }
            other => other?,
        };
        match swap.row() {
            Some(row) if row.is_claimed_with(self.claim_token) => Ok(Claimed { row, outgoing, admitted }),
            current => Err(Stop::not_sent(NotSent::ClaimLost(current.map(Box::new)), admitted.profile.clone())),
        }
    }
}
