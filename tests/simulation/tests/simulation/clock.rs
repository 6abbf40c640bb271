//! What takes hours or days.

use std::time::Duration;

use model::DeliveryId;
use outhook_simulation::{Faults, Script, Setup, simulate};
use serde_json::json;
use tokio::time::sleep;

use crate::{HOUR, SECOND, publish, settle_and_check, until};

fn one_day() -> Setup {
    Setup { settings: vec![("RETENTION_DAYS", "1"), ("RETRY_SCHEDULE", "3600")], ..Setup::default() }
}

/// With the default settings, and an event each `interval` for as many as `events`.
fn hours_until_switched_off(statuses: &'static [u16], interval: Duration, events: usize) -> f64 {
    simulate(&Setup::default(), async |world| {
        let (target, began) =
            (world.add_endpoint("acme", Script::answering(statuses), json!({})).await, world.cloud.now());
        for number in 0..events {
            publish(world, "acme", number).await;
            sleep(interval).await;
        }
        settle_and_check(world, 48 * HOUR).await;
        let journal = world.cloud.journal.lock();
        let hours =
            journal.healths[&target.id].switch_offs.first().expect("a switch-off").since(began).div_duration_f64(HOUR);
        println!("{statuses:?} is switched off after {hours:.2} hours");
        hours
    })
}

/// The schedule is 27.6 hours and up to 20% of jitter, and the breaker needs one more.
#[test]
fn an_endpoint_that_answers_503_goes_off_after_a_day_and_more() {
    assert!((28.6..32.0).contains(&hours_until_switched_off(&[503], 60 * SECOND, 40)));
}

#[test]
fn an_endpoint_that_answers_401_goes_off_after_an_hour() {
    assert!((1.0..1.05).contains(&hours_until_switched_off(&[401], 120 * SECOND, 40)));
}

#[test]
fn a_retry_that_comes_due_after_its_event_expired_ends_with_a_notice() {
    // One waits in the queue across the expiry, and one is parked while the janitor is away.
    for (wait, missed_tick) in [(60, 0.0), (200, 1.0)] {
        simulate(&one_day(), async |world| {
            let cloud = &world.cloud;
            let target = world.add_endpoint("acme", Script::answering(&[503]), json!({"retry_schedule": [wait]})).await;
            cloud.faults.lock().loss = 1.0 - missed_tick;
            publish(world, "acme", 0).await;
            cloud.faults.lock().missed_tick = missed_tick;
            sleep(24 * HOUR - 700 * SECOND).await;
            cloud.faults.lock().loss = 0.0;
            world.recover(&target).await;
            until(world, || {
                cloud.journal.lock().deliveries.values().any(|history| history.row.last_attempt().is_some())
            })
            .await;
            *cloud.faults.lock() = Faults::OUTAGE;
            sleep(720 * SECOND).await;
            *cloud.faults.lock() = Faults::NONE;

            assert!(world.settle(HOUR).await);
            let journal = cloud.journal.lock();
            assert_eq!((journal.posts.len(), journal.events.len(), cloud.dead_letters()), (1, 2, 0));
            assert_eq!(journal.own_events("outhook.delivery.failed")[0]["reason"], "expired");
        });
    }
}

/// Nothing here deletes expired items, as DynamoDB may not for days.
#[test]
fn an_expired_event_is_never_served_and_its_key_is_free_again() {
    simulate(&one_day(), async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        let first = publish(world, "acme", 0).await;
        let delivery = DeliveryId::new(first, target.id);
        let visible = async || {
            let mut shown = 0;
            for path in
                [format!("events/{first}"), format!("events/{first}/deliveries"), format!("deliveries/{delivery}")]
            {
                shown += usize::from(world.call(&format!("GET tenants/acme/{path}"), &json!({})).await.status != 404);
            }
            for list in ["events".to_owned(), format!("endpoints/{}/deliveries", target.id)] {
                let page = world.call(&format!("GET tenants/acme/{list}"), &json!({})).await.body;
                shown += usize::from(page["data"].to_string().contains(&first.to_string()));
            }
            shown
        };
        sleep(24 * HOUR - 5 * SECOND).await;
        assert_eq!((visible().await, publish(world, "acme", 0).await), (5, first));
        sleep(10 * SECOND).await;
        assert_eq!(visible().await, 0);
        assert_eq!(
            world.call(&format!("POST tenants/acme/deliveries/{delivery}/resend"), &json!({})).await.status,
            404
        );

        let second = publish(world, "acme", 0).await;
        assert!(world.settle(HOUR).await);
        assert_eq!(visible().await, 0);
        let posted: Vec<_> = world.cloud.journal.lock().posts.iter().map(|post| post.delivery.event()).collect();
        assert!(second != first && posted == [first, second]);
    });
}

#[test]
fn more_short_waits_than_a_message_has_receives_leave_no_dead_letter() {
    simulate(&Setup::default(), async |world| {
        let schedule = [60; 30];
        world.add_endpoint("acme", Script::answering(&[503]), json!({"retry_schedule": schedule})).await;
        publish(world, "acme", 0).await;
        settle_and_check(world, 2 * HOUR).await;
        assert_eq!(world.cloud.journal.lock().posts.len(), 1 + schedule.len());
    });
}
