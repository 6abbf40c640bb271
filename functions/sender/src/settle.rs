//! Doing what a finished try left owed on the row.
//!
//! Each debt stays on the row until it is done, so a crash loses none. Doing one twice is harmless.

use model::{
    Actor, AuditEntry, AuditId, Delivery, DisabledReason, Draft, Health, Job, JobId, Notice, Owed, Reply, Tenant, Time,
    Work,
};
use store::{Decision, FailedDelivery, Row, Scope, Span, Write};
use telemetry::Metric;

use crate::{
    Error,
    profiles::Profile,
    task::{Next, Task},
};

/// This many of an endpoint's latest deliveries are searched for a success before it is switched off.
const RECENT_DELIVERIES: usize = 100;

impl Task<'_> {
    pub(crate) async fn settle(&self, row: Row<Delivery>, mut profile: Profile) -> Result<Next, Error> {
        let owed = row.owed.clone();
        for debt in &owed {
            match debt {
                Owed::SwitchOff { at } => profile = self.switch_off(DisabledReason::Gone, *at, profile).await?,
                Owed::BreakerCheck { at } => profile = self.check_breaker(&row, *at).await?,
                Owed::FailureNotice { at, reason } => {
                    let notice = Notice::DeliveryFailed { delivery: row.id, reason };
                    self.publish(notice.draft(&row.tenant, *at)).await?;
                }
                Owed::Reply(reply) => self.publish_reply(&row, reply).await?,
                // A task that finds its delivery ended wakes the next of its key. The debt only had to bring one here.
                Owed::NextOfKey => {}
            }
        }
        let now = self.now();
        let mark_settled = |delivery: &mut Delivery| {
            delivery.settle(&owed, now);
            true
        };
        let settled = self.sender.store.revise(row, mark_settled).await?;
        Ok(Next::LookAgain(settled.row(), profile))
    }

    /// Switches the endpoint off if it has failed too often and for too long. Returns its latest profile.
    async fn check_breaker(&self, delivery: &Delivery, failed_at: Time) -> Result<Profile, Error> {
        let breaker = self.sender.settings.breaker;
        let mut profile = self.current_profile().await?;
        self.count_failure_if_missing(delivery, failed_at, &mut profile.health).await?;
        if !breaker.trips(&profile.health, self.now()) || profile.config.open_endpoint().is_none() {
            return Ok(profile);
        }

        // A sender whose cache shows no failures resets nothing when it succeeds, so the count may be too high.
        let recent = self.recent_deliveries().await?;
        if let Some((failures, since)) = profile.health.recount(&recent) {
            let written = self.health_item().recounted(&profile.health, failures, since).await?;
            let still_trips = written.as_ref().is_some_and(|health| breaker.trips(health, self.now()));
            self.remember_health(&mut profile.health, written).await;
            if !still_trips {
                return Ok(profile);
            }
        }
        self.switch_off(DisabledReason::Failing, failed_at, profile).await
    }

    /// The failure is missing from `health` if a fault of ours kept the record stage from counting it.
    async fn count_failure_if_missing(&self, delivery: &Delivery, at: Time, health: &mut Health) -> Result<(), Error> {
        let failure = FailedDelivery::new(delivery, at, None);
        // If a recovery has restarted the delivery since, the tag belongs to its next failure.
        let is_this_failure = delivery.ending.is_some_and(|ending| ending.counted && ending.at == at);
        if is_this_failure && health.has_room_for(failure.tag) {
            let written = self.health_item().count_late(failure).await?;
            self.remember_health(health, written).await;
        }
        Ok(())
    }

    async fn recent_deliveries(&self) -> Result<Vec<Delivery>, Error> {
        let span = Span::newest(None, RECENT_DELIVERIES);
        let page = self.sender.store.history(&self.wake.tenant, self.wake.id.endpoint(), Scope::All, span).await?;
        Ok(page.items.into_iter().map(Row::into_record).collect())
    }

    /// Switches the endpoint off because of a failure at `failed_at`. Returns its latest profile.
    async fn switch_off(&self, reason: DisabledReason, failed_at: Time, profile: Profile) -> Result<Profile, Error> {
        let decide = |tenant| self.decide_switch_off(tenant, reason, failed_at);
        let Some(notice_job) = self.sender.store.edit(&self.wake.tenant, decide).await? else { return Ok(profile) };
        self.invocation.report.count(Metric::SwitchOffs);
        self.trace(format_args!("switched off: {}", reason.code()));
        let profile = self.current_profile().await?;
        // The janitor runs the job at its next tick. Doing the job's one step here spares the operator that wait.
        if let Some(notice) = notice_job.notice() {
            self.publish(notice).await?;
        }
        Ok(profile)
    }

    /// The outcome is the job that tells the operator. It is `None` if the endpoint is deleted, is off already, or was
    /// switched on again after the failure.
    ///
    /// The job is stored in the same transaction as the switch-off, so that every switch-off has its notice.
    async fn decide_switch_off(
        &self,
        tenant: Tenant,
        reason: DisabledReason,
        failed_at: Time,
    ) -> Result<Decision<Option<Job>>, Error> {
        let stored = self.sender.store.endpoint(&tenant.id, self.wake.id.endpoint()).await?;
        let mut endpoint = match stored.filter(|_| tenant.is_active()) {
            Some(endpoint) if endpoint.is_active() && !endpoint.was_activated_after(failed_at) => endpoint,
            _ => return Ok(Decision::Keep { outcome: None }),
        };
        let at = self.now().max(failed_at);
        endpoint.switch_off(reason, at);

        let job_id = JobId::random(self.sender.ambient.bytes());
        let work = Work::DisabledNotice { endpoint: endpoint.id, reason, at };
        let mut notice_job = Job::new(tenant.id.clone(), job_id, work, at, self.sender.settings.retention);
        notice_job.park(at);

        let audit_id = AuditId::new(at, self.sender.ambient.bytes());
        let entry =
            AuditEntry::new(audit_id, Actor::OUTHOOK, "endpoint.switched_off", Some(tenant.id.clone()), endpoint.id);
        let writes = vec![Write::Endpoint(endpoint), Write::Job(notice_job.clone()), Write::Audit(entry)];
        Ok(Decision::Commit { tenant, writes, outcome: Some(notice_job) })
    }

    async fn publish_reply(&self, delivery: &Delivery, reply: &Reply) -> Result<(), Error> {
        // The tenant is read again, because an erasure that began during the attempt would miss this event.
        if self.sender.store.tenant(&delivery.tenant).await?.is_active() {
            self.publish(reply.draft(delivery)).await?;
        }
        Ok(())
    }

    /// The draft's hash is derived from its cause, so publishing it a second time stores nothing.
    async fn publish(&self, draft: Draft) -> Result<(), Error> {
        let event_type = draft.event_type.clone();
        let published = self.sender.store.publish(&draft.dated(self.now(), self.sender.settings.retention)).await?;
        self.trace(format_args!("caused {event_type} {}", published.id()));
        Ok(())
    }
}
