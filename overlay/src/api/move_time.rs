//! When an avatar made a move, on its own clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Time;

const UNIT_MICROS: u64 = 250;

/// It wraps every 16 s, so it only tells how far apart two moves of one walk were.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveTime([u8; 2]);

impl MoveTime {
    /// That of a move made at `time`.
    pub fn new(time: Time) -> Self {
        Self(((time.as_micros() / UNIT_MICROS) as u16).to_le_bytes())
    }

    /// How long after `earlier` it is.
    pub fn since(self, earlier: Self) -> Duration {
        let units = u16::from_le_bytes(self.0).wrapping_sub(u16::from_le_bytes(earlier.0));
        Duration::from_micros(u64::from(units) * UNIT_MICROS)
    }
}
