//! A transport with links that need no other end, for the tests of every layer.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{OwnCard, Ranking, SignalPath, Slot, Transport};
use crate::{
    Action, LinkPurpose, PeerId, Settings, Time,
    wire::{self, Card, Control, Entry, Packet},
};

pub(crate) const START: Time = Time::from_micros(1_000_000_000);

/// The id that [`Card::example`] gives avatar `number`.
pub(crate) fn id(number: u8) -> PeerId {
    PeerId::from_bytes([0, 0, 0, 0, 0, number])
}

/// Everyone is at the same distance.
impl Ranking for () {
    fn distance_to_peer(&self, _: PeerId) -> f32 {
        1.0
    }

    fn distance_to_link(&self, _: Slot) -> f32 {
        1.0
    }

    fn is_out_of_sight(&self, _: Slot) -> bool {
        false
    }

    fn watched_feeds(&self, _: Slot) -> usize {
        0
    }
}

/// What left for one peer.
#[derive(Default)]
pub(crate) struct SentTo {
    pub(crate) frames: Vec<Control>,
    pub(crate) entries: Vec<Entry>,
}

impl Transport {
    /// Peer 0, with an open link to each of `others`. The link events still wait.
    pub(crate) fn linked_to(others: &[u8]) -> Self {
        let mut transport = Self::new(id(0), &Settings::default());
        for &other in others {
            let slot = transport.dial(START, START, id(other), LinkPurpose::Contact, SignalPath::Loader, &()).unwrap();
            transport.handle_connection_open(START, slot);
        }
        transport.actions.clear();
        transport
    }

    pub(crate) fn slot(&self, other: u8) -> Slot {
        self.links.to(id(other)).unwrap()
    }

    /// Flushes, and takes out what leaves for `other`.
    pub(crate) fn sent_to(&mut self, now: Time, other: u8) -> SentTo {
        let own = OwnCard { card: &Card::example(0, 1, 0.0, 0.0), made_at: now, moved_at: None };
        self.flush(now, own, &mut ChaCha8Rng::seed_from_u64(0));
        let (wanted, mut sent) = (self.links[self.slot(other)].id(), SentTo::default());
        self.actions.retain(|action| {
            let Action::Send { link, bytes, .. } = action else { return true };
            let packet = Packet::decode(bytes).filter(|_| *link == wanted);
            let mut codec = wire::EntryCodec::new(matches!(packet, Some((Packet::PackedBatch(_), _))));
            if let Some((Packet::Batch(header) | Packet::PackedBatch(header), mut entries)) = packet {
                let mut frames = header.chunk.map_or(&[][..], |chunk| chunk.frames);
                sent.frames.extend(std::iter::from_fn(|| wire::take::<Control>(&mut frames)));
                sent.entries.extend(std::iter::from_fn(|| codec.take(&mut entries)));
            }
            *link != wanted
        });
        sent
    }
}
