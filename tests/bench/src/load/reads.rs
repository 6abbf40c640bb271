//! Timing lists and pages, through the API, the portal and the command.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use harness::text;
use http::Response;
use serde_json::Value;

use super::target::{Target, Tenant};
use crate::{
    client::Client,
    spread::{heading, percentile},
};

const READS: usize = 15;

/// A column of figures for each size.
#[derive(Default)]
pub(crate) struct Table(Vec<(String, Vec<f64>)>);

impl Table {
    pub(crate) fn add(&mut self, name: &str, figure: f64) {
        match self.0.iter_mut().find(|(row, _)| row == name) {
            Some((_, figures)) => figures.push(figure),
            None => self.0.push((name.to_owned(), vec![figure])),
        }
    }

    pub(crate) async fn time_pages(&mut self, client: &Client, pages: &[(&str, String)]) -> Result<()> {
        for (name, path) in pages {
            let read = async || {
                let status = client.send("GET", path, String::new()).await?.status();
                ensure!(status == 200, "{path} answered {status}");
                Ok(())
            };
            self.add(name, median(read).await?);
        }
        Ok(())
    }

    pub(crate) async fn time_command(&mut self, tenant: &Tenant<'_>, arguments: &[&str]) -> Result<()> {
        self.time_named_command(&format!("`outhook {}`", arguments.join(" ")), tenant, arguments).await
    }

    pub(crate) async fn time_named_command(
        &mut self,
        name: &str,
        tenant: &Tenant<'_>,
        arguments: &[&str],
    ) -> Result<()> {
        self.add(name, median(async || tenant.command(arguments).await).await?);
        Ok(())
    }

    pub(crate) fn print<const N: usize>(&self, title: &str, sizes: [usize; N]) {
        let sizes = sizes.map(|size| size.to_string());
        heading(title, &[&[""], &sizes.each_ref().map(String::as_str)[..]].concat());
        for (name, figures) in &self.0 {
            let figures: Vec<_> = figures.iter().map(|figure| format!("{figure:.1}")).collect();
            println!("| {name} | {} |", figures.join(" | "));
        }
    }
}

async fn median(read: impl AsyncFn() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..READS {
        let started = Instant::now();
        read().await?;
        times.push(started.elapsed());
    }
    Ok(percentile(&times, 50))
}

/// A client with a tenant's portal session.
pub(crate) async fn open_link(tenant: &Tenant<'_>) -> Result<Client> {
    let api = &tenant.target.client;
    let link = text(&api.json("POST", &format!("{}/portal-links", tenant.path), Value::Null).await?["url"]);
    session(api, &api.send("GET", link.trim_start_matches(&api.base), String::new()).await?)
}

/// A client with the operator's portal session.
pub(crate) async fn sign_in(target: &Target) -> Result<Client> {
    session(&target.client, &target.client.send("POST", "/portal", format!("key={}", target.key)).await?)
}

fn session(api: &Client, answer: &Response<Bytes>) -> Result<Client> {
    let cookie = answer.headers().get("set-cookie").context("no session began")?.to_str()?;
    Ok(api.with_cookie(cookie.split(';').next().unwrap_or_default()))
}
