//! One link to another peer, and the table of them all.

mod acks;
mod outgoing;
mod stream;
mod table;

use std::time::Duration;

pub(crate) use outgoing::{ENTRY, Queued, Sender};
pub(crate) use table::{Links, Slot};

use crate::{
    LinkId, LinkPurpose, PeerId, Time, bucket::Bucket, card::Spot, contacts::Contact, course::Course, reckoning::Track,
    small_map::SmallMap, wire::Route,
};

/// A link that has left a prompt packet unanswered for this long, beyond its round trip, is routed around.
const SUSPECT_AFTER: Duration = Duration::from_millis(900);
/// A link that has carried nothing of use for this long is idle.
const IDLE_AFTER: Duration = Duration::from_secs(3);
/// Packets a second that a link may bring, with twice that as a burst. A peer within its budgets sends under 1000.
const MAX_PACKET_RATE: f64 = 5000.0;

/// The state of a link's WebRTC connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Connection {
    Opening,
    Open,
    /// Only a link that the loader carries outlives its connection.
    Absent,
}

/// How a link's signals travel.
#[derive(Debug, Clone)]
pub(crate) enum Path {
    Loader,
    Overlay(Route),
}

/// The signaling of one attempt at a connection.
pub(crate) struct Handshake {
    /// When the dialler began, on the loader's clock. Both ends name the attempt by it.
    pub(crate) attempt: Time,
    pub(crate) dialled: bool,
    pub(crate) purpose: LinkPurpose,
    pub(crate) path: Path,
    pub(crate) began: Time,
    pub(crate) sent: u8,
    pub(crate) delivered: u8,
    pub(crate) early: SmallMap<u8, String>,
}

impl Handshake {
    pub(crate) fn new(now: Time, attempt: Time, dialled: bool, purpose: LinkPurpose, path: Path) -> Self {
        Self { attempt, dialled, purpose, path, began: now, sent: 0, delivered: 0, early: SmallMap::default() }
    }
}

pub(crate) struct Link {
    pub(crate) peer: PeerId,
    pub(crate) id: LinkId,
    pub(crate) connection: Connection,
    /// Its packets go through the loader.
    pub(crate) carried: bool,
    pub(crate) congested: bool,
    /// Nothing more is sent on it, and its end waits in the inbox behind its last messages.
    pub(crate) ended: bool,
    pub(crate) handshake: Box<Handshake>,

    pub(crate) in_flight: acks::InFlight,
    pub(crate) arrivals: acks::Arrivals,
    pub(crate) reader: stream::Reader,
    pub(crate) out: outgoing::Outgoing,
    pub(crate) heard_at: Time,
    pub(crate) packet_allowance: Bucket,
    /// How many of its control messages wait in the inbox.
    pub(crate) waiting_control: u32,

    /// Where the other end is and where it heads, while it is a contact.
    pub(crate) spot: Option<Spot>,
    pub(crate) course: Course,
    /// The other end is saturated.
    pub(crate) busy: bool,
    pub(crate) standing: bool,
    pub(crate) duty_until: Time,
    /// When it last carried more than upkeep.
    pub(crate) used_at: Time,
    /// Its silence is probed as early as that of a link to a contact.
    pub(crate) watched_until: Time,
}

impl Link {
    pub(crate) fn new(peer: PeerId, id: LinkId, handshake: Handshake) -> Self {
        let now = handshake.began;
        Self {
            peer,
            id,
            connection: Connection::Opening,
            carried: false,
            congested: false,
            ended: false,
            in_flight: acks::InFlight::default(),
            arrivals: acks::Arrivals::default(),
            reader: stream::Reader::default(),
            out: outgoing::Outgoing::default(),
            heard_at: now,
            packet_allowance: Bucket::new(MAX_PACKET_RATE, 2.0 * MAX_PACKET_RATE),
            waiting_control: 0,
            spot: None,
            course: Course::default(),
            busy: false,
            standing: handshake.purpose == LinkPurpose::Standing,
            duty_until: if handshake.purpose == LinkPurpose::Duty { now + IDLE_AFTER } else { now },
            used_at: now,
            watched_until: now,
            handshake: Box::new(handshake),
        }
    }

    /// Takes note of where the other end is.
    pub(crate) fn locate(&mut self, contact: &Contact) {
        (self.spot, self.course) = (Some(contact.spot), contact.course);
    }

    pub(crate) fn track(&self) -> Option<Track> {
        self.spot.map(|spot| Track { spot, course: self.course })
    }

    pub(crate) fn is_open(&self) -> bool {
        (self.connection == Connection::Open || self.carried) && !self.ended
    }

    /// Open, and answering as far as is known.
    pub(crate) fn is_usable(&self, now: Time) -> bool {
        self.is_open() && !self.is_suspect(now)
    }

    pub(crate) fn is_suspect(&self, now: Time) -> bool {
        let overdue = |from| now > from && now > from + self.in_flight.round_trip();
        self.in_flight.unanswered_since.is_some_and(|since| overdue(since + SUSPECT_AFTER + self.in_flight.allowance))
    }

    pub(crate) fn purpose(&self, now: Time) -> LinkPurpose {
        if self.standing {
            LinkPurpose::Standing
        } else if now < self.duty_until {
            LinkPurpose::Duty
        } else if self.spot.is_some() || now < self.used_at + IDLE_AFTER {
            LinkPurpose::Contact
        } else {
            LinkPurpose::Idle
        }
    }

    /// Has what would leave by `until` leave now.
    pub(crate) fn hasten(&mut self, now: Time, until: Time) {
        if self.out.due <= until {
            self.out.due = now;
        }
        if self.arrivals.ack_due() <= until {
            self.arrivals.acknowledge_by(now);
        }
    }

    /// When it next has something to send.
    pub(crate) fn due(&self) -> Time {
        if !self.is_open() || self.congested {
            return Time::NEVER;
        }
        self.out.due.min(self.out.parcels_due).min(self.arrivals.ack_due()).min(self.in_flight.deadline())
    }
}
