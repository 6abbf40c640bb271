//! Checks of what moves the work: Lambda's quota, the functions, their mappings and the queues.

use anyhow::Context;
use aws::{lambda, sqs};

use super::{CheckedStack, Finding};
use crate::output::counted;

const CAPS: [&str; 3] = ["SenderConcurrency", "SlowSenderConcurrency", "JobConcurrency"];
/// Ingest and fan-out need this many concurrent executions at 1,000 deliveries a second.
const HEADROOM: u32 = 30;
/// SQS stops giving out messages once 120,000 are in flight.
const MANY_IN_FLIGHT: u64 = 100_000;
const MANY_WAITING: u64 = 10_000;

impl CheckedStack {
    pub(super) async fn quota(&self) -> anyhow::Result<Finding> {
        let free = lambda::unreserved_concurrency(&self.stack.client).await?;
        let capped = CAPS.iter().filter_map(|name| self.stack.parameters.get(*name)?.parse::<u32>().ok());
        let needed = capped.sum::<u32>() + HEADROOM;
        let found = format!("{free} concurrent executions are unreserved, and the stack may use {needed}");
        let advice = "under load, publishers may be turned away; raise \"Concurrent executions\" in Service Quotas. Until \
                      then infra/deploy fits the stack's default concurrency to the quota (docs/deploy.md#quotas)";
        Ok(if free < needed { Finding::warning(found, advice) } else { Finding::ok(found) })
    }

    pub(super) async fn function(&self, name: &str) -> anyhow::Result<Finding> {
        let function = self.resource(name)?;
        Ok(match lambda::reserved_concurrency(&self.stack.client, function).await? {
            None => Finding::ok("shares the quota"),
            Some(0) => Finding::failed(
                "its reserved concurrency is 0, so it never runs",
                format!("aws lambda delete-function-concurrency --function-name {function}"),
            ),
            Some(count) => Finding::ok(format!("{count} executions are reserved")),
        })
    }

    pub(super) async fn mapping(&self, name: &str) -> anyhow::Result<Finding> {
        let uuid = self.resource(name)?;
        let mapping = lambda::event_source_mapping(&self.stack.client, uuid).await?;
        let problem = mapping.last_processing_result.filter(|result| result.starts_with("PROBLEM"));
        Ok(match (mapping.state.as_deref().unwrap_or_default(), problem) {
            ("Enabled", None) => Finding::ok("enabled"),
            ("Enabled", Some(problem)) => Finding::failed(problem, self.log_advice()),
            (state @ ("Creating" | "Enabling" | "Updating"), _) => {
                Finding::warning(state.to_lowercase(), "run this again in a minute")
            }
            (state, _) => Finding::failed(
                format!("{}, so its work waits", state.to_lowercase()),
                format!("aws lambda update-event-source-mapping --uuid {uuid} --enabled"),
            ),
        })
    }

    pub(super) async fn queue(&self, name: &str) -> anyhow::Result<Finding> {
        let (waiting, in_flight) = self.depth(name).await?;
        let found = format!("{waiting} waiting, {in_flight} in flight");
        Ok(if in_flight >= MANY_IN_FLIGHT {
            Finding::warning(found, "it stalls at 120,000 in flight; ask AWS to raise that quota")
        } else if waiting >= MANY_WAITING {
            Finding::warning(found, "if that does not shrink, raise its concurrency (docs/runbook.md#queue-age)")
        } else {
            Finding::ok(found)
        })
    }

    pub(super) async fn dead_letters(&self) -> anyhow::Result<Finding> {
        self.set_aside("DeadLetterQueue", "dead-letters").await
    }

    pub(super) async fn refused_messages(&self) -> anyhow::Result<Finding> {
        self.set_aside("RefusedQueue", "refused-messages").await
    }

    async fn set_aside(&self, queue: &str, runbook_section: &str) -> anyhow::Result<Finding> {
        let (waiting, _) = self.depth(queue).await?;
        Ok(match waiting {
            0 => Finding::ok("none"),
            count => Finding::failed(
                format!("{} set aside", counted(count, "message")),
                format!("fix the cause and send them back (docs/runbook.md#{runbook_section})"),
            ),
        })
    }

    /// Counts the messages that are waiting, and those that are in flight.
    async fn depth(&self, name: &str) -> anyhow::Result<(u64, u64)> {
        let attributes = sqs::attributes(&self.stack.client, self.resource(name)?).await?;
        let count = |name| attributes.get(name)?.parse().ok();
        count("ApproximateNumberOfMessages")
            .zip(count("ApproximateNumberOfMessagesNotVisible"))
            .context("SQS gives no counts")
    }
}
