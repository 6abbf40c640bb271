//! DynamoDB's faults, between the store and dynoxide.

use std::{io, time::Duration};

use async_trait::async_trait;
use host::database::{self, Dynamo, Reply};
use serde_json::{Value, json};

use crate::{Cloud, mirror::Key};

/// Past the client's timeout for one attempt, so that a stalled call can land after its retry.
const LONGEST_STALL_MS: u64 = 3000;

#[async_trait]
impl Dynamo for Cloud {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        let neighbours = self.as_neighbour(request);
        let request = neighbours.as_deref().unwrap_or(request);
        self.encode_request(request).await;
        self.travel().await;
        if self.strikes("throttled", |faults| faults.refusal) {
            return Ok(throttled());
        }
        if self.strikes("call stalled", |faults| faults.stall) {
            self.serve_late(operation.to_owned(), request.to_owned());
            return std::future::pending().await;
        }
        let reply = self.serve(operation, request);
        self.travel().await;
        self.decode_answer(&reply.body).await;
        match self.strikes("answer lost", |faults| faults.lost_answer) {
            true => Err(io::ErrorKind::ConnectionReset.into()),
            false => Ok(reply),
        }
    }
}

impl Cloud {
    fn serve_late(&self, operation: String, request: Vec<u8>) {
        let (cloud, delay) = (self.this.clone(), Duration::from_millis(self.pick(0..=LONGEST_STALL_MS)));
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            cloud.upgrade().map(|cloud| cloud.serve(&operation, &request).status)
        });
    }

    fn serve(&self, operation: &str, bytes: &[u8]) -> Reply {
        let mut request = parse(bytes);
        self.journal.lock().calls += 1;
        if operation == "BatchExecuteStatement" {
            return self.serve_statements(&request);
        }
        if self.is_call_over_key_limit(operation, &request) {
            return throttled();
        }
        let left = self.leave_some_undone(operation, &mut request);
        let is_changed = self.bug.is_some_and(|bug| bug.bend_request(&mut request)) || left.is_some();
        let changed = is_changed.then(|| request.to_string().into_bytes());
        let bytes = changed.as_deref().unwrap_or(bytes);
        let (mut reply, streamed) = database::execute(&self.database, operation, bytes, |event| Ok(event.image));
        let item = request.get("Item").unwrap_or(&request["Key"]);
        let key = Key::of("", item);
        if let Some(image) = streamed {
            let reader = key.pk.bytes().map(usize::from).sum::<usize>() % self.stream.len();
            self.stream[reader].push(image, ());
        }
        self.trace(format_args!("{operation} {} {} {} {}", key.pk, key.sk, request["UpdateExpression"], reply.status));
        if reply.status != 200 {
            assert!(reply.body.contains("ConditionalCheckFailed"), "{operation} is not valid: {}", reply.body);
            if let Some(table) = request["TableName"].as_str() {
                self.meter.lock().bill_table(table, item, self.now());
            }
            self.bug.inspect(|bug| bug.bend_refusal(&request, &mut reply));
            return reply;
        }
        self.remember(operation, &request, &reply);
        let faults = *self.faults.lock();
        let lag = Duration::from_millis(faults.lag_ms);
        if left.is_some() || (!lag.is_zero() && matches!(operation, "Query" | "GetItem" | "BatchGetItem")) {
            let mut answer = parse(reply.body.as_bytes());
            let is_late = |key: &Key| !faults.is_lag_uneven || key.pk.bytes().fold(0, u8::wrapping_add) % 2 == 0;
            if self.mirror.lock().age(&request, &mut answer, self.now() - lag, is_late) {
                self.note("stale read");
            }
            if let Some((field, left)) = left {
                answer[field] = left;
            }
            reply.body = answer.to_string();
        }
        reply
    }

    /// Takes keys out of a batch call, and gives them as its answer will.
    fn leave_some_undone(&self, operation: &str, request: &mut Value) -> Option<(&'static str, Value)> {
        let (field, list) = match operation {
            "BatchGetItem" => ("UnprocessedKeys", "/Keys"),
            "BatchWriteItem" => ("UnprocessedItems", ""),
            _ => return None,
        };
        let (table, part) = request["RequestItems"].as_object_mut()?.iter_mut().next()?;
        let mut left = part.clone();
        let keys = part.pointer_mut(list)?.as_array_mut()?;
        if keys.len() < 2 || !self.strikes("keys unprocessed", |faults| faults.partial) {
            return None;
        }
        let count = keys.len() as u64;
        keys.rotate_left(self.pick(0..=count - 1) as usize);
        *left.pointer_mut(list)? = keys.split_off(self.pick(1..=count - 1) as usize).into();
        Some((field, json!({table: left})))
    }

    /// Shows the mirror and the journal what a call wrote.
    fn remember(&self, operation: &str, request: &Value, reply: &Reply) {
        let put = |put: &Value| self.wrote(&put["TableName"], &put["Item"], true);
        match operation {
            "PutItem" => put(request),
            "UpdateItem" => {
                let item = &parse(reply.body.as_bytes())["Attributes"];
                self.journal.lock().updated(&Key::of("", item), item);
                self.wrote(&request["TableName"], item, true);
            }
            "TransactWriteItems" if self.mirror.lock().is_new_transaction(&request["ClientRequestToken"]) => {
                for action in request["TransactItems"].as_array().into_iter().flatten() {
                    let write = action.get("Delete").unwrap_or(&action["Put"]);
                    let table = write["TableName"].as_str().unwrap_or_default();
                    self.meter.lock().bill_table(table, write.get("Item").unwrap_or(&write["Key"]), self.now());
                    match action.get("Delete") {
                        Some(delete) => self.wrote(&delete["TableName"], &delete["Key"], false),
                        None => put(&action["Put"]),
                    }
                }
            }
            "BatchWriteItem" => {
                for (table, deletes) in request["RequestItems"].as_object().into_iter().flatten() {
                    for delete in deletes.as_array().into_iter().flatten() {
                        self.wrote(&table.as_str().into(), &delete["DeleteRequest"]["Key"], false);
                    }
                }
            }
            _ => {}
        }
    }

    pub(crate) fn wrote(&self, table: &Value, item: &Value, exists: bool) {
        let key = Key::of(table.as_str().unwrap_or_default(), item);
        {
            let mirror = self.mirror.lock();
            let before = mirror.items.get(&key);
            self.meter.lock().wrote(&key.table, item, before, exists.then_some(item), self.now());
            if exists {
                self.check_write(&key, before, item);
            }
        }
        let delivery = exists.then(|| self.journal.lock().stored(&key, item, self.now())).flatten();
        if let Some(row) = delivery {
            let (state, outcome, generation, due) =
                (row.state(), row.outcome(), row.generation, row.due.map(|due| due.since(self.now())));
            self.trace(format_args!(
                "  {} {state:?} {outcome:?} generation {generation} due {due:?} {:?}",
                row.id, row.owed
            ));
        }
        self.mirror.lock().write(key, exists.then(|| item.clone()), self.now());
    }
}

fn throttled() -> Reply {
    let kind = "com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException";
    Reply { status: 400, body: json!({"__type": kind, "message": "throttled"}).to_string() }
}

pub(crate) fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}
