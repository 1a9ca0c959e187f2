//! A leaf's work: it keeps the avatars that report from its region, and introduces those in range of each other.

use std::time::Duration;

use super::{Duty, Tree};
use crate::{
    PeerId, Time,
    card::{Card, Spot, WATCH},
    geometry::Region,
    methods::cover_plus::{
        messages::{Errand, Leg, Letter, Reach, Report},
        post::Post,
        reporting::LONGEST_GAP,
    },
    node::{KEEP, Node},
    wire::{Age, Lead, Route, Trail},
};

/// Both positions are a little old, so a pair is introduced within this many times its range.
const REACH: f32 = 1.1;
/// A pair is judged by where its courses lead in this time, if it is near enough to keep the contact.
const MEETING_TIME: Duration = Duration::from_millis(400);
/// The smallest region may hold more than MNUA avatars, up to this many.
const MAX_MARKS: usize = 256;
/// The most introductions for one report, and the most neighbours asked on a newcomer's behalf.
const MEETS: usize = 3;
const SEEKS: usize = 3;
/// A reporter that knows this many of those in its range will hear of the rest from them, so it meets only one more.
const WELL_CONNECTED: usize = 12;
/// A mark is dropped if its avatar misses a report by this much.
const LATENESS: Duration = Duration::from_millis(1200);

/// An avatar that reports from a leaf's region.
pub(super) struct Mark {
    pub(super) card: Card,
    pub(super) spot: Spot,
    made_at: Time,
    heard_at: Time,
    pub(super) route: Route,
}

impl Mark {
    fn lead(&self, now: Time) -> Lead {
        Lead { card: self.card.clone(), age: Age::new(now - self.made_at), route: self.route.clone() }
    }

    fn spot_at(&self, node: &Node, at: Time) -> Spot {
        self.card.spot_after(&node.world, at - self.made_at)
    }

    pub(super) fn is_current(&self, now: Time) -> bool {
        now < self.heard_at + LONGEST_GAP + LATENESS
    }
}

impl Report {
    fn radius(&self, node: &Node, spot: &Spot) -> f32 {
        REACH * spot.watch() + if self.reach == Reach::Beyond { node.world.aoi as f32 * WATCH } else { 0.0 }
    }

    pub(super) fn reaches(&self, node: &Node, region: Region) -> bool {
        let spot = self.avatar.card.spot_after(&node.world, self.avatar.age.duration());
        let radius = if self.reach == Reach::Point { 0.001 } else { self.radius(node, &spot) };
        region.touches(node.size(), spot.ground(), radius)
    }
}

impl Tree {
    pub(super) fn serve(&mut self, node: &mut Node, post: &mut Post, trail: &Trail, region: Region, report: &Report) {
        let Some(Duty::Leaf(marks)) = self.roles.get_mut(&region).map(|role| &mut role.duty) else { return };
        if report.confirm && !trail.back.is_empty() {
            post.send(node, trail.back.clone(), Letter::Serving { region, primary: false });
        }
        let (now, Lead { card, age, route }) = (node.now, &report.avatar);
        let Some(route) = node.join(&trail.back, route) else { return };
        let earlier = marks.iter().position(|mark| mark.card.id == card.id);
        if earlier
            .is_some_and(|index| marks[index].card.version > card.version && now < marks[index].heard_at + LATENESS)
        {
            return;
        }
        earlier.map(|index| marks.swap_remove(index));
        let spot = card.spot_after(&node.world, age.duration());
        let mark = Mark { card: card.clone(), spot, made_at: now - age.duration(), heard_at: now, route };
        introduce(node, post, marks, &mark, report);
        if region.contains(node.size(), spot.ground()) && marks.len() < MAX_MARKS {
            if report.ack || earlier.is_none() {
                post.send(node, mark.route.clone(), Letter::Serving { region, primary: true });
            }
            marks.push(mark);
        }
    }

    pub(in super::super) fn withdraw(&mut self, id: PeerId) {
        for role in self.roles.values_mut() {
            if let Duty::Leaf(marks) = &mut role.duty {
                marks.retain(|mark| mark.card.id != id);
            }
        }
    }

    /// Turns a leaf into four, all served here until they are handed over. False if it is as small as regions get.
    pub(super) fn split(&mut self, node: &Node, region: Region) -> bool {
        let is_divisible =
            region.side(node.size()) >= 2.0 * WATCH * node.world.aoi as f32 && region.depth() < Region::MAX_DEPTH;
        let has_room = self.roles.len() + 4 <= super::MAX_ROLES;
        let Some(role) = self.roles.get_mut(&region).filter(|_| is_divisible && has_room) else { return false };
        role.since = node.now;
        let Duty::Leaf(mut marks) = std::mem::replace(&mut role.duty, Duty::Split(Box::default())) else { return true };
        for child in region.children() {
            let inside = marks.extract_if(.., |mark| child.contains(node.size(), mark.spot.ground())).collect();
            self.take_on(node.now, child);
            self.roles.entry(child).and_modify(|role| role.duty = Duty::Leaf(inside));
        }
        true
    }

    /// Registers the marks of a leaf that is no longer served here with its successor, or else through the tree.
    pub(super) fn pass_marks(&mut self, node: &mut Node, post: &mut Post, scope: Region, marks: &[Mark], to: &Route) {
        for mark in marks {
            let report =
                Report { avatar: mark.lead(node.now), known: None, reach: Reach::Point, ack: false, confirm: false };
            post.send(node, to.clone(), Letter::Errand { scope, leg: Leg::Across, errand: Errand::Report(report) });
        }
    }
}

fn introduce(node: &mut Node, post: &mut Post, marks: &[Mark], reporter: &Mark, report: &Report) {
    let (now, Some(known)) = (node.now, &report.known) else { return };
    let radius = report.radius(node, &reporter.spot);
    let distance = |mark: &Mark| {
        let apart = |at: Time| reporter.spot_at(node, at).ground_distance(&mark.spot_at(node, at));
        let (present, soon) = (apart(now), apart(now + MEETING_TIME));
        if present <= KEEP * reporter.spot.range(&mark.spot) { soon } else { present }
    };
    let mut near: Vec<_> = marks.iter().map(|mark| (distance(mark), mark)).collect();
    near.retain(|(distance, mark)| *distance <= radius.max(REACH * mark.spot.watch()));
    near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let in_range = near.iter().filter(|(distance, mark)| *distance <= REACH * reporter.spot.range(&mark.spot));
    let (friends, strangers): (Vec<_>, Vec<_>) =
        in_range.map(|&(_, mark)| mark).partition(|mark| known.has(mark.card.id));
    let strangers = &strangers[..strangers.len().min(if friends.len() < WELL_CONNECTED { MEETS } else { 1 })];
    let mutual = report.reach != Reach::Point;
    for stranger in strangers.iter().filter(|_| mutual) {
        post.send(node, stranger.route.clone(), Letter::Meet { leads: vec![reporter.lead(now)], mutual: true });
    }
    if !strangers.is_empty() {
        let leads = strangers.iter().map(|stranger| stranger.lead(now)).collect();
        post.send(node, reporter.route.clone(), Letter::Meet { leads, mutual });
    }
    if report.reach == Reach::Beyond {
        for (_, mark) in near.iter().filter(|(_, mark)| !known.has(mark.card.id)).take(SEEKS) {
            post.send(node, mark.route.clone(), Letter::Seek(reporter.lead(now)));
        }
    }
}
