//! DynamoDB in this process. The store's requests reach dynoxide as calls, with no socket between.

pub use aws::dynamodb::{Dynamo, Reply};
use dynoxide::{
    AttributeValue, Database, Item,
    actions::{put_item::PutItemRequest, transact_write_items::TransactWriteItemsRequest},
    errors::DynoxideError,
};
use model::EventId;
use serde::{Serialize, de::DeserializeOwned};
use store::{
    EventImage,
    schema::{self, DOCUMENT, Tables},
};

pub const EVENTS: &str = "events";
pub const DELIVERIES: &str = "deliveries";
pub const CONFIG: &str = "config";

/// An event that a call is about to write.
pub struct Writing {
    pub id: EventId,
    pub image: EventImage,
}

pub fn tables() -> Tables {
    Tables { events: EVENTS.into(), deliveries: DELIVERIES.into(), config: CONFIG.into() }
}

/// Runs one call.
///
/// dynoxide's own streams slow down as they grow, so the caller makes the stream. `before_event` is called before an
/// event is put, and its result is returned if the put succeeded.
pub fn execute<T>(
    database: &Database,
    operation: &str,
    request: &[u8],
    before_event: impl FnOnce(Writing) -> std::io::Result<T>,
) -> (Reply, Option<T>) {
    let mut streamed = None;
    let mut before_event = Some(before_event);
    let mut before_put = |table: &str, item: &Item| {
        let event = if table == EVENTS { event_in(item) } else { None };
        // No call stores more than one event.
        if let Some(event) = event
            && let Some(before_event) = before_event.take()
        {
            let record = before_event(event).map_err(|error| DynoxideError::InternalServerError(error.to_string()))?;
            streamed = Some(record);
        }
        Ok::<_, DynoxideError>(())
    };
    let reply = match operation {
        "PutItem" => run(request, |input: PutItemRequest| {
            before_put(&input.table_name, &input.item)?;
            database.put_item(input)
        }),
        "TransactWriteItems" => run(request, |input: TransactWriteItemsRequest| {
            for put in input.transact_items.iter().filter_map(|action| action.put.as_ref()) {
                before_put(&put.table_name, &put.item)?;
            }
            database.transact_write_items(input)
        }),
        "GetItem" => run(request, |input| database.get_item(input)),
        "UpdateItem" => run(request, |input| database.update_item(input)),
        "Query" => run(request, |input| database.query(input)),
        "Scan" => run(request, |input| database.scan(input)),
        "BatchGetItem" => run(request, |input| database.batch_get_item(input)),
        "BatchWriteItem" => run(request, |input| database.batch_write_item(input)),
        "BatchExecuteStatement" => run(request, |input| database.batch_execute_statement(input)),
        "ListTables" => run(request, |input| database.list_tables(input)),
        "CreateTable" => run(request, |input| database.create_table(input)),
        "UpdateTimeToLive" => run(request, |input| database.update_time_to_live(input)),
        other => refusal(&DynoxideError::ValidationException(format!("the embedded store has no {other}"))),
    };
    let streamed = streamed.filter(|_| reply.status == 200);
    (reply, streamed)
}

fn run<Q: DeserializeOwned, A: Serialize>(request: &[u8], call: impl FnOnce(Q) -> Result<A, DynoxideError>) -> Reply {
    let unreadable = |error: serde_json::Error| DynoxideError::SerializationException(error.to_string());
    let answer = serde_json::from_slice(request).map_err(unreadable).and_then(call);
    match answer.and_then(|answer| serde_json::to_string(&answer).map_err(unreadable)) {
        Ok(body) => Reply { status: 200, body },
        Err(error) => refusal(&error),
    }
}

fn refusal(error: &DynoxideError) -> Reply {
    Reply { status: error.status_code(), body: error.to_json() }
}

fn event_in(item: &Item) -> Option<Writing> {
    let text = |name: &str| match item.get(name) {
        Some(AttributeValue::S(text)) => Some(text.as_str()),
        _ => None,
    };
    let number = |name: &str| match item.get(name) {
        Some(AttributeValue::N(digits)) => digits.parse().ok(),
        _ => None,
    };
    let (_, id) = schema::event_in(text)?;
    let AttributeValue::B(document) = item.get(DOCUMENT)? else { return None };
    Some(Writing { id, image: EventImage::new(document.clone().into(), number) })
}

/// Creates the table `rows`, whose only key is `pk`.
#[cfg(test)]
pub(crate) fn create_test_table(database: &Database) {
    let table = serde_json::json!({
        "TableName": "rows", "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "pk", "AttributeType": "S"}],
    });
    database.create_table(serde_json::from_value(table).unwrap()).unwrap();
}
