//! What is counted against an endpoint.

use outhook_simulation::{Faults, Script, Setup, simulate};
use serde_json::json;
use tokio::time::sleep;

use crate::{HOUR, SECOND, publish, publish_all, sent_to, settle_and_check, until};

/// The count after `events` refused deliveries, under crashes and lost answers.
fn failures_counted(seed: u64, events: usize) -> u64 {
    simulate(&Setup { seed, settings: vec![("BREAKER_FAILURES", "1000")], ..Setup::default() }, async |world| {
        let target = world.add_endpoint("acme", Script::answering(&[401]), json!({})).await;
        *world.cloud.faults.lock() = Faults { crash: 0.4, lost_answer: 0.2, stall: 0.05, ..Faults::NONE };
        publish_all(world, "acme", 0..events).await;
        assert!(world.settle(6 * HOUR).await);
        world.ask(&target, "GET", "", json!({})).await.body["consecutive_failures"].as_u64().expect("a count")
    })
}

#[test]
fn each_failed_delivery_is_counted_exactly_once_under_faults() {
    assert_eq!([1, 2].map(|seed| failures_counted(seed, 60)), [60, 60]);
}

#[test]
fn past_a_hundred_in_a_row_no_failed_delivery_is_counted_twice() {
    let counted = failures_counted(3, 160);
    assert!((101..=160).contains(&counted), "{counted}");
}

#[test]
fn an_endpoint_that_is_still_being_retried_is_listed_as_failing_until_it_succeeds() {
    simulate(&Setup::default(), async |world| {
        let target = world.add_endpoint("acme", Script::answering(&[503]), json!({})).await;
        publish(world, "acme", 0).await;
        until(world, || sent_to(world, &target).len() == 2).await;

        let failing = world.call("GET failing-endpoints", &json!({})).await.body;
        let listed = &failing["data"][0];
        assert_eq!((&listed["id"], &listed["last_error"]), (&json!(target.id), &json!("http_503")));
        assert_eq!((&listed["consecutive_failures"], &listed["first_failure_at"]), (&json!(0), &json!(null)));

        world.rescript(&target, Script::HEALTHY);
        settle_and_check(world, HOUR).await;
        assert_eq!(world.call("GET failing-endpoints", &json!({})).await.body["data"], json!([]));
        assert_eq!(world.ask(&target, "GET", "", json!({})).await.body["last_error"], json!(null));
    });
}

#[test]
fn a_page_of_the_largest_failing_endpoints_is_cut_to_size() {
    simulate(&Setup::default(), async |world| {
        let types: Vec<_> = (0..255).map(|number| format!("{number:0128}")).chain(["*".into()]).collect();
        for _ in 0..100 {
            world.add_endpoint("acme", Script::answering(&[401]), json!({"event_types": types})).await;
        }
        publish(world, "acme", 0).await;
        assert!(world.settle(HOUR).await);

        let first = world.call("GET failing-endpoints?limit=250", &json!({})).await.body;
        assert!(first.to_string().len() < 3_000_000);
        let cursor = first["next"].as_str().expect("a second page");
        let second = world.call(&format!("GET failing-endpoints?limit=250&cursor={cursor}"), &json!({})).await.body;
        let ids = [&first, &second].into_iter().flat_map(|page| page["data"].as_array().unwrap());
        let mut ids: Vec<_> = ids.map(|endpoint| endpoint["id"].as_str()).collect();
        assert_eq!(ids.len(), 100);
        ids.sort_unstable();
        ids.dedup();
        assert_eq!(ids.len(), 100);
    });
}

#[test]
fn a_silent_resolver_uses_no_attempt_and_switches_no_endpoint_off() {
    let settings = vec![("RETRY_SCHEDULE", "[]"), ("BREAKER_FAILURES", "1"), ("BREAKER_MIN_SECONDS", "0")];
    simulate(&Setup { settings, ..Setup::default() }, async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        world.cloud.faults.lock().is_resolver_silent = true;
        publish_all(world, "acme", 0..12).await;
        sleep(600 * SECOND).await;
        world.cloud.faults.lock().is_resolver_silent = false;

        settle_and_check(world, HOUR).await;
        let journal = world.cloud.journal.lock();
        assert_eq!(journal.rows_of(target.id).filter(|row| row.has_succeeded()).count(), 12);
    });
}

#[test]
fn large_payloads_in_a_batch_do_not_make_its_endpoints_slow() {
    let moved_to_slow_queue = |payload_bytes: usize| {
        simulate(&Setup::default(), async |world| {
            // Each answers after one to two seconds, and all ten deliveries of an event are in one batch.
            for _ in 0..10 {
                world.add_endpoint("acme", Script { millis: 2000, ..Script::HEALTHY }, json!({})).await;
            }
            for key in ["first", "second"] {
                world.publish("acme", "order.paid", key, &json!({"text": "x".repeat(payload_bytes)})).await;
                sleep(5 * SECOND).await;
            }
            settle_and_check(world, HOUR).await;
            world.cloud.usage().messages_sent(queue::Lane::Slow)
        })
    };
    assert_eq!([100, 1_020_000].map(moved_to_slow_queue), [10, 0]);
}
