//! Multicasts and private messages between a few whole peers.

mod far;
mod multicast;
mod private;
mod topics;

use std::time::Duration;

use nearmesh_lobby::{Admitted, Host, Lobby, LobbyLimits};
use nearmesh_overlay::{Delivery, Event, MessageId, Position, SendError, Settings, World};
use nearmesh_rig::{Rig, Tap};

const SECRET: &[u8] = b"the password is swordfish";
const BOTH: [Delivery; 2] = [Delivery::Unreliable, Delivery::Reliable];

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Keeps all that shows any eight bytes of the secret.
#[derive(Default)]
struct Eavesdropper {
    seen: Vec<Vec<u8>>,
    seen_by_loader: usize,
    /// It changes a byte of the secret in the packet with this index among those seen.
    changes: Option<usize>,
}

fn find_secret(bytes: &[u8]) -> Option<usize> {
    bytes.windows(8).position(|part| SECRET.windows(8).any(|secret| secret == part))
}

impl Tap for Eavesdropper {
    fn to_peer(&mut self, bytes: &mut Vec<u8>) {
        if let Some(at) = find_secret(bytes) {
            bytes[at] ^= u8::from(self.changes == Some(self.seen.len()));
            self.seen.push(bytes.clone());
        }
    }

    fn to_loader(&mut self, bytes: &mut Vec<u8>) {
        self.seen_by_loader += usize::from(find_secret(bytes).is_some());
    }
}

struct TokenIsSubject;

impl Host for TokenIsSubject {
    fn admit(&self, token: Option<&str>) -> Result<Admitted, String> {
        Ok(Admitted { subject: token.map(Into::into), claims: None })
    }
}

type Scene = Rig<Eavesdropper>;

fn empty(directory: bool) -> Scene {
    let (world, mut limits) = (World::default(), LobbyLimits::default());
    limits.directory = directory;
    let mut rig = Rig::new(world.clone(), ms(10), Eavesdropper::default());
    rig.restart_loader_as(Lobby::new(world, [7; 32], [0; 32]).with_limits(limits).with_host(TokenIsSubject));
    rig
}

/// Its subject is its index.
fn join(rig: &mut Scene, x: f64) {
    let (position, token) = (Some(Position::new(x, 5.0, 0.0)), Some(rig.peers().len().to_string()));
    rig.join(Settings { position, token, ..Settings::default() });
    rig.run(ms(3000));
}

/// Three peers at these places, of which the first and the last have only the one between them as a way to each other.
fn relayed(places: [f64; 3]) -> Scene {
    let mut rig = empty(false);
    places.into_iter().for_each(|x| join(&mut rig, x));
    rig.set_blocked(0, 2, true);
    rig.cut(0, 2);
    rig.run(ms(2000));
    assert!(rig.link(0, 2).is_none());
    rig
}

/// The subjects of the senders from whom a peer has had the secret. It must have had nothing else.
fn heard(rig: &Scene, index: usize) -> Vec<&str> {
    let messages = rig.events(index).iter().filter_map(|event| match event {
        Event::Message { subject, data, .. } => Some((subject, data)),
        _ => None,
    });
    messages
        .inspect(|(_, data)| assert!(data.starts_with(SECRET)))
        .map(|(subject, _)| subject.as_deref().unwrap())
        .collect()
}

/// The one outcome of a message.
fn outcome(rig: &Scene, index: usize, message: MessageId) -> Result<(), SendError> {
    let outcomes = rig.events(index).iter().filter_map(|event| match event {
        Event::Sent(id, outcome) if *id == message => Some(outcome.clone()),
        _ => None,
    });
    let [outcome] = outcomes.collect::<Vec<_>>().try_into().expect("exactly one outcome");
    outcome
}

fn send(rig: &mut Scene, from: usize, to: usize, delivery: Delivery) -> MessageId {
    let to = rig.peer(to).id();
    rig.with_peer(from, |peer, now| peer.send(now, to, SECRET.into(), delivery)).unwrap()
}
