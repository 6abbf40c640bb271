//! Keeping one tenant's burst from holding up the stream, which all tenants share.
//!
//! In one stream batch, fan-out makes only so many deliveries for a tenant. It *spills* the tenant's other events: it
//! sends their ids to the jobs queue, which is fair between tenants, and the janitor fans them out. A spill writes
//! nothing to a table.

use std::time::Duration;

use model::{Chore, EventId, Tenant};
use queue::{ChoreCall, Lane};
use tokio::time::Instant;

use crate::{Error, Router, fan_out::MAX_INLINE_DELIVERIES};

/// This many deliveries take about 30 ms at a seventh of a core. A stream batch has as many events, so a tenant whose
/// events each go to one endpoint never spills.
pub const STREAM_BUDGET: usize = 100;
/// Matching is slow where filters must read large payloads, however few deliveries come of it.
const MATCHING_TIME: Duration = Duration::from_millis(200);

/// What is left of one tenant's share of a stream batch.
pub(crate) struct Budget {
    deliveries: usize,
    matching_ends: Instant,
}

impl Budget {
    pub(crate) fn new(deliveries: usize) -> Self {
        Self { deliveries, matching_ends: Instant::now() + MATCHING_TIME }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.deliveries == 0 || Instant::now() > self.matching_ends
    }

    pub(crate) fn spend(&mut self, deliveries: usize) {
        self.deliveries = self.deliveries.saturating_sub(deliveries);
    }
}

impl Router {
    /// Each message names so few events that they make at most [`STREAM_BUDGET`] deliveries. That keeps the janitor's
    /// invocations short, and it is only between those that the queue can be fair.
    pub(crate) async fn spill(&self, tenant: &Tenant, events: &[EventId]) -> Result<(), Error> {
        let most_deliveries_each = (tenant.endpoint_count as usize).clamp(1, MAX_INLINE_DELIVERIES);
        let mut entries = Vec::new();
        for events in events.chunks(STREAM_BUDGET / most_deliveries_each) {
            let chore = Chore::FanOut { events: events.to_vec() };
            entries.push(ChoreCall { tenant: tenant.id.clone(), chore }.entry(Duration::ZERO)?);
        }
        Ok(self.queue.send(Lane::Jobs, &entries).await?)
    }
}
