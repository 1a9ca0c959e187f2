//! The directory: who is online, and where.

use super::Peer;
use crate::{LookupId, PeerId, Time, wire::directory::FromDirectory};

impl Peer {
    /// Lists the peers that are connected to the loader, this one included, in order of id from `after` on.
    /// One [`Event::Found`](crate::Event::Found) follows, with at most `limit` and at most 1000.
    pub fn online(&mut self, now: Time, after: Option<PeerId>, limit: usize) -> LookupId {
        let _span = self.begin(now);
        let id = self.lookups.online(self.now, &mut self.session, after, limit);
        self.settle_lookups();
        id
    }

    /// Lists up to 64 connected peers of one subject, with their positions if the world has a monitor.
    /// One [`Event::Found`](crate::Event::Found) follows.
    pub fn find(&mut self, now: Time, subject: &str) -> LookupId {
        let _span = self.begin(now);
        let id = self.lookups.find(self.now, &mut self.session, subject);
        self.settle_lookups();
        id
    }

    pub(super) fn receive_from_directory(&mut self, frame: FromDirectory) {
        let position = self.is_monitored().then(|| self.position());
        self.lookups.handle(self.now, &mut self.session, position, frame);
    }

    #[inline]
    pub(super) fn settle_lookups(&mut self) {
        while !self.lookups.is_empty()
            && let Some(event) = self.lookups.poll_event(self.now, &self.session, self.liveness.is_closed())
        {
            self.events.push_back(event);
        }
    }
}
