//! The peer: its life from joining to leaving, and the application's verbs.

mod avatar;
mod driving;
mod inspection;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use self::avatar::OwnAvatar;
use crate::{
    Delivery, Event, JoinError, MessageId, MoveError, PeerId, Position, SendError, Settings, Shedding, StateError,
    Status, Time, World,
    identity::Identity,
    limits::MAX_POSE,
    link::Path,
    methods::{self, Awareness, News},
    node::Node,
    pacing::Occasion,
    rendezvous::Notice,
    report::Snapshot,
};

/// How long a peer may be without a link before it counts as cut off: enough to hear that it is the last one left.
const OUT_OF_TOUCH: Duration = Duration::from_millis(1500);

/// One peer: all of the protocol, with no I/O, clock or thread of its own.
///
/// A driver repeats these steps, with a `now` that never goes back:
///
/// 1. Pass on what happened: the `handle_*` methods and the application's verbs.
/// 2. Call [`Self::drain_one`] until it returns false or a time slice of a few milliseconds is spent. After each
///    call, hand every [`Self::poll_event`] to the application, so that its cost shows as a backlog in the inbox.
/// 3. Carry out every [`Self::poll_action`].
/// 4. If [`Self::has_backlog`], yield to the event loop and go to 2. Otherwise wait for input or for
///    [`Self::poll_timeout`], and then call [`Self::handle_timeout`]. A due timeout is served during a backlog too.
pub struct Peer {
    node: Node,
    avatar: OwnAvatar,
    /// From joining until leaving.
    method: Option<Box<dyn Awareness>>,
    joined: bool,
    status: Status,
    /// The loader's last word was that nobody else is in the world.
    alone: bool,
}

impl Peer {
    /// Starts to join. `seed` makes the peer's key, so outside a simulation it must be secret and random.
    pub fn new(settings: Settings, seed: [u8; 32], now: Time) -> Self {
        let rng = ChaCha8Rng::from_seed(Sha256::new_with_prefix("nearmesh rng").chain_update(seed).finalize().into());
        let avatar = OwnAvatar::new(settings.position.unwrap_or_default(), settings.aoi.unwrap_or_default());
        let node = Node::new(now, settings, Identity::new(seed), rng);
        let mut peer = Self { node, avatar, method: None, joined: false, status: Status::Reconnecting, alone: false };
        peer.settle();
        peer
    }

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
        self.node.settings.position = Some(position);
        self.node.counters.moves += 1;
        if position != self.avatar.position || pose != self.avatar.pose || self.node.is_published() {
            self.avatar.position = position;
            pose.clone_into(&mut self.avatar.pose);
            self.note_move(now);
        }
        Ok(())
    }

    /// Changes the radius of the area of interest.
    pub fn set_aoi(&mut self, now: Time, aoi: f64) -> Result<(), MoveError> {
        self.check_open()?;
        self.world().map_or(Ok(()), |world| world.check_aoi(aoi))?;
        self.node.settings.aoi = Some(aoi);
        if std::mem::replace(&mut self.avatar.aoi, aoi) != aoi {
            self.note_move(now);
        }
        Ok(())
    }

    /// Changes the shedding policy.
    pub fn set_shedding(&mut self, shedding: Shedding) {
        self.node.settings.shedding = shedding;
        self.apply_shedding();
    }

    /// Replaces the avatar's state. Allowed before joining ends.
    pub fn set_state(&mut self, now: Time, state: &[u8]) -> Result<(), StateError> {
        self.node.mail.set_state(state)?;
        self.avatar.changed |= self.node.mail.profile_version(&self.node.identity) != self.node.card.profile();
        self.advance(now);
        Ok(())
    }

    /// Sends a message to a nearby avatar. One [`Event::Sent`] follows.
    pub fn send(&mut self, now: Time, to: PeerId, data: Arc<[u8]>, delivery: Delivery) -> Result<MessageId, SendError> {
        self.advance(now);
        if self.status != Status::Closed && self.node.nearby(to).is_none() {
            return Err(SendError::NotNearby);
        }
        self.node.mail.send(self.node.now, to, data, delivery)
    }

    /// While paused, messages stay in the overlay, so that senders run out of credit.
    pub fn pause_messages(&mut self, paused: bool) {
        self.node.mail.pause_messages(paused);
    }

    /// Says goodbye. The actions that follow close every link and the WebSocket.
    pub fn leave(&mut self, now: Time) {
        if self.status == Status::Closed {
            return;
        }
        self.advance(now);
        self.node.news.push_back(News::Leaving);
        self.settle();
        if self.is_monitored() {
            self.report();
        }
        self.close();
        self.node.events.push_back(Event::Status(Status::Closed));
    }

    fn close(&mut self) {
        (self.method, self.status) = (None, Status::Closed);
        self.node.depart();
        self.node.mail.close();
        self.node.session.leave();
    }

    fn check_open(&self) -> Result<(), MoveError> {
        if self.status == Status::Closed { Err(MoveError::Closed) } else { Ok(()) }
    }

    fn advance(&mut self, now: Time) {
        self.node.now = self.node.now.max(now);
    }

    fn note_move(&mut self, now: Time) {
        self.advance(now);
        self.avatar.changed = true;
        if self.is_monitored() {
            let clock = self.node.clock();
            self.node.reporter.note_move(clock, self.avatar.position, self.avatar.aoi);
        }
        self.publish_if_due();
        self.settle();
        if self.method.is_some()
            && !self.node.is_published()
            && let Some(stride) = self.avatar.quick_stride(self.node.now)
        {
            self.keep_in_step(stride);
        }
    }

    /// Does with a move what would be due before the next. Waking up and sending cost far less once than twice.
    fn keep_in_step(&mut self, stride: Duration) {
        if self.node.is_tick_near() {
            self.node.tick_at = self.node.now;
            self.handle_timeout(self.node.now);
            self.node.await_move();
        }
        self.node.next_move = self.node.now + stride.mul_f32(1.25);
        self.node.hasten(self.node.now + stride);
    }

    fn publish_if_due(&mut self) {
        let node = &mut self.node;
        if self.method.is_none() || self.avatar.due(node) > node.now {
            return;
        }
        if self.avatar.changed && node.settings.shedding == Shedding::Dpmess && node.saturation.is_saturated() {
            while let Some(update) = node.inbox.shed_one(node.now) {
                node.note_shed(update.entry.card.id);
            }
        }
        self.publish();
    }

    fn publish(&mut self) {
        let node = &mut self.node;
        let jumped = self.avatar.make_card(node);
        node.check_edges();
        node.publish(Occasion::New);
        node.session.tell_whereabouts(node.now, self.avatar.position, self.avatar.aoi);
        node.news.push_back(News::Moved { jumped });
    }

    fn apply_shedding(&mut self) {
        let node = &mut self.node;
        node.inbox.keep_only_newest(node.settings.shedding == Shedding::Latest && node.saturation.is_saturated());
    }

    /// Passes on what the last input has set off, until nothing is left.
    fn settle(&mut self) {
        while let Some(notice) = self.node.session.poll_notice() {
            self.handle_notice(notice);
        }
        self.tell_method();
    }

    fn tell_method(&mut self) {
        while let Some(news) = self.node.news.pop_front() {
            self.alone &= !matches!(news, News::LinkOpened(_));
            if let Some(method) = &mut self.method {
                method.handle(&mut self.node, news);
            }
        }
    }

    fn handle_notice(&mut self, notice: Notice) {
        match &notice {
            _ if self.status == Status::Closed => return,
            Notice::Failed(error) => return self.fail(error.clone()),
            Notice::Forwarded { from, bytes } => return self.node.handle_sealed_signal(*from, Path::Loader, bytes),
            Notice::Relayed { from, bytes } => {
                // The other end's connection may not have opened yet, or never will.
                return self.node.links.to(*from).map_or((), |slot| self.node.receive(slot, bytes));
            }
            Notice::Welcomed { world, spawn } => {
                if !self.joined
                    && let Err(error) = self.enter(world.clone(), *spawn)
                {
                    return self.fail(error);
                }
                self.node.reporter.restart();
            }
            Notice::Entries(entries) => self.alone = entries.is_empty(),
            Notice::Neighbours(_) => {}
        }
        self.node.news.push_back(News::Loader(notice));
    }

    fn enter(&mut self, world: World, spawn: Position) -> Result<(), JoinError> {
        let settings = &self.node.settings;
        (self.avatar.position, self.avatar.aoi) =
            (settings.position.unwrap_or(spawn), settings.aoi.unwrap_or(world.aoi));
        world.check_position(self.avatar.position)?;
        world.check_aoi(self.avatar.aoi)?;
        self.node.enter(world);
        self.method = Some(methods::build(&self.node).ok_or(JoinError::UnsupportedMethod(self.node.world.method))?);
        (self.joined, self.status) = (true, Status::Online);
        self.node.events.push_back(Event::Joined);
        self.publish();
        Ok(())
    }

    fn fail(&mut self, error: JoinError) {
        self.close();
        self.node.events.push_back(Event::JoinFailed(error));
    }

    fn update_status(&mut self) {
        let node = &mut self.node;
        let is_in_touch = node.now < node.in_touch_at + OUT_OF_TOUCH || (self.alone && node.session.is_connected());
        let status = if is_in_touch { Status::Online } else { Status::Reconnecting };
        if std::mem::replace(&mut self.status, status) != status {
            node.events.push_back(Event::Status(status));
        }
    }

    fn is_monitored(&self) -> bool {
        self.method.is_some() && self.node.world.monitor && self.node.session.is_connected()
    }

    fn report(&mut self) {
        let now = self.node.now;
        let snapshot = Snapshot {
            kind: self.node.settings.kind,
            position: self.avatar.position,
            aoi: self.avatar.aoi,
            stats: self.stats(now),
            insight: self.insight(),
            nearby: self.nearby(now),
        };
        let clock = self.node.clock();
        let report = self.node.reporter.report(now, clock, &snapshot);
        self.node.session.report(report);
    }
}
