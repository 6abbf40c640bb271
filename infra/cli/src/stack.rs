//! A deployed stack, found by its name with the user's own AWS credentials.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use aws::{
    SdkConfig, SignedClient,
    cloudformation::{self, StackDescription},
};
use aws_config::{
    BehaviorVersion, Region, meta::credentials::CredentialsProviderChain, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, timeout::TimeoutConfig,
};
use aws_credential_types::provider::SharedCredentialsProvider;
use secrecy::SecretString;

/// The SDK's own default would wait five minutes on a silent connection.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);

/// Which AWS account and region to look in.
#[derive(Clone, Default, clap::Args)]
pub struct Account {
    /// The stack's AWS region [default: that of AWS_REGION or the profile]
    #[arg(long, global = true, help_heading = "Connection")]
    region: Option<String>,
    /// The AWS profile [default: AWS_PROFILE]
    #[arg(long, global = true, help_heading = "Connection")]
    profile: Option<String>,
}

pub struct Stack {
    pub name: String,
    pub config: SdkConfig,
    /// This calls the services whose SDK crates are not compiled, such as CloudFormation and Lambda.
    pub client: SignedClient,
    pub outputs: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
}

impl Account {
    /// Credentials and region as the AWS CLI finds them.
    pub async fn config(&self) -> anyhow::Result<SdkConfig> {
        let https = aws::Https::default();
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
        let mut loader = aws_config::defaults(BehaviorVersion::v2026_12_14())
            .http_client(https.clone())
            .timeout_config(timeouts.clone());
        if let Some(region) = &self.region {
            loader = loader.region(Region::new(region.clone()));
        }
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        let config = loader.load().await;
        let region = config.region().cloned().context("no AWS region is set; give --region, or set AWS_REGION")?;
        let Some(profile) = &self.profile else { return Ok(config) };

        // The SDK would prefer keys in the environment to the profile that was named, and reach another account.
        let connection =
            ProviderConfig::default().with_region(Some(region)).with_http_client(https).with_timeout_config(timeouts);
        let named = ProfileFileCredentialsProvider::builder().configure(&connection).profile_name(profile).build();
        let usual = config.credentials_provider().context("there are no AWS credentials")?;
        let credentials = CredentialsProviderChain::first_try("Profile", named).or_else("Default", usual);
        Ok(config.into_builder().credentials_provider(SharedCredentialsProvider::new(credentials)).build())
    }
}

impl Stack {
    pub async fn find(name: &str, account: &Account) -> anyhow::Result<Self> {
        let config = account.config().await?;
        let region = config.region().map(ToString::to_string).unwrap_or_default();
        let unreadable =
            || format!("cannot read the stack {name} in {region}; check its name, the region and your AWS credentials");
        let client = SignedClient::new(&config);
        let description = cloudformation::describe_stack(&client, name).await;
        let StackDescription { outputs, parameters } = description.with_context(unreadable)?;
        Ok(Self { name: name.to_owned(), config, client, outputs, parameters })
    }

    pub fn output(&self, key: &str) -> anyhow::Result<&str> {
        let missing =
            || format!("{} has no output {key}: it is not an Outhook stack, or is not deployed yet", self.name);
        self.outputs.get(key).map(String::as_str).with_context(missing)
    }

    /// Gives `None` for a parameter that is empty, or that the stack's release does not have.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether publishers sign with SigV4.
    pub fn has_iam_ingest(&self) -> bool {
        self.parameter("IngestAuth") == Some("AWS_IAM")
    }

    pub async fn admin_key(&self) -> anyhow::Result<SecretString> {
        let secrets = aws_sdk_secretsmanager::Client::new(&self.config);
        let secret = secrets.get_secret_value().secret_id(self.output("AdminKeySecretArn")?).send().await;
        let secret = secret.map_err(|error| aws::Error::of("GetSecretValue", &error));
        let secret = secret.context("cannot read the stack's admin key; set OUTHOOK_KEY to a key of your own")?;
        Ok(secret.secret_string().context("the stack's admin key is not text")?.trim().into())
    }
}
