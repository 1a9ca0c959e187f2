//! The verbs that ask a world's directory.

use nearmesh_overlay::{self as overlay, LookupId, Time};

use crate::{DirectoryError, Member, Outcome, Peer, PeerId, requests::Request};

impl Peer {
    /// Lists who is connected to the loader, this peer included, in a world with a `directory`.
    ///
    /// A page is in order of id, and has at most `limit` and at most [`MAX_PAGE`](crate::MAX_PAGE) members.
    /// For the next, give its last id as `after`.
    pub fn online(&self, after: Option<PeerId>, limit: usize) -> Outcome<Result<Vec<Member>, DirectoryError>> {
        self.look_up(&|overlay, now| overlay.online(now, after, limit))
    }

    /// Lists the connected peers of one subject, with their positions if the world has a monitor.
    pub fn find(&self, subject: &str) -> Outcome<Result<Vec<Member>, DirectoryError>> {
        self.look_up(&|overlay, now| overlay.find(now, subject))
    }

    fn look_up(
        &self,
        ask: &dyn Fn(&mut overlay::Peer, Time) -> LookupId,
    ) -> Outcome<Result<Vec<Member>, DirectoryError>> {
        let answer = self.shared().change(|core, now| {
            let lookup = ask(core.open()?, now);
            Some(core.requests.expect(Request::Lookup(lookup)))
        });
        Outcome::new(async {
            match answer.ok_or(DirectoryError::Closed)?.await {
                Ok(overlay::Event::Found(_, members)) => members,
                _ => Err(DirectoryError::Closed),
            }
        })
    }
}
