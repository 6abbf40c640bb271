//! Storing an item and its index entries as dynoxide does, through its storage layer.

use std::collections::BTreeMap;

use dynoxide::{
    AttributeValue, DynoxideError, Result,
    storage::{Storage, compute_hash_prefix},
    storage_backend::BaseItemRow,
    types::{GlobalSecondaryIndex, KeySchemaElement, MAX_ITEM_SIZE, number_size},
};

use super::requests::{Attribute, Row};

pub(super) struct Table {
    name: String,
    key: Vec<String>,
    indexes: Vec<Index>,
}

/// It is not one that projects all attributes, since Outhook has none of those.
struct Index {
    name: String,
    key: Vec<String>,
    /// These are the attributes of an entry, with those of the table's key and of the index's.
    projected: Vec<String>,
}

/// A key in dynoxide's sortable form. `sort` is empty where there is no sort key.
pub(super) struct Key {
    partition: String,
    sort: String,
}

impl Table {
    pub(super) fn read(storage: &Storage, name: &str) -> Result<Self> {
        let metadata = storage.get_table_metadata(name)?.ok_or_else(|| internal("the table does not exist"))?;
        let names = |key: Vec<KeySchemaElement>| key.into_iter().map(|part| part.attribute_name).collect::<Vec<_>>();
        let table_key = names(serde_json::from_str(&metadata.key_schema).map_err(internal)?);
        let definitions: Vec<GlobalSecondaryIndex> =
            serde_json::from_str(metadata.gsi_definitions.as_deref().unwrap_or("[]")).map_err(internal)?;
        let index = |definition: GlobalSecondaryIndex| {
            let key = names(definition.key_schema);
            let others = definition.projection.non_key_attributes.unwrap_or_default();
            Index { name: definition.index_name, projected: [&table_key[..], &key, &others].concat(), key }
        };
        let indexes = definitions.into_iter().map(index).collect();
        Ok(Self { name: name.into(), key: table_key, indexes })
    }

    pub(super) fn key_of(&self, row: &Row) -> Option<Key> {
        Key::of(row, &self.key)
    }

    pub(super) fn get(&self, storage: &Storage, key: &Key) -> Result<Option<String>> {
        storage.get_item(&self.name, &key.partition, &key.sort)
    }

    /// Returns false, and writes nothing, if the item is too large.
    pub(super) fn put(&self, storage: &Storage, key: Key, old: Option<&Row>, new: &Row) -> Result<bool> {
        let item_size = new.iter().map(|(name, value)| name.len() + value.size()).sum();
        if item_size > MAX_ITEM_SIZE {
            return Ok(false);
        }
        for index in &self.indexes {
            self.update_index(storage, index, &key, old, new)?;
        }
        let partition = self.key.first().and_then(|name| new.get(name)?.as_key());
        let row = BaseItemRow {
            pk: key.partition,
            sk: key.sort,
            item_json: serde_json::to_string(new).map_err(internal)?,
            item_size,
            cached_at: None,
            hash_prefix: partition.as_ref().map(compute_hash_prefix).unwrap_or_default(),
        };
        storage.put_base_items(&self.name, &[row])?;
        Ok(true)
    }

    fn update_index(&self, storage: &Storage, index: &Index, key: &Key, old: Option<&Row>, new: &Row) -> Result<()> {
        let old_entry = old.and_then(|old| index.entry(old));
        let new_entry = index.entry(new);
        if old_entry == new_entry {
            return Ok(());
        }
        if old_entry.is_some() {
            storage.delete_gsi_item(&self.name, &index.name, &key.partition, &key.sort)?;
        }
        if let Some(entry) = new_entry {
            let place = Key::of(new, &index.key).ok_or_else(|| internal("an index's key has the wrong type"))?;
            let json = serde_json::to_string(&entry).map_err(internal)?;
            let Self { name: table, .. } = self;
            storage.insert_gsi_item(
                table,
                &index.name,
                &place.partition,
                &place.sort,
                &key.partition,
                &key.sort,
                &json,
            )?;
        }
        Ok(())
    }
}

impl Index {
    /// An item that lacks a part of the index's key has no entry.
    fn entry<'a>(&self, row: &'a Row) -> Option<BTreeMap<&'a String, &'a Attribute>> {
        let is_indexed = self.key.iter().all(|name| row.contains_key(name));
        is_indexed.then(|| row.iter().filter(|(name, _)| self.projected.contains(name)).collect())
    }
}

impl Key {
    fn of(row: &Row, names: &[String]) -> Option<Self> {
        let mut parts = names.iter().map(|name| row.get(name)?.as_key()?.to_key_string());
        Some(Self { partition: parts.next()??, sort: parts.next().unwrap_or(Some(String::new()))? })
    }
}

impl Attribute {
    /// Outhook has no binary keys.
    fn as_key(&self) -> Option<AttributeValue> {
        match self {
            Self::S(text) => Some(AttributeValue::S(text.clone())),
            Self::N(digits) => Some(AttributeValue::N(digits.clone())),
            Self::B(_) => None,
        }
    }

    /// Counts bytes as DynamoDB does.
    fn size(&self) -> usize {
        match self {
            Self::S(text) => text.len(),
            Self::N(digits) => number_size(digits),
            Self::B(base64) => base64.trim_end_matches('=').len() * 3 / 4,
        }
    }
}

fn internal(cause: impl ToString) -> DynoxideError {
    DynoxideError::InternalServerError(cause.to_string())
}
