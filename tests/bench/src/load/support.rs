//! What a support desk does, as a tenant's history grows: search, usage, audit, replay, backlogs and Svix's lists.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use harness::text;
use serde_json::{Value, json};

use super::{
    reads::{self, Table},
    run::{self, PATIENCE, Payloads},
    sink::{Receiving, Sink},
    target::{Target, Tenant},
};
use crate::{payloads::KILOBYTE, spread::millis};

pub async fn support(shrink: usize) -> Result<()> {
    let mut table = Table::default();
    let sizes = [5000, 50_000].map(|events| events / shrink);
    for events in sizes {
        let target = Target::outhook(&[]);
        let tenant = target.tenant().await?;
        let sink = Sink::start(Receiving::AtOnce).await?;
        let endpoint = tenant.endpoint(&sink.url(0)).await?;
        time_backlog(&mut table, &tenant, &endpoint, &sink, events).await?;
        time_import(&mut table, &tenant, &sink, events / 10).await?;
        time_reads(&mut table, &tenant, &endpoint).await?;
        time_svix_lists(&mut table, &tenant, &endpoint).await?;
        time_replay(&mut table, &tenant, &endpoint, &sink, events).await?;
    }
    table.print("Milliseconds, with this many events, and a tenth as many other endpoints", sizes);
    Ok(())
}

fn id_in(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// A rate limit holds the deliveries, and is then lifted.
async fn time_backlog(
    table: &mut Table,
    tenant: &Tenant<'_>,
    endpoint: &str,
    sink: &Sink,
    events: usize,
) -> Result<()> {
    let api = &tenant.target.client;
    api.json("PATCH", endpoint, json!({"rate_limit": 1})).await?;
    run::fill(tenant, 0..events, &Payloads::new(KILOBYTE)).await?;
    tenant.wait_for_full_backlog(endpoint).await?;
    table.time_pages(api, &[("A backlog's size", format!("{endpoint}/backlog"))]).await?;
    let overview = [("Portal: an endpoint with a backlog", tenant.in_portal(endpoint))];
    table.time_pages(&reads::open_link(tenant).await?, &overview).await?;
    table.time_named_command("`outhook endpoints backlog`", tenant, &["endpoints", "backlog", id_in(endpoint)]).await?;

    let started = Instant::now();
    api.json("PATCH", endpoint, json!({"rate_limit": null})).await?;
    sink.wait_for(events, PATIENCE).await;
    table.add("Draining the backlog", millis(started.elapsed()));
    let tally = sink.tally();
    ensure!((tally.arrivals.len(), tally.duplicates) == (events, 0), "the backlog lost or repeated deliveries");
    Ok(())
}

/// Each five of the endpoints belong to another tenant. Creating them also fills the audit trail.
async fn time_import(table: &mut Table, tenant: &Tenant<'_>, sink: &Sink, endpoints: usize) -> Result<()> {
    let file = tempfile::Builder::new().suffix(".csv").tempfile()?;
    let line = |number| format!("customer-{},{},hook-{number}\n", number / 5, sink.url(number));
    std::fs::write(&file, "tenant,url,external_id\n".to_owned() + &(0..endpoints).map(line).collect::<String>())?;
    let started = Instant::now();
    tenant.target.command(None, &["import", &file.path().to_string_lossy()]).await?;
    table.add("`outhook import`", millis(started.elapsed()));
    Ok(())
}

async fn time_reads(table: &mut Table, tenant: &Tenant<'_>, endpoint: &str) -> Result<()> {
    let path = &tenant.path;
    let pages = [
        ("A search that finds nothing, one page", format!("{path}/events?q=absent")),
        ("A tenant's usage", format!("{path}/usage")),
        ("All tenants' usage", "/v1/usage".into()),
        ("The audit trail", "/v1/audit".into()),
        ("The audit trail of an old endpoint", format!("/v1/audit?target={}", id_in(endpoint))),
    ];
    table.time_pages(&tenant.target.client, &pages).await?;
    let portal = [("Portal: usage", "/portal/usage".into()), ("Portal: the audit trail", "/portal/audit".into())];
    table.time_pages(&reads::sign_in(tenant.target).await?, &portal).await?;
    for command in ["usage", "audit"] {
        table.time_command(tenant, &[command]).await?;
    }
    let started = Instant::now();
    tenant.command(&["events", "--search", "absent"]).await?;
    table.add("`outhook events --search`, to the end", millis(started.elapsed()));
    Ok(())
}

async fn time_svix_lists(table: &mut Table, tenant: &Tenant<'_>, endpoint: &str) -> Result<()> {
    let api = &tenant.target.client;
    let application = format!("/api/v1/app/{}", tenant.id);
    api.json("PATCH", &application, json!({})).await?;
    let message = text(&api.json("GET", &format!("{application}/msg?limit=1"), Value::Null).await?["data"][0]["id"]);
    let endpoint = id_in(endpoint);
    let pages = [
        ("Svix: applications", "/api/v1/app".into()),
        ("Svix: endpoints", format!("{application}/endpoint")),
        ("Svix: messages", format!("{application}/msg")),
        ("Svix: a message's attempts", format!("{application}/attempt/msg/{message}")),
        ("Svix: an endpoint's attempts", format!("{application}/attempt/endpoint/{endpoint}")),
        ("Svix: its failed attempts", format!("{application}/attempt/endpoint/{endpoint}?status=2")),
        ("Svix: an endpoint's messages", format!("{application}/endpoint/{endpoint}/msg")),
        ("Svix: an endpoint's stats", format!("{application}/endpoint/{endpoint}/stats")),
    ];
    table.time_pages(api, &pages).await
}

async fn time_replay(table: &mut Table, tenant: &Tenant<'_>, endpoint: &str, sink: &Sink, events: usize) -> Result<()> {
    let replay = ["recover", id_in(endpoint), "--include-delivered"];
    let started = Instant::now();
    tenant.command(&[&replay[..], &["--dry-run"]].concat()).await?;
    table.add("`outhook recover --include-delivered --dry-run`", millis(started.elapsed()));

    let started = Instant::now();
    tenant.command(&replay).await?;
    while sink.tally().duplicates < events && started.elapsed() < 10 * PATIENCE {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    table.add("`outhook recover --include-delivered`, until all has arrived", millis(started.elapsed()));
    ensure!(sink.tally().duplicates == events, "{} of {events} were replayed", sink.tally().duplicates);
    Ok(())
}
