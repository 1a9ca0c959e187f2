//! What a world's operator can see and do. A driver that keeps bans and orders stores what these methods return.

use nearmesh_overlay::{
    Capabilities, PeerId, Time,
    rendezvous::{BANNED, KICKED, Order, SignedDirective, Target, ToPeerExtension, hash_subject},
};

use super::Lobby;
use crate::{Ban, OperatorError};

/// A peer that is connected.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connected {
    /// Its id.
    pub id: PeerId,
    /// The subject of the token that admitted it.
    pub subject: Option<String>,
    /// When its present connection was let in.
    pub since: Time,
}

impl Lobby {
    /// Takes back the bans and orders of an earlier run. Call it before the first connection.
    pub fn restore(&mut self, now: Time, bans: Vec<Ban>, orders: Vec<Order>) {
        self.moderation.restore(now, bans, orders);
    }

    /// The connected peers in order of id, from `after` on.
    pub fn connected(&self, after: Option<PeerId>) -> impl Iterator<Item = Connected> {
        self.roster.in_order(after).map(|member| Connected {
            id: member.id,
            subject: member.admitted.subject.clone(),
            since: member.since,
        })
    }

    /// Shuts one peer out, connected or not. Its user can join again as a new peer.
    pub fn kick(&mut self, now: Time, id: PeerId) -> Result<Order, OperatorError> {
        let order = self.moderation.kick(now, id)?;
        self.expel(id, KICKED);
        self.publish(&order);
        Ok(order)
    }

    /// Shuts out every peer of a subject until [`Self::unban`]. Returns the ban, and its order while that is in force.
    pub fn ban(&mut self, now: Time, subject: &str) -> Result<(Ban, Option<Order>), OperatorError> {
        let ids: Vec<_> = self.roster.with_subject(subject).map(|member| member.id).collect();
        if let Some(order) = self.moderation.ban(now, subject, &ids)? {
            ids.into_iter().for_each(|id| self.expel(id, BANNED));
            self.publish(&order);
        }
        let since = self.moderation.banned_since(subject).unwrap_or(now);
        Ok((Ban { subject: subject.into(), since }, self.order_for(subject)))
    }

    /// Lets a subject join again. Returns the order that says so, while peers need one.
    pub fn unban(&mut self, now: Time, subject: &str) -> Option<Order> {
        if let Some(order) = self.moderation.unban(now, subject) {
            self.publish(&order);
        }
        self.order_for(subject)
    }

    /// The bans in order of subject, from `after` on.
    pub fn bans(&self, after: Option<&str>) -> impl Iterator<Item = Ban> {
        self.moderation.bans(after)
    }

    /// How many subjects are banned.
    pub fn ban_count(&self) -> usize {
        self.moderation.ban_count()
    }

    /// How many orders are in force.
    pub fn order_count(&self) -> usize {
        self.moderation.orders().len()
    }

    /// Sends JSON, which the caller has checked, to every peer that takes announcements. Returns how many those are.
    pub fn announce(&mut self, now: Time, json: &[u8]) -> Result<usize, OperatorError> {
        let signed = self.announcements.issue(now, &self.key, &self.world.name, json)?;
        Ok(self.tell_all(&signed))
    }

    /// Sends a peer that has just been welcomed the orders in force and, if it was here before, what it may have missed.
    pub(super) fn brief(&mut self, now: Time, id: PeerId, is_returning: bool) {
        if self.capabilities_of(id).is_some_and(|theirs| theirs.has(Capabilities::MODERATION)) {
            let missed = self.announcements.recent(now).filter(|_| is_returning);
            for signed in self.moderation.orders().chain(missed).cloned().collect::<Vec<_>>() {
                self.tell(id, ToPeerExtension::Directive(signed));
            }
        }
    }

    fn order_for(&self, subject: &str) -> Option<Order> {
        self.moderation.order(Target::Subject(hash_subject(subject))).map(|(order, _)| order.clone())
    }

    fn expel(&mut self, id: PeerId, reason: &str) {
        if let Some(connection) = self.roster.find(id).map(|member| member.connection) {
            self.refuse(connection, reason, crate::LobbyOutput::Left);
        }
    }

    fn publish(&mut self, order: &Order) {
        if let Some((_, signed)) = self.moderation.order(order.target()).cloned() {
            self.tell_all(&signed);
        }
    }

    fn tell_all(&mut self, signed: &SignedDirective) -> usize {
        let readers = self.roster.members().filter(|member| member.capabilities.has(Capabilities::MODERATION));
        let ids: Vec<_> = readers.map(|member| member.id).collect();
        ids.iter().for_each(|&id| self.tell(id, ToPeerExtension::Directive(signed.clone())));
        ids.len()
    }
}
