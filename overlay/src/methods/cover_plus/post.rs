//! Sends letters, to this peer as to any other.

use std::collections::VecDeque;

use super::messages::{Errand, Leg, Letter};
use crate::{
    node::Node,
    wire::{self, Cargo, Route, Trail},
};

/// A letter in this peer's hands.
pub(super) struct Delivery {
    pub(super) trail: Trail,
    /// False if it is here only because it could not be passed on.
    pub(super) arrived: bool,
    pub(super) letter: Letter,
}

#[derive(Default)]
pub(super) struct Post {
    pub(super) delivered: VecDeque<Delivery>,
}

impl Post {
    pub(super) fn send(&mut self, node: &mut Node, route: Route, letter: Letter) -> bool {
        self.pass_on(node, route, Trail::default(), letter)
    }

    /// Sends a letter in the name of the peer that `trail` leads back to. False if there is no way.
    pub(super) fn pass_on(&mut self, node: &mut Node, route: Route, trail: Trail, letter: Letter) -> bool {
        if route.last().is_none_or(|&target| target == node.id()) {
            self.delivered.push_back(Delivery { trail, arrived: true, letter });
            return true;
        }
        let detour = letter.can_detour();
        let Err(envelope) =
            node.send_routed(route, trail, Cargo::Letter { detour, asks: letter.asks() }, wire::encode(&letter))
        else {
            return true;
        };
        if detour {
            self.delivered.push_back(Delivery { trail: envelope.trail, arrived: false, letter });
        }
        false
    }
}

impl Letter {
    fn asks(&self) -> bool {
        matches!(
            self,
            Self::Report(_) | Self::Astray(_) | Self::Seek(_) | Self::Errand { errand: Errand::Report(_), .. }
        )
    }
    /// Whether a peer that cannot pass it on can still find its supernode, by way of the root.
    fn can_detour(&self) -> bool {
        matches!(self, Self::Report(_) | Self::Errand { leg: Leg::Across, .. })
    }
}
