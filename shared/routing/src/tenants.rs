//! Finding the tenant of a batch of events, without a read where the events show that the cached one will do.

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use cache::Cache;
use model::{Event, Job, Tenant, TenantId};

use crate::{Error, MIB, Router, fan_out::INLINE_TIMEOUT};

/// An event's acceptance says which version the tenant had when the event was published. For this long, that stands for
/// a read of the tenant. The stream brings an event in about half of this time.
const ACCEPTANCE_STANDS_FOR: Duration = Duration::from_millis(500);
// A fan-out that has missed a change must have stopped writing before the change's job begins.
const _: () = assert!(ACCEPTANCE_STANDS_FOR.as_millis() + INLINE_TIMEOUT.as_millis() < Job::CHANGE_DELAY.as_millis());
const CACHE_BYTES: usize = 2 * MIB;

pub(crate) type Tenants = Cache<TenantId, Arc<Tenant>>;

pub(crate) fn cache(ambient: &Ambient) -> Tenants {
    Cache::weighted(ambient, CACHE_BYTES, |tenant| tenant.memory_bytes())
}

impl Router {
    pub(crate) async fn tenant_of(&self, id: &TenantId, events: &[&Event]) -> Result<Arc<Tenant>, Error> {
        let now = self.ambient.now();
        let load = || async { Ok(Arc::new(self.store.tenant_stored_if_new(id).await?)) };
        let recent_version = |event: &&Event| {
            let published = event.id.created_at();
            let is_recent = (published..published + ACCEPTANCE_STANDS_FOR).contains(&now);
            event.acceptance.filter(|_| is_recent).map(|acceptance| acceptance.config_version)
        };
        let Some(versions) = events.iter().map(recent_version).collect::<Option<Vec<_>>>() else { return load().await };
        self.tenants.get(id, |_, tenant| versions.iter().all(|version| *version <= tenant.version), load).await
    }
}
