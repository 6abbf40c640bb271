//! Stage 5 writes down how a try ended: in the endpoint's health, on the delivery's row and in the metrics.

use std::{fmt, time::Duration};

use destinations::Receipt;
use model::{Attempt, Delivery, Ending, Finish, Health, Outcome, Owed, RetrySchedule, Time, Verdict};
use store::{FailedDelivery, Row, Swap};
use telemetry::Metric;

use super::send::Sent;
use crate::{
    Error,
    profiles::{Config, Profile},
    task::{Next, Task},
};

/// A failed write of an attempt is not tried again this close to the end of the invocation.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);

impl Task<'_> {
    /// Health is written before the row, so that whoever sees the delivery completed also sees it counted.
    pub(super) async fn record(&self, sent: Sent, profile: Profile) -> Result<Next, Error> {
        let Sent { row, verdict, receipt: Receipt { attempt, reply } } = sent;
        let Profile { config, mut health } = profile;
        let now = self.now();
        let finish = Finish {
            verdict: &verdict,
            attempt: Some(&attempt),
            schedule: self.retry_schedule(&config),
            jitter: self.sender.ambient.fraction(),
            now,
        };

        // This copy only shows how the delivery will end. The row itself may change before it is written.
        let mut preview = Delivery::clone(&row);
        let ending = self.finish_try(&mut preview, finish, &health);
        let failure = is_counted(ending).then(|| FailedDelivery::new(&preview, now, last_error(&verdict)));
        self.note_attempt(&mut health, &verdict, &attempt, failure).await;
        self.report_attempt(&preview, &attempt, now);

        let finish_if_ours = |delivery: &mut Delivery| {
            let is_ours = delivery.is_claimed_with(self.claim_token);
            if is_ours {
                delivery.owed.extend(reply.clone().map(Owed::Reply));
                self.finish_try(delivery, finish, &health);
            }
            is_ours
        };
        let swap = self.write_attempt_until_deadline(&row, &attempt, finish_if_ours).await?;
        if let (Swap::Written(_), Some(failure)) = (&swap, failure) {
            Box::pin(self.note_written_failure(&mut health, failure)).await;
        }
        Ok(Next::LookAgainAfterAttempt(swap.row(), Profile { config, health }))
    }

    /// A try without an attempt needs no claim, because only one sender's swap of the row can land.
    pub(super) async fn record_without_attempt(
        &self,
        row: &Row<Delivery>,
        verdict: &Verdict,
        profile: Profile,
    ) -> Result<Next, Error> {
        let Profile { config, mut health } = profile;
        let now = self.now();
        let schedule = self.retry_schedule(&config);
        let finish = Finish { verdict, attempt: None, schedule, jitter: self.sender.ambient.fraction(), now };

        let mut finished = Delivery::clone(row);
        let ending = self.finish_try(&mut finished, finish, &health);
        let swap = self.sender.store.swap(row, finished).await?;
        if let Swap::Written(finished) = &swap {
            if is_counted(ending) {
                self.note_written_failure(&mut health, FailedDelivery::new(finished, now, None)).await;
            }
            self.trace(format_args!("no request; {}", OutcomeOrNextAttempt(finished)));
            if finished.outcome() == Some(Outcome::Failed) {
                self.invocation.report.count(Metric::Failed);
            }
        }
        Ok(Next::LookAgain(swap.row(), Profile { config, health }))
    }

    /// The deletion's job erases the responses of earlier attempts.
    pub(super) async fn record_cancellation(&self, row: &Row<Delivery>, profile: Profile) -> Result<Next, Error> {
        let swap = self.sender.store.change(row, |delivery| _ = delivery.cancel(self.now())).await?;
        if let Swap::Written(cancelled) = &swap {
            self.trace(format_args!("no request; {}", OutcomeOrNextAttempt(cancelled)));
        }
        Ok(Next::LookAgain(swap.row(), profile))
    }

    pub(super) fn retry_schedule<'a>(&'a self, config: &'a Config) -> &'a RetrySchedule {
        let own = config.endpoint.as_ref().and_then(|endpoint| endpoint.retry_schedule.as_ref());
        own.unwrap_or(&self.sender.settings.retry_schedule)
    }

    /// Calls [`Delivery::finish`]. A retry that may not wait in the queue is parked at once, which saves a write.
    fn finish_try(&self, delivery: &mut Delivery, finish: Finish<'_>, health: &Health) -> Option<Ending> {
        let ending = delivery.finish(finish);
        let wakes_at = delivery.wakes_at().max(finish.now);
        if !delivery.is_over() && delivery.owed.is_empty() && !self.may_wait_in_queue(delivery, wakes_at, health) {
            delivery.park(wakes_at);
        }
        ending
    }

    /// Giving up would send the delivery again, so the write is tried for as long as the invocation lasts.
    async fn write_attempt_until_deadline(
        &self,
        claimed: &Row<Delivery>,
        attempt: &Attempt,
        change: impl Fn(&mut Delivery) -> bool,
    ) -> store::Result<Swap<Delivery>> {
        let mut failures = 0;
        loop {
            let written = self.write_attempt(claimed, attempt, &change).await;
            if written.is_ok() || self.now() + DEADLINE_MARGIN >= self.invocation.deadline {
                return written;
            }
            self.sender.ambient.back_off(failures).await;
            failures += 1;
        }
    }

    async fn write_attempt(
        &self,
        claimed: &Row<Delivery>,
        attempt: &Attempt,
        change: impl Fn(&mut Delivery) -> bool,
    ) -> store::Result<Swap<Delivery>> {
        let store = &self.sender.store;
        if !claimed.keeps_inline(attempt) {
            store.put_attempt(claimed, attempt).await?;
        }
        store.revise(claimed.clone(), change).await
    }

    fn report_attempt(&self, finished: &Delivery, attempt: &Attempt, now: Time) {
        let summary = attempt.summary;
        self.invocation.report.count(Metric::Attempts);
        self.invocation.report.sample(Metric::ResponseMs, summary.duration_ms.into());
        if summary.succeeded() {
            let published_at = finished.id.event().created_at();
            self.invocation.report.count(Metric::Succeeded);
            self.invocation.report.sample(Metric::DeliveryMs, now.millis().saturating_sub(published_at.millis()));
        } else if finished.outcome().is_some() {
            self.invocation.report.count(Metric::Failed);
        } else {
            self.invocation.report.count(Metric::Retries);
        }

        let next = OutcomeOrNextAttempt(finished);
        match summary.status {
            Some(status) if summary.succeeded() => self.trace(status),
            Some(status) => self.trace(format_args!("{status}; {next}")),
            None => self.trace(format_args!("{}; {next}", summary.error.map_or("", |error| error.code()))),
        }
    }
}

/// Whether a try ended its delivery in a failure that the breaker counts.
fn is_counted(ending: Option<Ending>) -> bool {
    ending.is_some_and(|ending| ending.counted)
}

/// Returns why an attempt failed, in the words of the endpoint's `last_error`.
fn last_error(verdict: &Verdict) -> Option<&str> {
    match verdict {
        Verdict::Retry { reason, .. } | Verdict::Refused { reason } => Some(reason),
        Verdict::Gone => Some("http_410"),
        Verdict::Succeeded | Verdict::Skipped | Verdict::Expired { .. } => None,
    }
}

/// The end of a log line about a try.
struct OutcomeOrNextAttempt<'a>(&'a Delivery);

impl fmt::Display for OutcomeOrNextAttempt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.outcome() {
            Some(Outcome::Succeeded) => f.write_str("succeeded"),
            Some(Outcome::Failed) => f.write_str("failed"),
            Some(Outcome::Skipped) => f.write_str("skipped"),
            Some(Outcome::Cancelled) => f.write_str("cancelled"),
            None => write!(f, "next at {}", self.0.next_attempt_at().unwrap_or_default()),
        }
    }
}
