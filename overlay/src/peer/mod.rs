//! The peer: it owns the layers, and is the only place that knows them all.

mod directory;
mod dispatch;
mod driving;
mod enforcing;
mod inspection;
mod lifecycle;
mod liveness;
mod mailing;
mod objects;
mod path_watch;
#[cfg(feature = "published")]
mod study;
mod verbs;

use std::{collections::VecDeque, time::Duration};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};
use tracing::{Span, span::EnteredSpan};

use self::{liveness::Liveness, path_watch::PathWatch};
use crate::{
    Event, Refusals, Settings, Time,
    bootstrap::{Lookups, Reporter, Session},
    discovery::{Discovery, Input},
    identity::Identity,
    mail::Mail,
    moderation::{Blocks, Moderation},
    objects::Objects,
    presence::{LinkAccess, Presence},
    routing::Router,
    transport::Transport,
    util::Ticker,
};

/// One peer: all of the protocol, with no I/O, clock or thread of its own.
///
/// A driver repeats these steps, with a `now` that never goes back:
///
/// 1. Pass on what happened: the `handle_*` methods and the application's verbs.
/// 2. Call [`Self::drain_one`] until it returns false or a time slice of a few milliseconds is spent. After each
///    call, hand every [`Self::poll_event`] to the application, so that its cost shows as a backlog in the inbox.
/// 3. Carry out every [`Self::poll_action`].
/// 4. If [`Self::has_backlog`], yield to the event loop and go to 2. Otherwise wait for input or for
///    [`Self::poll_timeout`], and then call [`Self::handle_timeout`]. A due timeout is served during a backlog too.
///
/// It logs its decisions through `tracing`, at the levels `debug` and `trace`, in a span named `peer` that has its id.
pub struct Peer {
    now: Time,
    span: Span,
    rng: ChaCha8Rng,
    ticker: Ticker,
    liveness: Liveness,
    path_watch: PathWatch,
    refusals: Refusals,

    identity: Identity,
    session: Session,
    lookups: Lookups,
    reporter: Reporter,
    transport: Transport,
    presence: Presence,
    /// From joining until leaving.
    discovery: Option<Box<dyn Discovery>>,
    moderation: Moderation,
    blocks: Blocks,
    mail: Mail,
    objects: Objects,

    discovery_inputs: VecDeque<Input>,
    events: VecDeque<Event>,
    round_trips: VecDeque<Duration>,
}

impl Peer {
    /// Starts to join. `seed` makes the peer's key, so outside a simulation it must be secret and random.
    pub fn new(settings: Settings, seed: [u8; 32], now: Time) -> Self {
        let rng_seed = Sha256::new_with_prefix("nearmesh rng").chain_update(seed).finalize();
        let (mut rng, identity) = (ChaCha8Rng::from_seed(rng_seed.into()), Identity::new(seed));
        let id = identity.id();
        let mut peer = Self {
            now,
            span: tracing::debug_span!(parent: None, "peer", %id),
            ticker: Ticker::STOPPED,
            liveness: Liveness::default(),
            path_watch: PathWatch::default(),
            refusals: Refusals::default(),
            identity,
            session: Session::new(&settings, rng.random(), now),
            mail: Mail::new(rng.random()),
            objects: Objects::new(id),
            reporter: Reporter::new(settings.kind, rng.random(), now),
            transport: Transport::new(id, &settings),
            presence: Presence::new(id, &settings),
            discovery: None,
            lookups: Lookups::default(),
            moderation: Moderation::default(),
            blocks: Blocks::default(),
            rng,
            discovery_inputs: VecDeque::new(),
            events: VecDeque::new(),
            round_trips: VecDeque::new(),
        };
        peer.dispatch();
        peer
    }

    /// Starts the work for one input: moves the clock on, and enters the peer's span if anyone listens.
    #[inline]
    fn begin(&mut self, now: Time) -> Option<EnteredSpan> {
        self.now = self.now.max(now);
        (tracing::level_enabled!(tracing::Level::DEBUG)).then(|| self.span.clone().entered())
    }

    /// The loader's clock.
    fn clock(&self) -> Time {
        self.session.clock(self.now)
    }

    /// Presence, and what it acts through.
    fn presence(&mut self) -> (&mut Presence, LinkAccess<'_>) {
        (&mut self.presence, LinkAccess { now: self.now, transport: &mut self.transport, rng: &mut self.rng })
    }

    fn router(&mut self) -> Router<'_> {
        Router::new(self.now, &mut self.transport, self.presence.contacts(), &mut self.refusals)
    }
}
