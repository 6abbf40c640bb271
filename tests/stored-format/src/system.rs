//! The real handlers over a [`Cloud`], on Tokio's paused clock.

use std::{sync::Arc, time::Duration};

use admin::{Admin, Secrets};
use ambient::Ambient;
use anyhow::{Context, Result, ensure};
use aws::dynamodb::Client;
use axum::body::{Body, to_bytes};
use fanout::Fanout;
use host::database::{self, CONFIG, DELIVERIES, Dynamo, EVENTS};
use ingest::Ingest;
use janitor::Janitor;
use keyring::{FixedSecret, Keyring, Rings};
use model::Time;
use queue::{Lane, Queue};
use sender::Sender;
use serde_json::{Value, json};
use settings::Settings;
use store::Store;
use telemetry::Telemetry;
use tower::ServiceExt;

use crate::{
    cloud::Cloud,
    set::{Request, Set, Stack},
};

pub(crate) const LANES: [(&str, Lane); 3] = [("main", Lane::Main), ("slow", Lane::Slow), ("jobs", Lane::Jobs)];
pub(crate) const ROOT_KEY: &str = "the-admin-key-of-the-stack";
const INVOCATION: Duration = Duration::from_secs(60);
const STEP: Duration = Duration::from_secs(10);
const STEPS_A_TICK: u64 = 6;
/// This is longer than every wait in the story.
const LONG_ENOUGH: Duration = Duration::from_secs(1800);

pub struct System {
    pub(crate) cloud: Arc<Cloud>,
    pub(crate) store: Store,
    pub(crate) queue: Queue,
    pub(crate) rings: Rings,
    pub(crate) stack: Stack,
    routes: axum::Router,
    fanout: Fanout,
    sender: Sender,
    janitor: Janitor,
}

impl System {
    /// Starts a system that holds the set's data, at the time when the set was taken.
    pub async fn holding(set: &Set) -> Result<Self> {
        let system = Self::new(set.stack.clone()).await?;
        for stored in &set.items {
            system.dynamo("PutItem", json!({"TableName": stored.table, "Item": stored.item})).await?;
        }
        let mut state = system.cloud.state();
        state.stream.clear();
        state.payloads.clone_from(&set.payloads);
        for message in &set.messages {
            let (_, lane) = LANES.iter().find(|(name, _)| *name == message.queue).context("no such queue")?;
            state.enqueue(*lane, &message.body, message.visible_at);
        }
        drop(state);
        Ok(system)
    }

    pub(crate) async fn new(stack: Stack) -> Result<Self> {
        let ambient = Ambient::simulated(stack.taken_at.millis(), stack.taken_at);
        let database = dynoxide::Database::memory()?;
        let cloud = Arc::new(Cloud { database, ambient: ambient.clone(), state: Default::default() });
        let store = Store::new(Client::of(cloud.clone()), database::tables(), cloud.clone(), &ambient);
        store.create_tables().await?;
        let settings = Arc::new(Settings::read(|name| match name {
            "OUTHOOK_BREAKER_FAILURES" => Some("3".into()),
            "OUTHOOK_BREAKER_MIN_SECONDS" => Some("0".into()),
            _ => None,
        })?);
        let queue = Queue::new(cloud.clone());
        let logging = cloud.clone();
        let telemetry = Telemetry::new(None, move |line| logging.state().log.push_str(line));

        let [root, endpoints, sources] = [ROOT_KEY.into(), stack.key_ring.to_string(), stack.source_ring.to_string()]
            .map(|text| Arc::new(FixedSecret(text.into())));
        let rings = || Rings::new(endpoints.clone(), sources.clone(), &ambient);
        let secrets = Secrets { admin_key: root.clone(), key_ring: endpoints.clone(), source_ring: sources.clone() };
        let admin = Admin::new(&store, &queue, secrets, cloud.clone(), &settings, &ambient);
        let ingest = Ingest::new(&store, root, sources.clone(), &settings, &ambient, &telemetry);
        let keyring = Keyring::new(endpoints.clone(), &ambient);
        Ok(Self {
            routes: admin.routes(ingest).0,
            fanout: Fanout::new(&store, &queue, &settings, &ambient, &telemetry),
            sender: Sender::new(&store, &queue, keyring, cloud.clone(), &settings, &ambient, &telemetry),
            janitor: Janitor::new(&store, &queue, rings(), cloud.clone(), &settings, &ambient, &telemetry),
            rings: rings(),
            cloud,
            store,
            queue,
            stack,
        })
    }

    pub(crate) fn now(&self) -> Time {
        self.cloud.ambient.now()
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, &[("x-outhook-key", &self.stack.api_key)], String::new()).await
    }

    pub(crate) async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Result<Value> {
        let head = http::Request::builder().method(method).uri(path);
        let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, *value));
        let (head, body) = self.routes.clone().oneshot(head.body(Body::from(body))?).await?.into_parts();
        let body = serde_json::from_slice(&to_bytes(body, usize::MAX).await?).unwrap_or(Value::Null);
        ensure!(head.status.is_success(), "{method} {path}: {body}");
        Ok(body)
    }

    /// Returns every item, with its table.
    pub async fn items(&self) -> Result<Vec<(&'static str, Value)>> {
        let mut items = Vec::new();
        for table in [CONFIG, EVENTS, DELIVERIES] {
            let scanned = self.dynamo("Scan", json!({"TableName": table})).await?;
            ensure!(scanned["LastEvaluatedKey"].is_null(), "a set's table fits one page");
            items.extend(scanned["Items"].as_array().into_iter().flatten().map(|item| (table, item.clone())));
        }
        items.sort_by_cached_key(|(table, item)| (*table, item["pk"].to_string(), item["sk"].to_string()));
        Ok(items)
    }

    async fn dynamo(&self, operation: &str, request: Value) -> Result<Value> {
        let reply = self.cloud.call(operation, request.to_string().as_bytes()).await?;
        ensure!(reply.status == 200, "{operation}: {}", reply.body);
        Ok(serde_json::from_str(&reply.body)?)
    }

    /// Runs until all that waits is done, and gives the distinct requests that it made.
    pub async fn finish(&self) -> Result<Vec<Request>> {
        self.cloud.state().requests.clear();
        self.cloud.state().has_outages = false;
        self.run(LONG_ENOUGH).await;
        let state = self.cloud.state();
        let fault = state.log.lines().find(|line| line.contains("Faults"));
        ensure!(fault.is_none(), "there was a fault: {fault:?}");
        ensure!(state.messages.is_empty(), "messages are left");
        Ok(std::collections::BTreeSet::from_iter(state.requests.iter().cloned()).into_iter().collect())
    }

    pub(crate) async fn run(&self, time: Duration) {
        for step in 0..time.as_secs() / STEP.as_secs() {
            if step % STEPS_A_TICK == 0 {
                self.janitor.tick(self.now() + INVOCATION).await;
            }
            self.fan_out().await;
            for (_, lane) in LANES {
                self.poll(lane).await;
            }
            tokio::time::sleep(STEP).await;
        }
    }

    pub(crate) async fn fan_out(&self) {
        let images = std::mem::take(&mut self.cloud.state().stream);
        self.fanout.handle(&images).await;
    }

    async fn poll(&self, lane: Lane) {
        let messages = self.cloud.state().messages.clone();
        let visible = messages.into_iter().filter(|(at, message)| message.lane == lane && *at <= self.now());
        let batch: Vec<_> = visible.map(|(_, message)| message).collect();
        let kept = match lane {
            Lane::Jobs => Box::pin(self.janitor.handle(&batch)).await,
            _ => self.sender.handle(&batch, self.now() + INVOCATION).await,
        };
        let is_done = |id: &String| batch.iter().any(|message| message.id == *id) && !kept.contains(id);
        self.cloud.state().messages.retain(|(_, message)| !is_done(&message.id));
    }
}
