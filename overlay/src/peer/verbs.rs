//! What an application does with its peer.

use super::Peer;
use crate::{MoveError, Position, Shedding, StateError, Time, limits::MAX_POSE};

impl Peer {
    /// Moves the avatar. At most 20 moves a second are sent, and always the last. Allowed before joining ends.
    pub fn move_to(&mut self, now: Time, position: Position, pose: &[u8]) -> Result<(), MoveError> {
        self.check_open()?;
        match self.world() {
            Some(world) => world.check_position(position)?,
            None if [position.x, position.y, position.z].into_iter().all(f64::is_finite) => {}
            None => return Err(MoveError::NotFinite),
        }
        if pose.len() > MAX_POSE {
            return Err(MoveError::PoseTooLarge(pose.len()));
        }
        if self.presence.move_to(now, position, pose) {
            self.handle_move(now);
        }
        Ok(())
    }

    /// Changes the radius of the area of interest.
    pub fn set_aoi(&mut self, now: Time, aoi: f64) -> Result<(), MoveError> {
        self.check_open()?;
        self.world().map_or(Ok(()), |world| world.check_aoi(aoi))?;
        if self.presence.set_aoi(aoi) {
            self.handle_move(now);
        }
        Ok(())
    }

    /// Replaces the token. A peer that waits to try the loader again does so at once.
    pub fn set_token(&mut self, now: Time, token: String) {
        let _span = self.begin(now);
        self.session.set_token(self.now, token);
    }

    /// Leaves this much of the upload budget to other traffic, in place of what was reserved before. The overlay keeps
    /// [`Budgets::LEAST`](crate::Budgets::LEAST).
    pub fn reserve_upload(&mut self, now: Time, kbps: f64) {
        let _span = self.begin(now);
        self.transport.reserve_upload(self.now, kbps);
    }

    /// Changes the shedding policy.
    pub fn set_shedding(&mut self, shedding: Shedding) {
        self.transport.set_shedding(shedding);
    }

    /// Replaces the avatar's state. Allowed before joining ends.
    pub fn set_state(&mut self, now: Time, state: &[u8]) -> Result<(), StateError> {
        let _span = self.begin(now);
        self.mail.set_state(state)?;
        self.presence.set_profile(self.mail.profile_version(&self.identity));
        Ok(())
    }

    fn check_open(&self) -> Result<(), MoveError> {
        if self.liveness.is_closed() { Err(MoveError::Closed) } else { Ok(()) }
    }

    fn handle_move(&mut self, now: Time) {
        let _span = self.begin(now);
        if self.is_monitored() {
            self.reporter.note_move(self.clock(), self.position(), self.aoi());
        }
        self.note_place();
        if self.has_objects() && !self.objects.is_idle() {
            self.with_objects(crate::objects::Objects::handle_move);
        }
        self.publish_if_due();
        self.dispatch();
        let is_aligned = self.discovery.is_some() && self.presence.policy().aligns_with_moves;
        let Some(period) = self.presence.own().quick_period(self.now).filter(|_| is_aligned) else { return };
        // Do now what would be due before the next move: one wake-up and one packet cost far less than two.
        if self.ticker.may_tick_early(self.now) {
            self.ticker.tick_by(self.now);
            self.handle_timeout(self.now);
            self.ticker.wait_for_move(self.now);
        }
        self.transport.send_with_move(self.now, period);
    }
}
