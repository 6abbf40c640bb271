//! Finding the tenant of a batch of events, without a read where the events show that the cached one will do.

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use cache::Cache;
use model::{Event, Tenant, TenantId};

use crate::{Error, MIB, Router};

/// An event's acceptance says which version the tenant had when the event was published. For this long, that stands for
/// a read of the tenant. Fan-out may take longer than this between its own read and its writes.
const ACCEPTANCE_STANDS_FOR: Duration = Duration::from_secs(2);
const CACHE_BYTES: usize = 2 * MIB;

pub(crate) type Tenants = Cache<TenantId, Arc<Tenant>>;

pub(crate) fn cache(ambient: &Ambient) -> Tenants {
    Cache::weighted(ambient, CACHE_BYTES, |tenant| tenant.memory_bytes())
}

impl Router {
    pub(crate) async fn tenant_of(&self, id: &TenantId, events: &[&Event]) -> Result<Arc<Tenant>, Error> {
        let now = self.ambient.now();
        let is_covered_by = |event: &Event, tenant: &Tenant| {
            let is_recent = now < event.id.created_at() + ACCEPTANCE_STANDS_FOR;
            is_recent && event.acceptance.is_some_and(|acceptance| acceptance.config_version <= tenant.version)
        };
        let load = || async { Ok(Arc::new(self.store.tenant_stored_if_new(id).await?)) };
        self.tenants.get(id, |_, tenant| events.iter().all(|event| is_covered_by(event, tenant)), load).await
    }
}
