//! The entries of a batch, written and read in order. Packed, each takes about a quarter less.
//!
//! A packed entry starts with one byte for its kind, its hops and which fields follow, and gives its position as an
//! offset from the entry before. One that does not fit that form follows the byte [`PLAIN`], as it is.

use glam::IVec3;

use super::{Card, Tail};
use crate::wire::{Entry, EntryKind, append, take};

const PLAIN: u8 = u8::MAX;
const HOPS: u8 = 0b111;
const INTRODUCTION: u8 = 1 << 3;
const MUTUAL: u8 = 1 << 4;
const HAS_HEIGHT: u8 = 1 << 5;
const HAS_TAIL: u8 = 1 << 6;

/// Use one for each batch.
pub(crate) struct EntryCodec {
    is_packed: bool,
    last_at: IVec3,
}

impl EntryCodec {
    pub(crate) fn new(is_packed: bool) -> Self {
        Self { is_packed, last_at: IVec3::ZERO }
    }

    pub(crate) fn append(&mut self, bytes: &mut Vec<u8>, entry: &Entry) {
        let card = &entry.card;
        let offset = card.at.wrapping_sub(std::mem::replace(&mut self.last_at, card.at));
        let kind = match entry.kind {
            _ if !self.is_packed => return append(bytes, entry),
            EntryKind::Feed => Some(0),
            EntryKind::Introduction { mutual } => Some(INTRODUCTION | if mutual { MUTUAL } else { 0 }),
            EntryKind::Pushed(_) | EntryKind::TimedFeed(_) => None,
        };
        let fits = entry.hops <= HOPS && offset.to_array().into_iter().all(|along| i16::try_from(along).is_ok());
        let Some(kind) = kind.filter(|_| fits) else {
            bytes.push(PLAIN);
            return append(bytes, entry);
        };
        let (has_height, has_tail) = (offset.z != 0, card.tail != Tail::None);
        bytes.push(entry.hops | kind | if has_height { HAS_HEIGHT } else { 0 } | if has_tail { HAS_TAIL } else { 0 });
        let [x, y, z] = offset.to_array().map(|along| (along as i16).to_le_bytes());
        append(bytes, &(card.id, card.version, x, y, card.speed, card.flags, entry.age));
        if has_height {
            bytes.extend(z);
        }
        if has_tail {
            append(bytes, &card.tail);
        }
    }

    /// Reads the next entry, and moves `bytes` past it.
    pub(crate) fn take(&mut self, bytes: &mut &[u8]) -> Option<Entry> {
        let head = if self.is_packed { *bytes.split_off_first()? } else { PLAIN };
        let entry = if head == PLAIN { take(bytes)? } else { self.unpack(head, bytes)? };
        self.last_at = entry.card.at;
        Some(entry)
    }

    fn unpack(&self, head: u8, bytes: &mut &[u8]) -> Option<Entry> {
        let has = |bit| head & bit != 0;
        let (id, version, x, y, speed, flags, age) = take(bytes)?;
        let z = if has(HAS_HEIGHT) { take(bytes)? } else { [0; 2] };
        let tail = if has(HAS_TAIL) { take(bytes)? } else { Tail::None };
        let at = self.last_at.wrapping_add([x, y, z].map(|along| i32::from(i16::from_le_bytes(along))).into());
        let kind = if has(INTRODUCTION) { EntryKind::Introduction { mutual: has(MUTUAL) } } else { EntryKind::Feed };
        Some(Entry { card: Card { id, version, at, speed, flags, tail }, hops: head & HOPS, age, kind })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{RngExt, SeedableRng, seq::IndexedRandom};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::{
        MoveTime, Time, World,
        wire::{Age, encode},
    };

    fn packed(entries: &[Entry]) -> Vec<u8> {
        let (mut codec, mut bytes) = (EntryCodec::new(true), Vec::new());
        entries.iter().for_each(|entry| codec.append(&mut bytes, entry));
        bytes
    }

    #[test]
    fn every_entry_reads_back_as_it_was() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let [plain, mutual] = [false, true].map(|mutual| EntryKind::Introduction { mutual });
        let kinds = [EntryKind::Feed, plain, mutual, EntryKind::TimedFeed(MoveTime::new(Time::ZERO))];
        let along = [0, 0, 0, 1, -1, 32_767, 32_768, -32_768, i32::MAX, i32::MIN];
        let entry = |number: u32| {
            let mut card = Card::example(rng.random(), number * number, 0.0, 3.0);
            card.at = IVec3::from_array([(); 3].map(|()| *along.choose(&mut rng).unwrap()));
            card.set_extras(&World::default(), 10.0, number % 3, &[]);
            card.set_velocity(&World::default(), glam::Vec2::X * (number % 2) as f32);
            let (hops, kind) = (rng.random_range(0..10), kinds.choose(&mut rng).unwrap().clone());
            Entry { card, hops, age: Age::new(Duration::from_millis(rng.random_range(0..7000))), kind }
        };
        let entries: Vec<_> = (0..2000).map(entry).collect();
        let (mut codec, bytes) = (EntryCodec::new(true), packed(&entries));
        let mut rest = &bytes[..];
        let read: Vec<_> = std::iter::from_fn(|| codec.take(&mut rest)).collect();
        assert_eq!(encode(&read), encode(&entries));
    }

    #[test]
    fn a_neighbours_card_is_a_quarter_shorter() {
        let card = |x| Card { at: IVec3::new(x, 50_000, 0), ..Card::example(1, 300, 0.0, 3.0) };
        let entries =
            [50_000, 70_000].map(|x| Entry { card: card(x), hops: 1, age: Age::default(), kind: EntryKind::Feed });
        assert_eq!([encode(&entries[1]).len(), packed(&entries).len() - packed(&entries[..1]).len()], [21, 16]);
    }
}
