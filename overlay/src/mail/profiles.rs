//! Avatars' states, subjects and claims, and the order in which they are fetched.

use std::{sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use super::{
    LARGEST_STATE,
    mailbox::Mailbox,
    parcel::{ASKS_KEY, MailExtension, MailFrame, Profile, READS_EXTENSIONS},
    scheduler::{Job, Scheduler},
};
use crate::{
    PeerId, Time,
    identity::Identity,
    util::SmallMap,
    wire::{Capabilities, Skippable},
};

/// Fetches start at most this often, after a burst of `FETCH_BURST`.
const FETCH_INTERVAL: Duration = Duration::from_millis(16);
const FETCH_BURST: u32 = 32;
/// Fetches are ordered by queueing time plus this much a metre, so the nearest go first and the farthest do not starve.
const WAIT_PER_METRE: Duration = Duration::from_millis(250);
/// An unanswered fetch is repeated after this long, and then after twice, four and eight times as long.
const FETCH_RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Profiles {
    own: Option<Vec<u8>>,
    own_changes: u32,
    contacts: FxHashMap<PeerId, KnownProfile>,
    /// Fetches that wait to start, most urgent first.
    queued: SmallMap<(Time, PeerId), ()>,
    /// Fetches that have started, by when they are repeated.
    started: SmallMap<(Time, PeerId), ()>,
    next_start: Time,
}

#[derive(Default)]
struct KnownProfile {
    state: Option<Arc<[u8]>>,
    subject: Option<Arc<str>>,
    claims: Option<Arc<str>>,
    capabilities: Option<Capabilities>,
    /// The timestamp of the parcel that brought the state.
    stamp: Time,
    version: u32,
    /// The version that came with its newest position.
    announced_version: u32,
    distance: f32,
    /// Its key in `queued` or `started`, while it needs a fetch.
    queue_key: Option<Time>,
    attempts: u32,
}

impl Profiles {
    pub(super) fn set_own(&mut self, state: &[u8]) {
        if self.own.as_deref() != Some(state) {
            self.own = Some(state.to_vec());
            self.own_changes = self.own_changes % (READS_EXTENSIONS - 2) + 1;
        }
    }

    /// A counter and not a hash, as every position carries it and small numbers encode shorter.
    pub(super) fn own_version(&self, identity: &Identity) -> u32 {
        self.own_changes + identity.revision()
    }

    pub(super) fn answer(&self, asked: u32, identity: &Identity) -> MailFrame {
        let profile = Profile { asked, version: self.own_version(identity), state: self.own.clone() };
        let extension = match identity.claims() {
            _ if asked & READS_EXTENSIONS == 0 => return MailFrame::Profile(profile),
            Some(claims) => MailExtension::ProfileWithClaims(profile, Capabilities::PEER, claims.clone()),
            None => MailExtension::Profile(profile, Capabilities::PEER),
        };
        MailFrame::Extension(Skippable::Known(extension))
    }

    pub(super) fn state_of(&self, peer: PeerId) -> Option<Arc<[u8]>> {
        self.contacts.get(&peer)?.state.clone()
    }

    pub(super) fn subject_of(&self, peer: PeerId) -> Option<Arc<str>> {
        self.contacts.get(&peer)?.subject.clone()
    }

    pub(super) fn claims_of(&self, peer: PeerId) -> Option<Arc<str>> {
        self.contacts.get(&peer)?.claims.clone()
    }

    /// Call before [`Self::handle_profile`], for a profile whose seal is good.
    pub(super) fn handle_claims(&mut self, from: PeerId, stamp: Time, claims: Option<Arc<str>>, mailbox: &mut Mailbox) {
        if let Some(contact) = self.contacts.get_mut(&from)
            && contact.stamp < stamp
            && contact.claims != claims
        {
            contact.claims = claims;
            mailbox.announce_profile(from);
        }
    }

    /// If the capabilities are not known yet, this queues a fetch.
    pub(super) fn capabilities_of(&mut self, now: Time, peer: PeerId) -> Option<Capabilities> {
        let KnownProfile { capabilities, queue_key, .. } = *self.contacts.entry(peer).or_default();
        if capabilities.is_none() && queue_key.is_none() {
            self.enqueue(now, peer);
        }
        capabilities
    }

    pub(super) fn note_capabilities(&mut self, peer: PeerId, capabilities: Capabilities) {
        self.contacts.entry(peer).and_modify(|contact| contact.capabilities = Some(capabilities));
    }

    pub(super) fn expect(&mut self, peer: PeerId) {
        self.contacts.entry(peer).or_default();
    }

    pub(super) fn needs_fetch(&self, peer: PeerId) -> bool {
        self.contacts.get(&peer).is_some_and(|contact| contact.queue_key.is_some())
    }

    pub(super) fn note_version(&mut self, now: Time, peer: PeerId, version: u32, distance: f32) {
        // No version may read as a request for the key.
        let (contact, version) = (self.contacts.entry(peer).or_default(), version.min(ASKS_KEY - READS_EXTENSIONS - 1));
        // A fetched profile can be newer than the positions. Do not fetch again while they catch up.
        let known = version == contact.version || (contact.announced_version..contact.version).contains(&version);
        (contact.announced_version, contact.distance) = (version, distance);
        if !known && contact.queue_key.is_none() {
            self.enqueue(now, peer);
        }
    }

    fn enqueue(&mut self, now: Time, peer: PeerId) {
        let Some(contact) = self.contacts.get_mut(&peer) else { return };
        let queue_key = now + WAIT_PER_METRE * (contact.distance * 100.0) as u32 / 100;
        contact.queue_key = Some(queue_key);
        self.queued.insert((queue_key, peer), ());
    }

    fn dequeue(&mut self, peer: PeerId) {
        if let Some(queue_key) = self.contacts.get_mut(&peer).and_then(|contact| contact.queue_key.take()) {
            self.queued.remove(&(queue_key, peer));
            self.started.remove(&(queue_key, peer));
        }
    }

    pub(super) fn fetch_later(&mut self, now: Time, peer: PeerId) {
        if let Some(contact) = self.contacts.get_mut(&peer).filter(|contact| contact.queue_key.is_none()) {
            self.started.insert((*contact.queue_key.insert(now + 4 * FETCH_RETRY), peer), ());
        }
    }

    pub(super) fn forget(&mut self, peer: PeerId) {
        self.dequeue(peer);
        self.contacts.remove(&peer);
    }

    pub(super) fn start_fetches(&mut self, now: Time, scheduler: &mut Scheduler) {
        while let Some(((_, peer), ())) = self.started.pop_first_if(|&(retry_at, _)| retry_at <= now) {
            self.dequeue(peer);
            self.enqueue(now, peer);
        }
        while self.next_start <= now
            && let Some(((_, peer), ())) = self.queued.pop_first_if(|_| true)
        {
            self.next_start = self.next_start.max(now - FETCH_INTERVAL * FETCH_BURST) + FETCH_INTERVAL;
            let contact = self.contacts.get_mut(&peer).expect("only contacts are queued");
            let retry_at = now + FETCH_RETRY * (1 << contact.attempts);
            contact.attempts = (contact.attempts + 1).min(3);
            contact.queue_key = Some(retry_at);
            self.started.insert((retry_at, peer), ());
            scheduler.add(now, peer, Job::Fetch { asked: contact.announced_version | READS_EXTENSIONS });
        }
    }

    /// False if the state is too long.
    pub(super) fn handle_profile(
        &mut self,
        now: Time,
        from: PeerId,
        stamp: Time,
        profile: &Profile,
        subject: Option<Arc<str>>,
        mailbox: &mut Mailbox,
    ) -> bool {
        if profile.state.as_ref().is_some_and(|state| state.len() > LARGEST_STATE) {
            return false;
        }
        let Some(contact) = self.contacts.get_mut(&from).filter(|contact| contact.stamp < stamp) else { return true };
        let subject = subject.or_else(|| contact.subject.clone());
        if contact.state.as_deref() != profile.state.as_deref() || contact.subject != subject {
            (contact.state, contact.subject) = (profile.state.as_deref().map(Arc::from), subject);
            mailbox.announce_profile(from);
        }
        (contact.stamp, contact.version, contact.attempts) = (stamp, profile.version, 0);
        // Trust the avatar's answer over the announced version, which a relay may have made up.
        let asked = if profile.asked == ASKS_KEY { profile.version } else { profile.asked & !READS_EXTENSIONS };
        let current =
            asked == contact.announced_version || (asked..=profile.version).contains(&contact.announced_version);
        self.dequeue(from);
        if !current {
            self.enqueue(now, from);
        }
        true
    }

    pub(super) fn due_at(&self) -> Time {
        let retry_at = self.started.keys().next().map_or(Time::NEVER, |&(retry_at, _)| retry_at);
        if self.queued.is_empty() { retry_at } else { retry_at.min(self.next_start) }
    }
}
