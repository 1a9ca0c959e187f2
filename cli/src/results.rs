//! The results of a run, for people and as JSON.

use std::fmt;

use nearmesh_figures::{Quantiles, Spread, Summary};
use nearmesh_sim::Outcome;
use nearmesh_swarm::Machine;
use serde::Serialize;

/// What carried the packets.
#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TransportKind {
    #[value(skip)]
    Simulated,
    /// Real data channels
    Webrtc,
    /// Memory, so that one machine carries a crowd
    Hybrid,
}

pub(crate) struct Results {
    pub(crate) outcome: Outcome,
    pub(crate) transport: TransportKind,
    pub(crate) grace: f64,
    /// Whether the run was cut short.
    pub(crate) interrupted: bool,
    pub(crate) machine: Option<Machine>,
}

#[derive(Serialize)]
struct Json<'a> {
    transport: TransportKind,
    interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<Machine>,
    direct_staleness_ms: Quantiles,
    #[serde(flatten)]
    summary: &'a Summary,
}

impl Results {
    pub(crate) fn to_json(&self) -> String {
        let json = Json {
            transport: self.transport,
            interrupted: self.interrupted,
            machine: self.machine,
            direct_staleness_ms: self.outcome.figures.direct_staleness.quantiles(),
            summary: &self.outcome.summary,
        };
        serde_json::to_string_pretty(&json).expect("a summary is plain data")
    }
}

fn number(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(|| "-".into(), |value| format!("{value:.decimals$}"))
}

fn row<T: fmt::Display>(f: &mut fmt::Formatter<'_>, label: &str, cells: impl IntoIterator<Item = T>) -> fmt::Result {
    write!(f, "{label:<24}")?;
    cells.into_iter().try_for_each(|cell| write!(f, "{cell:>10}"))?;
    writeln!(f)
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Outcome { summary, figures, .. } = &self.outcome;
        let transport = match self.transport {
            TransportKind::Simulated => "simulated",
            TransportKind::Webrtc => "real WebRTC links",
            TransportKind::Hybrid => "hybrid (linked through memory)",
        };
        let iterations = summary.iterations.as_ref().map_or(0, Vec::len);
        let ending = if self.interrupted { ", interrupted" } else { "" };
        let (method, peers, grace) = (summary.method, summary.peers, self.grace);
        writeln!(f, "{method}, {peers} peers, {transport}, {iterations} iterations{ending}, grace {grace} s\n")?;

        row(f, "awareness", [number(summary.awareness, 6)])?;
        row(f, "ghost", [number(summary.ghost, 6)])?;
        row(f, "discard rate", [number(summary.discard_rate, 6)])?;
        row(f, "messages a move", [number(summary.messages_per_move, 1)])?;
        row(f, "links opened", [summary.links_opened])?;
        row(f, "supernodes", [summary.supernodes])?;
        if let Some(objects) = summary.objects {
            row(f, "object awareness", [number(objects.awareness, 6)])?;
            row(f, "object ghost", [number(objects.ghost, 6)])?;
        }
        if let Some(chatter) = summary.chatter {
            row(f, "chatter delivered", [number(chatter.delivered, 6)])?;
        }

        writeln!(f)?;
        row(f, "milliseconds", ["mean", "p50", "p95", "p99"])?;
        let delays = [
            ("ASR", summary.asr_ms),
            ("awareness delay", summary.awareness_delay_ms),
            ("arrival delay", summary.arrival_delay_ms),
            ("staleness", summary.staleness_ms),
            ("  on direct links", figures.direct_staleness.quantiles()),
        ];
        let chatter = summary.chatter.map(|chatter| ("chatter delay", chatter.delay_ms));
        let objects = summary.objects.map(|objects| ("object staleness", objects.staleness_ms));
        for (label, Quantiles { mean, p50, p95, p99 }) in delays.into_iter().chain(objects).chain(chatter) {
            row(f, label, [mean, p50, p95, p99].map(|value| number(value, 1)))?;
        }

        writeln!(f)?;
        row(f, "each peer", ["mean", "p99", "max"])?;
        for (label, Spread { mean, p99, max }) in [("links", summary.links), ("upload, kbit/s", summary.upload_kbps)] {
            row(f, label, [mean, p99, max].map(|value| number(value, 1)))?;
        }

        if let Some((seconds, t, [observer, other])) = &self.outcome.longest_miss {
            writeln!(f, "\nlongest miss: {observer:?} did not list {other:?} for {seconds:.3} s from t = {t:.3} s")?;
        }
        if let Some(Machine { cores, cores_used, lag_p90_ms, saturated, .. }) = self.machine {
            let verdict = if saturated { ": saturated" } else { "" };
            writeln!(f, "\nmachine: {cores_used:.2} of {cores} cores, lag {lag_p90_ms:.1} ms at p90{verdict}")?;
        }
        Ok(())
    }
}
