//! The order of the calls decides which endpoints get an event, whatever the clocks say and however late fan-out is.

use outhook_simulation::{Lateness, Script, Setup, Target, World, simulate};
use serde_json::{Value, json};

use crate::{HOUR, SECOND, publish, sent_to, settle_and_check, until};

async fn change(world: &World, target: &Target, fields: Value) {
    let response = world.ask(target, "PATCH", "", fields).await;
    assert_eq!(response.status, 200, "{}", response.body);
}

#[test]
fn each_change_applies_from_the_next_event_on_although_one_clock_is_a_minute_behind() {
    let minute = 60 * SECOND;
    for lateness in
        [Lateness { ingest: minute, ..Lateness::default() }, Lateness { admin: minute, ..Lateness::default() }]
    {
        simulate(&Setup::default(), async |world| {
            world.start_api(lateness);
            world.cloud.faults.lock().is_stream_stopped = true;
            publish(world, "acme", 0).await;
            let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
            let mut expected = vec![publish(world, "acme", 1).await];
            change(world, &target, json!({"event_types": ["order.sent"]})).await;
            publish(world, "acme", 2).await;
            change(world, &target, json!({"event_types": null})).await;
            expected.push(publish(world, "acme", 3).await);
            world.switch_off(&target).await;
            publish(world, "acme", 4).await;
            world.switch_on(&target).await;
            expected.push(publish(world, "acme", 5).await);
            world.call("PUT tenants/acme", &json!({"entitled": false})).await;
            publish(world, "acme", 6).await;
            world.call("PUT tenants/acme", &json!({"entitled": true})).await;
            expected.push(publish(world, "acme", 7).await);
            world.cloud.faults.lock().is_stream_stopped = false;

            assert!(world.settle(HOUR).await);
            assert_eq!(sent_to(world, &target), expected, "{lateness:?}");
        });
    }
}

#[test]
fn a_late_fan_out_goes_by_the_subscription_of_its_time_after_any_number_of_edits() {
    simulate(&Setup::default(), async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        world.cloud.faults.lock().is_stream_stopped = true;
        let mut expected = Vec::new();
        for round in 0..20 {
            change(world, &target, json!({"filter": {"/number": [2 * round]}})).await;
            expected.push(publish(world, "acme", 2 * round).await);
            publish(world, "acme", 2 * round + 1).await;
        }
        world.cloud.faults.lock().is_stream_stopped = false;

        assert!(world.settle(HOUR).await);
        assert_eq!(sent_to(world, &target), expected);
    });
}

#[test]
fn a_late_fan_out_sends_nothing_from_any_earlier_pause() {
    simulate(&Setup::default(), async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        world.cloud.faults.lock().is_stream_stopped = true;
        let mut expected = Vec::new();
        for round in 0..3 {
            world.switch_off(&target).await;
            publish(world, "acme", 3 * round).await;
            world.switch_on(&target).await;
            world.call("PUT tenants/acme", &json!({"entitled": false})).await;
            publish(world, "acme", 3 * round + 1).await;
            world.call("PUT tenants/acme", &json!({"entitled": true})).await;
            expected.push(publish(world, "acme", 3 * round + 2).await);
        }
        world.cloud.faults.lock().is_stream_stopped = false;

        assert!(world.settle(HOUR).await);
        assert_eq!(sent_to(world, &target), expected);
    });
}

/// JSON writes each control character of the pointer as six bytes, and an item holds 400 KB.
#[test]
fn an_endpoint_with_the_largest_stored_filter_can_be_edited_again_and_again() {
    simulate(&Setup::default(), async |world| {
        let target = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        let types: Vec<_> = (0..256).map(|number| format!("{number:0128}")).collect();
        for edit in 0..10 {
            let filter = json!({format!("/{}", "\u{1}".repeat(8000)): [edit]});
            change(world, &target, json!({"event_types": types, "filter": filter})).await;
        }
    });
}

#[test]
fn a_change_applies_to_the_next_event_although_fan_out_has_just_read_the_tenant() {
    simulate(&Setup::default(), async |world| {
        world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        publish(world, "acme", 0).await;
        until(world, || !world.cloud.journal.lock().deliveries.is_empty()).await;
        let added = world.add_endpoint("acme", Script::HEALTHY, json!({})).await;
        let event = publish(world, "acme", 1).await;
        settle_and_check(world, HOUR).await;
        assert_eq!(sent_to(world, &added), [event]);
    });
}
