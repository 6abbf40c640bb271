//! The store's batched writes, against the embedded database.

use std::{
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use ambient::Ambient;
use aws::dynamodb::Client;
use futures::{future::join_all, poll};
use model::{DueSearch, EventHash, EventId, Job, JobId, TenantId, Time, Work};
use outhook_host::database::{self, Dynamo, Reply};
use store::{Bucket, DUE_SHARDS, Row, Store, Swap};

const BATCH: &str = "BatchExecuteStatement";
const PUT: &str = "PutItem";

struct Recorder {
    database: dynoxide::Database,
    writes: Mutex<Vec<String>>,
}

#[async_trait::async_trait]
impl Dynamo for Recorder {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        self.writes
            .lock()
            .expect("no holder panics")
            .extend([BATCH, PUT].contains(&operation).then(|| operation.into()));
        let (reply, _) = database::execute(&self.database, operation, request, |_| Ok(()));
        tokio::time::sleep(Duration::from_millis(5)).await;
        Ok(reply)
    }
}

impl Recorder {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.writes.lock().expect("no holder panics"))
    }
}

async fn store() -> (Store, Arc<Recorder>) {
    let database = dynoxide::Database::memory().expect("an in-memory database");
    let recorder = Arc::new(Recorder { database, writes: Mutex::default() });
    let no_bucket = Arc::new(Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
    let clock = Ambient::simulated(1, Time::EPOCH);
    let store = Store::new(Client::of(recorder.clone()), database::tables(), no_bucket, &clock);
    store.create_tables().await.expect("the tables");
    (store, recorder)
}

fn job(number: u8) -> Job {
    let work = Work::Fetch { event: EventId::new(Time::EPOCH, EventHash::random([0; 16])) };
    Job::new(TenantId::operator(), JobId::random([number; 16]), work, Time::EPOCH, Duration::from_secs(3600))
}

async fn stored(store: &Store, number: u8) -> Option<Row<Job>> {
    store.job(&TenantId::operator(), job(number).id).await.expect("a read")
}

async fn count_due(store: &Store, until: Time) -> usize {
    let searches = (0..DUE_SHARDS).map(|shard| DueSearch::of_all_tenants(shard, until));
    let due = searches.map(async |search| store.due_entries(&search, 10).await.expect("a read").items.len());
    join_all(due).await.into_iter().sum()
}

#[tokio::test(start_paused = true)]
async fn rows_created_together_share_calls_and_a_taken_key_gives_its_row() {
    let (store, recorder) = store().await;
    store.create(&Job { examined: 7, ..job(30) }).await.unwrap();
    assert_eq!(recorder.take(), [PUT]);

    let answers = join_all((0..60).map(async |number| store.create(&job(number)).await.unwrap())).await;
    assert_eq!(recorder.take(), [BATCH, BATCH, BATCH, PUT]);
    for (number, answer) in (0..).zip(answers) {
        let examined = (number == 30).then_some(7);
        assert_eq!(answer.map(|there| there.examined), examined);
        assert_eq!(*stored(&store, number).await.unwrap(), Job { examined: examined.unwrap_or(0), ..job(number) });
    }
}

#[tokio::test(start_paused = true)]
async fn each_change_in_a_batch_meets_its_own_condition() {
    let (store, _) = store().await;
    join_all((0..2).map(async |number| store.create(&job(number)).await.unwrap())).await;
    let change = async |(number, examined)| match store
        .change(&Row::as_created(job(number)), |job| job.examined = examined)
        .await
        .unwrap()
    {
        Swap::Written(row) => format!("written {}", row.examined),
        Swap::Overtaken(row) | Swap::Unchanged(row) => format!("overtaken by {}", row.examined),
        Swap::Gone => "gone".into(),
    };
    let outcomes = join_all([(0, 1), (1, 2), (0, 3), (2, 4)].map(change)).await;
    assert_eq!(outcomes, ["written 1", "written 2", "overtaken by 1", "gone"]);
    assert!(stored(&store, 2).await.is_none());
}

#[tokio::test(start_paused = true)]
async fn rows_that_leave_an_index_together_share_a_call_and_are_out_of_it() {
    let (store, recorder) = store().await;
    join_all((0..3).map(async |number| store.create(&job(number)).await.unwrap())).await;
    recorder.take();
    let finish =
        async |number| store.change(&Row::as_created(job(number)), |job| job.finish(Time::EPOCH)).await.unwrap();
    join_all((0..2).map(finish)).await;
    assert_eq!(recorder.take(), [BATCH]);
    assert_eq!(count_due(&store, Time::MAX).await, 1);
}

#[tokio::test(start_paused = true)]
async fn rows_that_move_within_an_index_together_are_at_their_new_place() {
    let (store, recorder) = store().await;
    join_all((0..3).map(async |number| store.create(&job(number)).await.unwrap())).await;
    recorder.take();
    let next_day = Time::EPOCH + Duration::from_secs(86_400);
    let postpone =
        async |number| store.change(&Row::as_created(job(number)), |job| job.expect_message(next_day)).await.unwrap();
    join_all((0..2).map(postpone)).await;
    assert_eq!(recorder.take(), [BATCH]);
    assert_eq!([count_due(&store, next_day).await, count_due(&store, Time::MAX).await], [1, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_was_given_up_does_not_go_with_a_later_one() {
    let (store, _) = store().await;
    assert!(poll!(pin!(store.create(&job(0)))).is_pending());
    store.create(&job(1)).await.unwrap();
    assert!(stored(&store, 0).await.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_write_outlives_the_writer_that_was_sending_its_batch() {
    let (store, recorder) = store().await;
    join_all((0..2).map(async |number| store.create(&job(number)).await.unwrap())).await;
    recorder.take();
    let change = async |number| store.change(&Row::as_created(job(number)), |job| job.examined = 1).await.unwrap();
    let (first, second) = tokio::join!(biased; tokio::time::timeout(Duration::from_millis(2), change(0)), change(1));
    assert!(first.is_err() && matches!(second, Swap::Written(_)), "{second:?}");
    assert_eq!(recorder.take(), [BATCH, PUT]);
}
