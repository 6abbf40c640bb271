//! What Lambda does: invocations that can crash or time out, the event source mappings, and the schedule.

use std::{cell::Cell, future::poll_fn, rc::Rc, sync::atomic::Ordering, task::Poll, time::Duration};

use host::stream::BATCH_RECORDS;
use model::Time;
use queue::{Lane, Received};
use tokio::{
    task::spawn_local,
    time::{Instant, sleep},
};

use crate::{
    Cloud, Faults, World,
    limits::{CPU_FREE_AT, ROW_CPU, STREAM_RECORD_CPU},
};

/// The template's.
const FUNCTION_TIMEOUT: Duration = Duration::from_secs(60);
const STREAM_RETRIES: u32 = 50;
const TICK: Duration = Duration::from_secs(60);
/// A tick that would find nothing this near is left out, which saves its queries.
pub(crate) const IDLE_HORIZON: Duration = Duration::from_secs(180);
/// A sender gives up recording an attempt this close to its deadline.
const LAST_MOMENT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Api,
    Fanout,
    Sender,
    Jobs,
    Tick,
}

/// A crash that a test asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PlannedCrash {
    /// Whichever invocation makes this poll of the run.
    AtPoll(u64),
    /// That function, at its next await.
    Next(Function),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Invocation {
    pub(crate) id: u64,
    pub(crate) function: Option<Function>,
}

tokio::task_local!(static INVOCATION: Invocation);

pub(crate) fn invocation() -> Invocation {
    INVOCATION.try_with(|invocation| *invocation).unwrap_or_default()
}

impl Cloud {
    /// `None` if it crashed or timed out. A crash drops the handler at an await, or its result once it has one.
    pub(crate) async fn invoke<T>(&self, function: Function, handler: impl Future<Output = T>) -> Option<T> {
        let (began, id) = (self.now(), {
            let mut journal = self.journal.lock();
            journal.running += 1;
            journal.invocations += 1;
            journal.invocations
        });
        let may_crash = self.pick(0..=999) < (self.faults.lock().crash * 1000.0) as u64;
        let fatal_poll = may_crash.then(|| self.pick(1..=4 << self.pick(0..=4)));
        let (mut handler, mut polls) = (Box::pin(handler), 0);
        let mortal = poll_fn(move |context| {
            let result = handler.as_mut().poll(context);
            polls += 1;
            if self.is_to_crash(function) || fatal_poll == Some(polls) {
                self.note("crash");
                return Poll::Ready(None);
            }
            result.map(Some)
        });
        let mortal = CPU_FREE_AT.scope(Cell::new(Instant::now()), mortal);
        let timed = tokio::time::timeout(
            FUNCTION_TIMEOUT,
            INVOCATION.scope(Invocation { id, function: Some(function) }, mortal),
        );
        let result = timed.await.ok().flatten();
        let mut journal = self.journal.lock();
        journal.running -= 1;
        if result.is_none() || self.now() + LAST_MOMENT > began + FUNCTION_TIMEOUT {
            journal.cut_short.insert(id);
        }
        result
    }

    fn next_invocation_id(&self) -> u64 {
        self.journal.lock().invocations + 1
    }

    /// `kept` has the ids of the messages that stay in the queue. It is `None` if the invocation gave no answer.
    fn record_receives(&self, batch: &[Received], invocation_id: u64, kept: Option<&[String]>) {
        let mut journal = self.journal.lock();
        let was_struck = kept.is_none() || journal.struck.contains(&invocation_id);
        for message in batch {
            if kept.is_some_and(|kept| !kept.contains(&message.id)) {
                journal.struck_receives.forget(message);
            } else if was_struck {
                journal.struck_receives.add(message);
            }
        }
    }

    /// When a tick will next find something to do.
    pub(crate) fn next_due(&self) -> Option<Time> {
        if self.buckets.lock().failed_batches.is_empty() { self.mirror.lock().next_due() } else { Some(self.now()) }
    }

    fn is_to_crash(&self, function: Function) -> bool {
        let mut journal = self.journal.lock();
        journal.polls += 1;
        let is_now = |planned_crash: &mut PlannedCrash| {
            *planned_crash == PlannedCrash::AtPoll(journal.polls) || *planned_crash == PlannedCrash::Next(function)
        };
        self.planned_crash.lock().take_if(is_now).is_some()
    }
}

/// One sandbox of a function, with its own caches and a clock that is a little off.
enum Instance {
    Sender(Box<sender::Sender>, ambient::Ambient),
    Janitor(Box<janitor::Janitor>),
}

impl World {
    /// One of a queue's concurrent invocations, over and over.
    pub(crate) async fn poll_queue(self: Rc<Self>, lane: Lane) {
        let (queue, mut instance) = (&self.cloud.lanes[lane as usize], None);
        loop {
            let batch: Vec<_> = queue.receive().await.into_iter().map(|(message, ())| message).collect();
            *self.cloud.meter.lock().usage.received.entry(lane).or_default() += batch.len() as u64;
            {
                let most = &mut self.cloud.journal.lock().most_in_flight;
                *most = queue.depth().in_flight.max(*most);
            }
            if self.cloud.strikes("batch handed out twice", |faults| faults.duplicate) {
                let (world, batch) = (self.clone(), batch.clone());
                spawn_local(async move {
                    sleep(Duration::from_millis(world.cloud.pick(0..=1 << world.cloud.pick(0..=11)))).await;
                    world.handle(&batch, None).await
                });
            }
            instance = self.handle(&batch, instance).await;
        }
    }

    /// Gives the instance back if it survived.
    async fn handle(&self, batch: &[Received], warm: Option<Instance>) -> Option<Instance> {
        let (cloud, lane) = (&self.cloud, batch.first()?.lane);
        cloud.trace(format_args!(
            "{lane:?} gives {:?}",
            batch.iter().map(|it| (&it.id, it.receives)).collect::<Vec<_>>()
        ));
        let instance = warm.unwrap_or_else(|| match (lane, self.skewed_clock()) {
            (Lane::Jobs, clock) => Instance::Janitor(Box::new(self.janitor(&clock))),
            (_, clock) => Instance::Sender(Box::new(self.sender(&clock)), clock),
        });
        let decoding = ROW_CPU * batch.len() as u32;
        let invocation_id = cloud.next_invocation_id();
        let mut kept = match &instance {
            Instance::Sender(sender, clock) => {
                let handling = sender.handle(batch, clock.now() + FUNCTION_TIMEOUT);
                cloud.invoke(Function::Sender, cloud.after_computing(decoding, handling)).await
            }
            Instance::Janitor(janitor) => {
                let handling = async { janitor.handle(&cloud.as_neighbour_reads(batch)).await };
                cloud.invoke(Function::Jobs, cloud.after_computing(decoding, handling)).await
            }
        };
        if let Some(kept) = &mut kept {
            cloud.bug.inspect(|bug| bug.bend_response(cloud, batch, kept));
            cloud.lanes[lane as usize].acknowledge(batch, kept);
        }
        cloud.record_receives(batch, invocation_id, kept.as_deref());
        kept.map(|_| instance)
    }

    pub(crate) async fn poll_stream(self: Rc<Self>, reader: usize) {
        let (cloud, mut warm, mut retries) = (&self.cloud, None, 0);
        let stream = &cloud.stream[reader];
        let mut is_behind = false;
        loop {
            stream.batch().await;
            // Lambda polls a shard four times a second, and does not wait while it is behind.
            if !is_behind {
                sleep(Duration::from_millis(cloud.pick(0..=250))).await;
            }
            while cloud.faults.lock().is_stream_stopped {
                sleep(Duration::from_secs(1)).await;
            }
            let batch = stream.batch().await;
            is_behind = batch.len() == BATCH_RECORDS;
            let given_up = |faults: &Faults| if retries > STREAM_RETRIES { 1.0 } else { faults.given_up };
            let is_given_up = cloud.strikes("stream batch given up", given_up);
            if is_given_up || cloud.strikes("stream batch lost", |faults| faults.loss) {
                if is_given_up {
                    cloud.give_up_on(&batch);
                }
                stream.advance(batch.len());
                retries = 0;
                continue;
            }
            let fanout = warm.take().unwrap_or_else(|| self.fanout(&self.skewed_clock()));
            let handling = cloud.after_computing(STREAM_RECORD_CPU * batch.len() as u32, fanout.handle(&batch));
            let result = cloud.invoke(Function::Fanout, handling).await;
            warm = result.map(|_| fanout);
            let is_replayed = cloud.strikes("stream batch replayed", |faults| faults.replay);
            let done = result.filter(|_| !is_replayed).map_or(0, |failed| failed.unwrap_or(batch.len()));
            stream.advance(done);
            is_behind &= !stream.is_empty();
            retries = if done == batch.len() { 0 } else { retries + 1 };
            if retries > 0 {
                sleep(Duration::from_millis(50 << retries.min(10))).await;
            }
        }
    }

    pub(crate) async fn tick(self: Rc<Self>) {
        let cloud = &self.cloud;
        sleep(Duration::from_millis(cloud.pick(0..=TICK.as_millis() as u64))).await;
        let mut ticks = tokio::time::interval(TICK);
        loop {
            ticks.tick().await;
            let next_due = cloud.next_due().unwrap_or(Time::MAX);
            let may_find_work = next_due <= cloud.now() + IDLE_HORIZON || cloud.has_unseen_rows.load(Ordering::Relaxed);
            if may_find_work && !cloud.strikes("tick missed", |faults| faults.missed_tick) {
                self.tick_now().await;
            }
        }
    }

    /// Puts a chore in the jobs queue, again if the queue refuses it.
    pub async fn send_chore(&self, tenant: &str, chore: model::Chore) {
        let call = queue::ChoreCall { tenant: tenant.parse().expect("a tenant's id"), chore };
        let entries = [call.entry(Duration::ZERO).expect("a chore")];
        while !matches!(self.cloud.invoke(Function::Api, self.queue.send(Lane::Jobs, &entries)).await, Some(Ok(()))) {}
    }

    /// One tick of a new janitor.
    pub async fn tick_now(&self) {
        let clock = self.skewed_clock();
        self.cloud.invoke(Function::Tick, self.janitor(&clock).tick(clock.now() + FUNCTION_TIMEOUT)).await;
    }
}
