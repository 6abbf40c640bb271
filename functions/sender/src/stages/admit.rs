//! Stage 1 decides whether a delivery that is ready may be sent now.

use std::time::Duration;

use model::{Delivery, Flow, Hold, Time, Verdict};
use queue::Lane;
use routing::Precedence;
use store::Row;

use super::{NotSent, Stop};
use crate::{Error, order::WAIT_FOR_REPLACEMENT, profiles::Profile, slots, task::Task};

/// An invocation keeps this much time for recording an attempt, after the attempt's own timeout.
const RECORDING_TIME: Duration = Duration::from_secs(6);
/// An endpoint that seems to be down is judged by a profile that is no older than this.
const DOWN_PROFILE_AGE: Duration = Duration::from_secs(1);

/// A backlog's release that finds no slot comes again after a wait, until it has tried this often.
const TRIES_FOR_A_SLOT: u32 = 3;
const WAIT_FOR_A_SLOT: Duration = Duration::from_secs(1);

/// A delivery that may be sent, with the profile that all later stages use.
pub(super) struct Admitted<'a> {
    pub(super) row: &'a Row<Delivery>,
    pub(super) profile: Profile,
    /// Its slot of the rate limit, if the endpoint has one.
    pub(super) not_before: Option<Time>,
}

/// What the checks of this stage decided.
enum Admission {
    Send { not_before: Option<Time> },
    NotNow(NotSent),
}

impl Task<'_> {
    pub(super) async fn admit<'a>(&self, row: &'a Row<Delivery>, profile: Profile) -> Result<Admitted<'a>, Stop> {
        let now = self.now();
        let time_needed = slots::LONGEST_WAIT + self.sender.settings.timeout + RECORDING_TIME;
        if now + time_needed > self.invocation.deadline {
            return Err(Stop::not_sent(NotSent::Wait(now), profile));
        }
        if self.is_event_deleted(&profile, row).await? {
            return Err(Stop::not_sent(NotSent::Cancel, profile));
        }
        let mut profile = match profile.flow(now) {
            // Skipping is final, so it is never decided from the cache.
            Flow::Closed => self.current_profile().await?,
            Flow::Down { .. } => self.profile_within(DOWN_PROFILE_AGE).await?,
            Flow::Open { .. } | Flow::Pulled => profile,
        };
        let is_plain = profile.flow(now) == Flow::Open { rate_limit: None } && profile.health.slow_at.is_none();
        if is_plain && !row.holds_up_its_key() {
            return Ok(Admitted { row, profile, not_before: None });
        }
        match Box::pin(self.check(row, &mut profile)).await? {
            Admission::Send { not_before } => Ok(Admitted { row, profile, not_before }),
            Admission::NotNow(reason) => Err(Stop::not_sent(reason, profile)),
        }
    }

    pub(super) async fn is_event_deleted(&self, profile: &Profile, delivery: &Delivery) -> Result<bool, Error> {
        if !profile.config.tenant.may_have_deleted(delivery.id.event()) {
            return Ok(false);
        }
        let event = Box::pin(self.sender.store.event(&delivery.tenant, delivery.id.event())).await?;
        Ok(event.is_some_and(|event| event.is_deleted()))
    }

    /// The move to the slow queue comes after the checks that only need the profile. So a delivery is not moved there
    /// just to rest, and one that is moved has taken no probe or slot.
    async fn check(&self, row: &Delivery, profile: &mut Profile) -> Result<Admission, Error> {
        let config = profile.config.clone();
        let Some(endpoint) = config.open_endpoint() else {
            return Ok(Admission::NotNow(NotSent::Finish(Verdict::Skipped)));
        };
        let now = self.now();
        let held = |hold| {
            let verdict = row.verdict_after_hold(hold, now);
            Ok(Admission::NotNow(verdict.map_or(NotSent::Rest(hold.resting()), NotSent::Finish)))
        };
        let was_asked_for = row.is_test || row.is_resend(now);

        if let Some(key) = row.ordered_by().filter(|_| endpoint.is_ordered() && !was_asked_for) {
            match self.sender.router.become_head(&config.tenant, endpoint, row, &key).await? {
                Precedence::IsHead => {}
                Precedence::MustWait => return held(Hold::Order),
                Precedence::AwaitsReplacement if now < row.last_chance() => {
                    return Ok(Admission::NotNow(NotSent::Wait(now + WAIT_FOR_REPLACEMENT)));
                }
                Precedence::AwaitsReplacement => return held(Hold::Order),
                Precedence::Unknown => return Ok(Admission::NotNow(NotSent::AskAgain)),
            }
        }
        let outage = match profile.flow(now) {
            Flow::Pulled => return held(Hold::Pull),
            Flow::Down { since } if !was_asked_for => {
                Some(Hold::Down { since, schedule: self.retry_schedule(&config) })
            }
            _ => None,
        };
        let goes_to_back = profile.health.has_busy_backlog(now) && !self.wake.is_release() && !was_asked_for;
        let is_probe_due = profile.health.next_probe.is_none_or(|next| next <= now);
        if let Some(hold) = outage.filter(|_| goes_to_back || !is_probe_due) {
            return held(hold);
        }
        let rate_limit = config.tenant.rate_limit_of(endpoint);
        if rate_limit.is_some() && goes_to_back {
            return held(Hold::RateLimit);
        }

        if self.message.lane == Lane::Main && profile.health.belongs_in_slow_queue(now) {
            return Ok(Admission::NotNow(NotSent::MoveToSlowQueue));
        }
        if let Some(hold) = outage
            && !self.take_probe(profile).await?
        {
            return held(hold);
        }
        let Some(per_second) = rate_limit else { return Ok(Admission::Send { not_before: None }) };
        match self.take_slot(per_second, was_asked_for).await? {
            Some(slot) => Ok(Admission::Send { not_before: Some(slot) }),
            // The backlog would take several seconds to notice that its release has found no slot.
            None if self.wake.is_release() && self.message.receives < TRIES_FOR_A_SLOT && now < row.last_chance() => {
                Ok(Admission::NotNow(NotSent::Wait(self.now() + WAIT_FOR_A_SLOT)))
            }
            None => held(Hold::RateLimit),
        }
    }

    /// An endpoint that is down gets one delivery at a time, as a probe. Returns whether this one is the probe.
    async fn take_probe(&self, profile: &mut Profile) -> Result<bool, Error> {
        let now = self.now();
        let next_probe = now + profile.health.probe_interval(self.sender.settings.timeout);
        let taken = self.health_item().take_probe(now, next_probe).await?;
        let is_probe = taken.is_some();
        self.remember_health(&mut profile.health, taken).await;
        Ok(is_probe)
    }
}
