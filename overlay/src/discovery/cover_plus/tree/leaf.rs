//! A leaf's work: it registers the avatars that report from its region, and introduces those in range of each other.

use std::time::Duration;

use super::{RoleKind, Tree};
use crate::{
    PeerId, Time,
    discovery::{
        context::Context,
        cover_plus::{
            messages::{Direction, PositionReport, Reach, RoutedMessage, TreeRequest},
            messenger::Messenger,
        },
    },
    geometry::{KEEP, Location, Region, WATCH},
    timing::REGISTRATION_LIFETIME,
    util::nearest_first,
    wire::{Age, Card, Referral, ReturnPath, Route},
};

/// Both positions are a little old, so a pair is introduced within this many times its range.
const RANGE_MARGIN: f32 = 1.1;
/// For a pair that is near enough to stay contacts, the distance is predicted this far ahead.
const MEETING_TIME: Duration = Duration::from_millis(400);
/// The smallest region may hold more than MNUA avatars, up to this many.
const MAX_REGISTRATIONS: usize = 256;
/// The most introductions for one report, and the most neighbours asked on a newcomer's behalf.
const MAX_INTRODUCTIONS: usize = 3;
const MAX_ASKED: usize = 3;
/// A reporter that knows this many avatars in its range gets only one introduction, as they will introduce the rest.
const WELL_CONNECTED: usize = 12;
/// A report with an older card than the last is ignored for this long, as reports can overtake each other.
const REORDERING: Duration = Duration::from_millis(1200);

/// An avatar that reports from a leaf's region.
pub(super) struct Registration {
    card: Card,
    location: Location,
    made_at: Time,
    heard_at: Time,
    route: Route,
}

impl Registration {
    pub(super) fn card(&self) -> &Card {
        &self.card
    }

    pub(super) fn location(&self) -> &Location {
        &self.location
    }

    pub(super) fn route(&self) -> &Route {
        &self.route
    }

    fn referral(&self, now: Time) -> Referral {
        Referral { card: self.card.clone(), age: Age::new(now - self.made_at), route: self.route.clone() }
    }

    fn location_at(&self, cx: &Context, at: Time) -> Location {
        self.card.location_after(cx.world(), at - self.made_at)
    }

    pub(super) fn is_current(&self, now: Time) -> bool {
        now < self.heard_at + REGISTRATION_LIFETIME
    }
}

impl PositionReport {
    fn radius(&self, cx: &Context, location: &Location) -> f32 {
        RANGE_MARGIN * location.watch() + if self.reach == Reach::Beyond { cx.world().aoi as f32 * WATCH } else { 0.0 }
    }

    pub(super) fn reaches(&self, cx: &Context, region: Region) -> bool {
        let location = self.avatar.card.location_after(cx.world(), self.avatar.age.duration());
        let radius = if self.reach == Reach::Point { 0.001 } else { self.radius(cx, &location) };
        region.touches(cx.size(), location.ground(), radius)
    }
}

impl Tree {
    pub(super) fn serve(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        back: &ReturnPath,
        region: Region,
        report: &PositionReport,
    ) {
        let Some(RoleKind::Leaf(registrations)) = self.roles.get_mut(&region).map(|role| &mut role.kind) else {
            return;
        };
        if report.confirm && !back.route.is_empty() {
            messenger.send(cx, back.route.clone(), RoutedMessage::Serving { region, primary: false });
        }
        let (now, Referral { card, age, route }) = (cx.now(), &report.avatar);
        let Some(route) = cx.routes().join(&back.route, route) else { return };
        let earlier = registrations.iter().position(|entry| entry.card.id() == card.id());
        if earlier.is_some_and(|index| {
            registrations[index].card.version() > card.version() && now < registrations[index].heard_at + REORDERING
        }) {
            return;
        }
        earlier.map(|index| registrations.swap_remove(index));
        let location = card.location_after(cx.world(), age.duration());
        let entry = Registration { card: card.clone(), location, made_at: now - age.duration(), heard_at: now, route };
        introduce(cx, messenger, registrations, &entry, report);
        if region.contains(cx.size(), location.ground()) && registrations.len() < MAX_REGISTRATIONS {
            if report.ack || earlier.is_none() {
                messenger.send(cx, entry.route.clone(), RoutedMessage::Serving { region, primary: true });
            }
            registrations.push(entry);
        }
    }

    pub(crate) fn withdraw(&mut self, id: PeerId) {
        for (_, role) in self.roles.iter_mut() {
            if let RoleKind::Leaf(registrations) = &mut role.kind {
                registrations.retain(|entry| entry.card.id() != id);
            }
        }
    }

    /// Turns a leaf into four, all served here until they are handed over. False if it is as small as regions get.
    pub(super) fn split(&mut self, cx: &Context, region: Region) -> bool {
        let is_divisible =
            region.side(cx.size()) >= 2.0 * WATCH * cx.world().aoi as f32 && region.depth() < Region::MAX_DEPTH;
        let has_room = self.roles.len() + 4 <= super::MAX_ROLES;
        let Some(role) = self.roles.get_mut(&region).filter(|_| is_divisible && has_room) else { return false };
        role.since = cx.now();
        let RoleKind::Leaf(mut registrations) = std::mem::replace(&mut role.kind, RoleKind::Split(Box::default()))
        else {
            return true;
        };
        for child in region.children() {
            let inside =
                registrations.extract_if(.., |entry| child.contains(cx.size(), entry.location.ground())).collect();
            self.take_on(cx.now(), child);
            if let Some(role) = self.roles.get_mut(&child) {
                role.kind = RoleKind::Leaf(inside);
            }
        }
        true
    }

    /// Sends a former leaf's registrations to its successor `to`, or through the tree if that route is empty.
    pub(super) fn pass_registrations(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        scope: Region,
        registrations: &[Registration],
        to: &Route,
    ) {
        for entry in registrations {
            let report = PositionReport {
                avatar: entry.referral(cx.now()),
                known: None,
                reach: Reach::Point,
                ack: false,
                confirm: false,
            };
            messenger.send(
                cx,
                to.clone(),
                RoutedMessage::Tree { scope, direction: Direction::Across, request: TreeRequest::Report(report) },
            );
        }
    }
}

fn introduce(
    cx: &mut Context,
    messenger: &mut Messenger,
    registrations: &[Registration],
    reporter: &Registration,
    report: &PositionReport,
) {
    let (now, Some(known)) = (cx.now(), &report.known) else { return };
    let radius = report.radius(cx, &reporter.location);
    let distance = |entry: &Registration| {
        let apart = |at: Time| reporter.location_at(cx, at).ground_distance(&entry.location_at(cx, at));
        let (present, soon) = (apart(now), apart(now + MEETING_TIME));
        if present <= KEEP * reporter.location.range(&entry.location) { soon } else { present }
    };
    let mut near: Vec<_> = registrations.iter().map(|entry| (distance(entry), entry)).collect();
    near.retain(|(distance, entry)| *distance <= radius.max(RANGE_MARGIN * entry.location.watch()));
    let near = nearest_first(near);

    let in_range =
        near.iter().filter(|(distance, entry)| *distance <= RANGE_MARGIN * reporter.location.range(&entry.location));
    let (acquainted, strangers): (Vec<_>, Vec<_>) =
        in_range.map(|&(_, entry)| entry).partition(|entry| known.has(entry.card.id()));
    let strangers =
        &strangers[..strangers.len().min(if acquainted.len() < WELL_CONNECTED { MAX_INTRODUCTIONS } else { 1 })];
    let mutual = report.reach != Reach::Point;
    for stranger in strangers.iter().filter(|_| mutual) {
        messenger.send(
            cx,
            stranger.route.clone(),
            RoutedMessage::Introduce { referrals: vec![reporter.referral(now)], mutual: true },
        );
    }
    if !strangers.is_empty() {
        let referrals = strangers.iter().map(|stranger| stranger.referral(now)).collect();
        messenger.send(cx, reporter.route.clone(), RoutedMessage::Introduce { referrals, mutual });
    }
    if report.reach == Reach::Beyond {
        for (_, entry) in near.iter().filter(|(_, entry)| !known.has(entry.card.id())).take(MAX_ASKED) {
            messenger.send(cx, entry.route.clone(), RoutedMessage::Newcomer(reporter.referral(now)));
        }
    }
}
