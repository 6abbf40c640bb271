//! Stage 4 makes the attempt, and marks the endpoint as slow if the attempt takes long.

use std::{pin::pin, time::Duration};

use destinations::{Fault, Receipt};
use model::{Delivery, Health, Time, Verdict};
use store::Row;

use super::claim::Claimed;
use crate::{Error, profiles::OLDEST_AT_REQUEST, task::Task};

/// An attempt starts only if its timeout ends at least this long before the invocation does.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);

/// A claimed delivery whose attempt has been made and not yet recorded.
pub(super) struct Sent {
    pub(super) row: Row<Delivery>,
    pub(super) verdict: Verdict,
    pub(super) receipt: Receipt,
}

impl Task<'_> {
    pub(super) async fn send(&self, claimed: Claimed<'_>) -> Result<Sent, Error> {
        let Claimed { row, outgoing, admitted } = claimed;
        // The wait comes after the claim, so that the time which a claim takes does not move the request off its slot.
        if let Some(slot) = admitted.not_before {
            self.sender.ambient.sleep_until(slot).await;
        }
        let mut profile_read_at = admitted.profile.config.read_at;
        let now = loop {
            let now = self.now();
            // An attempt that the end of the invocation cut off would be sent a second time.
            if now + self.sender.settings.timeout + DEADLINE_MARGIN > self.invocation.deadline {
                return Err(Fault("the store was so slow that no time is left for the request".into()).into());
            }
            if now.since(profile_read_at) <= OLDEST_AT_REQUEST {
                break now;
            }
            profile_read_at = Box::pin(self.confirm_still_wanted(&row)).await?;
        };
        let (verdict, receipt) = {
            let sending = pin!(self.sender.destinations.send(&row, outgoing, now));
            self.watch_for_slowness(sending).await?
        };
        Ok(Sent { row, verdict, receipt })
    }

    /// Fails if the endpoint was closed, or the event deleted, while the earlier stages were slow. The claim is then
    /// given up as after any fault. Returns when the profile that says otherwise was read.
    async fn confirm_still_wanted(&self, delivery: &Delivery) -> Result<Time, Error> {
        let profile = self.current_profile().await?;
        if profile.config.open_endpoint().is_none() || self.is_event_deleted(&profile, delivery).await? {
            return Err(Fault("the store was so slow that the request is no longer wanted".into()).into());
        }
        Ok(profile.config.read_at)
    }

    /// The endpoint is marked while the attempt is still under way, so that other senders stop waiting for it sooner.
    async fn watch_for_slowness<T>(
        &self,
        mut sending: impl Future<Output = Result<T, Fault>> + Unpin,
    ) -> Result<T, Fault> {
        if let Ok(result) = tokio::time::timeout(Health::SLOW, &mut sending).await {
            return result;
        }
        // Large bodies, of this attempt or of others in the batch, are no sign of a slow endpoint.
        if let Ok(result) = tokio::time::timeout(self.invocation.time_for_bodies(), &mut sending).await {
            return result;
        }
        let (result, first_marked_at) = tokio::join!(sending, Box::pin(self.mark_slow()));
        // A fault of ours, such as a silent resolver, says nothing about the endpoint's speed.
        if let (Err(_), Some(marked_at)) = (&result, first_marked_at) {
            Box::pin(self.unmark_slow(marked_at)).await;
        }
        result
    }
}
