//! Calls that no SDK client makes, against a stand-in for Lambda's API.

use aws_credential_types::Credentials;
use harness::{Receiver, Reply};
use outhook_aws::{SignedClient, lambda};

fn client_of(service: &Receiver) -> SignedClient {
    let credentials = Credentials::new("KEY", "secret", Some("session".into()), None, "test");
    let config = outhook_aws::configure("eu-west-1".into(), credentials);
    let config = config.endpoint_url(service.url());
    SignedClient::new(&config.build())
}

fn refusal(status: u16, code: &str) -> Reply {
    Reply::status(status).header("x-amzn-errortype", code).body(r#"{"Message":"the reason"}"#)
}

#[tokio::test]
async fn an_invocation_is_signed_and_gives_the_functions_result() {
    let service = Receiver::answering([Reply::status(200).body("7")]);
    let invocation = lambda::invoke(&client_of(&service), "digest").await.unwrap();
    assert!(!invocation.has_failed);
    assert_eq!(invocation.payload, b"7");

    let request = &service.requests()[0];
    assert_eq!(request.method, "POST");
    assert!(request.target.ends_with("/2015-03-31/functions/digest/invocations"), "{request:?}");
    assert!(request.header("authorization").contains("/eu-west-1/lambda/aws4_request"), "{request:?}");
    assert_eq!(request.header("x-amz-security-token"), "session");
}

#[tokio::test]
async fn throttling_and_outages_are_retried() {
    let success = Reply::status(200).body(r#"{"ReservedConcurrentExecutions":3}"#);
    let service = Receiver::answering([refusal(429, "TooManyRequestsException"), Reply::status(503), success]);
    assert_eq!(lambda::reserved_concurrency(&client_of(&service), "sender").await.unwrap(), Some(3));
    assert_eq!(service.count(), 3);
}

#[tokio::test]
async fn any_other_refusal_is_reported_at_once_with_its_reason() {
    let service = Receiver::answering([refusal(403, "AccessDeniedException:http://internal.example/")]);
    let error = lambda::unreserved_concurrency(&client_of(&service)).await.unwrap_err();
    assert_eq!(error.to_string(), "GetAccountSettings failed: AccessDeniedException: the reason");
    assert_eq!(service.count(), 1);
}
