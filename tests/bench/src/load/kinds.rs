//! Each way of signing, authenticating and sending, with few events and with ten times as many.

use std::{
    collections::HashSet,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use harness::{Authority, Dns, Launch, Receiver, Reply, Request, sts, text};
use serde_json::{Value, json};

use super::{
    run::{self, PATIENCE, Payloads},
    target::{Target, Tenant},
};
use crate::{
    payloads::Kind,
    spread::{heading, millis},
};

const SCHEMES: [&str; 6] = ["stripe", "shopify", "github", "slack", "svix", "custom"];

#[derive(Debug, Clone, Copy)]
enum Way {
    Plain,
    Scheme(&'static str),
    Ed25519,
    OAuth2,
    Https,
    MutualTls,
    Sqs,
}

pub async fn kinds(shrink: usize) -> Result<()> {
    let sizes = [1000, 10_000].map(|events| events / shrink);
    let [few, many] = sizes.map(|events| format!("{events} events"));
    heading("Deliveries a second / CPU ms for each, with payloads of 8 KB", &["Endpoint", &few, &many]);
    let payloads = Payloads::new(Kind::Repository);
    let others = [Way::Ed25519, Way::OAuth2, Way::Https, Way::MutualTls, Way::Sqs];
    for way in [Way::Plain].into_iter().chain(SCHEMES.map(Way::Scheme)).chain(others) {
        let few = way.time(sizes[0], &payloads).await?;
        let many = way.time(sizes[1], &payloads).await?;
        println!("| {way:?} | {few} | {many} |");
    }
    Ok(())
}

impl Way {
    async fn time(self, events: usize, payloads: &Payloads) -> Result<String> {
        let (receiver, url) = self.start_receiver();
        let variables = vec![("AWS_REGION", "us-east-1".into()), ("AWS_ENDPOINT_URL", url.clone())];
        let variables = if matches!(self, Self::Sqs) { variables } else { Vec::new() };
        let target = Target::launched(Launch { variables, ..Launch::default() });
        let tenant = target.tenant().await?;
        let fields = self.endpoint_fields(&tenant, &receiver, &url).await?;
        target.client.create(&format!("{}/endpoints", tenant.path), fields).await?;

        let requests_before = receiver.count();
        let started = Instant::now();
        let cpu_before = target.cpu().0;
        run::fill(&tenant, 0..events, payloads).await?;
        while receiver.count() < requests_before + events && started.elapsed() < 5 * PATIENCE {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let per_second = events as f64 / started.elapsed().as_secs_f64();
        // The last records are written after their deliveries arrive.
        tokio::time::sleep(Duration::from_millis(200)).await;
        let cpu_ms = millis(target.cpu().0 - cpu_before) / events as f64;

        let ids: Vec<_> = receiver.requests().iter().filter_map(event_id).collect();
        let distinct = ids.iter().collect::<HashSet<_>>().len();
        ensure!((ids.len(), distinct) == (events, events), "{self:?}: {} requests for {distinct} events", ids.len());
        Ok(format!("{per_second:.0} / {cpu_ms:.2}"))
    }

    /// Also returns the receiver's URL.
    fn start_receiver(self) -> (Receiver, String) {
        let name = Dns::shared().name_for(&[Ipv4Addr::LOCALHOST]);
        let authority = Authority::trusted();
        let (receiver, origin) = match self {
            Self::Https => (Receiver::https(authority, &name), format!("https://{name}")),
            Self::MutualTls => (Receiver::mutual_tls(authority, &name, authority), format!("https://{name}")),
            _ => (Receiver::start(), "http://127.0.0.1".into()),
        };
        let url = format!("{origin}:{}", receiver.port());
        (receiver, url)
    }

    async fn endpoint_fields(self, tenant: &Tenant<'_>, receiver: &Receiver, url: &str) -> Result<Value> {
        Ok(match self {
            Self::Plain | Self::Https => json!({"url": url}),
            Self::Scheme(scheme) => json!({"url": url, "signature": {"scheme": scheme}}),
            Self::Ed25519 => json!({"url": url, "key_type": "ed25519"}),
            Self::OAuth2 => {
                let token = r#"{"access_token": "token", "token_type": "Bearer", "expires_in": 3600}"#;
                receiver.answer([Reply::status(200).header("content-type", "application/json").body(token)]);
                let oauth2 = json!({"token_url": format!("{url}/token"), "client_id": "id", "client_secret": "secret"});
                json!({"url": url, "oauth2": oauth2})
            }
            Self::MutualTls => {
                let (certificate, private_key) = Authority::trusted().client_certificate();
                json!({"url": url, "tls": {"certificate": certificate, "private_key": private_key}})
            }
            Self::Sqs => {
                receiver.answer_with(|request| answer_as_aws(request, None));
                let access =
                    tenant.target.client.json("GET", &format!("{}/aws-access", tenant.path), Value::Null).await?;
                let external_id = text(&access["external_id"]);
                receiver.answer_with(move |request| answer_as_aws(request, Some(&external_id)));
                let role = "arn:aws:iam::111122223333:role/webhooks";
                json!({"kind": "aws", "target": "arn:aws:sqs:us-east-1:111122223333:orders", "role": role})
            }
        })
    }
}

/// Stands for STS and SQS. The role lets in only that external id.
fn answer_as_aws(request: &Request, external_id: Option<&str>) -> Reply {
    let form = String::from_utf8_lossy(&request.body);
    if request.has("x-amz-target") {
        Reply::status(200).body("{}")
    } else if form.contains("GetCallerIdentity") {
        sts::caller_in("000000000000")
    } else {
        sts::assume_role(external_id.is_some_and(|id| form.split('&').any(|field| field == format!("ExternalId={id}"))))
    }
}

/// Returns `None` for a request that delivers no event, such as one for a token.
fn event_id(request: &Request) -> Option<String> {
    if request.has("x-amz-target") {
        let id = &request.json()["MessageAttributes"]["webhook-id"]["StringValue"];
        return id.as_str().map(Into::into);
    }
    request.has("webhook-id").then(|| request.header("webhook-id").into())
}
