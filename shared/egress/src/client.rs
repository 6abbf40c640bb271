//! One attempt from start to end: check the address, send the request, follow redirects and read the answer.

use std::{net::IpAddr, time::Duration};

use async_trait::async_trait;
use guard::{Guard, PublicAddr, Reach, Refusal, Rules};
use model::{Answer, Exchange, Failure, limits};
use settings::Settings;
use tokio::time::Instant;
use url::Url;

use crate::{
    Fault, Request, Transport,
    errors::NoAnswer,
    pools::{Loan, Pools},
    round_trip::{Response, RoundTrip},
};

/// The admin function, which vets a URL while its caller waits, is stopped after 30 s.
const LONGEST_VETTING: Duration = Duration::from_secs(20);

pub struct Egress {
    guard: Guard,
    pools: Pools,
    timeout: Duration,
}

/// What an attempt has met so far, over all its redirects.
struct Progress {
    deadline: Instant,
    ip: Option<IpAddr>,
    /// It is set if our resolver's silence has used up part of the attempt's time.
    resolver_outage: Option<Fault>,
}

impl Egress {
    pub fn new(settings: &Settings) -> Result<Self, aws::Error> {
        let runtime_api = aws::variable("AWS_LAMBDA_RUNTIME_API").and_then(|address| address.parse().ok());
        let rules = Rules { allowed_networks: settings.allowed_networks.clone(), runtime_api };
        Ok(Self {
            guard: Guard::new(rules, settings.dns_server, settings.timeout),
            pools: Pools::new(settings)?,
            timeout: settings.timeout,
        })
    }

    /// Keeps enough connections open for a process that makes more requests at once than a function does.
    #[must_use]
    pub fn for_requests_at_once(mut self, requests: usize) -> Self {
        self.pools.make_room_for(requests);
        self
    }

    async fn follow(&self, mut request: Request<'_>, progress: &mut Progress) -> Result<Answer, NoAnswer> {
        for _ in 0..=limits::REDIRECTS {
            let addresses = self.resolve(&request, progress).await?;
            let (response, _loan) = self.ask(&request, addresses, progress).await?;
            match request.redirects.next_url(&request.url, response.status, &response.headers) {
                Some(url) => request.redirect_to(url),
                None => return Ok(response.read(request.read_bytes, progress.deadline).await),
            }
        }
        Err(Failure::TooManyRedirects.into())
    }

    async fn resolve(&self, request: &Request<'_>, progress: &mut Progress) -> Result<Vec<PublicAddr>, NoAnswer> {
        progress.ip = None;
        let vetted = self.guard.vet(&request.url, request.reach, progress.deadline).await.map_err(Fault::from)?;
        if let Some(outage) = vetted.resolver_outage {
            progress.resolver_outage = Some(outage.into());
        }
        vetted.addresses.map_err(|refusal| {
            let cause = "The host name's own name servers gave an error, or no answer.";
            NoAnswer::TheirFailure(refusal.failure(), (refusal == Refusal::NameServersFailed).then(|| cause.to_owned()))
        })
    }

    /// Sends the request and waits for the head of the response.
    async fn ask(
        &self,
        request: &Request<'_>,
        addresses: Vec<PublicAddr>,
        progress: &mut Progress,
    ) -> Result<(Response, Loan), NoAnswer> {
        let any_ip = addresses.first().map(|address| address.get().ip());
        let mut loan = self.pools.lend(request, addresses)?;
        let mut trip = RoundTrip::make(loan.client(), request, progress.deadline).await?;
        // A connection that sat in the pool, perhaps through a freeze, may have been closed long ago. That is no
        // failure of the endpoint, and the pool's other connections are as likely to be dead.
        if trip.met_dead_connection {
            loan = self.pools.renew(loan)?;
            trip = RoundTrip::make(loan.client(), request, progress.deadline).await?;
        }
        progress.ip = trip.ip.or(any_ip);
        Ok((trip.result?, loan))
    }
}

#[async_trait]
impl Transport for Egress {
    async fn vet(&self, url: &Url, reach: Reach) -> Result<Result<(), Refusal>, Fault> {
        let deadline = Instant::now() + self.timeout.min(LONGEST_VETTING);
        Ok(self.guard.vet(url, reach, deadline).await?.addresses.map(drop))
    }

    async fn send(&self, request: Request<'_>) -> Result<Exchange, Fault> {
        let deadline = request.deadline.unwrap_or_else(|| Instant::now() + self.timeout);
        let mut progress = Progress { deadline, ip: None, resolver_outage: None };
        let followed = self.follow(request, &mut progress).await;
        let (result, cause) = match (followed, progress.resolver_outage) {
            (Ok(answer), _) => (Ok(answer), None),
            (Err(NoAnswer::OurFault(fault)), _) => return Err(fault),
            // The timeout is our fault, because the endpoint did not get all the time that it is promised.
            (Err(NoAnswer::TheirFailure(Failure::ConnectionTimeout, _)), Some(outage)) => return Err(outage),
            (Err(NoAnswer::TheirFailure(failure, cause)), _) => (Err(failure), cause),
        };
        Ok(Exchange { ip: progress.ip, result, cause })
    }
}
