//! Connections to AWS, under what a Lambda sandbox does to them.

use std::time::Duration;

use aws_smithy_runtime_api::client::{http::HttpConnector, orchestrator::HttpRequest};
use futures::future::join_all;
use harness::{Receiver, Reply};
use outhook_aws::Https;

async fn call(https: &Https, receiver: &Receiver) -> bool {
    https.call(HttpRequest::get(receiver.url()).expect("the URL is valid")).await.is_ok()
}

#[tokio::test]
async fn a_pool_of_dead_connections_costs_one_attempt() {
    let (https, receiver) = (Https::default(), Receiver::answering([Reply::status(200).held()]));
    let opening = join_all((0..8).map(|_| call(&https, &receiver)));
    tokio::join!(opening, async {
        receiver.received(8).await;
        receiver.release();
    });
    receiver.answer([200]);
    receiver.forget_connections();
    assert!(!call(&https, &receiver).await);
    assert!(call(&https, &receiver).await);
}

#[tokio::test]
async fn a_burst_of_calls_shares_a_few_connections() {
    let receiver = Receiver::answering([Reply::status(200).after(Duration::from_millis(50))]);
    let https = Https::default();
    assert!(join_all((0..400).map(|_| call(&https, &receiver))).await.into_iter().all(|answered| answered));
    assert!(receiver.connections() < 200, "{} connections", receiver.connections());
}
