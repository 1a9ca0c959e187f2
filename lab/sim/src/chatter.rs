//! The messages that avatars broadcast beside their moves.

use std::time::Duration;

use nearmesh_overlay::Delivery;

/// Every avatar broadcasts at a steady rate, each at a phase of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Chatter {
    /// Messages a second from each avatar, above 0.
    pub hz: f64,
    /// The size of each, and at least [`Self::MIN_BYTES`].
    pub bytes: usize,
    /// A reliable one goes without receipts. `--chatter` is unreliable.
    pub delivery: Delivery,
}

impl Chatter {
    /// A message begins with its number.
    pub const MIN_BYTES: usize = size_of::<u32>();

    /// That of `--chatter HZ@BYTES`.
    pub fn unreliable(hz: f64, bytes: usize) -> Self {
        Self { hz, bytes, delivery: Delivery::Unreliable }
    }

    /// The time between one avatar's messages.
    pub fn period(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.hz)
    }

    /// The message with this number.
    pub fn message(&self, number: u32) -> Vec<u8> {
        let mut data = number.to_le_bytes().to_vec();
        data.resize(self.bytes.max(Self::MIN_BYTES), b'.');
        data
    }

    /// The number of a message that may be one of these.
    pub fn number_of(&self, data: &[u8]) -> Option<u32> {
        let is_sized = data.len() == self.bytes.max(Self::MIN_BYTES);
        data.first_chunk().filter(|_| is_sized).map(|number| u32::from_le_bytes(*number))
    }
}
