use std::time::Duration;

use futures::future::join_all;
use harness::{Receiver, eventually};
use scenarios::{assert_ended, stack, tenant};
use serde_json::json;

#[tokio::test]
async fn an_endpoint_that_keeps_up_has_no_backlog() {
    let (tenant, receiver) = (tenant().await, Receiver::start());
    let endpoint = tenant.endpoint(&receiver.url()).await;
    endpoint.completed(&tenant.publish().await).await;

    let empty = json!({
        "size": 0, "size_is_estimate": false, "oldest_at": null, "reason": null, "waiting_for_order": 0, "waits_for": null,
    });
    assert_eq!(endpoint.read("/backlog").await, empty);
}

#[tokio::test]
async fn what_waits_for_a_rate_limit_is_shown_and_goes_once_the_limit_is_removed() {
    let (tenant, receiver) = (tenant().await, Receiver::start());
    let endpoint = tenant.endpoint_with(&receiver.url(), json!({"rate_limit": 1})).await;
    let events = vec![json!({"tenant": tenant.id, "type": "a.b", "payload": {}}); 100];
    stack().ingest().post("/v1/events/batch", json!({"events": events})).await.expect(202);

    let read_backlog = async || Some(endpoint.read("/backlog").await).filter(|it| it["size"].as_u64() > Some(40));
    let backlog = eventually("a backlog of over 40", read_backlog).await;
    assert!(backlog["reason"] == "rate_limit" && backlog["oldest_at"].is_string(), "{backlog}");
    let deliveries = endpoint.list("/deliveries?state=pending").await;
    assert!(deliveries.iter().any(|delivery| delivery["held"] == "backlog" && delivery["next_attempt_at"].is_null()));

    endpoint.patch("", json!({"rate_limit": null})).await.expect(200);

    receiver.received(100).await;
    eventually("an empty backlog", async || (endpoint.read("/backlog").await["size"] == 0).then_some(())).await;
}

#[tokio::test]
async fn activating_brings_forward_the_retries_that_are_hours_away() {
    let (tenant, receiver) = (tenant().await, Receiver::answering([503]));
    let endpoint = tenant.endpoint_with(&receiver.url(), json!({"retry_schedule": [36_000]})).await;
    let events = join_all((0..3).map(|_| tenant.publish())).await;
    join_all(events.iter().map(|event| endpoint.attempted(event, 1))).await;
    endpoint.delete("/activation").await.expect(200);
    receiver.answer([200]);

    endpoint.post("/activation", json!({})).await.expect(200);

    for event in &events {
        assert_ended(&endpoint.completed(event).await, "succeeded", json!([503, 200]));
    }
}

#[tokio::test]
async fn a_resend_goes_ahead_of_the_backlog_and_is_sent_once() {
    let (tenant, receiver) = (tenant().await, Receiver::start());
    let endpoint = tenant.endpoint_with(&receiver.url(), json!({"rate_limit": 1})).await;
    let events = vec![json!({"tenant": tenant.id, "type": "a.b", "payload": {}}); 99];
    stack().ingest().post("/v1/events/batch", json!({"events": events})).await.expect(202);
    let read_backlog = async || Some(endpoint.read("/backlog").await).filter(|it| it["size"].as_u64() > Some(70));
    eventually("a backlog of over 70", read_backlog).await;
    // A sender may go by what it read up to three seconds ago. Until then, one that has not met the backlog can send at once.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let last = tenant.publish().await;
    let held = endpoint.delivery_when(&last, "held", |delivery| delivery["held"] == "backlog").await;

    tenant.post(&format!("/deliveries/{}/resend", harness::text(&held["id"])), json!({})).await.expect(202);

    assert_ended(&endpoint.completed(&last).await, "succeeded", json!([200]));
    assert!(receiver.count() < 70);
    endpoint.delete("").await.expect(204);
}
