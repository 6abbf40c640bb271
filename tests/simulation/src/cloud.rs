//! All that outlives an invocation: the tables, the stream, the queues, the bucket and the receivers.

use std::{
    collections::BTreeMap,
    fmt,
    ops::RangeInclusive,
    sync::{Arc, Weak, atomic::AtomicBool},
    time::Duration,
};

use ambient::Ambient;
use fastrand::Rng;
use host::{queues::LocalQueue, stream::Stream};
use model::Time;
use queue::Lane;

use crate::{
    Bug, Faults, Journal, Limits, Neighbour, PlannedCrash, Script, Setup, Shared, buckets::Buckets, limits::CALL_CPU,
    mirror::Mirror, usage::Meter,
};

/// 2027-01-01.
pub(crate) const START: u64 = 1_798_761_600_000;
/// The template's.
const VISIBILITY: Duration = Duration::from_secs(360);

pub struct Cloud {
    pub faults: Shared<Faults>,
    pub planned_crash: Shared<Option<PlannedCrash>>,
    pub journal: Shared<Journal>,
    pub(crate) this: Weak<Self>,
    pub(crate) clock: Ambient,
    pub(crate) bug: Option<Bug>,
    pub(crate) database: dynoxide::Database,
    pub(crate) mirror: Shared<Mirror>,
    /// Rows have been stored that the mirror does not have, so any tick may find work.
    pub(crate) has_unseen_rows: AtomicBool,
    pub(crate) limits: Option<Limits>,
    pub(crate) meter: Shared<Meter>,
    /// Lambda splits each shard between its readers by key, so this has a part for each reader of each shard.
    pub(crate) stream: Vec<Stream>,
    pub(crate) lanes: [LocalQueue; 3],
    pub(crate) scripts: Shared<BTreeMap<String, Script>>,
    pub(crate) timeout: Duration,
    pub(crate) buckets: Shared<Buckets>,
    pub(crate) neighbour: Option<Neighbour>,
    rng: Shared<Rng>,
}

impl Cloud {
    pub(crate) fn new(setup: &Setup, timeout: Duration) -> Arc<Self> {
        let lane = |lane| LocalQueue::new(lane, VISIBILITY, setup.most_in_flight);
        let readers = setup.limits.map_or(1, |limits| limits.stream_shards * limits.readers_per_shard);
        Arc::new_cyclic(|this| Self {
            faults: Shared::new(Faults::NONE),
            planned_crash: Shared::default(),
            journal: Shared::new(Journal { trace: setup.traced.then(Vec::new), ..Journal::default() }),
            this: this.clone(),
            clock: Ambient::simulated(setup.seed, Time::from_millis(START)),
            bug: setup.bug,
            database: dynoxide::Database::memory().expect("an in-memory database"),
            mirror: Shared::default(),
            has_unseen_rows: AtomicBool::new(false),
            limits: setup.limits,
            meter: Shared::new(Meter::new(setup.limits)),
            stream: std::iter::repeat_with(Stream::default).take(readers).collect(),
            lanes: [Lane::Main, Lane::Slow, Lane::Jobs].map(lane),
            scripts: Shared::default(),
            timeout,
            buckets: Shared::default(),
            neighbour: setup.neighbour,
            rng: Shared::new(Rng::with_seed(!setup.seed)),
        })
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn dead_letters(&self) -> usize {
        self.lanes.iter().map(|lane| lane.depth().dead_letters).sum()
    }

    /// Counts the messages in the main and the slow queue.
    pub fn deliveries_in_queues(&self) -> usize {
        [Lane::Main, Lane::Slow].map(|lane| self.lanes[lane as usize].depth().messages).iter().sum()
    }

    pub(crate) fn pick(&self, range: RangeInclusive<u64>) -> u64 {
        self.rng.lock().u64(range)
    }

    /// Decides whether a fault strikes now, and counts it under `name` if it does.
    pub(crate) fn strikes(&self, name: &'static str, chance: impl FnOnce(&Faults) -> f64) -> bool {
        let strikes = self.rng.lock().f64() < chance(&self.faults.lock());
        if strikes {
            self.note(name);
            self.journal.lock().struck.insert(crate::lambda::invocation().id);
        }
        strikes
    }

    pub(crate) fn note(&self, name: &'static str) {
        *self.journal.lock().seen.entry(name).or_default() += 1;
        self.trace(format_args!("{name}"));
    }

    pub(crate) fn trace(&self, line: fmt::Arguments<'_>) {
        if let Some(trace) = &mut self.journal.lock().trace {
            let at = (self.now().millis() - START) as f64 / 1000.0;
            trace.push(format!("{at:9.3} #{:<4} {line}", crate::lambda::invocation().id));
        }
    }

    /// One direction of a call.
    pub(crate) async fn travel(&self) {
        let longest = self.faults.lock().latency_ms;
        tokio::time::sleep(Duration::from_millis(1 + self.pick(0..=longest))).await;
    }

    /// A call to SQS or S3, which may be turned away or lose its answer.
    pub(crate) async fn remote<T>(
        &self,
        operation: &'static str,
        call: impl FnOnce() -> Result<T, aws::Error>,
    ) -> Result<T, aws::Error> {
        self.compute(CALL_CPU).await;
        self.travel().await;
        if self.strikes("call refused", |faults| faults.refusal) {
            return Err(aws::Error::new(operation, "refused"));
        }
        let answer = call();
        self.travel().await;
        match self.strikes("answer lost", |faults| faults.lost_answer) {
            true => Err(aws::Error::new(operation, "the connection broke")),
            false => answer,
        }
    }
}
