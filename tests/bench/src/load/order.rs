//! Events that arrive in order, for one key and for many.

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::json;

use super::{
    run::{Payloads, Stopwatch},
    sink::{Receiving, Sink},
    target::Target,
};
use crate::{payloads::KILOBYTE, spread::heading};

const EVENTS: usize = 10_000;

/// Each key has one publisher, which waits for each answer before it publishes the next event.
pub async fn order(shrink: usize) -> Result<()> {
    let columns =
        ["Keys", "Deliveries a second", "Server CPU for each, ms", "Out of order", "Lost / duplicated / unverified"];
    heading("Delivering in order", &columns);
    let payloads = Payloads::new(KILOBYTE);
    for keys in [1, 50] {
        let events = EVENTS / shrink / keys * keys;
        let (target, sink) = (Target::outhook(&[]), Sink::start(Receiving::AtOnce).await?);
        let tenant = target.tenant().await?;
        target.client.json("PATCH", &tenant.endpoint(&sink.url(0)).await?, json!({"ordered": true})).await?;

        let stopwatch = Stopwatch::start(&target);
        let publish_key = async |key: usize| {
            for number in (key..events).step_by(keys) {
                let payload = payloads.get(number);
                let body = format!(r#"{{"type":"order.placed","ordering_key":"{key}","payload":{payload}}}"#);
                target.client.send("POST", &format!("{}/events", tenant.path), body).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..keys).map(publish_key)).await?;
        let outcome = stopwatch.stop(&sink, events).await;

        let tally = sink.tally();
        let arrival = |number: usize| tally.arrivals.get(&(number, 0));
        let out_of_order = (keys..events).filter(|number| arrival(*number) < arrival(number - keys)).count();
        let (per_second, cpu_ms) = (outcome.per_second, outcome.server_cpu_ms);
        println!("| {keys} | {per_second:.0} | {cpu_ms:.2} | {out_of_order} | {} |", outcome.faults);
    }
    Ok(())
}
