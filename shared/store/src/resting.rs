//! Where a resting delivery is in the due index, and reading an endpoint's resting deliveries from there.
//!
//! A resting delivery has no due time, so it can use that index under partitions of its endpoint's own. The janitor's
//! tick never reads those.
//!
//! It is sorted by its event's time. A delivery that a consumer has leased is sorted by the negative of the lease's
//! end instead. One query from the negative of now upward therefore gives the deliveries whose lease has run out,
//! then those that wait, and none that are leased.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::try_join_all;
use model::{Delivery, DeliveryId, EndpointId, EventId, Resting, TenantId, Time};
use serde_dynamo::AttributeValue;

use crate::{
    Result, Row, Store, deliveries,
    item::{Item, text, time},
    query::Query,
    schema::{DUE, SK, Table},
};

const SUFFIXES: [(Resting, &str); 2] = [(Resting::InBacklog, "#b"), (Resting::BehindKey, "#k")];
/// A delivery is written to the index when it comes and when it goes, so 1,000 a second are 500 writes to each shard.
const SHARDS: u8 = 4;
/// If one shard holds this many, the others are not counted. The estimate is then off by about 2%.
const ESTIMATED_FROM: usize = 4000;
/// Counting one shard stops here.
const MOST_COUNTED: usize = 50_000;
/// This many deliveries whose lease has run out are put in order of age with the others.
const MOST_SORTED_LAPSED: usize = 1000;

/// How many deliveries rest in one place.
#[derive(Debug, Clone, Copy, Default)]
pub struct RestingCount {
    pub deliveries: u64,
    pub is_estimate: bool,
}

fn partition(tenant: &TenantId, endpoint: EndpointId, shard: u8, place: Resting) -> String {
    let suffix = SUFFIXES.iter().find(|(known, _)| *known == place).map_or("", |(_, suffix)| suffix);
    format!("{}#{}#{shard}{suffix}", tenant.key(), endpoint.bare())
}

fn negative(at: Time) -> AttributeValue {
    AttributeValue::N(format!("-{}", at.millis()))
}

/// Adds the index's attributes to the item of a delivery, if that rests.
pub(crate) fn indexed(item: Item, delivery: &Delivery) -> Item {
    let Some(place) = delivery.resting else { return item };
    let position = match delivery.lease() {
        Some(lease) if delivery.is_pull() => negative(lease.until),
        _ => time(delivery.id.event().created_at()),
    };
    let shard = delivery.id.event().bytes().last().copied().unwrap_or_default() % SHARDS;
    let partition = partition(&delivery.tenant, delivery.id.endpoint(), shard, place);
    item.with(DUE.partition, text(partition)).with(DUE.sort, position)
}

pub(crate) fn place_of(item: &Item) -> Option<Resting> {
    SUFFIXES.iter().find(|(_, suffix)| item.text(DUE.partition).ends_with(suffix)).map(|(place, _)| *place)
}

/// Returns a query for each shard, which leaves out the deliveries that a consumer holds until after `leased_past`.
fn queries(tenant: &TenantId, endpoint: EndpointId, place: Resting, leased_past: Time) -> Vec<Query> {
    let query = |shard| Query {
        index: DUE,
        partition: partition(tenant, endpoint, shard, place),
        sort: "#s BETWEEN :low AND :horizon",
        values: vec![(":low", negative(leased_past)), (":horizon", time(Time::MAX))],
        descending: false,
        limit: 0,
        start: None,
    };
    (0..SHARDS).map(query).collect()
}

impl Store {
    /// Returns the events of the first `limit` deliveries that rest in that place, oldest first. Those whose consumer's
    /// lease has run out come before the others.
    ///
    /// The index may lag, so only a delivery's row says whether it still rests.
    pub async fn resting(
        &self,
        tenant: &TenantId,
        endpoint: EndpointId,
        place: Resting,
        limit: usize,
    ) -> Result<Vec<EventId>> {
        let found = self.merge_by_number(queries(tenant, endpoint, place, self.ambient.now()), limit).await?;
        let mut events = found.items.iter().map(|item| item.id(SK, EventId::from_bare)).collect::<Result<Vec<_>>>()?;
        // While a row moves within the index, a query can show it twice.
        let mut seen = HashSet::new();
        events.retain(|event| seen.insert(*event));
        Ok(events)
    }

    /// Works like [`resting`](Self::resting) for a pull endpoint's backlog, but a delivery whose lease has run out takes
    /// its place by age.
    pub async fn offered(&self, tenant: &TenantId, endpoint: EndpointId, limit: usize) -> Result<Vec<EventId>> {
        let list =
            |limit| self.merge_by_number(queries(tenant, endpoint, Resting::InBacklog, self.ambient.now()), limit);
        let mut found = list(limit).await?;
        let has_lapsed =
            found.items.first().and_then(|item| item.signed_number(DUE.sort)).is_some_and(i64::is_negative);
        if has_lapsed && found.more {
            found = list(limit + MOST_SORTED_LAPSED).await?;
        }
        let events = found.items.iter().map(|item| item.id(SK, EventId::from_bare)).collect::<Result<BTreeSet<_>>>()?;
        Ok(events.into_iter().take(limit).collect())
    }

    /// Whether any delivery is in the backlog, counting those that a consumer holds.
    pub async fn has_any_in_backlog(&self, tenant: &TenantId, endpoint: EndpointId) -> Result<bool> {
        let found = self.merge_by_number(queries(tenant, endpoint, Resting::InBacklog, Time::MAX), 1).await?;
        Ok(!found.items.is_empty())
    }

    /// Reads the rows of deliveries that [`resting`](Self::resting) gave. It returns expired rows too, because those
    /// stay in the index until they are [discarded](Self::discard). A row that cannot be read is logged and left out, so
    /// that it holds up no other.
    pub async fn resting_rows(
        &self,
        tenant: &TenantId,
        endpoint: EndpointId,
        events: &[EventId],
    ) -> Result<HashMap<EventId, Row<Delivery>>> {
        let keys = events.iter().map(|event| deliveries::key(tenant, DeliveryId::new(*event, endpoint))).collect();
        let items = self.get_all_including_expired(Table::Deliveries, keys).await?;
        let read = |item: Item| {
            item.into_row::<Delivery>().inspect_err(|error| tracing::error!(%error, %endpoint, "fault")).ok()
        };
        Ok(items.into_iter().filter_map(read).map(|row| (row.id.event(), row)).collect())
    }

    /// Counts the deliveries that rest in that place, with those that a consumer holds.
    pub async fn count_resting(&self, tenant: &TenantId, endpoint: EndpointId, place: Resting) -> Result<RestingCount> {
        let mut others = queries(tenant, endpoint, place, Time::MAX);
        let in_first = self.count(others.remove(0), MOST_COUNTED).await?;
        if in_first >= ESTIMATED_FROM {
            return Ok(RestingCount { deliveries: in_first as u64 * u64::from(SHARDS), is_estimate: true });
        }
        let in_others = try_join_all(others.into_iter().map(|query| self.count(query, MOST_COUNTED))).await?;
        Ok(RestingCount { deliveries: (in_first + in_others.iter().sum::<usize>()) as u64, is_estimate: false })
    }
}
