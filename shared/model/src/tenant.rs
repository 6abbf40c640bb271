//! A tenant: one of the operator's customers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{EndpointId, EventId, Extensions, Invalid, TenantId, Time, limits};

/// An event's deliveries to this many endpoints are found by their keys. Later endpoints pay for an index.
const UNINDEXED_ENDPOINTS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tenant {
    pub id: TenantId,
    /// It rises with each change to the tenant or its endpoints, and never resets. It is zero until the tenant is
    /// stored.
    pub version: u64,
    pub created_at: Time,
    pub name: Option<String>,
    pub base_url: Option<Url>,
    pub private_networks: bool,
    /// The latest period in which it was not entitled to deliveries. That period may not have ended.
    pub pause: Option<Pause>,
    pub status: TenantStatus,
    /// Keys from this time or before are revoked.
    pub erased_at: Option<Time>,
    /// Portal links and sessions of an earlier generation are void.
    pub portal_generation: u64,
    pub endpoint_count: u32,
    /// The endpoints whose deliveries are not in the index by event. They are its first ones, including any that were
    /// deleted.
    pub unindexed_endpoints: Vec<EndpointId>,
    /// No later event of the tenant has been deleted. This is stored in an attribute beside the record.
    #[serde(skip)]
    pub newest_deleted_event: Option<EventId>,
    #[serde(default, skip_serializing_if = "Extensions::is_empty")]
    pub extensions: Extensions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TenantStatus {
    Active,
    Erasing,
    Erased,
}

/// A time during which nothing is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub since: Time,
    pub until: Option<Time>,
}

impl Pause {
    pub(crate) fn is_ongoing(pause: Option<Self>) -> bool {
        pause.is_some_and(|pause| pause.until.is_none())
    }

    pub(crate) fn covers(pause: Option<Self>, time: Time) -> bool {
        pause.is_some_and(|pause| pause.since < time && pause.until.is_none_or(|until| time < until))
    }

    /// Switching on ends an ongoing pause. Switching off begins a pause, unless one is ongoing.
    pub(crate) fn switch(pause: &mut Option<Self>, on: bool, now: Time) {
        let ongoing = pause.as_mut().filter(|pause| pause.until.is_none());
        match ongoing {
            Some(ongoing) if on => ongoing.until = Some(now),
            None if !on => *pause = Some(Self { since: now, until: None }),
            _ => {}
        }
    }
}

impl Tenant {
    /// Returns a bound on the memory that this takes.
    pub fn memory_bytes(&self) -> usize {
        /// This is room for the longest name, base URL and list of first endpoints.
        const FIELD_BYTES: usize = 4 * 1024;
        FIELD_BYTES + self.extensions.stored_bytes()
    }

    /// How long a key that is bound to a tenant is trusted without another look at that tenant.
    pub const STATUS_CACHE: Duration = Duration::from_secs(1);

    /// A tenant exists from first use, so this is also what an unknown id stands for.
    pub fn new(id: TenantId, now: Time) -> Self {
        Self {
            id,
            version: 0,
            created_at: now,
            name: None,
            base_url: None,
            private_networks: false,
            pause: None,
            status: TenantStatus::Active,
            erased_at: None,
            portal_generation: 0,
            endpoint_count: 0,
            unindexed_endpoints: Vec::new(),
            newest_deleted_event: None,
            extensions: Extensions::default(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.status == TenantStatus::Active
    }

    pub fn is_entitled(&self) -> bool {
        !Pause::is_ongoing(self.pause)
    }

    pub fn set_entitled(&mut self, entitled: bool, now: Time) {
        Pause::switch(&mut self.pause, entitled, now);
    }

    pub fn may_send(&self) -> bool {
        self.is_active() && self.is_entitled()
    }

    pub fn has_indexed_endpoints(&self) -> bool {
        self.unindexed_endpoints.len() >= UNINDEXED_ENDPOINTS
    }

    /// Counts a new endpoint, and returns whether its deliveries need the index by event.
    pub fn admit(&mut self, endpoint: EndpointId) -> Result<bool, Invalid> {
        Invalid::unless(self.endpoint_count < limits::ENDPOINTS_PER_TENANT, || {
            format!("a tenant has at most {} endpoints; delete one first", limits::ENDPOINTS_PER_TENANT)
        })?;
        self.endpoint_count += 1;
        let is_indexed = self.has_indexed_endpoints();
        if !is_indexed {
            self.unindexed_endpoints.push(endpoint);
        }
        Ok(is_indexed)
    }

    /// Clears the record, except for the values that must never reset.
    pub fn begin_erasure(&mut self, now: Time) {
        *self = Self {
            version: self.version,
            status: TenantStatus::Erasing,
            erased_at: Some(now),
            portal_generation: self.portal_generation + 1,
            ..Self::new(self.id.clone(), self.created_at)
        };
    }
}
