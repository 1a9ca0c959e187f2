//! Everything that a live peer reads: packets on links, the parcels and signaling in them, and the loader's frames.
#![no_main]

use nearmesh_fuzz::{Victim, play};

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(play(input, Victim::Peers)));
