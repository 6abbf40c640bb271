use anyhow::Result;
use clap::{Parser, ValueEnum};
use outhook_bench::{
    lambda,
    load::{self, Svix},
};

/// Measures the release binaries beside this one, on loopback, and prints Markdown tables.
///
/// With OUTHOOK_SAM_BUILD set to the output folder of `sam build`, it takes the functions from there.
#[derive(Parser)]
struct Options {
    /// The default is all of them
    parts: Vec<Part>,
    /// Divides the sizes, for a quick look
    #[arg(long, default_value_t = 1)]
    shrink: usize,
    /// Measures nothing, and serves the functions behind an emulated Function URL, with the OUTHOOK_* settings
    #[arg(long, exclusive = true)]
    serve: bool,
    #[command(flatten)]
    svix: Option<Svix>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The AWS bill, from the real functions' metered calls
    Cost,
    /// CPU, start-up, memory and size of each function
    Functions,
    /// Each function's peak memory on the largest legal input of each kind
    Memory,
    /// Deliveries a second and CPU for each, with one endpoint and with ten
    Throughput,
    /// From publishing to receipt, at 50 events a second
    Latency,
    /// Events that arrive in order, for one key and for many
    Order,
    /// A healthy endpoint beside slow ones, and beside another tenant's backlog
    Isolation,
    /// Consumers that drain a pull endpoint's backlog
    Pull,
    /// HTTPS, large payloads, a wide fan-out and a recovery, each at two sizes
    Sizes,
    /// Lists, portal pages and throughput as the store fills
    Stored,
    /// Lists and portal pages as the configuration grows
    Lists,
    /// Finding one payload among many, through the portal
    Search,
    /// Each signature scheme, OAuth2, mutual TLS and an endpoint in AWS, at two sizes
    Kinds,
    /// Backlogs, import, search, usage, audit, replay and Svix's lists, at two sizes
    Support,
    /// A million deliveries, with none lost or repeated
    Million,
}

/// One thread, which leaves as much of the machine as it can to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Options { parts, shrink, serve, svix } = Options::parse();
    if serve {
        return lambda::serve_deployment().await;
    }
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        match part {
            Part::Cost => lambda::print_costs().await?,
            Part::Functions => lambda::print_functions(shrink).await?,
            Part::Memory => lambda::print_memory().await?,
            Part::Throughput => load::throughput(svix.as_ref(), shrink).await?,
            Part::Latency => load::latency(svix.as_ref(), shrink).await?,
            Part::Order => load::order(shrink).await?,
            Part::Isolation => load::isolation(shrink).await?,
            Part::Pull => load::pull(shrink).await?,
            Part::Sizes => load::sizes(shrink).await?,
            Part::Stored => load::stored(shrink).await?,
            Part::Lists => load::lists(shrink).await?,
            Part::Search => load::search(shrink).await?,
            Part::Kinds => load::kinds(shrink).await?,
            Part::Support => load::support(shrink).await?,
            Part::Million => load::million(shrink).await?,
        }
    }
    Ok(())
}
