//! A peer's life: joining, its periodic work, and leaving.

use std::time::Duration;

use super::{
    Peer,
    path_watch::{PathState, is_path_broken},
};
use crate::{
    Event, JoinError, Position, Stats, Status, Time, World,
    bootstrap::Snapshot,
    discovery::{self, Input},
    objects::Objects,
    transport::{CloseReason, LinkPolicy, LoaderFallback, Slot},
    util::Ticker,
};

/// After this long between ticks the event loop was blocked, and after that long every link has timed out at its other end.
const PAUSE: Duration = Duration::from_millis(1200);
const SLEEP: Duration = Duration::from_secs(12);

impl Peer {
    /// Says goodbye. The actions that follow close every link and the WebSocket.
    pub fn leave(&mut self, now: Time) {
        if self.liveness.is_closed() {
            return;
        }
        let _span = self.begin(now);
        tracing::debug!("leaving");
        self.hand_over();
        self.close();
        self.events.push_back(Event::Status(Status::Closed));
    }

    /// Says goodbye as [`Self::leave`] does, but keeps its id, ticket and avatar for [`Self::resume`].
    pub fn suspend(&mut self, now: Time) {
        if self.liveness.is_closed() {
            return;
        }
        let _span = self.begin(now);
        tracing::debug!("suspending");
        self.hand_over();
        let (presence, net) = self.presence();
        presence.announce_departure(&net);
        self.dispatch_presence();
        self.disconnect();
        if self.liveness.suspend() {
            self.events.push_back(Event::Status(Status::Reconnecting));
        }
    }

    /// Starts to get back in, if the peer is suspended.
    pub fn resume(&mut self, now: Time) {
        let _span = self.begin(now);
        if self.is_suspended() && !self.liveness.is_closed() {
            self.liveness.resume();
            self.session.resume(self.now);
        }
    }

    /// Whether it waits for [`Self::resume`].
    pub fn is_suspended(&self) -> bool {
        self.liveness.is_suspended()
    }

    /// The loader has let a suspended peer back in, which keeps the rules that it joined under.
    pub(super) fn enter_again(&mut self) {
        self.discovery = discovery::build(self.presence.world().method, self.now, self.id());
        self.start(Event::Status(Status::Online));
    }

    /// Takes on the rules of the world that the loader has let it into.
    pub(super) fn enter(&mut self, world: World, spawn: Position) -> Result<(), JoinError> {
        let method =
            discovery::build(world.method, self.now, self.id()).ok_or(JoinError::UnsupportedMethod(world.method))?;
        let (links, updates) = method.policies();
        self.presence.enter(world, spawn, updates)?;
        self.transport.set_policy(LinkPolicy { retransmits_cards: self.presence.mechanisms().repeats, ..links });
        tracing::debug!(world = self.presence.world().name, "joined");
        self.discovery = Some(method);
        self.start(Event::Joined);
        Ok(())
    }

    pub(super) fn fail(&mut self, error: JoinError) {
        tracing::debug!(%error, "could not join");
        self.close();
        self.events.push_back(Event::JoinFailed(error));
    }

    #[inline(never)]
    pub(super) fn tick(&mut self) {
        let (now, elapsed) = (self.now, self.ticker.tick(self.now));
        self.discovery_inputs.push_back(Input::Tick);
        if elapsed > PAUSE {
            self.transport.note_pause(now);
        }
        if elapsed > SLEEP {
            self.close_dead_links();
            // The offers that came meanwhile are ones that their diallers have given up.
            self.session.reconnect(now);
            if self.liveness.was_linked_at(now - elapsed) {
                self.recover_path();
            }
        }
        self.watch_path();
        let (in_doubt, fallback) = (self.transport.has_suspect_link(now), self.loader_fallback());
        self.for_each_link(|peer, slot| peer.transport.check_link(now, slot, in_doubt, fallback));
        self.transport.fit_to_upload(now, elapsed, self.presence.contacts().len());
        for _ in 0..self.transport.links_to_shed() {
            self.transport.shed_link(now, &self.presence);
            self.dispatch_transport();
        }
        self.transport.expire_attempts(self.clock());
        self.tick_moderation();
        let (presence, mut net) = self.presence();
        presence.tick(&mut net, elapsed);
        self.dispatch_presence();
        self.review_objects_soon();
        if let Some(status) = self.liveness.update(now, self.session.is_connected()) {
            tracing::debug!(?status, "status changed");
            self.events.push_back(Event::Status(status));
        }
    }

    /// Tells the session where the avatar is, for arrival hints.
    pub(super) fn note_place(&mut self) {
        let (position, aoi) = self.presence.own().choices();
        self.session.note_place(self.now, position, aoi);
    }

    /// Asks the loader for new links, if all the old ones were lost with the path.
    pub(super) fn seek_after_path_loss(&mut self) {
        if self.liveness.has_lost_path() {
            self.session.request_entries(self.now);
            self.session.request_nearby(self.now, true);
        }
    }

    fn watch_path(&mut self) {
        let now = self.now;
        if self.transport.links().usable(now).any(|(_, link)| link.has_spoken()) {
            self.liveness.note_linked(now);
        }
        self.liveness.set_path_broken(is_path_broken(now, &self.transport, self.session.broke_at()));
        match self.path_watch.check(now, &self.transport) {
            PathState::Fine => {}
            PathState::Silent => {
                self.for_each_link(|peer, slot| peer.transport.probe(now, slot));
                self.session.check_path(now);
            }
            PathState::Lost => {
                tracing::debug!("every link is dead");
                self.close_dead_links();
                self.recover_path();
            }
        }
    }

    fn close_dead_links(&mut self) {
        self.for_each_link(|peer, slot| peer.transport.close_link(peer.now, slot, CloseReason::Timeout));
    }

    fn recover_path(&mut self) {
        self.liveness.note_path_lost(self.now);
        self.seek_after_path_loss();
    }

    pub(super) fn loader_fallback(&self) -> LoaderFallback {
        match &self.discovery {
            _ if !self.session.is_connected() => LoaderFallback::Never,
            Some(method) if method.may_be_partitioned() => LoaderFallback::Always,
            _ => LoaderFallback::IfUnconnected,
        }
    }

    pub(super) fn publish_if_due(&mut self) {
        if self.discovery.is_none() || self.presence.card_due() > self.now {
            return;
        }
        let (presence, net) = self.presence();
        if !presence.end_silence(&net) {
            return;
        }
        while presence.own().has_changed()
            && let Some(id) = net.transport.shed_before_move(net.now)
        {
            presence.handle_shed_update(&net, id);
        }
        self.publish();
    }

    pub(super) fn is_monitored(&self) -> bool {
        self.discovery.is_some() && self.presence.world().monitor && self.session.is_connected()
    }

    /// Reports to the loader's monitor.
    pub(super) fn report(&mut self) {
        let now = self.now;
        let (position, aoi) = (self.position(), self.aoi());
        // The monitor's figure for upload counts a peer's own packets, as it does for the first release.
        let stats = Stats { upload_kbps: self.transport.own_upload_kbps(now), ..self.stats(now) };
        let snapshot = Snapshot { position, aoi, stats, insight: self.insight(), nearby: self.nearby(now) };
        let report = self.reporter.report(now, self.clock(), &snapshot);
        self.session.report(report);
    }

    fn publish(&mut self) {
        let profile = self.mail.profile_version(&self.identity);
        let (presence, mut net) = self.presence();
        let jumped = presence.publish_card(&mut net, profile);
        self.session.tell_whereabouts(self.now, self.position(), self.aoi());
        self.discovery_inputs.push_back(Input::Moved { jumped });
    }

    /// Each link's events are handled before the next link's turn, so that feeds move only to links that still exist.
    fn for_each_link(&mut self, act: impl Fn(&mut Self, Slot)) {
        for slot in self.transport.links().slots() {
            act(self, slot);
            self.dispatch_transport();
        }
    }

    fn start(&mut self, news: Event) {
        self.ticker = Ticker::start(self.now);
        self.liveness.join(self.now);
        self.events.push_back(news);
        self.note_place();
        self.publish();
    }

    /// Passes its duties on, and makes its last report.
    fn hand_over(&mut self) {
        if self.has_objects() {
            self.with_objects(Objects::hand_over);
        }
        self.discovery_inputs.push_back(Input::Leaving);
        self.dispatch();
        if self.is_monitored() {
            self.report();
        }
    }

    fn close(&mut self) {
        self.liveness.close();
        self.disconnect();
        self.mail.close();
    }

    fn disconnect(&mut self) {
        self.drop_objects();
        (self.discovery, self.ticker) = (None, Ticker::STOPPED);
        self.transport.leave(self.now, self.presence.own().dated_card());
        self.dispatch_transport();
        self.presence.leave();
        self.session.announce_goodbye(self.presence.own().card().version());
        self.session.leave();
        self.moderation.forget_links();
        self.settle_lookups();
    }
}
