//! What a healthy endpoint feels of its neighbours, with each queue capped at ten invocations.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{
    run::{self, PATIENCE, Payloads},
    sink::{Receiving, Sink},
    target::Target,
};
use crate::{
    payloads::KILOBYTE,
    spread::{heading, millis, percentile},
};

const CAPPED: &[&str] = &["--concurrency", "10"];
const PER_SECOND: usize = 100;
const HEALTHY: Duration = Duration::from_millis(100);
/// From here on, the slow endpoints are known.
const SETTLED_SECONDS: usize = 13;

pub async fn isolation(shrink: usize) -> Result<()> {
    let payloads = Payloads::new(KILOBYTE);
    let columns = [
        "Endpoints that take 10 s",
        "Last event over 100 ms was sent at, s",
        "p50 after 13 s, ms",
        "p99 after 13 s, ms",
    ];
    heading("A healthy endpoint at 100 events/s for 30 s", &columns);
    for slow in [1, 50] {
        let target = Target::outhook(CAPPED);
        let (sink, tenant) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
        tenant.endpoint(&sink.url(0)).await?;
        for _ in 0..slow {
            tenant.endpoint(&sink.slow_url()).await?;
        }
        let sent = run::paced(&tenant, PER_SECOND as u32, 30 * PER_SECOND, &payloads).await?;
        sink.wait_for(sent.len(), PATIENCE).await;
        let delays = run::delays(&sent, &sink);
        let last_late = delays.iter().rposition(|delay| *delay > HEALTHY).unwrap_or(0) as f64 / PER_SECOND as f64;
        let settled = &delays[SETTLED_SECONDS * PER_SECOND..];
        println!("| {slow} | {last_late:.1} | {:.1} | {:.1} |", percentile(settled, 50), percentile(settled, 99));
    }

    heading(
        "One tenant's single event beside another's backlog",
        &["Backlog's endpoint", "Waiting then", "Publish to receipt, ms"],
    );
    for is_slow in [false, true] {
        let (target, backlog) = (Target::outhook(CAPPED), 50_000 / shrink);
        let (busy_sink, busy) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
        let (sink, quiet) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
        quiet.endpoint(&sink.url(0)).await?;
        // A healthy endpoint keeps up with one publisher, so its backlog comes from a wide fan-out.
        let endpoints = if is_slow { 1 } else { 25 };
        for endpoint in 0..endpoints {
            busy.endpoint(&if is_slow { busy_sink.slow_url() } else { busy_sink.url(endpoint) }).await?;
        }
        let settled = tokio::time::sleep(Duration::from_secs(if is_slow { SETTLED_SECONDS as u64 } else { 0 }));
        run::fill(&busy, 0..backlog / endpoints, &payloads).await?;
        settled.await;
        let (sent, waiting) = (Instant::now(), backlog - busy_sink.tally().arrivals.len());
        quiet.publish(&payloads.get(0)).await?;
        sink.wait_for(1, PATIENCE).await;
        let kind = if is_slow { "Takes 10 s, and has for 13 s" } else { "25 healthy ones" };
        println!("| {kind} | {waiting} | {:.1} |", millis(run::delays(&[sent], &sink)[0]));
    }
    Ok(())
}
