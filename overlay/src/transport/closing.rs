//! Ends links: those that do not open, fall silent, lie idle or are closed by the other end.

use std::time::Duration;

use super::{
    CloseReason, LinkEvent, Transport,
    link::{ConnectionState, Link, OwnCard, SignalPath},
    links::Slot,
};
use crate::{
    Action, Channel, LinkPurpose, PeerKind, Time,
    timing::{FALLBACK_AFTER, OPEN_TIMEOUT},
    wire::Packet,
};

/// How long a dial waits for an answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a browser keeps an idle link. Opening one costs it far more than holding one.
const BROWSER_LINGER: Duration = Duration::from_secs(60);
/// A link whose control frames are this many bytes behind is closed.
const MAX_CONTROL_BACKLOG: usize = 512 * 1024;

/// When a link that was dialled through the loader and does not open may send its packets that way too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LoaderFallback {
    /// The loader is not connected.
    Never,
    /// Only if the peer has no connection at all.
    IfUnconnected,
    /// Its connections may all lead into one part of a split overlay.
    Always,
}

impl Transport {
    /// Whether some link is failing, which puts the others in doubt: links seldom die alone.
    pub(crate) fn has_suspect_link(&self, now: Time) -> bool {
        self.links.iter().any(|(_, link)| link.is_suspect(now))
    }

    /// Applies a link's timeouts, and probes it if it is silent. Call it for each link at each tick.
    pub(crate) fn check_link(&mut self, now: Time, slot: Slot, in_doubt: bool, fallback: LoaderFallback) {
        let link = &self.links[slot];
        if link.is_ended() || self.saturation.is_catching_up(now) {
            return;
        }
        if link.connection() == ConnectionState::Opening {
            let waited = now - (link.began() + self.lag_allowance());
            let is_ignored = !link.is_answered() && !link.is_via_loader() && waited > ANSWER_TIMEOUT;
            if is_ignored || waited > OPEN_TIMEOUT {
                return self.handle_connection_lost(now, slot, fallback);
            }
            if waited > FALLBACK_AFTER && self.may_fall_back(now, slot, fallback) {
                self.fall_back_on_loader(now, slot);
            }
        }
        let allowance = self.lag_allowance();
        self.links.get_mut(slot).set_allowance(allowance);
        if !self.links[slot].is_open() {
            return;
        }
        if let Some(reason) = self.reason_to_close(now, &self.links[slot]) {
            return self.close_link(now, slot, reason);
        }
        #[cfg(feature = "published")]
        if self.study.tcp_patience().is_some() {
            return;
        }
        if self.links.get_mut(slot).probe_if_silent(now, in_doubt) {
            self.links.send_by(slot, now);
        }
    }

    /// Forgets old attempts. `clock` is the loader's.
    pub(crate) fn expire_attempts(&mut self, clock: Time) {
        self.attempts.expire(clock);
    }

    /// A link's connection failed, or the other end closed it.
    pub(crate) fn handle_connection_lost(&mut self, now: Time, slot: Slot, fallback: LoaderFallback) {
        if self.links[slot].connection() == ConnectionState::Open {
            return self.end_link(now, slot, None);
        }
        if self.may_fall_back(now, slot, fallback) {
            self.fall_back_on_loader(now, slot);
        }
        let link = self.links.get_mut(slot);
        if !link.is_via_loader() {
            let reason = if link.is_answered() { CloseReason::Unreachable } else { CloseReason::Timeout };
            self.remove_link(slot, reason);
        } else if link.connection() != ConnectionState::Absent {
            link.drop_connection();
            self.actions.push_back(Action::Close { link: link.id() });
        }
    }

    /// Tells the other end, and removes the link.
    pub(crate) fn close_link(&mut self, now: Time, slot: Slot, reason: CloseReason) {
        self.say_bye(now, slot, None);
        self.remove_link(slot, reason);
    }

    /// Removes a link without telling the other end.
    pub(crate) fn remove_link(&mut self, slot: Slot, reason: CloseReason) {
        let peer = self.links[slot].peer();
        tracing::debug!(%peer, ?reason, "link closed");
        self.discard_link(slot);
        self.events.push_back(LinkEvent::Closed(slot, peer, reason));
    }

    /// Sends the last control frames and a goodbye on every link, and closes them all. No link events follow.
    pub(crate) fn leave(&mut self, now: Time, own: OwnCard) {
        for slot in self.links.slots() {
            let queue = self.links[slot].queue();
            if queue.has_control() || !queue.multicasts().is_empty() {
                // The reliable channel, as nobody will be here to retransmit them and they must come before the goodbye.
                self.links.send_by(slot, now);
                self.links.get_mut(slot).queue_mut().retain_cards(|_| false);
                self.flush_link(now, slot, own, Channel::Reliable);
            }
            self.say_bye(now, slot, Some(own.card.version()));
            self.discard_link(slot);
        }
    }

    fn reason_to_close(&self, now: Time, link: &Link) -> Option<CloseReason> {
        let linger = if self.kind == PeerKind::Browser { BROWSER_LINGER } else { self.policy.native_linger };
        if link.is_dead(now) {
            Some(CloseReason::Timeout)
        } else if link.purpose(now) == LinkPurpose::Idle && now - link.used_at() > linger {
            Some(CloseReason::Idle)
        } else {
            (link.queue().control_backlog() > MAX_CONTROL_BACKLOG).then_some(CloseReason::Overflow)
        }
    }

    fn may_fall_back(&self, now: Time, slot: Slot, fallback: LoaderFallback) -> bool {
        let link = &self.links[slot];
        let is_allowed = match fallback {
            LoaderFallback::Never => false,
            LoaderFallback::IfUnconnected => {
                !self.links.usable(now).any(|(_, other)| other.connection() == ConnectionState::Open)
            }
            LoaderFallback::Always => true,
        };
        let is_dialled_through_loader = link.is_dialled() && matches!(link.handshake().path(), SignalPath::Loader);
        self.policy.may_use_loader && is_allowed && is_dialled_through_loader && !link.is_open()
    }

    fn say_bye(&mut self, now: Time, slot: Slot, last_version: Option<u32>) {
        if self.links[slot].is_open() {
            self.transmit(now, slot, Channel::Reliable, Packet::Bye(last_version).encode(8));
        }
    }

    fn discard_link(&mut self, slot: Slot) {
        let link = self.links.remove(slot);
        if link.connection() != ConnectionState::Absent {
            self.actions.push_back(Action::Close { link: link.id() });
        }
    }
}
