//! When an avatar's course will do in place of its updates: for as long as it keeps to it, and out of sight.

use std::time::Duration;

use crate::{Time, card::Spot, course::Course, drift, pacing::EXIT};

/// How far an avatar may stray from the course that others reckon, in AOIs.
const STRAY: f32 = 0.12;
/// A relay allows this part of that, as the avatar may have used it up.
const RELAYED_STRAY: f32 = 0.33;
/// A card this old is followed by the next however well it still holds. A little under a heartbeat.
const RENEWAL: Duration = Duration::from_millis(2100);
/// The seconds until a walker's next card, and until a peer's next look at its needs.
const NEXT_CARD: f32 = 0.12;
const NEXT_LOOK: f32 = 0.3;
/// The step that an avatar with no course may take at any moment, in leads.
const NEXT_STEP: f32 = 0.5;
/// The AOI, with a little for rounding.
const SIGHT: f32 = 1.005;

/// An avatar as this peer knows it.
#[derive(Clone, Copy)]
pub(crate) struct Track {
    pub(crate) spot: Spot,
    pub(crate) course: Course,
}

impl Track {
    fn stray(&self) -> f32 {
        STRAY * self.spot.aoi
    }
}

/// The time of a judgement, and the seconds that a card takes over a link.
#[derive(Clone, Copy)]
pub(crate) struct Reckoning {
    pub(crate) now: Time,
    pub(crate) latency: f32,
}

impl Reckoning {
    /// By how much `one` and the avatar at the other end of a link stay out of sight for `ahead` seconds.
    fn slack(self, one: &Track, other: &Track, ahead: f32) -> f32 {
        // A course is as late as the card that stated it.
        let doubt = other.spot.lead * if other.course.is_moving() { self.latency } else { NEXT_STEP };
        one.course.closest(&other.course, self.now, ahead) - doubt - SIGHT * one.spot.aoi.max(other.spot.aoi)
    }

    /// Whether a viewer who reckons `told` can do without the subject's newest card. `None` is a viewer far away.
    pub(crate) fn holds(self, told: &Course, subject: &Track, viewer: Option<&Track>, is_relayed: bool) -> bool {
        let stray = subject.stray() * if is_relayed { RELAYED_STRAY } else { 1.0 };
        // Behind a relay, a viewer guesses that an avatar with no course steps on, until a card says otherwise.
        let guess = if told.is_moving() { 0.0 } else { subject.spot.lead * drift::HORIZON };
        let slack = viewer.map_or(f32::INFINITY, |viewer| {
            // Only the subject is told exactly how the viewer approaches it.
            self.slack(subject, viewer, NEXT_CARD) - if is_relayed { viewer.stray() + guess } else { 0.0 }
        });
        // Each of the two may use up half of the slack, so neither's card is off by the time that they come into sight.
        self.now < told.since + RENEWAL && subject.course.distance(told, self.now) < stray.min(slack / 2.0)
    }

    /// Whether the viewer may have a card that is sent now in sight, so that another must follow it.
    pub(crate) fn may_be_seen(self, subject: &Track, viewer: &Track) -> bool {
        let card = subject.course.halted();
        card.closest(&viewer.course, self.now, NEXT_CARD + 2.0 * self.latency) <= EXIT * viewer.spot.aoi
    }

    /// Whether it is time to ask for more than the course of an avatar that is `hops` away. `has_asked` keeps the
    /// answer from flapping.
    pub(crate) fn may_soon_see(self, own: &Track, other: &Track, hops: u8, has_asked: bool) -> bool {
        if !other.course.is_moving() {
            // Its updates cost little while it stands, and it may set off faster than a request would reach it.
            return own.spot.ground_distance(&other.spot) <= own.spot.range(&other.spot);
        }
        // The request goes up and a card comes down, with time to spare.
        let ahead = NEXT_LOOK + 3.0 * self.latency * f32::from(hops);
        self.slack(own, other, ahead) < other.stray() * (1.0 + RELAYED_STRAY + if has_asked { 0.5 } else { 0.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{PeerId, Position, World, card::Card};

    fn stepper(x: f64) -> Track {
        let (world, mut card) = (World::default(), Card::new(PeerId::from_bytes([1; 6])));
        card.place(&world, Position::new(x, 0.0, 0.0), 1.7);
        Track { spot: card.spot(&world), course: card.course(&world, Time::ZERO) }
    }

    #[test]
    fn a_relay_passes_on_the_stop_of_an_avatar_that_the_viewer_would_guess_into_sight() {
        let reckoning = Reckoning { now: Time::ZERO + Duration::from_secs(1), latency: 0.04 };
        let holds = |x, is_relayed| reckoning.holds(&stepper(x).course, &stepper(x), Some(&stepper(0.0)), is_relayed);
        assert_eq!([holds(12.5, true), holds(12.5, false), holds(16.0, true)], [false, true, true]);
    }
}
