//! One DynamoDB item: keys, the few attributes that conditions and indexes need, and the record as one document.

use std::{borrow::Cow, collections::BTreeMap};

use model::{Time, codec};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_dynamo::AttributeValue;

use crate::{
    Result,
    schema::{DOCUMENT, EXPIRY, PK, SK},
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item(pub(crate) BTreeMap<Cow<'static, str>, AttributeValue>);

pub(crate) fn text(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub(crate) fn number(value: u64) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub(crate) fn time(value: Time) -> AttributeValue {
    number(value.millis())
}

fn document(record: &impl Serialize) -> Result<AttributeValue> {
    Ok(AttributeValue::B(codec::encode(record)?))
}

impl Item {
    pub(crate) fn key(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self::default().with(PK, text(partition)).with(SK, text(sort))
    }

    pub(crate) fn with(mut self, name: &'static str, value: AttributeValue) -> Self {
        self.0.insert(name.into(), value);
        self
    }

    pub(crate) fn with_some(self, name: &'static str, value: Option<AttributeValue>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Adds the record as the item's document.
    pub(crate) fn holding(self, record: &impl Serialize) -> Result<Self> {
        Ok(self.with(DOCUMENT, document(record)?))
    }

    /// Adds a value as a document of its own, beside the record.
    pub(crate) fn with_document(self, name: &'static str, value: Option<&impl Serialize>) -> Result<Self> {
        Ok(self.with_some(name, value.map(document).transpose()?))
    }

    pub(crate) fn expiring(self, at: Time) -> Self {
        self.with(EXPIRY, number(at.seconds()))
    }

    /// Returns a copy with only the attributes of the table's key.
    pub(crate) fn table_key(&self) -> Self {
        let key = self.0.iter().filter(|(name, _)| *name == PK || *name == SK);
        Self(key.map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(AsRef::as_ref)
    }

    pub(crate) fn attribute(&self, name: &str) -> AttributeValue {
        self.0.get(name).cloned().unwrap_or(AttributeValue::Null(true))
    }

    /// Returns the empty string if the attribute is missing.
    pub(crate) fn text(&self, name: &str) -> &str {
        let Some(AttributeValue::S(text)) = self.0.get(name) else { return "" };
        text
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.digits(name)?.parse().ok()
    }

    pub(crate) fn signed_number(&self, name: &str) -> Option<i64> {
        self.digits(name)?.parse().ok()
    }

    fn digits(&self, name: &str) -> Option<&str> {
        let AttributeValue::N(digits) = self.0.get(name)? else { return None };
        Some(digits)
    }

    /// Returns the members of a set of numbers, or none if the attribute is missing.
    pub(crate) fn number_set(&self, name: &str) -> &[String] {
        let Some(AttributeValue::Ns(members)) = self.0.get(name) else { return &[] };
        members
    }

    fn bytes(&self, name: &str) -> Option<&[u8]> {
        let AttributeValue::B(bytes) = self.0.get(name)? else { return None };
        Some(bytes)
    }

    pub(crate) fn time(&self, name: &str) -> Option<Time> {
        self.number(name).map(Time::from_millis)
    }

    pub(crate) fn is_live(&self, now: Time) -> bool {
        self.number(EXPIRY).is_none_or(|expiry| expiry > now.seconds())
    }

    pub(crate) fn document(&self) -> &[u8] {
        self.bytes(DOCUMENT).unwrap_or_default()
    }

    pub(crate) fn record<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(codec::decode(self.document())?)
    }

    /// Reads what [`with_document`](Self::with_document) added.
    pub(crate) fn document_in<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.bytes(name).map(codec::decode).transpose()?)
    }

    /// Parses the id that follows the last `#` of a key attribute.
    pub(crate) fn id<T>(&self, name: &str, parse: fn(&str) -> Option<T>) -> Result<T> {
        Ok(self.text(name).rsplit('#').next().and_then(parse).ok_or(codec::Error::Damaged("key"))?)
    }
}
