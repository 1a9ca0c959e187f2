//! Whether an avatar needs a supernode.

use glam::Vec2;

use crate::{
    discovery::context::Context,
    geometry::{Coverage, Location, WATCH},
    presence::Contact,
};

/// Avatars within this part of a watch radius are on one spot, where the lowest id covers the rest.
const SAME_SPOT: f32 = 0.02;

/// Whether whoever comes into range is in range of a neighbour first.
pub(super) fn is_covered(cx: &Context) -> bool {
    if !cx.usable_links().any(|link| link.location().is_some()) {
        return false;
    }
    let watch = cx.location().watch();
    let mut coverage = Coverage::new(watch);
    // A slow avatar links to few of its neighbours, and the others cannot introduce anyone to it.
    let most_hops = if cx.is_slow() { 1 } else { u8::MAX };
    cx.contacts().iter().filter(|contact| !contact.is_stalled() && contact.hops() <= most_hops).any(|contact| {
        let offset = cx.location().offset(contact.location());
        // A neighbour with a wider radius counts as no wider, or it alone would have to watch out for all in its range.
        let radius = contact.location().watch().min(watch);
        if offset.length() > SAME_SPOT * watch || !cx.mechanisms().coverage_ties {
            coverage.add(offset, radius);
        } else if contact.id() < cx.id() && radius > (1.0 - SAME_SPOT) * watch {
            return true;
        }
        coverage.is_complete()
    })
}

/// Whether it has the lowest id in its grid cell, and so reports even when covered. A cell's diagonal is a watch radius,
/// so all in it know each other.
pub(super) fn is_cell_reporter(cx: &Context) -> bool {
    let side = cx.world().aoi as f32 * WATCH / std::f32::consts::SQRT_2;
    let cell = |location: &Location| -> Vec2 { (location.ground() / side).floor() };
    let own = cell(cx.location());
    let outranks =
        |contact: &Contact| contact.id() < cx.id() && !contact.is_stalled() && cell(contact.location()) == own;
    cx.mechanisms().cell_reporters && !cx.contacts().iter().any(outranks)
}
