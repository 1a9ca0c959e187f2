//! Two ends of a link, in virtual time, on a path that loses what a test tells it to.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use nearmesh::internal::{
    ice::CONSENT_LIFETIME,
    stack::{CONGESTED, HandshakeRole, LINGER, WebRtcSignal},
};
use nearmesh_overlay::Channel;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rtc::{shared::error::Result, stun::message::is_stun_message};

use super::{
    dtls::Identity,
    link::{Link, LinkEvent, Transmit},
};

const TICK: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(60);

struct End {
    /// `None` once it has ended.
    link: Option<Link>,
    /// All but the signals.
    events: Vec<LinkEvent>,
    signals: VecDeque<WebRtcSignal>,
    outbox: Vec<Vec<u8>>,
}

/// Whether a datagram from this end is lost.
type Loses = Box<dyn FnMut(usize, &[u8]) -> bool>;

struct Pair {
    now: Instant,
    ends: [End; 2],
    loses: Loses,
}

fn address(end: usize) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, 1 + end as u8], 4000))
}

impl Pair {
    fn new() -> Self {
        let now = Instant::now();
        let ends = [(0, HandshakeRole::Offerer), (1, HandshakeRole::Answerer)].map(|(end, role)| {
            let link = Link::new(now, &Identity::generate().unwrap(), &[address(end).ip()], 4000, role).unwrap();
            End { link: Some(link), events: Vec::new(), signals: VecDeque::new(), outbox: Vec::new() }
        });
        let mut pair = Self { now, ends, loses: Box::new(|_, _| false) };
        pair.input(0, |_, _, _| Ok(()));
        pair
    }

    /// Open, and each end has heard the other.
    fn greeted(mut self) -> Self {
        assert!(self.within(PATIENCE, |pair| pair.ends.iter().all(|end| end.events == [LinkEvent::Opened])));
        (0..2).for_each(|end| self.send(end, Channel::Unreliable, b"hello"));
        assert!(self.within(PATIENCE, |pair| pair.packets(0) == [b"hello"] && pair.packets(1) == [b"hello"]));
        self.ends.iter_mut().for_each(|end| end.events.clear());
        self
    }

    fn input(&mut self, end: usize, input: impl FnOnce(&mut Link, Instant, Transmit) -> Result<()>) {
        let End { link: slot, events, signals, outbox } = &mut self.ends[end];
        let Some(link) = slot else { return };
        let result = input(link, self.now, &mut |to, datagram| {
            assert_eq!(to, address(1 - end));
            outbox.push(datagram.into());
        });
        while let Some(event) = link.poll_event() {
            match event {
                LinkEvent::Signal(signal) => signals.push_back(*signal),
                event => events.push(event),
            }
        }
        slot.take_if(|_| result.is_err());
    }

    fn send(&mut self, end: usize, channel: Channel, packet: &[u8]) {
        self.input(end, |link, now, transmit| link.send(now, channel, packet.into(), transmit));
    }

    fn tick(&mut self) {
        self.now += TICK;
        for (from, to) in [(0, 1), (1, 0)] {
            while let Some(signal) = self.ends[from].signals.pop_front() {
                self.input(to, |link, now, transmit| link.handle_signal(now, signal, transmit));
            }
            for datagram in std::mem::take(&mut self.ends[from].outbox) {
                if !(self.loses)(from, &datagram) {
                    let handle = if is_stun_message(&datagram) { Link::handle_stun } else { Link::handle_dtls };
                    self.input(to, |link, now, transmit| handle(link, now, address(from), &datagram, transmit));
                }
            }
            self.input(to, Link::handle_timeout);
        }
    }

    /// Whether it came to hold in time.
    fn within(&mut self, limit: Duration, holds: impl Fn(&Self) -> bool) -> bool {
        let deadline = self.now + limit;
        while !holds(self) && self.now < deadline {
            self.tick();
        }
        holds(self)
    }

    fn packets(&self, end: usize) -> Vec<&[u8]> {
        let events = self.ends[end].events.iter();
        events
            .filter_map(|event| if let LinkEvent::Packet(packet) = event { Some(&packet[..]) } else { None })
            .collect()
    }

    fn ended(&self) -> [bool; 2] {
        self.ends.each_ref().map(|end| end.link.is_none())
    }
}

#[test]
fn whichever_datagram_of_the_handshake_is_lost_only_the_reliable_channel_retransmits() {
    for lost in 0..30 {
        let (mut pair, mut count) = (Pair::new(), 0..);
        pair.loses = Box::new(move |_, _| count.next() == Some(lost));
        assert!(pair.within(PATIENCE, |pair| pair.ends.iter().any(|end| !end.events.is_empty())));
        let mut pair = pair.greeted();
        pair.loses = Box::new(|_, _| false);
        for end in 0..2 {
            pair.send(end, Channel::Unreliable, b"stale");
            pair.send(end, Channel::Reliable, b"kept");
            pair.ends[end].outbox.clear();
            pair.send(end, Channel::Unreliable, b"fresh");
        }
        pair.within(Duration::from_secs(20), |_| false);
        for end in 0..2 {
            let mut packets = pair.packets(end);
            packets.sort();
            assert_eq!(packets, [&b"fresh"[..], b"kept"], "datagram {lost}, end {end}");
        }
    }
}

#[test]
fn a_flood_congests_a_lossy_link_and_arrives_in_order() {
    let (mut pair, mut rng) = (Pair::new().greeted(), ChaCha8Rng::seed_from_u64(1));
    pair.loses = Box::new(move |_, _| rng.random_bool(0.03));
    let flood: Vec<_> = (0..=CONGESTED / 4096).map(|number| vec![number as u8; 4096]).collect();
    flood.iter().for_each(|packet| pair.send(0, Channel::Reliable, packet));
    assert_eq!(pair.ends[0].events, [LinkEvent::Congestion(true)]);
    assert!(pair.within(PATIENCE, |pair| pair.packets(1) == flood));
    assert_eq!(pair.ends[0].events, [LinkEvent::Congestion(true), LinkEvent::Congestion(false)]);
}

#[test]
fn a_certificate_other_than_the_signalled_one_opens_nothing() {
    for liar in 0..2 {
        let mut pair = Pair::new();
        if liar == 1 {
            let offer = pair.ends[0].signals.pop_front().unwrap();
            pair.input(1, |link, now, transmit| link.handle_signal(now, offer, transmit));
        }
        let Some(WebRtcSignal::Description([.., fingerprint])) = pair.ends[liar].signals.front_mut() else { panic!() };
        *fingerprint = Identity::generate().unwrap().fingerprint().unwrap();
        assert!(!pair.within(PATIENCE, |pair| pair.ends.iter().any(|end| !end.events.is_empty())));
    }
}

#[test]
fn an_idle_link_lasts_only_while_consent_is_given() {
    let mut pair = Pair::new().greeted();
    assert!(!pair.within(CONSENT_LIFETIME * 3, |pair| pair.ended() != [false; 2]));
    pair.loses = Box::new(|_, datagram| is_stun_message(datagram));
    assert!(pair.within(CONSENT_LIFETIME + Duration::from_secs(1), |pair| pair.ended() == [true; 2]));
}

#[test]
fn closing_delivers_the_last_packet_and_ends_both_ends() {
    let mut pair = Pair::new().greeted();
    pair.send(0, Channel::Reliable, b"bye");
    pair.input(0, Link::close);
    assert!(pair.within(LINGER, |pair| pair.ended() == [true; 2]));
    assert_eq!(pair.packets(1), [b"bye"]);
}

#[test]
fn closing_does_not_wait_long_for_an_end_that_is_gone() {
    let mut pair = Pair::new().greeted();
    pair.loses = Box::new(|_, _| true);
    pair.send(0, Channel::Reliable, b"bye");
    pair.input(0, Link::close);
    assert!(pair.within(LINGER + TICK, |pair| pair.ended()[0]));
}

#[test]
fn mangled_datagrams_leave_an_open_link_working() {
    let (mut pair, mut rng) = (Pair::new().greeted(), ChaCha8Rng::seed_from_u64(2));
    pair.send(0, Channel::Reliable, b"intact");
    let original = pair.ends[0].outbox.last().unwrap().clone();
    for _ in 0..2000 {
        let mut mangled = original.clone();
        mangled[rng.random_range(0..original.len())] ^= rng.random_range(1..=u8::MAX);
        mangled.truncate(rng.random_range(0..2 * original.len()));
        for handle in [Link::handle_stun, Link::handle_dtls] {
            pair.input(1, |link, now, transmit| handle(link, now, address(0), &mangled, transmit));
        }
    }
    assert!(pair.within(PATIENCE, |pair| pair.packets(1) == [b"intact"]));
}
