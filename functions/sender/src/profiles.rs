//! The cache of profiles. A profile is what a sender knows of one endpoint: its configuration and its health.

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use cache::Cache;
use model::{Credentials, Endpoint, EndpointId, Flow, Health, Subscription, Tenant, TenantId, Time};
use queue::Wake;
use store::Store;
use tokio::sync::OnceCell;

/// No request starts on the strength of a profile that is older than this, so a change takes effect within this time.
pub(crate) const OLDEST_AT_REQUEST: Duration = Duration::from_secs(5);
/// A task may begin with a profile of this age, which leaves time for its claim and its slot.
pub(crate) const USUAL_AGE: Duration = Duration::from_secs(3);
const CACHE_BYTES: usize = 16 * 1024 * 1024;

#[derive(Clone)]
pub(crate) struct Profile {
    pub(crate) config: Arc<Config>,
    pub(crate) health: Health,
}

pub(crate) struct Config {
    /// The configuration version in the message that caused the read. What was read is at least that new. The
    /// tenant's own version cannot serve here, because it may be newer than the endpoint that was read beside it.
    version: u64,
    /// When the read began.
    pub(crate) read_at: Time,
    pub(crate) tenant: Tenant,
    /// Its subscriptions are left out, because they can be large and a sender does not need them. It must therefore
    /// never be written back.
    pub(crate) endpoint: Option<Endpoint>,
    /// They are opened by the first attempt that needs them.
    pub(crate) credentials: OnceCell<Credentials>,
}

impl Profile {
    pub(crate) fn flow(&self, now: Time) -> Flow {
        Flow::of(&self.config.tenant, self.config.endpoint.as_ref(), &self.health, now)
    }

    fn memory_bytes(&self) -> usize {
        /// This is room for the health's tags.
        const HEALTH_BYTES: usize = 1024;
        // The opened credentials take about as much again as the sealed ones.
        let endpoint = self.config.endpoint.as_ref().map_or(0, |endpoint| 2 * endpoint.memory_bytes());
        HEALTH_BYTES + self.config.tenant.memory_bytes() + endpoint
    }
}

impl Config {
    /// Returns the endpoint, if anything may be sent to it.
    pub(crate) fn open_endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref().filter(|endpoint| endpoint.is_active() && self.tenant.may_send())
    }
}

pub(crate) struct Profiles {
    store: Store,
    ambient: Ambient,
    cache: Cache<(TenantId, EndpointId), Profile>,
}

impl Profiles {
    pub(crate) fn new(store: &Store, ambient: &Ambient) -> Self {
        Self {
            store: store.clone(),
            ambient: ambient.clone(),
            cache: Cache::weighted(ambient, CACHE_BYTES, Profile::memory_bytes),
        }
    }

    /// Returns a profile that was read less than `age` ago, and is no older than the message's version. An age of zero
    /// makes a consistent read.
    pub(crate) async fn get(&self, wake: &Wake, age: Duration) -> store::Result<Profile> {
        let oldest = self.ambient.now() - age;
        let is_fresh = |loaded, profile: &Profile| loaded > oldest && profile.config.version >= wake.version;
        let load = || async {
            let read_at = self.ambient.now();
            let store::Profile { tenant, endpoint, health } =
                self.store.profile(&wake.tenant, wake.id.endpoint()).await?;
            let endpoint = endpoint.map(|endpoint| Endpoint {
                subscription: Subscription::default(),
                former_subscriptions: Vec::new(),
                ..endpoint
            });
            let config = Config { version: wake.version, read_at, tenant, endpoint, credentials: OnceCell::new() };
            Ok(Profile { config: Arc::new(config), health })
        };
        self.cache.get(&(wake.tenant.clone(), wake.id.endpoint()), is_fresh, load).await
    }

    /// Caches the health that one of this sender's own writes returned.
    pub(crate) async fn set_health(&self, wake: &Wake, health: Health) {
        self.cache.amend(&(wake.tenant.clone(), wake.id.endpoint()), |profile| profile.health = health).await;
    }
}
