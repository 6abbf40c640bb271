//! The queues on SQS, and the form in which Lambda hands over their messages.

use async_trait::async_trait;
use aws::{
    SignedClient,
    sqs::{self, BatchEntry, SQS},
};
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};

use crate::{Backend, Entry, Lane, Received};

pub struct Sqs {
    client: SignedClient,
    /// A function is given only the queues that it uses.
    urls: Vec<(Lane, String)>,
}

impl Sqs {
    pub fn from_env(sdk: &aws::SdkConfig) -> Self {
        let variables = [
            (Lane::Main, "OUTHOOK_MAIN_QUEUE"),
            (Lane::Slow, "OUTHOOK_SLOW_QUEUE"),
            (Lane::Jobs, "OUTHOOK_JOBS_QUEUE"),
        ];
        let urls = variables.into_iter().filter_map(|(lane, name)| Some((lane, aws::variable(name)?))).collect();
        Self { client: SignedClient::new(sdk), urls }
    }

    /// The messages of an invocation.
    pub fn received(&self, event: SqsEvent) -> Result<Vec<Received>, aws::Error> {
        let messages = event.records.into_iter().map(|record| {
            let name = record.event_source_arn.as_deref()?.rsplit(':').next();
            Some(Received {
                lane: self.urls.iter().find(|(_, url)| url.rsplit('/').next() == name)?.0,
                receives: record.attributes.get("ApproximateReceiveCount")?.parse().ok()?,
                id: record.message_id?,
                receipt: record.receipt_handle?,
                body: record.body?.into(),
            })
        });
        let unknown = || aws::Error::new("reading the batch", "a record is incomplete, or from an unknown queue");
        messages.collect::<Option<_>>().ok_or_else(unknown)
    }

    fn url(&self, lane: Lane) -> Result<&str, aws::Error> {
        let found = self.urls.iter().find(|(known, _)| *known == lane);
        found.map(|(_, url)| url.as_str()).ok_or_else(|| aws::Error::new("SQS", format!("no {lane:?} queue is set")))
    }
}

/// The partial-batch response that keeps these messages in their queue.
pub fn failures(ids: Vec<String>) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    ids.into_iter().for_each(|id| response.add_failure(id));
    response
}

#[async_trait]
impl Backend for Sqs {
    async fn send_batch(&self, lane: Lane, entries: &[&Entry]) -> Result<Vec<usize>, aws::Error> {
        let mut batch = Vec::with_capacity(entries.len());
        for (position, entry) in entries.iter().enumerate() {
            batch.push(BatchEntry {
                id: position.to_string(),
                message_body: &entry.body,
                message_group_id: entry.group.key().into(),
                delay_seconds: entry.delay_seconds,
            });
        }
        let sent = sqs::send_batch(&self.client, self.url(lane)?, &batch).await?;
        Ok((0..batch.len()).filter(|position| !sent.contains(&batch[*position].id)).collect())
    }

    async fn hide(&self, message: &Received, seconds: u32) -> Result<(), aws::Error> {
        let request = sqs::hide(self.url(message.lane)?, &message.receipt, seconds);
        self.client.call(&SQS, "ChangeMessageVisibility", request).await.map(drop)
    }
}
