//! What a world's operator can see and do. A driver that keeps bans and orders stores what these methods return.

use nearmesh_overlay::{
    Capabilities, PeerId, Time,
    rendezvous::{BANNED, KICKED, Order, Ruling, SignedDirective, ToPeerExtension},
};

use super::Lobby;
use crate::{Ban, OperatorError, announcements::ANNOUNCEMENT_LIFETIME, roster::Member};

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

/// What an operator asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Shuts one peer out, connected or not. Its user can join again as a new peer.
    Kick(PeerId),
    /// Shuts out every peer of a subject until it is unbanned.
    Ban(String),
    /// Lets a subject join again.
    Unban(String),
    /// Sends JSON, which the caller has checked, to every peer that takes announcements.
    Announce(Vec<u8>),
}

/// One effect of a [`Command`]. To enact it twice does no harm.
#[derive(Debug, Clone, PartialEq)]
pub enum Decree {
    /// The loader refuses this subject.
    Ban(Ban),
    /// It no longer does.
    Unban(String),
    /// For peers to enforce.
    Order(Order),
    /// When it was made, and its JSON.
    Announcement(Time, Vec<u8>),
}

impl Decree {
    /// When it no longer has any effect.
    pub fn expiry(&self) -> Time {
        match self {
            Self::Ban(_) | Self::Unban(_) => Time::NEVER,
            Self::Order(order) => order.expiry(),
            Self::Announcement(issued, _) => *issued + ANNOUNCEMENT_LIFETIME,
        }
    }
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
            subject: member.subject.clone(),
            since: member.since,
        })
    }

    /// What a command comes to. Nothing changes until that is enacted, so a driver can store it first.
    pub fn draft(&mut self, now: Time, command: &Command) -> Result<Vec<Decree>, OperatorError> {
        match command {
            &Command::Kick(id) => self.moderation.draft_kick(now, id),
            Command::Ban(subject) => self.moderation.draft_ban(
                now,
                subject,
                self.roster.with_subject(subject).map(|member| member.record.id),
            ),
            Command::Unban(subject) => Ok(self.moderation.draft_unban(now, subject)),
            Command::Announce(json) => {
                Ok(vec![Decree::Announcement(self.announcements.draft(now, json)?, json.clone())])
            }
        }
    }

    /// Carries out a decree of this lobby or a sibling, for the peers that are connected here.
    pub fn enact(&mut self, now: Time, decree: &Decree) {
        let signed = match decree {
            Decree::Ban(ban) => {
                self.moderation.ban(ban);
                let ids: Vec<_> = self.roster.with_subject(&ban.subject).map(|member| member.record.id).collect();
                return ids.into_iter().for_each(|id| self.expel(id, BANNED));
            }
            Decree::Unban(subject) => return self.moderation.unban(subject),
            Decree::Order(order) => {
                let signed = self.moderation.enforce(now, order.clone());
                if let (Some(_), Ruling::Kick(id)) = (&signed, &order.ruling) {
                    self.expel(*id, KICKED);
                }
                signed
            }
            Decree::Announcement(issued, json) => {
                self.announcements.issue(now, &self.key, &self.world.name, *issued, json)
            }
        };
        signed.iter().for_each(|signed| self.tell_all(signed));
    }

    /// Drafts a command and enacts it at once.
    pub fn command(&mut self, now: Time, command: &Command) -> Result<Vec<Decree>, OperatorError> {
        let decrees = self.draft(now, command)?;
        decrees.iter().for_each(|decree| self.enact(now, decree));
        Ok(decrees)
    }

    /// [`Command::Kick`].
    pub fn kick(&mut self, now: Time, id: PeerId) -> Result<Order, OperatorError> {
        Ok(order_in(self.command(now, &Command::Kick(id))?).expect("a kick is an order"))
    }

    /// [`Command::Ban`]. Returns the ban, and its order while that is in force.
    pub fn ban(&mut self, now: Time, subject: &str) -> Result<(Ban, Option<Order>), OperatorError> {
        let decrees = self.command(now, &Command::Ban(subject.into()))?;
        let Some(Decree::Ban(ban)) = decrees.first().cloned() else { unreachable!("a ban comes before its order") };
        Ok((ban, order_in(decrees)))
    }

    /// [`Command::Unban`]. Returns the order that says so, while peers need one.
    pub fn unban(&mut self, now: Time, subject: &str) -> Option<Order> {
        self.command(now, &Command::Unban(subject.into())).ok().and_then(order_in)
    }

    /// The bans in order of subject, from `after` on.
    pub fn bans(&self, after: Option<&str>) -> impl Iterator<Item = Ban> {
        self.moderation.bans(after)
    }

    /// How many subjects are banned.
    pub fn ban_count(&self) -> usize {
        self.moderation.ban_count()
    }

    /// The orders in force.
    pub fn orders(&self) -> impl ExactSizeIterator<Item = &Order> {
        self.moderation.orders().map(|(order, _)| order)
    }

    /// How many those are.
    pub fn order_count(&self) -> usize {
        self.orders().len()
    }

    /// [`Command::Announce`]. Returns [`Self::audience`].
    pub fn announce(&mut self, now: Time, json: &[u8]) -> Result<usize, OperatorError> {
        self.command(now, &Command::Announce(json.into())).map(|_| self.audience())
    }

    /// How many peers take announcements, here or at a sibling.
    pub fn audience(&self) -> usize {
        self.readers().count()
    }

    /// Sends a peer that has just been welcomed the orders in force and, if it was here before, what it may have missed.
    pub(super) fn brief(&mut self, now: Time, id: PeerId, is_returning: bool) {
        if self.capabilities_of(id).is_some_and(|theirs| theirs.has(Capabilities::MODERATION)) {
            let missed = self.announcements.recent(now).filter(|_| is_returning);
            for signed in self.moderation.orders().map(|(_, signed)| signed).chain(missed).cloned().collect::<Vec<_>>()
            {
                self.tell(id, ToPeerExtension::Directive(signed));
            }
        }
    }

    fn expel(&mut self, id: PeerId, reason: &str) {
        if let Some(connection) = self.connection_of(id) {
            self.refuse(connection, reason, crate::LobbyOutput::Left);
        }
    }

    fn readers(&self) -> impl Iterator<Item = &Member> {
        self.roster.members().filter(|member| member.record.capabilities.has(Capabilities::MODERATION))
    }

    fn tell_all(&mut self, signed: &SignedDirective) {
        let ids: Vec<_> =
            self.readers().filter(|member| member.seat().is_some()).map(|member| member.record.id).collect();
        ids.into_iter().for_each(|id| self.tell(id, ToPeerExtension::Directive(signed.clone())));
    }
}

fn order_in(decrees: Vec<Decree>) -> Option<Order> {
    decrees.into_iter().find_map(|decree| if let Decree::Order(order) = decree { Some(order) } else { None })
}
