//! The peer's own avatar: what the application set, and when that is published.

use std::time::Duration;

use glam::Vec2;

use crate::{Position, Time, card::Flag, node::Node, wire::Need};

/// At most 20 moves a second are sent.
const MOVE_GAP: Duration = Duration::from_millis(50);
/// An avatar that stands still makes a new card this often. A little longer than the slowest movers' period.
const HEARTBEAT: Duration = Duration::from_millis(2200);
/// About how long it takes for a pair that has come into range to get each other's updates, in seconds.
const MEETING_TIME: f32 = 1.0;
/// The lead in AOIs before the first move, whose speed is unknown, and after long standing.
const FIRST_LEAD: f32 = 0.4;
const LEAST_LEAD: f32 = 0.1;
/// The lead falls to about a third in this many seconds, as avatars that have stopped often start again.
const LEAD_MEMORY: f32 = 3.0;
/// An avatar that moves less often goes by leaps, which no course describes.
const LONGEST_STRIDE: Duration = Duration::from_millis(220);
/// With one that moves this often, other work can wait for the next move.
const QUICK_STRIDE: Duration = Duration::from_millis(120);
/// How much the strides before the last count towards the speed.
const GAIT_MEMORY: f32 = 0.6;

pub(super) struct OwnAvatar {
    pub(super) position: Position,
    pub(super) aoi: f64,
    pub(super) pose: Vec<u8>,
    /// Something has changed since the last card.
    pub(super) changed: bool,
    /// The avatar has moved, and has stood still ever since joining if not.
    has_moved: bool,
    lead: f32,
    moved_at: Time,
    /// The time between its last two moves.
    stride: Duration,
    /// The length and the seconds of its recent strides, smoothed, as timers are not exact.
    gait: Vec2,
}

impl OwnAvatar {
    pub(super) fn new(position: Position, aoi: f64) -> Self {
        Self {
            position,
            aoi,
            pose: Vec::new(),
            changed: true,
            has_moved: false,
            lead: 0.0,
            moved_at: Time::ZERO,
            stride: HEARTBEAT,
            gait: Vec2::ZERO,
        }
    }

    pub(super) fn due(&self, node: &Node) -> Time {
        let is_relayed = || node.subscribers.iter().any(|each| each.need == Need::Relay);
        match self.changed {
            true => self.moved_at + MOVE_GAP,
            // The published methods send updates on moves alone.
            false if node.is_published() => Time::NEVER,
            // Others reckon or guess that it walks on, until they hear otherwise.
            false if !node.card.is(Flag::Still) && (node.course.is_moving() || is_relayed()) => {
                node.course.since + HEARTBEAT.min(2 * self.stride + MOVE_GAP)
            }
            false => node.course.since + HEARTBEAT,
        }
    }

    /// The time between its moves, if it made a card for one just now and will soon make the next.
    pub(super) fn quick_stride(&self, now: Time) -> Option<Duration> {
        Some(self.stride).filter(|&stride| self.moved_at == now && stride <= QUICK_STRIDE)
    }

    /// Makes the node's next card. True if the avatar jumped or widened its AOI.
    pub(super) fn make_card(&mut self, node: &mut Node) -> bool {
        let (before, is_first) = (node.spot, node.card.version == 0);
        let (aoi, step) = (self.aoi as f32, self.position.distance(node.card.position(&node.world)) as f32);
        let is_jump = is_first || step > aoi.min(before.aoi);
        self.has_moved |= !is_first && step > 0.001;
        let speed = step / (node.now - self.moved_at).max(MOVE_GAP).as_secs_f32();
        let needed = if is_jump { 0.0 } else { step.max(speed * MEETING_TIME) };
        let remembered = self.lead * (-(node.now - node.course.since).as_secs_f32() / LEAD_MEMORY).exp();
        let least = aoi.min(node.world.aoi as f32) * if self.has_moved { LEAST_LEAD } else { FIRST_LEAD };
        self.lead = needed.max(remembered).max(least).min(2.0 * node.world.aoi as f32);
        if std::mem::take(&mut self.changed) {
            (self.stride, self.moved_at) = (node.now - self.moved_at, node.now);
        }
        node.card.set(Flag::Still, step <= 0.001);

        let profile = node.mail.profile_version(&node.identity);
        node.card.version = node.card.version.saturating_add(1);
        node.card.place(&node.world, self.position, self.lead);
        node.card.set_extras(&node.world, self.aoi, profile, &self.pose);
        if !node.settings.mechanisms.watch_margin {
            node.card.drop_margin();
        }
        if !is_jump && step > 0.001 && self.stride <= LONGEST_STRIDE && !node.is_published() {
            let way = before.offset(&node.card.spot(&node.world));
            self.gait = self.gait * GAIT_MEMORY + Vec2::new(way.length(), self.stride.max(MOVE_GAP).as_secs_f32());
            node.card.set_velocity(&node.world, way.normalize_or_zero() * self.gait.x / self.gait.y);
        } else {
            self.gait = Vec2::ZERO;
        }
        (node.spot, node.course) = (node.card.spot(&node.world), node.card.course(&node.world, node.now));
        is_jump || aoi > before.aoi || step > before.margin().max(0.4 * aoi)
    }
}
