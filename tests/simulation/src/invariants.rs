//! What must hold once a run has settled, judged from what users asked for and what the seams saw.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use model::{DeliveryId, EndpointId, EventId, Health, Outcome, Time};

use crate::{
    Journal, Post, World,
    dynamo::parse,
    journal::DeliveryHistory,
    order, pull,
    tenant::{Accepted, Asked, INBOUND_TYPE, Subscriber},
};

/// Failed attempts in a row from which deliveries may be held back.
const DOWN_STREAK: u64 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Settles,
    NothingLost,
    NothingStray,
    OneEventPerKey,
    NoOverlap,
    InOrder,
    PulledSafely,
    NoUnexplainedRepeat,
    TrueOutcome,
    NoBlameForOurFaults,
    NoticesOnce,
    RepliesOnce,
    NoDeadLetters,
    HealthyWritesNothing,
    Erased,
    ReadableByFormat1,
    ExtensionsKept,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    pub detail: String,
}

struct Audit<'a> {
    asked: &'a Asked,
    journal: &'a Journal,
    posts: BTreeMap<DeliveryId, Vec<&'a Post>>,
    found: Vec<Violation>,
}

macro_rules! require {
    ($audit:expr, $rule:ident, $holds:expr, $($detail:tt)+) => {
        if !$holds {
            $audit.found.push(Violation { rule: Rule::$rule, detail: format!($($detail)+) });
        }
    };
}

impl World {
    pub fn violations(&self) -> Vec<Violation> {
        let (asked, journal) = (self.asked.borrow(), self.cloud.journal.lock());
        let mut audit = Audit { asked: &asked, journal: &journal, posts: BTreeMap::new(), found: Vec::new() };
        journal.posts.iter().for_each(|post| audit.posts.entry(post.delivery).or_default().push(post));
        audit.events();
        asked.endpoints.iter().for_each(|(id, endpoint)| audit.endpoint(*id, endpoint));
        journal.deliveries.values().for_each(|history| audit.delivery(history));
        audit.notices();
        audit.replies();
        let breaches = order::breaches(&asked, &journal);
        audit.found.extend(breaches.into_iter().map(|detail| Violation { rule: Rule::InOrder, detail }));
        let breaches = pull::breaches(&asked, &journal);
        audit.found.extend(breaches.into_iter().map(|detail| Violation { rule: Rule::PulledSafely, detail }));
        let dead = self.cloud.dead_letters();
        let explained = journal.struck_receives.messages_struck_every_time();
        require!(audit, NoDeadLetters, dead <= explained, "{dead}, of which faults explain {explained}");
        for tenant in &asked.erased {
            let is_theirs = |key: &str| key.split(['#', '/']).next() == Some(tenant);
            for key in self.cloud.mirror.lock().items.keys().filter(|key| is_theirs(&key.pk)) {
                require!(audit, Erased, key.sk == "T" || key.pk.contains("#job#"), "{key:?} is left");
            }
            for key in self.cloud.payloads() {
                require!(audit, Erased, !is_theirs(&key), "the payload {key} is left");
            }
        }
        let unreadable = &journal.unreadable_by_format_1;
        require!(
            audit,
            ReadableByFormat1,
            unreadable.is_empty() || asked.has_opted_in,
            "a rollback could not read {unreadable:?}"
        );
        for key in &journal.dropped_extensions {
            // An erasure clears its tenant's record, and leaves only the ids in that tenant's audit entries.
            let is_erased_tenant = key.sk == "T" && asked.erased.contains(&key.pk);
            let is_erased_entry = key.pk.starts_with("#audit#") && !asked.erased.is_empty();
            require!(audit, ExtensionsKept, is_erased_tenant || is_erased_entry, "{key:?} lost one");
        }
        audit.found
    }
}

impl Accepted {
    pub(crate) fn is_in(&self, body: &[u8]) -> bool {
        if self.event_type != INBOUND_TYPE {
            return body == self.payload.as_bytes();
        }
        let fetched = parse(body);
        fetched["event"] == parse(self.payload.as_bytes()) && fetched["current"].is_object()
    }
}

impl Subscriber {
    /// Whether it took that type during those calls; `None` if that was being changed.
    fn took(&self, event_type: &str, calls: RangeInclusive<Time>) -> Option<bool> {
        match &self.narrowed {
            Some((only, change)) if *only != event_type && calls.end() > change.start() => {
                (calls.start() >= change.end()).then_some(false)
            }
            _ => Some(true),
        }
    }
}

impl Audit<'_> {
    fn events(&mut self) {
        let mut keys = BTreeSet::new();
        for (id, event) in &self.asked.events {
            require!(self, NothingLost, self.journal.events.contains_key(id), "{id} got 202 and was never stored");
            let is_first = keys.insert((&event.tenant, &event.key)) || self.asked.erased.contains(&event.tenant);
            require!(self, OneEventPerKey, is_first, "the key {} gave a second event, {id}", event.key);
        }
    }

    /// The times at which an endpoint may have been off, by its owner's doing or Outhook's.
    fn pauses(&self, id: EndpointId, endpoint: &Subscriber) -> Vec<RangeInclusive<Time>> {
        let switch_offs = self.journal.healths.get(&id).into_iter().flat_map(|health| &health.switch_offs);
        let until_activated = |since: &Time| {
            let activation = endpoint.activations.iter().find(|call| call.start() > since);
            *since..=activation.map_or(Time::MAX, |call| *call.end())
        };
        switch_offs.map(until_activated).chain(endpoint.pauses.iter().cloned()).collect()
    }

    fn endpoint(&mut self, id: EndpointId, endpoint: &Subscriber) {
        let (asked, journal, pauses) = (self.asked, self.journal, self.pauses(id, endpoint));
        if endpoint.is_deleted || asked.erased.contains(&endpoint.tenant) {
            return;
        }
        for (event_id, event) in asked.events.iter().filter(|(_, event)| event.tenant == endpoint.tenant) {
            self.pair(*event_id, event, id, endpoint, &pauses);
        }
        let health = &journal.healths[&id];
        let histories = journal.events.keys().filter_map(|event| journal.deliveries.get(&DeliveryId::new(*event, id)));
        let posts: Vec<_> = histories.clone().filter_map(|history| self.posts.get(&history.row.id)).flatten().collect();
        let has_failed = posts.iter().any(|post| !post.succeeded());
        let is_quick = posts.iter().all(|post| post.ended.since(post.began) < Health::SLOW);
        let is_blamed = health.longest_streak > 0 || health.most_failures > 0 || !health.switch_offs.is_empty();
        require!(self, NoBlameForOurFaults, has_failed || !is_blamed, "{id} never failed, and is counted as failing");
        // An attempt is counted before it is recorded, and one that a crash repeats may go better.
        let is_at_fault = |history: &&DeliveryHistory| {
            history.failures > 0
                || self.posts.get(&history.row.id).is_some_and(|all| all.iter().any(|it| !it.succeeded()))
        };
        let at_fault: u64 = histories.filter(is_at_fault).map(|history| 1 + u64::from(history.row.recoveries())).sum();
        let counted = health.most_failures;
        require!(self, NoBlameForOurFaults, counted <= at_fault, "{id} failed {at_fault} and is counted {counted}");
        let is_untouched = pauses.is_empty() && endpoint.activations.is_empty() && !endpoint.is_limited;
        // A request that waits for our resolver looks slow until it has failed.
        let is_quick = is_quick && !journal.seen.contains_key("resolver silent");
        // A delivery that waits for its ordering key or a consumer tells the other senders that its backlog has a job.
        let may_have_waited = journal.rows_of(id).any(|row| row.ordered_by().is_some() || row.is_pull());
        let is_healthy = is_untouched && !may_have_waited && is_quick && !has_failed && endpoint.tenant != "_operator";
        require!(self, HealthyWritesNothing, !is_healthy || health.count == 0, "{id} was written to");
    }

    fn pair(
        &mut self,
        event_id: EventId,
        event: &Accepted,
        endpoint_id: EndpointId,
        endpoint: &Subscriber,
        pauses: &[RangeInclusive<Time>],
    ) {
        let (id, published) = (DeliveryId::new(event_id, endpoint_id), event.began);
        let row = self.journal.deliveries.get(&id).map(|it| &it.row);
        let took = endpoint.took(event.event_type, event.began..=event.at);
        require!(self, NothingStray, row.is_none() || took != Some(false), "{id} is of a type that it does not take");
        let existed = published >= endpoint.created;
        let was_on = !pauses.iter().any(|pause| *pause.start() <= event.at && published <= *pause.end());
        require!(self, NothingLost, row.is_some() || !(existed && was_on && took == Some(true)), "{id} was never made");
        let stayed_on = |since: Time| pauses.iter().all(|pause| *pause.end() < since);
        let is_recovered = endpoint.recovered.is_some_and(|asked| event.at < asked && stayed_on(asked))
            && endpoint.took(event.event_type, Time::MAX..=Time::MAX) == Some(true);
        let is_skipped = row.is_some_and(|row| row.outcome() == Some(Outcome::Skipped));
        let is_missing = existed && (row.is_none() || is_skipped);
        require!(self, NothingLost, !(is_recovered && is_missing), "a recovery left out {id}");
        require!(
            self,
            NothingLost,
            !(is_skipped && stayed_on(published)),
            "{id} was skipped while its endpoint was on"
        );
        let (resends, _) = self.asked.resends.get(&id).copied().unwrap_or_default();
        let posts = self.posts.get(&id).map_or(0, Vec::len);
        // A resend goes ahead of a try that is held, and that try is dropped if the resend succeeds.
        let was_held = self.journal.healths[&endpoint_id].longest_streak >= DOWN_STREAK
            || self.journal.deliveries.get(&id).is_some_and(|it| it.was_in_backlog);
        let is_enough =
            resends == 0 || endpoint.is_pull || !pauses.is_empty() || posts + usize::from(was_held) > resends;
        require!(self, NothingLost, is_enough, "{id} had {resends} resends and {posts} requests");
    }

    fn delivery(&mut self, history: &DeliveryHistory) {
        let (row, id, journal) = (&history.row, history.row.id, self.journal);
        let (posts, endpoint) =
            (self.posts.get(&id).cloned().unwrap_or_default(), &self.asked.endpoints[&id.endpoint()]);
        let is_erased = self.asked.erased.contains(&endpoint.tenant);
        require!(self, NothingLost, row.is_over() || is_erased, "{id} is left {:?}, owing {:?}", row.state(), row.owed);
        if endpoint.is_pull {
            require!(self, NothingStray, posts.is_empty(), "{id} was sent, although it is to be pulled");
            return;
        }
        let event = self.asked.events.get(&id.event());
        let is_right = |post: &&Post| {
            post.host == endpoint.host && post.body == posts[0].body && event.is_none_or(|it| it.is_in(&post.body))
        };
        let is_own = journal.events[&id.event()].tenant.as_str() == endpoint.tenant;
        require!(self, NothingStray, is_own && posts.iter().all(is_right), "{id} went astray, or was changed");
        let is_serial = posts.windows(2).all(|pair| pair[0].ended <= pair[1].began);
        require!(self, NoOverlap, is_serial, "two requests of {id} overlap");

        let is_recorded = |post: &&&Post| !journal.cut_short.contains(&post.invocation);
        let recorded: Vec<_> = posts.iter().filter(is_recorded).collect();
        let repeats = recorded.iter().skip_while(|post| !post.succeeded()).skip(1).count();
        let (_, resends) = self.asked.resends.get(&id).copied().unwrap_or_default();
        require!(self, NoUnexplainedRepeat, repeats <= resends, "{id}: {repeats} after a success, {resends} resends");
        let recoveries = row.recoveries() as usize + usize::from(history.made_by_recovery);
        require!(self, NoUnexplainedRepeat, recoveries <= endpoint.recoveries, "{id} was recovered {recoveries} times");
        let most = (1 + endpoint.retries) * (1 + row.recoveries() as usize) + resends;
        require!(self, NoUnexplainedRepeat, recorded.len() <= most, "{id} had more requests than its schedule");

        let has_arrived = posts.iter().any(|post| post.succeeded());
        require!(self, TrueOutcome, has_arrived || !row.has_succeeded(), "{id} succeeded without a 2xx");
        let must_succeed = recorded.iter().any(|post| post.succeeded()) && !is_erased;
        require!(self, TrueOutcome, row.has_succeeded() || !must_succeed, "{id} got a 2xx and is {:?}", row.outcome());
        let was_refused = posts.iter().any(|post| (300..500).contains(&post.status) && post.status != 429);
        let was_held = journal.healths[&id.endpoint()].longest_streak >= DOWN_STREAK;
        let has_run_out = row.ending.is_some_and(|ending| ending.counted) && !was_refused && !was_held;
        let tried = posts.len();
        require!(self, NoBlameForOurFaults, !has_run_out || tried > endpoint.retries, "{id} failed after {tried}");
    }

    fn replies(&mut self) {
        let replies = self.journal.own_events("outhook.reply");
        for (id, history) in &self.journal.deliveries {
            let endpoint = &self.asked.endpoints[&id.endpoint()];
            let (event, bot) = (id.event().to_string(), id.endpoint().to_string());
            let sent = replies.iter().filter(|reply| reply["event_id"] == event && reply["endpoint_id"] == bot).count();
            let owed = usize::from(endpoint.is_bot && history.row.has_succeeded());
            require!(self, RepliesOnce, sent == owed || self.asked.erased.contains(&endpoint.tenant), "{id}: {sent}");
        }
    }

    fn notices(&mut self) {
        let tally = |event_type, field| {
            let mut counts = BTreeMap::<String, usize>::new();
            for notice in self.journal.own_events(event_type) {
                *counts.entry(notice[field].as_str().unwrap_or_default().into()).or_default() += 1;
            }
            move |id: &dyn ToString| counts.get(&id.to_string()).copied().unwrap_or(0)
        };
        let failed = tally("outhook.delivery.failed", "delivery_id");
        let disabled = tally("outhook.endpoint.disabled", "endpoint_id");
        for (id, history) in &self.journal.deliveries {
            let (sent, owed) = (failed(id), if history.row.tenant.is_operator() { 0 } else { history.failures });
            let is_erased = self.asked.erased.contains(history.row.tenant.as_str());
            require!(self, NoticesOnce, sent == owed || (is_erased && sent < owed), "{id}: {sent} for {owed} failures");
        }
        for (id, endpoint) in self.asked.endpoints.iter().filter(|(_, endpoint)| endpoint.tenant != "_operator") {
            let (sent, owed) = (disabled(id), self.journal.healths[id].switch_offs.len());
            let is_erased = self.asked.erased.contains(&endpoint.tenant);
            require!(
                self,
                NoticesOnce,
                sent == owed || (is_erased && sent < owed),
                "{id}: {sent} for {owed} switch-offs"
            );
        }
    }
}
