//! The `outhook` command.

mod client;
mod commands;
mod demo;
mod descriptors;
mod dev;
mod input;
mod ops;
mod output;
mod receiver;
mod server;
mod signal;
mod stack;
mod when;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{
    Context, audit, branding, deliveries, endpoints, event_types, events, export, import, jobs, keys, listen, portal,
    recoveries, send, sources, tenants, usage,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What a shell reports for a program that SIGPIPE ended.
const OUTPUT_CLOSED: u8 = 141;

/// Outgoing webhooks: stored, fanned out, signed, retried and logged.
#[derive(Parser)]
#[command(name = "outhook", version)]
#[command(after_help = "Start with `outhook dev --demo`. Other commands need OUTHOOK_URL and OUTHOOK_KEY, or --stack.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole system in this process, with its data on disk
    Dev(dev::Dev),
    /// Publish a JSON file, or each line of a JSON Lines file
    Send(send::Send),
    /// Receive webhooks on this machine, and print or forward them
    Listen(listen::Listen),
    /// List, find, change and erase tenants
    Tenants(tenants::Tenants),
    /// List, create, change and test a tenant's endpoints
    Endpoints(Box<endpoints::Endpoints>),
    /// List and edit the catalogue of event types
    EventTypes(event_types::EventTypes),
    /// Create or update endpoints from CSV or JSON, with their existing secrets
    Import(import::Import),
    /// Write the endpoints of all tenants, or of one, as JSON Lines without their secrets
    Export(export::Export),
    /// List or search events, show what became of one, or delete one
    Events(events::Events),
    /// List or follow deliveries, or show one with its attempts
    Deliveries(deliveries::Deliveries),
    /// Send deliveries once more
    Resend(deliveries::Resend),
    /// Send an endpoint the events that it missed
    Recover(recoveries::Recover),
    /// Start, watch and stop a recovery of every endpoint
    Recoveries(recoveries::Recoveries),
    /// Finish, for all tenants, what the stream or a queue lost
    Repair(jobs::Repair),
    /// List, create and change the providers whose webhooks come in
    Sources(sources::Sources),
    /// List, create and revoke API keys
    Keys(keys::Keys),
    /// Count each tenant's events and deliveries in a month
    Usage(usage::Usage),
    /// List who changed what
    Audit(audit::Audit),
    /// Make a link to a tenant's portal
    Portal(portal::Portal),
    /// Show or change the portal's name, logo and colour
    Branding(branding::Branding),
    /// Check a deployed stack, and send a test event through it
    Doctor(ops::Doctor),
    /// Rotate the key rings or the admin key
    Rotate(ops::Rotate),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Closed>() => ExitCode::from(OUTPUT_CLOSED),
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { command, context }: Cli) -> anyhow::Result<()> {
    match command {
        Command::Dev(dev) => dev.run().await,
        Command::Send(send) => send.run(&context).await,
        Command::Listen(listen) => listen.run(&context).await,
        Command::Tenants(tenants) => tenants.run(&context).await,
        Command::Endpoints(endpoints) => endpoints.run(&context).await,
        Command::Branding(branding) => branding.run(&context).await,
        Command::EventTypes(event_types) => event_types.run(&context).await,
        Command::Import(import) => import.run(&context).await,
        Command::Export(export) => export.run(&context).await,
        Command::Events(events) => events.run(&context).await,
        Command::Deliveries(deliveries) => deliveries.run(&context).await,
        Command::Resend(resend) => resend.run(&context).await,
        Command::Recover(recover) => recover.run(&context).await,
        Command::Recoveries(recoveries) => recoveries.run(&context).await,
        Command::Repair(repair) => repair.run(&context).await,
        Command::Sources(sources) => sources.run(&context).await,
        Command::Keys(keys) => keys.run(&context).await,
        Command::Usage(usage) => usage.run(&context).await,
        Command::Audit(audit) => audit.run(&context).await,
        Command::Portal(portal) => portal.run(&context).await,
        Command::Doctor(doctor) => doctor.run(&context).await,
        Command::Rotate(rotate) => rotate.run(&context).await,
        Command::Completions { shell } => {
            // Writing straight to a closed pipe would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "outhook", &mut script);
            output::write(&String::from_utf8(script)?)
        }
    }
}

#[test]
fn the_arguments_do_not_collide() {
    Cli::command().debug_assert();
}
