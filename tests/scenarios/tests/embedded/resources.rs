//! Lambda gives a sender 1,024 descriptors and little memory.

use std::net::Ipv4Addr;

use harness::{Dns, Embedded, Launch, Receiver, Reply, text};
use scenarios::payload_of;

use crate::load::{assert_all_succeed, create_endpoints, numbered_urls};

const MIB: u64 = 1024 * 1024;

fn limited_stack() -> Embedded {
    Launch { descriptors: Some(1024), ..Launch::default() }.start()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_largest_payloads_and_endless_responses_take_bounded_memory() {
    let (stack, receiver) = (limited_stack(), Receiver::answering([Reply::status(200).endless()]));
    let tenant = stack.tenant().await;
    create_endpoints(&tenant, numbered_urls(&receiver, 10)).await;
    assert_all_succeed(&tenant, &tenant.publish().await, 10).await;
    let before = harness::peak_memory(stack.id());

    for _ in 0..10 {
        let event = text(&tenant.publish_raw(&payload_of(1024 * 1024)).await.expect(202)["id"]);
        assert_all_succeed(&tenant, &event, 10).await;
    }

    // The whole process, of which the sender is a part, grows by less than the smallest Lambda has.
    let growth = harness::peak_memory(stack.id()) - before;
    assert!(growth < 128 * MIB, "grew by {} MiB", growth / MIB);
}

#[tokio::test]
async fn more_hosts_than_descriptors_all_get_their_event() {
    let (stack, receiver) = (limited_stack(), Receiver::start());
    let mut tenants = Vec::new();
    for _ in 0..13 {
        let tenant = stack.tenant().await;
        let urls = (0..100).map(|_| receiver.url_as(&Dns::shared().name_for(&[Ipv4Addr::LOCALHOST])));
        create_endpoints(&tenant, urls).await;
        tenants.push(tenant);
    }

    let events = futures::future::join_all(tenants.iter().map(|tenant| tenant.publish())).await;

    for (tenant, event) in tenants.iter().zip(&events) {
        assert_all_succeed(tenant, event, 100).await;
    }
    assert_eq!(receiver.count(), 1300);
}
