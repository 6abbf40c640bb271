//! One invocation's line, in CloudWatch's embedded metric format.

use std::{
    collections::BTreeMap,
    fmt::Display,
    sync::{Mutex, MutexGuard, PoisonError},
};

use model::Time;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::json;

use crate::Telemetry;

/// The format allows this many values of one metric in a line.
const MAX_SAMPLES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Metric {
    /// Each publish logs this, and declaring it would more than double that line. So the template's `AcceptedFilter`
    /// makes the metric instead.
    Accepted,
    Attempts,
    Succeeded,
    Failed,
    Retries,
    SwitchOffs,
    /// This counts errors of Outhook's own, not those of endpoints.
    Faults,
    /// This is the time from an event's publishing to a successful attempt.
    DeliveryMs,
    ResponseMs,
    /// How late the oldest thing in the due index is.
    OverdueSeconds,
}

pub struct Report {
    telemetry: Telemetry,
    function: &'static str,
    content: Mutex<Content>,
}

#[derive(Default)]
struct Content {
    counts: BTreeMap<Metric, u64>,
    samples: BTreeMap<Metric, Vec<u64>>,
    trail: Vec<String>,
}

impl Report {
    pub(crate) fn new(telemetry: Telemetry, function: &'static str) -> Self {
        Self { telemetry, function, content: Mutex::default() }
    }

    pub fn count(&self, metric: Metric) {
        *self.content().counts.entry(metric).or_default() += 1;
    }

    pub fn sample(&self, metric: Metric, value: u64) {
        let mut content = self.content();
        let values = content.samples.entry(metric).or_default();
        if values.len() < MAX_SAMPLES {
            values.push(value);
        }
    }

    /// Notes what happened to an event or a job, starting with its id so that a search for the id finds it.
    pub fn trace(&self, step: impl Display) {
        self.content().trail.push(step.to_string());
    }

    /// Logs and counts an error of ours.
    pub fn fault(&self, subject: impl Display, error: &dyn Display) {
        tracing::error!(function = self.function, %subject, %error, "fault");
        self.count(Metric::Faults);
    }

    /// Writes the line, unless nothing happened.
    pub fn emit(self, now: Time) {
        let content = self.content();
        let has_metrics = self.telemetry.stack.is_some() && !(content.counts.is_empty() && content.samples.is_empty());
        if content.trail.is_empty() && !has_metrics {
            return;
        }
        if let Ok(mut line) = serde_json::to_string(&Line { report: &self, content: &content, now }) {
            line.push('\n');
            (self.telemetry.write)(&line);
        }
    }

    fn content(&self) -> MutexGuard<'_, Content> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Line<'a> {
    report: &'a Report,
    content: &'a Content,
    now: Time,
}

impl Serialize for Line<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Content { counts, samples, trail } = self.content;
        let metrics: Vec<_> = counts.keys().chain(samples.keys()).filter(|name| **name != Metric::Accepted).collect();
        let mut line = to.serialize_map(None)?;
        match &self.report.telemetry.stack {
            Some(stack) if !metrics.is_empty() => {
                let metrics: Vec<_> = metrics.iter().map(|name| json!({"Name": name})).collect();
                let directive = json!({"Namespace": "Outhook", "Dimensions": [["Stack"]], "Metrics": metrics});
                line.serialize_entry(
                    "_aws",
                    &json!({"Timestamp": self.now.millis(), "CloudWatchMetrics": [directive]}),
                )?;
                line.serialize_entry("Stack", stack)?;
            }
            Some(stack) if !counts.is_empty() => line.serialize_entry("Stack", stack)?,
            // CloudWatch keeps each line's time, and the log stream names the function.
            Some(_) => {}
            None => {
                line.serialize_entry("timestamp", &self.now)?;
                line.serialize_entry("function", self.report.function)?;
            }
        }
        counts.iter().try_for_each(|(name, count)| line.serialize_entry(name, count))?;
        samples.iter().try_for_each(|(name, values)| line.serialize_entry(name, values))?;
        line.serialize_entry("trail", trail)?;
        line.end()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_report_is_one_line_that_declares_each_metric_under_the_stack_alone() {
        let (lines, written) = mpsc::channel();
        let telemetry = Telemetry::new(Some("prod"), move |line| lines.send(line.to_owned()).unwrap());
        telemetry.report("sender").emit(Time::EPOCH);
        let report = telemetry.report("sender");
        report.count(Metric::Attempts);
        report.count(Metric::Attempts);
        (0..150).for_each(|_| report.sample(Metric::ResponseMs, 7));
        report.trace("evt_1 succeeded");
        report.emit(Time::from_millis(5));

        let lines: Vec<serde_json::Value> =
            written.try_iter().map(|line| serde_json::from_str(&line).unwrap()).collect();
        let metrics = json!([{"Name": "Attempts"}, {"Name": "ResponseMs"}]);
        let directive = json!({"Namespace": "Outhook", "Dimensions": [["Stack"]], "Metrics": metrics});
        let expected = json!({
            "_aws": {"Timestamp": 5, "CloudWatchMetrics": [directive]},
            "Stack": "prod", "Attempts": 2, "ResponseMs": vec![7; 100], "trail": ["evt_1 succeeded"],
        });
        assert_eq!(lines, [expected]);
    }

    #[test]
    fn a_publish_logs_only_what_the_templates_filter_reads_and_the_id() {
        let (lines, written) = mpsc::channel();
        let telemetry = Telemetry::new(Some("prod"), move |line| lines.send(line.to_owned()).unwrap());
        let report = telemetry.report("ingest");
        report.count(Metric::Accepted);
        report.trace("evt_1");
        report.emit(Time::EPOCH);
        assert_eq!(written.recv().unwrap().trim_end(), r#"{"Stack":"prod","Accepted":1,"trail":["evt_1"]}"#);
    }
}
