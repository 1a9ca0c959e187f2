//! Notices that all of a peer's links have died at once, as when its NAT's address changes.

use std::time::Duration;

use crate::{Time, timing::PROBE_AFTER, transport::Transport};

/// Traffic is steady once packets have come in this many ticks in a row. Silence is then suspicious much sooner.
const STEADY_TICKS: u8 = 10;
const SILENCE_AFTER_STEADY: Duration = Duration::from_millis(1000);
/// With fewer links, their silence says more about the other ends than about the path.
const MIN_LINKS: usize = 2;

#[derive(Debug, PartialEq)]
pub(super) enum PathState {
    Fine,
    /// Nothing has come for a while. Probe the links and the loader.
    Silent,
    /// No link has answered that probe.
    Lost,
}

#[derive(Default)]
pub(super) struct PathWatch {
    heard_at: Time,
    ticks_heard: u8,
    was_steady: bool,
    is_probing: bool,
}

impl PathWatch {
    /// Call at each tick. `Silent` and `Lost` are each returned once for one silence.
    pub(super) fn check(&mut self, now: Time, transport: &Transport) -> PathState {
        let links =
            || transport.links().iter().map(|(_, link)| link).filter(|link| link.is_open() && link.has_spoken());
        let heard_at = links().map(|link| link.heard_at()).max().unwrap_or_default();
        if heard_at > self.heard_at {
            self.ticks_heard = self.ticks_heard.saturating_add(1);
            (self.heard_at, self.was_steady, self.is_probing) = (heard_at, self.ticks_heard >= STEADY_TICKS, false);
            return PathState::Fine;
        }
        self.ticks_heard = 0;
        let silence = if self.was_steady { SILENCE_AFTER_STEADY } else { PROBE_AFTER };
        if links().count() < MIN_LINKS || !transport.is_overdue(now, self.heard_at + silence) {
            PathState::Fine
        } else if !std::mem::replace(&mut self.is_probing, true) {
            PathState::Silent
        } else if links().all(|link| link.is_suspect(now)) {
            PathState::Lost
        } else {
            PathState::Fine
        }
    }
}

/// Whether most links fail, and the loader's connection broke after they last spoke. The path then need never count as
/// lost, as a neighbour may come back through the loader before the last link fails.
pub(super) fn is_path_broken(now: Time, transport: &Transport, loader_broke_at: Time) -> bool {
    let links = transport.links();
    let failing = links.iter().filter(|(_, link)| link.heard_at() < loader_broke_at && link.is_suspect(now)).count();
    failing >= MIN_LINKS && 2 * failing > links.len()
}
