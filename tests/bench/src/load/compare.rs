//! The same work for Outhook and, where one is running, for Svix.

use anyhow::Result;

use super::{
    run::{self, PATIENCE, Payloads, Work},
    sink::{Receiving, Sink},
    target::{Svix, Target},
};
use crate::{
    payloads::KILOBYTE,
    spread::{heading, percentile},
};

fn targets(svix: Option<&Svix>) -> Result<Vec<Target>> {
    std::iter::once(Ok(Target::outhook(&[]))).chain(svix.map(Target::svix)).collect()
}

pub async fn throughput(svix: Option<&Svix>, shrink: usize) -> Result<()> {
    let columns = [
        "Server",
        "Endpoints",
        "Receiver",
        "Deliveries/s",
        "CPU ms, whole stack",
        "CPU ms, server alone",
        "Peak MiB",
        "Lost / duplicated / unverified",
    ];
    heading("Throughput, and CPU for each delivery", &columns);
    let cases = [
        (30_000, 1, Receiving::AtOnce),
        (6_000, 10, Receiving::AtOnce),
        (30_000, 1, Receiving::Realistically),
        (6_000, 10, Receiving::Realistically),
    ];
    for (events, endpoints, receiver) in cases {
        let events = events / shrink;
        for target in targets(svix)? {
            let work = Work { events, endpoints, kind: KILOBYTE, receiver };
            run::flood(&target, Work { events: events / 20, ..work }).await?;
            let it = run::flood(&target, work).await?;
            let (name, peak) = (target.name(), target.peak_mebibytes());
            let cpu = format!("{:.3} | {:.3}", it.stack_cpu_ms, it.server_cpu_ms);
            println!(
                "| {name} | {endpoints} | {receiver:?} | {:.0} | {cpu} | {peak:.0} | {} |",
                it.per_second, it.faults
            );
        }
    }
    Ok(())
}

pub async fn latency(svix: Option<&Svix>, shrink: usize) -> Result<()> {
    heading("Publish to receipt at 50 events/s", &["Server", "p50 ms", "p99 ms"]);
    for target in targets(svix)? {
        let (sink, tenant) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
        tenant.endpoint(&sink.url(0)).await?;
        let sent = run::paced(&tenant, 50, 1000 / shrink, &Payloads::new(KILOBYTE)).await?;
        sink.wait_for(sent.len(), PATIENCE).await;
        let delays = run::delays(&sent, &sink);
        println!("| {} | {:.1} | {:.1} |", target.name(), percentile(&delays, 50), percentile(&delays, 99));
    }
    Ok(())
}
