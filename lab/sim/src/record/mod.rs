//! Turns what applications do and see into a trace and figures, for the simulator and the swarm alike.

mod chatter;
mod listing;
mod objects;
mod outcome;

use std::{
    io::{self, Write},
    mem,
    num::NonZeroU8,
    time::Duration,
};

use nearmesh_figures::{Event, EventKind, Iteration, PeerCost, Rules, Scorer, Summary, TraceWriter};
use nearmesh_overlay::{Avatar, Method, Stats, Time, World};

pub use self::{
    chatter::{ChatterFigures, ChatterLedger},
    outcome::{Figures, Outcome},
};
use self::{listing::Listings, objects::ObjectScore};
use crate::Plan;

/// Where a trace goes.
pub type TraceSink = Box<dyn Write + Send>;

/// How the figures are scored.
#[derive(Debug, Clone, PartialEq)]
pub struct Scoring {
    /// One to eight graces, in seconds. The summary is for the first. Default 0.25 alone.
    pub graces: Vec<f64>,
    /// When the figures begin to count. Default `None`: at the first move.
    pub after: Option<Time>,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { graces: Rules::default().graces, after: None }
    }
}

/// One peer's counters since the figures began to count.
#[derive(Default)]
struct PeerUsage {
    present: bool,
    first: Stats,
    last: Stats,
    links: u64,
    readings: u64,
}

/// Follows one run, in which avatars are numbered by their scripts.
///
/// Pass on every event in order of time. At [`Self::next_view`], take a [`Self::pick_view`] and show it to
/// [`Self::view`]. At [`Self::next_cut`], give a [`Self::reading`] of every peer and then [`Self::cut`].
pub struct Recorder {
    method: Method,
    scorer: Scorer,
    trace: Option<TraceWriter<TraceSink>>,
    trace_error: Option<io::Error>,
    listings: Listings,
    rules: Rules,
    objects: Option<ObjectScore>,
    meters: Vec<PeerUsage>,
    names: Vec<String>,
    period: Duration,
    end: Time,
    after: Option<Time>,
    next_cut: Time,
    counting: bool,
    /// Since the scorer was last cut, since the last row, since the last window, and since counting began.
    fresh: Figures,
    row: Figures,
    window: Figures,
    total: Figures,
    rows: Vec<Iteration>,
}

impl Recorder {
    /// A recorder of `plan`, at time 0. `seed` draws the views.
    pub fn new(world: &World, plan: &Plan, scoring: &Scoring, seed: u64, trace: Option<TraceSink>) -> Self {
        let first_move = plan.first_move();
        let after = scoring.after.or(first_move.is_none().then_some(Time::ZERO));
        let rules = Rules {
            graces: scoring.graces.clone(),
            after: after.map(Time::as_secs_f64),
            jump: plan.smallest_aoi(world.aoi),
            ..Rules::default()
        };
        let names: Vec<_> = plan.scripts.iter().map(|script| script.name.clone()).collect();
        let empty = Figures::new(&scoring.graces);
        Self {
            method: world.method,
            scorer: Scorer::new(rules.clone()),
            rules,
            objects: None,
            trace: trace.map(|out| TraceWriter::new(out, names.clone())),
            trace_error: None,
            listings: Listings::new(seed),
            meters: Vec::new(),
            names,
            period: plan.period,
            end: plan.end,
            after,
            next_cut: after.or(plan.start).or(first_move).unwrap_or_default(),
            counting: false,
            fresh: empty.clone(),
            row: empty.clone(),
            window: empty.clone(),
            total: empty,
            rows: Vec::new(),
        }
    }

    /// Takes in what an application did or was told. Nothing counts from one that is not in the world.
    pub fn event(&mut self, now: Time, avatar: usize, kind: EventKind) -> Option<f64> {
        if self.meters.len() <= avatar {
            self.meters.resize_with(avatar + 1, PeerUsage::default);
        }
        let meter = &mut self.meters[avatar];
        match kind {
            EventKind::Join { .. } => meter.present = true,
            _ if !meter.present => return None,
            EventKind::Quit | EventKind::Crash => (meter.present, meter.last.supernode) = (false, false),
            EventKind::Enter(other) => self.listings.insert(avatar, other as usize),
            EventKind::Exit(other) => self.listings.remove(avatar, other as usize),
            EventKind::Move { .. } | EventKind::View { .. } => {}
        }
        let event = Event { t: now.as_secs_f64(), id: avatar as u64, kind };
        self.write(&event);
        self.objects.iter_mut().for_each(|objects| objects.note_avatar(&event));
        self.scorer.handle(&event)
    }

    /// Starts to score objects too. Call it before the first event.
    pub(crate) fn score_objects(&mut self, seed: u64) -> &mut ObjectScore {
        self.objects.insert(ObjectScore::new(self.rules.clone(), seed))
    }

    pub(crate) fn objects(&mut self) -> Option<&mut ObjectScore> {
        self.objects.as_mut()
    }

    /// Takes in an ASR sample.
    pub fn round_trip(&mut self, sample: Duration) {
        self.fresh.tally.asr.record(sample);
    }

    pub(crate) fn multiply_views(&mut self, times: NonZeroU8) {
        self.listings.multiply_views(times);
    }

    /// When the next view is due.
    pub fn next_view(&self) -> Time {
        self.listings.next_view()
    }

    /// An observer and an avatar that it lists, drawn evenly from all such pairs.
    pub fn pick_view(&mut self, now: Time) -> Option<(usize, usize)> {
        self.listings.pick(now, |observer| self.meters[observer].present)
    }

    /// Takes in how `observer` has `other` just now.
    pub fn view(&mut self, now: Time, observer: usize, other: usize, shown: &Avatar) {
        let kind = EventKind::View { other: other as u64, position: shown.position };
        let staleness = self.event(now, observer, kind);
        let places = self.scorer.position(observer as u64).zip(self.scorer.position(other as u64));
        if let Some((staleness, (here, there))) = staleness.zip(places) {
            self.fresh.add_view(Duration::from_secs_f64(staleness.max(0.0)), here.distance(there), shown.direct);
        }
    }

    /// Takes in a peer's counters: at each cut, before it departs, and at the end.
    pub fn reading(&mut self, avatar: usize, stats: Stats) {
        let Some(meter) = self.meters.get_mut(avatar).filter(|meter| meter.present) else { return };
        self.fresh.tally.received += stats.received.saturating_sub(meter.last.received);
        self.fresh.tally.discarded += stats.discarded.saturating_sub(meter.last.discarded);
        meter.last = stats;
        if self.counting {
            meter.links += u64::from(stats.links);
            meter.readings += 1;
        } else {
            meter.first = stats;
        }
    }

    /// When the figures begin to count, and from then on when each iteration ends.
    pub fn next_cut(&self) -> Time {
        self.next_cut
    }

    /// Moves the start of a generated workload, and with it the end, for a swarm that takes its own time to settle.
    pub fn reschedule(&mut self, start: Time, end: Time) {
        self.next_cut = self.after.unwrap_or(start);
        self.end = end;
    }

    /// Whether the first cut is made. Reset the peers' peaks with that one.
    pub fn is_counting(&self) -> bool {
        self.counting
    }

    /// Begins to count, or ends an iteration.
    pub fn cut(&mut self, now: Time) {
        self.collect(now);
        self.end_row();
        self.objects.iter_mut().for_each(|objects| objects.cut(now, self.counting));
        self.counting = true;
        self.next_cut += self.period;
        // A remainder of under half a period is added to the last iteration.
        if self.next_cut < self.end && self.end - self.next_cut < self.period / 2 {
            self.next_cut = self.end;
        }
    }

    /// The figures since the last call.
    pub fn take_window(&mut self, now: Time) -> Figures {
        self.collect(now);
        let empty = self.window.emptied();
        mem::replace(&mut self.window, empty)
    }

    /// The iterations so far.
    pub fn iterations(&self) -> &[Iteration] {
        &self.rows
    }

    /// Whether the trace can no longer be written. [`Outcome::trace_error`] says why.
    pub fn trace_failed(&self) -> bool {
        self.trace_error.is_some()
    }

    /// Ends the run. In the trace, everyone who is still there quits, so that it ends at this very instant.
    pub fn finish(mut self, now: Time) -> Outcome {
        for avatar in 0..self.meters.len() {
            if self.meters[avatar].present {
                self.write(&Event { t: now.as_secs_f64(), id: avatar as u64, kind: EventKind::Quit });
            }
        }
        let scorer = mem::replace(&mut self.scorer, Scorer::new(Rules::default()));
        self.fresh.tally += &scorer.finish(now.as_secs_f64());
        self.row += &self.fresh;
        self.end_row();

        let cost = |meter: &PeerUsage| {
            PeerCost::between(&meter.first, &meter.last, meter.links as f64 / meter.readings as f64)
        };
        let costs: Vec<_> = self.meters.iter().filter(|meter| meter.readings > 0).map(cost).collect();
        let mut summary = Summary::new(self.method, &self.total.tally, &costs);
        summary.peers = self.meters.len();
        summary.iterations = Some(self.rows);
        let objects = self.objects.map(|objects| objects.finish(now));
        summary.objects = objects.as_ref().map(Into::into);
        let trace_error = self.trace_error.or_else(|| self.trace?.finish().err());
        let name = |id: u64| self.names.get(id as usize).cloned().unwrap_or_else(|| id.to_string());
        let miss = self.total.tally.scores[0].longest_miss;
        let longest_miss = miss.map(|miss| (miss.seconds, miss.t, [miss.id, miss.other].map(name)));
        Outcome { summary, figures: self.total, objects, costs, chatter: None, longest_miss, trace_error }
    }

    fn collect(&mut self, now: Time) {
        let empty = self.fresh.emptied();
        let mut fresh = mem::replace(&mut self.fresh, empty);
        fresh.tally += &self.scorer.cut(now.as_secs_f64());
        self.row += &fresh;
        self.window += &fresh;
    }

    fn end_row(&mut self) {
        if self.counting {
            self.rows.push(Iteration::from(&self.row.tally));
            self.total += &self.row;
        }
        self.row = self.row.emptied();
    }

    fn write(&mut self, event: &Event) {
        if let Some(Err(error)) = self.trace.as_mut().map(|trace| trace.write(event)) {
            (self.trace, self.trace_error) = (None, Some(error));
        }
    }
}
