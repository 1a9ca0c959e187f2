//! Who owns an object next, when its owner walks off or goes.

use std::time::Duration;

use super::{
    Surroundings,
    keeping::Keeping,
    replica::{Custody, Replica},
    viewpoint::Viewpoint,
};
use crate::{
    PeerId, Time,
    presence::Contact,
    timing::HEARTBEAT,
    wire::{Flag, store::Spot},
};

/// Of those who see an orphan, each waits this long for every nearer one to inherit it.
const TURN: Duration = Duration::from_millis(800);
/// An object that only the store has told of waits this long, for its owner to speak.
const STORED_WAIT: Duration = Duration::from_millis(300);
/// After an arrival, a jump or a break, it takes this long to meet the owners of what is near.
const SETTLING_TIME: Duration = Duration::from_millis(2500);
/// A peer that hears from no link and no loader is probably the one who is cut off, and waits this long.
const CUT_OFF_WAIT: Duration = Duration::from_secs(15);
/// A review that comes this late follows a pause of the event loop.
const PAUSE: Duration = Duration::from_millis(1200);
/// An owner keeps an object at least this long, and beyond its reach for as long as it moves it.
const MIN_TENURE: Duration = Duration::from_millis(500);
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// Whether this peer knows its surroundings well enough to take what seems to have no owner.
#[derive(Default)]
pub(super) struct Succession {
    last: Option<(Time, Spot)>,
    has_had_links: bool,
    /// When a keeper fell silent along with everyone else, if nobody has been heard since.
    cut_off_at: Option<Time>,
    /// After an arrival or a jump, and after a break.
    settled_at: Time,
    recovered_at: Time,
}

impl Succession {
    /// Call at each review. `has_lost_keeper` if one has just fallen silent, with no goodbye.
    pub(super) fn observe(&mut self, cx: &mut Surroundings, has_lost_keeper: bool) {
        let (now, links) = (cx.now, cx.transport.links());
        let spoken = links.iter().filter(|(_, link)| link.has_spoken());
        let heard_at = spoken.map(|(_, link)| link.heard_at()).fold(cx.session.heard_at(), Time::max);
        let is_back = self.cut_off_at.take_if(|since| heard_at > *since).is_some_and(|since| now - since > PAUSE);
        let is_break = is_back || self.last.is_some_and(|(at, _)| now - at >= PAUSE);
        let is_arrival = self.last.is_none_or(|(_, spot)| !cx.view.sees(spot, false));
        if is_break {
            self.recovered_at = now + SETTLING_TIME;
        }
        // The loader names others in its welcome, and the peer dials them at once.
        self.has_had_links |= links.len() > 0;
        if !self.has_had_links && self.last.is_some() {
            self.settled_at = self.settled_at.min(now);
        } else if is_break || is_arrival {
            self.settled_at = now + SETTLING_TIME;
        }
        self.last = Some((now, cx.view.at()));
        if has_lost_keeper && now - heard_at > HEARTBEAT / 2 && self.cut_off_at.is_none() {
            self.cut_off_at = Some(now);
            cx.session.check_path(now);
            cx.transport.links().slots().into_iter().for_each(|slot| cx.transport.probe(now, slot));
        }
    }

    fn is_cut_off(&self, now: Time) -> bool {
        self.cut_off_at.is_some_and(|since| now < since + CUT_OFF_WAIT)
    }

    pub(super) fn is_settled(&self, now: Time) -> bool {
        self.last.is_some() && now >= self.settled_at
    }

    /// Whether it is this peer's turn to inherit an object, if that has no owner.
    pub(super) fn is_heir(&self, cx: &Surroundings, replica: &Replica) -> bool {
        let (&Custody::Nobody(orphaned_at), Some(entered_at)) = (replica.custody(), replica.entered_at()) else {
            return false;
        };
        let since = orphaned_at.max(entered_at);
        let first_turn = if replica.has_had_owner() {
            since.max(self.recovered_at)
        } else {
            since.max(self.settled_at) + STORED_WAIT
        };
        if cx.now < first_turn || self.is_cut_off(cx.now) {
            return false;
        }
        let turns = (cx.now - first_turn).as_millis() as usize / TURN.as_millis() as usize;
        nearer_viewers(cx, replica.content().at).nth(turns).is_none()
    }

    /// Whether a claim to an object that has no owner need not wait: this peer is its heir, or nobody sees it.
    pub(super) fn may_take(&self, cx: &Surroundings, replica: &Replica) -> bool {
        let is_first = || self.is_settled(cx.now) && nearer_viewers(cx, replica.content().at).next().is_none();
        self.is_heir(cx, replica) || is_first()
    }

    /// Passes an own object on if it is out of sight and someone else sees it, and lets it go if it is out of reach.
    pub(super) fn walk_off(cx: &mut Surroundings, keeping: &mut Keeping, replica: &mut Replica) {
        let (at, now) = (replica.content().at, cx.now);
        let Custody::Own(tenure) = replica.custody() else { return };
        if cx.view.sees(at, true) || now < tenure.since + MIN_TENURE || !keeping.has_spare_signatures(now) {
            return;
        }
        let heir = nearer_viewers(cx, at).reduce(|one, other| if other < one { other } else { one }).map(|(_, id)| id);
        if heir.is_some() || (!cx.view.reaches(at) && now >= tenure.edited_at + IDLE_AFTER) {
            keeping.pass_on(cx, replica, heir);
        }
    }
}

/// The contacts who share objects, see `at`, and come before this peer. All go by cards, so that all agree.
fn nearer_viewers(cx: &Surroundings, at: Spot) -> impl Iterator<Item = (f32, PeerId)> {
    let own = (Viewpoint::from(*cx.presence.own().location()).distance(at), cx.own);
    let sees_it = cx.view.sees(at, true);
    let place = move |contact: &Contact| {
        let view = Viewpoint::from(*contact.location());
        let is_fit = contact.card().is(Flag::Wide) && !contact.is_stalled() && view.sees(at, false);
        Some((view.distance(at), contact.id())).filter(|&theirs| is_fit && (!sees_it || theirs < own))
    };
    cx.presence.contacts().iter().filter_map(place)
}
