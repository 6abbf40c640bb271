//! Fan-out: making a delivery, and its first message, for each endpoint that takes an event.
//!
//! A small fan-out is done inline, by the caller. One that is large, slow or failing is handed to a job, so that one
//! tenant cannot hold up a shard of the events table's stream. For the same reason, a burst of small ones is spilled.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use model::{Day, Delivery, DeliveryId, EndpointId, Event, Job, JobId, Reopened, Tenant, TenantId, Work};
use queue::{Entry, Lane};
use store::Row;

use crate::{
    Error, PAGE_ENDPOINTS, Router, Routes, first_messages::FirstMessages, matching::Recipient, spill::Budget,
    throttling::PutOff,
};

/// An event with more recipients than this is fanned out by a job.
pub(crate) const MAX_INLINE_DELIVERIES: usize = 32;
/// Jobs take over a tenant's events if creating their deliveries takes longer than this.
pub(crate) const INLINE_TIMEOUT: Duration = Duration::from_secs(5);
const CONCURRENT_TENANTS: usize = 16;
/// This limit is for each tenant. The store writes 25 rows in a call, so it fills four calls.
const CONCURRENT_CREATES: usize = 100;

/// What fan-out did with one event.
#[derive(Debug)]
pub enum Routed {
    /// This many deliveries were enqueued.
    Inline(usize),
    /// The caller must start this job, which does the rest.
    NeedsJob(Box<Job>),
    /// Its tenant was over its budget, so the event is in a message to the janitor.
    Spilled,
}

impl Routed {
    pub fn job(&self) -> Option<&Job> {
        match self {
            Self::NeedsJob(job) => Some(job),
            Self::Inline(_) | Self::Spilled => None,
        }
    }
}

/// Says where the event went, for the log.
impl fmt::Display for Routed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inline(count) => count.fmt(f),
            Self::NeedsJob(job) => job.id.fmt(f),
            Self::Spilled => f.write_str("the janitor"),
        }
    }
}

/// An event that is spilled, or whose deliveries are stored and whose messages are not sent yet.
struct PreparedEvent {
    /// The event's position in the batch that [`Router::fan_out`] was given.
    position: usize,
    entries: Vec<Entry>,
    is_spilled: bool,
}

impl Router {
    /// Creates and enqueues each event's deliveries, or else returns a job that will. The results are in the order of
    /// the events.
    pub async fn fan_out(&self, events: &[Arc<Event>]) -> Vec<Routed> {
        self.fan_out_within(events, None).await
    }

    /// Works like [`fan_out`](Self::fan_out), but spills a tenant's events once it has had `budget` deliveries.
    pub async fn fan_out_within(&self, events: &[Arc<Event>], budget: Option<usize>) -> Vec<Routed> {
        let prepared = self.prepare_batch(events, budget).await;
        let done = self.enqueue(prepared, events.len()).await;
        let routed = |(event, done): (&Arc<Event>, Option<Routed>)| {
            done.unwrap_or_else(|| Routed::NeedsJob(Box::new(self.job_for(event))))
        };
        events.iter().zip(done).map(routed).collect()
    }

    /// Runs one step of a fan-out job. Returns how many deliveries it enqueued, and the `after` of the next step if
    /// there is one.
    pub async fn fan_out_page(
        &self,
        event: &Arc<Event>,
        after: Option<EndpointId>,
    ) -> Result<(usize, Option<EndpointId>), Error> {
        let tenant = self.store.tenant(&event.tenant).await?;
        let routes = self.routes(&tenant, after).await?;
        let recipients = self.recipients(&tenant, event, &routes.page.items).await?;
        let messages = FirstMessages::default();
        let put_off = PutOff::default();
        let create = |recipient| self.create_or_put_off(&tenant, event, recipient, &messages, &put_off);
        let creations: Vec<_> = recipients.into_iter().map(create).collect();
        let entries: Vec<_> = stream::iter(creations).buffer_unordered(CONCURRENT_CREATES).try_collect().await?;
        let entries: Vec<_> = entries.into_iter().flatten().collect();
        self.queue.send(Lane::Main, &entries).await?;
        self.hand_to_janitor(&tenant, put_off).await?;
        Ok((entries.len(), routes.page.next))
    }

    /// Stores the deliveries of a batch, several tenants at once. An event that needs a job is left out of the result.
    async fn prepare_batch(&self, batch: &[Arc<Event>], budget: Option<usize>) -> Vec<PreparedEvent> {
        let messages = FirstMessages::default();
        let preparations: Vec<_> = deliverable_positions_by_tenant(batch)
            .into_iter()
            .map(|(tenant, positions)| self.prepare_tenant_or_give_up(tenant, batch, positions, budget, &messages))
            .collect();
        stream::iter(preparations).buffer_unordered(CONCURRENT_TENANTS).concat().await
    }

    /// Returns nothing after an error or a timeout, so that each of the tenant's events gets a job.
    async fn prepare_tenant_or_give_up(
        &self,
        tenant: &TenantId,
        batch: &[Arc<Event>],
        positions: Vec<usize>,
        budget: Option<usize>,
        messages: &FirstMessages,
    ) -> Vec<PreparedEvent> {
        let preparation = self.prepare_tenant(tenant, batch, positions, budget, messages);
        let error = match tokio::time::timeout(INLINE_TIMEOUT, preparation).await {
            Ok(Ok(prepared)) => return prepared,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it took too long".into(),
        };
        tracing::warn!(%tenant, %error, "fan-out failed, so jobs take over");
        Vec::new()
    }

    /// Stores the deliveries of one tenant's events, which are at `positions` in the batch.
    async fn prepare_tenant(
        &self,
        tenant: &TenantId,
        batch: &[Arc<Event>],
        positions: Vec<usize>,
        budget: Option<usize>,
        messages: &FirstMessages,
    ) -> Result<Vec<PreparedEvent>, Error> {
        let events: Vec<_> = positions.iter().map(|position| &*batch[*position]).collect();
        let tenant = self.tenant_of(tenant, &events).await?;
        let Some(routes) = self.routes_if_one_page(&tenant).await? else { return Ok(Vec::new()) };

        let mut prepared = Vec::with_capacity(positions.len());
        let put_off = PutOff::default();
        let mut creations = Vec::new();
        let mut budget = budget.map(Budget::new);
        let mut spilled = Vec::new();
        for position in positions {
            let event = &batch[position];
            if budget.as_ref().is_some_and(Budget::is_spent) {
                spilled.push(event.id);
                prepared.push(PreparedEvent { position, entries: Vec::new(), is_spilled: true });
                continue;
            }
            let recipients = self.recipients(&tenant, event, &routes.page.items).await?;
            if recipients.len() > MAX_INLINE_DELIVERIES {
                continue;
            }
            if let Some(budget) = &mut budget {
                budget.spend(recipients.len());
            }
            let index = prepared.len();
            prepared.push(PreparedEvent { position, entries: Vec::new(), is_spilled: false });
            for recipient in recipients {
                let creation = self.create_or_put_off(&tenant, event, recipient, messages, &put_off);
                creations.push(async move { Ok::<_, Error>((index, creation.await?)) });
            }
        }

        // The rows of all the events are written together, so that the store can put them in the same calls.
        let creating = stream::iter(creations).buffered(CONCURRENT_CREATES).try_collect::<Vec<_>>();
        let (created, ()) = futures::future::try_join(creating, self.spill(&tenant, &spilled)).await?;
        self.hand_to_janitor(&tenant, put_off).await?;
        for (index, entry) in created {
            prepared[index].entries.extend(entry);
        }
        Ok(prepared)
    }

    /// Returns all of the tenant's endpoints, or `None` if they take more than one page. Only a job reads further pages.
    async fn routes_if_one_page(&self, tenant: &Tenant) -> Result<Option<Arc<Routes>>, Error> {
        if tenant.endpoint_count as usize > PAGE_ENDPOINTS {
            return Ok(None);
        }
        let routes = self.routes(tenant, None).await?;
        // A page of large endpoints ends early, so the count alone does not settle it.
        let is_only_page = routes.page.next.is_none();
        Ok(is_only_page.then_some(routes))
    }

    /// Sends the messages. Returns what became of each event of the batch, or `None` where the event needs a job.
    async fn enqueue(&self, mut prepared: Vec<PreparedEvent>, batch_size: usize) -> Vec<Option<Routed>> {
        let entries: Vec<_> = prepared.iter().flat_map(|event| event.entries.iter().cloned()).collect();
        if let Err(error) = self.queue.send(Lane::Main, &entries).await {
            tracing::warn!(%error, "enqueueing failed, so jobs take over");
            // The error does not say which messages were sent, so only an event that has none is known to be done.
            prepared.retain(|event| event.entries.is_empty());
        }
        let mut done: Vec<_> = std::iter::repeat_with(|| None).take(batch_size).collect();
        for event in prepared {
            let routed = if event.is_spilled { Routed::Spilled } else { Routed::Inline(event.entries.len()) };
            done[event.position] = Some(routed);
        }
        done
    }

    /// Creates the delivery and returns its message, or `None` if it needs no message.
    ///
    /// A row that exists already and has never changed gets a message too, because an earlier run may have crashed
    /// between storing the row and sending its message.
    pub(crate) async fn create_delivery(
        &self,
        tenant: &Tenant,
        event: &Arc<Event>,
        recipient: Recipient<'_>,
        messages: &FirstMessages,
    ) -> Result<Option<Entry>, Error> {
        let row = match recipient {
            Recipient::Matched(endpoint) => {
                self.reopen_counts_if_late(event, endpoint.id).await?;
                let new = Delivery::new(tenant, event, endpoint);
                let existing = self.store.create(&new).await?;
                Some(existing.unwrap_or(Row::as_created(new)))
            }
            Recipient::MayHaveDelivery(endpoint) => {
                Box::pin(self.store.delivery(&tenant.id, DeliveryId::new(event.id, endpoint.id))).await?
            }
        };
        let Some(unchanged) = row.filter(Row::is_as_created) else { return Ok(None) };
        Ok(Some(messages.make(tenant, event, unchanged.into_record())?))
    }

    /// Later events are probably late too, so it also reopens the rest of the day so far.
    async fn reopen_counts_if_late(&self, event: &Event, endpoint: EndpointId) -> Result<(), Error> {
        let published = event.id.created_at();
        let now = self.ambient.now();
        let period = published..Day::of(published).end().min(now);
        if Reopened::needed_for(&period, now).is_some() {
            Box::pin(self.store.reopen_counts(&event.tenant, endpoint, period)).await?;
        }
        Ok(())
    }

    fn job_for(&self, event: &Event) -> Job {
        let new_job = |id, work| Job::new(event.tenant.clone(), id, work, self.ambient.now(), self.retention);
        if event.unfetched {
            // The id is derived from the event's, so a replay of the stream starts no second fetch.
            return new_job(JobId::derived("fetch", event.id.bytes()), Work::Fetch { event: event.id });
        }
        // The id is random, so this is always a new job. An earlier job for the event may have finished before this
        // run stored a row that it then failed to enqueue.
        new_job(JobId::random(self.ambient.bytes()), Work::Fanout { event: event.id, after: None })
    }
}

/// An event whose object must first be fetched from its provider is left out, because it cannot be sent yet.
fn deliverable_positions_by_tenant(batch: &[Arc<Event>]) -> BTreeMap<&TenantId, Vec<usize>> {
    let mut by_tenant = BTreeMap::<_, Vec<_>>::new();
    for (position, event) in batch.iter().enumerate() {
        if !event.unfetched {
            by_tenant.entry(&event.tenant).or_default().push(position);
        }
    }
    by_tenant
}
