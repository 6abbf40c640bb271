//! Every DynamoDB key and expression, and the large-payload store. `docs/contributing/storage.md` describes the tables.
//!
//! No read returns an expired record, although DynamoDB may keep one for days.

pub mod schema;

mod acceptance;
mod applications;
mod attempts;
mod audit;
mod backlog;
mod batching;
mod blobs;
mod branding;
mod buckets;
mod catalogue;
mod config;
mod counting;
mod deliveries;
mod denials;
mod due;
mod dynamo;
mod endpoints;
mod erasure;
mod events;
mod health;
mod history;
mod index_marker;
mod item;
mod jobs;
mod keys;
mod order;
mod query;
mod rate;
mod requests;
mod resting;
mod routings;
mod rows;
mod sources;
mod submissions;
mod tallies;
mod tenants;
mod transaction;

use std::sync::Arc;

use acceptance::TenantStates;
use ambient::Ambient;
use applications::NamedTenants;
pub use attempts::LoggedAttempt;
use aws::dynamodb::{Client, Failure};
pub use backlog::{BACKLOG_SHARDS, BacklogCursor};
use batching::OpenBatch;
pub use blobs::{Blobs, Bucket};
pub use buckets::{ExpiringPayloads, FailedBatches};
pub use config::{Decision, Write};
pub use counting::CountFor;
pub use due::{DUE_PAGE_ROWS, DUE_SHARDS, Due};
pub use endpoints::Profile;
pub use erasure::Erased;
pub use events::{EventImage, Published, payload_owner};
pub use health::{FailedDelivery, FailingEndpoint, HealthItem};
pub use history::Scope;
use order::KeyLocks;
pub use query::{Page, Span};
pub use rate::SlotsWanted;
pub use resting::RestingCount;
pub use rows::{Row, Swap};
use schema::Tables;
pub use submissions::Submission;
use tallies::Reopenings;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Aws(#[from] aws::Error),
    #[error(transparent)]
    Codec(#[from] model::codec::Error),
    #[error("{0} did not get through: too many writers at once, or throttling")]
    Contended(&'static str),
    #[error("the payload of {0} is missing from the large-payload store")]
    PayloadMissing(model::EventId),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Aws(failure.error)
    }
}

impl Error {
    pub fn is_throttling(&self) -> bool {
        matches!(self, Self::Aws(error) if error.is_throttling())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// A handle on the three tables and the large-payload store. Its clones share their cache and their batches.
#[derive(Clone)]
pub struct Store {
    client: Client,
    tables: Arc<Tables>,
    blobs: Arc<dyn Blobs>,
    open_batch: Arc<OpenBatch>,
    tenant_states: Arc<TenantStates>,
    named_tenants: Arc<NamedTenants>,
    key_locks: Arc<KeyLocks>,
    reopenings: Arc<Reopenings>,
    is_only_process: bool,
    ambient: Ambient,
}

impl Store {
    pub fn new(client: Client, tables: Tables, blobs: Arc<dyn Blobs>, ambient: &Ambient) -> Self {
        Self {
            client,
            tables: Arc::new(tables),
            blobs,
            open_batch: Arc::default(),
            tenant_states: Arc::new(acceptance::tenant_states(ambient)),
            named_tenants: Arc::new(applications::named_tenants(ambient)),
            key_locks: Arc::new(order::key_locks(ambient)),
            reopenings: Arc::new(tallies::reopenings(ambient)),
            is_only_process: false,
            ambient: ambient.clone(),
        }
    }

    /// A function is given the names of only the tables that it uses, so a missing name is not an error.
    pub fn from_env(sdk: &aws::SdkConfig, ambient: &Ambient) -> Self {
        let name = |variable| aws::variable(variable).unwrap_or_default();
        let tables = Tables {
            events: name("OUTHOOK_EVENTS_TABLE"),
            deliveries: name("OUTHOOK_DELIVERIES_TABLE"),
            config: name("OUTHOOK_CONFIG_TABLE"),
        };
        let bucket = Arc::new(Bucket::new(sdk, name("OUTHOOK_PAYLOAD_BUCKET")));
        Self::new(Client::new(sdk, aws::variable("AWS_ENDPOINT_URL_DYNAMODB")), tables, bucket, ambient)
    }
}
