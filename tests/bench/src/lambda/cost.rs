//! The bill for a million deliveries: what the functions really do, counted, and their time on Lambda, modelled.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{
    function::Used,
    meter::{self, Usage},
    prices,
    rig::Rig,
};
use crate::{
    load::sink::Receiving,
    payloads::{KILOBYTE, Kind},
    spread::heading,
};

/// The template's defaults for ingest, fan-out, the sender and admin.
const MEMORY_MB: [f64; 4] = [256.0, 256.0, 128.0, 256.0];
/// This much memory buys one core.
const CORE_MB: f64 = 1769.0;
/// Lambda's arm64 core, with TLS on every call, against this machine's without.
const SLOWER_CORE: f64 = 2.0;
const RECEIVER: Duration = Duration::from_millis(200);
/// TCP, IP and TLS around a request, and its acknowledgements.
const WIRE_OVERHEAD: usize = 200;
/// The head of a Function URL's answer.
const ANSWER_HEAD: usize = 250;
/// Retention is 30 days, and TTL deletes up to two days late.
const STORED_MONTHS: f64 = 32.0 / 30.4;

#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    pub events: usize,
    pub endpoints: usize,
    pub kind: Kind,
    /// Events in each request to ingest.
    pub request: usize,
    /// One event a second, so that every batch is of one and caches expire. Otherwise batches are full.
    pub is_quiet: bool,
    pub course: Course,
    pub receiver: Receiving,
}

/// How each delivery gets to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// It is sent at once, and succeeds.
    Sent,
    /// It is published as Svix's SDKs do it, with an `eventId`, and then sent at once.
    ThroughSvix,
    /// It is published through the publishing queue, and then sent at once.
    ThroughQueue,
    /// The endpoint is ordered, and the events take turns among this many ordering keys.
    Ordered { keys: usize },
    /// The one endpoint is a pull endpoint.
    Pulled,
    /// The one endpoint is down. The delivery is held until its schedule runs out, and then fails.
    Held,
}

pub struct Measured {
    pub usage: Usage,
    pub stored_bytes: usize,
    /// Backups leave out global indexes.
    backed_up_bytes: usize,
    deliveries: usize,
    pub(super) used: [Used; 3],
    /// Of the admin function, if it served a consumer.
    used_by_consumer: Option<Used>,
    /// How long each of the sender's batches waits for its receivers.
    receiver_time: Duration,
    egress_bytes: usize,
}

impl Traffic {
    pub const BUSY: Self = Self {
        events: 500,
        endpoints: 1,
        kind: KILOBYTE,
        request: 1,
        is_quiet: false,
        course: Course::Sent,
        receiver: Receiving::AtOnce,
    };

    async fn run(&self, rig: &mut Rig, numbers: std::ops::Range<usize>) -> Result<()> {
        let payloads: Vec<_> = numbers.map(|number| self.kind.make(number)).collect();
        for request in payloads.chunks(self.request) {
            rig.publish(request).await?;
            if self.is_quiet {
                rig.drain().await?;
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
        rig.drain().await
    }
}

/// Runs the traffic through warm functions. `has_latency` makes each call to AWS last as long as the model has it.
pub async fn measure(traffic: Traffic, has_latency: bool) -> Result<(Measured, Rig)> {
    let mut rig =
        Rig::new(if traffic.course == Course::Pulled { 0 } else { traffic.endpoints }, traffic.receiver, has_latency)
            .await?;
    match traffic.course {
        Course::Sent => {}
        Course::ThroughSvix => rig.publish_through_svix().await?,
        Course::ThroughQueue => rig.publish_through_queue().await?,
        Course::Ordered { keys } => rig.order_by(keys).await?,
        Course::Pulled => rig.add_consumer().await?,
        Course::Held => rig.begin_outage().await?,
    }
    let services = rig.account.services.clone();
    traffic.run(&mut rig, traffic.events..traffic.events + 1).await?;
    let (before, stored_before) = (rig.used()?, meter::stored_bytes(&services.database)?);
    (services.contents().usage, *rig.sink.tally(), rig.answer_bytes) = Default::default();
    let mut admin_before = None;
    if let Some(consumer) = &mut rig.consumer {
        consumer.tally = Default::default();
        admin_before = Some(consumer.admin.used()?);
    }

    traffic.run(&mut rig, 0..traffic.events).await?;
    let (after, deliveries) = (rig.used()?, traffic.events * traffic.endpoints);
    let used = std::array::from_fn(|function| after[function] - before[function]);
    let mut used_by_consumer = None;
    let (arrived, duplicates, sent_bytes) = match rig.consumer.as_ref().zip(admin_before) {
        Some((consumer, before)) => {
            let calls = used_by_consumer.insert(consumer.admin.used()? - before).invocations;
            (consumer.tally.deliveries, 0, consumer.tally.answer_bytes + calls * (ANSWER_HEAD + WIRE_OVERHEAD))
        }
        // The outage has checked that each delivery failed.
        None if traffic.course == Course::Held => (deliveries, rig.sink.tally().arrivals.len(), 0),
        None => {
            let tally = rig.sink.tally();
            (tally.arrivals.len(), tally.duplicates, tally.bytes + deliveries * WIRE_OVERHEAD)
        }
    };
    ensure!((arrived, duplicates) == (deliveries, 0), "{arrived} of {deliveries} arrived, and {duplicates} twice");
    let answered = rig.answer_bytes + used[0].invocations * (ANSWER_HEAD + WIRE_OVERHEAD);
    let stored_after = meter::stored_bytes(&services.database)?;
    let [items, indexes] = [0, 1].map(|part| stored_after[part] - stored_before[part]);
    let measured = Measured {
        usage: services.contents().usage.clone(),
        stored_bytes: items + indexes,
        backed_up_bytes: items,
        egress_bytes: sent_bytes + answered,
        used_by_consumer,
        receiver_time: if matches!(traffic.course, Course::Pulled | Course::Held) { Duration::ZERO } else { RECEIVER },
        deliveries,
        used,
    };
    Ok((measured, rig))
}

impl Measured {
    /// Dollars for a million deliveries.
    fn bill(&self) -> [(&'static str, f64); 9] {
        let (usage, stored) = (&self.usage, self.stored_bytes as f64 * STORED_MONTHS);
        let total =
            |of: fn(&Used) -> usize| self.used.iter().chain(&self.used_by_consumer).map(of).sum::<usize>() as f64;
        let objects = usage.object_writes as f64 * prices::OBJECT_WRITE
            + usage.object_reads as f64 * prices::OBJECT_READ
            + usage.object_bytes as f64 * prices::OBJECT_BYTE;
        let lines = [
            ("Table writes", usage.write_units * prices::WRITE_UNIT),
            (
                "Table reads, secrets",
                usage.read_units * prices::READ_UNIT + usage.secret_reads as f64 * prices::SECRET_READ,
            ),
            ("Tables and S3, stored", stored * prices::TABLE_BYTE + objects),
            ("Backups", self.backed_up_bytes as f64 * STORED_MONTHS * prices::BACKUP_BYTE),
            ("SQS", usage.queue_requests as f64 * prices::QUEUE_REQUEST),
            ("Invocations", total(|used| used.invocations) * prices::INVOCATION),
            ("Lambda time", self.lambda_dollars(MEMORY_MB)),
            ("Logs", total(|used| used.log_bytes) * prices::LOG_BYTE),
            ("Egress", self.egress_bytes as f64 * prices::EGRESS_BYTE),
        ];
        lines.map(|(name, dollars)| (name, dollars * 1e6 / self.deliveries as f64))
    }

    fn lambda_dollars(&self, memory_mb: [f64; 4]) -> f64 {
        let gigabyte_seconds = |(function, megabytes)| self.lambda_seconds(megabytes)[function] * megabytes / 1024.0;
        memory_mb.into_iter().enumerate().map(gigabyte_seconds).sum::<f64>() * prices::GB_SECOND
    }

    /// The time measured, with the CPU's part stretched to a small function's share of a slower core, a receiver's
    /// 200 ms for each of the sender's batches, and half a millisecond of rounding for each invocation.
    fn lambda_seconds(&self, memory_mb: f64) -> [f64; 4] {
        let stretch = CORE_MB / memory_mb * SLOWER_CORE - 1.0;
        let each =
            |used: &Used| used.busy.as_secs_f64() + used.cpu.as_secs_f64() * stretch + used.invocations as f64 * 0.0005;
        let [ingest, fanout, sender] = &self.used;
        let waiting = self.receiver_time.as_secs_f64() * sender.invocations as f64;
        [each(ingest), each(fanout), each(sender) + waiting, self.used_by_consumer.as_ref().map_or(0.0, each)]
    }
}

pub async fn print_costs() -> Result<()> {
    let cases = [
        ("One endpoint", Traffic::BUSY),
        ("Batch publishing", Traffic { request: 100, ..Traffic::BUSY }),
        ("Ten endpoints", Traffic { endpoints: 10, events: 200, ..Traffic::BUSY }),
        ("8 KB", Traffic { kind: Kind::Repository, ..Traffic::BUSY }),
        ("Quiet", Traffic { events: 25, is_quiet: true, ..Traffic::BUSY }),
        ("100 KB", Traffic { events: 100, kind: Kind::Order(100_000), ..Traffic::BUSY }),
        ("Ordered", Traffic { course: Course::Ordered { keys: 100 }, ..Traffic::BUSY }),
        ("Ordered, one key", Traffic { course: Course::Ordered { keys: 1 }, events: 200, ..Traffic::BUSY }),
        ("Pulled", Traffic { course: Course::Pulled, ..Traffic::BUSY }),
        ("Held", Traffic { course: Course::Held, ..Traffic::BUSY }),
    ];
    let mut runs = Vec::new();
    for (_, traffic) in cases {
        runs.push(measure(traffic, true).await?.0);
    }
    heading("Dollars for a million deliveries (modelled)", &[&[""], &cases.map(|(name, _)| name)[..]].concat());
    let row = |name: &str, figure: &dyn Fn(&Measured) -> f64| {
        println!(
            "| {name} | {} |",
            runs.iter().map(|run| format!("{:.2}", figure(run))).collect::<Vec<_>>().join(" | ")
        );
    };
    for (line, (name, _)) in runs[0].bill().iter().enumerate() {
        row(name, &|run| run.bill()[line].1);
    }
    let total = |run: &Measured| run.bill().iter().map(|(_, dollars)| dollars).sum::<f64>();
    row("**Total**", &total);
    row("With provisioned capacity", &|run| {
        let saved = run.usage.delivery_write_units * (prices::WRITE_UNIT - prices::PROVISIONED_WRITE_UNIT);
        total(run) - saved * 1e6 / run.deliveries as f64
    });
    row("Write units for each delivery", &|run| run.usage.write_units / run.deliveries as f64);
    row("Write calls for each delivery", &|run| run.usage.write_calls as f64 / run.deliveries as f64);
    row("Stored KB for each delivery", &|run| run.stored_bytes as f64 / 1024.0 / run.deliveries as f64);
    print_memory_sizes(&runs[1], &runs[4]).await
}

async fn print_memory_sizes(batched: &Measured, quiet: &Measured) -> Result<()> {
    let (largest, rig) = measure(Traffic { events: 30, kind: Kind::Order(1_000_000), ..Traffic::BUSY }, true).await?;
    let columns = [
        "MB",
        "Lambda time, batch publishing",
        "Lambda time, quiet",
        "ingest, ms",
        "fanout, ms",
        "sender, ms",
        "sender with 1 MB payloads, ms",
    ];
    heading("Dollars, and the length of an invocation with a full batch, by memory (modelled)", &columns);
    for memory_mb in [128.0, 256.0, 512.0, 1024.0] {
        let dollars = [batched, quiet].map(|run| run.lambda_dollars([memory_mb; 4]) * 1e6 / run.deliveries as f64);
        let lengths = [(batched, 0), (batched, 1), (batched, 2), (&largest, 2)].map(|(run, function)| {
            format!("{:.0}", run.lambda_seconds(memory_mb)[function] * 1000.0 / run.used[function].invocations as f64)
        });
        println!("| {memory_mb} | {:.2} | {:.2} | {} |", dollars[0], dollars[1], lengths.join(" | "));
    }
    println!("\nWith 1 MB payloads the sender peaked at {:.0} MiB.", rig.sender.peak_mebibytes());
    Ok(())
}
