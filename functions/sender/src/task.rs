//! The work that one queue message asks for: moving its delivery on as far as it can go now.

use std::{fmt, time::Duration};

use model::{Delivery, Health, Standing, Time};
use queue::{Lane, MOST_RECEIVES, Message, Received, Wake};
use store::Row;

use crate::{
    Disposition, Error, Sender,
    invocation::Invocation,
    profiles::{self, Profile},
};

/// A hidden message counts toward SQS's limit on messages in flight, so a delivery that waits longer is parked.
const LONGEST_WAIT_IN_QUEUE: Duration = Duration::from_secs(90);
/// Retries and resends are few, so they can afford a more recent profile than first tries get.
const RETRY_PROFILE_AGE: Duration = Duration::from_millis(100);
/// Each step writes the row, or finds that someone else has. After this many the message is put back for a second.
const MOST_STEPS: usize = 12;

/// One message, and the invocation that it came in. Nothing in it changes once the delivery has been read.
pub(crate) struct Task<'a> {
    pub(crate) sender: &'a Sender,
    pub(crate) message: &'a Received,
    /// The content of the message.
    pub(crate) wake: Wake,
    pub(crate) invocation: &'a Invocation,
    /// Tells this task's claim from any other sender's.
    pub(crate) claim_token: u64,
    /// The generation of the delivery that this message belongs to.
    generation: u32,
}

/// What follows one step of a task.
pub(crate) enum Next {
    /// The task looks at the row as it is now. `None` means that the row has expired or been erased.
    LookAgain(Option<Row<Delivery>>, Profile),
    /// The same, after an attempt. A task makes at most one attempt.
    LookAgainAfterAttempt(Option<Row<Delivery>>, Profile),
    End(Disposition),
}

/// Where a task's steps have led.
struct Stepped {
    disposition: Disposition,
    /// Whether the delivery has an outcome, or is gone.
    has_ended: bool,
}

impl<'a> Task<'a> {
    pub(crate) fn new(sender: &'a Sender, message: &'a Received, wake: Wake, invocation: &'a Invocation) -> Self {
        Self { sender, message, generation: wake.generation, wake, invocation, claim_token: sender.ambient.token() }
    }

    pub(crate) async fn run(&mut self, profile: Profile) -> Result<Disposition, Error> {
        let row = self.load_delivery().await?;
        if let Some(row) = row.as_ref().filter(|_| self.wake.is_release()) {
            // A backlog may release a delivery that has left it. Otherwise this message becomes the delivery's own.
            // A copy in the slow queue may have been that already, so only a first receive in the main queue can tell.
            let is_new = self.message.lane == Lane::Main && self.message.receives == 1;
            if is_new && row.resting.is_none() && row.ending.is_none() {
                return Ok(Disposition::Delete);
            }
            self.generation = row.generation;
        }
        let ordering_key = row.as_ref().map_or_else(|| self.wake.ordered_by(), |row| row.ordered_by());
        let config = profile.config.clone();
        let Stepped { disposition, has_ended } = self.take_steps(row, profile).await?;
        if let Some(key) = ordering_key.filter(|_| has_ended && disposition == Disposition::Delete) {
            Box::pin(self.wake_next_of_key(&config.tenant, &key)).await?;
        }
        self.ask_for_count_now_and_then().await;
        Ok(disposition)
    }

    async fn take_steps(&self, mut current: Option<Row<Delivery>>, mut profile: Profile) -> Result<Stepped, Error> {
        let mut has_attempted = false;
        for _ in 0..MOST_STEPS {
            let Some(row) = current else { return Ok(Stepped { disposition: Disposition::Delete, has_ended: true }) };
            let has_ended = row.ending.is_some();
            let now = self.now();
            let next = match row.standing(self.generation, now) {
                Standing::Obsolete if row.is_over() && row.resting.is_some() => {
                    Box::pin(self.leave_backlog(row, profile)).await?
                }
                Standing::Obsolete => Next::End(Disposition::Delete),
                Standing::Owing => Box::pin(self.settle(row, profile)).await?,
                // Waiting out a consumer's lease could park the delivery, which would take it out of its backlog.
                Standing::Waiting(_) if row.is_with_consumer() => Next::End(Disposition::Delete),
                Standing::Waiting(until) => self.wait(&row, until, profile).await?,
                Standing::Ready if has_attempted => self.wait(&row, now, profile).await?,
                Standing::Ready => self.try_delivery(row, profile).await?,
            };
            has_attempted |= matches!(next, Next::LookAgainAfterAttempt(..));
            match next {
                Next::LookAgain(row, latest) | Next::LookAgainAfterAttempt(row, latest) => {
                    current = row;
                    profile = latest;
                }
                Next::End(disposition) => return Ok(Stepped { disposition, has_ended }),
            }
        }
        Ok(Stepped { disposition: Disposition::ReceiveAgainIn(Duration::from_secs(1)), has_ended: false })
    }

    /// Whether this is the first receive of the message that was sent when the delivery was created.
    pub(crate) fn is_first_receive(&self) -> bool {
        self.message.receives == 1 && self.wake.fresh.is_some()
    }

    pub(crate) async fn initial_profile(&self) -> store::Result<Profile> {
        self.profile_within(if self.is_first_receive() { profiles::USUAL_AGE } else { RETRY_PROFILE_AGE }).await
    }

    /// Returns a profile that was read less than `age` ago.
    pub(crate) async fn profile_within(&self, age: Duration) -> store::Result<Profile> {
        self.sender.profiles.get(&self.wake, age).await
    }

    /// Returns the profile as it is stored now, and puts it in the cache.
    pub(crate) async fn current_profile(&self) -> store::Result<Profile> {
        self.profile_within(Duration::ZERO).await
    }

    /// Whether the message can be moved without reading its delivery. That of an endpoint which is down stays, because
    /// it will most likely rest and make no request.
    pub(crate) fn belongs_in_slow_queue(&self, profile: &Profile) -> bool {
        let is_slow = profile.health.slow_at.is_some() && !profile.health.is_down(self.now());
        self.message.lane == Lane::Main && is_slow && profile.config.open_endpoint().is_some()
    }

    /// A first receive saves a read by assuming that the row is as it was created. If not, its first write finds out.
    async fn load_delivery(&self) -> Result<Option<Row<Delivery>>, Error> {
        match &self.wake.fresh {
            Some((delivery, _)) if self.is_first_receive() => Ok(Some(Row::as_created(delivery.clone()))),
            _ => Ok(self.sender.store.delivery(&self.wake.tenant, self.wake.id).await?),
        }
    }

    /// Leaves the message in the queue until `until` if it may wait there, and otherwise parks the delivery.
    pub(crate) async fn wait(&self, row: &Row<Delivery>, until: Time, profile: Profile) -> Result<Next, Error> {
        if self.may_wait_in_queue(row, until, &profile.health) {
            return Ok(Next::End(Disposition::ReceiveAgainIn(until.since(self.now()))));
        }
        self.park(row, until, profile).await
    }

    /// Hands the delivery to the janitor, which sends it a new message at `until`.
    async fn park(&self, row: &Row<Delivery>, until: Time, profile: Profile) -> Result<Next, Error> {
        self.trace(format_args!("parked until {until}"));
        let parked = self.sender.store.change(row, |delivery| delivery.park(until)).await?;
        Ok(Next::LookAgain(parked.row(), profile))
    }

    /// Sends a copy of this message to the back of the main queue. Unlike waiting, that uses up no receive.
    pub(crate) async fn send_again(&self, delay: Duration) -> Result<(), Error> {
        let copy = Wake { generation: self.generation, fresh: None, ..self.wake.clone() };
        Ok(self.sender.queue.send(Lane::Main, &[copy.entry(delay)?]).await?)
    }

    /// Sends a later copy of a message whose delivery a throttled table could not claim. To count that as a fault would take
    /// more writes, and would dead-letter the message if it lasted.
    pub(crate) async fn put_off(&self, row: &Delivery) -> Result<(), Error> {
        let ready_at = row.wakes_at().max(row.id.event().created_at());
        let delay = self.sender.ambient.wait_after_throttling(self.now().since(ready_at));
        self.trace("put off, as the table is throttled");
        // The copy of the row saves the next task a read, if the row is still as it was created.
        let fresh = self.wake.fresh.clone().filter(|(created, _)| created == row);
        let copy = Wake { generation: self.generation, fresh, ..self.wake.clone() };
        Ok(self.sender.queue.send(Lane::Main, &[copy.entry(delay)?]).await?)
    }

    /// Half of a message's receives are kept for faults, so that ordinary waiting never dead-letters it.
    pub(crate) fn may_wait_in_queue(&self, delivery: &Delivery, until: Time, health: &Health) -> bool {
        let now = self.now();
        until.since(now) <= LONGEST_WAIT_IN_QUEUE
            && self.message.receives < MOST_RECEIVES / 2
            && delivery.generation == self.generation
            && health.retries_may_wait_in_queue(now)
    }

    /// Shows a fault of ours on the row, and gives up this task's claim. If that fails too, the message still
    /// comes again.
    pub(crate) async fn mark_errored(&self) {
        let store = &self.sender.store;
        if let Ok(Some(row)) = store.delivery(&self.wake.tenant, self.wake.id).await {
            let _ = store.revise(row, |delivery| delivery.fault(self.claim_token, self.now())).await;
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.sender.ambient.now()
    }

    pub(crate) fn trace(&self, what: impl fmt::Display) {
        self.invocation.report.trace(format_args!("{self} {what}"));
    }
}

/// Log lines name a task by its event and its endpoint.
impl fmt::Display for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.wake.id.event(), self.wake.id.endpoint())
    }
}
