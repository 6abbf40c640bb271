//! Each kind of work at two sizes, ten times apart. CPU for each delivery should not grow with the count.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    run::{self, Outcome, Payloads, Stopwatch, Work},
    sink::{Receiving, Sink},
    target::{EVENT_TYPE, Target},
};
use crate::{
    payloads::{KILOBYTE, Kind},
    spread::heading,
};

pub async fn sizes(shrink: usize) -> Result<()> {
    heading(
        "Other work",
        &["Work", "Deliveries", "Deliveries/s", "CPU ms for each", "Peak MiB", "Lost / duplicated / unverified"],
    );
    let usual = Work { events: 20_000 / shrink, endpoints: 1, kind: KILOBYTE, receiver: Receiving::AtOnce };
    for (name, work) in [
        ("HTTPS", Work { receiver: Receiving::OverHttps, ..usual }),
        ("100 KB payloads", Work { events: 2000 / shrink, kind: Kind::Order(100_000), ..usual }),
        ("1 MB payloads", Work { events: 200 / shrink, kind: Kind::Order(1_000_000), ..usual }),
        ("1,000 endpoints an event", Work { events: 30, endpoints: 1000 / shrink, ..usual }),
        ("10,000 endpoints an event", Work { events: 3, endpoints: 10_000 / shrink, ..usual }),
    ] {
        let target = Target::outhook(&[]);
        print(name, work.events * work.endpoints, &run::flood(&target, work).await?, &target);
    }
    for events in [10_000 / shrink, 100_000 / shrink] {
        let target = Target::outhook(&[]);
        print("`outhook send`", events, &send(&target, events).await?, &target);
    }
    for events in [10_000 / shrink, 100_000 / shrink] {
        let target = Target::outhook(&[]);
        print("Recovery", events, &recover(&target, events).await?, &target);
    }
    Ok(())
}

/// The command publishes in batches.
async fn send(target: &Target, events: usize) -> Result<Outcome> {
    let (sink, tenant, payloads) =
        (Sink::start(Receiving::AtOnce).await?, target.tenant().await?, Payloads::new(KILOBYTE));
    tenant.endpoint(&sink.url(0)).await?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, (0..events).map(|number| payloads.get(number) + "\n").collect::<String>())?;
    let stopwatch = Stopwatch::start(target);
    tenant.command(&["send", "--type", EVENT_TYPE, &file.path().to_string_lossy()]).await?;
    Ok(stopwatch.stop(&sink, events).await)
}

async fn recover(target: &Target, events: usize) -> Result<Outcome> {
    let (sink, tenant) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
    let endpoint = tenant.endpoint(&sink.url(0)).await?;
    target.client.json("DELETE", &format!("{endpoint}/activation"), Value::Null).await?;
    run::fill(&tenant, 0..events, &Payloads::new(KILOBYTE)).await?;
    target.client.json("POST", &format!("{endpoint}/activation"), Value::Null).await?;
    let stopwatch = Stopwatch::start(target);
    target.client.json("POST", &format!("{endpoint}/recovery"), json!({})).await?;
    Ok(stopwatch.stop(&sink, events).await)
}

fn print(name: &str, deliveries: usize, it: &Outcome, target: &Target) {
    let peak = target.peak_mebibytes();
    println!("| {name} | {deliveries} | {:.0} | {:.3} | {peak:.0} | {} |", it.per_second, it.stack_cpu_ms, it.faults);
}
