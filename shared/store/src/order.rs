//! The items that keep an ordering key's events in order. They are in the deliveries table, which has a sort key.
//!
//! | Item | Sort key | Holds |
//! |---|---|---|
//! | Counter | `{key}` | The key's latest sequence and the time of that event. It never expires, so no number is used twice |
//! | Log entry | `{key}#{event}` | Nothing. The entries list the key's events in order, and expire with them |
//! | Progress | `{key}@{endpoint}` | A [`KeyProgress`] |
//!
//! An event is stored in one transaction with its counter and its log entry, so the log has no gaps.

use std::sync::Arc;

use ambient::Ambient;
use cache::Cache;
use futures::future::try_join_all;
use model::{Delivery, EndpointId, Event, EventId, KeyProgress, NewEvent, Order, OrderingKey, TenantId, codec};
use tokio::sync::Mutex;

use crate::{
    Error, Page, Published, Result, Row, Span, Store,
    dynamo::Values,
    events,
    item::{Item, number, time},
    rows::{Attributes, Swappable},
    schema::{DELIVERIES, SK, Table},
    transaction::{Action, Transacted},
};

/// An event with a key takes five write units in these partitions, and a tenant may publish 5,000 events a second.
const SHARDS: u128 = 32;
const MAX_TRIES: u32 = 30;
const LOCKED_KEYS: usize = 1000;
const ERASED_FROM_EACH_SHARD: usize = 25;
/// The counter's attributes.
const SEQUENCE: &str = "n";
const LATEST_AT: &str = "at";

/// One process publishes one key's events one at a time, since its own transactions would only cancel one another.
pub(crate) type KeyLocks = Cache<u128, Arc<Mutex<()>>>;

pub(crate) fn key_locks(ambient: &Ambient) -> KeyLocks {
    Cache::new(ambient, LOCKED_KEYS)
}

/// Where one ordering key's items are.
struct Location {
    partition: String,
    prefix: String,
}

fn partition(tenant: &TenantId, shard: u128) -> String {
    format!("{}#order#{shard}", tenant.key())
}

impl Location {
    fn of(tenant: &TenantId, key: &OrderingKey) -> Self {
        let digest = key.digest(tenant);
        Self { partition: partition(tenant, digest % SHARDS), prefix: format!("{digest:032x}") }
    }

    fn counter(&self) -> Item {
        Item::key(&self.partition, &self.prefix)
    }

    fn log_prefix(&self) -> String {
        format!("{}#", self.prefix)
    }

    fn log_entry(&self, event: EventId) -> Item {
        Item::key(&self.partition, self.log_prefix() + &event.bare())
    }

    fn progress(&self, endpoint: EndpointId) -> Item {
        Item::key(&self.partition, format!("{}@{}", self.prefix, endpoint.bare()))
    }
}

impl Swappable for KeyProgress {
    const IS_BATCHED: bool = false;

    fn attributes(&self) -> Attributes {
        Attributes(Location::of(&self.tenant, &self.key).progress(self.endpoint).expiring(self.expires))
    }
}

/// How the transaction that stores an event ended.
enum Stored {
    Done,
    /// This event has the same idempotency key.
    Taken(Box<Event>),
    /// Another publisher took the sequence first.
    Overtaken,
}

impl Store {
    /// Works like [`publish`](Self::publish), and gives the event its key's next sequence. It also returns the sequence
    /// of the event that holds the idempotency key.
    pub async fn publish_in_order(&self, new: &NewEvent, key: &OrderingKey) -> Result<(Published, Option<u64>)> {
        let tenant = &new.event.tenant;
        let new_lock = || async { Ok::<_, Error>(Arc::default()) };
        let lock = self.key_locks.get(&key.digest(tenant), |_, _| true, new_lock).await?;
        let _locked = lock.lock().await;

        let location = Location::of(tenant, key);
        let mut id_of_stored_payload = None;
        for failed_tries in 0..MAX_TRIES {
            let counter = self.get(Table::Deliveries, location.counter()).await?.unwrap_or_default();
            let order = Order { key: key.clone(), sequence: counter.number(SEQUENCE).unwrap_or(0) + 1 };
            let mut placed = new.clone();
            placed.event.place(&order, counter.time(LATEST_AT).unwrap_or_default());
            let event = &placed.event;
            // A large payload is stored under the event's id, which can change from one try to the next.
            if id_of_stored_payload != Some(event.id) {
                self.put_large_payload(&placed).await?;
                id_of_stored_payload = Some(event.id);
            }
            match self.store_with_sequence(event, &location, order.sequence).await? {
                Stored::Done => return Ok((Published::New(event.id), Some(order.sequence))),
                Stored::Taken(existing) => {
                    self.blank_copy_of_deleted(&placed, &existing).await?;
                    return Ok((Published::after(&existing, event), existing.order().map(|order| order.sequence)));
                }
                Stored::Overtaken => self.ambient.back_off(failed_tries).await,
            }
        }
        Err(Error::Contended("giving an event its sequence"))
    }

    async fn store_with_sequence(&self, event: &Event, location: &Location, sequence: u64) -> Result<Stored> {
        let event_item = events::item(event, Some(self.acceptance(&event.tenant).await?))?;
        let format = || number(codec::FORMAT.into());
        let counter = location.counter().with("v", format()).with(SEQUENCE, number(sequence));
        let counter = counter.with(LATEST_AT, time(event.id.created_at()));
        let entry = location.log_entry(event.id).with("v", format()).expiring(event.expires);
        let now = vec![(":now", number(self.ambient.now().seconds()))];
        let previous = vec![(":previous", number(sequence - 1))];
        let is_next = format!("attribute_not_exists(pk) OR {SEQUENCE} = :previous");
        let puts = [
            self.put_request(Table::Events, event_item, Some(events::KEY_IS_FREE), now),
            self.put_request(Table::Deliveries, counter, Some(&is_next), previous),
            self.put_request(Table::Deliveries, entry, None, Values::new()),
        ];
        match self.transact(&puts.map(Action::Put)).await? {
            Transacted::Done => Ok(Stored::Done),
            Transacted::Cancelled(items) => match items.first() {
                Some(Some(existing)) => Ok(Stored::Taken(existing.record()?)),
                _ => Ok(Stored::Overtaken),
            },
        }
    }

    /// Lists the events of an ordering key in their order, by a consistent read. Some of them may have expired.
    pub async fn events_of_key(
        &self,
        tenant: &TenantId,
        key: &OrderingKey,
        span: Span<EventId>,
    ) -> Result<Page<EventId, EventId>> {
        let location = Location::of(tenant, key);
        let span = span.keyed(&location.log_prefix(), EventId::bare);
        let found = self.list(DELIVERIES, vec![location.partition], span).await?;
        let items = found.items.iter().map(|item| item.id(SK, EventId::from_bare)).collect::<Result<_>>()?;
        Ok(Page { items, next: found.next(SK, EventId::from_bare)? })
    }

    pub async fn key_progress(
        &self,
        tenant: &TenantId,
        endpoint: EndpointId,
        key: &OrderingKey,
    ) -> Result<Option<Row<KeyProgress>>> {
        // A row that has expired is returned too. It is still true, and only a swap can write over it.
        let keys = vec![Location::of(tenant, key).progress(endpoint)];
        self.get_all_including_expired(Table::Deliveries, keys).await?.pop().map(Item::into_row).transpose()
    }

    /// Applies [`KeyProgress::go_back_to`]. It always writes, so that a search which read the delivery before it was
    /// started again cannot store its result.
    pub async fn go_back_to(&self, delivery: &Delivery, key: &OrderingKey) -> Result<()> {
        let endpoint = delivery.id.endpoint();
        let seen = self.key_progress(&delivery.tenant, endpoint, key).await?;
        let new = KeyProgress::new(delivery.tenant.clone(), endpoint, key.clone(), delivery.expires);
        let go_back = |progress: &mut KeyProgress| {
            progress.go_back_to(delivery);
            true
        };
        self.revise_or_create(seen, new, go_back).await.map(drop)
    }

    /// Erases some of the items of the tenant's ordering keys, and returns how many. Zero means that none is left.
    pub async fn erase_some_order(&self, tenant: &TenantId) -> Result<usize> {
        let erase = |shard| async move {
            let span = Span::<String>::oldest(None, ERASED_FROM_EACH_SHARD).keyed("", String::clone);
            let found = self.list(DELIVERIES, vec![partition(tenant, shard)], span).await?;
            let count = found.items.len();
            self.delete_all(Table::Deliveries, found.items).await.map(|()| count)
        };
        Ok(try_join_all((0..SHARDS).map(erase)).await?.into_iter().sum())
    }
}
