//! What stands for an AWS account: the services, the functions' variables, and Lambda's pollers.

use std::sync::Arc;

use anyhow::{Result, ensure};
use host::database::{CONFIG, DELIVERIES, EVENTS};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::{
    events,
    function::{self, Function},
    services::{ADMIN_KEY_SECRET, Services, queue_requests},
};

const STREAM_BATCH: usize = 100;
const QUEUE_BATCH: usize = 10;

/// What every function is started with.
pub(crate) struct Account {
    pub(crate) services: Arc<Services>,
    variables: Vec<(String, String)>,
    folder: TempDir,
    _server: JoinSet<()>,
}

impl Account {
    /// `settings` are more variables, or other values for those here.
    pub(crate) async fn new(has_latency: bool, settings: Vec<(String, String)>) -> Result<Self> {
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
        Ok(Self {
            services,
            variables: variables.into_iter().chain(settings).collect(),
            folder: TempDir::new()?,
            _server: server,
        })
    }

    pub(crate) async fn start(&self, name: &str) -> Result<Function> {
        self.start_with(name, &[]).await
    }

    pub(crate) async fn start_with(&self, name: &str, more_variables: &[(&str, &str)]) -> Result<Function> {
        let mut variables = self.variables.clone();
        variables.extend(more_variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        Function::start(name, &variables, self.folder.path()).await
    }

    /// Invokes fan-out with the largest batch that the stream has. False if it has none.
    pub(crate) async fn feed_stream(&self, fanout: &mut Function) -> Result<bool> {
        let images: Vec<_> = {
            let stream = &mut self.services.contents().stream;
            stream.drain(..STREAM_BATCH.min(stream.len())).collect()
        };
        if images.is_empty() {
            return Ok(false);
        }
        let records = images.iter().enumerate().map(|(number, image)| events::stream_record(number, image));
        let failed = invoke(fanout, records.collect()).await?;
        ensure!(failed.is_empty(), "a record failed: {}", fanout.log()?);
        Ok(true)
    }

    /// Invokes a queue's function with the largest batch of messages that are due. False if none is.
    pub(crate) async fn feed_queue(&self, queue: &str, function: &mut Function) -> Result<bool> {
        let batch = self.services.contents().queues.receive(queue, QUEUE_BATCH);
        if batch.is_empty() {
            return Ok(false);
        }
        // Lambda's poller receives them, and deletes them.
        self.services.contents().usage.queue_requests += queue_requests(batch.iter().map(|message| &message.body)) + 1;
        let kept = invoke(function, batch.iter().map(events::queue_record).collect()).await?;
        let is_sound = self.services.contents().queues.finish(&batch, &kept);
        ensure!(is_sound, "a record failed: {}", function.log()?);
        Ok(true)
    }
}

/// Gives the numbers of the records that the function reports as not done.
async fn invoke(function: &mut Function, records: Vec<Value>) -> Result<Vec<usize>> {
    let answer = function.invoke(&json!({"Records": records})).await?;
    let failures = answer["batchItemFailures"].as_array().into_iter().flatten();
    failures.map(|failure| Ok(harness::text(&failure["itemIdentifier"]).parse()?)).collect()
}
