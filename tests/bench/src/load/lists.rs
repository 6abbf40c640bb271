//! Lists and pages as the configuration grows.

use std::time::Instant;

use anyhow::Result;
use harness::text;
use serde_json::{Value, json};

use super::{
    reads::{self, Table},
    run::PATIENCE,
    sink::{Receiving, Sink},
    target::{EVENT_TYPE, Target, Tenant},
};
use crate::{payloads::KILOBYTE, spread::millis};

pub async fn lists(shrink: usize) -> Result<()> {
    let (target, sink) = (Target::outhook(&[]), Sink::start(Receiving::AtOnce).await?);
    let (tenant, mut table, mut made) = (target.tenant().await?, Table::default(), 0);
    let sizes = [100, 1000, 10_000].map(|count| count / shrink);
    for count in sizes {
        let started = Instant::now();
        for number in made..count {
            add_one_of_each(&tenant, &sink, number).await?;
        }
        table.add("Adding one of each", millis(started.elapsed()) / (count - made) as f64);
        // It goes to each of the tenant's endpoints, behind the other tenants' events.
        let arrived = sink.tally().arrivals.len();
        tenant.publish(&KILOBYTE.make(count)).await?;
        sink.wait_for(arrived + count, PATIENCE).await;
        made = count;
        time_reads(&mut table, &tenant).await?;
    }
    table.print("Milliseconds, with this many tenants, keys, types, endpoints, failing endpoints and sources", sizes);
    Ok(())
}

async fn add_one_of_each(tenant: &Tenant<'_>, sink: &Sink, number: usize) -> Result<()> {
    let (api, other) = (&tenant.target.client, tenant.target.tenant().await?);
    other.endpoint(&sink.refusing_url()).await?;
    other.publish(&KILOBYTE.make(number)).await?;
    api.create("/v1/keys", json!({"role": "publish", "tenant": other.id})).await?;
    let example: Value = serde_json::from_str(&KILOBYTE.make(number))?;
    let entry = json!({"description": "An order was placed.", "example": example});
    api.json("PUT", &format!("/v1/event-types/{EVENT_TYPE}.{number}"), entry).await?;
    let source = json!({"provider": "github", "secret": "the provider's", "trust_payload": true});
    api.create(&format!("{}/sources", tenant.path), source).await?;
    tenant.endpoint(&sink.url(number)).await.map(drop)
}

async fn time_reads(table: &mut Table, tenant: &Tenant<'_>) -> Result<()> {
    let (api, path) = (&tenant.target.client, &tenant.path);
    let first =
        async |list| anyhow::Ok(text(&api.json("GET", &format!("{path}/{list}"), Value::Null).await?["data"][0]["id"]));
    let (event, endpoint) = (first("events").await?, first("endpoints").await?);
    let lists = [
        ("Tenants", "/v1/tenants".into()),
        ("Keys", "/v1/keys".into()),
        ("Event types", "/v1/event-types".into()),
        ("Endpoints", format!("{path}/endpoints")),
        ("Failing endpoints", "/v1/failing-endpoints".into()),
        ("Sources", format!("{path}/sources")),
        ("An event's deliveries", format!("{path}/events/{event}/deliveries")),
    ];
    table.time_pages(api, &lists).await?;
    let home = tenant.in_portal(path);
    let portal = [
        ("Portal: tenants", "/portal/tenants".into()),
        ("Portal: keys", "/portal/keys".into()),
        ("Portal: the operator's event types", "/portal/event-types".into()),
        ("Portal: failing endpoints", "/portal/failing".into()),
        ("Portal: endpoints", home.clone()),
        ("Portal: a new endpoint", format!("{home}/endpoints/new")),
        ("Portal: an endpoint's settings", format!("{home}/endpoints/{endpoint}/settings")),
        ("Portal: event types", format!("{home}/event-types")),
        ("Portal: one event", format!("{home}/events/{event}")),
        ("Portal: sources", format!("{home}/sources")),
        ("Portal: the tenant's settings", format!("{home}/settings")),
    ];
    table.time_pages(&reads::sign_in(tenant.target).await?, &portal).await?;
    for command in [["endpoints", "list"], ["endpoints", "failing"], ["sources", "list"], ["keys", "list"]] {
        table.time_command(tenant, &command).await?;
    }
    Ok(())
}
