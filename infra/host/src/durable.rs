//! The host's database and queues. Each takes a hold in the ledger for the work that it keeps only in memory.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use async_trait::async_trait;
use dynoxide::Database;
use queue::{Backend, ChoreCall, Entry, Lane, Message, Received, Wake};

use crate::{
    database::{self, Dynamo, EVENTS, Reply},
    folder::blocking,
    group_commit::GroupCommit,
    ledger::{Hold, Ledger, Location},
    queues::{LocalQueue, MOST_IN_FLIGHT},
    row_writes::{RowCall, RowWriter},
    shared_stream::SharedStream,
    transactions::CommittedTokens,
    worker::Worker,
};

/// Each commit reaches the operating system at once, which is enough for `kill -9`. Against a power cut, the log is
/// synced before a publisher is answered: once for all the events that are waiting, not once for every write.
pub(crate) struct DiskDatabase {
    database: Database,
    /// SQLite takes one call at a time. On a thread of its own it never waits for other work, nor holds any up.
    worker: Worker,
    group_commit: Arc<GroupCommit>,
    committed: Arc<CommittedTokens>,
    pub(crate) stream: Arc<SharedStream>,
    ledger: Arc<Ledger>,
    log: Arc<File>,
    /// Each request for a sync takes the next number.
    sync_requests: AtomicU64,
    /// The requests up to this number are served.
    synced_through: tokio::sync::Mutex<u64>,
}

impl DiskDatabase {
    pub(crate) fn open(folder: &Path, ledger: &Arc<Ledger>) -> anyhow::Result<Self> {
        let path = url::Url::from_file_path(std::path::absolute(folder.join("outhook.db"))?);
        let mut path = path.ok().context("the data folder's path cannot be given to SQLite")?;
        // One process has the folder, so SQLite need not take and release a file lock for every write.
        path.set_query(cfg!(unix).then_some("vfs=unix-excl"));
        let database = Database::new(path.as_str())?;
        // This is how dynoxide sets SQLite's `synchronous = NORMAL`.
        database.disable_bulk_loading()?;
        let log = Arc::new(File::options().append(true).open(folder.join("outhook.db-wal"))?);
        let stream = Arc::default();
        Ok(Self {
            database,
            worker: Worker::start("database")?,
            group_commit: Arc::new(GroupCommit::new(RowWriter::open(path.as_str())?, &stream, ledger)),
            committed: Arc::new(CommittedTokens::new()),
            stream,
            ledger: ledger.clone(),
            log,
            sync_requests: AtomicU64::new(0),
            synced_through: tokio::sync::Mutex::new(0),
        })
    }

    pub(crate) fn delete_expired_items(&self) -> io::Result<()> {
        self.group_commit.while_paused(|| self.database.sweep_ttl()).map(drop).map_err(io::Error::other)
    }

    pub(crate) fn sync_now(&self) -> io::Result<()> {
        self.log.sync_data()
    }

    /// Returns once all earlier writes are on disk. One sync serves every caller that was waiting when it began.
    async fn sync(&self) -> io::Result<()> {
        let own_request = self.sync_requests.fetch_add(1, Ordering::SeqCst) + 1;
        let mut synced_through = self.synced_through.lock().await;
        if *synced_through < own_request {
            let latest_request = self.sync_requests.load(Ordering::SeqCst);
            let log = self.log.clone();
            blocking(move || log.sync_data()).await?;
            *synced_through = latest_request;
        }
        Ok(())
    }

    async fn execute(&self, operation: String, request: Vec<u8>) -> io::Result<Reply> {
        let database = self.database.clone();
        let committed = self.committed.clone();
        let stream = self.stream.clone();
        let ledger = self.ledger.clone();
        // Storing and streaming are one task, so that a stored event is streamed even if its publisher has gone.
        let execute = move || {
            let is_transaction = operation == "TransactWriteItems";
            let mut is_event = false;
            let mut execute_and_stream = |request: &[u8]| {
                let (reply, streamed) = database::execute(&database, &operation, request, |writing| {
                    is_event = true;
                    Ok((writing.image, ledger.hold(Location::Stream, writing.id.created_at())?))
                });
                if let Some((image, hold)) = streamed {
                    stream.push(image, hold);
                }
                reply
            };
            let reply = if is_transaction {
                committed.execute(&request, execute_and_stream)
            } else {
                execute_and_stream(&request)
            };
            (reply, is_event || is_transaction)
        };
        let (reply, must_sync) = self.worker.run(execute).await?;
        // A repeated event waits for a sync too, because the first put of its key may not have been synced yet.
        if must_sync {
            self.sync().await?;
        }
        Ok(reply)
    }
}

#[async_trait]
impl Dynamo for DiskDatabase {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        if let Some(call) = RowCall::read(operation, request) {
            let must_sync = call.item_put_in(EVENTS).is_some();
            if let Some(reply) = self.group_commit.write(&self.worker, call).await {
                if must_sync {
                    self.sync().await?;
                }
                return Ok(reply);
            }
        }
        self.execute(operation.to_owned(), request.to_owned()).await
    }
}

pub(crate) type Held = Option<Arc<Hold>>;

pub(crate) struct Queues {
    lanes: [LocalQueue<Held>; 3],
    ledger: Arc<Ledger>,
}

impl Queues {
    pub(crate) fn new(ledger: &Arc<Ledger>, visibility: Duration) -> Self {
        let lanes = [Lane::Main, Lane::Slow, Lane::Jobs]
            .map(|lane| LocalQueue::new(lane, visibility, MOST_IN_FLIGHT).with_redrive());
        Self { lanes, ledger: ledger.clone() }
    }

    pub(crate) fn lane(&self, lane: Lane) -> &LocalQueue<Held> {
        &self.lanes[lane as usize]
    }

    /// A job needs no hold: it is in the due index until it is finished. Spilled events are held as if they were still in
    /// the stream, because they have no deliveries yet.
    fn hold(&self, lane: Lane, entry: &Entry) -> anyhow::Result<Held> {
        let (location, oldest_event) = match lane {
            Lane::Main | Lane::Slow => (Location::Queues, Some(Wake::read(&entry.body)?.id.event())),
            Lane::Jobs => {
                (Location::Stream, ChoreCall::read(&entry.body)?.and_then(|call| call.chore.oldest_waiting_event()))
            }
        };
        let Some(event) = oldest_event else { return Ok(None) };
        Ok(Some(Arc::new(self.ledger.hold(location, event.created_at())?)))
    }
}

#[async_trait]
impl Backend for Queues {
    async fn send_batch(&self, lane: Lane, entries: &[&Entry]) -> Result<Vec<usize>, aws::Error> {
        let held: anyhow::Result<_> = entries.iter().map(|entry| Ok((*entry, self.hold(lane, entry)?))).collect();
        let held = held.map_err(|error| aws::Error::new("SendMessageBatch", error))?;
        self.lane(lane).send(held)?;
        Ok(Vec::new())
    }

    async fn hide(&self, message: &Received, seconds: u32) -> Result<(), aws::Error> {
        self.lane(message.lane).hide(message, seconds)
    }
}

#[cfg(test)]
mod tests {
    use model::{Chore, EventId, TenantId, Time};

    use super::*;

    #[tokio::test]
    async fn a_start_after_a_crash_repairs_from_the_oldest_spilled_event() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger");
        let (ledger, _) = Ledger::open(path.clone()).unwrap();
        let queues = Queues::new(&ledger, Duration::from_secs(1));
        let [oldest, later, now] = [100_000, 200_000, 500_000].map(Time::from_millis);
        let chore = Chore::FanOut { events: vec![EventId::first_at(later), EventId::first_at(oldest)] };
        let entry = ChoreCall { tenant: TenantId::operator(), chore }.entry(Duration::ZERO).unwrap();

        let in_stream = ledger.hold(Location::Stream, oldest).unwrap();
        queues.send_batch(Lane::Jobs, &[&entry]).await.unwrap();
        drop(in_stream);
        ledger.raise(now, || Ok(())).unwrap();

        assert_eq!(Ledger::open(path).unwrap().1.map(|times| times.stream), Some(oldest));
    }
}
