//! Changes to configuration, each of which is stored together with its audit entry.
//!
//! A change to a tenant is one transaction that also raises the tenant's version, on the condition that the version has not
//! moved. So whatever [`Store::edit`]'s closure read is still true when its change is stored.

use model::{
    ApiKey, AuditEntry, Branding, CatalogueEntry, Endpoint, EndpointId, Event, Job, KeyId, RoutingVersions, Source,
    Tenant, TenantId, Time,
};

use crate::{
    Error, Result, Store, applications, audit, branding, catalogue,
    dynamo::Values,
    endpoints, events, health,
    item::{Item, number},
    keys, routings, rows,
    schema::{REVISION, Table},
    sources, tenants,
    transaction::{Action, Transacted},
};

const MAX_TRIES: u32 = 30;

/// One record of a transaction.
#[derive(Debug, Clone)]
pub enum Write {
    NewEndpoint(Endpoint),
    Endpoint(Endpoint),
    /// The endpoint's tombstone stays until its history has expired.
    DeleteEndpoint {
        endpoint: Endpoint,
        history_expires: Time,
        /// A new endpoint of the same transaction, which takes over the endpoint's other names.
        replaced_by: Option<EndpointId>,
    },
    /// Makes one of an endpoint's other names find it. With no endpoint, it frees the name.
    EndpointName {
        tenant: TenantId,
        name: String,
        endpoint: Option<EndpointId>,
    },
    /// What is left of an event. Nothing is stored if the event has expired.
    DeletedEvent(Event),
    NewSource(Source),
    Source(Source),
    DeleteSource(Source),
    /// A job that must start if, and only if, the change is made.
    Job(Job),
    Key(ApiKey),
    DeleteKey(KeyId),
    EventType(CatalogueEntry),
    DeleteEventType(CatalogueEntry),
    Branding(Branding),
    Audit(AuditEntry),
}

/// What the closure of [`Store::edit`] decided. `edit` returns the `outcome` to its caller.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "A decision is moved once, so a box would only add an allocation.")]
pub enum Decision<T> {
    /// Nothing is written.
    Keep { outcome: T },
    /// The tenant and the `writes` are stored in one transaction.
    Commit { tenant: Tenant, writes: Vec<Write>, outcome: T },
}

impl Store {
    /// Reads the tenant, lets `decide` choose a change, and stores that change. Every change of configuration goes
    /// through here.
    ///
    /// If someone else changes the tenant first, `decide` runs again on a fresh read, so whatever it writes itself
    /// must be safe to repeat. Once this returns, the change applies to every event that is published.
    pub async fn edit<T, E, F>(&self, id: &TenantId, mut decide: impl FnMut(Tenant) -> F) -> std::result::Result<T, E>
    where
        F: Future<Output = std::result::Result<Decision<T>, E>>,
        E: From<Error>,
    {
        for failed_tries in 0..MAX_TRIES {
            if failed_tries > 0 {
                self.ambient.back_off(failed_tries).await;
            }
            let tenant = self.tenant(id).await?;
            let former_names = applications::stored_names(&tenant);
            let (tenant, writes, outcome) = match decide(tenant).await? {
                Decision::Keep { outcome } => return Ok(outcome),
                Decision::Commit { tenant, writes, outcome } => (tenant, writes, outcome),
            };
            let is_stored = self.commit(tenant, &former_names, &writes).await?;
            if is_stored {
                self.outwait_publishers(id).await;
                return Ok(outcome);
            }
        }
        Err(Error::Contended("changing a tenant's configuration").into())
    }

    /// Reads the tenant. A tenant exists from its first use, so this stores one that is new.
    pub async fn tenant_stored_if_new(&self, id: &TenantId) -> Result<Tenant> {
        let store_if_new = |tenant: Tenant| async move {
            if tenant.version > 0 {
                return Ok(Decision::Keep { outcome: tenant });
            }
            Ok(Decision::Commit { tenant: tenant.clone(), writes: Vec::new(), outcome: tenant })
        };
        self.edit(id, store_if_new).await
    }

    /// Stores records that no tenant's version covers, all or none: keys, event types, jobs and audit entries.
    pub async fn write_together(&self, writes: &[Write]) -> Result<()> {
        for failed_tries in 0..MAX_TRIES {
            if failed_tries > 0 {
                self.ambient.back_off(failed_tries).await;
            }
            if Transaction::new(self, 0).send(writes).await? {
                return Ok(());
            }
        }
        Err(Error::Contended("storing a change with its audit entry"))
    }

    /// Stores a row's item and an audit entry, if the row's revision is still `seen`. Returns whether it did.
    pub(crate) async fn put_row_with_entry(&self, item: Item, seen: u64, entry: &AuditEntry) -> Result<bool> {
        let mut transaction = Transaction::new(self, 0);
        transaction.put_if(Table::Deliveries, item, "r = :r", vec![(":r", number(seen))]);
        transaction.send(&[Write::Audit(entry.clone())]).await
    }

    async fn commit(&self, tenant: Tenant, former_names: &[String], writes: &[Write]) -> Result<bool> {
        let mut transaction = Transaction::new(self, tenant.version + 1);
        let names = applications::stored_names(&tenant);
        for name in former_names.iter().filter(|name| !names.contains(name)) {
            transaction.delete(applications::key(name));
        }
        for name in names.iter().filter(|name| !former_names.contains(name)) {
            let Some((condition, values)) = self.condition_to_name(name).await? else { return Ok(false) };
            transaction.put_if(Table::Config, applications::key(name).holding(&tenant.id)?, condition, values);
        }
        transaction.raise_version(tenant)?;
        transaction.send(writes).await
    }
}

struct Transaction<'a> {
    store: &'a Store,
    /// The configuration version that the tenant has once the transaction is stored. It is zero if there is no tenant.
    version: u64,
    actions: Vec<Action<'a>>,
}

impl<'a> Transaction<'a> {
    fn new(store: &'a Store, version: u64) -> Self {
        Self { store, version, actions: Vec::new() }
    }

    /// Returns false if DynamoDB cancelled the transaction, as it does when someone else changed one of its items first.
    async fn send(mut self, writes: &[Write]) -> Result<bool> {
        for write in writes {
            self.add(write)?;
        }
        if let Transacted::Cancelled(_) = self.store.transact(&self.actions).await? {
            return Ok(false);
        }
        for write in writes {
            if let Write::Audit(entry) = write {
                audit::log(entry);
            }
        }
        Ok(true)
    }

    fn raise_version(&mut self, mut tenant: Tenant) -> Result<()> {
        let (condition, values) = match tenant.version {
            0 => ("attribute_not_exists(pk)", Vec::new()),
            seen => ("r = :r", vec![(":r", number(seen))]),
        };
        if tenant.version == 0 {
            self.put(Table::Config, tenants::listing(&tenant)?);
        }
        tenant.version = self.version;
        let item = tenants::item(&tenant)?.with(REVISION, number(tenant.version));
        self.put_if(Table::Config, item, condition, values);
        Ok(())
    }

    fn add(&mut self, write: &Write) -> Result<()> {
        match write {
            Write::Endpoint(endpoint) => {
                let RoutingVersions { created, changed, ref replaced } = endpoint.versions;
                let changed = if replaced.is_some() { Some(self.version) } else { changed };
                self.put_former_routing(endpoint)?;
                self.put(Table::Config, endpoints::item(endpoint, created, changed)?);
            }
            Write::NewEndpoint(endpoint) => {
                for name in endpoint.other_names() {
                    self.put(Table::Config, endpoints::name_key(&endpoint.tenant, &name).holding(&endpoint.id)?);
                }
                self.put(Table::Config, health::new_item(&endpoint.tenant, endpoint.id));
                self.put(Table::Config, endpoints::item(endpoint, Some(self.version), Some(self.version))?);
            }
            Write::DeleteEndpoint { endpoint, history_expires, replaced_by } => {
                self.put(Table::Config, endpoints::tombstone(endpoint, *replaced_by)?.expiring(*history_expires));
                self.put_former_routing(endpoint)?;
                // A transaction may not both delete and put the item of a name.
                let keys =
                    if replaced_by.is_some() { endpoints::own_keys(endpoint) } else { endpoints::keys(endpoint) };
                keys.into_iter().for_each(|key| self.delete(key));
            }
            Write::EndpointName { tenant, name, endpoint } => match endpoint {
                Some(id) => self.put(Table::Config, endpoints::name_key(tenant, name).holding(id)?),
                None => self.delete(endpoints::name_key(tenant, name)),
            },
            Write::DeletedEvent(event) => {
                let (condition, values) = events::is_still_stored(event);
                self.put_if(Table::Events, events::item(event, event.acceptance)?, condition, values);
            }
            Write::Source(source) => self.put(Table::Config, sources::item(source)?),
            Write::NewSource(source) => {
                self.put(Table::Config, sources::pointer(source)?);
                self.put(Table::Config, sources::item(source)?);
            }
            Write::DeleteSource(source) => sources::keys(source).into_iter().for_each(|key| self.delete(key)),
            Write::Job(job) => self.put(Table::Deliveries, rows::new_item(job)?),
            Write::Key(api_key) => self.put(Table::Config, keys::key(api_key.id).holding(api_key)?),
            Write::DeleteKey(id) => self.delete(keys::key(*id)),
            Write::EventType(entry) => self.put(Table::Config, catalogue::key_of(entry).holding(entry)?),
            Write::DeleteEventType(entry) => self.delete(catalogue::key_of(entry)),
            Write::Branding(look) => self.put(Table::Config, branding::key().holding(look)?),
            Write::Audit(entry) => audit::items(entry)?.into_iter().for_each(|item| self.put(Table::Config, item)),
        }
        Ok(())
    }

    /// Saves the routing that the endpoint was read with, if that has been changed since.
    fn put_former_routing(&mut self, endpoint: &Endpoint) -> Result<()> {
        let Some(replaced) = &endpoint.versions.replaced else { return Ok(()) };
        self.put(Table::Config, routings::item(endpoint, replaced, self.version, self.store.ambient.now())?);
        Ok(())
    }

    fn put(&mut self, table: Table, item: Item) {
        self.actions.push(Action::Put(self.store.put_request(table, item, None, Values::new())));
    }

    fn put_if(&mut self, table: Table, item: Item, condition: &str, values: Values) {
        self.actions.push(Action::Put(self.store.put_request(table, item, Some(condition), values)));
    }

    fn delete(&mut self, key: Item) {
        self.actions.push(Action::Delete { table_name: self.store.table(Table::Config), key });
    }
}
