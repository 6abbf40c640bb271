//! One deployment: the cloud, and the real functions on it.

use std::{cell::RefCell, rc::Rc, sync::Arc, time::Duration};

use admin::{Admin, Secrets};
use ambient::Ambient;
use aws::dynamodb::Client;
use fanout::Fanout;
use host::database;
use ingest::Ingest;
use janitor::{Buckets, Janitor};
use keyring::{FixedSecret, Keyring, Rings, SecretSource};
use queue::{Lane, Queue};
use sender::Sender;
use settings::Settings;
use store::Store;
use telemetry::Telemetry;
use tokio::task::{LocalSet, spawn_local};

use crate::{Bug, Cloud, Limits, Neighbour, api::ADMIN_KEY, tenant::Asked};

const KEY_RING: &str = r#"{"current": "k1", "k1": "a key of thirty-two characters or more"}"#;
/// How far a worker's clock may be off, either way.
const SKEW: Duration = Duration::from_millis(50);

#[derive(Debug, Clone)]
pub struct Setup {
    pub seed: u64,
    /// Variables, without their `OUTHOOK_`.
    pub settings: Vec<(&'static str, &'static str)>,
    /// Invocations at once, for each queue, unless `limits` says.
    pub concurrency: usize,
    /// Without these, the stream has one reader, and neither a key nor a CPU is ever busy.
    pub limits: Option<Limits>,
    pub most_in_flight: usize,
    /// How many deliveries a tenant gets in a stream batch before its events are spilled, if not the usual number.
    pub stream_budget: Option<usize>,
    /// The release that runs beside this one.
    pub neighbour: Option<Neighbour>,
    pub bug: Option<Bug>,
    pub traced: bool,
}

impl Default for Setup {
    fn default() -> Self {
        let most_in_flight = host::queues::MOST_IN_FLIGHT;
        Self {
            seed: 1,
            settings: Vec::new(),
            concurrency: 4,
            limits: None,
            most_in_flight,
            stream_budget: None,
            neighbour: None,
            bug: None,
            traced: false,
        }
    }
}

/// How far the clocks of the two public functions are behind the true time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lateness {
    pub ingest: Duration,
    pub admin: Duration,
}

pub struct World {
    pub cloud: Arc<Cloud>,
    pub(crate) asked: RefCell<Asked>,
    pub(crate) routes: RefCell<axum::Router>,
    settings: RefCell<Arc<Settings>>,
    pub(crate) queue: Queue,
    telemetry: Telemetry,
    stream_budget: Option<usize>,
}

/// Runs `story` against a new deployment, on a clock that jumps to the next timer whenever all tasks wait.
pub fn simulate<T>(setup: &Setup, story: impl AsyncFnOnce(&World) -> T) -> T {
    // Retries take their jitter from this thread's generator.
    fastrand::seed(setup.seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    LocalSet::new().block_on(&runtime.expect("a runtime"), async {
        let world = Rc::new(World::new(setup).await);
        let readers = 0..world.cloud.stream.len();
        let mut pollers: Vec<_> = readers.map(|reader| spawn_local(world.clone().poll_stream(reader))).collect();
        pollers.push(spawn_local(world.clone().tick()));
        for lane in [Lane::Main, Lane::Slow, Lane::Jobs] {
            let concurrency = setup.limits.map_or(setup.concurrency, |limits| limits.concurrency(lane));
            pollers.extend((0..concurrency).map(|_| spawn_local(world.clone().poll_queue(lane))));
        }
        tokio::select! {
            biased;
            (ended, ..) = futures::future::select_all(pollers) => panic!("seed {}: {ended:?}", setup.seed),
            result = Box::pin(story(&world)) => result,
        }
    })
}

impl World {
    async fn new(setup: &Setup) -> Self {
        let settings = read_settings(&setup.settings);
        let cloud = Cloud::new(setup, settings.timeout);
        let tracer = cloud.clone();
        let world = Self {
            queue: Queue::new(cloud.clone()),
            telemetry: Telemetry::new(None, move |line| tracer.trace(format_args!("{}", line.trim_end()))),
            stream_budget: setup.stream_budget,
            routes: RefCell::default(),
            asked: RefCell::default(),
            settings: RefCell::new(settings),
            cloud,
        };
        world.store(&world.cloud.clock).create_tables().await.expect("the tables");
        world.start_api(Lateness::default());
        world
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    /// Changes the settings of the API and of every instance that starts from now on.
    pub fn redeploy(&self, settings: &[(&str, &str)]) {
        self.settings.replace(read_settings(settings));
        self.start_api(Lateness::default());
    }

    /// Waits until no message, job or parked delivery is left. False if that takes longer than `patience`.
    pub async fn settle(&self, patience: Duration) -> bool {
        let (cloud, began) = (&self.cloud, self.cloud.now());
        loop {
            let waited = cloud.now().since(began);
            tokio::time::sleep(Duration::from_secs(4) + waited / 20).await;
            let is_drained = cloud.stream.iter().all(|part| part.is_empty())
                && cloud.lanes.iter().all(|lane| lane.depth().messages == 0);
            let is_idle = is_drained && cloud.journal.lock().running == 0 && cloud.next_due().is_none();
            if is_idle || waited > patience {
                return is_idle;
            }
        }
    }

    pub(crate) fn skewed_clock(&self) -> Ambient {
        let ahead = Duration::from_millis(self.cloud.pick(0..=2 * SKEW.as_millis() as u64));
        Ambient::simulated(self.cloud.pick(0..=u64::MAX), self.cloud.now() + ahead - SKEW)
    }

    fn store(&self, clock: &Ambient) -> Store {
        Store::new(Client::of(self.cloud.clone()), database::tables(), self.cloud.clone(), clock)
    }

    pub(crate) fn sender(&self, clock: &Ambient) -> Sender {
        let (store, keyring) = (self.store(clock), Keyring::new(secret(KEY_RING), clock));
        Sender::new(&store, &self.queue, keyring, self.cloud.clone(), &self.settings(), clock, &self.telemetry)
    }

    pub(crate) fn fanout(&self, clock: &Ambient) -> Fanout {
        let fanout = Fanout::new(&self.store(clock), &self.queue, &self.settings(), clock, &self.telemetry);
        match self.stream_budget {
            Some(budget) => fanout.with_budget(budget),
            None => fanout,
        }
    }

    pub(crate) fn janitor(&self, clock: &Ambient) -> Janitor {
        let rings = Rings::new(secret(KEY_RING), secret(KEY_RING), clock);
        let (store, cloud) = (self.store(clock), &self.cloud);
        let janitor = Janitor::new(&store, &self.queue, rings, cloud.clone(), &self.settings(), clock, &self.telemetry);
        janitor.looking_after(Buckets { payloads: cloud.clone(), failed_batches: Some(cloud.clone()) })
    }

    /// Replaces ingest and admin by new instances, which share neither a clock nor a cache.
    pub fn start_api(&self, lateness: Lateness) {
        let clock = |late| Ambient::simulated(self.cloud.pick(0..=u64::MAX), self.cloud.now() - late);
        let (ingest_clock, admin_clock) = (clock(lateness.ingest), clock(lateness.admin));
        let settings = self.settings();
        let store = self.store(&ingest_clock);
        let ingest =
            Ingest::new(&store, secret(ADMIN_KEY), secret(KEY_RING), &settings, &ingest_clock, &self.telemetry);
        let secrets =
            Secrets { admin_key: secret(ADMIN_KEY), key_ring: secret(KEY_RING), source_ring: secret(KEY_RING) };
        let store = self.store(&admin_clock);
        let admin = Admin::new(&store, &self.queue, secrets, self.cloud.clone(), &settings, &admin_clock);
        *self.routes.borrow_mut() = admin.routes(ingest).0;
    }
}

fn read_settings(variables: &[(&str, &str)]) -> Arc<Settings> {
    let variable = |name: &str| variables.iter().find(|(ours, _)| name.strip_prefix("OUTHOOK_") == Some(ours));
    Arc::new(Settings::read(|name| variable(name).map(|(_, value)| (*value).into())).expect("valid settings"))
}

fn secret(text: &str) -> Arc<dyn SecretSource> {
    Arc::new(FixedSecret(text.into()))
}
