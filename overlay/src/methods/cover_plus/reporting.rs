//! An avatar's side of the quad-tree: whether it needs a supernode, and its reports to one.

use std::time::Duration;

use glam::Vec2;

use super::{
    digest::Digest,
    introductions::own_lead,
    linking::Linking,
    messages::{Letter, Report},
    post::Post,
};
use crate::{
    Time,
    card::{Spot, WATCH},
    geometry::{Coverage, Region},
    node::Node,
    wire::Route,
};

/// Avatars within this part of a watch radius are on one spot, where the lowest id covers the rest.
const SAME_SPOT: f32 = 0.02;
/// A report is due after moving this part of the margin, or with the first card after a while, or late at the latest.
const STRAY: f32 = 0.22;
const LEAST_GAP: Duration = Duration::from_millis(200);
const USUAL_GAP: Duration = Duration::from_millis(1800);
pub(super) const LONGEST_GAP: Duration = Duration::from_millis(2600);
/// How often it reports while no supernode has answered, or while it is new to a place.
const EAGER_GAP: Duration = Duration::from_millis(700);
const FRESH_REPORTS: u8 = 3;
/// An avatar goes on reporting this long after it is covered, so that it does not flap.
const OVERLAP: Duration = Duration::from_millis(1000);
/// How often the supernode is asked for an answer, and how long that may take.
pub(super) const ACK_GAP: Duration = Duration::from_secs(3);
pub(super) const ACK_TIMEOUT: Duration = Duration::from_millis(1500);
/// After this long with one supernode, even a single relay is worth a link.
const SETTLED: Duration = Duration::from_secs(5);
const DIGEST_BYTES: usize = 256;

/// The supernode that this avatar reports to.
pub(super) struct Primary {
    pub(super) region: Region,
    pub(super) route: Route,
    since: Time,
    confirmed_at: Time,
    asked_at: Option<Time>,
}

#[derive(Default)]
pub(super) struct Reporting {
    pub(super) covered: bool,
    pub(super) primary: Option<Primary>,
    needed_until: Time,
    /// When and from where it last reported, unless it has withdrawn since.
    last: Option<(Time, Spot)>,
    fresh_reports: u8,
}

impl Reporting {
    pub(super) fn note_jump(&mut self) {
        self.fresh_reports = FRESH_REPORTS;
        self.last = self.last.map(|(_, spot)| (Time::ZERO, spot));
    }

    /// Its supernode, while it reports to one.
    pub(super) fn current(&self) -> Option<&Primary> {
        self.last.and(self.primary.as_ref())
    }

    pub(super) fn note_serving(&mut self, now: Time, region: Region, route: Route) {
        let same = self.primary.as_ref().filter(|primary| primary.route.last() == route.last());
        let since = same.map_or(now, |primary| primary.since);
        self.primary = Some(Primary { region, route, since, confirmed_at: now, asked_at: None });
    }

    pub(super) fn tick(&mut self, node: &mut Node, post: &mut Post, linking: &mut Linking) {
        let now = node.now;
        self.covered = is_covered(node);
        if !self.covered || is_cell_reporter(node) || self.fresh_reports > 0 {
            self.needed_until = now + OVERLAP;
        }
        self.primary.take_if(|primary| primary.asked_at.is_some_and(|asked_at| now > asked_at + ACK_TIMEOUT));
        if now > self.needed_until {
            return self.withdraw(node, post);
        }
        if let Some(primary) = &mut self.primary {
            let tolerated = if now > primary.since + SETTLED { 1 } else { 2 };
            linking.serve_duty(node, &mut primary.route, tolerated);
        }
    }

    pub(super) fn withdraw(&mut self, node: &mut Node, post: &mut Post) {
        if let Some(primary) = self.last.take().and(self.primary.as_ref()) {
            post.send(node, primary.route.clone(), Letter::Withdraw);
        }
    }

    pub(super) fn report_if_due(&mut self, node: &mut Node, post: &mut Post) {
        let now = node.now;
        let is_due = |(at, from): (Time, Spot)| {
            let stray = STRAY * node.spot.margin().max(0.1 * node.spot.aoi) * if self.covered { 2.0 } else { 1.0 };
            let gap = if node.spot.ground_distance(&from) > stray {
                LEAST_GAP
            } else if self.primary.is_none() || self.fresh_reports > 0 {
                EAGER_GAP
            } else if node.made_at == now {
                USUAL_GAP
            } else {
                LONGEST_GAP
            };
            now >= at + gap
        };
        if (now > self.needed_until && self.fresh_reports == 0) || !self.last.is_none_or(is_due) {
            return;
        }
        self.last = Some((now, node.spot));
        let mut ack = true;
        let route = self.primary.as_mut().map_or(Route::new(), |primary| {
            ack = now > primary.confirmed_at + ACK_GAP || !primary.region.contains(node.size(), node.spot.ground());
            if ack {
                primary.asked_at.get_or_insert(now);
            }
            primary.route.clone()
        });
        let fresh = self.fresh_reports > 0 && node.settings.mechanisms.cell_reporters;
        if self.primary.is_some() {
            self.fresh_reports = self.fresh_reports.saturating_sub(1);
        }
        let known = Some(Digest::of(node, DIGEST_BYTES));
        if !post.send(node, route, Letter::Report(Report { avatar: own_lead(node), known, fresh, ack, confirm: false }))
        {
            self.primary = None;
        }
    }
}

impl Report {
    pub(super) fn is_bounded(&self) -> bool {
        self.known.as_ref().is_none_or(|known| known.size() <= DIGEST_BYTES)
    }
}

/// Whether whoever comes into range is in range of a neighbour first.
fn is_covered(node: &Node) -> bool {
    if !node.links.usable(node.now).any(|(_, link)| link.spot.is_some()) {
        return false;
    }
    let watch = node.spot.watch();
    let mut coverage = Coverage::new(watch);
    node.contacts.iter().filter(|contact| !contact.feed.starved).any(|contact| {
        let offset = node.spot.offset(&contact.spot);
        // A wider neighbour counts as no wider, or it alone would have to find everyone for all in its range.
        let radius = contact.spot.watch().min(watch);
        if offset.length() > SAME_SPOT * watch || !node.settings.mechanisms.coverage_ties {
            coverage.add(offset, radius);
        } else if contact.id() < node.id() && radius > (1.0 - SAME_SPOT) * watch {
            return true;
        }
        coverage.is_complete()
    })
}

/// Whether it has the lowest id in its grid cell. A cell's diagonal is a watch radius, so all in it know each other.
fn is_cell_reporter(node: &Node) -> bool {
    let side = node.world.aoi as f32 * WATCH / std::f32::consts::SQRT_2;
    let cell = |spot: &Spot| -> Vec2 { (spot.ground() / side).floor() };
    let own = cell(&node.spot);
    let outranks = |contact: &crate::contacts::Contact| {
        contact.id() < node.id() && !contact.feed.starved && cell(&contact.spot) == own
    };
    node.settings.mechanisms.cell_reporters && !node.contacts.iter().any(outranks)
}
