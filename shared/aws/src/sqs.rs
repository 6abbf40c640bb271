//! Requests to SQS.

use std::collections::BTreeMap;

use http::Request;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Error, Service, SignedClient, json};

pub const SQS: Service = Service { name: "sqs", is_always_fips_in_gov_cloud: true, read_refusal: json::read_refusal };
/// This limits a message's body and attributes together.
pub const MESSAGE_BYTES: usize = 1024 * 1024;

pub struct Message<'a> {
    pub body: &'a str,
    pub attributes: &'a [(String, String)],
    pub fifo: Option<Fifo<'a>>,
}

/// What a FIFO queue or topic needs to know of a message.
#[derive(Clone, Copy)]
pub struct Fifo<'a> {
    pub group: &'a str,
    pub deduplication_id: &'a str,
}

impl Message<'_> {
    /// Counts as SQS and SNS do, with each attribute's name, type and value.
    pub fn size(&self) -> usize {
        let attributes = self.attributes.iter().map(|(name, value)| name.len() + "String".len() + value.len());
        self.body.len() + attributes.sum::<usize>()
    }
}

pub fn send_message(queue_url: &str, message: &Message<'_>) -> Request<Vec<u8>> {
    let attribute =
        |(name, value): &(String, String)| (name.clone(), json!({"DataType": "String", "StringValue": value}));
    let attributes: Map<String, Value> = message.attributes.iter().map(attribute).collect();
    let mut body = json!({"QueueUrl": queue_url, "MessageBody": message.body, "MessageAttributes": attributes});
    if let Some(Fifo { group, deduplication_id }) = message.fifo {
        body["MessageGroupId"] = group.into();
        body["MessageDeduplicationId"] = deduplication_id.into();
    }
    json::request("AmazonSQS.SendMessage", "1.0", &body)
}

/// Keeps a message that has been received from being given out again for this long.
pub fn hide(queue_url: &str, receipt: &str, seconds: u32) -> Request<Vec<u8>> {
    let body = json!({"QueueUrl": queue_url, "ReceiptHandle": receipt, "VisibilityTimeout": seconds});
    json::request("AmazonSQS.ChangeMessageVisibility", "1.0", &body)
}

/// One message of a [`send_batch`].
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct BatchEntry<'a> {
    pub id: String,
    pub message_body: &'a str,
    pub message_group_id: String,
    pub delay_seconds: u32,
}

/// Returns the ids of the entries that were sent. It is worth sending the others again.
pub async fn send_batch(
    client: &SignedClient,
    queue_url: &str,
    entries: &[BatchEntry<'_>],
) -> Result<Vec<String>, Error> {
    const OPERATION: &str = "SendMessageBatch";
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Batch<'a> {
        queue_url: &'a str,
        entries: &'a [BatchEntry<'a>],
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Answer {
        successful: Vec<Outcome>,
        failed: Vec<Outcome>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Outcome {
        id: String,
        sender_fault: bool,
        code: String,
    }
    let request = json::request("AmazonSQS.SendMessageBatch", "1.0", &Batch { queue_url, entries });
    let answer = client.call(&SQS, OPERATION, request).await?;
    let answer: Answer = serde_json::from_slice(answer.body()).map_err(|error| Error::new(OPERATION, error))?;
    // A fault of the sender, such as a refusal by KMS, comes in an answer of 200. Trying again would not help.
    if let Some(refused) = answer.failed.iter().find(|refused| refused.sender_fault) {
        return Err(Error::new(OPERATION, &refused.code));
    }
    Ok(answer.successful.into_iter().map(|sent| sent.id).collect())
}

/// Returns all of a queue's attributes, by name.
pub async fn attributes(client: &SignedClient, queue_url: &str) -> Result<BTreeMap<String, String>, Error> {
    const OPERATION: &str = "GetQueueAttributes";
    #[derive(Deserialize)]
    struct Answer {
        #[serde(default, rename = "Attributes")]
        attributes: BTreeMap<String, String>,
    }
    let body = json!({"QueueUrl": queue_url, "AttributeNames": ["All"]});
    let answer = client.call(&SQS, OPERATION, json::request("AmazonSQS.GetQueueAttributes", "1.0", &body)).await?;
    let answer: Answer = serde_json::from_slice(answer.body()).map_err(|error| Error::new(OPERATION, error))?;
    Ok(answer.attributes)
}
