//! What was seen at the seams during a run.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use host::database::{CONFIG, DELIVERIES, EVENTS};
use model::{Delivery, DeliveryId, DisabledReason, Endpoint, EndpointId, Event, EventId, Job, JobId, Outcome, Time};
use serde_json::Value;

use crate::{
    dead_letters::StruckReceives,
    mirror::{Key, number},
};

/// The attributes that are the partition key of a table or an index.
const PARTITION_KEYS: [&str; 5] = ["pk", "lp", "dp", "tp", "ep"];

#[derive(Default)]
pub struct Journal {
    pub trace: Option<Vec<String>>,
    /// How often each kind of fault struck, and each rare path was taken.
    pub seen: BTreeMap<&'static str, u64>,
    pub posts: Vec<Post>,
    /// The last version of each record that was ever stored.
    pub events: BTreeMap<EventId, Event>,
    pub deliveries: BTreeMap<DeliveryId, DeliveryHistory>,
    pub jobs: BTreeMap<JobId, Job>,
    pub healths: BTreeMap<EndpointId, HealthWrites>,
    /// Writes by table, key attribute and value.
    pub partition_writes: BTreeMap<String, usize>,
    pub calls: u64,
    pub polls: u64,
    pub most_in_flight: usize,
    pub unreadable_by_format_1: Vec<String>,
    /// The items that were rewritten without the extension that they had.
    pub(crate) dropped_extensions: Vec<Key>,
    pub(crate) invocations: u64,
    pub(crate) running: usize,
    /// The invocations that crashed, or ran out of time.
    pub(crate) cut_short: BTreeSet<u64>,
    /// The invocations in which a fault struck a call.
    pub(crate) struck: BTreeSet<u64>,
    pub(crate) struck_receives: StruckReceives,
}

#[derive(Debug, Clone)]
pub struct Post {
    pub delivery: DeliveryId,
    pub began: Time,
    /// When it was answered, timed out or cut off.
    pub ended: Time,
    /// What the receiver answers, whether or not the sender lives to see it.
    pub status: u16,
    pub(crate) host: String,
    pub(crate) body: Bytes,
    pub(crate) invocation: u64,
}

impl Post {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub struct DeliveryHistory {
    pub row: Delivery,
    /// How often a schedule of it ended `failed`.
    pub failures: usize,
    pub(crate) made_by_recovery: bool,
    pub(crate) was_in_backlog: bool,
    /// The first is from its creation, and each recovery that restarts it adds one.
    pub(crate) schedules: Vec<ScheduleRun>,
}

/// One pass of a delivery through its retry schedule.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScheduleRun {
    pub(crate) began: Time,
    pub(crate) ended: Time,
    /// When the recovery that started it was asked for.
    pub(crate) recovery: Option<Time>,
}

/// What was written about one endpoint.
#[derive(Default)]
pub struct HealthWrites {
    pub count: usize,
    pub most_failures: u64,
    pub longest_streak: u64,
    /// When Outhook itself switched it off.
    pub switch_offs: BTreeSet<Time>,
}

pub(crate) fn document(item: &Value) -> Vec<u8> {
    STANDARD.decode(item["d"]["B"].as_str().unwrap_or_default()).unwrap_or_default()
}

impl Journal {
    /// Gives the delivery, if the item is one.
    pub(crate) fn stored(&mut self, key: &Key, item: &Value, now: Time) -> Option<Delivery> {
        for name in PARTITION_KEYS {
            if let Some(partition) = item[name]["S"].as_str() {
                *self.partition_writes.entry(format!("{} {name} {partition}", key.table)).or_default() += 1;
            }
        }
        let document = document(item);
        match key.table.as_str() {
            EVENTS => {
                let event: Event = model::codec::decode(&document).ok()?;
                self.events.insert(event.id, event);
            }
            DELIVERIES if key.pk.contains("#job#") => {
                let job: Job = model::codec::decode(&document).ok()?;
                self.jobs.insert(job.id, job);
            }
            DELIVERIES => {
                let row: Delivery = model::codec::decode(&document).ok()?;
                self.changed(&row, now);
                let is_in_backlog = item["dp"]["S"].as_str().is_some_and(|partition| partition.ends_with("#b"));
                self.deliveries.get_mut(&row.id)?.was_in_backlog |= is_in_backlog;
                return Some(row);
            }
            CONFIG if key.sk.starts_with("E#") => {
                let endpoint: Endpoint = model::codec::decode(&document).ok()?;
                let off = endpoint.disabled().filter(|(reason, _)| *reason != DisabledReason::Manual);
                self.healths.entry(endpoint.id).or_default().switch_offs.extend(off.map(|(_, since)| since));
            }
            _ => {}
        }
        None
    }

    pub(crate) fn updated(&mut self, key: &Key, item: &Value) {
        let Some(endpoint) = key.pk.rsplit('#').next().and_then(EndpointId::from_bare) else { return };
        let health = self.healths.entry(endpoint).or_default();
        health.count += 1;
        health.most_failures = health.most_failures.max(number(&item["failures"]).unwrap_or(0));
        health.longest_streak = health.longest_streak.max(number(&item["streak"]).unwrap_or(0));
    }

    fn changed(&mut self, row: &Delivery, now: Time) {
        let made_by_recovery = row.recovery.is_some();
        let new = || DeliveryHistory {
            row: row.clone(),
            failures: 0,
            made_by_recovery,
            was_in_backlog: false,
            schedules: Vec::new(),
        };
        let history = self.deliveries.entry(row.id).or_insert_with(new);
        if history.schedules.len() <= row.recoveries() as usize {
            history.schedules.push(ScheduleRun { began: now, ended: Time::MAX, recovery: row.recovery });
        }
        if let Some(run) = history.schedules.last_mut().filter(|_| row.ending.is_some()) {
            run.ended = run.ended.min(now);
        }
        let has_failed = row.ending.is_some_and(|ending| ending.outcome == Outcome::Failed);
        history.failures += usize::from(has_failed && history.row.ending.is_none());
        history.row = row.clone();
    }

    /// The payloads of Outhook's own events of one type.
    pub fn own_events(&self, event_type: &str) -> Vec<Value> {
        let events = self.events.values().filter(|event| event.event_type.as_str() == event_type);
        let payloads = events.filter_map(|event| event.inline.as_ref()?.unpack(event.size).ok());
        payloads.map(|payload| crate::dynamo::parse(payload.bytes())).collect()
    }

    pub fn rows_of(&self, endpoint: EndpointId) -> impl Iterator<Item = &Delivery> {
        self.deliveries.values().map(|history| &history.row).filter(move |row| row.id.endpoint() == endpoint)
    }

    pub fn posts_to(&self, endpoint: EndpointId) -> impl Iterator<Item = &Post> {
        self.posts.iter().filter(move |post| post.delivery.endpoint() == endpoint)
    }
}
