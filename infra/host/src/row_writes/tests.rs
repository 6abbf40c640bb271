//! The store's real requests go to the row writer and to dynoxide alone, and must leave the same in both databases.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ambient::Ambient;
use aws::dynamodb::Client;
use dynoxide::Database;
use futures::future::join_all;
use model::{Draft, EventHash, EventId, Job, JobId, Payload, TenantId, Time, Work};
use serde_json::{Value, json};
use store::{Bucket, Store};

use super::{RowCall, RowWriter};
use crate::database::{self, DELIVERIES, Dynamo, EVENTS, Reply};

struct Twins {
    plain: Database,
    with_writer: Database,
    writer: Mutex<RowWriter>,
    /// How many writes of each call landed through the writer, with the call's operation.
    landed: Mutex<Vec<(String, usize)>>,
    _folder: tempfile::TempDir,
}

fn run(database: &Database, operation: &str, request: &[u8]) -> Reply {
    database::execute(database, operation, request, |_| Ok(())).0
}

/// Returns which of a batch's statements failed.
fn failed_statements(reply: &Reply) -> Vec<bool> {
    let answer: Value = serde_json::from_str(&reply.body).unwrap();
    answer["Responses"].as_array().into_iter().flatten().map(|response| response.get("Error").is_some()).collect()
}

#[async_trait::async_trait]
impl Dynamo for Twins {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        let expected = run(&self.plain, operation, request);
        let own = RowCall::read(operation, request).and_then(|call| {
            let landed = self.writer.lock().unwrap().commit([&call].into_iter()).unwrap().remove(0);
            self.landed.lock().unwrap().push((operation.into(), landed.iter().filter(|landed| **landed).count()));
            call.reply(&landed)
        });
        let reply = own.unwrap_or_else(|| run(&self.with_writer, operation, request));
        assert_eq!((reply.status, failed_statements(&reply)), (expected.status, failed_statements(&expected)));
        Ok(reply)
    }
}

impl Twins {
    async fn with_store(ambient: &Ambient) -> (Arc<Self>, Store) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("database").display().to_string();
        let twins = Arc::new(Self {
            plain: Database::memory().unwrap(),
            with_writer: Database::new(&path).unwrap(),
            writer: Mutex::new(RowWriter::open(&path).unwrap()),
            landed: Mutex::default(),
            _folder: folder,
        });
        let no_bucket = Arc::new(Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
        let store = Store::new(Client::of(twins.clone()), database::tables(), no_bucket, ambient);
        store.create_tables().await.unwrap();
        (twins, store)
    }

    fn landed_in(&self, operation: &str) -> usize {
        self.landed.lock().unwrap().iter().filter(|(own, _)| own == operation).map(|(_, count)| count).sum()
    }

    /// Compares the items in the order of a scan, and the sizes that dynoxide reports.
    fn assert_same(&self, table: &str, index: &str) {
        let contents = |database| {
            let scans = [json!({"TableName": table}), json!({"TableName": table, "IndexName": index})];
            scans.map(|scan| {
                serde_json::from_str::<Value>(&run(database, "Scan", scan.to_string().as_bytes()).body).unwrap()
            })
        };
        let expected = contents(&self.plain);
        assert!(expected.iter().all(|scan| scan["Count"].as_u64() > Some(0)), "{expected:?}");
        assert_eq!(contents(&self.with_writer), expected);
        let sizes =
            |database: &Database| database.table_stats().unwrap().iter().map(|it| it.size_bytes).collect::<Vec<_>>();
        assert_eq!(sizes(&self.with_writer), sizes(&self.plain));
    }
}

fn job(number: u8) -> Job {
    let work = Work::Fetch { event: EventId::new(Time::EPOCH, EventHash::random([0; 16])) };
    Job::new(TenantId::operator(), JobId::random([number; 16]), work, Time::EPOCH, Duration::from_secs(3600))
}

#[tokio::test(start_paused = true)]
async fn rows_that_race_end_up_as_in_dynoxide() {
    let ambient = Ambient::simulated(1, Time::EPOCH);
    let (twins, store) = Twins::with_store(&ambient).await;
    let change_one = async || {
        let [number, due] = ambient.bytes();
        let new = job(number % 20);
        let row = store.create(&new).await.unwrap().unwrap_or(store::Row::as_created(new));
        // A job leaves the index `due`, enters it, or moves within it.
        let due = (due % 3 > 0).then(|| Time::from_millis(u64::from(due % 5) * 1000));
        store.change(&row, |job| job.due = due).await.unwrap();
    };
    for round in 0..40 {
        join_all((0..=round % 8).map(|_| change_one())).await;
    }
    twins.assert_same(DELIVERIES, "due");
    assert!(twins.landed_in("PutItem") > 0 && twins.landed_in("BatchExecuteStatement") > 50);
}

#[tokio::test(start_paused = true)]
async fn events_and_their_repeats_end_up_as_in_dynoxide() {
    let ambient = Ambient::simulated(1, Time::EPOCH);
    let (twins, store) = Twins::with_store(&ambient).await;
    // After an hour the first events have expired, and their keys are free again.
    for number in 0..30_u8 {
        let json = json!({"text": "x".repeat(number.into())}).to_string();
        let payload = Payload::new(serde_json::from_str(&json).unwrap()).unwrap();
        let draft =
            Draft::new(TenantId::operator(), EventHash::random([number % 10; 16]), "a.b".parse().unwrap(), payload);
        store.publish(&draft.dated(ambient.now(), Duration::from_secs(3600))).await.unwrap();
        tokio::time::sleep(Duration::from_secs(200)).await;
    }
    twins.assert_same(EVENTS, "by-time");
    assert_eq!(twins.landed_in("PutItem"), 10);
}
