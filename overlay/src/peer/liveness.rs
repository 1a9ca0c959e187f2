//! Whether a peer is in touch with its world.

use std::time::Duration;

use crate::{Status, Time};

/// How long a peer may be without both a link and the loader before it counts as cut off.
const CUT_OFF_AFTER: Duration = Duration::from_millis(1500);
/// How long a peer with no link gives one to open.
const LINK_TIME: Duration = Duration::from_secs(5);

pub(super) struct Liveness {
    status: Status,
    has_joined: bool,
    /// When it last had a link that answered.
    linked_at: Time,
    /// When the first signal came since then. The loader also names peers that have crashed, so only a signal shows that
    /// there is somebody to link to.
    signalled_at: Option<Time>,
    /// When all its links died at once, if it has had none since.
    path_lost_at: Option<Time>,
    /// Most of its links seem dead, though some may answer.
    is_path_broken: bool,
    /// The loader's last answer was a refusal.
    is_refused: bool,
    is_suspended: bool,
}

impl Default for Liveness {
    fn default() -> Self {
        Self {
            status: Status::Reconnecting,
            has_joined: false,
            linked_at: Time::ZERO,
            signalled_at: None,
            path_lost_at: None,
            is_path_broken: false,
            is_refused: false,
            is_suspended: false,
        }
    }
}

impl Liveness {
    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn has_joined(&self) -> bool {
        self.has_joined
    }

    pub(super) fn is_closed(&self) -> bool {
        self.status == Status::Closed
    }

    pub(super) fn join(&mut self, now: Time) {
        (self.status, self.has_joined, self.linked_at) = (Status::Online, true, now + LINK_TIME);
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.is_suspended
    }

    /// True if that changes the status.
    pub(super) fn suspend(&mut self) -> bool {
        self.is_suspended = true;
        std::mem::replace(&mut self.status, Status::Reconnecting) != Status::Reconnecting
    }

    pub(super) fn resume(&mut self) {
        self.is_suspended = false;
    }

    pub(super) fn close(&mut self) {
        self.status = Status::Closed;
    }

    pub(super) fn has_lost_path(&self) -> bool {
        self.path_lost_at.is_some()
    }

    pub(super) fn was_linked_at(&self, tick: Time) -> bool {
        self.linked_at >= tick
    }

    /// The loader says that nobody else is in the world.
    pub(super) fn note_alone(&mut self) {
        (self.signalled_at, self.path_lost_at) = (None, None);
    }

    /// Returns whether it was.
    pub(super) fn set_refused(&mut self, is_refused: bool) -> bool {
        std::mem::replace(&mut self.is_refused, is_refused)
    }

    pub(super) fn note_linked(&mut self, now: Time) {
        (self.linked_at, self.signalled_at, self.path_lost_at) = (now, None, None);
    }

    pub(super) fn note_signal(&mut self, now: Time) {
        self.signalled_at.get_or_insert(now);
    }

    pub(super) fn set_path_broken(&mut self, is_broken: bool) {
        self.is_path_broken = is_broken;
    }

    pub(super) fn note_path_lost(&mut self, now: Time) {
        self.path_lost_at = Some(now);
    }

    /// The new status, if it has changed.
    pub(super) fn update(&mut self, now: Time, is_loader_connected: bool) -> Option<Status> {
        let is_alone = is_loader_connected && self.signalled_at.is_none_or(|at| now < at + LINK_TIME);
        let is_in_touch = match self.path_lost_at {
            Some(at) => now > at + LINK_TIME && is_alone,
            None => now < self.linked_at + CUT_OFF_AFTER || is_alone,
        };
        let status = if is_in_touch && !self.is_path_broken { Status::Online } else { Status::Reconnecting };
        (std::mem::replace(&mut self.status, status) != status).then_some(status)
    }
}
