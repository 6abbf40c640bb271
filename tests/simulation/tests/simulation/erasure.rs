//! An erasure always ends, and leaves nothing.

use outhook_simulation::{Faults, Lateness, Neighbour, SILENCE, Script, Setup, World, simulate};
use serde_json::json;
use tokio::time::sleep;

use crate::{HOUR, SECOND, publish, publish_all, settle_and_check, until};

const ONE_DAY: [(&str, &str); 2] = [("RETENTION_DAYS", "1"), ("RETRY_SCHEDULE", "3600")];

async fn assert_erased(world: &World) {
    settle_and_check(world, HOUR).await;
    assert_eq!(world.call("GET tenants/acme", &json!({})).await.body["state"], "erased");
}

#[test]
fn an_erasure_goes_on_after_an_outage_that_outlasts_retention() {
    simulate(&Setup { settings: ONE_DAY.into(), ..Setup::default() }, async |world| {
        world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        world.erase("acme").await;
        *world.cloud.faults.lock() = Faults::OUTAGE;
        sleep(25 * HOUR).await;
        *world.cloud.faults.lock() = Faults::NONE;

        assert_erased(world).await;
    });
}

#[test]
fn an_erasure_waits_for_the_events_to_reach_their_index() {
    simulate(&Setup::default(), async |world| {
        world.cloud.faults.lock().lag_ms = 60_000;
        publish_all(world, "acme", 0..10).await;
        world.erase("acme").await;

        assert_erased(world).await;
    });
}

#[test]
fn events_that_reach_their_index_after_the_erasure_are_erased_and_those_of_the_ids_next_use_are_not() {
    for seed in 0..4 {
        simulate(&Setup { seed, ..Setup::default() }, async |world| {
            *world.cloud.faults.lock() = Faults { lag_ms: 60_000, is_lag_uneven: true, ..Faults::NONE };
            publish_all(world, "acme", 0..10).await;
            world.erase("acme").await;
            while world.call("PUT tenants/acme", &json!({})).await.status != 200 {
                sleep(SECOND).await;
            }
            world.start_api(Lateness { ingest: HOUR, ..Lateness::default() });
            let later = publish(world, "acme", 10).await;

            assert!(world.settle(HOUR).await);
            let events = world.call("GET tenants/acme/events", &json!({})).await.body;
            let ids: Vec<_> = events["data"].as_array().unwrap().iter().map(|event| &event["id"]).collect();
            assert_eq!(ids, [&json!(later)]);
        });
    }
}

#[test]
fn late_events_are_erased_although_format_1_wrote_the_second_look() {
    for seed in 0..12 {
        simulate(&Setup { seed, neighbour: Some(Neighbour::Format1), ..Setup::default() }, async |world| {
            *world.cloud.faults.lock() = Faults { lag_ms: 60_000, is_lag_uneven: true, ..Faults::NONE };
            // Each third invocation is the earlier release's, so the number of events decides which one that is.
            publish_all(world, "acme", 0..10 + seed as usize).await;
            world.erase("acme").await;

            assert_erased(world).await;
        });
    }
}

#[test]
fn an_erasure_finds_a_deleted_endpoints_history_from_before_retention_was_lowered() {
    simulate(&Setup::default(), async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        publish(world, "acme", 0).await;
        assert!(world.settle(HOUR).await);
        world.redeploy(&ONE_DAY);
        world.delete(&target).await;
        sleep(72 * HOUR).await;

        let history = world.ask(&target, "GET", "/deliveries", json!({})).await;
        assert_eq!(history.body["data"].as_array().map(Vec::len), Some(1));
        world.erase("acme").await;
        assert_erased(world).await;
    });
}

#[test]
fn two_runners_of_one_erasure_leave_no_waiting_delivery_behind() {
    for seed in 0..3 {
        simulate(&Setup { seed, ..Setup::default() }, async |world| {
            world.add_endpoint("acme", Script::answering(&[503]), json!({"retry_schedule": [36_000]})).await;
            publish_all(world, "acme", 0..230).await;
            sleep(60 * SECOND).await;
            *world.cloud.faults.lock() = Faults { duplicate: 1.0, latency_ms: 40, ..Faults::NONE };
            world.erase("acme").await;

            assert_erased(world).await;
        });
    }
}

#[test]
fn a_tenant_is_erased_only_after_its_last_request_has_ended() {
    simulate(&Setup::default(), async |world| {
        world.add_endpoint("acme", Script::answering(&[SILENCE]), json!({})).await;
        publish(world, "acme", 0).await;
        until(world, || !world.cloud.journal.lock().posts.is_empty()).await;
        world.erase("acme").await;
        while world.call("GET tenants/acme", &json!({})).await.body["state"] != "erased" {
            sleep(SECOND).await;
        }

        assert!(world.cloud.journal.lock().posts[0].ended < world.cloud.now());
        assert_erased(world).await;
    });
}
