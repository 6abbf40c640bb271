//! Large numbers of deliveries, stored directly. Making a million by real attempts would take hours.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
};

use async_trait::async_trait;
use aws::dynamodb::Client;
use futures::future::try_join_all;
use host::database::{self, Dynamo, Reply};
use model::{Attempt, Delivery, Draft, EventHash, EventId, Finish, Payload, Period, Time, Verdict};
use store::Store;

use crate::{Cloud, Target, World};

/// The tables without their latency, faults and limits. Neither the journal nor the meter sees these calls.
struct Direct(Arc<Cloud>);

#[async_trait]
impl Dynamo for Direct {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        Ok(database::execute(&self.0.database, operation, request, |_| Ok(())).0)
    }
}

impl World {
    /// Gives each event a delivery to each endpoint, parked until `due`. Publish the events before the endpoints are
    /// added, so that fan-out makes none of these deliveries. This takes no virtual time.
    pub async fn park_deliveries(&self, events: &[EventId], targets: &[Target], due: Time) -> store::Result<()> {
        let store = self.direct_store();
        let tenant = store.tenant(&targets[0].tenant.parse().expect("a tenant's id")).await?;
        let events = store.events_by_id(&tenant.id, events).await?;
        for target in targets {
            let endpoint = store.endpoint(&tenant.id, target.id).await?.expect("the endpoint");
            let park = async |event| {
                let mut delivery = Delivery::new(&tenant, event, &endpoint);
                delivery.park(due);
                store.create(&delivery).await
            };
            for some_events in events.chunks(25) {
                try_join_all(some_events.iter().map(park)).await?;
            }
        }
        self.cloud.has_unseen_rows.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Gives the endpoint `count` deliveries that are spread over `period`, without storing their events. Each ends as a
    /// copy of `attempt` did, except that every `waiting_every`th has no outcome.
    pub async fn store_history(
        &self,
        target: &Target,
        period: Period,
        count: u32,
        attempt: &Attempt,
        waiting_every: u32,
    ) -> store::Result<()> {
        let store = self.direct_store();
        let tenant = store.tenant(&target.tenant.parse().expect("a tenant's id")).await?;
        let endpoint = store.endpoint(&tenant.id, target.id).await?.expect("the endpoint");
        let settings = self.settings();
        let create = async |number: u32| {
            let now = period.start + period.end.since(period.start) / count * number;
            let hash = EventHash::derived(&tenant.id, "history", &number.to_be_bytes());
            let draft =
                Draft::new(tenant.id.clone(), hash, "order.paid".parse().expect("a type"), Payload::of(&().into()));
            let mut delivery = Delivery::new(&tenant, &draft.dated(now, settings.retention).event, &endpoint);
            if !number.is_multiple_of(waiting_every) {
                delivery.claim(0, now, now);
                let schedule = &settings.retry_schedule;
                delivery.finish(Finish {
                    verdict: &Verdict::Succeeded,
                    attempt: Some(attempt),
                    schedule,
                    jitter: 0.0,
                    now,
                });
            }
            store.create(&delivery).await
        };
        for first in (0..count).step_by(25) {
            try_join_all((first..count.min(first + 25)).map(create)).await?;
        }
        Ok(())
    }

    pub fn direct_store(&self) -> Store {
        let client = Client::of(Arc::new(Direct(self.cloud.clone())));
        Store::new(client, database::tables(), self.cloud.clone(), &self.cloud.clock)
    }
}
