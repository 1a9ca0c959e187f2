//! Whose turn it is to send a parcel.

use std::{
    collections::VecDeque,
    mem::{Discriminant, discriminant},
    time::Duration,
};

use rustc_hash::FxHashMap;

use crate::{PeerId, Time};

/// How soon turns that had to wait come round again. It doubles while nothing at all can be sent.
const RETRY: Duration = Duration::from_millis(20);
const MAX_RETRY_DOUBLINGS: u32 = 3;
/// A request or reply that cannot leave in this time is dropped. Whoever needs it asks again.
const PATIENCE: Duration = Duration::from_secs(10);
/// Beyond this many turns, other peers' requests are refused.
const MAX_TURNS: usize = 16_384;

/// Something to send to one avatar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Job {
    Ack,
    Reset { token: u64 },
    Fetch { asked: u32 },
    Stream,
    Datagram,
    Profile { asked: u32 },
}

impl Job {
    fn lane(self) -> usize {
        match self {
            Self::Ack | Self::Reset { .. } | Self::Fetch { .. } => CONTROL,
            Self::Stream | Self::Datagram => MESSAGES,
            Self::Profile { .. } => PROFILES,
        }
    }
}

const CONTROL: usize = 0;
const MESSAGES: usize = 1;
const PROFILES: usize = 2;

#[derive(Debug, Clone, Copy)]
pub(super) struct Turn {
    pub(super) peer: PeerId,
    pub(super) job: Job,
    since: Time,
}

type Key = (PeerId, Discriminant<Job>);

/// Small control parcels go first. Messages and profiles alternate, and within each, avatars take turns.
#[derive(Default)]
pub(super) struct Turns {
    turns: FxHashMap<Key, Turn>,
    lanes: [VecDeque<Key>; 3],
    /// The lane of the turn that `next` gave last.
    current_lane: usize,
    profiles_first: bool,
    waiting: Vec<Key>,
    retry_at: Time,
    retry_doublings: u32,
}

impl Turns {
    /// A job of the same kind for the same avatar is replaced and keeps its place. False if there is no room.
    pub(super) fn add(&mut self, now: Time, peer: PeerId, job: Job) -> bool {
        let key = (peer, discriminant(&job));
        if self.turns.len() >= MAX_TURNS && job.lane() != MESSAGES && !self.turns.contains_key(&key) {
            return false;
        }
        if self.turns.insert(key, Turn { peer, job, since: now }).is_none() {
            self.lanes[job.lane()].push_back(key);
        }
        true
    }

    pub(super) fn next(&mut self, now: Time) -> Option<Turn> {
        self.handle_timeout(now);
        let order = if self.profiles_first { [CONTROL, PROFILES, MESSAGES] } else { [CONTROL, MESSAGES, PROFILES] };
        self.current_lane = order.into_iter().find(|&lane| !self.lanes[lane].is_empty())?;
        self.turns.remove(&self.lanes[self.current_lane].pop_front()?)
    }

    /// The turn that `next` gave was used.
    pub(super) fn note_served(&mut self) {
        self.retry_doublings = 0;
        if self.current_lane != CONTROL {
            self.profiles_first = self.current_lane == MESSAGES;
        }
    }

    /// The turn that `next` gave has to wait. Messages have deadlines of their own.
    pub(super) fn put_off(&mut self, now: Time, turn: Turn) {
        if turn.job.lane() != MESSAGES && now - turn.since > PATIENCE {
            return;
        }
        if self.waiting.is_empty() {
            self.retry_at = now + RETRY * (1 << self.retry_doublings);
            self.retry_doublings = (self.retry_doublings + 1).min(MAX_RETRY_DOUBLINGS);
        }
        let key = (turn.peer, discriminant(&turn.job));
        self.turns.insert(key, turn);
        self.waiting.push(key);
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        if self.due_at() <= now {
            for key in self.waiting.drain(..).rev() {
                self.lanes[self.turns[&key].job.lane()].push_front(key);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    pub(super) fn due_at(&self) -> Time {
        if self.waiting.is_empty() { Time::NEVER } else { self.retry_at }
    }
}
