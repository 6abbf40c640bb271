//! DynamoDB, SQS, S3 and Secrets Manager on one loopback port, as far as deliveries use them.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use aws::dynamodb::Client;
use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri},
};
use bytes::Bytes;
use dynoxide::Database;
use host::database::{self, Dynamo, Reply};
use serde_json::{Value, json};

use super::{
    meter::{self, Usage},
    queues::Queues,
};

pub(crate) const ADMIN_KEY: &str = "the-benchmarks-own-admin-key";
/// The id of that secret. Every other secret is a key ring.
pub(crate) const ADMIN_KEY_SECRET: &str = "admin-key";
const QUEUE_UNIT: usize = 64 * 1024;

/// What the model takes a call to AWS to last, from a function in the same region.
const TABLE_LATENCY: Duration = Duration::from_millis(5);
const QUEUE_LATENCY: Duration = Duration::from_millis(10);
const OTHER_LATENCY: Duration = Duration::from_millis(30);

pub(crate) struct Services {
    pub(crate) database: Database,
    has_latency: bool,
    state: Mutex<Contents>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) usage: Usage,
    pub(crate) stream: VecDeque<Value>,
    pub(crate) queues: Queues,
    objects: HashMap<String, Bytes>,
}

pub(crate) fn queue_requests<'a>(bodies: impl Iterator<Item = &'a String>) -> usize {
    bodies.map(String::len).sum::<usize>().div_ceil(QUEUE_UNIT)
}

impl Services {
    pub(crate) async fn new(has_latency: bool) -> Result<Arc<Self>> {
        let services = Arc::new(Self { database: Database::memory()?, has_latency, state: Mutex::default() });
        let no_bucket = Arc::new(store::Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
        let client = Client::of(services.clone());
        store::Store::new(client, database::tables(), no_bucket, &ambient::Ambient::system()).create_tables().await?;
        Ok(services)
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn routes(self: &Arc<Self>) -> Router {
        let handle = async |State(services): State<Arc<Self>>, method, uri, headers: HeaderMap, body| {
            let target = headers.get("x-amz-target").and_then(|target| target.to_str().ok()).unwrap_or_default();
            let (latency, status, body) = services.answer(target, &method, &uri, body).map_err(|error| {
                eprintln!("{target} {uri}: {error}");
                StatusCode::BAD_REQUEST
            })?;
            if services.has_latency {
                tokio::time::sleep(latency).await;
            }
            Ok::<_, StatusCode>((status, body))
        };
        Router::new().fallback(handle).layer(DefaultBodyLimit::disable()).with_state(self.clone())
    }

    fn answer(&self, target: &str, method: &Method, uri: &Uri, body: Bytes) -> Result<(Duration, StatusCode, Bytes)> {
        let mut contents = self.contents();
        let Contents { usage, stream, queues, objects } = &mut *contents;
        let (latency, answer) = match target.split_once('.') {
            Some(("DynamoDB_20120810", operation)) => {
                let (reply, event) = meter::call(&self.database, operation, &body, usage)?;
                stream.extend(event);
                return Ok((TABLE_LATENCY, StatusCode::from_u16(reply.status)?, reply.body.into()));
            }
            Some((_, "SendMessageBatch")) => {
                let request: Value = serde_json::from_slice(&body)?;
                let entries = request["Entries"].as_array().context("no entries")?;
                let bodies: Vec<_> = entries.iter().map(|entry| harness::text(&entry["MessageBody"])).collect();
                usage.queue_requests += queue_requests(bodies.iter());
                let url = harness::text(&request["QueueUrl"]);
                for (entry, body) in entries.iter().zip(bodies) {
                    queues.send(&url, body, Duration::from_secs(entry["DelaySeconds"].as_u64().unwrap_or_default()));
                }
                let sent = |entry: &Value| json!({"Id": entry["Id"], "MessageId": "1", "MD5OfMessageBody": ""});
                (QUEUE_LATENCY, json!({"Successful": entries.iter().map(sent).collect::<Vec<_>>()}).to_string().into())
            }
            Some((_, "ChangeMessageVisibility")) => {
                usage.queue_requests += 1;
                let request: Value = serde_json::from_slice(&body)?;
                let seconds = request["VisibilityTimeout"].as_u64().context("no timeout")?;
                queues.hide(harness::text(&request["ReceiptHandle"]).parse()?, Duration::from_secs(seconds));
                (QUEUE_LATENCY, "{}".into())
            }
            Some((_, "GetSecretValue")) => {
                usage.secret_reads += 1;
                let is_admin_key = serde_json::from_slice::<Value>(&body)?["SecretId"] == ADMIN_KEY_SECRET;
                let ring = json!({"current": "k1", "k1": "0".repeat(64)}).to_string();
                (
                    OTHER_LATENCY,
                    json!({"SecretString": if is_admin_key { ADMIN_KEY } else { &ring }}).to_string().into(),
                )
            }
            // The janitor looks after the bucket's rules when it starts.
            None if uri.query() == Some("lifecycle") => (OTHER_LATENCY, "<LifecycleConfiguration/>".into()),
            None if method == Method::PUT => {
                usage.object_writes += 1;
                usage.object_bytes += body.len();
                objects.insert(uri.path().to_owned(), body);
                (OTHER_LATENCY, Bytes::new())
            }
            None if method == Method::GET => {
                usage.object_reads += 1;
                (OTHER_LATENCY, objects.get(uri.path()).context("no such object")?.clone())
            }
            _ => bail!("the meter has no price for this call"),
        };
        Ok((latency, StatusCode::OK, answer))
    }
}

#[async_trait::async_trait]
impl Dynamo for Services {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        Ok(database::execute(&self.database, operation, request, |_| Ok(())).0)
    }
}
