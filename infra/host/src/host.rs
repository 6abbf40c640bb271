//! Starts the five functions over the embedded store and queues, and stops them.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use admin::{Admin, Secrets};
use ambient::Ambient;
use anyhow::Context;
use aws::dynamodb::Client;
pub use destinations::aws::Account as AwsAccount;
use egress::Egress;
use fanout::Fanout;
use ingest::Ingest;
use janitor::{Buckets, Janitor};
use keyring::{FixedSecret, Keyring, Rings, SecretSource};
use model::{Job, JobId, RepairStage, TenantId, Work};
use queue::{BATCH_ENTRIES, Lane, Queue};
use scheduling::Scheduler;
use secrecy::SecretString;
use sender::Sender;
use settings::Settings;
use store::Store;
use telemetry::Telemetry;
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use crate::{
    database,
    durable::{DiskDatabase, Queues},
    folder::{PayloadFolder, SecretFile, blocking},
    ledger::{Ledger, RepairTimes},
    pollers::Pollers,
    shared_stream,
};

// These files are in the data folder.
pub const ADMIN_KEY_FILE: &str = "admin-key";
pub const KEY_RING_FILE: &str = "key-ring.json";
pub const SOURCE_RING_FILE: &str = "source-ring.json";

/// An invocation may take this much longer than its request. It is short, because after a crash the deliveries stay
/// leased for a whole invocation.
const INVOCATION_MARGIN: Duration = Duration::from_secs(10);
/// A start wakes whatever is due within this time, which covers each job whose message the restart has lost.
const RESTART_LOOKAHEAD: Duration = Duration::from_secs(5 * 60);
/// This is the template's `JobConcurrency`. With more, one tenant's spilled events would fill so many invocations that
/// the last ran out of time.
const MAX_JOB_CONCURRENCY: usize = 10;
const LEDGER_INTERVAL: Duration = Duration::from_secs(1);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Options {
    pub data: PathBuf,
    pub settings: Settings,
    /// Without one, a key is made and kept in the data folder.
    pub admin_key: Option<String>,
    /// Each queue runs at most this many invocations at once.
    pub concurrency: usize,
    pub telemetry: Telemetry,
    /// Without one, no endpoint can be in AWS.
    pub aws_account: Option<Arc<AwsAccount>>,
}

pub struct Host {
    /// These are the routes of both the ingest and the admin function.
    pub routes: axum::Router,
    pub admin_key: SecretString,
    pollers: Arc<Pollers>,
    ledger: Arc<Ledger>,
    loops: JoinSet<()>,
    _lock: File,
}

impl Host {
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let Options { data, settings, admin_key, concurrency, telemetry, aws_account } = options;
        let ambient = Ambient::system();
        let settings = Arc::new(settings);
        let lock =
            lock_data_folder(&data).with_context(|| format!("cannot use {} as the data folder", data.display()))?;
        let admin_key: Arc<dyn SecretSource> = match admin_key {
            Some(key) => Arc::new(FixedSecret(key.into())),
            None => SecretFile::open(data.join(ADMIN_KEY_FILE), &ambient, |key| key)?,
        };
        let key_ring = SecretFile::ring(data.join(KEY_RING_FILE), &ambient)?;
        let source_ring = SecretFile::ring(data.join(SOURCE_RING_FILE), &ambient)?;

        let (ledger, unfinished) = Ledger::open(data.join("unfinished.json"))?;
        let invocation_timeout = settings.timeout + INVOCATION_MARGIN;
        let disk = Arc::new(DiskDatabase::open(&data, &ledger)?);
        let queues = Arc::new(Queues::new(&ledger, invocation_timeout * 2));
        let payloads = Arc::new(PayloadFolder::within(&data));
        let store =
            Store::new(Client::of(disk.clone()), database::tables(), payloads.clone(), &ambient).in_only_process();
        store.create_tables().await?;
        let queue = Queue::new(queues.clone());

        let keyring = Keyring::new(key_ring.clone(), &ambient);
        let egress = Arc::new(Egress::new(&settings)?.for_requests_at_once(concurrency * BATCH_ENTRIES));
        let rings = Rings::new(key_ring.clone(), source_ring.clone(), &ambient);
        let janitor =
            Janitor::new(&store, &queue, rings, Arc::new(Egress::new(&settings)?), &settings, &ambient, &telemetry);
        let janitor = janitor.looking_after(Buckets { payloads: payloads.clone(), failed_batches: None });
        let pollers = Arc::new(Pollers {
            disk,
            queues,
            fanout: Fanout::new(&store, &queue, &settings, &ambient, &telemetry),
            sender: Sender::new(&store, &queue, keyring, egress, &settings, &ambient, &telemetry)
                .reaching_aws_from(aws_account.clone()),
            janitor,
            ambient: ambient.clone(),
            invocation_timeout,
            invocations: TaskTracker::new(),
        });
        pollers.janitor.wake_due(RESTART_LOOKAHEAD).await;
        if let Some(times) = unfinished {
            Scheduler::new(&store, &queue, &ambient).start(&repair_job(times, &ambient, &settings)).await?;
        }

        let ingest = Ingest::new(&store, admin_key.clone(), source_ring.clone(), &settings, &ambient, &telemetry);
        let secrets = Secrets { admin_key: admin_key.clone(), key_ring, source_ring };
        let egress = Arc::new(Egress::new(&settings)?);
        let (routes, api) = Admin::new(&store, &queue, secrets, egress, &settings, &ambient)
            .reaching_aws_from(aws_account)
            .routes(ingest);

        let mut loops = JoinSet::new();
        start_polling(&mut loops, &pollers, concurrency);
        start_upkeep(&mut loops, &pollers, &ledger, payloads);
        let routes = web::serve(routes, api);
        let admin_key = admin_key.fetch().await?;
        Ok(Self { routes, admin_key, pollers, ledger, loops, _lock: lock })
    }

    /// Lets the invocations under way finish, for at most `timeout`. What is left goes on at the next start.
    pub async fn stop(mut self, timeout: Duration) -> anyhow::Result<()> {
        self.loops.shutdown().await;
        self.pollers.invocations.close();
        let _ = tokio::time::timeout(timeout, self.pollers.invocations.wait()).await;
        self.pollers.disk.sync_now()?;
        Ok(self.ledger.close()?)
    }
}

fn start_polling(loops: &mut JoinSet<()>, pollers: &Arc<Pollers>, concurrency: usize) {
    for _ in 0..shared_stream::READERS {
        loops.spawn(pollers.clone().poll_stream());
    }
    loops.spawn(pollers.clone().tick());
    for lane in [Lane::Main, Lane::Slow] {
        loops.spawn(pollers.clone().poll_queue(lane, concurrency));
    }
    loops.spawn(pollers.clone().poll_queue(Lane::Jobs, concurrency.min(MAX_JOB_CONCURRENCY)));
}

/// Keeps the ledger up to date, and deletes the items and payloads that have expired.
fn start_upkeep(loops: &mut JoinSet<()>, pollers: &Pollers, ledger: &Arc<Ledger>, payloads: Arc<PayloadFolder>) {
    let disk = pollers.disk.clone();
    let ambient = pollers.ambient.clone();
    let ledger = ledger.clone();
    loops.spawn(every(LEDGER_INTERVAL, move || ledger.raise(ambient.now(), || disk.sync_now())));

    let disk = pollers.disk.clone();
    loops.spawn(every(EXPIRY_INTERVAL, move || {
        disk.delete_expired_items()?;
        payloads.expire()
    }));
}

/// Two processes on one folder would each take the other's queued work for lost.
fn lock_data_folder(data: &Path) -> anyhow::Result<File> {
    let mut folder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(data)?;
    let lock = File::create(data.join("lock"))?;
    lock.try_lock().context("another `outhook dev` is using it; stop that one, or give another --data")?;
    Ok(lock)
}

fn repair_job(times: RepairTimes, ambient: &Ambient, settings: &Settings) -> Job {
    let RepairTimes { stream: events_since, queues: deliveries_since } = times;
    let work = Work::Repair { events_since, deliveries_since, tenant: None, stage: RepairStage::NextTenant };
    Job::new(TenantId::operator(), JobId::random(ambient.bytes()), work, ambient.now(), settings.retention)
}

/// Runs a task that blocks on the disk again and again, off the threads that serve requests.
async fn every(interval: Duration, task: impl Fn() -> std::io::Result<()> + Send + Sync + 'static) {
    let task = Arc::new(task);
    loop {
        tokio::time::sleep(interval).await;
        let task = task.clone();
        if let Err(error) = blocking(move || task()).await {
            tracing::error!(%error, "looking after the data folder failed");
        }
    }
}
