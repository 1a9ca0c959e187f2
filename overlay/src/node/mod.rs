//! What a peer is under every awareness method: links, contacts, routes and the inbox.

mod feeds;
mod handshake;
mod receive;
mod room;
mod routing;
mod send;
mod subscribers;
mod upkeep;
mod view;

use std::{collections::VecDeque, time::Duration};

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

pub(crate) use self::{feeds::KEEP, send::RIDE};
use crate::{
    Action, Budgets, Event, Method, PeerId, Settings, Time, World,
    bucket::Bucket,
    card::{Card, Spot},
    contacts::Contacts,
    course::Course,
    identity::Identity,
    inbox::Inbox,
    link::Links,
    mail::Mail,
    methods::News,
    pacing::{Pacing, Subscriber},
    reckoning::Track,
    rendezvous::Session,
    report::Reporter,
    saturation::Saturation,
    upload::Upload,
};

/// Signals that a peer checks a second, with twice that as a burst. Each costs two signature checks.
const MAX_SIGNAL_RATE: f64 = 500.0;
/// A newcomer counts as in touch for this long while its first link opens.
const FIRST_LINK_TIME: Duration = Duration::from_secs(5);

pub(crate) struct Node {
    pub(crate) now: Time,
    pub(crate) world: World,
    pub(crate) settings: Settings,
    pub(crate) identity: Identity,
    pub(crate) session: Session,
    pub(crate) mail: Mail,
    pub(crate) reporter: Reporter,
    pub(crate) rng: ChaCha8Rng,

    /// This peer's avatar as last published, and the links that get its updates.
    pub(crate) card: Card,
    pub(crate) spot: Spot,
    pub(crate) course: Course,
    pub(crate) subscribers: Vec<Subscriber>,

    pub(crate) links: Links,
    pub(crate) contacts: Contacts,
    pub(crate) inbox: Inbox,
    pub(crate) saturation: Saturation,
    pub(crate) upload: Upload,
    pub(crate) pacing: Pacing,
    opens: Bucket,
    signal_allowance: Bucket,
    /// The newest attempt at a link that each peer has made lately, so that a replayed offer is not taken.
    attempts: FxHashMap<PeerId, Time>,
    last_attempt: Time,

    pub(crate) tick_at: Time,
    /// By when its avatar will probably move again, if that is soon.
    pub(crate) next_move: Time,
    /// When the next postponed `exit` is due.
    pub(crate) exits_at: Time,
    last_tick: Time,
    /// Nobody is given up for silent before this, as their packets may still wait behind a timer.
    patient_until: Time,
    /// When it last had an open link.
    pub(crate) in_touch_at: Time,
    /// It may be cut off in spite of its links, so the loader carries a link to an entry point that does not open. A
    /// newcomer finds that out only after it has dialled.
    pub(crate) may_rule_island: bool,

    pub(crate) counters: Counters,
    pub(crate) round_trips: VecDeque<Duration>,
    pub(crate) actions: VecDeque<Action>,
    pub(crate) events: VecDeque<Event>,
    pub(crate) news: VecDeque<News>,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) peak_links: u32,
    pub(crate) links_opened: u64,
    pub(crate) refused: u64,
    pub(crate) moves: u64,
    pub(crate) asr_ms: f64,
}

impl Node {
    pub(crate) fn new(now: Time, settings: Settings, identity: Identity, mut rng: ChaCha8Rng) -> Self {
        let mut node = Self {
            now,
            world: World::default(),
            session: Session::new(&settings, rng.random(), now),
            mail: Mail::new(rng.random()),
            reporter: Reporter::new(rng.random(), now),
            card: Card::new(identity.id()),
            spot: Spot::default(),
            course: Course::default(),
            subscribers: Vec::new(),
            links: Links::default(),
            contacts: Contacts::default(),
            inbox: Inbox::default(),
            saturation: Saturation::new(settings.kind),
            upload: Upload::new(f64::INFINITY),
            pacing: Pacing::new(settings.mechanisms.pacing),
            opens: Bucket::new(0.0, 0.0),
            signal_allowance: Bucket::new(MAX_SIGNAL_RATE, 2.0 * MAX_SIGNAL_RATE),
            attempts: FxHashMap::default(),
            last_attempt: Time::ZERO,
            tick_at: Time::NEVER,
            next_move: now,
            exits_at: Time::NEVER,
            last_tick: now,
            patient_until: now,
            in_touch_at: now,
            may_rule_island: false,
            counters: Counters::default(),
            round_trips: VecDeque::new(),
            actions: VecDeque::new(),
            events: VecDeque::new(),
            news: VecDeque::new(),
            settings,
            identity,
            rng,
        };
        node.adopt_budgets(node.settings.budgets);
        node
    }

    /// Takes on the rules of the world that the loader let it into.
    pub(crate) fn enter(&mut self, world: World) {
        self.world = world;
        if self.is_published() {
            self.adopt_budgets(Budgets::UNLIMITED);
        }
        (self.tick_at, self.last_tick, self.in_touch_at) = (self.now, self.now, self.now + FIRST_LINK_TIME);
    }

    fn adopt_budgets(&mut self, asked: Budgets) {
        let budgets = Budgets {
            max_links: asked.max_links.clamp(Budgets::LEAST.max_links, Links::MAX as u32),
            max_opens: asked.max_opens.max(Budgets::LEAST.max_opens),
            max_upload_kbps: asked.max_upload_kbps.max(Budgets::LEAST.max_upload_kbps),
        };
        let burst =
            if budgets.max_opens.is_finite() { f64::from(budgets.max_links / 2).max(6.0) } else { f64::INFINITY };
        self.opens = Bucket::new(budgets.max_opens, burst);
        self.upload = Upload::new(budgets.max_upload_kbps);
        self.settings.budgets = budgets;
    }

    pub(crate) fn id(&self) -> PeerId {
        self.card.id
    }

    pub(crate) fn track(&self) -> Track {
        Track { spot: self.spot, course: self.course }
    }

    /// The loader's clock.
    pub(crate) fn clock(&self) -> Time {
        self.session.clock(self.now)
    }

    /// The world's side.
    pub(crate) fn size(&self) -> f32 {
        self.world.size as f32
    }

    /// Whether the world runs one of the published methods, which have no relays, feeds or budgets.
    pub(crate) fn is_published(&self) -> bool {
        self.world.method != Method::CoverPlus
    }
}
