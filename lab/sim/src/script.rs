//! What each avatar does and when. The simulator, the swarm and the bots all follow these scripts.

use std::{collections::VecDeque, time::Duration};

use nearmesh_overlay::{Position, Time};

use crate::workload::Walk;

/// The most avatars that a command or a movement file may ask for.
pub const MAX_AVATARS: usize = 1_000_000;

/// Where an avatar is from some instant on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Waypoint {
    /// When it gets there.
    pub at: Time,
    /// The place.
    pub position: Position,
    /// The radius of its AOI from then on, if that changes.
    pub aoi: Option<f64>,
}

/// One avatar's life: it joins, moves and may quit.
#[derive(Debug, Clone)]
pub struct Script {
    /// Its id in traces.
    pub name: String,
    /// When and where it joins.
    pub join: Waypoint,
    /// When it quits, after its last move. [`Time::NEVER`] if it stays.
    pub quit: Time,
    pub(crate) moves: Moves,
}

#[derive(Debug, Clone)]
pub(crate) enum Moves {
    Listed(VecDeque<Waypoint>),
    Generated(Box<Walk>),
}

impl Script {
    /// An avatar that joins and then stands still for ever.
    pub fn new(name: impl ToString, at: Time, position: Position) -> Self {
        let join = Waypoint { at, position, aoi: None };
        Self { name: name.to_string(), join, quit: Time::NEVER, moves: Moves::Listed(VecDeque::new()) }
    }

    /// Joins with this AOI instead of the world's.
    pub fn with_aoi(mut self, aoi: f64) -> Self {
        self.join.aoi = Some(aoi);
        self
    }

    /// Replaces its moves with these, which are in order of time.
    pub fn with_moves(self, moves: impl IntoIterator<Item = (Time, Position)>) -> Self {
        self.with_waypoints(moves.into_iter().map(|(at, position)| Waypoint { at, position, aoi: None }))
    }

    /// As [`Self::with_moves`], for moves that may change the AOI.
    pub fn with_waypoints(mut self, moves: impl IntoIterator<Item = Waypoint>) -> Self {
        self.moves = Moves::Listed(moves.into_iter().collect());
        self
    }

    /// Quits at that time.
    pub fn with_quit(mut self, at: Time) -> Self {
        self.quit = at;
        self
    }

    /// Takes its next move.
    pub fn next_move(&mut self) -> Option<Waypoint> {
        match &mut self.moves {
            Moves::Listed(waypoints) => waypoints.pop_front(),
            Moves::Generated(walk) => walk.next_move(),
        }
    }

    /// The script of a newcomer that takes over from this avatar, which is at `place`.
    pub(crate) fn successor(&self, name: usize, now: Time, place: Waypoint) -> Self {
        let mut moves = self.moves.clone();
        let position = match &mut moves {
            Moves::Listed(_) => place.position,
            Moves::Generated(walk) => walk.restart_anywhere(),
        };
        Self { name: name.to_string(), join: Waypoint { at: now, position, ..place }, quit: self.quit, moves }
    }

    /// Every radius that its AOI takes, where `usual` is the world's.
    fn aois(&self, usual: f64) -> impl Iterator<Item = f64> {
        let listed = if let Moves::Listed(waypoints) = &self.moves { Some(waypoints) } else { None };
        let changes = listed.into_iter().flatten().filter_map(|waypoint| waypoint.aoi);
        std::iter::once(self.join.aoi.unwrap_or(usual)).chain(changes)
    }
}

/// The scripts of a whole run.
#[derive(Debug, Clone)]
pub struct Plan {
    /// One for each avatar.
    pub scripts: Vec<Script>,
    /// When a generated workload starts to move: every join comes before, and a swarm waits there until its peers have
    /// settled. `None` where joins and moves are mixed, as in a recording.
    pub start: Option<Time>,
    /// The length of one row of the summary's `iterations`.
    pub period: Duration,
    /// When the run ends. [`Time::NEVER`] if it is endless.
    pub end: Time,
}

impl Plan {
    /// Runs these scripts until `end`, in iterations of one second.
    pub fn new(scripts: Vec<Script>, end: Time) -> Self {
        Self { scripts, start: None, period: Duration::from_secs(1), end }
    }

    /// When the first avatar moves, which is when the figures start to count.
    pub fn first_move(&self) -> Option<Time> {
        let first = |script: &Script| match &script.moves {
            Moves::Listed(waypoints) => waypoints.front().map(|waypoint| waypoint.at),
            Moves::Generated(walk) => Some(walk.next_at()),
        };
        self.scripts.iter().filter_map(first).min()
    }

    pub(crate) fn smallest_aoi(&self, usual: f64) -> f64 {
        self.scripts.iter().flat_map(|script| script.aois(usual)).fold(f64::INFINITY, f64::min)
    }
}

/// The instant this many seconds after the start of a run.
pub fn seconds(seconds: f64) -> Time {
    Time::from_micros((seconds * 1e6).round() as u64)
}
