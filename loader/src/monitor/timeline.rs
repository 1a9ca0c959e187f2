//! Lines up the peers' reports on one clock, in seconds since the monitor began.

use std::collections::HashMap;

use nearmesh_figures::Rules;
use nearmesh_overlay::{
    PeerId, Position,
    report::{Change, MAX_LISTING, MAX_VIEWS, PERIOD_MS, Report, Step, View},
};
use serde::{Deserialize, Serialize};

/// The most deeds that wait their turn. Half of that is first come, first served, and half is shared out evenly.
const MAX_WAITING: usize = 4_000_000;
/// A view is played this much late. Two clocks never quite agree, and a place that the avatar has yet to reach would
/// count as older than its whole path.
pub(super) const VIEW_POSTPONEMENT: f64 = 0.25;
/// A listing of this many ids takes the room of one deed.
const IDS_PER_DEED: usize = size_of::<Deed>() / size_of::<PeerId>();

/// The part of a [`Report`] that is scored.
#[derive(Serialize, Deserialize)]
pub(super) struct Account {
    pub(super) sequence: u32,
    pub(super) position: Position,
    pub(super) aoi: f64,
    pub(super) steps: Vec<Step>,
    pub(super) changes: Vec<Change>,
    pub(super) listing: Option<Vec<PeerId>>,
    pub(super) views: Vec<View>,
    pub(super) nearby: u32,
}

impl Account {
    pub(super) fn take_from(report: &mut Report) -> Self {
        Self {
            sequence: report.sequence,
            position: report.position,
            aoi: report.aoi,
            steps: std::mem::take(&mut report.steps),
            changes: std::mem::take(&mut report.changes),
            listing: report.listing.take(),
            views: std::mem::take(&mut report.views),
            nearby: report.routes.total(),
        }
    }

    pub(super) fn moves_alone(&self) -> Self {
        Self { steps: self.steps.clone(), changes: Vec::new(), listing: None, views: Vec::new(), ..*self }
    }

    pub(super) fn radii(&self) -> impl Iterator<Item = f64> {
        self.steps.iter().filter_map(|step| step.aoi).chain([self.aoi])
    }

    /// In deeds.
    pub(super) fn room(&self) -> usize {
        let listed = self.listing.as_ref().map_or(0, Vec::len);
        1 + self.steps.len() + self.changes.len() + listed / IDS_PER_DEED + self.views.len()
    }
}

/// Where an avatar was at a report that only other loaders got.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Waypoint {
    pub(super) position: Position,
    pub(super) aoi: f64,
    /// It had not just joined or jumped.
    pub(super) is_settled: bool,
}

/// An observer passes from one loader's region to another's. Ages count back from its report.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Handover {
    /// It is no longer scored here.
    Cede { age_ms: u16 },
    /// It has walked in, and is scored here from this report's listing on.
    Inherit,
    /// It has jumped in, and is scored here from then on.
    Land { age_ms: u16 },
}

/// Something that a peer says it did or saw.
pub(super) struct Deed {
    pub(super) t: f64,
    pub(super) id: PeerId,
    pub(super) kind: DeedKind,
}

pub(super) enum DeedKind {
    /// It is here. The first such deed, and the first after it vanished, puts it in the world.
    At {
        position: Position,
        aoi: f64,
    },
    Change {
        other: PeerId,
        entered: bool,
    },
    /// Everyone that it has nearby.
    Listing(Vec<PeerId>),
    /// Stands for `weight` pairs, so that every listed pair counts the same, in a crowd or not.
    View {
        other: PeerId,
        position: Position,
        direct: bool,
        weight: u32,
    },
    /// Nothing is known of it from here on. Others may go on listing it for `linger`.
    Vanish {
        linger: f64,
    },
    /// It has come near this loader's regions.
    Resume(Waypoint),
    Handover(Handover),
}

/// An unbroken run of one peer's reports.
struct ReportRun {
    until: f64,
    sequence: u32,
    last: (Position, f64),
}

#[derive(Default)]
pub(super) struct Timeline {
    /// The deeds before this have been handed on.
    horizon: f64,
    tracks: HashMap<PeerId, ReportRun>,
    deeds: Vec<Deed>,
    room_taken: usize,
    /// The room that each peer has taken since the last [`Self::advance`].
    room_taken_by: HashMap<PeerId, usize>,
}

impl Deed {
    fn room(&self) -> usize {
        1 + if let DeedKind::Listing(ids) = &self.kind { ids.len() / IDS_PER_DEED } else { 0 }
    }

    /// A peer that crashed was alive for up to one period after its last report.
    fn silence(id: PeerId, track: &ReportRun, linger: f64) -> Self {
        Self { t: track.until, id, kind: DeedKind::Vanish { linger: linger + PERIOD_MS.end as f64 / 1e3 } }
    }
}

impl Timeline {
    /// Takes in a report made at `t`. False if it came too late, or there is no room for it.
    pub(super) fn add(&mut self, id: PeerId, t: f64, account: Account) -> bool {
        if t < self.horizon || !self.reserve(id, account.room()) {
            return false;
        }

        let Account { sequence, position, aoi, steps, changes, listing, views, nearby } = account;
        let here = (position, aoi);
        let (mut t, mut last) = (t, None);
        if let Some(track) = self.tracks.remove(&id) {
            t = t.max(track.until);
            if sequence == track.sequence.wrapping_add(1) {
                let when = |age_ms: u16| (t - f64::from(age_ms) / 1e3).max(track.until);
                last = Some(track.last);
                for step in steps {
                    let (position, aoi) = *last.insert((step.to.added_to(here.0), step.aoi.unwrap_or(here.1)));
                    self.push(when(step.age_ms), id, DeedKind::At { position, aoi });
                }
                for change in changes {
                    let kind = DeedKind::Change { other: change.other, entered: change.entered };
                    self.push(when(change.age_ms), id, kind);
                }
            } else {
                self.push_deed(Deed::silence(id, &track, Rules::default().linger));
            }
        }
        // Said again in a listing's report even if it has not moved, in case the replay has set it aside.
        if last != Some(here) || listing.is_some() {
            self.push(t, id, DeedKind::At { position: here.0, aoi: here.1 });
        }
        if let Some(listing) = listing {
            self.push(t, id, DeedKind::Listing(listing));
        }
        let weight = nearby.clamp(MAX_VIEWS as u32, MAX_LISTING as u32);
        for view in views {
            let position = view.at.added_to(here.0);
            let kind = DeedKind::View { other: view.other, position, direct: view.direct, weight };
            self.push(t + VIEW_POSTPONEMENT, id, kind);
        }
        self.tracks.insert(id, ReportRun { until: t, sequence, last: here });
        true
    }

    /// Lets the peer's next report follow one with `sequence`, made at `t`.
    pub(super) fn resume(&mut self, id: PeerId, mut t: f64, sequence: u32, waypoint: Waypoint) {
        if self.room_taken < MAX_WAITING {
            if let Some(track) = self.tracks.remove(&id) {
                t = t.max(track.until);
                self.push_deed(Deed::silence(id, &track, Rules::default().linger));
            }
            self.push(t, id, DeedKind::Resume(waypoint));
            self.tracks.insert(id, ReportRun { until: t, sequence, last: (waypoint.position, waypoint.aoi) });
        }
    }

    /// Follows [`Self::add`], for the same report.
    pub(super) fn hand_over(&mut self, id: PeerId, t: f64, handover: Handover) {
        let t = match handover {
            Handover::Cede { age_ms } => t - f64::from(age_ms) / 1e3,
            // Ahead of the `enter`s that bear the same millisecond as the jump.
            Handover::Land { age_ms } => t - (f64::from(age_ms) + 0.5) / 1e3,
            Handover::Inherit => t,
        };
        self.push(t, id, DeedKind::Handover(handover));
    }

    /// The peer said goodbye at `t`. Where it went after its last report is not known.
    pub(super) fn leave(&mut self, id: PeerId, t: f64) {
        if let Some(track) = self.tracks.remove(&id) {
            self.push(track.until, id, DeedKind::Vanish { linger: t - track.until + Rules::default().graces[0] });
        }
    }

    /// Whether the peer's reports reach up to the horizon.
    pub(super) fn is_current(&self, id: PeerId) -> bool {
        self.tracks.contains_key(&id)
    }

    /// Hands on the deeds up to `horizon`, in order. A peer whose reports end before it vanishes where they end.
    pub(super) fn advance(&mut self, horizon: f64) -> impl Iterator<Item = Deed> {
        self.horizon = horizon;
        let linger = Rules::default().linger;
        let silent = self.tracks.extract_if(|_, track| track.until < horizon);
        self.deeds.extend(silent.map(|(id, track)| Deed::silence(id, &track, linger)));
        self.deeds.sort_by(|a, b| a.t.total_cmp(&b.t));
        let due = self.deeds.partition_point(|deed| deed.t <= horizon);
        self.room_taken = self.deeds[due..].iter().map(Deed::room).sum();
        self.room_taken_by.clear();
        self.deeds.drain(..due)
    }

    fn reserve(&mut self, id: PeerId, room: usize) -> bool {
        // A deed waits for up to four advances.
        let even_share = MAX_WAITING / 2 / 4 / self.tracks.len().max(1);
        let taken = self.room_taken_by.entry(id).or_default();
        let limit = if *taken + room <= even_share { MAX_WAITING } else { MAX_WAITING / 2 };
        let fits = self.room_taken + room <= limit;
        if fits {
            *taken += room;
        }
        fits
    }

    fn push(&mut self, t: f64, id: PeerId, kind: DeedKind) {
        self.push_deed(Deed { t, id, kind });
    }

    fn push_deed(&mut self, deed: Deed) {
        self.room_taken += deed.room();
        self.deeds.push(deed);
    }
}
