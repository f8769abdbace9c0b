//! Gathers a call's metrics, so that counting costs no record for each tuple.

use crate::abi::{MAX_METRICS, MetricKind, op};
use crate::records::Records;

#[derive(Default)]
pub struct Metrics(Vec<Metric>);

struct Metric {
    name: Box<str>,
    kind: MetricKind,
    unsent: Option<f64>,
}

impl Metrics {
    #[inline]
    #[track_caller]
    pub fn update(&mut self, name: &str, kind: MetricKind, value: f64) {
        let same =
            |m: &&mut Metric| m.kind == kind && crate::reader::is_name(m.name.as_bytes(), name);
        match (self.0.iter_mut().find(same), kind) {
            (Some(metric), MetricKind::Counter) => *metric.unsent.get_or_insert(0.0) += value,
            (Some(metric), MetricKind::Gauge) => metric.unsent = Some(value),
            (None, _) => self.add(name, kind, value),
        }
    }

    #[cold]
    #[track_caller]
    fn add(&mut self, name: &str, kind: MetricKind, value: f64) {
        let valid = matches!(name.as_bytes(), [b'a'..=b'z', rest @ ..]
            if rest.len() < 64 && rest.iter().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_')));
        assert!(valid, "metric name \"{name}\" does not match [a-z][a-z0-9_]{{0,63}}");
        if self.0.len() < MAX_METRICS {
            self.0.push(Metric { name: name.into(), kind, unsent: Some(value) });
        }
    }

    pub fn send(&mut self, records: &mut Records) {
        for metric in &mut self.0 {
            if let Some(value) = metric.unsent.take() {
                records.write(op::METRIC, metric.kind as u8, 0, |to| {
                    to.put(value.to_le_bytes());
                    to.bytes(metric.name.as_bytes());
                });
            }
        }
    }
}
