//! A short way into the database for the writes that every delivery makes: conditional writes of one item.
//!
//! dynoxide gives each call a commit of its own, and parses the call's expressions and the table's definition again each
//! time. Here, all the writes that are waiting share one commit. This handles only a write whose condition holds. Any
//! other call goes to dynoxide, which also words every refusal of a `PutItem`.

mod requests;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, hash_map::Entry};

use dynoxide::{Result, storage::Storage};
pub(crate) use requests::{Attribute, RowCall};
use requests::{Change, Row, RowWrite};
use store::schema::REVISION;
use table::Table;

/// A second connection to the database's file. Only one thread at a time may use it.
pub(crate) struct RowWriter {
    storage: Storage,
    tables: HashMap<String, Table>,
}

impl RowWriter {
    pub(crate) fn open(path: &str) -> Result<Self> {
        let storage = Storage::new(path)?;
        // This is how dynoxide sets SQLite's `synchronous = NORMAL`.
        storage.disable_bulk_loading()?;
        Ok(Self { storage, tables: HashMap::new() })
    }

    /// Makes the calls' writes in one commit. Returns, for each call, which of its writes landed. After an error none has.
    pub(crate) fn commit<'a>(&mut self, calls: impl Iterator<Item = &'a RowCall>) -> Result<Vec<Vec<bool>>> {
        self.storage.begin_transaction()?;
        let landed: Result<_> =
            calls.map(|call| call.writes().iter().map(|write| self.write(write)).collect()).collect();
        let committed = landed.and_then(|landed| self.storage.commit().map(|()| landed));
        if committed.is_err() {
            // After some errors, such as a full disk, SQLite has rolled back already, and refuses to do so again.
            let _ = self.storage.rollback();
        }
        committed
    }

    fn write(&mut self, write: &RowWrite) -> Result<bool> {
        let table = match self.tables.entry(write.table.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Table::read(&self.storage, &write.table)?),
        };
        let Some(key) = table.key_of(write.change.attributes()) else { return Ok(false) };
        let stored = table.get(&self.storage, &key)?;
        let old = match (&stored, &write.seen_revision) {
            (None, None) => None,
            (Some(json), Some(seen)) => match serde_json::from_str::<Row>(json) {
                Ok(old) if old.get(REVISION) == Some(seen) => Some(old),
                _ => return Ok(false),
            },
            _ => return Ok(false),
        };
        match &write.change {
            Change::Put(new) => table.put(&self.storage, key, old.as_ref(), new),
            Change::Update { set, removed } => {
                let kept = old.iter().flatten().filter(|(name, _)| !set.contains_key(*name) && !removed.contains(name));
                let new = kept.chain(set).map(|(name, value)| (name.clone(), value.clone())).collect();
                table.put(&self.storage, key, old.as_ref(), &new)
            }
        }
    }
}
