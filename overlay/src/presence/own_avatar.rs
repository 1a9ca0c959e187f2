//! The peer's own avatar: what the application has set, and the cards that are made from it.

use std::time::Duration;

use glam::Vec2;

use super::{dead_reckoning::Track, policy::UpdatePolicy};
use crate::{
    MoveError, MoveTime, PeerId, Position, Settings, Time, World,
    geometry::{Course, Location},
    timing::{HEARTBEAT, MIN_MOVE_GAP},
    transport::OwnCard,
    wire::{Age, Card, Flag, Referral, Route},
};

/// Positions travel in millimetres, so a shorter step is none.
const MIN_STEP: f32 = 0.001;
/// The speed that is assumed, in AOIs a second, before the first move and after long standing.
const INITIAL_SPEED: f32 = 0.4;
const MIN_SPEED: f32 = 0.1;
const MAX_SPEED: f32 = 2.0;
/// The top speed decays to about a third in this many seconds, as avatars that have stopped often start again.
const SPEED_MEMORY: f32 = 3.0;
/// An avatar that moves less often than this goes by leaps, which no velocity describes.
const MAX_WALKING_PERIOD: Duration = Duration::from_millis(220);
/// With one that moves this often, other work can wait for the next move.
const QUICK_PERIOD: Duration = Duration::from_millis(120);
/// With one that moves this seldom, a relay's delay hardly shows.
const SLOW_PERIOD: Duration = Duration::from_secs(1);
/// How much the steps before the last count towards the velocity.
const STEP_MEMORY: f32 = 0.6;

pub(crate) struct OwnAvatar {
    /// `None` until the application or the world chooses.
    position: Option<Position>,
    aoi: Option<f64>,
    pose: Vec<u8>,
    has_margin: bool,
    moves: u64,
    /// When the application last set the position, which may be well before a card is due.
    set_at: Time,
    /// The same for the card's position, if that is a step of a walk.
    step_time: Option<MoveTime>,
    /// Since the last card, the application has made a move, or has changed the AOI or the state.
    moved: bool,
    restated: bool,
    has_ever_moved: bool,
    top_speed: f32,
    moved_at: Time,
    /// The time between its last two moves.
    period: Duration,
    /// The length and the seconds of its recent steps, smoothed because timers are not exact.
    recent_steps: Vec2,
    card: Card,
    track: Track,
}

impl OwnAvatar {
    pub(super) fn new(id: PeerId, settings: &Settings) -> Self {
        Self {
            position: settings.position,
            aoi: settings.aoi,
            pose: Vec::new(),
            has_margin: settings.mechanisms.watch_margin,
            moves: 0,
            set_at: Time::ZERO,
            step_time: None,
            moved: true,
            restated: false,
            has_ever_moved: false,
            top_speed: 0.0,
            moved_at: Time::ZERO,
            period: HEARTBEAT,
            recent_steps: Vec2::ZERO,
            card: Card::new(id),
            track: Track::default(),
        }
    }

    pub(crate) fn id(&self) -> PeerId {
        self.card.id()
    }

    /// As the application last set it, which may be newer than the card.
    pub(crate) fn position(&self) -> Position {
        self.position.unwrap_or_default()
    }

    pub(crate) fn aoi(&self) -> f64 {
        self.aoi.unwrap_or_default()
    }

    /// The position and AOI, where the application or the world has chosen them.
    pub(crate) fn choices(&self) -> (Option<Position>, Option<f64>) {
        (self.position, self.aoi)
    }

    /// How many moves the application has made.
    pub(crate) fn moves(&self) -> u64 {
        self.moves
    }

    /// Whether the next card brings news, and is not just a heartbeat.
    pub(crate) fn has_changed(&self) -> bool {
        self.moved || self.restated
    }

    pub(crate) fn card(&self) -> &Card {
        &self.card
    }

    pub(crate) fn dated_card(&self) -> OwnCard<'_> {
        OwnCard { card: &self.card, made_at: self.track.course.since(), moved_at: self.step_time }
    }

    /// As in the card.
    pub(crate) fn location(&self) -> &Location {
        &self.track.location
    }

    pub(crate) fn course(&self) -> &Course {
        &self.track.course
    }

    pub(crate) fn referral(&self, now: Time) -> Referral {
        Referral { card: self.card.clone(), age: Age::new(now - self.course().since()), route: Route::new() }
    }

    /// The time between its moves, if it made a card for one just now and will soon make the next.
    pub(crate) fn quick_period(&self, now: Time) -> Option<Duration> {
        Some(self.period).filter(|&period| self.moved_at == now && period <= QUICK_PERIOD)
    }

    /// Whether it is on the move, in steps that are far apart in time.
    pub(crate) fn is_slow(&self, now: Time) -> bool {
        self.has_ever_moved && self.period >= SLOW_PERIOD && now < self.moved_at + 2 * self.period.min(HEARTBEAT)
    }

    pub(super) fn track(&self) -> &Track {
        &self.track
    }

    pub(super) fn enter(&mut self, world: &World, spawn: Position) -> Result<(), MoveError> {
        world.check_position(*self.position.get_or_insert(spawn))?;
        world.check_aoi(*self.aoi.get_or_insert(world.aoi))
    }

    /// True if that changes anything, or `always`.
    pub(super) fn move_to(&mut self, now: Time, position: Position, pose: &[u8], always: bool) -> bool {
        let is_news = always || position != self.position() || pose != self.pose;
        (self.position, self.moves) = (Some(position), self.moves + 1);
        if is_news {
            self.set_at = now;
        }
        pose.clone_into(&mut self.pose);
        self.moved |= is_news;
        is_news
    }

    /// True if that changes anything.
    pub(super) fn set_aoi(&mut self, aoi: f64) -> bool {
        let is_news = self.aoi.replace(aoi) != Some(aoi);
        self.restated |= is_news;
        is_news
    }

    pub(super) fn set_profile(&mut self, version: u32) {
        self.restated |= version != self.card.profile();
    }

    pub(super) fn set_flag(&mut self, flag: Flag, on: bool) {
        self.card.set(flag, on);
    }

    pub(super) fn restate_flag(&mut self, flag: Flag, on: bool) {
        self.set_flag(flag, on);
        self.restated = true;
    }

    /// When the next card is due.
    pub(super) fn due(&self, policy: UpdatePolicy, is_relayed: impl FnOnce() -> bool) -> Time {
        let course = self.course();
        // Others predict that it walks on, so it must say when it has stopped.
        let stop_at = || course.since() + HEARTBEAT.min(2 * self.period + MIN_MOVE_GAP);
        if self.moved {
            self.moved_at + MIN_MOVE_GAP
        } else if course.is_moving() {
            // Other changes wait for the next step, as a card between two steps would read as a stop.
            stop_at()
        } else if self.restated {
            course.since() + MIN_MOVE_GAP
        } else if !policy.has_dead_reckoning {
            Time::NEVER
        } else if !self.card.is(Flag::Still) && is_relayed() {
            stop_at()
        } else {
            course.since() + HEARTBEAT
        }
    }

    /// Makes the next card, whose margin covers `lead_time` seconds of travel. True if the avatar jumped or widened its AOI.
    pub(super) fn make_card(
        &mut self,
        now: Time,
        world: &World,
        policy: UpdatePolicy,
        profile: u32,
        lead_time: f32,
    ) -> bool {
        let (before, is_first) = (self.track.location, self.card.version() == 0);
        let (aoi, step) = (self.aoi() as f32, self.position().distance(self.card.position(world)) as f32);
        let is_jump = is_first || step > aoi.min(before.aoi());
        self.has_ever_moved |= !is_first && step > MIN_STEP;
        self.update_top_speed(now, world, if is_jump { 0.0 } else { step });
        self.restated = false;
        if std::mem::take(&mut self.moved) {
            (self.period, self.moved_at) = (now - self.moved_at, now);
        }

        self.card.advance(world, self.position(), (self.top_speed * lead_time).min(MAX_SPEED * world.aoi as f32));
        self.card.set_extras(world, self.aoi(), profile, &self.pose);
        self.card.set(Flag::Still, step <= MIN_STEP);
        self.card.set(Flag::NoMargin, !self.has_margin);
        let location = self.card.location(world);
        if policy.has_dead_reckoning && !is_jump && step > MIN_STEP && self.period <= MAX_WALKING_PERIOD {
            let (way, seconds) = (before.offset(&location), self.period.max(MIN_MOVE_GAP).as_secs_f32());
            self.recent_steps = self.recent_steps * STEP_MEMORY + Vec2::new(way.length(), seconds);
            self.card.set_velocity(world, way.normalize_or_zero() * self.recent_steps.x / self.recent_steps.y);
            self.step_time = Some(MoveTime::new(self.set_at));
        } else {
            (self.recent_steps, self.step_time) = (Vec2::ZERO, None);
        }
        self.track = Track { location, course: self.card.course(world, now) };
        let has_widened = aoi > before.aoi() || (location.is_widened() && !before.is_widened());
        is_jump || has_widened || step > before.margin().max(0.4 * aoi)
    }

    fn update_top_speed(&mut self, now: Time, world: &World, step: f32) {
        // An avatar that moves less than once a second can still take a whole step within the next one.
        let speed = step.max(step / (now - self.moved_at).max(MIN_MOVE_GAP).as_secs_f32());
        let remembered = self.top_speed * (-(now - self.course().since()).as_secs_f32() / SPEED_MEMORY).exp();
        let aoi = (self.aoi() as f32).min(world.aoi as f32);
        let least = aoi * if self.has_ever_moved { MIN_SPEED } else { INITIAL_SPEED };
        self.top_speed = speed.max(remembered).max(least).min(MAX_SPEED * world.aoi as f32);
    }
}
