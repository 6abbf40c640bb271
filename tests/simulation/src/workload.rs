//! The story that a seed tells: a few tenants publish and change things while faults strike. Then the faults stop,
//! and everything must come to its end.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use futures::future::join_all;
use model::SourceId;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{Bug, Faults, Lateness, Neighbour, Rule, SILENCE, Script, Setup, Target, Violation, World, simulate};

const TYPES: [&str; 2] = ["order.paid", "order.sent"];
const SCRIPTS: [Script; 12] = [
    Script::HEALTHY,
    Script::HEALTHY,
    Script::HEALTHY,
    Script { statuses: &[200], millis: 900 },
    Script { statuses: &[200], millis: 12_000 },
    Script::answering(&[200, 503]),
    Script::answering(&[200, 429, SILENCE]),
    Script::answering(&[200, 200, 500, 404]),
    Script::answering(&[200, 503, 410]),
    Script::answering(&[401]),
    Script::answering(&[503]),
    Script::answering(&[SILENCE]),
];
/// Longer than a message's receives last when each of them fails.
const OUTAGE: Duration = Duration::from_secs(130 * 60);
const MOST_REPAIRS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(6 * 3600);

pub struct Run {
    pub violations: Vec<Violation>,
    pub seen: BTreeMap<&'static str, u64>,
    pub trace: Vec<String>,
}

/// How much one tenant does.
#[derive(Clone, Copy)]
struct Size {
    endpoints: usize,
    events: usize,
    span_ms: u64,
    /// Whether it publishes with ordering keys, and has `ordered` endpoints.
    uses_order: bool,
    /// Whether some of its endpoints are pulled.
    uses_pull: bool,
}

pub fn run_seed(seed: u64, bug: Option<Bug>, traced: bool) -> Run {
    let mut rng = Rng::with_seed(seed);
    let settings = vec![
        ("RETRY_SCHEDULE", one_of(&mut rng, &["[]", "1", "2,20", "5,100", "0,1,400"])),
        ("BREAKER_FAILURES", one_of(&mut rng, &["2", "3", "10"])),
        ("BREAKER_MIN_SECONDS", one_of(&mut rng, &["0", "10", "3600"])),
    ];
    let (concurrency, most_in_flight) = (rng.usize(1..=5), one_of(&mut rng, &[12, 50, 1000]));
    let neighbour = one_of(&mut rng, &[None, None, Some(Neighbour::Format1), Some(Neighbour::Later)]);
    let stream_budget = [None, Some(1), Some(0)][(seed % 3) as usize];
    let setup = Setup {
        seed,
        settings,
        concurrency,
        most_in_flight,
        stream_budget,
        neighbour,
        bug,
        traced,
        ..Setup::default()
    };
    simulate(&setup, async |world| {
        let (cloud, mut violations) = (&world.cloud, Vec::new());
        storm(world, rng).await;
        let mut has_settled = world.settle_while_pulling(PATIENCE).await;
        let has_lost = ["message lost", "stream batch lost", "spill dropped"]
            .iter()
            .any(|it| cloud.journal.lock().seen.contains_key(it));
        if cloud.dead_letters() > 0 {
            cloud.note("dead letters");
        }
        if has_lost || cloud.dead_letters() > 0 {
            cloud.note("repair");
            *cloud.faults.lock() = Faults { crash: 0.1, lost_answer: 0.05, ..Faults::NONE };
            // Format 1 may drop another spill during the repair, and the operator would then repair again.
            let dropped_spills = || cloud.journal.lock().seen.get("spill dropped").copied();
            for _ in 0..MOST_REPAIRS {
                let dropped_before = dropped_spills();
                world.repair().await;
                has_settled = world.settle_while_pulling(PATIENCE).await;
                if dropped_spills() == dropped_before {
                    break;
                }
            }
        }
        violations.extend((!has_settled).then(|| Violation { rule: Rule::Settles, detail: "work is left".into() }));
        violations.extend(world.violations());
        let mut journal = cloud.journal.lock();
        let switch_offs = journal.healths.values().map(|health| health.switch_offs.len()).sum();
        let totals = [
            ("events", journal.events.len()),
            ("deliveries", journal.deliveries.len()),
            ("requests", journal.posts.len()),
            ("replies", journal.own_events("outhook.reply").len()),
            ("ordered deliveries", journal.deliveries.values().filter(|it| it.row.ordered_by().is_some()).count()),
            ("pulled deliveries", journal.deliveries.values().filter(|it| it.row.is_pull()).count()),
            ("jobs", journal.jobs.len()),
            ("switch-offs", switch_offs),
            ("store calls", journal.calls as usize),
        ];
        journal.seen.extend(totals.map(|(name, count)| (name, count as u64)));
        Run { violations, seen: journal.seen.clone(), trace: journal.trace.take().unwrap_or_default() }
    })
}

async fn storm(world: &World, mut rng: Rng) {
    let (cloud, faults) = (&world.cloud, Faults::random(&mut rng));
    cloud.trace(format_args!("{faults:?} {:?}", world.settings()));
    // Format 1 goes by the clocks alone.
    if cloud.neighbour != Some(Neighbour::Format1) {
        world.start_api(Lateness {
            ingest: Duration::from_millis(one_of(&mut rng, &[0, 100, 60_000])),
            ..Lateness::default()
        });
    }
    if rng.u8(..4) == 0 {
        world.add_endpoint("_operator", one_of(&mut rng, &SCRIPTS), json!({})).await;
    }
    let mut tenants = Vec::new();
    for name in &["acme", "birch"][..one_of(&mut rng, &[1, 1, 2])] {
        // Order and pulling are opt-in, so a release that lacks them never runs beside one that uses them.
        let uses_pull = cloud.neighbour.is_none() && rng.u8(..3) == 0;
        let uses_order = cloud.neighbour.is_none() && rng.bool();
        let size = match rng.u8(..50) {
            0 => Size { endpoints: 34, events: 1, span_ms: 2000, uses_order, uses_pull },
            1 => Size { endpoints: 1, events: 30, span_ms: 70_000, uses_order, uses_pull },
            _ => {
                let events = rng.usize(if uses_order { 3..=8 } else { 1..=5 });
                Size { endpoints: rng.usize(1..=2), events, span_ms: 300 << rng.u8(..8), uses_order, uses_pull }
            }
        };
        let mut targets = Vec::new();
        for _ in 0..size.endpoints {
            targets.push(add_endpoint(world, name, size, &mut rng).await);
        }
        let source = if rng.u8(..6) == 0 { Some(world.add_source(name).await) } else { None };
        tenants.push((*name, size, targets, source, rng.fork()));
    }
    *cloud.faults.lock() = faults;
    let (outage, aftermath) = ((rng.u8(..25) == 0).then(|| rng.u64(..3000)), one_of(&mut rng, &[10, 100, 800]));
    let outage = async {
        if let Some(start) = outage {
            sleep(Duration::from_millis(start)).await;
            cloud.note("outage");
            *cloud.faults.lock() = Faults::OUTAGE;
            sleep(OUTAGE).await;
            *cloud.faults.lock() = faults;
        }
    };
    let silence = (rng.u8(..6) == 0).then(|| (rng.u64(..3000), one_of(&mut rng, &[18, 120])));
    let silence = async {
        if let Some((start, seconds)) = silence {
            sleep(Duration::from_millis(start)).await;
            cloud.faults.lock().is_resolver_silent = true;
            sleep(Duration::from_secs(seconds)).await;
            cloud.faults.lock().is_resolver_silent = false;
        }
    };
    let lives = tenants.into_iter().map(|(name, size, targets, source, mut rng)| async move {
        let consumers = join_all((0..3).map(|_| consume(world, name, size, rng.fork())));
        tokio::join!(
            consumers,
            publish(world, name, source, size, rng.fork()),
            administer(world, name, size, targets, rng)
        );
    });
    tokio::join!(join_all(lives), outage, silence);
    sleep(Duration::from_secs(aftermath)).await;
    *cloud.faults.lock() = Faults::NONE;
}

async fn add_endpoint(world: &World, tenant: &str, size: Size, rng: &mut Rng) -> Target {
    let mut fields = match rng.u8(..8) {
        0 | 1 => json!({"rate_limit": rng.u32(1..=2)}),
        2 => json!({"retry_schedule": [3]}),
        3 => json!({"replies": true}),
        _ => json!({}),
    };
    if size.uses_pull && rng.u8(..4) > 0 {
        fields = json!({"kind": "pull"});
    }
    fields["event_types"] = json!(["*", "inbound.*"]);
    if size.uses_order {
        fields["ordered"] = (rng.u8(..5) > 0).into();
    }
    world.add_endpoint(tenant, one_of(rng, &SCRIPTS), fields).await
}

async fn publish(world: &World, tenant: &str, source: Option<SourceId>, size: Size, mut rng: Rng) {
    let (mut calls, prefix) = (Vec::new(), rng.u32(..));
    for number in 0..size.events {
        let (event_type, at, payload) = (one_of(&mut rng, &TYPES), rng.u64(..size.span_ms), payload(number, &mut rng));
        let ordering_key =
            one_of(&mut rng, &[Some("a"), Some("a"), Some("a"), Some("b"), None]).filter(|_| size.uses_order);
        for again in 0..one_of(&mut rng, &[1, 1, 1, 3]) {
            let (payload, at) = (payload.clone(), at + again * rng.u64(..50));
            calls.push(async move {
                sleep(Duration::from_millis(at)).await;
                let key = format!("{prefix}-{number}");
                match source.filter(|_| number % 2 == 0) {
                    Some(source) => world.relay(tenant, source, &key).await,
                    None => world.publish_in_order(tenant, event_type, &key, &payload, ordering_key).await,
                }
            });
        }
    }
    join_all(calls).await;
}

/// One consumer, which serves all of the tenant's pull endpoints while the tenant publishes, and for a while after.
async fn consume(world: &World, tenant: &str, size: Size, mut rng: Rng) {
    for _ in 0..if size.uses_pull { 8 } else { 0 } {
        sleep(Duration::from_millis(rng.u64(..size.span_ms / 2 + 4000))).await;
        let targets: Vec<_> = world.pull_targets().into_iter().filter(|target| target.tenant == tenant).collect();
        if let Some(target) = rng.choice(targets) {
            world.consume_unreliably(&target, &mut rng).await;
        }
    }
}

/// Now and then one that is too large for its event's item, even when compressed.
fn payload(number: usize, rng: &mut Rng) -> Value {
    let length = if rng.u8(..30) == 0 { 12_000 } else { 4 };
    json!({"number": number, "text": std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect::<String>()})
}

async fn administer(world: &World, tenant: &str, size: Size, mut targets: Vec<Target>, mut rng: Rng) {
    let mut pause = {
        let mut rng = rng.fork();
        move || sleep(Duration::from_millis(rng.u64(..size.span_ms / 2 + 1000)))
    };
    for _ in 0..rng.u8(..6) {
        pause().await;
        let target = &targets[rng.usize(..targets.len())].clone();
        match rng.u8(..20) {
            0..=4 => {
                let events: Vec<_> = {
                    let asked = world.asked.borrow();
                    asked.events.iter().filter(|(_, event)| event.tenant == tenant).map(|(id, _)| *id).collect()
                };
                if let Some(event) = rng.choice(events) {
                    world.resend(target, event).await;
                }
            }
            5..=7 => {
                world.switch_off(target).await;
                pause().await;
                world.switch_on(target).await;
                world.recover(target).await;
            }
            8 | 9 => {
                world.switch_on(target).await;
                world.recover(target).await;
            }
            10 => world.switch_off(target).await,
            11 => world.rescript(target, one_of(&mut rng, &SCRIPTS)),
            12 => world.narrow(target, one_of(&mut rng, &TYPES)).await,
            13 if !size.uses_pull => world.limit(target, rng.u32(1..=3)).await,
            14 => world.rotate_secret(target).await,
            15 => world.suspend(tenant, pause()).await,
            16 => world.delete(target).await,
            17 => return world.erase(tenant).await,
            18 if size.uses_order => {
                let is_ordered = rng.bool();
                world.set_ordered(target, is_ordered).await;
                pause().await;
                world.set_ordered(target, !is_ordered).await;
            }
            _ => targets.push(add_endpoint(world, tenant, size, &mut rng).await),
        }
    }
}

fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
