//! One long run, to see that nothing is lost or repeated, and that the rate holds as the store fills.

use anyhow::Result;

use super::{
    run::{self, PATIENCE, Payloads, Stopwatch},
    sink::{Receiving, Sink},
    target::Target,
};
use crate::{payloads::KILOBYTE, spread::heading};

const ENDPOINTS: usize = 10;
const SLICES: usize = 10;

pub async fn million(shrink: usize) -> Result<()> {
    let columns = ["Deliveries so far", "Deliveries/s so far", "Peak MiB", "Lost / duplicated / unverified"];
    heading("A million deliveries, to ten endpoints", &columns);
    let target = Target::outhook(&[]);
    let sink = Sink::start(Receiving::AtOnce).await?;
    let tenant = target.tenant().await?;
    for endpoint in 0..ENDPOINTS {
        tenant.endpoint(&sink.url(endpoint)).await?;
    }
    let payloads = Payloads::new(KILOBYTE);
    let slice_events = 1_000_000 / shrink / ENDPOINTS / SLICES;
    let stopwatch = Stopwatch::start(&target);
    for slice in 0..SLICES {
        let published = (slice + 1) * slice_events;
        run::fill(&tenant, slice * slice_events..published, &payloads).await?;
        let deliveries = published * ENDPOINTS;
        if slice + 1 == SLICES {
            // A delivery that is sent twice comes again only when its lease has run out.
            sink.wait_for(usize::MAX, PATIENCE).await;
        }
        let outcome = stopwatch.stop(&sink, deliveries).await;
        println!("| {deliveries} | {:.0} | {:.0} | {} |", outcome.per_second, target.peak_mebibytes(), outcome.faults);
    }
    Ok(())
}
