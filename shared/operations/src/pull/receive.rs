//! Leasing the oldest deliveries of a backlog to a consumer.
//!
//! The index that lists them lags, and other consumers take from the same front. So only a claim on the row decides,
//! and a call that finds its first rows taken looks further.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use api::{PulledDelivery, Receive, Received};
use futures::{StreamExt, future::join_all, stream};
use model::{Delivery, Event, EventId, Receipt, limits};
use store::Row;

use super::{Consumer, lease_within};
use crate::{Error, Operations, Result, paging::CONCURRENT_READS};

const DEFAULT_DELIVERIES: u32 = 10;
const DEFAULT_LEASE_SECONDS: u32 = 60;
/// A delivery's fields other than its payload take less than this in the answer.
const FIELDS_BYTES: usize = 1024;
/// Each look lists four times as many as the one before, up to this many. That covers an index that lags by a second
/// behind consumers that take 2,000 deliveries a second.
const MOST_LISTED: usize = 2500;
/// A call that holds something does not begin another look after this long, since its leases are running.
const SEARCH_TIME: Duration = Duration::from_millis(500);
/// A call that keeps losing to other consumers answers with nothing after this long.
const LONGEST_SEARCH_TIME: Duration = Duration::from_secs(5);
/// Rows are read this many at a time.
const PAGE_ROWS: usize = 100;
/// A call that loses the claim of a run's first row leaves the rest of the run to the winner. Consumers that race then
/// pay for one refused write in each run, and not for one for each row.
const RUN_ROWS: usize = 10;

/// A delivery that could be received when its row was read.
struct Offer {
    row: Row<Delivery>,
    event: Event,
}

/// One call, and what it has leased so far.
struct Search<'a> {
    operations: &'a Operations,
    consumer: &'a Consumer,
    most: usize,
    lease: Duration,
    /// Tells this call's claims from any other's.
    token: u64,
    leased: Vec<(Receipt, Event)>,
    /// The events whose rows need not be read again.
    examined: HashSet<EventId>,
    /// Whether the next delivery would not fit in the answer.
    is_answer_full: bool,
}

impl Operations {
    pub async fn receive(&self, consumer: &Consumer, request: Receive) -> Result<Received> {
        let most = request.max.unwrap_or(DEFAULT_DELIVERIES);
        if !(1..=limits::PULLED_DELIVERIES).contains(&most) {
            return Err(Error::invalid("max", format!("give 1 to {}", limits::PULLED_DELIVERIES)));
        }
        let lease = lease_within(request.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS), 1..=limits::LEASE_SECONDS)?;
        if !consumer.is_open {
            return Ok(Received { data: Vec::new() });
        }
        let mut search = Search {
            operations: self,
            consumer,
            most: most as usize,
            lease,
            token: self.ambient.token(),
            leased: Vec::new(),
            examined: HashSet::new(),
            is_answer_full: false,
        };
        let searched = search.run().await;
        search.leased.sort_by_key(|(_, event)| event.id);

        let reads: Vec<_> =
            search.leased.into_iter().map(|(receipt, event)| self.with_payload(receipt, event)).collect();
        let results: Vec<_> = stream::iter(reads).buffered(CONCURRENT_READS).collect().await;
        let has_fault = searched.is_err() || results.iter().any(Result::is_err);
        // After a fault, what is whole is still handed out. The rest comes again when its lease has run out.
        let data: Vec<_> = results.into_iter().flatten().collect();
        if has_fault && data.is_empty() { Err(Error::Fault) } else { Ok(Received { data }) }
    }

    async fn with_payload(&self, receipt: Receipt, event: Event) -> Result<PulledDelivery> {
        let payload = self.store.payload(&event).await?;
        let (ordering_key, sequence) = event.order().map(|order| (order.key, order.sequence)).unzip();
        Ok(PulledDelivery {
            receipt,
            delivery_id: receipt.delivery(),
            event_id: event.id,
            event_type: event.event_type,
            created_at: event.id.created_at(),
            payload: payload.json()?.to_owned(),
            test: event.test_of.is_some(),
            ordering_key,
            sequence,
        })
    }
}

impl Search<'_> {
    async fn run(&mut self) -> Result<()> {
        let Operations { store, ambient, .. } = self.operations;
        let began = ambient.now();
        let mut limit = self.most;
        loop {
            let mut listed = store.offered(&self.consumer.tenant, self.consumer.endpoint, limit).await?;
            let is_whole_list = listed.len() < limit || limit == MOST_LISTED;
            listed.retain(|event| !self.examined.contains(event));
            for events in listed.chunks(PAGE_ROWS) {
                self.take_from(events).await?;
                if self.room() == 0 {
                    return Ok(());
                }
            }
            let is_exhausted = is_whole_list && listed.iter().all(|event| self.examined.contains(event));
            let patience = if self.leased.is_empty() { LONGEST_SEARCH_TIME } else { SEARCH_TIME };
            if is_exhausted || ambient.now().since(began) > patience {
                return Ok(());
            }
            limit = (limit * 4).min(MOST_LISTED);
        }
    }

    /// Returns how many more deliveries the answer can take.
    fn room(&self) -> usize {
        if self.is_answer_full && !self.leased.is_empty() { 0 } else { self.most - self.leased.len() }
    }

    /// Leases the first of these events' deliveries that can be received, as far as there is room.
    async fn take_from(&mut self, events: &[EventId]) -> Result<()> {
        let Operations { store, ambient, .. } = self.operations;
        let mut rows = store.resting_rows(&self.consumer.tenant, self.consumer.endpoint, events).await?;
        let now = ambient.now();
        let mut receivable = Vec::new();
        for event in events {
            match rows.remove(event) {
                Some(row) if row.can_be_received(now) => receivable.push(row),
                _ => _ = self.examined.insert(*event),
            }
        }
        while !receivable.is_empty() && self.room() > 0 {
            let first = receivable.drain(..self.room().min(receivable.len())).collect();
            let offers = self.offers_that_fit(first).await?;
            self.claim_all(&offers).await?;
        }
        Ok(())
    }

    /// Reads the rows' events, and returns as many as fit in the answer. The first always does.
    async fn offers_that_fit(&mut self, rows: Vec<Row<Delivery>>) -> Result<Vec<Offer>> {
        let ids: Vec<_> = rows.iter().map(|row| row.id.event()).collect();
        let events = self.operations.store.events_by_id(&self.consumer.tenant, &ids).await?;
        let mut events: HashMap<_, _> = events.into_iter().map(|event| (event.id, event)).collect();
        let answer_bytes = |event: &Event| event.size + FIELDS_BYTES;
        let mut used: usize = self.leased.iter().map(|(_, event)| answer_bytes(event)).sum();
        let mut offers = Vec::new();
        for row in rows {
            let Some(event) = events.remove(&row.id.event()).filter(|event| !event.is_deleted()) else {
                self.examined.insert(row.id.event());
                continue;
            };
            self.is_answer_full = used > 0 && used + answer_bytes(&event) > limits::PULLED_BYTES;
            if self.is_answer_full {
                break;
            }
            used += answer_bytes(&event);
            offers.push(Offer { row, event });
        }
        Ok(offers)
    }

    async fn claim_all(&mut self, offers: &[Offer]) -> Result<()> {
        let claims = join_all(offers.chunks(RUN_ROWS).map(|run| self.claim_run(run))).await;
        let mut outcome = Ok(());
        for (offer, claim) in claims.into_iter().flatten() {
            self.examined.insert(offer.event.id);
            match claim {
                Ok(Some(receipt)) => self.leased.push((receipt, offer.event.clone())),
                Ok(None) => {}
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// Returns the offers that it tried to claim, each with the result.
    async fn claim_run<'o>(&self, run: &'o [Offer]) -> Vec<(&'o Offer, Result<Option<Receipt>>)> {
        let Some((first, rest)) = run.split_first() else { return Vec::new() };
        let mut claims = vec![self.claim(first).await];
        if matches!(claims[0], Ok(Some(_))) {
            claims.extend(join_all(rest.iter().map(|offer| self.claim(offer))).await);
        }
        run.iter().zip(claims).collect()
    }

    /// Returns `None` if the row has changed since it was read.
    async fn claim(&self, offer: &Offer) -> Result<Option<Receipt>> {
        let Operations { store, ambient, .. } = self.operations;
        let swap = store.change(&offer.row, |delivery| delivery.receive(self.token, self.lease, ambient.now())).await?;
        // The token decides, and not who wrote last, because a retry may repeat a write that has landed.
        Ok(swap.row().and_then(|row| row.receipt(self.token)))
    }
}
