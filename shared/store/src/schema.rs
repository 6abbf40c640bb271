//! The tables, their attributes and their indexes. `template.yaml` declares the same.

use std::collections::BTreeMap;

use model::{EventId, TenantId};
use serde_json::{Value, json};

use crate::{Result, Store};

pub const PK: &str = "pk";
pub const SK: &str = "sk";
/// The record, in `model::codec`'s form.
pub const DOCUMENT: &str = "d";
/// What a conditional write compares.
pub const REVISION: &str = "r";
/// Seconds since the epoch, for DynamoDB's TTL.
pub(crate) const EXPIRY: &str = "x";
pub(crate) const EVENT_TYPE: &str = "t";

/// A tenant's events and an endpoint's deliveries are spread over this many partitions, because one serves only 1,000
/// writes a second. A tenant may publish 5,000 events a second, and an endpoint may take 1,000 deliveries of three
/// writes each.
pub(crate) const SHARDS: u8 = 8;

/// An event has its tenant's id in this attribute if the tenant's key is a digest.
pub(crate) const TENANT_ID: &str = "tenant";

/// Returns the event that an item of the events table holds, or `None` for any other item. `text` gives the item's
/// string attribute of that name.
pub fn event_in<'a>(text: impl Fn(&str) -> Option<&'a str>) -> Option<(TenantId, EventId)> {
    let (key, _) = text(PK)?.split_once('#')?;
    let tenant = TenantId::of_plain_key(key).or_else(|| text(TENANT_ID)?.parse().ok())?;
    Some((tenant, EventId::from_bare(text(BY_TIME.sort)?)?))
}

#[derive(Debug, Clone)]
pub struct Tables {
    pub events: String,
    pub deliveries: String,
    pub config: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Events,
    Deliveries,
    Config,
}

/// A table's own key, or one of its indexes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Index {
    pub(crate) table: Table,
    pub(crate) name: Option<&'static str>,
    pub(crate) partition: &'static str,
    pub(crate) sort: &'static str,
    pub(crate) sorts_by_number: bool,
}

pub(crate) const DELIVERIES: Index = Index::own(Table::Deliveries);
pub(crate) const CONFIG: Index = Index::own(Table::Config);
/// Lists a tenant's events by time.
pub(crate) const BY_TIME: Index = Index::global(Table::Events, "by-time", "lp", "ls", false);
/// Lists the deliveries and jobs that the janitor must wake, by when. Under other partitions, it lists each endpoint's
/// resting deliveries.
pub(crate) const DUE: Index = Index::global(Table::Deliveries, "due", "dp", "ds", true);
/// Lists an endpoint's failed, skipped, errored and retrying deliveries.
pub(crate) const TROUBLE: Index = Index::global(Table::Deliveries, "trouble", "tp", SK, false);
/// Lists an event's deliveries, except those to the tenant's first endpoints, which are read by key.
pub(crate) const BY_EVENT: Index = Index::global(Table::Deliveries, "by-event", "ep", "es", false);
/// Lists the failing endpoints of all tenants, by when they began to fail.
pub(crate) const FAILING: Index = Index::global(Table::Config, "failing", "lp", "ls", true);

/// A table's key attributes and its indexes.
struct Layout {
    table: Table,
    key: &'static [&'static str],
    indexes: &'static [Index],
}

const LAYOUTS: [Layout; 3] = [
    Layout { table: Table::Events, key: &[PK], indexes: &[BY_TIME] },
    Layout { table: Table::Deliveries, key: &[PK, SK], indexes: &[DUE, TROUBLE, BY_EVENT] },
    Layout { table: Table::Config, key: &[PK, SK], indexes: &[FAILING] },
];

impl Index {
    const fn own(table: Table) -> Self {
        Self { table, name: None, partition: PK, sort: SK, sorts_by_number: false }
    }

    const fn global(
        table: Table,
        name: &'static str,
        partition: &'static str,
        sort: &'static str,
        number: bool,
    ) -> Self {
        Self { table, name: Some(name), partition, sort, sorts_by_number: number }
    }

    fn definition(&self) -> Value {
        let projection = match self.table {
            Table::Events => json!({"ProjectionType": "INCLUDE", "NonKeyAttributes": [EVENT_TYPE]}),
            _ => json!({"ProjectionType": "KEYS_ONLY"}),
        };
        json!({"IndexName": self.name, "KeySchema": key_schema(&[self.partition, self.sort]), "Projection": projection})
    }
}

impl Store {
    pub(crate) fn table(&self, table: Table) -> &str {
        match table {
            Table::Events => &self.tables.events,
            Table::Deliveries => &self.tables.deliveries,
            Table::Config => &self.tables.config,
        }
    }

    /// Creates the tables that are missing. On AWS, CloudFormation creates them instead.
    pub async fn create_tables(&self) -> Result<()> {
        let listed: Value = self.client.call("ListTables", &json!({})).await?;
        for layout in &LAYOUTS {
            let name = self.table(layout.table);
            let exists = listed["TableNames"].as_array().is_some_and(|names| names.contains(&name.into()));
            if !exists {
                self.create_table(name, layout).await?;
            }
        }
        Ok(())
    }

    async fn create_table(&self, name: &str, layout: &Layout) -> Result<()> {
        let table = json!({
            "TableName": name,
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": key_schema(layout.key),
            "AttributeDefinitions": attributes(layout.key, layout.indexes),
            "GlobalSecondaryIndexes": layout.indexes.iter().map(Index::definition).collect::<Value>(),
        });
        let _: Value = self.client.call("CreateTable", &table).await?;
        let expiry = json!({"TableName": name, "TimeToLiveSpecification": {"Enabled": true, "AttributeName": EXPIRY}});
        let _: Value = self.client.call("UpdateTimeToLive", &expiry).await?;
        Ok(())
    }
}

fn key_schema(names: &[&str]) -> Value {
    names.iter().zip(["HASH", "RANGE"]).map(|(name, kind)| json!({"AttributeName": name, "KeyType": kind})).collect()
}

fn attributes(key: &[&str], indexes: &[Index]) -> Value {
    let indexed = indexes.iter().flat_map(|index| [(index.partition, false), (index.sort, index.sorts_by_number)]);
    let all: BTreeMap<_, _> = key.iter().map(|name| (*name, false)).chain(indexed).collect();
    let define = |(name, is_number)| json!({"AttributeName": name, "AttributeType": if is_number { "N" } else { "S" }});
    all.into_iter().map(define).collect()
}
