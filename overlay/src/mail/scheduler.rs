//! Decides which parcel is sent next, and to whom.

use std::{
    collections::VecDeque,
    mem::{Discriminant, discriminant},
    time::Duration,
};

use rustc_hash::FxHashMap;

use crate::{Delivery, PeerId, Time};

/// How soon a deferred job is tried again. It doubles while nothing at all can be sent.
const RETRY_DELAY: Duration = Duration::from_millis(20);
const MAX_RETRY_DOUBLINGS: u32 = 3;
/// A request or reply that cannot leave in this time is dropped. Whoever needs it asks again.
const JOB_TIMEOUT: Duration = Duration::from_secs(10);
/// Beyond this many jobs, other peers' requests are refused.
const MAX_JOBS: usize = 16_384;

/// Something to send to one avatar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Job {
    Ack,
    Reset {
        token: u64,
    },
    Fetch {
        asked: u32,
    },
    /// A request for its key, and this peer's own.
    AskKey,
    Key,
    /// Any private parcel, which shows that its key has arrived.
    ConfirmKey,
    Stream,
    Datagram,
    Profile {
        asked: u32,
    },
}

impl Job {
    /// That of sending a message.
    pub(super) fn of(delivery: Delivery) -> Self {
        if delivery == Delivery::Reliable { Self::Stream } else { Self::Datagram }
    }

    fn lane(self) -> usize {
        match self {
            Self::Ack | Self::Reset { .. } | Self::Fetch { .. } | Self::AskKey | Self::Key | Self::ConfirmKey => {
                CONTROL
            }
            Self::Stream | Self::Datagram => MESSAGES,
            Self::Profile { .. } => PROFILES,
        }
    }
}

const CONTROL: usize = 0;
const MESSAGES: usize = 1;
const PROFILES: usize = 2;

#[derive(Debug, Clone, Copy)]
pub(super) struct QueuedJob {
    pub(super) peer: PeerId,
    pub(super) job: Job,
    queued_at: Time,
}

type JobKey = (PeerId, Discriminant<Job>);

/// Small control parcels go first. Messages and profiles alternate, and each lane serves avatars round-robin.
#[derive(Default)]
pub(super) struct Scheduler {
    jobs: FxHashMap<JobKey, QueuedJob>,
    lanes: [VecDeque<JobKey>; 3],
    /// The lane of the job that `next` gave last.
    current_lane: usize,
    profiles_first: bool,
    deferred: Vec<JobKey>,
    retry_at: Time,
    retry_doublings: u32,
}

impl Scheduler {
    /// A job of the same kind for the same avatar is replaced and keeps its place. False if there is no room.
    pub(super) fn add(&mut self, now: Time, peer: PeerId, job: Job) -> bool {
        let key = (peer, discriminant(&job));
        if self.jobs.len() >= MAX_JOBS && job.lane() != MESSAGES && !self.jobs.contains_key(&key) {
            return false;
        }
        if self.jobs.insert(key, QueuedJob { peer, job, queued_at: now }).is_none() {
            self.lanes[job.lane()].push_back(key);
        }
        true
    }

    pub(super) fn has(&self, peer: PeerId, job: Job) -> bool {
        self.jobs.contains_key(&(peer, discriminant(&job)))
    }

    pub(super) fn next(&mut self, now: Time) -> Option<QueuedJob> {
        self.handle_timeout(now);
        let order = if self.profiles_first { [CONTROL, PROFILES, MESSAGES] } else { [CONTROL, MESSAGES, PROFILES] };
        self.current_lane = order.into_iter().find(|&lane| !self.lanes[lane].is_empty())?;
        self.jobs.remove(&self.lanes[self.current_lane].pop_front()?)
    }

    /// Call when the job from `next` was carried out.
    pub(super) fn note_served(&mut self) {
        self.retry_doublings = 0;
        if self.current_lane != CONTROL {
            self.profiles_first = self.current_lane == MESSAGES;
        }
    }

    /// Call when the job from `next` has to wait. Messages never expire here, as the outbox has their deadlines.
    pub(super) fn defer(&mut self, now: Time, queued: QueuedJob) {
        if queued.job.lane() != MESSAGES && now - queued.queued_at > JOB_TIMEOUT {
            return;
        }
        if self.deferred.is_empty() {
            self.retry_at = now + RETRY_DELAY * (1 << self.retry_doublings);
            self.retry_doublings = (self.retry_doublings + 1).min(MAX_RETRY_DOUBLINGS);
        }
        let key = (queued.peer, discriminant(&queued.job));
        self.jobs.insert(key, queued);
        self.deferred.push(key);
    }

    /// Has the deferred jobs tried again now.
    pub(super) fn retry(&mut self, now: Time) {
        self.retry_at = now;
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        if self.due_at() <= now {
            for key in self.deferred.drain(..).rev() {
                self.lanes[self.jobs[&key].job.lane()].push_front(key);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub(super) fn due_at(&self) -> Time {
        if self.deferred.is_empty() { Time::NEVER } else { self.retry_at }
    }
}
