//! Turns an event into deliveries, and into the queue messages that make a sender work on them.
//!
//! Every step can run twice. A delivery's key is derived from its event and endpoint, so a second run finds the row
//! that the first one made.

mod deletion;
mod fan_out;
mod first_messages;
mod matching;
mod order;
mod predecessors;
mod recovery;
mod spill;
mod tenants;
mod throttling;

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use cache::Cache;
pub use deletion::CancelledPage;
pub use fan_out::Routed;
use model::{Endpoint, EndpointId, Routing, Tenant, TenantId};
pub use order::{KeyFront, Precedence};
use queue::Queue;
pub use recovery::Recovered;
use scheduling::Scheduler;
use settings::Settings;
pub use spill::STREAM_BUDGET;
use store::{Page, Span, Store};
use tokio::sync::{Semaphore, SemaphorePermit};

/// One step of a fan-out reads at most this many endpoints.
const PAGE_ENDPOINTS: usize = 500;
const MIB: usize = 1024 * 1024;
const ROUTES_CACHE_BYTES: usize = 16 * MIB;
const FORMER_ROUTINGS_CACHE_BYTES: usize = 4 * MIB;
/// This many bytes of payloads and endpoints may be being read at once. A read takes a few times the memory of its
/// result.
const READ_BUDGET_BYTES: usize = 8 * MIB;
/// The size of a page is not known before it is read, so this much is reserved for each of its endpoints.
const LARGEST_ENDPOINT_BYTES: usize = 256 * 1024;
/// The store ends a page of endpoints at about this size.
const LARGEST_PAGE_BYTES: usize = 2 * MIB;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Queue(#[from] queue::Error),
    #[error(transparent)]
    Scheduling(#[from] scheduling::Error),
}

/// Decides which endpoints get an event, and creates their deliveries.
pub struct Router {
    store: Store,
    queue: Queue,
    scheduler: Scheduler,
    ambient: Ambient,
    retention: Duration,
    /// The key is the tenant, and the endpoint after which the page starts.
    routes: Cache<(TenantId, Option<EndpointId>), Arc<Routes>>,
    /// The key is the tenant, the endpoint and a configuration version.
    former_routings: Cache<(TenantId, EndpointId, u64), Option<Arc<Routing>>>,
    tenants: tenants::Tenants,
    read_budget: Semaphore,
}

/// A page of a tenant's endpoints, as of a configuration version or later.
struct Routes {
    version: u64,
    page: Page<Endpoint, EndpointId>,
    bytes: usize,
}

impl Router {
    pub fn new(store: &Store, queue: &Queue, ambient: &Ambient, settings: &Settings) -> Self {
        Self {
            store: store.clone(),
            queue: queue.clone(),
            scheduler: Scheduler::new(store, queue, ambient),
            ambient: ambient.clone(),
            retention: settings.retention,
            routes: Cache::weighted(ambient, ROUTES_CACHE_BYTES, |routes| routes.bytes),
            former_routings: Cache::weighted(ambient, FORMER_ROUTINGS_CACHE_BYTES, |routing| {
                routing.as_ref().map_or(0, |routing| routing.subscription.memory_bytes())
            }),
            tenants: tenants::cache(ambient),
            read_budget: Semaphore::new(READ_BUDGET_BYTES),
        }
    }

    /// Waits until the read budget has room for `bytes`, so that large reads for many tenants cannot together exhaust
    /// the function's memory. The room is given back when the permit is dropped.
    async fn reserve_memory(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        self.read_budget.acquire_many(bytes.min(READ_BUDGET_BYTES) as u32).await.ok()
    }

    /// Returns a page of the tenant's endpoints. A cached page is loaded again when the configuration version has
    /// moved, never because of its age: a timed cache would miss an endpoint that was created just before the event.
    async fn routes(&self, tenant: &Tenant, after: Option<EndpointId>) -> Result<Arc<Routes>, Error> {
        let load = || async {
            let estimated_bytes = tenant.endpoint_count as usize * LARGEST_ENDPOINT_BYTES;
            let _memory = self.reserve_memory(estimated_bytes.min(LARGEST_PAGE_BYTES)).await;
            let (page, bytes) = self.store.endpoints(&tenant.id, Span::oldest(after, PAGE_ENDPOINTS)).await?;
            Ok(Arc::new(Routes { version: tenant.version, page, bytes }))
        };
        let key = (tenant.id.clone(), after);
        self.routes.get(&key, |_, routes| routes.version >= tenant.version, load).await
    }
}
