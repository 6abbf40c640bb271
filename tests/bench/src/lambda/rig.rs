//! The functions, wired as the template wires them, and invoked one at a time so that every run counts the same.

use std::{iter::Cycle, ops::Range, time::Duration};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    account::Account,
    consumer::Consumer,
    events,
    function::{Function, Used},
    services::ADMIN_KEY,
};
use crate::load::{
    sink::{Receiving, SECRET, Sink},
    target::batch_body,
};

pub(crate) const TENANT: &str = "customer-48213";

pub struct Rig {
    pub(crate) account: Account,
    pub(crate) sink: Sink,
    pub(crate) ingest: Function,
    pub(crate) fanout: Function,
    pub(crate) sender: Function,
    pub(crate) janitor: Function,
    pub(crate) consumer: Option<Consumer>,
    /// Whether the endpoints are down, so that each delivery is held until it fails.
    pub(crate) is_down: bool,
    /// The ids of the endpoints that it was made with.
    pub(crate) endpoints: Vec<String>,
    /// Each event that is published alone takes the next of these ordering keys, if there are any.
    ordering_keys: Cycle<Range<usize>>,
    publish_key: String,
    /// How many messages Svix's route has been given, if the events go through it.
    messages: Option<usize>,
    /// Whether the events go through the publishing queue.
    has_publish_queue: bool,
    /// Of ingest's answers.
    pub(crate) answer_bytes: usize,
}

impl Rig {
    pub(crate) async fn new(endpoints: usize, receiver: Receiving, has_latency: bool) -> Result<Self> {
        let (account, sink) = (Account::new(has_latency, Vec::new()).await?, Sink::start(receiver).await?);
        let mut admin = account.start("admin").await?;
        let mut ask = async |method, path: &str, body: Value| {
            request(&mut admin, method, path, ADMIN_KEY, body.to_string()).await
        };
        ask("PUT", &format!("/v1/tenants/{TENANT}"), json!({"private_networks": true})).await?;
        let mut ids = Vec::new();
        for endpoint in 0..endpoints {
            let fields = json!({"url": sink.url(endpoint), "secret": SECRET});
            let created: Value =
                serde_json::from_str(&ask("POST", &format!("/v1/tenants/{TENANT}/endpoints"), fields).await?)?;
            ids.push(harness::text(&created["id"]));
        }
        let key: Value = serde_json::from_str(&ask("POST", "/v1/keys", json!({"role": "publish"})).await?)?;
        Ok(Self {
            ingest: account.start("ingest").await?,
            fanout: account.start("fanout").await?,
            sender: account.start("sender").await?,
            janitor: account.start("janitor").await?,
            account,
            sink,
            consumer: None,
            is_down: false,
            endpoints: ids,
            ordering_keys: (0..0).cycle(),
            publish_key: harness::text(&key["key"]),
            messages: None,
            has_publish_queue: false,
            answer_bytes: 0,
        })
    }

    /// Gives the tenant a pull endpoint, which each [`drain`](Self::drain) empties.
    pub(crate) async fn add_consumer(&mut self) -> Result<()> {
        self.consumer = Some(Consumer::new(self.account.start("admin").await?).await?);
        Ok(())
    }

    /// Makes the endpoints ordered, and lets the events take turns among that many ordering keys.
    pub(crate) async fn order_by(&mut self, keys: usize) -> Result<()> {
        self.ordering_keys = (0..keys).cycle();
        self.change_endpoints(json!({"ordered": true})).await
    }

    /// Makes the tenant an application, to which each later event is published as a message.
    pub(crate) async fn publish_through_svix(&mut self) -> Result<()> {
        self.messages = Some(0);
        let mut admin = self.account.start("admin").await?;
        request(&mut admin, "PATCH", &format!("/api/v1/app/{TENANT}"), ADMIN_KEY, "{}".into()).await.map(drop)
    }

    /// Replaces ingest with the function of the publishing queue, which is the same program.
    pub(crate) async fn publish_through_queue(&mut self) -> Result<()> {
        self.has_publish_queue = true;
        let variables = [("OUTHOOK_REFUSED_QUEUE", "refused"), ("OUTHOOK_TENANT_POINTER", "/tenant")];
        self.ingest = self.account.start_with("ingest", &variables).await?;
        Ok(())
    }

    pub(crate) async fn change_endpoints(&self, change: Value) -> Result<()> {
        let mut admin = self.account.start("admin").await?;
        for id in &self.endpoints {
            request(
                &mut admin,
                "PATCH",
                &format!("/v1/tenants/{TENANT}/endpoints/{id}"),
                ADMIN_KEY,
                change.to_string(),
            )
            .await?;
        }
        Ok(())
    }

    /// One request: to the batch route if there is more than one payload.
    pub(crate) async fn publish(&mut self, payloads: &[String]) -> Result<()> {
        if self.has_publish_queue {
            for payload in payloads {
                let body = format!(r#"{{"tenant":"{TENANT}","type":"order.placed","payload":{payload}}}"#);
                self.account.services.contents().queues.send("publish", body, Duration::ZERO);
            }
            while self.account.feed_queue("publish", &mut self.ingest).await? {}
            return Ok(());
        }
        if let (Some(number), [payload]) = (&mut self.messages, payloads) {
            *number += 1;
            let body = format!(r#"{{"eventType":"order.placed","eventId":"order-{number}","payload":{payload}}}"#);
            let path = format!("/api/v1/app/{TENANT}/msg?with_content=false");
            let mut event = events::url_request("POST", &path, &self.publish_key, body);
            event["headers"]["idempotency-key"] = format!("auto_{number:036}").into();
            self.answer_bytes += answer_to(&mut self.ingest, &event).await?.len();
            return Ok(());
        }
        let (path, body) = match payloads {
            [payload] => {
                let key = self
                    .ordering_keys
                    .next()
                    .map(|key| format!(r#""ordering_key":"order-{key}","#))
                    .unwrap_or_default();
                (
                    format!("/v1/tenants/{TENANT}/events"),
                    format!(r#"{{"type":"order.placed",{key}"payload":{payload}}}"#),
                )
            }
            _ => ("/v1/events/batch".into(), batch_body(TENANT, payloads.iter().cloned())),
        };
        self.answer_bytes += request(&mut self.ingest, "POST", &path, &self.publish_key, body).await?.len();
        Ok(())
    }

    /// Takes all that has been published to its endpoints, in the largest batches that there are.
    pub(crate) async fn drain(&mut self) -> Result<()> {
        while self.fan_out().await? {}
        while self.run_janitor().await? {}
        while self.send().await? {}
        if let Some(consumer) = &mut self.consumer {
            consumer.drain().await?;
        }
        if self.is_down {
            self.hold_to_the_end().await?;
            // Each failure has published a notice.
            while self.fan_out().await? {}
        }
        Ok(())
    }

    /// One invocation, if there is anything for it.
    pub(crate) async fn fan_out(&mut self) -> Result<bool> {
        self.account.feed_stream(&mut self.fanout).await
    }

    pub(crate) async fn send(&mut self) -> Result<bool> {
        self.account.feed_queue("main", &mut self.sender).await
    }

    pub(crate) async fn run_janitor(&mut self) -> Result<bool> {
        self.account.feed_queue("jobs", &mut self.janitor).await
    }

    /// Of ingest, fan-out and the sender. The janitor's share counts as fan-out's, since it finishes what that spills.
    pub(crate) fn used(&self) -> Result<[Used; 3]> {
        Ok([self.ingest.used()?, self.fanout.used()? + self.janitor.used()?, self.sender.used()?])
    }
}

/// A Function URL's request. Returns the answer's body.
pub(crate) async fn request(
    function: &mut Function,
    method: &str,
    path: &str,
    key: &str,
    body: String,
) -> Result<String> {
    answer_to(function, &events::url_request(method, path, key, body)).await
}

async fn answer_to(function: &mut Function, event: &Value) -> Result<String> {
    let answer = function.invoke(event).await?;
    ensure!(answer["statusCode"].as_u64().is_some_and(|status| status <= 204), "{}: {answer}", event["rawPath"]);
    Ok(harness::text(&answer["body"]))
}
