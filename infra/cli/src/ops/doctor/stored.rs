//! What the stack has stored: failed stream batches, waiting retries and sealed secrets.

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use futures::future::try_join_all;
use keyring::{FixedSecret, Keyring, Keys};
use model::{DueSearch, Sealed, Tenant};
use store::{Blobs, Bucket, DUE_PAGE_ROWS, DUE_SHARDS, Span, Store, schema::Tables};

use super::{CheckedStack, Finding};
use crate::{
    ops::vault::{KEY_RING, SOURCE_RING, Secret, Vault},
    output::counted,
};

/// The stack's alarm for overdue retries has the same threshold.
const OVERDUE: Duration = Duration::from_secs(600);
const SAMPLED_TENANTS: usize = 50;
const SAMPLED_RECORDS: usize = 5;

/// The sealed credentials of one endpoint or source.
struct Sample {
    id: String,
    binding: String,
    sealed: Sealed,
}

impl CheckedStack {
    fn store(&self) -> anyhow::Result<Store> {
        let table = |name| self.resource(name).map(String::from);
        let tables = Tables {
            events: table("EventsTable")?,
            deliveries: table("DeliveriesTable")?,
            config: table("ConfigTable")?,
        };
        let client = aws::dynamodb::Client::new(&self.stack.config, None);
        let bucket = self.bucket("PayloadBucket")?;
        Ok(Store::new(client, tables, Arc::new(bucket), &Ambient::system()))
    }

    fn bucket(&self, name: &str) -> anyhow::Result<Bucket> {
        Ok(Bucket::new(&self.stack.config, self.resource(name)?.into()))
    }

    pub(super) async fn stream_failures(&self) -> anyhow::Result<Finding> {
        const BUCKET: &str = "StreamFailureBucket";
        Ok(match self.bucket(BUCKET)?.list("", None).await?.len() {
            0 => Finding::ok("none"),
            count => Finding::warning(
                format!("{} of events that fan-out gave up on", counted(count as u64, "file")),
                "the janitor fans them out within five minutes; if any stays, see docs/runbook.md#stream-failures",
            ),
        })
    }

    pub(super) async fn overdue(&self) -> anyhow::Result<Finding> {
        let store = self.store()?;
        let horizon = Ambient::system().now() - OVERDUE;
        let first_page =
            async |shard| store.due_entries(&DueSearch::of_all_tenants(shard, horizon), DUE_PAGE_ROWS).await;
        let pages = try_join_all((0..DUE_SHARDS).map(first_page)).await?;
        Ok(match pages.iter().map(|page| page.items.len()).sum() {
            0_usize => Finding::ok("none is overdue"),
            count => Finding::failed(
                format!("{count} or more are over ten minutes late"),
                "check that the janitor's schedule is enabled (docs/runbook.md#overdue-retries)",
            ),
        })
    }

    pub(super) async fn key_ring(&self) -> anyhow::Result<Finding> {
        self.ring(KEY_RING, async |store, tenant| {
            let (page, _) = store.endpoints(&tenant.id, Span::oldest(None, SAMPLED_RECORDS)).await?;
            Ok(page
                .items
                .into_iter()
                .map(|record| Sample {
                    id: record.id.to_string(),
                    binding: record.own_binding(),
                    sealed: record.credentials,
                })
                .collect())
        })
        .await
    }

    pub(super) async fn source_ring(&self) -> anyhow::Result<Finding> {
        self.ring(SOURCE_RING, async |store, tenant| {
            let page = store.sources(&tenant.id, Span::oldest(None, SAMPLED_RECORDS)).await?;
            Ok(page
                .items
                .into_iter()
                .map(|record| Sample {
                    id: record.id.to_string(),
                    binding: record.own_binding(),
                    sealed: record.credentials,
                })
                .collect())
        })
        .await
    }

    /// A ring that was replaced still seals and opens new secrets, so only opening stored ones shows that keys were lost.
    async fn ring(
        &self,
        secret: Secret,
        sample: impl AsyncFn(&Store, &Tenant) -> store::Result<Vec<Sample>>,
    ) -> anyhow::Result<Finding> {
        let go_back = "move its AWSCURRENT label back to the version that had the keys (docs/runbook.md#errors)";
        let text = Vault::Managed(&self.stack).read(secret).await?.text;
        let keys = match Keys::parse(&text) {
            Ok(keys) => keys,
            Err(error) => return Ok(Finding::failed(error.to_string(), go_back)),
        };
        let store = self.store()?;
        let ring = Keyring::new(Arc::new(FixedSecret(text)), &Ambient::system());
        let tenants = store.tenants(None, SAMPLED_TENANTS).await?.items;
        let samples = tenants.iter().filter(|tenant| tenant.is_active()).map(|tenant| sample(&store, tenant));
        let samples = try_join_all(samples).await?.into_iter().flatten().collect::<Vec<_>>();
        for Sample { id, binding, sealed } in &samples {
            if let Err(error) = ring.open::<serde::de::IgnoredAny>(binding, sealed).await {
                return Ok(Finding::failed(format!("the secret of {id} does not open: {error}"), go_back));
            }
        }
        let former = keys.former().count() as u64;
        let tried = samples.len();
        Ok(match keys.next {
            Some(_) => Finding::warning(
                "a rotation has not finished",
                format!("outhook rotate key-ring --stack {}", self.stack.name),
            ),
            None => Finding::ok(format!(
                "seals under {}, keeps {}, and opens all of a sample of {tried}",
                keys.current,
                counted(former, "former key")
            )),
        })
    }
}
