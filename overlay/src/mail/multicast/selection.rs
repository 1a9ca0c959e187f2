//! Which of a set of ids are chosen, in little more than a bit for each. For any other id the answer is arbitrary.
//!
//! Each id stands for a parity check on eight neighbouring bytes, and the table solves them all: the ribbon retrieval of
//! Dillinger and Walzer (2021).

use serde::{Deserialize, Serialize};

use crate::PeerId;

const WINDOW: usize = 8;
/// Room for as many ids as a peer has contacts.
const MAX_BYTES: usize = 1280;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::mail) struct Selection(#[serde(with = "serde_bytes")] Vec<u8>);

impl Selection {
    /// `None` if there are too many.
    pub(in crate::mail) fn new(choices: &[(PeerId, bool)]) -> Option<Self> {
        // The length seeds the hash, so a longer table is also a fresh try.
        (WINDOW.max(2 + choices.len() * 9 / 64)..=MAX_BYTES).find_map(|length| solve(choices, length)).map(Self)
    }

    pub(super) fn size(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_bounded(&self) -> bool {
        (WINDOW..=MAX_BYTES).contains(&self.0.len())
    }

    /// It must be bounded.
    pub(super) fn has(&self, id: PeerId) -> bool {
        let (start, mask) = check_of(id, self.0.len());
        self.0[start..].first_chunk().is_some_and(|&window| is_odd(u64::from_le_bytes(window) & mask))
    }
}

fn is_odd(bits: u64) -> bool {
    bits.count_ones() % 2 == 1
}

/// The first byte of an id's window in a table of this length, and the bits of it that count.
fn check_of(id: PeerId, length: usize) -> (usize, u64) {
    let mix = |bits: u64| (bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mask = mix(mix(mix(id.to_u64() | ((length as u64) << 48))));
    ((mix(mask) >> 32) as usize % (length - WINDOW + 1), mask ^ (mask >> 32))
}

/// Gaussian elimination, which takes linear time as each row is short.
fn solve(choices: &[(PeerId, bool)], length: usize) -> Option<Vec<u8>> {
    let mut rows = vec![(0u64, false); 8 * length];
    for &(id, mut parity) in choices {
        let (start, mut mask) = check_of(id, length);
        let mut at = 8 * start;
        while mask != 0 {
            at += mask.trailing_zeros() as usize;
            mask >>= mask.trailing_zeros();
            if rows[at].0 == 0 {
                rows[at] = (mask, parity);
            }
            (mask, parity) = (mask ^ rows[at].0, parity ^ rows[at].1);
        }
        if parity {
            return None;
        }
    }
    let (mut table, mut window) = (vec![0; length], 0u64);
    for (at, &(mask, parity)) in rows.iter().enumerate().rev() {
        window <<= 1;
        window |= u64::from(is_odd(window & mask) ^ parity);
        table[at / 8] = window as u8;
    }
    Some(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_gets_its_answer_from_little_more_than_a_bit() {
        for count in [0, 1, 7, 40, 63, 64, 65, 250, 1000, 8192u32] {
            let choice = |number: u32| {
                let [a, b, c, d] = number.to_be_bytes();
                (PeerId::from_bytes([count as u8, 0, a, b, c, d]), number.count_ones() % 3 == 1)
            };
            let choices: Vec<_> = (0..count).map(choice).collect();
            let selection = Selection::new(&choices).unwrap();
            assert!(selection.is_bounded() && selection.size() <= 10 + choices.len() * 10 / 64, "{count}");
            assert!(choices.iter().all(|&(id, is_chosen)| selection.has(id) == is_chosen), "{count}");
        }
    }

    #[test]
    fn a_table_from_the_network_may_be_too_short_or_too_long() {
        assert_eq!([7, 8, 1280, 1281].map(|size| Selection(vec![0; size]).is_bounded()), [false, true, true, false]);
    }
}
