//! The two servers' APIs, as far as the driver needs them.

use std::{net::SocketAddr, process::Command, time::Duration};

use anyhow::{Result, ensure};
use harness::{Embedded, Launch, unique};
use serde_json::{Value, json};

use super::sink::SECRET;
use crate::{client::Client, process};

pub(crate) const EVENT_TYPE: &str = "order.placed";

/// A Svix server that is running on this machine, with `whitelabel_headers` on and loopback in `whitelist_subnets`.
#[derive(Clone, clap::Args)]
#[group(requires_all = ["svix", "svix_token", "svix_pids"])]
pub struct Svix {
    /// The loopback address of a running Svix server, to give the same work to
    #[arg(long, required = false)]
    svix: SocketAddr,
    #[arg(long, env = "SVIX_AUTH_TOKEN", required = false)]
    svix_token: String,
    /// The server's process id, then its PostgreSQL's and its Redis's
    #[arg(long, value_delimiter = ',', required = false)]
    svix_pids: Vec<u32>,
}

pub(crate) struct Target {
    pub(crate) client: Client,
    pub(crate) key: String,
    /// The server, then what it relies on.
    pids: Vec<u32>,
    embedded: Option<Embedded>,
}

/// A tenant, or Svix's application.
pub(crate) struct Tenant<'a> {
    pub(crate) target: &'a Target,
    pub(crate) id: String,
    pub(crate) path: String,
}

impl Target {
    pub(crate) fn outhook(arguments: &[&'static str]) -> Self {
        Self::launched(Launch { arguments: arguments.to_vec(), ..Launch::default() })
    }

    pub(crate) fn launched(launch: Launch) -> Self {
        let embedded = launch.start();
        Self {
            client: Client::new(&embedded.admin_url, &embedded.admin_key),
            key: embedded.admin_key.clone(),
            pids: vec![embedded.id()],
            embedded: Some(embedded),
        }
    }

    pub(crate) fn svix(svix: &Svix) -> Result<Self> {
        ensure!(svix.svix.ip().is_loopback(), "the driver sends load only to loopback");
        Ok(Self {
            client: Client::new(&format!("http://{}", svix.svix), &svix.svix_token),
            key: svix.svix_token.clone(),
            pids: svix.svix_pids.clone(),
            embedded: None,
        })
    }

    pub(crate) fn name(&self) -> &'static str {
        if self.embedded.is_some() { "Outhook" } else { "Svix" }
    }

    /// Of the server alone, and of the whole stack.
    pub(crate) fn cpu(&self) -> (Duration, Duration) {
        let each: Vec<_> = self.pids.iter().copied().map(process::tree_cpu).collect();
        (each[0], each.iter().sum())
    }

    pub(crate) fn peak_mebibytes(&self) -> f64 {
        process::peak_mebibytes(self.pids[0])
    }

    /// Runs `outhook` against this server.
    pub(crate) async fn command(&self, tenant: Option<&str>, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(harness::binary());
        command.args(arguments).env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("OUTHOOK_URL", &self.client.base).env("OUTHOOK_KEY", &self.key);
        command.envs(tenant.map(|tenant| ("OUTHOOK_TENANT", tenant)));
        let output = tokio::task::spawn_blocking(move || command.output()).await??;
        ensure!(output.status.success(), "outhook {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    pub(crate) async fn tenant(&self) -> Result<Tenant<'_>> {
        let (id, path) = match self.embedded {
            Some(_) => (unique("bench"), "/v1/tenants"),
            None => (self.client.create("/api/v1/app", json!({"name": "bench"})).await?, "/api/v1/app"),
        };
        Ok(Tenant { target: self, path: format!("{path}/{id}"), id })
    }
}

impl Tenant<'_> {
    /// Returns the endpoint's path.
    pub(crate) async fn endpoint(&self, url: &str) -> Result<String> {
        let path = format!("{}/{}", self.path, if self.is_outhook() { "endpoints" } else { "endpoint" });
        let id = self.target.client.create(&path, json!({"url": url, "secret": SECRET})).await?;
        Ok(format!("{path}/{id}"))
    }

    pub(crate) async fn publish(&self, payload: &str) -> Result<()> {
        let (route, field) = if self.is_outhook() { ("events", "type") } else { ("msg", "eventType") };
        let body = format!(r#"{{"{field}":"{EVENT_TYPE}","payload":{payload}}}"#);
        self.target.client.send("POST", &format!("{}/{route}", self.path), body).await.map(drop)
    }

    /// Outhook only.
    pub(crate) async fn publish_batch(&self, payloads: impl Iterator<Item = String>) -> Result<()> {
        self.target.client.send("POST", "/v1/events/batch", batch_body(&self.id, payloads)).await.map(drop)
    }

    /// Runs `outhook` for this tenant.
    pub(crate) async fn command(&self, arguments: &[&str]) -> Result<()> {
        self.target.command(Some(&self.id), arguments).await
    }

    /// A large backlog's size is an estimate, so it is taken to be full once it has stopped growing.
    pub(crate) async fn wait_for_full_backlog(&self, endpoint: &str) -> Result<()> {
        let mut earlier = 0;
        loop {
            tokio::time::sleep(Duration::from_secs(3)).await;
            let backlog = self.target.client.json("GET", &format!("{endpoint}/backlog"), Value::Null).await?;
            let size = backlog["size"].as_u64().unwrap_or_default();
            ensure!(size > 0, "nothing reached the backlog");
            if size <= earlier {
                return Ok(());
            }
            earlier = size;
        }
    }

    /// The portal's page for a path of the API.
    pub(crate) fn in_portal(&self, path: &str) -> String {
        path.replacen(&self.path, &format!("/portal/t/{}", self.id), 1)
    }

    fn is_outhook(&self) -> bool {
        self.target.embedded.is_some()
    }
}

pub(crate) fn batch_body(tenant: &str, payloads: impl Iterator<Item = String>) -> String {
    let event = |payload| format!(r#"{{"tenant":"{tenant}","type":"{EVENT_TYPE}","payload":{payload}}}"#);
    format!(r#"{{"events":[{}]}}"#, payloads.map(event).collect::<Vec<_>>().join(","))
}
