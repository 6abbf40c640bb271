//! The operations refuse a caller by themselves. The API and the portal check first, so their tests cannot show this.

use std::sync::Arc;

use ambient::Ambient;
use api::Paging;
use async_trait::async_trait;
use aws::dynamodb::Client;
use egress::Egress;
use keyring::FixedSecret;
use model::{
    Actor, AttemptId, Delivery, DeliveryId, Draft, EndpointId, EventHash, EventId, EventType, JobId, KeyId, Payload,
    Role, SourceId, Tenant, Time,
};
use operations::{AttemptFilter, Caller, Error, Operations, Secrets, Span};
use outhook_host::database::{self, Dynamo, Reply};
use queue::{Backend, Entry, Lane, Queue, Received};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use settings::Settings;
use store::{Bucket, Store};

static OPERATOR: Caller = Caller::STACK_ADMIN;
static PUBLISHER: Caller =
    Caller { role: Role::Publish, tenant: None, actor: Actor::STACK_ADMIN, feature_flags: Vec::new() };

struct Cloud(dynoxide::Database);

#[async_trait]
impl Dynamo for Cloud {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        Ok(database::execute(&self.0, operation, request, |_| Ok(())).0)
    }
}

#[async_trait]
impl Backend for Cloud {
    async fn send_batch(&self, _: Lane, _: &[&Entry]) -> Result<Vec<usize>, aws::Error> {
        panic!("a refused operation sent a message")
    }

    async fn hide(&self, _: &Received, _: u32) -> Result<(), aws::Error> {
        panic!("no operation reads a queue")
    }
}

/// A tenant with one endpoint, event and delivery, all of which are hidden from its customer.
struct Scene {
    operations: Operations,
    tenant: Tenant,
    endpoint: EndpointId,
    event: EventId,
}

fn start() -> Time {
    Time::from_millis(1_800_000_000_000)
}

fn input<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_str(&json.to_string()).expect("the input is valid")
}

/// An endpoint that is created switched off needs no DNS.
fn new_endpoint() -> api::NewEndpoint {
    input(json!({"url": "https://receiver.example/", "event_types": ["inbound.*"], "active": false}))
}

fn customer_of(tenant: &str) -> Caller {
    Caller { tenant: Some(input(json!(tenant))), ..Caller::STACK_ADMIN }
}

/// Runs each call, and gives its name with its error.
macro_rules! errors {
    ($operations:expr, $($name:ident($($argument:expr),*);)*) => {
        vec![$((stringify!($name), Box::pin($operations.$name($($argument),*)).await.err()),)*]
    };
}

type Errors = Vec<(&'static str, Option<Error>)>;

#[track_caller]
fn assert_all(errors: Errors, is_expected: fn(&Error) -> bool) {
    for (operation, error) in errors {
        assert!(error.as_ref().is_some_and(is_expected), "{operation}: {error:?}");
    }
}

impl Scene {
    async fn new() -> anyhow::Result<Self> {
        let ambient = Ambient::simulated(0, start());
        let cloud = Arc::new(Cloud(dynoxide::Database::memory()?));
        let no_bucket = Arc::new(Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
        let store = Store::new(Client::of(cloud.clone()), database::tables(), no_bucket, &ambient);
        store.create_tables().await?;
        let ring = Arc::new(FixedSecret(json!({"current": "k1", "k1": "k".repeat(32)}).to_string().into()));
        let secrets = Secrets { admin_key: ring.clone(), key_ring: ring.clone(), source_ring: ring };
        let settings = Arc::new(Settings::read(|_| None)?);
        let egress = Arc::new(Egress::new(&settings)?);
        let operations = Operations::new(&store, &Queue::new(cloud), secrets, egress, &settings, &ambient);

        let id = "acme".parse()?;
        let endpoint = operations.create_endpoint(&OPERATOR, &id, &new_endpoint()).await?.0.endpoint.id;
        let tenant = store.tenant(&id).await?;
        let event_type = EventType::inbound("stripe", "invoice.paid");
        let draft = Draft::new(id.clone(), EventHash::random([0; 16]), event_type, Payload::of(&json!({})));
        let new = draft.dated(ambient.now(), settings.retention);
        let event = store.publish(&new).await?.id();
        let record = store.endpoint(&id, endpoint).await?.expect("it was created");
        store.create(&Delivery::new(&tenant, &new.event, &record)).await?;
        Ok(Self { operations, tenant, endpoint, event })
    }

    async fn call_on_records(&self, caller: &Caller) -> Errors {
        let Self { endpoint, event, .. } = *self;
        let tenant = &self.tenant.id;
        let delivery = DeliveryId::new(event, endpoint);
        let filter = &AttemptFilter { messages: &Default::default(), is_wanted: &|_| true };
        let paging = &Paging::default();
        errors! { self.operations,
            get_endpoint(caller, tenant, endpoint);
            change_endpoint(caller, tenant, endpoint, &Default::default(), &Default::default());
            activate_endpoint(caller, tenant, endpoint);
            deactivate_endpoint(caller, tenant, endpoint);
            rotate_secret(caller, tenant, endpoint, Default::default());
            end_grace(caller, tenant, endpoint);
            send_test(caller, tenant, endpoint, Default::default());
            start_recovery(caller, tenant, endpoint, Default::default());
            get_recovery(caller, tenant, endpoint, JobId::random(Default::default()));
            get_backlog(caller, tenant, endpoint);
            get_stats(caller, tenant, endpoint, Default::default());
            list_endpoint_deliveries(caller, tenant, endpoint, Default::default(), paging);
            list_delivery_records(caller, tenant, endpoint, Default::default(), paging);
            get_event(caller, tenant, event);
            explain_event(caller, &self.tenant, event, paging);
            list_routing(caller, tenant, event, paging);
            list_event_deliveries(caller, tenant, event, paging);
            get_delivery(caller, tenant, delivery);
            explain_delivery(caller, tenant, delivery);
            resend_delivery(caller, tenant, delivery);
            resend_or_send(caller, tenant, delivery);
            replacement_of(caller, tenant, endpoint);
            replace_endpoint(caller, tenant, endpoint, &input(json!({"url": "https://other.example/"})));
            find_endpoint(caller, tenant, &endpoint.to_string());
            update_endpoint(caller, tenant, endpoint, &Default::default());
            read_secret(caller, tenant, endpoint, "key");
            find_event(caller, tenant, &event.to_string());
            list_endpoint_messages(caller, tenant, endpoint, filter.messages, |_| true, Span::newest(None, 1), true);
            list_message_endpoints(caller, tenant, event, Span::newest(None, 1));
            list_endpoint_attempts(caller, tenant, endpoint, filter, Span::newest(None, 1));
            list_event_attempts(caller, tenant, event, None, filter, Span::newest(None, 1));
            get_attempt(caller, tenant, AttemptId::new(delivery, 1));
            delete_endpoint(caller, tenant, endpoint);
        }
    }

    async fn call_on_tenant(&self, caller: &Caller) -> Errors {
        let tenant = &self.tenant.id;
        let paging = &Paging::default();
        errors! { self.operations,
            get_tenant(caller, tenant);
            tenant_record(caller, tenant);
            create_endpoint(caller, tenant, &new_endpoint());
            check_endpoint(caller, tenant, &new_endpoint());
            list_endpoints(caller, tenant, paging);
            list_events(caller, tenant, &Default::default(), paging);
            list_event_records(caller, tenant, &Default::default(), paging);
            event_records(caller, tenant, &[self.event]);
            search_events(caller, tenant, &input(json!("text")), &Default::default(), paging);
            explain_match(caller, &self.tenant, self.event, &input(json!("text")), paging);
            deliveries_of_events(caller, &self.tenant, &[]);
            create_portal_link(caller, tenant, "https://outhook.example", Default::default());
            end_portal_links(caller, tenant);
            get_application(caller, tenant);
            list_endpoints_in(caller, tenant, Span::newest(None, 1));
            list_messages(caller, tenant, &Default::default(), Span::newest(None, 1), true);
            list_tenant_usage(caller, tenant, Default::default());
            list_tenant_audit(caller, tenant, &Default::default(), paging);
        }
    }

    async fn call_as_if_operator(&self, caller: &Caller) -> Errors {
        let tenant = &self.tenant.id;
        let paging = &Paging::default();
        let source = SourceId::new(start(), Default::default());
        let job = JobId::random(Default::default());
        errors! { self.operations,
            list_tenants(caller, &Default::default(), paging);
            put_tenant(caller, tenant, &Default::default(), &Default::default());
            erase_tenant(caller, tenant);
            list_failing_endpoints(caller, paging);
            list_failing_sources(caller, paging);
            put_branding(caller, Default::default());
            create_source(caller, tenant, &input(json!({"provider": "standard", "secret": "secret"})));
            list_sources(caller, tenant, paging);
            get_source(caller, tenant, source);
            change_source(caller, tenant, source, &input(json!({})));
            delete_source(caller, tenant, source);
            put_event_type(caller, input(json!("release.published")), Default::default());
            delete_event_type(caller, &input(json!("release.published")));
            create_key(caller, input(json!({"role": "admin"})));
            list_keys(caller, paging);
            list_usage(caller, Default::default(), paging);
            list_audit(caller, &Default::default(), paging);
            revoke_key(caller, KeyId::new(start(), Default::default()));
            start_repair(caller, api::NewRepair { since: start() });
            get_repair(caller, job);
            delete_event(caller, tenant, self.event);
            start_bulk_recovery(caller, input(json!({"since": start()})));
            get_bulk_recovery(caller, job);
            stop_bulk_recovery(caller, job);
            list_applications(caller, Span::newest(None, 1));
            create_application(caller, None, &Default::default());
            change_application(caller, tenant, &Default::default());
            create_link_and_token(caller, tenant, "https://outhook.example", Default::default(), Vec::new());
            delete_events(caller, tenant, Vec::new());
            erase_response(caller, tenant, AttemptId::new(DeliveryId::new(self.event, self.endpoint), 1));
            delete_catalogue_entry(caller, &input(json!("release.published")));
            start_reseal(caller);
            get_reseal(caller, job);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_publisher_is_refused_every_operation() -> anyhow::Result<()> {
    let scene = Scene::new().await?;
    let is_forbidden = |error: &Error| matches!(error, Error::Forbidden(_));
    assert_all(scene.call_on_records(&PUBLISHER).await, is_forbidden);
    assert_all(scene.call_on_tenant(&PUBLISHER).await, is_forbidden);
    assert_all(scene.call_as_if_operator(&PUBLISHER).await, is_forbidden);
    let catalogue = errors! { scene.operations,
        list_event_types(&PUBLISHER, &Paging::default());
        get_event_type(&PUBLISHER, &input(json!("release.published")));
    };
    assert_all(catalogue, is_forbidden);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_customer_does_not_find_another_tenant() -> anyhow::Result<()> {
    let scene = Scene::new().await?;
    let is_tenant_missing = |error: &Error| matches!(error, Error::NotFound("tenant"));
    assert_all(scene.call_on_records(&customer_of("other")).await, is_tenant_missing);
    assert_all(scene.call_on_tenant(&customer_of("other")).await, is_tenant_missing);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_customer_is_refused_the_operators_operations() -> anyhow::Result<()> {
    let scene = Scene::new().await?;
    assert_all(scene.call_as_if_operator(&customer_of("acme")).await, |error| matches!(error, Error::Forbidden(_)));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_customer_does_not_find_the_records_that_only_the_operator_sees() -> anyhow::Result<()> {
    let scene = Scene::new().await?;
    let is_record_missing =
        |error: &Error| matches!(error, Error::NotFound("endpoint" | "event" | "message" | "delivery"));
    assert_all(scene.call_on_records(&customer_of("acme")).await, is_record_missing);
    for (operation, error) in scene.call_on_tenant(&OPERATOR).await {
        assert!(error.is_none(), "{operation}: {error:?}");
    }
    let delivery = DeliveryId::new(scene.event, scene.endpoint);
    let report = scene.operations.explain_delivery(&OPERATOR, &scene.tenant.id, delivery).await?;
    assert!(report.is_some_and(|report| report.endpoint.is_some()));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_reader_may_only_read_and_support_may_do_three_things_more() -> anyhow::Result<()> {
    let scene = Scene::new().await?;
    let reading = [
        "get_",
        "list_",
        "explain_",
        "search_",
        "find_",
        "read_",
        "tenant_record",
        "event_records",
        "deliveries_of_events",
        "replacement_of",
    ];
    let supporting = ["resend_", "start_recovery", "activate_endpoint"];
    // No endpoint has this id, so an operation that lets the caller in fails before it looks up a name or sends anything.
    let scene = Scene { endpoint: EndpointId::new(start(), Default::default()), ..scene };
    for (role, others) in [(Role::Read, &[][..]), (Role::Support, &supporting[..])] {
        let caller = Caller { role, ..Caller::STACK_ADMIN };
        let mut errors = scene.call_on_records(&caller).await;
        errors.extend(scene.call_on_tenant(&caller).await);
        errors.extend(scene.call_as_if_operator(&caller).await);
        for (operation, error) in errors {
            let is_allowed = reading.iter().chain(others).any(|start| operation.starts_with(start));
            assert_eq!(matches!(error, Some(Error::Forbidden(_))), !is_allowed, "{role:?} {operation}: {error:?}");
        }
    }
    Ok(())
}
