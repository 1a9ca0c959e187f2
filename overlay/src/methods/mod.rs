//! The awareness methods: how a peer finds out who is near. A new one is a module here and a line in [`build`].

#[cfg(feature = "published")]
mod cover;
mod cover_plus;
#[cfg(feature = "published")]
mod kawahara;
#[cfg(feature = "published")]
mod published;
#[cfg(feature = "published")]
mod von;

use crate::{Insight, Method, PeerId, Time, card::Card, node::Node, rendezvous::Notice, wire::Trail};

/// What happens to a peer that its method may act on.
#[derive(Debug)]
#[cfg_attr(not(feature = "published"), allow(dead_code))]
pub(crate) enum News {
    /// The loader's welcome, first and after each reconnect, and its answers.
    Loader(Notice),
    /// [`Node::card`] has a new version, after a move or as a heartbeat.
    Moved {
        /// It went further than neighbours could follow, or widened its AOI.
        jumped: bool,
    },
    /// A published method's position update has left the inbox. The card fits the world.
    Update {
        from: PeerId,
        card: Card,
        attachment: Box<[u8]>,
    },
    /// What the other end of a link gave to [`Node::tell`].
    Told {
        from: PeerId,
        bytes: Vec<u8>,
    },
    /// A routed letter. One that has not `arrived` could not be passed on.
    Letter {
        trail: Trail,
        arrived: bool,
        bytes: Vec<u8>,
    },
    /// An offer made a new contact, which has been told of this peer too if it is `mutual`.
    Met {
        id: PeerId,
        mutual: bool,
    },
    LinkOpened(PeerId),
    /// A link was closed or did not open. If its other end `left` the world, it is no contact any more.
    LinkLost {
        peer: PeerId,
        left: bool,
    },
    /// About five times a second, and at [`Awareness::poll_timeout`].
    Tick,
    /// The last news. What the method tells open links now leaves before the goodbye.
    Leaving,
}

/// One way of finding neighbours. It keeps [`Node::contacts`], from which the application is told who is nearby.
pub(crate) trait Awareness: Send {
    fn handle(&mut self, node: &mut Node, news: News);

    /// When it needs a [`News::Tick`] before the regular one.
    fn poll_timeout(&self) -> Time {
        Time::NEVER
    }

    /// Adds what is particular to the method: its regions, its Voronoi cell, its radius.
    fn describe(&self, node: &Node, insight: &mut Insight);

    fn is_supernode(&self) -> bool {
        false
    }

    fn is_covered(&self) -> bool {
        false
    }
}

/// `None` if this build leaves the world's method out.
pub(crate) fn build(node: &Node) -> Option<Box<dyn Awareness>> {
    match node.world.method {
        Method::CoverPlus => Some(Box::new(cover_plus::CoverPlus::new(node))),
        #[cfg(feature = "published")]
        Method::Cover => Some(Box::<cover::Cover>::default()),
        #[cfg(feature = "published")]
        Method::Von => Some(Box::<von::Von>::default()),
        #[cfg(feature = "published")]
        Method::Kawahara => Some(Box::<kawahara::Kawahara>::default()),
        #[cfg(not(feature = "published"))]
        _ => None,
    }
}
