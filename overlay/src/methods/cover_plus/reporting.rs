//! An avatar's side of the quad-tree: whether it needs a supernode, and its reports to one.

use std::time::Duration;

use glam::Vec2;

use super::{
    digest::Digest,
    introductions::own_lead,
    linking::{Linking, SHORT_ROUTE},
    messages::{Letter, Reach, Report},
    post::Post,
};
use crate::{
    LinkPurpose, Time,
    card::{Spot, WATCH},
    course::Course,
    geometry::{Coverage, Region},
    node::Node,
    wire::{MAX_ROUTE, Route},
};

/// Avatars within this part of a watch radius are on one spot, where the lowest id covers the rest.
const SAME_SPOT: f32 = 0.02;
/// A report is due when the avatar is this part of the margin off its reported course, or with the first card after a
/// while, or late at the latest.
const STRAY: f32 = 0.22;
/// On course it may go this many times as far, less for each second of a link's latency. Only a report brings an
/// introduction, which must still come in time.
const RUN: f32 = 2.7;
const RUN_PER_LATENCY: f32 = 20.0;
const LEAST_GAP: Duration = Duration::from_millis(200);
const USUAL_GAP: Duration = Duration::from_millis(1800);
pub(super) const LONGEST_GAP: Duration = Duration::from_millis(2600);
/// How soon it looks for a supernode again, at first, and the hops within which the root counts as near.
const LOOK_GAP: Duration = Duration::from_millis(1200);
const NEAR_ROOT: u8 = 1;
/// From this far, the world is large, and two in three of a newcomer's tries go round the root.
const FAR_ROOT: u8 = 3;
const LINK_TIME: Duration = Duration::from_millis(1100);
/// How often it reports while it is new to a place.
const EAGER_GAP: Duration = Duration::from_millis(700);
const FRESH_REPORTS: u8 = 3;
/// An avatar goes on reporting this long after it is covered, so that it does not flap.
const OVERLAP: Duration = Duration::from_millis(1000);
/// How often the supernode is asked for an answer, and how long that may take.
pub(super) const ACK_GAP: Duration = Duration::from_millis(4500);
pub(super) const ACK_TIMEOUT: Duration = Duration::from_millis(1500);
/// After this long with one supernode, a route through two relays is worth a link.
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
    /// When and with what course it last reported, unless it has withdrawn since.
    last: Option<(Time, Course)>,
    fresh_reports: u8,
    /// When it may next look for a supernode, and how often in a row it has.
    look_at: Time,
    looks: u8,
}

impl Reporting {
    /// There is a new root, which may answer where the last one did not.
    pub(super) fn note_new_root(&mut self) {
        (self.look_at, self.looks) = (Time::ZERO, 0);
    }

    pub(super) fn note_jump(&mut self) {
        self.fresh_reports = FRESH_REPORTS;
        self.last = self.last.map(|(_, course)| (Time::ZERO, course));
    }

    /// Its supernode, while it reports to one.
    pub(super) fn current(&self) -> Option<&Primary> {
        self.last.and(self.primary.as_ref())
    }

    pub(super) fn note_serving(&mut self, now: Time, region: Region, route: Route) {
        let same = self.primary.as_ref().filter(|primary| primary.route.last() == route.last());
        let since = same.map_or(now, |primary| primary.since);
        (self.look_at, self.looks) = (now, 0);
        self.primary = Some(Primary { region, route, since, confirmed_at: now, asked_at: None });
    }

    #[inline(never)]
    pub(super) fn tick(&mut self, node: &mut Node, post: &mut Post, linking: &mut Linking) {
        let now = node.now;
        self.covered = is_covered(node);
        if self.covered {
            self.fresh_reports = 0;
        }
        if !self.covered || is_cell_reporter(node) {
            self.needed_until = now + OVERLAP;
        }
        let timeout = ACK_TIMEOUT + node.saturation.allowance();
        self.primary.take_if(|primary| primary.asked_at.is_some_and(|asked_at| now > asked_at + timeout));
        if now > self.needed_until {
            return self.withdraw(node, post);
        }
        if let Some(primary) = &mut self.primary {
            // Until its neighbours have answered, it may yet prove covered or find the supernode among them.
            let is_meeting = now < primary.since + LINK_TIME
                && linking.is_joining(node)
                && node.links.iter().any(|(_, link)| link.purpose(now) == LinkPurpose::Duty);
            let tolerated = if is_meeting || self.covered {
                MAX_ROUTE
            } else if now > primary.since + SETTLED {
                2
            } else {
                SHORT_ROUTE
            };
            linking.serve_duty(node, &mut primary.route, tolerated);
        }
    }

    pub(super) fn withdraw(&mut self, node: &mut Node, post: &mut Post) {
        if let Some(primary) = self.last.take().and(self.primary.as_ref()) {
            post.send(node, primary.route.clone(), Letter::Withdraw);
        }
    }

    pub(super) fn report_if_due(
        &mut self,
        node: &mut Node,
        post: &mut Post,
        hops_to_root: Option<u8>,
        is_joining: bool,
    ) {
        let now = node.now;
        if now > self.needed_until && self.fresh_reports == 0 {
            return;
        }
        let Some(primary) = &mut self.primary else {
            return self.look_for_supernode(node, post, hops_to_root, is_joining);
        };
        let is_due = |(at, told): (Time, Course)| {
            let stray = STRAY * node.spot.margin().max(0.1 * node.spot.aoi) * if self.covered { 2.0 } else { 1.0 };
            let off = |course: Course| node.spot.ground_distance(&course.carry(node.spot, now));
            let gap = if off(told) > stray
                || off(told.halted()) > (RUN - RUN_PER_LATENCY * node.pacing.latency).max(1.0) * stray
            {
                LEAST_GAP
            } else if self.fresh_reports > 0 {
                EAGER_GAP
            } else if node.course.since == now {
                USUAL_GAP
            } else {
                LONGEST_GAP
            };
            now >= at + gap
        };
        // Every introduction would take this route too, so a newcomer far from its supernode waits for its first links.
        let awaits_link =
            is_joining && now < primary.since + LINK_TIME && node.shorten_and_count(&mut primary.route) > SHORT_ROUTE;
        if awaits_link || !self.last.is_none_or(is_due) {
            return;
        }
        let ack = now > primary.confirmed_at + ACK_GAP || !primary.region.contains(node.size(), node.spot.ground());
        if ack {
            primary.asked_at.get_or_insert(now);
        }
        let route = primary.route.clone();
        let report = self.report(node, ack, true);
        if !post.send(node, route, Letter::Report(report)) {
            self.primary = None;
        }
        self.fresh_reports = self.fresh_reports.saturating_sub(1);
    }

    /// Reports by way of the root. Unless that is near, the report goes to its own region alone, which costs the root less.
    fn look_for_supernode(&mut self, node: &mut Node, post: &mut Post, hops_to_root: Option<u8>, is_joining: bool) {
        let Some(hops) = hops_to_root.filter(|_| node.now >= self.look_at) else { return };
        let gap = LOOK_GAP.mul_f32((1.0 + f32::from(self.looks) / 4.0).min(2.0));
        self.look_at = node.now + gap + node.saturation.allowance();
        self.looks = self.looks.saturating_add(1);
        let report = self.report(node, true, hops <= NEAR_ROOT);
        let spares_root = is_joining && hops >= FAR_ROOT && !self.looks.is_multiple_of(3);
        post.send(node, Route::new(), if spares_root { Letter::Astray(report) } else { Letter::Report(report) });
    }

    fn report(&mut self, node: &mut Node, ack: bool, has_way: bool) -> Report {
        self.last = Some((node.now, node.course));
        // Any one neighbour leads to the rest, and the first report nearly always brings one.
        let is_alone =
            || !node.contacts.iter().any(|contact| node.spot.ground_distance(&contact.spot) <= node.spot.watch());
        let fresh =
            (1..FRESH_REPORTS).contains(&self.fresh_reports) && node.settings.mechanisms.cell_reporters && is_alone();
        let reach = if !has_way || self.covered {
            Reach::Point
        } else if fresh {
            Reach::Beyond
        } else {
            Reach::Watch
        };
        let known = Some(Digest::of(node, DIGEST_BYTES));
        Report { avatar: own_lead(node), known, reach, ack, confirm: false }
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
