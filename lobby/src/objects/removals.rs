//! The latest removals, so that a create that is asked for twice cannot undo one that came in between.

use std::{collections::VecDeque, sync::Arc};

use nearmesh_overlay::Time;

const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub(super) struct Removals {
    /// Oldest first.
    latest: VecDeque<(Time, Arc<str>)>,
    /// Of the time before this, nothing is known.
    horizon: Option<Time>,
}

impl Removals {
    /// Only the first call counts.
    pub(super) fn begin(&mut self, now: Time) {
        self.horizon.get_or_insert(now);
    }

    pub(super) fn note(&mut self, at: Time, id: Arc<str>) {
        if self.latest.len() == MAX_REMEMBERED {
            self.horizon = self.latest.pop_front().map(|(at, _)| at);
        }
        self.latest.push_back((at, id));
    }

    pub(super) fn may_include(&self, id: &str, since: Time) -> bool {
        let mut later = self.latest.iter().rev().take_while(|&&(at, _)| at >= since);
        self.horizon.is_none_or(|horizon| since <= horizon) || later.any(|(_, removed)| **removed == *id)
    }
}
