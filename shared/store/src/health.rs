//! An endpoint's health, which is an item of its own, outside the configuration version.
//!
//! Many senders write it at once, so it has plain attributes that DynamoDB updates in place. Each update returns the
//! health that it left, or `None` if its condition failed or the endpoint is gone.
//!
//! `failures` counts failed deliveries in a row, and `streak` counts failed attempts in a row. `counted` holds a tag
//! for each counted delivery, so that a step which runs twice does not count it twice.

use model::{Backlog, Delivery, DeliveryId, EndpointId, Health, TenantId, Time, codec};
use serde_dynamo::AttributeValue;

use crate::{
    Page, Result, Store,
    dynamo::Values,
    item::{Item, number, text, time},
    query::{Query, QueryAnswer},
    rate,
    schema::{FAILING, PK, Table},
};

pub(crate) const SORT_KEY: &str = "H";
/// The one partition of the index of failing endpoints. An endpoint enters and leaves it once an outage.
const FAILING_LIST: &str = "failing";
const HAS_ROOM_FOR_TAG: &str =
    "attribute_not_exists(counted) OR (size(counted) < :most AND NOT contains(counted, :tag))";
const CLEAR_FAILURES: &str = "failures, failed_since";
const CLEAR_STREAK: &str = "streak, streak_since, streak_last, next_probe";
/// Puts the endpoint in the list of those that are failing, as of `:now` unless it is there already.
const LIST_AS_FAILING: &str = "lp = :list, ls = if_not_exists(ls, :now)";

/// An endpoint whose latest attempts or deliveries failed, and since when. It is also the cursor of their list.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct FailingEndpoint {
    pub tenant: TenantId,
    pub endpoint: EndpointId,
    pub since: Time,
}

pub(crate) fn key(tenant: &TenantId, endpoint: EndpointId) -> Item {
    Item::key(format!("{}#{}", tenant.key(), endpoint.bare()), SORT_KEY)
}

pub(crate) fn new_item(tenant: &TenantId, endpoint: EndpointId) -> Item {
    key(tenant, endpoint).with("v", number(codec::FORMAT.into()))
}

pub(crate) fn read(item: &Item) -> Health {
    let failures = item.number("failures").unwrap_or(0);
    let counted = item.number_set("counted").iter();
    Health {
        failures,
        // Release 0.1.0 stored this time only in the index's sort key, so both are read.
        first_failure_at: item.time("failed_since").max(item.time(FAILING.sort)).filter(|_| failures > 0),
        counted: counted.filter_map(|tag| tag.parse().ok()).collect(),
        last_error: Some(item.text("last_error")).filter(|error| !error.is_empty()).map(Into::into),
        cleared_at: item.time("cleared_at"),
        streak: item.number("streak").unwrap_or(0),
        streak_since: item.time("streak_since"),
        streak_last: item.time("streak_last"),
        next_probe: item.time("next_probe"),
        slow_at: item.time("slow_at"),
        next_slot: rate::next_slot(item),
        backlog_busy_until: item.time("busy_until"),
        backlog_watched_until: item.time("watched_until"),
    }
}

/// A delivery that ended in a failure which the breaker counts.
#[derive(Debug, Clone, Copy)]
pub struct FailedDelivery<'a> {
    id: DeliveryId,
    /// See [`Delivery::failure_tag`].
    pub tag: u32,
    at: Time,
    error: Option<&'a str>,
}

impl<'a> FailedDelivery<'a> {
    /// `error` is why its last attempt failed, if it ended with one.
    pub fn new(delivery: &Delivery, at: Time, error: Option<&'a str>) -> Self {
        Self { id: delivery.id, tag: delivery.failure_tag(), at, error }
    }

    /// The expression ends in its `ADD` clause, so that a caller can append to that clause.
    fn update(self) -> (String, Values) {
        let mut values = vec![
            (":tag", number(self.tag.into())),
            (":most", number(Health::MOST_TAGS as u64)),
            (":list", text(FAILING_LIST)),
            (":now", time(self.at)),
            (":one", number(1)),
        ];
        values.extend(self.error.map(|error| (":error", text(error))));
        let error = if self.error.is_some() { "last_error = :error," } else { "" };
        let since = "failed_since = if_not_exists(failed_since, :now)";
        (format!("SET {error} {since}, {LIST_AS_FAILING} ADD failures :one"), values)
    }

    fn update_with_tag(self) -> (String, Values) {
        let (update, mut values) = self.update();
        values.push((":tags", AttributeValue::Ns(vec![self.tag.to_string()])));
        (format!("{update}, counted :tags"), values)
    }
}

/// One endpoint's health item.
pub struct HealthItem<'a> {
    pub(crate) store: &'a Store,
    pub(crate) key: Item,
}

impl Store {
    pub fn health_item(&self, tenant: &TenantId, endpoint: EndpointId) -> HealthItem<'_> {
        HealthItem { store: self, key: key(tenant, endpoint) }
    }

    /// Returns the health of each endpoint, in the same order.
    pub async fn healths(&self, endpoints: &[(&TenantId, EndpointId)]) -> Result<Vec<Health>> {
        let keys: Vec<_> = endpoints.iter().map(|(tenant, endpoint)| key(tenant, *endpoint)).collect();
        let found = self.get_all(Table::Config, keys.clone()).await?;
        // The items are in the order of their keys, but an endpoint that was deleted has none.
        let mut found = found.iter().peekable();
        let mut healths = Vec::with_capacity(keys.len());
        for key in &keys {
            let item = found.next_if(|item| item.text(PK) == key.text(PK));
            healths.push(item.map(read).unwrap_or_default());
        }
        Ok(healths)
    }

    /// Lists the failing endpoints of all tenants. The one that began to fail last comes first.
    pub async fn failing(
        &self,
        after: Option<FailingEndpoint>,
        limit: usize,
    ) -> Result<Page<FailingEndpoint, FailingEndpoint>> {
        let after = after.map(|after| (key(&after.tenant, after.endpoint), after.since));
        let found = self.query_failing(FAILING_LIST, after, limit).await?;
        let parse = async |items: &[Item]| {
            let endpoints = self.endpoints_of_items(items).await?;
            let failing = endpoints.into_iter().zip(items).filter_map(|(ids, item)| {
                let (tenant, endpoint) = ids?;
                Some(FailingEndpoint { tenant, endpoint, since: item.time(FAILING.sort)? })
            });
            Result::Ok(failing.collect::<Vec<_>>())
        };
        Ok(Page { items: parse(&found.items).await?, next: parse(found.last_key.as_slice()).await?.pop() })
    }

    /// Reads one partition of the index `failing`, the latest first. `after` is an item's key and its time in the index.
    pub(crate) async fn query_failing(
        &self,
        partition: &str,
        after: Option<(Item, Time)>,
        limit: usize,
    ) -> Result<QueryAnswer> {
        let start =
            after.map(|(key, since)| key.with(FAILING.partition, text(partition)).with(FAILING.sort, time(since)));
        let query = Query {
            index: FAILING,
            partition: partition.into(),
            sort: "#s >= :zero",
            values: vec![(":zero", number(0))],
            descending: true,
            limit,
            start,
        };
        self.query(&query).await
    }
}

impl HealthItem<'_> {
    /// Forgets every failure, after a success or an activation.
    pub async fn cleared(&self, now: Time) -> Result<Option<Health>> {
        let update =
            format!("SET cleared_at = :now REMOVE {CLEAR_FAILURES}, {CLEAR_STREAK}, counted, last_error, lp, ls");
        self.apply(&update, None, vec![(":now", time(now))]).await
    }

    /// Ends the streak of failed attempts. The endpoint refused a request or is being recovered, so it is not down.
    pub async fn answered(&self) -> Result<Option<Health>> {
        self.apply(&format!("REMOVE {CLEAR_STREAK}"), None, Vec::new()).await
    }

    /// Adds a failed attempt to the streak. With `may_be_listed`, the endpoint also enters the list of failing ones.
    pub async fn attempt_failed(&self, error: &str, may_be_listed: bool, now: Time) -> Result<Option<Health>> {
        let mut sets =
            vec!["streak_since = if_not_exists(streak_since, :now), streak_last = :now, last_error = :error"];
        let mut values = vec![(":now", time(now)), (":error", text(error)), (":one", number(1))];
        if may_be_listed {
            sets.push(LIST_AS_FAILING);
            values.push((":list", text(FAILING_LIST)));
        }
        let update = format!("SET {} ADD streak :one", sets.join(", "));
        self.apply(&update, None, values).await
    }

    /// Counts a failed delivery and keeps its tag, so this can be repeated. It does nothing once the tags are full.
    pub async fn count_with_tag(&self, failure: FailedDelivery<'_>) -> Result<Option<Health>> {
        let (update, values) = failure.update_with_tag();
        self.apply(&update, Some(HAS_ROOM_FOR_TAG), values).await
    }

    /// Works like [`count_with_tag`](Self::count_with_tag), for a failure whose count may have been missed. It does
    /// nothing if the failures were cleared after this one happened.
    pub async fn count_late(&self, failure: FailedDelivery<'_>) -> Result<Option<Health>> {
        let (update, values) = failure.update_with_tag();
        let is_not_cleared = "attribute_not_exists(cleared_at) OR cleared_at < :now";
        // Release 0.1.0 kept a counted delivery's tag in one of 16 attributes, so that one is checked too.
        let slot = format!("counted{}", failure.id.event().hash().bytes()[0] % 16);
        let is_not_in_slot = format!("attribute_not_exists({slot}) OR {slot} <> :tag");
        let condition = format!("({HAS_ROOM_FOR_TAG}) AND ({is_not_cleared}) AND ({is_not_in_slot})");
        self.apply(&update, Some(&condition), values).await
    }

    /// Counts a failed delivery for which the tags have no room. Nothing could recognise a repeat, so only the sender
    /// that finished the delivery calls this, and a call that fails is not made again.
    pub async fn count_without_tag(&self, failure: FailedDelivery<'_>) -> Result<Option<Health>> {
        let (update, values) = failure.update();
        let condition = "size(counted) >= :most AND NOT contains(counted, :tag)";
        Ok(self.store.update_at_most_once(self.key.clone(), &update, condition, values).await?.as_ref().map(read))
    }

    /// Replaces a count that missed a success, unless it has moved on from `seen`.
    pub async fn recounted(&self, seen: &Health, failures: u64, since: Option<Time>) -> Result<Option<Health>> {
        let mut values = vec![(":seen", number(seen.failures))];
        let Some(since) = since else {
            return self.apply(&format!("REMOVE {CLEAR_FAILURES}"), Some("failures = :seen"), values).await;
        };
        values.extend([(":count", number(failures)), (":since", time(since))]);
        self.apply("SET failures = :count, failed_since = :since", Some("failures = :seen"), values).await
    }

    /// Marks the endpoint as slow to answer.
    pub async fn slow(&self, now: Time) -> Result<Option<Health>> {
        self.apply("SET slow_at = :now", None, vec![(":now", time(now))]).await
    }

    /// Clears the mark of slowness that was set at `slow_at`, unless it has been renewed since.
    pub async fn quick(&self, slow_at: Time) -> Result<Option<Health>> {
        self.apply("REMOVE slow_at", Some("slow_at <= :seen"), vec![(":seen", time(slow_at))]).await
    }

    /// Takes the right to probe an endpoint that is down. Nobody else gets that right before `next`.
    pub async fn take_probe(&self, now: Time, next: Time) -> Result<Option<Health>> {
        let values = vec![(":now", time(now)), (":next", time(next))];
        self.apply("SET next_probe = :next", Some("attribute_not_exists(next_probe) OR next_probe <= :now"), values)
            .await
    }

    /// Copies the times until which the backlog's job expects deliveries. The job must have been stored with them.
    pub async fn note_backlog(&self, backlog: &Backlog) -> Result<Option<Health>> {
        let watched_until = backlog.watched_until.unwrap_or_default();
        let values = vec![(":busy", time(backlog.busy_until)), (":watched", time(watched_until))];
        self.apply("SET busy_until = :busy, watched_until = :watched", None, values).await
    }

    async fn apply(&self, update: &str, condition: Option<&str>, values: Values) -> Result<Option<Health>> {
        Ok(self.store.update(self.key.clone(), update, condition, values).await?.as_ref().map(read))
    }
}
