//! Reads and throughput as the store fills.

use anyhow::Result;
use harness::text;
use serde_json::Value;

use super::{
    reads::{self, Table},
    run::{self, PATIENCE, Payloads, Work},
    sink::{Receiving, Sink},
    target::{Target, Tenant},
};
use crate::payloads::KILOBYTE;

pub async fn stored(shrink: usize) -> Result<()> {
    let (target, payloads) = (Target::outhook(&[]), Payloads::new(KILOBYTE));
    let (sink, tenant) = (Sink::start(Receiving::AtOnce).await?, target.tenant().await?);
    let endpoint = tenant.endpoint(&sink.url(0)).await?;
    let (mut table, mut stored) = (Table::default(), 0);
    let sizes = [10_000, 100_000, 500_000].map(|events| events / shrink);
    for events in sizes {
        // In slices, so that the backlog in memory stays small.
        while stored < events {
            let slice = stored..events.min(stored + 10_000);
            stored = slice.end;
            run::fill(&tenant, slice, &payloads).await?;
            sink.wait_for(stored, PATIENCE).await;
        }
        time_reads(&mut table, &tenant, &endpoint).await?;
        for (name, events, endpoints) in [("one endpoint", 30_000, 1), ("ten endpoints", 6_000, 10)] {
            let work = Work { events: events / shrink, endpoints, kind: KILOBYTE, receiver: Receiving::AtOnce };
            // A machine's speed drifts in the minutes that filling takes, so each figure has its own control.
            let (full, empty) = (run::flood(&target, work).await?, run::flood(&Target::outhook(&[]), work).await?);
            table.add(&format!("Deliveries/s, {name}"), full.per_second);
            table.add(&format!("Deliveries/s, {name}, of an empty store just after"), empty.per_second);
        }
    }
    table.print("Milliseconds, with this many events and deliveries on one endpoint", sizes);
    Ok(())
}

async fn time_reads(table: &mut Table, tenant: &Tenant<'_>, endpoint: &str) -> Result<()> {
    let (api, path) = (&tenant.target.client, &tenant.path);
    let newest = api.json("GET", &format!("{endpoint}/deliveries?limit=1"), Value::Null).await?;
    let (delivery, event) = (text(&newest["data"][0]["id"]), text(&newest["data"][0]["event_id"]));
    let lists = [
        ("Events", format!("{path}/events")),
        ("Events, 250", format!("{path}/events?limit=250")),
        ("Events of a type that none has", format!("{path}/events?type=none")),
        ("An event's deliveries", format!("{path}/events/{event}/deliveries")),
        ("Deliveries", format!("{endpoint}/deliveries")),
        ("Deliveries, 250", format!("{endpoint}/deliveries?limit=250")),
        ("Failed deliveries", format!("{endpoint}/deliveries?outcome=failed")),
        ("Pending deliveries", format!("{endpoint}/deliveries?state=pending")),
        ("One delivery", format!("{path}/deliveries/{delivery}")),
        ("Stats", format!("{endpoint}/stats")),
    ];
    table.time_pages(api, &lists).await?;
    let (home, endpoint) = (tenant.in_portal(path), tenant.in_portal(endpoint));
    let portal = [
        ("Portal: an endpoint and its chart", endpoint.clone()),
        ("Portal: deliveries", format!("{endpoint}/deliveries")),
        ("Portal: one delivery", format!("{home}/deliveries/{delivery}")),
        ("Portal: events", format!("{home}/events")),
        ("Portal: one event", format!("{home}/events/{event}")),
        ("Portal: recovery", format!("{endpoint}/recovery")),
    ];
    table.time_pages(&reads::open_link(tenant).await?, &portal).await?;
    table.time_command(tenant, &["deliveries"]).await
}
