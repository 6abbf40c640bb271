//! What each function takes: CPU for a delivery, time to its first answer, memory and size.

use std::{process::Command, time::Duration};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    cost::{Course, Traffic, measure},
    function::{self, Function},
    rig::{self, Rig, TENANT},
    services::ADMIN_KEY,
};
use crate::{
    load::sink::Receiving,
    payloads::KILOBYTE,
    spread::{heading, millis, percentile},
};

const STARTS: usize = 15;

pub async fn print_functions(shrink: usize) -> Result<()> {
    heading("CPU ms for each delivery in the functions alone", &["Endpoints", "ingest", "fanout", "sender", "All"]);
    let mut peaks = [0.0_f64; 3];
    let one = Traffic { events: 5000, ..Traffic::BUSY };
    let ten = Traffic { events: 1000, endpoints: 10, ..Traffic::BUSY };
    let cases = [
        ("1", one),
        ("1, through Svix's route", Traffic { course: Course::ThroughSvix, ..one }),
        ("1, through the publishing queue", Traffic { course: Course::ThroughQueue, request: 10, ..one }),
        ("10", ten),
        ("10, answering in 50 to 200 ms", Traffic { events: 100, receiver: Receiving::Realistically, ..ten }),
    ];
    for (name, traffic) in cases {
        let Traffic { events, endpoints, .. } = traffic;
        let events = events / shrink;
        let (measured, rig) = measure(Traffic { events, ..traffic }, false).await?;
        let [ingest, fanout, sender] = measured.used.map(|used| millis(used.cpu) / (events * endpoints) as f64);
        println!("| {name} | {ingest:.3} | {fanout:.3} | {sender:.3} | {:.3} |", ingest + fanout + sender);
        for (peak, function) in peaks.iter_mut().zip([&rig.ingest, &rig.fanout, &rig.sender]) {
            *peak = peak.max(function.peak_mebibytes());
        }
    }

    heading("Each function", &["Function", "Start to first answer, ms", "Peak MiB", "Stripped MB"]);
    let mut rig = Rig::new(1, Receiving::AtOnce, false).await?;
    let under_load = peaks.into_iter().chain([0.0; 2]);
    for (name, mut peak) in ["ingest", "fanout", "sender", "admin", "janitor"].into_iter().zip(under_load) {
        let mut times = Vec::new();
        for number in 0..STARTS {
            let (time, cold_peak) = cold_start(&mut rig, name, number).await?;
            times.push(time);
            peak = peak.max(cold_peak);
        }
        println!("| {name} | {:.1} | {peak:.1} | {:.1} |", percentile(&times, 50), stripped_megabytes(name)?);
    }
    Ok(())
}

/// Starts the function anew with real work waiting for it, and gives the time to its answer and its peak memory.
async fn cold_start(rig: &mut Rig, name: &str, number: usize) -> Result<(Duration, f64)> {
    rig.drain().await?;
    rig.publish(&[KILOBYTE.make(number)]).await?;
    if name == "sender" {
        rig.fan_out().await?;
    }
    let (mut cold, payloads) = (rig.account.start(name).await?, [KILOBYTE.make(number)]);
    let answered: &Function = match name {
        "ingest" => {
            std::mem::swap(&mut rig.ingest, &mut cold);
            rig.publish(&payloads).await.map(|()| &rig.ingest)?
        }
        "fanout" => {
            std::mem::swap(&mut rig.fanout, &mut cold);
            rig.fan_out().await.map(|_| &rig.fanout)?
        }
        "sender" => {
            std::mem::swap(&mut rig.sender, &mut cold);
            rig.send().await.map(|_| &rig.sender)?
        }
        "admin" => {
            let path = format!("/v1/tenants/{TENANT}/endpoints");
            rig::request(&mut cold, "GET", &path, ADMIN_KEY, String::new()).await.map(|_| &cold)?
        }
        _ => cold.invoke(&json!({})).await.map(|_| &cold)?,
    };
    Ok((answered.started.elapsed(), answered.peak_mebibytes()))
}

fn stripped_megabytes(name: &str) -> Result<f64> {
    let stripped = tempfile::NamedTempFile::new()?;
    let status = Command::new("strip").arg(function::binary(name)).arg("-o").arg(stripped.path()).status()?;
    ensure!(status.success(), "strip failed");
    Ok(stripped.path().metadata()?.len() as f64 / 1e6)
}
