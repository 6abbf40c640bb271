//! Consumers that drain a pull endpoint's backlog.

use std::time::Instant;

use anyhow::Result;
use futures::future::try_join_all;
use harness::text;
use serde::Deserialize;
use serde_json::json;

use super::{
    run::{Payloads, fill},
    target::{Target, Tenant},
};
use crate::{
    client::Client,
    payloads::KILOBYTE,
    spread::{heading, millis},
};

const BACKLOG: usize = 100_000;

#[derive(Deserialize)]
struct Received {
    data: Vec<Pulled>,
}

#[derive(Deserialize)]
struct Pulled {
    receipt: String,
    event_id: String,
}

pub async fn pull(shrink: usize) -> Result<()> {
    let events = BACKLOG / shrink;
    let columns = ["Consumers", "Deliveries a second", "Server CPU for each, ms", "Lost / duplicated"];
    heading(&format!("Draining a backlog of {events}, 100 in each call"), &columns);
    for consumers in [1, 4] {
        let target = Target::outhook(&[]);
        let tenant = target.tenant().await?;
        let (consumer, path) = fill_backlog(&tenant, events).await?;

        let started = Instant::now();
        let cpu_before = target.cpu().0;
        let mut received = try_join_all((0..consumers).map(|_| drain(&consumer, &path))).await?.concat();
        let per_second = received.len() as f64 / started.elapsed().as_secs_f64();
        let cpu_ms = millis(target.cpu().0 - cpu_before) / received.len() as f64;

        let receives = received.len();
        received.sort();
        received.dedup();
        println!(
            "| {consumers} | {per_second:.0} | {cpu_ms:.2} | {} / {} |",
            events - received.len(),
            receives - received.len()
        );
    }
    Ok(())
}

/// Returns a client with the endpoint's key, and the endpoint's path, once every delivery waits in the backlog.
async fn fill_backlog(tenant: &Tenant<'_>, events: usize) -> Result<(Client, String)> {
    let admin = &tenant.target.client;
    let created = admin.json("POST", &format!("{}/endpoints", tenant.path), json!({"kind": "pull"})).await?;
    let path = format!("{}/endpoints/{}", tenant.path, text(&created["id"]));
    fill(tenant, 0..events, &Payloads::new(KILOBYTE)).await?;
    tenant.wait_for_full_backlog(&path).await?;
    Ok((Client::new(&admin.base, &text(&created["key"])), path))
}

/// Receives and acknowledges until nothing comes, and returns the events that came.
async fn drain(consumer: &Client, path: &str) -> Result<Vec<String>> {
    let mut events = Vec::new();
    loop {
        let answer = consumer.send("POST", &format!("{path}/receive"), json!({"max": 100}).to_string()).await?;
        let Received { data } = serde_json::from_slice(answer.body())?;
        if data.is_empty() {
            return Ok(events);
        }
        let receipts: Vec<_> = data.iter().map(|pulled| &pulled.receipt).collect();
        consumer.send("POST", &format!("{path}/acknowledge"), json!({"receipts": receipts}).to_string()).await?;
        events.extend(data.into_iter().map(|pulled| pulled.event_id));
    }
}
