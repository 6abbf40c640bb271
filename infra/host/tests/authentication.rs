//! Which keys are accepted, where that depends on clocks and caches.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use access::Authenticator;
use ambient::Ambient;
use async_trait::async_trait;
use aws::dynamodb::Client;
use keyring::{FixedSecret, SecretSource};
use model::{ApiKey, KeyId, Role, TenantId, TenantStatus, Time};
use outhook_host::database::{self, Dynamo, Reply};
use secrecy::SecretString;
use store::{Bucket, Decision, Store};

fn start() -> Time {
    Time::from_millis(1_800_000_000_000)
}

struct InMemory(dynoxide::Database);

#[async_trait]
impl Dynamo for InMemory {
    async fn call(&self, operation: &str, request: &[u8]) -> std::io::Result<Reply> {
        Ok(database::execute(&self.0, operation, request, |_| Ok(())).0)
    }
}

struct Rotatable(Mutex<&'static str>);

#[async_trait]
impl SecretSource for Rotatable {
    async fn fetch(&self) -> Result<SecretString, aws::Error> {
        self.0.lock().map(|text| (*text).into()).map_err(|error| aws::Error::new("fetch", error))
    }
}

async fn authenticator(admin_key: Arc<dyn SecretSource>) -> anyhow::Result<(Authenticator, Store)> {
    let ambient = Ambient::simulated(0, start());
    let client = Client::of(Arc::new(InMemory(dynoxide::Database::memory()?)));
    let no_bucket = Arc::new(Bucket::new(&aws::SdkConfig::builder().build(), String::new()));
    let store = Store::new(client, database::tables(), no_bucket, &ambient);
    store.create_tables().await?;
    Ok((Authenticator::new(&store, admin_key, &ambient), store))
}

async fn accepts(authenticator: &Authenticator, key: &str) -> bool {
    authenticator.authenticate(Some(key)).await.is_ok()
}

#[tokio::test(start_paused = true)]
async fn a_tenants_key_is_refused_while_the_tenant_is_not_active_whatever_the_clocks_say() -> anyhow::Result<()> {
    for status in [TenantStatus::Erasing, TenantStatus::Erased] {
        let (authenticator, store) = authenticator(Arc::new(FixedSecret("root".into()))).await?;
        let id: TenantId = "acme".parse()?;
        let by_a_fast_clock = KeyId::new(start() + Duration::from_secs(60), Ambient::system().bytes());
        let (key, text) = ApiKey::mint(by_a_fast_clock, Role::Admin, Some(id.clone()), None, [7; 24]);
        store.write_together(&[store::Write::Key(key)]).await?;
        assert!(accepts(&authenticator, &text).await);

        let erase = |mut tenant: model::Tenant| async move {
            tenant.begin_erasure(start());
            tenant.status = status;
            store::Result::Ok(Decision::Commit { tenant, writes: Vec::new(), outcome: () })
        };
        store.edit(&id, erase).await?;
        tokio::time::advance(model::Tenant::STATUS_CACHE).await;
        assert!(!accepts(&authenticator, &text).await, "{status:?}");
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_new_admin_key_is_accepted_within_a_second() -> anyhow::Result<()> {
    let secret = Arc::new(Rotatable(Mutex::new("former")));
    let (authenticator, _) = authenticator(secret.clone()).await?;
    assert!(accepts(&authenticator, "former").await);

    *secret.0.lock().unwrap() = "new\n";
    tokio::time::advance(Duration::from_secs(1)).await;
    assert!(accepts(&authenticator, "new").await);
    assert!(!accepts(&authenticator, "former").await);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_digest_checks_the_admin_key_and_cannot_be_used_in_its_place() -> anyhow::Result<()> {
    // `printf abc | sha256sum`
    let digest = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let (authenticator, _) = authenticator(Arc::new(FixedSecret(digest.into()))).await?;
    assert!(accepts(&authenticator, "abc").await);
    assert!(!accepts(&authenticator, digest).await);
    Ok(())
}
