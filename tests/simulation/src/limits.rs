//! AWS's limits on speed. They are off unless a story sets [`Setup::limits`](crate::Setup::limits).

use std::{cell::Cell, time::Duration};

use queue::Lane;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Cloud,
    dynamo::parse,
    lambda::{self, Function},
    mirror::Key,
};

/// The CPU time of one call to AWS or to an endpoint, of each row or message in it, and of each stream record. They are
/// fitted to the functions' figures in `docs/performance.md`. For each delivery they give fan-out 0.03 ms at one
/// endpoint and 0.02 ms at ten, and the sender 0.12 ms.
pub(crate) const CALL_CPU: Duration = Duration::from_micros(85);
pub(crate) const ROW_CPU: Duration = Duration::from_micros(5);
pub(crate) const STREAM_RECORD_CPU: Duration = Duration::from_micros(10);
/// The cost model takes a core of Lambda's to be half as fast as the one that was measured.
const LAMBDA_SLOWDOWN: f64 = 2.0;
/// Lambda gives a function a whole core at this much memory, and a share of one below it.
const MEGABYTES_FOR_A_CORE: f64 = 1769.0;
/// DynamoDB is assumed to take this long for each row that a query looks at, which is 0.1 s for a megabyte of keys.
const SCANNED_ROW_TIME: Duration = Duration::from_micros(10);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// All tenants share these. An event's key picks its shard.
    pub stream_shards: usize,
    /// The template's `FanoutParallelism`.
    pub readers_per_shard: usize,
    /// The template's `SenderConcurrency`.
    pub senders: usize,
    /// The template's `SlowSenderConcurrency`.
    pub slow_senders: usize,
    /// The template's `JobConcurrency`.
    pub janitors: usize,
    /// The template's `MemoryMegabytes`, which sets each invocation's share of a core.
    pub memory_megabytes: u32,
    /// The template's `SenderMemoryMegabytes`, which does the same for the sender.
    pub sender_memory_megabytes: u32,
    /// One partition key of a table or an index takes this many write units in a second.
    pub key_write_units: u64,
    /// The template's `ProvisionedWriteUnits`.
    pub provisioned_write_units: u32,
}

impl Limits {
    /// The template's defaults. A new table serves 4,000 writes a second, so it is taken to have four partitions, and
    /// its stream a shard for each.
    pub const AWS: Self = Self {
        stream_shards: 4,
        readers_per_shard: 2,
        senders: 50,
        slow_senders: 20,
        janitors: 10,
        memory_megabytes: 256,
        sender_memory_megabytes: 128,
        key_write_units: 1000,
        provisioned_write_units: 0,
    };

    pub(crate) fn concurrency(&self, lane: Lane) -> usize {
        match lane {
            Lane::Main => self.senders,
            Lane::Slow => self.slow_senders,
            Lane::Jobs => self.janitors,
        }
    }
}

tokio::task_local! {
    /// When the invocation's CPU has done all the work that it has been given so far.
    pub(crate) static CPU_FREE_AT: Cell<Instant>;
}

impl Cloud {
    /// Waits until the invocation's CPU has done its earlier work, and then `work` too. The story itself has no limit.
    pub(crate) async fn compute(&self, work: Duration) {
        let Some(limits) = self.limits else { return };
        let is_sender = lambda::invocation().function == Some(Function::Sender);
        let memory_megabytes = if is_sender { limits.sender_memory_megabytes } else { limits.memory_megabytes };
        let share_of_a_core = (f64::from(memory_megabytes) / MEGABYTES_FOR_A_CORE).min(1.0);
        let done_at = CPU_FREE_AT.try_with(|free_at| {
            // Timers are rounded up to a millisecond. Starting from the exact time keeps that from adding up.
            let start = free_at.get().max(Instant::now() - Duration::from_millis(1));
            free_at.set(start + work.mul_f64(LAMBDA_SLOWDOWN / share_of_a_core));
            free_at.get()
        });
        if let Ok(done_at) = done_at {
            sleep_until(done_at).await;
        }
    }

    pub(crate) async fn after_computing<T>(&self, work: Duration, then: impl Future<Output = T>) -> T {
        self.compute(work).await;
        then.await
    }

    /// Takes the time that making this request to DynamoDB takes.
    pub(crate) async fn encode_request(&self, request: &[u8]) {
        if self.limits.is_some() {
            let request = parse(request);
            let batch = first_value(&request["RequestItems"]);
            let lists = [&request["Statements"], &request["TransactItems"], batch, &batch["Keys"]];
            self.compute(CALL_CPU + ROW_CPU * lists.into_iter().map(length).sum::<u32>()).await;
        }
    }

    /// Takes the time that finding and reading the rows of this answer of DynamoDB's takes.
    pub(crate) async fn decode_answer(&self, answer: &str) {
        if self.limits.is_some() {
            let answer = parse(answer.as_bytes());
            sleep(SCANNED_ROW_TIME * answer["ScannedCount"].as_u64().unwrap_or(0) as u32).await;
            self.compute(ROW_CPU * (length(&answer["Items"]) + length(first_value(&answer["Responses"])))).await;
        }
    }

    /// Whether a call writes an item whose partition key has used up this second's units.
    pub(crate) fn is_call_over_key_limit(&self, operation: &str, request: &Value) -> bool {
        let is_over = |write: &Value| {
            let item = write.get("Item").unwrap_or(&write["Key"]);
            self.is_write_over_key_limit(write["TableName"].as_str().unwrap_or_default(), item)
        };
        match operation {
            "PutItem" | "UpdateItem" => is_over(request),
            "TransactWriteItems" => {
                request["TransactItems"].as_array().into_iter().flatten().map(first_value).any(is_over)
            }
            "BatchWriteItem" => request["RequestItems"].as_object().into_iter().flatten().any(|(table, deletes)| {
                let mut keys = deletes.as_array().into_iter().flatten().map(|it| &it["DeleteRequest"]["Key"]);
                keys.any(|key| self.is_write_over_key_limit(table, key))
            }),
            _ => false,
        }
    }

    /// A full partition of an index holds up the write to the table too.
    pub(crate) fn is_write_over_key_limit(&self, table: &str, item: &Value) -> bool {
        let Some(limits) = self.limits else { return false };
        let mirror = self.mirror.lock();
        let before = mirror.items.get(&Key::of(table, item));
        let used = self.meter.lock().most_used_this_second(table, before, item, self.now());
        let is_over =
            used >= limits.key_write_units || self.meter.lock().is_capacity_used_up(table, before, item, self.now());
        if is_over {
            self.meter.lock().usage.throttled_writes += 1;
        }
        is_over
    }
}

fn first_value(object: &Value) -> &Value {
    object.as_object().and_then(|members| members.values().next()).unwrap_or(&Value::Null)
}

fn length(list: &Value) -> u32 {
    list.as_array().map_or(0, |list| list.len() as u32)
}
