//! Publishing as fast as a server takes it, or at a set rate.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};

use super::{
    sink::{Receiving, Sink},
    target::{Target, Tenant},
};
use crate::{
    payloads::{Kind, SEQUENCE},
    spread::millis,
};

const PUBLISHERS: usize = 64;
/// Payloads are made before the clock starts, and then used in turn.
const DISTINCT_PAYLOADS: u64 = 512;
/// A delivery that has not come this long after the one before is counted as lost.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

pub(crate) struct Payloads(Vec<String>);

impl Payloads {
    pub(crate) fn new(kind: Kind) -> Self {
        Self((0..DISTINCT_PAYLOADS).map(|seed| kind.tail(seed)).collect())
    }

    pub(crate) fn get(&self, number: usize) -> String {
        format!("{SEQUENCE}{number}{}", self.0[number % self.0.len()])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) events: usize,
    pub(crate) endpoints: usize,
    pub(crate) kind: Kind,
    pub(crate) receiver: Receiving,
}

pub(crate) struct Outcome {
    pub(crate) per_second: f64,
    /// For each delivery.
    pub(crate) server_cpu_ms: f64,
    pub(crate) stack_cpu_ms: f64,
    /// Lost, duplicated and unverified.
    pub(crate) faults: String,
}

/// Measures from its creation to the last delivery.
pub(crate) struct Stopwatch<'a> {
    target: &'a Target,
    started: Instant,
    cpu: (Duration, Duration),
}

impl<'a> Stopwatch<'a> {
    pub(crate) fn start(target: &'a Target) -> Self {
        Self { target, started: Instant::now(), cpu: target.cpu() }
    }

    pub(crate) async fn stop(&self, sink: &Sink, deliveries: usize) -> Outcome {
        sink.wait_for(deliveries, PATIENCE).await;
        // The last records are written after their deliveries arrive.
        tokio::time::sleep(Duration::from_millis(500)).await;
        let (tally, (server, stack)) = (sink.tally(), self.target.cpu());
        let last = tally.arrivals.values().max().copied().unwrap_or(self.started);
        let arrived = tally.arrivals.len() as f64;
        Outcome {
            per_second: arrived / (last - self.started).as_secs_f64(),
            server_cpu_ms: millis(server - self.cpu.0) / arrived,
            stack_cpu_ms: millis(stack.saturating_sub(self.cpu.1)) / arrived,
            faults: format!("{} / {} / {}", deliveries - tally.arrivals.len(), tally.duplicates, tally.unverified),
        }
    }
}

/// A new tenant's events, from 64 publishers at once.
pub(crate) async fn flood(target: &Target, work: Work) -> Result<Outcome> {
    let (sink, tenant, payloads) =
        (Sink::start(work.receiver).await?, target.tenant().await?, Payloads::new(work.kind));
    for endpoint in 0..work.endpoints {
        tenant.endpoint(&sink.url(endpoint)).await?;
    }
    let stopwatch = Stopwatch::start(target);
    let publishing = stream::iter(0..work.events).map(async |number| tenant.publish(&payloads.get(number)).await);
    publishing.buffer_unordered(PUBLISHERS).try_collect::<()>().await?;
    Ok(stopwatch.stop(&sink, work.events * work.endpoints).await)
}

/// Publishes those events in batches of 100.
pub(crate) async fn fill(tenant: &Tenant<'_>, numbers: Range<usize>, payloads: &Payloads) -> Result<()> {
    let batch = |first: usize| (first..numbers.end.min(first + 100)).map(|number| payloads.get(number));
    let publishing = stream::iter(numbers.clone().step_by(100)).map(|first| tenant.publish_batch(batch(first)));
    publishing.buffer_unordered(4).try_collect().await
}

/// Publishes on the clock, whether or not earlier events have been answered. Returns when each was sent.
pub(crate) async fn paced(
    tenant: &Tenant<'_>,
    per_second: u32,
    events: usize,
    payloads: &Payloads,
) -> Result<Vec<Instant>> {
    let (start, interval) = (tokio::time::Instant::now(), Duration::from_secs(1) / per_second);
    try_join_all((0..events).map(async |number| {
        tokio::time::sleep_until(start + interval * u32::try_from(number)?).await;
        let sent = Instant::now();
        tenant.publish(&payloads.get(number)).await.map(|()| sent)
    }))
    .await
}

/// From publishing to receipt at endpoint 0, for each event. One that never came took forever.
pub(crate) fn delays(sent: &[Instant], sink: &Sink) -> Vec<Duration> {
    let tally = sink.tally();
    let delay =
        |(number, sent): (usize, &Instant)| tally.arrivals.get(&(number, 0)).map_or(Duration::MAX, |at| *at - *sent);
    sent.iter().enumerate().map(delay).collect()
}
