//! An avatar's side of the quad-tree: finding its supernode, and reporting to it.

use std::time::Duration;

use super::{
    coverage,
    digest::Digest,
    election::FAR,
    linking::{Linking, SHORT_ROUTE},
    messages::{PositionReport, REPORT_DIGEST_BYTES, Reach, RoutedMessage},
    messenger::Messenger,
};
use crate::{
    LinkPurpose, Time,
    discovery::context::Context,
    geometry::{Course, Region},
    timing::{CONFIRM_INTERVAL, CONFIRM_TIMEOUT, MAX_REPORT_INTERVAL, REPORT_INTERVAL},
    wire::{MAX_ROUTE, Route},
};

/// A report is due when the avatar is off its reported course by this part of its margin.
const TOLERANCE: f32 = 0.22;
/// On course it may travel this many times as far, less this for each second of a link's latency. Only a report brings
/// an introduction, which must still come in time.
const MAX_TRAVEL: f32 = 2.7;
const TRAVEL_PER_LATENCY: f32 = 20.0;
const MIN_INTERVAL: Duration = Duration::from_millis(200);
/// How soon it searches for a supernode again, at first.
const SEARCH_INTERVAL: Duration = Duration::from_millis(1200);
/// The hops within which the root counts as near.
const NEAR_ROOT: u8 = 1;
/// How long a newcomer gives its first links to open.
const LINK_TIME: Duration = Duration::from_millis(1100);
/// After a jump it makes this many reports, this far apart.
const EAGER_REPORTS: u8 = 3;
const EAGER_INTERVAL: Duration = Duration::from_millis(700);
/// An avatar goes on reporting this long after it is covered, so that it does not flap.
const HOLD_TIME: Duration = Duration::from_millis(1000);
/// After this long with one supernode, a route through two relays is worth a link.
const SETTLED: Duration = Duration::from_secs(5);

/// The supernode that this avatar reports to.
struct OwnSupernode {
    region: Region,
    route: Route,
    since: Time,
    confirmed_at: Time,
    asked_at: Option<Time>,
}

#[derive(Default)]
pub(super) struct Reporting {
    covered: bool,
    /// Some contact in range has no feed, and a report would bring a new route to it.
    lacks_feed: bool,
    supernode: Option<OwnSupernode>,
    needed_until: Time,
    /// When and with what course it last reported, unless it has withdrawn since.
    last: Option<(Time, Course)>,
    eager_reports: u8,
    /// When it may next search for a supernode, and how often in a row it has.
    search_at: Time,
    searches: u8,
}

impl Reporting {
    pub(super) fn is_covered(&self) -> bool {
        self.covered
    }

    /// The region that it reports in and the route to its supernode, while it reports.
    pub(super) fn supernode(&self) -> Option<(Region, &Route)> {
        self.last.and(self.supernode.as_ref()).map(|supernode| (supernode.region, &supernode.route))
    }

    /// There is a new root, which may answer where the last one did not.
    pub(super) fn note_new_root(&mut self) {
        (self.search_at, self.searches) = (Time::ZERO, 0);
    }

    pub(super) fn note_jump(&mut self) {
        self.eager_reports = EAGER_REPORTS;
        self.last = self.last.map(|(_, course)| (Time::ZERO, course));
    }

    /// The route to its supernode has probably broken, so the next report leaves at once and asks for an answer.
    pub(super) fn note_doubt(&mut self) {
        self.note_jump();
        if let Some(supernode) = &mut self.supernode {
            supernode.confirmed_at = Time::ZERO;
        }
    }

    pub(super) fn note_serving(&mut self, now: Time, region: Region, route: Route) {
        let same = self.supernode.as_ref().filter(|supernode| supernode.route.last() == route.last());
        let since = same.map_or(now, |supernode| supernode.since);
        (self.search_at, self.searches) = (now, 0);
        self.supernode = Some(OwnSupernode { region, route, since, confirmed_at: now, asked_at: None });
    }

    #[inline(never)]
    pub(super) fn tick(&mut self, cx: &mut Context, messenger: &mut Messenger, linking: &mut Linking) {
        let now = cx.now();
        self.covered = coverage::is_covered(cx);
        let is_in_range = |other| cx.location().ground_distance(other) <= cx.location().range(other);
        self.lacks_feed = cx.contacts().iter().any(|contact| contact.is_stalled() && is_in_range(contact.location()));
        if self.covered {
            self.eager_reports = 0;
        }
        if !self.covered || coverage::is_cell_reporter(cx) {
            self.needed_until = now + HOLD_TIME;
        }
        self.supernode
            .take_if(|supernode| supernode.asked_at.is_some_and(|asked_at| cx.is_overdue(asked_at + CONFIRM_TIMEOUT)));
        if now > self.needed_until {
            return self.withdraw(cx, messenger);
        }
        if let Some(supernode) = &mut self.supernode {
            // Until its neighbours have answered, it may yet prove covered or find the supernode among them.
            let is_meeting = now < supernode.since + LINK_TIME
                && linking.is_joining(cx)
                && cx.links().any(|link| link.purpose() == LinkPurpose::Duty);
            let max_hops = if is_meeting || self.covered {
                MAX_ROUTE
            } else if now > supernode.since + SETTLED {
                2
            } else {
                SHORT_ROUTE
            };
            linking.keep_duty_link(cx, &mut supernode.route, max_hops);
        }
    }

    pub(super) fn withdraw(&mut self, cx: &mut Context, messenger: &mut Messenger) {
        if let Some(supernode) = self.last.take().and(self.supernode.as_ref()) {
            messenger.send(cx, supernode.route.clone(), RoutedMessage::Withdraw);
        }
    }

    pub(super) fn report_if_due(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        hops_to_root: Option<u8>,
        is_joining: bool,
    ) {
        let now = cx.now();
        if now > self.needed_until && self.eager_reports == 0 {
            return;
        }
        if hops_to_root >= Some(FAR) {
            // A report with no route would take a detour by the root.
            self.supernode.take_if(|it| !it.route.is_empty() && cx.routes().shorten(&mut it.route).is_none());
        }
        let is_due = self.last.is_none_or(|(at, reported)| now >= at + self.interval(cx, reported));
        let Some(supernode) = &mut self.supernode else {
            return self.search(cx, messenger, hops_to_root, is_joining);
        };
        // Every introduction would take this route too, so a newcomer far from its supernode waits for its first links.
        let awaits_link = is_joining
            && now < supernode.since + LINK_TIME
            && cx.routes().shorten_and_count(&mut supernode.route) > SHORT_ROUTE;
        if awaits_link || !is_due {
            return;
        }
        let has_left_region = !supernode.region.contains(cx.size(), cx.location().ground());
        let ack = now > supernode.confirmed_at + CONFIRM_INTERVAL || has_left_region;
        if ack {
            supernode.asked_at.get_or_insert(now);
        }
        let route = supernode.route.clone();
        let report = self.report(cx, ack, true);
        if !messenger.send(cx, route, RoutedMessage::Report(report)) {
            self.supernode = None;
        }
        self.eager_reports = self.eager_reports.saturating_sub(1);
    }

    /// How long after a report with the course `reported` the next is due.
    fn interval(&self, cx: &Context, reported: Course) -> Duration {
        let own = cx.location();
        let tolerance = TOLERANCE * own.margin().max(0.1 * own.aoi()) * if self.covered { 2.0 } else { 1.0 };
        let max_travel = (MAX_TRAVEL - TRAVEL_PER_LATENCY * cx.latency()).max(1.0) * tolerance;
        let error = |course: Course| own.ground_distance(&course.predict(*own, cx.now()));
        if error(reported) > tolerance || error(reported.halted()) > max_travel {
            MIN_INTERVAL
        } else if self.eager_reports > 0 || self.lacks_feed {
            EAGER_INTERVAL
        } else if cx.own().course().since() == cx.now() {
            REPORT_INTERVAL
        } else {
            MAX_REPORT_INTERVAL
        }
    }

    /// Reports by way of the root. Unless that is near, the report goes to its own region alone, which costs the root less.
    fn search(&mut self, cx: &mut Context, messenger: &mut Messenger, hops_to_root: Option<u8>, is_joining: bool) {
        let Some(hops) = hops_to_root.filter(|_| cx.now() >= self.search_at) else { return };
        let backoff = SEARCH_INTERVAL.mul_f32((1.0 + f32::from(self.searches) / 4.0).min(2.0));
        self.search_at = cx.now() + backoff + cx.lag_allowance();
        self.searches = self.searches.saturating_add(1);
        tracing::debug!(hops_to_root = hops, searches = self.searches, "searching for a supernode");
        let report = self.report(cx, true, hops <= NEAR_ROOT);
        // The larger the world, the more searches avoid the root. The others help where supernodes have crashed unnoticed.
        let every = if is_joining { 4 } else { 2 } * hops.saturating_sub(FAR - 1);
        let avoids_root = hops >= FAR && !self.searches.is_multiple_of(every);
        let message = if avoids_root { RoutedMessage::FindSupernode(report) } else { RoutedMessage::Report(report) };
        messenger.send(cx, Route::new(), message);
    }

    fn report(&mut self, cx: &mut Context, ack: bool, has_short_route: bool) -> PositionReport {
        self.last = Some((cx.now(), *cx.own().course()));
        // Any one neighbour leads to the rest, and the first report nearly always brings one.
        let own = cx.location();
        let is_alone = || !cx.contacts().iter().any(|contact| own.ground_distance(contact.location()) <= own.watch());
        let reach = if !has_short_route || self.covered {
            Reach::Point
        } else if (1..EAGER_REPORTS).contains(&self.eager_reports) && cx.mechanisms().cell_reporters && is_alone() {
            Reach::Beyond
        } else {
            Reach::Watch
        };
        let known = Some(Digest::of(cx, REPORT_DIGEST_BYTES));
        PositionReport { avatar: cx.own().referral(cx.now()), known, reach, ack, confirm: false }
    }
}
