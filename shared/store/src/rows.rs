//! Deliveries, jobs and the other rows of their table change by compare-and-swap: a write lands only on the revision that it was made from.

use model::{AuditEntry, Time};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Result, Store,
    batching::Statement,
    due::DUE_SHARDS,
    dynamo::Put,
    item::{Item, number, text, time},
    schema::{DUE, REVISION, Table},
};

const FIRST_REVISION: u64 = 0;
const MAX_TRIES: u32 = 16;

/// A record as it was read.
#[derive(Debug, Clone)]
pub struct Row<T> {
    record: T,
    /// Each new revision is random, so that a write which is sent twice recognises itself.
    revision: u64,
}

impl<T> Row<T> {
    /// Stands for the row as its creation left it, without reading it. If it has changed since, the first swap finds
    /// out.
    pub fn as_created(record: T) -> Self {
        Self { record, revision: FIRST_REVISION }
    }

    pub fn is_as_created(&self) -> bool {
        self.revision == FIRST_REVISION
    }

    pub fn into_record(self) -> T {
        self.record
    }
}

impl<T> std::ops::Deref for Row<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

#[derive(Debug)]
pub enum Swap<T> {
    Written(Row<T>),
    /// Someone else wrote first, and this is what they left.
    Overtaken(Row<T>),
    /// There was nothing to change, and this is the row as it is.
    Unchanged(Row<T>),
    /// The row has expired or been erased.
    Gone,
}

impl<T> Swap<T> {
    /// Returns the row as it is now, whoever wrote it.
    pub fn row(self) -> Option<Row<T>> {
        match self {
            Self::Written(row) | Self::Overtaken(row) | Self::Unchanged(row) => Some(row),
            Self::Gone => None,
        }
    }
}

/// This module is private so that no other crate can implement [`Swappable`].
mod private {
    /// The item of a record, without its document.
    pub struct Attributes(pub(crate) super::Item);

    pub trait Swappable: super::Serialize + super::DeserializeOwned {
        /// Whether its writes may share a call with others. That takes PartiQL, which not every role is allowed.
        const IS_BATCHED: bool = true;

        fn attributes(&self) -> Attributes;

        /// Restores the fields that are stored as [`attributes`](Self::attributes) and not in the document.
        fn with_attributes(self, _: &Attributes) -> Self {
            self
        }
    }
}
pub(crate) use private::{Attributes, Swappable};

impl Attributes {
    /// Adds the expiry, and the place in the due index. `id` must hold random bytes, which pick that index's shard.
    pub(crate) fn new(item: Item, id: &[u8], due: Option<Time>, expires: Time) -> Self {
        let item = item.expiring(expires);
        let Some(due) = due else { return Self(item) };
        let shard = id.iter().fold(0_u8, |sum, byte| sum.wrapping_add(*byte)) % DUE_SHARDS;
        Self(item.with(DUE.partition, text(shard.to_string())).with(DUE.sort, time(due)))
    }
}

impl Item {
    pub(crate) fn into_row<T: Swappable>(self) -> Result<Row<T>> {
        let revision = self.number(REVISION).unwrap_or(FIRST_REVISION);
        Ok(Row { record: self.record::<T>()?.with_attributes(&Attributes(self)), revision })
    }
}

pub(crate) fn new_item<T: Swappable>(record: &T) -> Result<Item> {
    Ok(record.attributes().0.holding(record)?.with(REVISION, number(FIRST_REVISION)))
}

impl Store {
    /// Stores a delivery or a job, and returns `None`. If its key is taken, this returns the existing row instead.
    pub async fn create<T: Swappable>(&self, record: &T) -> Result<Option<Row<T>>> {
        let item = new_item(record)?;
        if T::IS_BATCHED && self.lands_in_batch(Statement::insert(self.table(Table::Deliveries), &item)).await? {
            return Ok(None);
        }
        match self.put_if(Table::Deliveries, item, Some("attribute_not_exists(pk)"), Vec::new()).await? {
            Put::Done => Ok(None),
            Put::Refused(existing) => existing.map(Item::into_row).transpose(),
        }
    }

    /// Writes `next` over `row`. It never creates an item.
    pub async fn swap<T: Swappable>(&self, row: &Row<T>, next: T) -> Result<Swap<T>> {
        let revision = self.new_revision();
        let item = next.attributes().0.holding(&next)?.with(REVISION, number(revision));
        let update = || Statement::update(self.table(Table::Deliveries), &row.attributes().0, &item, row.revision);
        if T::IS_BATCHED && self.lands_in_batch(update()).await? {
            return Ok(Swap::Written(Row { record: next, revision }));
        }
        let seen = vec![(":r", number(row.revision))];
        Ok(match self.put_if(Table::Deliveries, item, Some("r = :r"), seen).await? {
            Put::Refused(None) => Swap::Gone,
            Put::Refused(Some(existing)) if existing.number(REVISION) != Some(revision) => {
                Swap::Overtaken(existing.into_row()?)
            }
            // A row that has our own revision shows that this write landed on an earlier try.
            Put::Done | Put::Refused(Some(_)) => Swap::Written(Row { record: next, revision }),
        })
    }

    /// Writes `next` over `seen`, or creates it if no row was seen.
    pub async fn swap_or_create<T: Swappable>(&self, seen: Option<&Row<T>>, next: T) -> Result<Swap<T>> {
        match seen {
            Some(row) => self.swap(row, next).await,
            None => Ok(self.create(&next).await?.map_or(Swap::Written(Row::as_created(next)), Swap::Overtaken)),
        }
    }

    /// Works like [`revise`](Self::revise), but starts from `new` where there is no row. Returns the record as it
    /// then is.
    pub(crate) async fn revise_or_create<T: Swappable + Clone>(
        &self,
        mut seen: Option<Row<T>>,
        new: T,
        mut change: impl FnMut(&mut T) -> bool,
    ) -> Result<T> {
        for failed_tries in 0..MAX_TRIES {
            let mut next = seen.as_deref().unwrap_or(&new).clone();
            if !change(&mut next) {
                return Ok(next);
            }
            match self.swap_or_create(seen.as_ref(), next).await? {
                Swap::Written(row) => return Ok(row.record),
                overtaken => seen = overtaken.row(),
            }
            self.ambient.back_off(failed_tries).await;
        }
        Err(crate::Error::Contended("changing a row"))
    }

    /// Writes what `change` makes of `row`, if nobody else has written it.
    pub async fn change<T: Swappable + Clone>(&self, row: &Row<T>, change: impl FnOnce(&mut T)) -> Result<Swap<T>> {
        let mut next = row.record.clone();
        change(&mut next);
        self.swap(row, next).await
    }

    /// Applies `change` to the row as it is now, again if someone else writes first. `change` returns whether
    /// there is anything to write. The result is never [`Swap::Overtaken`].
    pub async fn revise<T>(&self, row: Row<T>, change: impl FnMut(&mut T) -> bool) -> Result<Swap<T>>
    where
        T: Swappable + Clone,
    {
        self.revise_with(row, change, |row, next| async move { self.swap(&row, next).await }).await
    }

    /// Works like [`revise`](Self::revise), and stores the audit entry if, and only if, it writes the row.
    pub async fn revise_audited<T>(
        &self,
        row: Row<T>,
        entry: &AuditEntry,
        change: impl FnMut(&mut T) -> bool,
    ) -> Result<Swap<T>>
    where
        T: Swappable + Clone,
    {
        self.revise_with(row, change, |row, next| self.swap_audited(row, next, entry)).await
    }

    async fn swap_audited<T: Swappable>(&self, row: Row<T>, next: T, entry: &AuditEntry) -> Result<Swap<T>> {
        let revision = self.new_revision();
        let item = next.attributes().0.holding(&next)?.with(REVISION, number(revision));
        let key = item.table_key();
        if self.put_row_with_entry(item, row.revision, entry).await? {
            return Ok(Swap::Written(Row { record: next, revision }));
        }
        // A transaction is also cancelled by another one that is still under way, which this leaves time to end.
        self.ambient.back_off(1).await;
        match self.get(Table::Deliveries, key).await? {
            Some(current) => Ok(Swap::Overtaken(current.into_row()?)),
            None => Ok(Swap::Gone),
        }
    }

    fn new_revision(&self) -> u64 {
        // The lowest bit is set so that no later revision equals `FIRST_REVISION`.
        self.ambient.token() >> 16 | 1
    }

    async fn revise_with<T: Clone, F: Future<Output = Result<Swap<T>>>>(
        &self,
        mut row: Row<T>,
        mut change: impl FnMut(&mut T) -> bool,
        swap: impl Fn(Row<T>, T) -> F,
    ) -> Result<Swap<T>> {
        for _ in 0..MAX_TRIES {
            let mut next = row.record.clone();
            if !change(&mut next) {
                return Ok(Swap::Unchanged(row));
            }
            match swap(row, next).await? {
                Swap::Overtaken(current) => row = current,
                settled => return Ok(settled),
            }
        }
        Err(crate::Error::Contended("changing a row"))
    }
}
