//! The functions, wired as the template wires them, and invoked one at a time so that every run counts the same.

use std::sync::Arc;

use anyhow::{Result, ensure};
use host::database::{CONFIG, DELIVERIES, EVENTS};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::{
    events,
    function::{self, Function, Used},
    services::{ADMIN_KEY, ADMIN_KEY_SECRET, Services, queue_requests},
};
use crate::load::{
    sink::{SECRET, Sink},
    target::batch_body,
};

pub(crate) const TENANT: &str = "customer-48213";
const STREAM_BATCH: usize = 100;
const QUEUE_BATCH: usize = 10;

/// What every function is started with.
pub(crate) struct Account {
    pub(crate) services: Arc<Services>,
    variables: Vec<(String, String)>,
    folder: TempDir,
    _server: JoinSet<()>,
}

pub struct Rig {
    pub(crate) account: Account,
    pub(crate) sink: Sink,
    pub(crate) ingest: Function,
    pub(crate) fanout: Function,
    pub(crate) sender: Function,
    publish_key: String,
    /// Of ingest's answers.
    pub(crate) answer_bytes: usize,
}

impl Account {
    async fn new(has_latency: bool) -> Result<Self> {
        let services = Services::new(has_latency).await?;
        let (address, server) = function::serve(services.routes()).await?;
        let (url, queue) = (format!("http://{address}"), |name| format!("http://{address}/0/{name}"));
        let variables = [
            ("AWS_ENDPOINT_URL", url.as_str()),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_LAMBDA_FUNCTION_NAME", "bench"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
            ("OUTHOOK_STACK", "outhook"),
            ("OUTHOOK_EVENTS_TABLE", EVENTS),
            ("OUTHOOK_DELIVERIES_TABLE", DELIVERIES),
            ("OUTHOOK_CONFIG_TABLE", CONFIG),
            ("OUTHOOK_PAYLOAD_BUCKET", "payloads"),
            ("OUTHOOK_MAIN_QUEUE", &queue("main")),
            ("OUTHOOK_SLOW_QUEUE", &queue("slow")),
            ("OUTHOOK_JOBS_QUEUE", &queue("jobs")),
            ("OUTHOOK_KEY_RING", "key-ring"),
            ("OUTHOOK_SOURCE_RING", "source-ring"),
            ("OUTHOOK_ADMIN_KEY_SECRET", ADMIN_KEY_SECRET),
            ("OUTHOOK_INBOUND_URL", &url),
            ("OUTHOOK_ALLOWED_NETWORKS", "127.0.0.1/32"),
            ("OUTHOOK_DNS_SERVER", &harness::Dns::shared().address().to_string()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Ok(Self { services, variables: variables.into(), folder: TempDir::new()?, _server: server })
    }

    pub(crate) async fn start(&self, name: &str) -> Result<Function> {
        Function::start(name, &self.variables, self.folder.path()).await
    }
}

impl Rig {
    pub(crate) async fn new(endpoints: usize, has_latency: bool) -> Result<Self> {
        let (account, sink) = (Account::new(has_latency).await?, Sink::start(false).await?);
        let mut admin = account.start("admin").await?;
        let mut ask = async |method, path: &str, body: Value| {
            request(&mut admin, method, path, ADMIN_KEY, body.to_string()).await
        };
        ask("PUT", &format!("/v1/tenants/{TENANT}"), json!({"private_networks": true})).await?;
        for endpoint in 0..endpoints {
            ask(
                "POST",
                &format!("/v1/tenants/{TENANT}/endpoints"),
                json!({"url": sink.url(endpoint), "secret": SECRET}),
            )
            .await?;
        }
        let key: Value = serde_json::from_str(&ask("POST", "/v1/keys", json!({"role": "publish"})).await?)?;
        Ok(Self {
            ingest: account.start("ingest").await?,
            fanout: account.start("fanout").await?,
            sender: account.start("sender").await?,
            account,
            sink,
            publish_key: harness::text(&key["key"]),
            answer_bytes: 0,
        })
    }

    /// One request: to the batch route if there is more than one payload.
    pub(crate) async fn publish(&mut self, payloads: &[String]) -> Result<()> {
        let (path, body) = match payloads {
            [payload] => {
                (format!("/v1/tenants/{TENANT}/events"), format!(r#"{{"type":"order.placed","payload":{payload}}}"#))
            }
            _ => ("/v1/events/batch".into(), batch_body(TENANT, payloads.iter().cloned())),
        };
        self.answer_bytes += request(&mut self.ingest, "POST", &path, &self.publish_key, body).await?.len();
        Ok(())
    }

    /// Takes all that has been published to its endpoints, in the largest batches that there are.
    pub(crate) async fn drain(&mut self) -> Result<()> {
        while self.fan_out().await? {}
        while self.send().await? {}
        Ok(())
    }

    /// One invocation, if there is anything for it.
    pub(crate) async fn fan_out(&mut self) -> Result<bool> {
        let record = |(number, document): (usize, Vec<u8>)| events::stream_record(number, &document);
        let documents = take(&mut self.account.services.contents().stream, STREAM_BATCH);
        invoke(&mut self.fanout, documents.into_iter().enumerate().map(record).collect()).await
    }

    pub(crate) async fn send(&mut self) -> Result<bool> {
        let bodies = take(&mut self.account.services.contents().queue, QUEUE_BATCH);
        // Lambda's poller receives them, and deletes them.
        self.account.services.contents().usage.queue_requests +=
            queue_requests(bodies.iter()) + usize::from(!bodies.is_empty());
        let record = |(number, body): (usize, String)| events::queue_record(number, &body);
        invoke(&mut self.sender, bodies.into_iter().enumerate().map(record).collect()).await
    }

    /// Of ingest, fan-out and the sender.
    pub(crate) fn used(&self) -> Result<[Used; 3]> {
        Ok([self.ingest.used()?, self.fanout.used()?, self.sender.used()?])
    }
}

fn take<T>(waiting: &mut std::collections::VecDeque<T>, most: usize) -> Vec<T> {
    waiting.drain(..most.min(waiting.len())).collect()
}

async fn invoke(function: &mut Function, records: Vec<Value>) -> Result<bool> {
    Ok(!records.is_empty() && function.invoke(&json!({"Records": records})).await.map(|_| true)?)
}

/// A Function URL's request. Returns the answer's body.
pub(crate) async fn request(
    function: &mut Function,
    method: &str,
    path: &str,
    key: &str,
    body: String,
) -> Result<String> {
    let answer = function.invoke(&events::url_request(method, path, key, body)).await?;
    ensure!(answer["statusCode"].as_u64().is_some_and(|status| status <= 202), "{method} {path}: {answer}");
    Ok(harness::text(&answer["body"]))
}
