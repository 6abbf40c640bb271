//! `outhook dev`: the embedded host behind one port.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::Context;
use host::{AwsAccount, Host, Options};
use secrecy::ExposeSecret;
use settings::Settings;
use telemetry::{Level, Telemetry};
use tokio_util::sync::CancellationToken;

use crate::{
    demo::Demo,
    descriptors, output,
    receiver::{bind, local_url},
    server, signal,
    stack::Account,
};

const ALLOWED_NETWORKS: &str = "OUTHOOK_ALLOWED_NETWORKS";
const LOOPBACK: &str = "127.0.0.0/8,::1/128";
/// This is how long a stop waits for requests, and then for deliveries, that are under way.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "Settings are OUTHOOK_* variables, such as OUTHOOK_RETRY_SCHEDULE=1,5,30.")]
pub struct Dev {
    /// The address for publishing, the admin API and the portal
    #[arg(long, default_value = "127.0.0.1:8710")]
    listen: SocketAddr,
    /// Where to keep the data
    #[arg(long, value_name = "DIR", default_value = ".outhook")]
    data: PathBuf,
    /// Deliver sample events to a built-in receiver, then keep serving
    #[arg(long)]
    demo: bool,
    /// Invocations at once for each queue, of up to ten deliveries each [default: 128, or fewer where open files are limited]
    #[arg(long, env = "OUTHOOK_QUEUE_CONCURRENCY")]
    concurrency: Option<NonZeroUsize>,
}

impl Dev {
    pub async fn run(self) -> anyhow::Result<()> {
        let stop = signal::stop()?;
        let variable =
            |name: &str| std::env::var(name).ok().or_else(|| (name == ALLOWED_NETWORKS).then(|| LOOPBACK.into()));
        let mut settings = Settings { networks_for_all_tenants: true, ..Settings::read(variable)? };
        let listener = bind(self.listen).await?;
        let address = listener.local_addr()?;
        settings.inbound_url.get_or_insert(local_url(address).parse()?);
        let admin_key = aws::variable("OUTHOOK_ADMIN_KEY");
        let is_key_generated = admin_key.is_none();
        // The demo shows each change and each delivery itself. Warnings and faults are still logged.
        let logs = Telemetry::install(None, if self.demo { Level::WARN } else { Level::INFO }, std::io::stderr);
        let telemetry = if self.demo { Telemetry::new(None, |_| ()) } else { logs };
        let host = Host::start(Options {
            data: self.data,
            settings,
            admin_key,
            concurrency: self.concurrency.map_or_else(descriptors::default_concurrency, NonZeroUsize::get),
            telemetry,
            aws_account: Some(AwsAccount::of_developer(aws_config)),
        })
        .await?;

        if is_key_generated {
            output::announce(format_args!("Admin key: {}", host.admin_key.expose_secret()));
        }
        output::announce(format_args!("Outhook is listening on http://{address}"));
        let stopping = CancellationToken::new();
        let serving = tokio::spawn(server::serve(listener, host.routes.clone(), stopping.clone()));

        let demo = Demo { address, admin_key: host.admin_key.clone(), is_key_generated };
        let outcome = tokio::select! {
            () = stop => Ok(()),
            outcome = demo.run(), if self.demo => outcome.context("the demo failed"),
        };
        stopping.cancel();
        let _ = tokio::time::timeout(STOP_TIMEOUT, serving).await;
        host.stop(STOP_TIMEOUT).await.and(outcome)
    }
}

/// Endpoints in AWS are reached with the region and the credentials that the AWS CLI would use.
async fn aws_config() -> Result<aws::SdkConfig, aws::Error> {
    Account::default().config().await.map_err(|_| aws::Error::new("finding them", "set AWS_REGION or AWS_PROFILE"))
}
