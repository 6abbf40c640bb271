//! DynamoDB's single-item and batch calls.

use std::collections::{BTreeMap, HashMap};

use aws::dynamodb::Client;
use futures::future::try_join_all;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_dynamo::AttributeValue;
use serde_json::{Value, json};

use crate::{
    Error, Result, Store,
    item::Item,
    schema::{PK, SK, Table},
};

const CONDITION_FAILED: &str = "ConditionalCheckFailedException";
const BATCH_GET_KEYS: usize = 100;
const BATCH_WRITE_ITEMS: usize = 25;
/// A batch call fails once DynamoDB has left all of it unprocessed more than this many times in a row.
const MAX_ROUNDS_WITHOUT_PROGRESS: u32 = 8;

/// The values of an expression's placeholders.
pub(crate) type Values = Vec<(&'static str, AttributeValue)>;

/// A request to put an item, alone or in a transaction.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct PutRequest<'a> {
    table_name: &'a str,
    item: Item,
    #[serde(flatten)]
    condition: Option<Condition>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Condition {
    condition_expression: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expression_attribute_values: BTreeMap<&'static str, AttributeValue>,
    return_values_on_condition_check_failure: &'static str,
}

/// The answer to a read of one item, or the refusal of a write whose condition failed.
#[derive(Deserialize)]
struct OneItem {
    #[serde(rename = "Item")]
    item: Option<Item>,
}

pub(crate) enum Put {
    Done,
    /// The condition failed, and this is the item that is there. It may be our own, if the call was retried.
    Refused(Option<Item>),
}

impl Store {
    /// Reads one item consistently. An expired item counts as missing.
    pub(crate) async fn get(&self, table: Table, key: Item) -> Result<Option<Item>> {
        let request = json!({"TableName": self.table(table), "Key": key, "ConsistentRead": true});
        let answer: OneItem = self.client.call("GetItem", &request).await?;
        Ok(answer.item.filter(|item| item.is_live(self.ambient.now())))
    }

    pub(crate) async fn get_record<T: DeserializeOwned>(&self, table: Table, key: Item) -> Result<Option<T>> {
        self.get(table, key).await?.map(|item| item.record()).transpose()
    }

    pub(crate) async fn put(&self, table: Table, item: Item) -> Result<()> {
        self.put_if(table, item, None, Values::new()).await.map(drop)
    }

    pub(crate) async fn put_if(
        &self,
        table: Table,
        item: Item,
        condition: Option<&str>,
        values: Values,
    ) -> Result<Put> {
        let sending = self.client.call("PutItem", &self.put_request(table, item, condition, values));
        match sending.await {
            Ok(IgnoredAny) => Ok(Put::Done),
            Err(failure) => match failure.refusal(CONDITION_FAILED) {
                Some(OneItem { item }) => Ok(Put::Refused(item)),
                None => Err(failure.into()),
            },
        }
    }

    /// If the condition fails, the refusal holds the item that is there.
    pub(crate) fn put_request(
        &self,
        table: Table,
        item: Item,
        condition: Option<&str>,
        values: Values,
    ) -> PutRequest<'_> {
        let condition = condition.map(|condition| Condition {
            condition_expression: condition.into(),
            expression_attribute_values: values.into_iter().collect(),
            return_values_on_condition_check_failure: "ALL_OLD",
        });
        PutRequest { table_name: self.table(table), item, condition }
    }

    /// Updates an item of the configuration table, and returns it as it then is. Returns `None` if the item does not
    /// exist or `condition` failed.
    pub(crate) async fn update(
        &self,
        key: Item,
        update: &str,
        condition: Option<&str>,
        values: Values,
    ) -> Result<Option<Item>> {
        self.update_through(&self.client, key, update, condition, values).await
    }

    /// Works like [`update`](Self::update), but without retries, for an update that must not be applied
    /// twice.
    pub(crate) async fn update_at_most_once(
        &self,
        key: Item,
        update: &str,
        condition: &str,
        values: Values,
    ) -> Result<Option<Item>> {
        self.update_through(&self.client.without_retries(), key, update, Some(condition), values).await
    }

    async fn update_through(
        &self,
        client: &Client,
        key: Item,
        update: &str,
        condition: Option<&str>,
        values: Values,
    ) -> Result<Option<Item>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            attributes: Option<Item>,
        }
        let exists = format!("attribute_exists({PK})");
        let mut request = json!({
            "TableName": self.table(Table::Config),
            "Key": key,
            "UpdateExpression": update,
            "ConditionExpression": condition.map_or(exists.clone(), |condition| format!("{exists} AND ({condition})")),
            "ReturnValues": "ALL_NEW",
        });
        // DynamoDB refuses an empty map.
        if !values.is_empty() {
            request["ExpressionAttributeValues"] = json!(BTreeMap::from_iter(values));
        }
        match client.call("UpdateItem", &request).await {
            Ok(Answer { attributes }) => Ok(attributes),
            Err(failure) if failure.refusal::<IgnoredAny>(CONDITION_FAILED).is_some() => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Reads items consistently, in the order of `keys`, which must be distinct. Missing and expired items are left
    /// out.
    pub(crate) async fn get_all(&self, table: Table, keys: Vec<Item>) -> Result<Vec<Item>> {
        let mut items = self.get_all_including_expired(table, keys).await?;
        let now = self.ambient.now();
        items.retain(|item| item.is_live(now));
        Ok(items)
    }

    pub(crate) async fn get_all_including_expired(&self, table: Table, keys: Vec<Item>) -> Result<Vec<Item>> {
        self.get_batches(table, keys, None).await
    }

    /// Returns those of `keys` that are in use, without reading their items, which may be large.
    pub(crate) async fn taken_keys(&self, table: Table, keys: Vec<Item>) -> Result<Vec<Item>> {
        self.get_batches(table, keys, Some(&format!("{PK}, {SK}"))).await
    }

    async fn get_batches(&self, table: Table, keys: Vec<Item>, projection: Option<&str>) -> Result<Vec<Item>> {
        let name = |item: &Item| (item.text(PK).to_owned(), item.text(SK).to_owned());
        let batches =
            try_join_all(keys.chunks(BATCH_GET_KEYS).map(|keys| self.get_batch(table, keys, projection))).await?;
        let mut found: HashMap<_, _> = batches.into_iter().flatten().map(|item| (name(&item), item)).collect();
        Ok(keys.iter().filter_map(|key| found.remove(&name(key))).collect())
    }

    async fn get_batch(&self, table: Table, keys: &[Item], projection: Option<&str>) -> Result<Vec<Item>> {
        const OPERATION: &str = "BatchGetItem";
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "PascalCase")]
        struct Answer {
            responses: BTreeMap<String, Vec<Item>>,
            unprocessed_keys: BTreeMap<String, Unprocessed>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Unprocessed {
            keys: Vec<Item>,
        }
        let mut wanted = keys.to_vec();
        let mut found = Vec::new();
        let mut rounds_without_progress = 0;
        while !wanted.is_empty() {
            let asked = wanted.len();
            let mut reads = json!({"Keys": wanted, "ConsistentRead": true});
            if let Some(projection) = projection {
                reads["ProjectionExpression"] = projection.into();
            }
            let answer: Answer =
                self.client.call(OPERATION, &json!({"RequestItems": {self.table(table): reads}})).await?;
            found.extend(answer.responses.into_values().flatten());
            wanted = answer.unprocessed_keys.into_values().flat_map(|left| left.keys).collect();
            self.back_off_if_unprocessed(OPERATION, asked, wanted.len(), &mut rounds_without_progress).await?;
        }
        Ok(found)
    }

    pub(crate) async fn delete_all(&self, table: Table, keys: Vec<Item>) -> Result<()> {
        try_join_all(keys.chunks(BATCH_WRITE_ITEMS).map(|keys| self.delete_batch(table, keys))).await.map(drop)
    }

    async fn delete_batch(&self, table: Table, keys: &[Item]) -> Result<()> {
        const OPERATION: &str = "BatchWriteItem";
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "PascalCase")]
        struct Answer {
            unprocessed_items: BTreeMap<String, Vec<Value>>,
        }
        let mut requests: Vec<_> = keys.iter().map(|key| json!({"DeleteRequest": {"Key": key.table_key()}})).collect();
        let mut rounds_without_progress = 0;
        while !requests.is_empty() {
            let asked = requests.len();
            let request = json!({"RequestItems": {self.table(table): requests}});
            let answer: Answer = self.client.call(OPERATION, &request).await?;
            requests = answer.unprocessed_items.into_values().flatten().collect();
            self.back_off_if_unprocessed(OPERATION, asked, requests.len(), &mut rounds_without_progress).await?;
        }
        Ok(())
    }

    /// Waits before the unprocessed part of a batch is sent again. A batch call succeeds even when it is throttled in
    /// part, so the client neither retries nor backs off.
    async fn back_off_if_unprocessed(
        &self,
        operation: &'static str,
        asked: usize,
        left: usize,
        rounds_without_progress: &mut u32,
    ) -> Result<()> {
        *rounds_without_progress = if left == asked { *rounds_without_progress + 1 } else { 0 };
        if *rounds_without_progress > MAX_ROUNDS_WITHOUT_PROGRESS {
            return Err(Error::Contended(operation));
        }
        if left > 0 {
            self.ambient.back_off(*rounds_without_progress).await;
        }
        Ok(())
    }
}
