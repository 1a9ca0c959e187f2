//! The frames as Prometheus metrics. A figure that was not measured has no sample.

use std::{fmt, sync::Arc};

use nearmesh_figures::{Quantiles, Spread, Summary};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet, text},
    metrics::MetricType,
    registry::Registry,
};

use super::frame::{Frame, Holdings};

/// A metric's name, its help, and how to read it.
type Metric<T> = (&'static str, &'static str, fn(&Frame) -> T);

const GAUGES: [Metric<Option<f64>>; 16] = [
    ("loaders", "Loaders that serve the world, as far as this one knows.", |frame| Some(frame.status.loaders as f64)),
    ("peers", "Peers in the world, silent ones included.", |frame| Some(summary(frame).peers as f64)),
    ("silent_peers", "Peers whose reports have stopped.", |frame| Some(frame.status.silent as f64)),
    ("scored_peers", "Peers whose nearby sets are scored.", |frame| Some(frame.status.scored as f64)),
    ("saturated_peers", "Peers whose event loop lags.", |frame| Some(frame.status.saturated as f64)),
    ("supernodes", "Peers that serve a region.", |frame| Some(summary(frame).supernodes as f64)),
    ("missed_pairs", "Pairs that are due and not listed.", |frame| Some(frame.status.missed_pairs as f64)),
    ("awareness_ratio", "Share of due time in which the other avatar was listed.", |frame| summary(frame).awareness),
    ("ghost_ratio", "Share of listed time in which it should have been dropped.", |frame| summary(frame).ghost),
    ("discard_ratio", "Updates shed over messages received.", |frame| summary(frame).discard_rate),
    ("messages_per_move", "Overlay messages sent over moves made.", |frame| summary(frame).messages_per_move),
    ("stored_objects", "Objects in the store.", |frame| Some(holdings(frame).stored_objects as f64)),
    ("max_stored_objects", "The most that it may hold.", |frame| Some(holdings(frame).max_stored_objects.into())),
    ("bans", "Subjects that are banned.", |frame| Some(holdings(frame).bans as f64)),
    ("orders", "Kicks and bans that peers enforce.", |frame| Some(holdings(frame).orders as f64)),
    ("store_failing", "1 while the store is unusable.", |frame| Some(holdings(frame).store_error.is_some().into())),
];

const DURATIONS: [Metric<Quantiles>; 4] = [
    ("asr_seconds", "Round trip from an update to its acknowledgement.", |frame| summary(frame).asr_ms),
    ("awareness_delay_seconds", "From entering an AOI to being listed.", |frame| summary(frame).awareness_delay_ms),
    ("arrival_delay_seconds", "From a join or a jump to being listed.", |frame| summary(frame).arrival_delay_ms),
    ("staleness_seconds", "How long ago an avatar left the position shown.", |frame| summary(frame).staleness_ms),
];

/// Each with the factor that turns it into its unit.
const SPREADS: [Metric<(Spread, f64)>; 2] = [
    ("links", "Links that a peer holds.", |frame| (summary(frame).links, 1.0)),
    ("upload_bytes_per_second", "A peer's busiest two seconds.", |frame| (summary(frame).upload_kbps, 125.0)),
];

const COUNTERS: [Metric<f64>; 12] = [
    ("due_pair_seconds", "Time in which pairs were due.", |frame| frame.totals.due_seconds),
    ("missed_pair_seconds", "Time in which due pairs were not listed.", |frame| frame.totals.missed_seconds),
    ("reports", "Reports that the monitor read.", |frame| frame.totals.reports as f64),
    ("refused_reports", "Reports that were malformed or impossible.", |frame| frame.totals.refused_reports as f64),
    ("dropped_reports", "Reports that came too late or found no room.", |frame| frame.totals.dropped_reports as f64),
    ("refused_connections", "Connections turned away, or closed for cause.", |frame| frame.lobby.refused as f64),
    ("throttled_frames", "Frames dropped for being over a rate limit.", |frame| frame.lobby.throttled as f64),
    ("forwarded_signals", "Signaling frames that the loader passed on.", |frame| frame.lobby.forwarded as f64),
    ("relayed_bytes", "Bytes of packets that the loader relayed.", |frame| frame.lobby.relayed_bytes as f64),
    ("far_bytes", "Bytes of messages passed on through the directory.", |frame| frame.lobby.far_bytes as f64),
    ("object_writes", "Objects stored or removed.", |frame| holdings(frame).object_writes as f64),
    ("failed_object_writes", "Those that the store did not take.", |frame| holdings(frame).failed_object_writes as f64),
];

fn holdings(frame: &Frame) -> &Holdings {
    &frame.status.holdings
}

fn summary(frame: &Frame) -> &Summary {
    &frame.status.summary
}

/// The metrics of all worlds, in the OpenMetrics form of Prometheus text.
pub(super) fn encode(frames: Vec<Arc<Frame>>) -> String {
    let mut registry = Registry::with_prefix("nearmesh");
    registry.register_collector(Box::new(Worlds(frames)));
    let mut text = String::new();
    text::encode(&mut text, &registry).expect("writing to a string cannot fail");
    text
}

struct Worlds(Vec<Arc<Frame>>);

impl fmt::Debug for Worlds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|frame| &frame.world.name)).finish()
    }
}

impl Worlds {
    /// A gauge with several samples for each world, which `label` tells apart.
    fn labelled<const N: usize>(
        &self,
        encoder: &mut DescriptorEncoder,
        (name, help, label): (&str, &str, &str),
        samples: impl Fn(&Frame) -> [(&'static str, Option<f64>); N],
    ) -> fmt::Result {
        let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        for frame in &self.0 {
            for (kind, value) in samples(frame).into_iter().filter_map(|(kind, value)| Some((kind, value?))) {
                metric.encode_family(&[("world", frame.world.name.as_str()), (label, kind)])?.encode_gauge(&value)?;
            }
        }
        Ok(())
    }
}

impl Collector for Worlds {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (name, help, read) in GAUGES {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (frame, value) in self.0.iter().filter_map(|frame| Some((frame, read(frame)?))) {
                metric.encode_family(&[("world", frame.world.name.as_str())])?.encode_gauge(&value)?;
            }
        }
        for (name, help, read) in DURATIONS {
            self.labelled(&mut encoder, (name, help, "stat"), |frame| {
                let Quantiles { mean, p50, p95, p99 } = read(frame);
                let stats = [("mean", mean), ("p50", p50), ("p95", p95), ("p99", p99)];
                stats.map(|(stat, millis)| (stat, millis.map(|millis| millis / 1e3)))
            })?;
        }
        for (name, help, read) in SPREADS {
            self.labelled(&mut encoder, (name, help, "stat"), |frame| {
                let (Spread { mean, p99, max }, factor) = read(frame);
                let stats = [("mean", mean), ("p99", p99), ("max", max)];
                stats.map(|(stat, value)| (stat, value.map(|value| value * factor)))
            })?;
        }
        self.labelled(&mut encoder, ("routes", "Nearby avatars, by how their updates come.", "route"), |frame| {
            frame.status.routes.by_name().map(|(route, count)| (route, Some(count as f64)))
        })?;
        for (name, help, read) in COUNTERS {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
            for frame in &self.0 {
                let labels = [("world", frame.world.name.as_str())];
                metric.encode_family(&labels)?.encode_counter::<NoLabelSet, _, f64>(&read(frame), None)?;
            }
        }
        Ok(())
    }
}
