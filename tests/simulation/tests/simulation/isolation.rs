//! Endpoints that are down or rate-limited.

use model::{DeliveryId, Outcome};
use outhook_simulation::{SILENCE, Script, Setup, simulate};
use serde_json::json;
use tokio::time::sleep;

use crate::{HOUR, SECOND, publish, publish_all, settle_and_check, size, until};

/// A million deliveries against SQS's 120,000 in flight, scaled down.
fn backlog_on_a_dead_endpoint(script: Script) {
    let backlog = size(400, 20_000);
    let most_in_flight = backlog * 12 / 100;
    let settings = vec![("RETRY_SCHEDULE", "5,60,300"), ("BREAKER_FAILURES", "1000000")];
    simulate(&Setup { settings, concurrency: 2, most_in_flight, ..Setup::default() }, async |world| {
        let dead = world.add_endpoint("acme", script, json!({})).await;
        let healthy = world.add_endpoint("other", Script::HEALTHY, json!({})).await;
        for number in 0..40 {
            publish(world, "acme", number).await;
            sleep(2 * SECOND).await;
        }
        let known_down = world.cloud.now();
        world.cloud.journal.lock().most_in_flight = 0;
        publish_all(world, "acme", 40..backlog).await;
        until(world, || world.cloud.journal.lock().deliveries.len() == backlog).await;
        let event = publish(world, "other", 0).await;
        settle_and_check(world, 2 * HOUR).await;

        let journal = world.cloud.journal.lock();
        let probed_at: Vec<_> =
            journal.posts_to(dead.id).map(|post| post.began).filter(|at| *at > known_down).collect();
        let probes = probed_at.len();
        let waited = journal.posts_to(healthy.id).next().expect("a request").began.since(event.created_at());
        println!(
            "{backlog} held: {} in flight at most, {probes} probes, {waited:?} for another",
            journal.most_in_flight
        );
        assert!(journal.most_in_flight <= most_in_flight * 2 / 3 && waited < SECOND);
        // After 50 s without a failure the endpoint no longer counts as down, so the last few retries are not probes.
        let gaps = probed_at.windows(2).map(|pair| pair[1].since(pair[0]));
        let gaps: Vec<_> = gaps.take_while(|gap| *gap < 50 * SECOND).collect();
        assert!(gaps.len() > 10);
        assert!(gaps.iter().all(|gap| *gap > 4 * SECOND), "more than one probe in five seconds: {gaps:?}");
        // A delivery that was a probe goes on with its own retries, so probes last for about two retry schedules.
        assert!(probes < 2 * (5 + 60 + 300) / 5);
        assert!(journal.rows_of(dead.id).all(|row| row.outcome() == Some(Outcome::Failed)));
        assert_eq!(journal.own_events("outhook.delivery.failed").len(), backlog);
    });
}

#[test]
fn the_backlog_of_an_endpoint_that_refuses_stays_out_of_flight() {
    backlog_on_a_dead_endpoint(Script::answering(&[503]));
}

#[test]
fn the_backlog_of_an_endpoint_that_hangs_stays_out_of_flight() {
    backlog_on_a_dead_endpoint(Script::answering(&[SILENCE]));
}

#[test]
fn a_rate_limit_holds_under_many_senders_and_uses_no_attempt() {
    const EVENTS: usize = 300;
    const RATE: usize = 5;
    simulate(&Setup { concurrency: 20, ..Setup::default() }, async |world| {
        let limited =
            world.add_endpoint("acme", Script::HEALTHY, json!({"rate_limit": RATE, "retry_schedule": []})).await;
        publish_all(world, "acme", 0..EVENTS).await;
        settle_and_check(world, HOUR).await;

        let journal = world.cloud.journal.lock();
        let times: Vec<_> = journal.posts.iter().map(|post| post.began).collect();
        let took = times[EVENTS - 1].since(times[0]);
        println!("{EVENTS} at {RATE} a second took {took:?}");
        // Clocks and the claim's latency move a request by less than one slot.
        assert!(times.windows(RATE + 2).all(|window| window[RATE + 1].since(window[0]) > SECOND));
        assert!(took >= SECOND * (EVENTS / RATE - 1) as u32 && took < SECOND * (2 * EVENTS / RATE) as u32);
        assert!(times.len() == EVENTS && journal.rows_of(limited.id).all(|row| row.has_succeeded() && row.claims == 1));
    });
}

#[test]
fn what_waits_on_a_rate_limit_until_its_expiry_ends_uncounted() {
    let settings = vec![("RETENTION_DAYS", "1"), ("RETRY_SCHEDULE", "5"), ("BREAKER_FAILURES", "1")];
    simulate(&Setup { settings, ..Setup::default() }, async |world| {
        let limited = world.add_endpoint("acme", Script::HEALTHY, json!({"rate_limit": 1})).await;
        world.switch_off(&limited).await;
        publish_all(world, "acme", 0..60).await;
        // Twenty seconds before the last chance, which is ten minutes before the expiry.
        sleep(24 * HOUR - 620 * SECOND).await;
        world.switch_on(&limited).await;
        world.recover(&limited).await;
        settle_and_check(world, HOUR).await;

        let journal = world.cloud.journal.lock();
        let expired: Vec<DeliveryId> =
            journal.rows_of(limited.id).filter(|row| row.is_missed()).map(|it| it.id).collect();
        let notices = journal.own_events("outhook.delivery.failed");
        assert!(expired.len() >= 20 && expired.len() + journal.posts.len() == 60, "{}", expired.len());
        assert!(notices.len() == expired.len() && notices.iter().all(|notice| notice["reason"] == "rate_limited"));
        assert_eq!(journal.healths[&limited.id].most_failures, 0);
    });
}
