//! The mail layer alone, over a seeded network that misbehaves on demand.

mod backpressure;
mod capabilities;
mod claims;
mod forgery;
mod golden;
mod messages;
mod multicast;
mod privacy;
mod random_faults;
mod state;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{LARGEST_MESSAGE, LARGEST_STATE, Mail, MailEvent, Parcel, Via};
use crate::{Delivery, MessageId, PeerId, SendError, Time, identity::Identity, routing::Reachability};

const SECOND: Duration = Duration::from_secs(1);

struct Endpoint {
    identity: Identity,
    mail: Mail,
    /// How it reaches everybody.
    reach: Reachability,
    frozen_until: Time,
    /// Its upload, if that is limited, and when the next parcel may leave.
    bytes_per_second: Option<u32>,
    free_at: Time,
    sent_bytes: usize,
    messages: Vec<(PeerId, Vec<u8>)>,
    outcomes: BTreeMap<MessageId, Result<(), SendError>>,
    profiles: Vec<PeerId>,
}

struct Flight {
    from: PeerId,
    direct: bool,
    parcel: Parcel,
}

struct Net {
    now: Time,
    nodes: Vec<Endpoint>,
    flights: BTreeMap<(Time, u64), Flight>,
    launched: u64,
    rng: ChaCha8Rng,
    loss: f64,
    /// The chance that a parcel comes again, up to three minutes later.
    repeats: f64,
    jitter: Duration,
}

impl Net {
    fn new(nodes: u8, seed: u64) -> Self {
        let node = |index| Endpoint {
            identity: Identity::admitted(index, None),
            mail: Mail::new(seed),
            reach: Reachability::Direct,
            frozen_until: Time::ZERO,
            bytes_per_second: None,
            free_at: Time::ZERO,
            sent_bytes: 0,
            messages: Vec::new(),
            outcomes: BTreeMap::new(),
            profiles: Vec::new(),
        };
        Self {
            now: Time::ZERO + 100 * SECOND,
            nodes: (0..nodes).map(node).collect(),
            flights: BTreeMap::new(),
            launched: 0,
            rng: ChaCha8Rng::seed_from_u64(seed),
            loss: 0.0,
            repeats: 0.0,
            jitter: Duration::ZERO,
        }
    }

    fn id(&self, node: usize) -> PeerId {
        self.nodes[node].identity.id()
    }

    fn send(&mut self, from: usize, to: usize, data: &[u8], delivery: Delivery) -> MessageId {
        let to = self.id(to);
        self.nodes[from].mail.send(self.now, to, Arc::from(data), delivery).unwrap()
    }

    /// Tells `viewer` the version that `owner`'s positions carry.
    fn show(&mut self, owner: usize, viewer: usize, distance: f32) {
        let (id, version) = (self.id(owner), self.nodes[owner].mail.profile_version(&self.nodes[owner].identity));
        self.nodes[viewer].mail.note_profile(self.now, id, version, distance);
    }

    fn received(&self, node: usize) -> Vec<&[u8]> {
        self.nodes[node].messages.iter().map(|(_, data)| &data[..]).collect()
    }

    /// Jumps from one wake-up to the next, so a timer that is not announced never fires.
    fn run(&mut self, duration: Duration) {
        let (end, mut idle_rounds) = (self.now + duration, 0);
        loop {
            (0..self.nodes.len()).for_each(|node| self.serve(node));
            let landing = self.flights.keys().next().map_or(Time::NEVER, |&(at, _)| at);
            let timers = self.nodes.iter().map(|node| node.mail.poll_timeout().max(node.frozen_until));
            let next = timers.fold(landing, Time::min);
            let next = next.max(self.now);
            idle_rounds = if next == self.now && landing > next { idle_rounds + 1 } else { 0 };
            assert!(idle_rounds < 2, "a timer stays due");
            self.now = next.min(end);
            if next > end {
                return;
            }
            if landing == next {
                let (_, Flight { from, direct, parcel }) = self.flights.pop_first().unwrap();
                let Some(node) = self.nodes.iter_mut().find(|node| node.identity.id() == parcel.to) else { continue };
                if node.frozen_until <= next {
                    _ = node.mail.handle_parcel(next, next, &mut node.identity, from, via(direct), &parcel.bytes);
                }
            }
        }
    }

    fn serve(&mut self, index: usize) {
        let (now, node) = (self.now, &mut self.nodes[index]);
        if node.frozen_until > now {
            return;
        }
        if node.mail.poll_timeout() <= now {
            node.mail.handle_timeout(now);
        }
        loop {
            while let Some(event) = node.mail.poll_event() {
                match event {
                    MailEvent::Message { from, data, .. } => node.messages.push((from, data)),
                    MailEvent::Sent(id, outcome) => {
                        assert!(node.outcomes.insert(id, outcome).is_none(), "a second outcome")
                    }
                    MailEvent::Profile(peer) => node.profiles.push(peer),
                }
            }
            let reach = if node.free_at > now { Reachability::Wait } else { node.reach };
            let Some(parcel) = node.mail.poll_parcel(now, now, &node.identity, &mut |_| reach) else { return };
            let direct = reach == Reachability::Direct;
            assert!(parcel.bytes.len() <= if direct { 8500 } else { 4500 });
            node.sent_bytes += parcel.bytes.len();
            if let Some(rate) = node.bytes_per_second {
                node.free_at = node.free_at.max(now - SECOND / 4) + SECOND * parcel.bytes.len() as u32 / rate;
            }
            for (chance, spread) in [(1.0 - self.loss, self.jitter), (self.repeats, 180 * SECOND)] {
                if self.rng.random_bool(chance) {
                    let delay = Duration::from_millis(40) + spread.mul_f64(self.rng.random::<f64>().powi(4));
                    self.launched += 1;
                    let flight = Flight { from: node.identity.id(), direct, parcel: parcel.clone() };
                    self.flights.insert((now + delay, self.launched), flight);
                }
            }
        }
    }
}

/// Bytes that differ from place to place and from `tag` to `tag`.
fn pattern(tag: u32, length: usize) -> Vec<u8> {
    (tag << 20..).flat_map(u32::to_le_bytes).take(length).collect()
}

fn via(direct: bool) -> Via {
    if direct { Via::Link(None) } else { Via::Relay }
}
