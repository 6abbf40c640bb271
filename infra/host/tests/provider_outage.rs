//! A provider that is down for days, on a clock that jumps to the next timer.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ambient::Ambient;
use async_trait::async_trait;
use aws::Credentials;
use aws::dynamodb::Client;
use egress::{Fault, Reach, Refusal, Request, Transport};
use janitor::Janitor;
use keyring::{FixedSecret, Rings};
use model::{
    Draft, EventHash, EventType, Exchange, Failure, Payload, Secret, Source, SourceCredentials, SourceId, TenantId,
    Time,
};
use outhook_host::database::{self, Dynamo, Reply};
use queue::{Backend, Entry, Lane, Queue, Received};
use routing::{Routed, Router};
use serde_json::json;
use settings::Settings;
use store::{Bucket, Decision, Span, Store, Write};

const HOUR: Duration = Duration::from_secs(3600);

struct World {
    database: dynoxide::Database,
    clock: Ambient,
    messages: Mutex<Vec<Entry>>,
    fetches: Mutex<Vec<Time>>,
}

fn take<T>(list: &Mutex<Vec<T>>) -> Vec<T> {
    std::mem::take(&mut list.lock().expect("no holder panics"))
}

#[async_trait]
impl Dynamo for World {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        Ok(database::execute(&self.database, operation, request, |_| Ok(())).0)
    }
}

#[async_trait]
impl Backend for World {
    async fn send_batch(&self, _: Lane, entries: &[&Entry]) -> Result<Vec<usize>, aws::Error> {
        self.messages.lock().expect("no holder panics").extend(entries.iter().copied().cloned());
        Ok(Vec::new())
    }

    async fn hide(&self, _: &Received, _: u32) -> Result<(), aws::Error> {
        panic!("a provider's failure was taken for a fault")
    }
}

#[async_trait]
impl Transport for World {
    async fn vet(&self, _: &url::Url, _: Reach) -> Result<Result<(), Refusal>, Fault> {
        Ok(Ok(()))
    }

    async fn send(&self, _: Request<'_>) -> Result<Exchange, Fault> {
        self.fetches.lock().expect("no holder panics").push(self.clock.now());
        Ok(Exchange::from(Err(Failure::DestinationUnreachable)))
    }
}

#[tokio::test(start_paused = true)]
async fn a_fetch_waits_out_of_the_queue_tells_the_operator_and_gives_up_at_half_of_retention() -> anyhow::Result<()> {
    let start: Time = "2027-01-01T12:00:00Z".parse()?;
    let (clock, database) = (Ambient::simulated(1, start), dynoxide::Database::memory()?);
    let world = Arc::new(World { database, clock: clock.clone(), messages: <_>::default(), fetches: <_>::default() });
    let settings = Settings::read(|name| (name == "OUTHOOK_RETENTION_DAYS").then(|| "2".into()))?;
    let sdk = aws::configure("local".into(), Credentials::new("local", "local", None, None, "test")).build();
    let unused = Arc::new(Bucket::new(&sdk, String::new()));
    let store = Store::new(Client::of(world.clone()), database::tables(), unused, &clock);
    store.create_tables().await?;
    let ring = Arc::new(FixedSecret(json!({"current": "k1", "k1": "k".repeat(32)}).to_string().into()));
    let (rings, queue) = (Rings::new(ring.clone(), ring, &clock), Queue::new(world.clone()));

    let (tenant, id): (TenantId, _) = ("acme".parse()?, SourceId::new(start, [0; 6]));
    let secret = Secret::generate([0; 32]);
    let credentials = SourceCredentials { api_token: Some(secret.clone()), secret, extensions: Default::default() };
    let credentials = rings.sources.seal(&Source::binding(&tenant, id, "stripe"), &credentials).await?;
    let source = Source {
        tenant: tenant.clone(),
        id,
        provider: "stripe".into(),
        trust_payload: false,
        credentials,
        extensions: Default::default(),
    };
    let add_source = |tenant| {
        let writes = vec![Write::NewSource(source.clone())];
        async { store::Result::Ok(Decision::Commit { tenant, writes, outcome: () }) }
    };
    store.edit(&tenant, add_source).await?;
    let original = json!({"data": {"object": {"object": "invoice", "id": "in_1"}}});
    let event_type = EventType::inbound("stripe", "invoice.paid");
    let draft = Draft::new(tenant.clone(), EventHash::random([0; 16]), event_type, Payload::of(&original));
    let new = Draft { source: Some(id), unfetched: true, ..draft }.dated(start, settings.retention);
    store.publish(&new).await?;
    let routed = Router::new(&store, &queue, &clock, &settings).fan_out(&[Arc::new(new.event.clone())]).await;
    let Routed::NeedsJob(job) = &routed[0] else { panic!("{routed:?}") };
    scheduling::Scheduler::new(&store, &queue, &clock).start(job).await.unwrap();
    let job = job.id;
    let telemetry = telemetry::Telemetry::new(None, |_| {});
    let janitor = Janitor::new(&store, &queue, rings, world.clone(), &settings, &clock, &telemetry);

    for _ in 0..100 {
        let Some(due) = store.job(&tenant, job).await?.and_then(|job| job.due) else { break };
        let Some(entry) = take(&world.messages).pop() else {
            clock.sleep_until(due - Duration::from_secs(90)).await;
            janitor.tick(clock.now() + Duration::from_secs(60)).await;
            continue;
        };
        assert!(entry.delay_seconds <= 120);
        tokio::time::sleep(Duration::from_secs(entry.delay_seconds.into())).await;
        let message = Received { lane: Lane::Jobs, id: "1".into(), receipt: "1".into(), body: entry.body, receives: 1 };
        // The copy finds the job waiting, and must neither fetch nor wait with it.
        for _ in 0..1 + usize::from(entry.delay_seconds > 2) {
            let began = clock.now();
            assert!(janitor.handle(std::slice::from_ref(&message)).await.is_empty());
            assert!(clock.now().since(began) < Duration::from_secs(5));
        }
    }

    let fetches = take(&world.fetches);
    let waits: Vec<_> = fetches.windows(2).map(|pair| pair[1].since(pair[0])).collect();
    assert!((30..=37).contains(&fetches.len()) && waits.iter().all(|wait| *wait < HOUR * 5 / 4), "{waits:?}");
    assert_eq!(clock.now().since(start).as_secs() / 60, 24 * 60);
    let event = store.event(&tenant, new.event.id).await?.unwrap();
    assert_eq!((event.unfetched, event.expires), (false, new.event.expires));
    assert_eq!(store.payload(&event).await?.bytes(), &format!(r#"{{"event":{original},"error":"gave_up"}}"#));
    let notices = store.events(&TenantId::operator(), Span::oldest(None, 10), 10, |_| true).await?.items;
    assert_eq!(notices.len(), 2, "one for each date");
    assert!((HOUR / 4..HOUR).contains(&notices[0].id.created_at().since(start)));
    Ok(())
}
