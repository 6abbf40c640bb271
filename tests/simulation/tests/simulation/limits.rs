//! The simulation's own model of AWS's limits, which other stories rely on.

use outhook_simulation::{Limits, Script, Setup, simulate};
use queue::Lane;
use serde_json::json;

use crate::{HOUR, publish, publish_all, settle_and_check, until};

#[test]
fn a_first_try_that_succeeds_takes_five_write_units_and_one_message() {
    simulate(&Setup { limits: Some(Limits::AWS), ..Setup::default() }, async |world| {
        world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        world.cloud.take_usage();
        publish_all(world, "acme", 0..100).await;
        settle_and_check(world, HOUR).await;

        let usage = world.cloud.usage();
        let units: Vec<_> = usage.write_units.iter().map(|(name, units)| (name.as_str(), *units)).collect();
        assert_eq!(units, [("deliveries", 300), ("events", 100), ("events/by-time", 100)]);
        assert_eq!([Lane::Main, Lane::Slow, Lane::Jobs].map(|lane| usage.messages_sent(lane)), [100, 0, 0]);
        assert_eq!((usage.messages_received(Lane::Main), usage.throttled_writes), (100, 0));
    });
}

#[test]
fn a_key_past_its_limit_is_throttled_in_an_index_too() {
    let limits = Limits { key_write_units: 10, ..Limits::AWS };
    simulate(&Setup { limits: Some(limits), ..Setup::default() }, async |world| {
        publish_all(world, "acme", 0..300).await;

        // Each event has a key of its own in the table, so only the index can have been full.
        let usage = world.cloud.usage();
        assert!(usage.throttled_writes > 0 && usage.busiest_key.name.starts_with("events/by-time acme#"));
        assert_eq!(usage.busiest_key.write_units, 10);
    });
}

#[test]
fn a_function_with_less_memory_works_more_slowly() {
    let time_to_last_request = |memory_megabytes| {
        let limits = Limits { memory_megabytes, sender_memory_megabytes: memory_megabytes, ..Limits::AWS };
        simulate(&Setup { limits: Some(limits), ..Setup::default() }, async |world| {
            for _ in 0..30 {
                world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
            }
            publish(world, "acme", 0).await;
            until(world, || !world.cloud.journal.lock().deliveries.is_empty()).await;
            let fanned_out = world.cloud.now();
            settle_and_check(world, HOUR).await;
            world.cloud.journal.lock().posts.last().expect("a request").began.since(fanned_out)
        })
    };
    assert!(time_to_last_request(128) > 2 * time_to_last_request(1769));
}

#[test]
fn the_limits_are_the_defaults_of_the_template() {
    let template = include_str!("../../../../template.yaml");
    let default = |parameter: &str| -> usize {
        let (_, after_name) = template.split_once(&format!("\n  {parameter}:\n")).expect("the parameter");
        let (_, after_default) = after_name.split_once("Default: ").expect("its default");
        after_default.lines().next().and_then(|number| number.parse().ok()).expect("a number")
    };
    let Limits { readers_per_shard, senders, slow_senders, janitors, memory_megabytes, .. } = Limits::AWS;
    assert_eq!(
        ["FanoutParallelism", "SenderConcurrency", "SlowSenderConcurrency", "JobConcurrency", "MemoryMegabytes"]
            .map(default),
        [readers_per_shard, senders, slow_senders, janitors, memory_megabytes as usize]
    );
    assert!(template.contains(&format!("[HasDefaultMemory, {}, ", Limits::AWS.sender_memory_megabytes)));
}
