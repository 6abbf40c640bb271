//! Counting more events than one request reads.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use ambient::Ambient;
use aws::dynamodb::Client;
use model::{TenantId, Time};
use outhook_host::database::{self, Dynamo, Reply};
use serde_json::{Value, json};
use store::{Bucket, Store};

const SHARDS: u64 = 8;
const KEYS_IN_A_SHARD: u64 = 125_000;
const KEYS_IN_A_MEGABYTE: u64 = 8000;

/// Answers each query as dynoxide does: it loads as many keys as the limit allows, and counts a megabyte of them.
#[derive(Default)]
struct FullIndex {
    keys_loaded: AtomicU64,
}

#[async_trait::async_trait]
impl Dynamo for FullIndex {
    async fn call(&self, _: &str, request: &[u8]) -> std::io::Result<Reply> {
        let request: Value = serde_json::from_slice(request)?;
        let start = request["ExclusiveStartKey"]["ls"]["S"].as_str().map_or(0, |key| key.parse().expect("a position"));
        let loaded = request["Limit"].as_u64().expect("a limit").min(KEYS_IN_A_SHARD - start);
        self.keys_loaded.fetch_add(loaded, Ordering::Relaxed);

        let count = loaded.min(KEYS_IN_A_MEGABYTE);
        let mut answer = json!({"Count": count});
        if start + count < KEYS_IN_A_SHARD {
            answer["LastEvaluatedKey"] = json!({"ls": {"S": (start + count).to_string()}});
        }
        Ok(Reply { status: 200, body: answer.to_string() })
    }
}

#[tokio::test]
async fn a_count_of_many_pages_is_exact_and_loads_few_keys_twice() {
    let index = Arc::new(FullIndex::default());
    let no_bucket = Arc::new(Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
    let clock = Ambient::simulated(1, Time::EPOCH);
    let store = Store::new(Client::of(index.clone()), database::tables(), no_bucket, &clock);

    let period = Time::EPOCH..Time::EPOCH.next();
    let counted = store.count_events(&TenantId::operator(), &period, usize::MAX).await.expect("a count");

    let events = KEYS_IN_A_SHARD * SHARDS;
    assert_eq!(counted, Some(events));
    assert!(index.keys_loaded.load(Ordering::Relaxed) < events * 3 / 2);
}
