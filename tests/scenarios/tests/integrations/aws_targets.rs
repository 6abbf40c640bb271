//! Endpoints in AWS, against an imitation that can answer as no emulator does. `tests/aws` has the emulators' tests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use harness::{Embedded, Endpoint, Launch, Receiver, Reply, Request, Settings, Tenant, eventually, sts, text};
use serde_json::{Value, json};

const OPERATOR: &str = "000000000000";
const QUEUE: &str = "arn:aws:sqs:eu-west-1:111122223333:orders.fifo";
const BUS: &str = "arn:aws:events:eu-west-1:111122223333:event-bus/orders";
const FUNCTION: &str = "arn:aws:lambda:eu-west-1:111122223333:function:orders";

/// Whom a role lets in.
#[derive(Clone)]
enum Trust {
    ExternalId(String),
    AnyExternalId,
    Everyone,
    NeverAnswers,
}

#[derive(Default)]
struct Script {
    roles: HashMap<String, Trust>,
    /// The answers to the next calls that send an event, last first. Any later one succeeds.
    replies: Vec<Reply>,
}

struct World {
    outhook: Embedded,
    aws: Receiver,
    script: Arc<Mutex<Script>>,
}

impl World {
    fn start() -> Self {
        let aws = Receiver::start();
        let script = Arc::new(Mutex::new(Script::default()));
        let shared = script.clone();
        aws.answer_with(move |request| shared.lock().expect("no holder panics").answer(request));
        let variables =
            vec![("AWS_REGION", "us-east-1".into()), ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", aws.port()))];
        let settings = Settings::default().with("RetrySchedule", "1,1").with("TimeoutSeconds", 3);
        Self { outhook: Launch { settings, variables, ..Launch::default() }.start(), aws, script }
    }

    fn trust(&self, role: &str, trust: Trust) {
        self.script.lock().expect("no holder panics").roles.insert(role.into(), trust);
    }

    fn answer_in_turn(&self, replies: impl DoubleEndedIterator<Item = Reply>) {
        self.script.lock().expect("no holder panics").replies = replies.rev().collect();
    }

    async fn role_of(&self, tenant: &Tenant, account: &str) -> String {
        let role = format!("arn:aws:iam::{account}:role/{}", harness::unique("role"));
        self.trust(&role, Trust::ExternalId(text(&tenant.read("/aws-access").await["external_id"])));
        role
    }

    async fn endpoint(&self, tenant: &Tenant, target: &str) -> (Endpoint, String) {
        let role = self.role_of(tenant, "111122223333").await;
        let created = create(tenant, target, &role).await.expect(201);
        (tenant.known_endpoint(&text(&created["id"]), &text(&created["secret"])), role)
    }

    fn sent_messages(&self) -> Vec<Value> {
        self.aws.requests().iter().filter(|request| operation(request) == "SendMessage").map(Request::json).collect()
    }
}

impl Script {
    fn answer(&mut self, request: &Request) -> Reply {
        let form: HashMap<_, _> = form_urlencoded::parse(&request.body).into_owned().collect();
        match form.get("Action").map(String::as_str) {
            Some("GetCallerIdentity") => sts::caller_in(OPERATOR),
            Some("AssumeRole") => {
                let is_let_in = match (self.roles.get(&form["RoleArn"]), form.get("ExternalId")) {
                    (Some(Trust::NeverAnswers), _) => return Reply::hang(),
                    (Some(Trust::ExternalId(trusted)), given) => given == Some(trusted),
                    (Some(Trust::AnyExternalId), given) => given.is_some(),
                    (trust, _) => trust.is_some(),
                };
                sts::assume_role(is_let_in)
            }
            _ if operation(request) == "DescribeEventBus" && request.json()["Name"] != BUS => {
                Reply::status(400).body(r#"{"__type": "ResourceNotFoundException"}"#)
            }
            _ if operation(request) == "DescribeEventBus" => {
                Reply::status(400).body(r#"{"__type": "AccessDeniedException"}"#)
            }
            _ => self.replies.pop().unwrap_or_else(|| Reply::status(200).body("{}")),
        }
    }
}

fn operation(request: &Request) -> &str {
    let target = request.headers.get("x-amz-target").and_then(|target| target.to_str().ok());
    target.and_then(|target| target.rsplit('.').next()).unwrap_or_default()
}

async fn create(tenant: &Tenant, target: &str, role: &str) -> harness::Answer {
    tenant.post("/endpoints", json!({"kind": "aws", "target": target, "role": role})).await
}

fn errors(delivery: &Value) -> Vec<Value> {
    delivery["attempts"].as_array().into_iter().flatten().map(|attempt| attempt["error"].clone()).collect()
}

#[tokio::test]
async fn a_role_must_let_in_this_tenant_and_no_other() {
    let world = World::start();
    let (tenant, other) = (world.outhook.tenant().await, world.outhook.tenant().await);
    let role = world.role_of(&tenant, "111122223333").await;
    let refusal = async |tenant| text(&create(tenant, QUEUE, &role).await.expect(422)["detail"]);

    assert_eq!(tenant.read("/aws-access").await["principals"], json!([format!("arn:aws:iam::{OPERATOR}:root")]));
    create(&tenant, QUEUE, &role).await.expect(201);
    assert!(refusal(&other).await.starts_with("role: it could not be assumed"));
    for trust in [Trust::Everyone, Trust::AnyExternalId] {
        world.trust(&role, trust);
        assert!(refusal(&tenant).await.starts_with("role: it can be assumed without your external id"));
    }
}

#[tokio::test]
async fn the_operators_account_is_reached_only_while_the_operator_allows_it() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let own_role = world.role_of(&tenant, OPERATOR).await;
    let foreign_role = world.role_of(&tenant, "111122223333").await;
    let own_queue = QUEUE.replace("111122223333", OPERATOR);
    assert!(text(&create(&tenant, QUEUE, &own_role).await.expect(422)["detail"]).starts_with("role: "));
    assert!(text(&create(&tenant, &own_queue, &foreign_role).await.expect(422)["detail"]).starts_with("target: "));

    tenant.put("", json!({"own_account": true})).await.expect(200);
    let created = create(&tenant, &own_queue, &own_role).await.expect(201);
    let endpoint = tenant.known_endpoint(&text(&created["id"]), "");
    assert_eq!(endpoint.completed(&tenant.publish().await).await["outcome"], "succeeded");

    tenant.put("", json!({"own_account": false})).await.expect(200);
    assert_eq!(errors(&endpoint.attempted(&tenant.publish().await, 1).await)[0], "access_denied");
    assert_eq!(world.sent_messages().len(), 1);
}

#[tokio::test]
async fn a_retry_is_deduplicated_and_a_resend_or_a_recovery_is_not() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let (endpoint, _) = world.endpoint(&tenant, QUEUE).await;
    world.answer_in_turn([Reply::status(400).body(r#"{"__type": "com.amazonaws.sqs#RequestThrottled"}"#)].into_iter());

    let event = tenant.publish().await;
    let delivery = endpoint.completed(&event).await;
    tenant.post(&format!("/deliveries/{}/resend", text(&delivery["id"])), json!({})).await.expect(202);
    endpoint.attempted(&event, 3).await;
    endpoint.post("/recovery", json!({"include_delivered": true})).await.expect(202);
    endpoint.attempted(&event, 4).await;

    assert_eq!(errors(&delivery), [json!("throttled"), Value::Null]);
    let ids: Vec<_> = world.sent_messages().iter().map(|it| text(&it["MessageDeduplicationId"])).collect();
    assert!(ids[0] == ids[1] && ids[1] != ids[2] && ids[2] != ids[3] && ids[3] != ids[0], "{ids:?}");
    assert!(world.sent_messages().iter().all(|message| message["MessageGroupId"] == event.as_str()));
    let sending = world.aws.requests().into_iter().rfind(|request| operation(request) == "SendMessage").unwrap();
    let signature = sending.header("authorization");
    assert!(signature.contains("Credential=ASSUMED/") && signature.contains("/eu-west-1/sqs/"), "{signature}");
}

#[tokio::test]
async fn an_answer_of_200_that_reports_a_failure_is_one() {
    let world = World::start();
    let failed_entry =
        r#"{"FailedEntryCount": 1, "Entries": [{"ErrorCode": "InternalFailure", "ErrorMessage": "Oh"}]}"#;
    let crash = Reply::status(200).header("x-amz-function-error", "Unhandled").body(r#"{"errorMessage": "Oh"}"#);
    for (target, reply) in [(BUS, Reply::status(200).body(failed_entry)), (FUNCTION, crash)] {
        let tenant = world.outhook.tenant().await;
        let (endpoint, _) = world.endpoint(&tenant, target).await;
        world.answer_in_turn([reply].into_iter());

        let delivery = endpoint.completed(&tenant.publish().await).await;

        assert_eq!(errors(&delivery), [json!("target_failed"), Value::Null]);
        assert!(text(&delivery["attempts"][0]["error_detail"]).contains("Oh"));
    }
}

#[tokio::test]
async fn an_event_is_not_put_on_a_bus_that_would_drop_it() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let (endpoint, _) = world.endpoint(&tenant, &BUS.replace("orders", "missing")).await;

    assert_eq!(errors(&endpoint.attempted(&tenant.publish().await, 1).await)[0], "target_not_found");
    assert!(world.aws.requests().iter().all(|request| operation(request) != "PutEvents"));
}

#[tokio::test]
async fn an_event_that_is_too_large_fails_at_once() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let (endpoint, _) = world.endpoint(&tenant, BUS).await;

    let delivery = endpoint.completed(&tenant.publish_as("large", json!("x".repeat(600_000))).await).await;

    assert_eq!((&delivery["outcome"], errors(&delivery)), (&json!("failed"), vec![json!("payload_too_large")]));
}

#[tokio::test]
async fn a_role_that_is_revoked_or_never_answers_fails_only_its_own_endpoint() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let (silent, silent_role) = world.endpoint(&tenant, FUNCTION).await;
    let (revoked, revoked_role) = world.endpoint(&tenant, FUNCTION).await;
    let (healthy, _) = world.endpoint(&tenant, QUEUE).await;
    world.trust(&silent_role, Trust::NeverAnswers);
    world.trust(&revoked_role, Trust::ExternalId("another".into()));

    let mut events = Vec::new();
    for _ in 0..80 {
        events.push(tenant.publish().await);
    }

    eventually("80 messages", async || (world.sent_messages().len() == 80).then_some(())).await;
    assert_eq!(errors(&healthy.completed(&events[79]).await), [Value::Null]);
    assert_eq!(errors(&revoked.attempted(&events[0], 1).await)[0], "access_denied");
    assert_eq!(errors(&silent.attempted(&events[0], 1).await)[0], "connection_timeout");
    assert!(!world.outhook.logs().contains("ERROR"));
}

#[tokio::test]
async fn the_settings_of_an_http_request_are_refused() {
    let world = World::start();
    let tenant = world.outhook.tenant().await;
    let (endpoint, role) = world.endpoint(&tenant, QUEUE).await;

    for (field, value) in
        [("url", json!("https://example.com")), ("headers", json!({"a": "b"})), ("responses", json!({"4xx": "retry"}))]
    {
        let new = json!({"kind": "aws", "target": QUEUE, "role": role, field: value});
        assert!(text(&tenant.post("/endpoints", new).await.expect(422)["detail"]).starts_with(field));
        endpoint.patch("", json!({field: value})).await.expect(422);
    }
    endpoint.patch("", json!({"target": BUS})).await.expect(422);
    endpoint.post("/replacement", json!({"url": "https://example.com"})).await.expect(409);
    let changed = endpoint.patch("", json!({"rate_limit": 5, "ordered": true})).await.expect(200);
    assert_eq!((&changed["kind"], &changed["target"], &changed["url"]), (&json!("aws"), &json!(QUEUE), &Value::Null));
}
