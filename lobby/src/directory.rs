//! Lets members list, find and write to those far away.
//!
//! A position comes from the found peer itself, or failing that from its hints. The monitor's reports are never used.

use nearmesh_overlay::{
    Capabilities, PeerId, Position, Time, World,
    limits::MAX_PAGE,
    rendezvous::{Bucket, FromDirectory, Listing, MAX_FOUND, ToDirectory},
};
use rustc_hash::FxHashMap;

use crate::{
    hints::HintMap,
    quota::cost,
    roster::{Record, Roster},
};

const KIB: f64 = 1024.0;
/// An answer is cut at this many bytes, well inside a frame.
const MAX_ANSWER: usize = 32 * 1024;
/// The most that a listing takes beside its subject, without a position.
const LISTING_SIZE: usize = 12;
/// What a question costs at least, in bytes of answers.
const QUESTION_COST: f64 = 4.0 * KIB;

/// One member's allowances, made when it first takes part.
struct Account {
    /// In bytes. The burst holds a page of the longest subjects, and stays under what may wait for a socket.
    answers: Bucket,
    far: Bucket,
    /// How often it is asked where it is, which costs it upload.
    locates: Bucket,
    /// How many of those it has yet to answer.
    owed: u32,
    position: Option<Position>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            answers: Bucket::new(64.0 * KIB, 320.0 * KIB),
            far: Bucket::new(32.0 * KIB, 128.0 * KIB),
            locates: Bucket::new(10.0, 20.0),
            owed: 0,
            position: None,
        }
    }
}

/// What the directory reads.
pub(crate) struct View<'a> {
    pub(crate) world: &'a World,
    pub(crate) roster: &'a Roster,
    pub(crate) hints: &'a HintMap,
}

pub(crate) struct Directory {
    accounts: FxHashMap<PeerId, Account>,
    /// For the whole world, in bytes.
    answers: Bucket,
    far: Bucket,
}

impl Default for Directory {
    fn default() -> Self {
        let total = || Bucket::new(8192.0 * KIB, 16384.0 * KIB);
        Self { accounts: FxHashMap::default(), answers: total(), far: total() }
    }
}

/// Whether a peer reads the directory's frames. They came in one release with these.
pub(crate) fn takes_part(capabilities: Capabilities) -> bool {
    capabilities.has(Capabilities::PRIVATE.and(Capabilities::MODERATION))
}

impl Directory {
    pub(crate) fn forget(&mut self, id: PeerId) {
        self.accounts.remove(&id);
    }

    /// Whether the quotas have room for a parcel from `sender`.
    pub(crate) fn allows_far(&mut self, now: Time, sender: PeerId, parcel: &[u8]) -> bool {
        self.account(sender).far.take(now, cost(parcel)) && self.far.take(now, cost(parcel))
    }

    /// The frames to send, each with its receiver.
    pub(crate) fn handle(
        &mut self,
        now: Time,
        view: &View,
        from: PeerId,
        frame: ToDirectory,
    ) -> Vec<(PeerId, FromDirectory)> {
        match frame {
            ToDirectory::Online { request, .. } | ToDirectory::Find { request, .. } if !self.may_ask(now, from) => {
                vec![(from, FromDirectory::RateLimited { request })]
            }
            ToDirectory::Online { request, after, limit } => {
                let (mut members, mut bytes) = (Vec::new(), 0);
                let mut page = view.roster.in_order(after).take(MAX_PAGE.min(limit as usize)).peekable();
                while let Some(member) = page.next_if(|_| bytes < MAX_ANSWER) {
                    let subject = member.subject.clone();
                    bytes += LISTING_SIZE + subject.as_ref().map_or(0, String::len);
                    members.push(Listing { id: member.id, subject, position: None, is_asked: false });
                }
                self.charge(now, from, bytes);
                vec![(from, FromDirectory::Members { request, members, is_cut: page.peek().is_some() })]
            }
            ToDirectory::Find { request, subject } => self.find(now, view, from, request, &subject),
            ToDirectory::Here { asker, request, position: [x, y, z] } => {
                let account = self.account(from);
                if account.owed == 0 || view.world.check_position(Position::new(x, y, z)).is_err() {
                    return Vec::new();
                }
                (account.owed, account.position) = (account.owed - 1, Some(Position::new(x, y, z)));
                vec![(asker, FromDirectory::Located { request, id: from, position: [x, y, z] })]
            }
        }
    }

    fn find(
        &mut self,
        now: Time,
        view: &View,
        asker: PeerId,
        request: u64,
        subject: &str,
    ) -> Vec<(PeerId, FromDirectory)> {
        let (mut members, mut frames) = (Vec::new(), Vec::new());
        for member in view.roster.with_subject(subject).take(MAX_FOUND) {
            let record = &member.record;
            let (is_asked, position) = match member.seat() {
                _ if !view.world.monitor => (false, None),
                Some(_) => self.locate(now, view, record),
                None => (takes_part(record.capabilities), record.whereabouts.map(|place| place.position)),
            };
            if is_asked {
                frames.push((record.id, FromDirectory::Locate { asker, request }));
            }
            let position = position.map(|at| [at.x, at.y, at.z]);
            let listing = Listing { id: record.id, subject: Some(subject.into()), position, is_asked };
            members.push(listing);
        }
        self.charge(now, asker, members.len() * (LISTING_SIZE + subject.len()));
        frames.insert(0, (asker, FromDirectory::Members { request, members, is_cut: false }));
        frames
    }

    /// A sibling has told `asker` to expect the position of `id`, which either says it itself or is spoken for.
    pub(crate) fn locate_for_sibling(
        &mut self,
        now: Time,
        view: &View,
        id: PeerId,
        asker: PeerId,
        request: u64,
    ) -> Option<(PeerId, FromDirectory)> {
        let member = view.roster.find(id).filter(|member| member.seat().is_some() && view.world.monitor)?;
        match self.locate(now, view, &member.record) {
            (true, _) => Some((id, FromDirectory::Locate { asker, request })),
            (false, known) => {
                known.map(|at| (asker, FromDirectory::Located { request, id, position: [at.x, at.y, at.z] }))
            }
        }
    }

    /// Whether a member of this lobby is to be asked where it is, and the last that is known of that.
    fn locate(&mut self, now: Time, view: &View, member: &Record) -> (bool, Option<Position>) {
        let account = self.account(member.id);
        let hinted = view.hints.whereabouts(member.id).or(member.whereabouts).map(|place| place.position);
        // One that is asked too often has just answered. Otherwise its answer may be older than its hint.
        if takes_part(member.capabilities) && account.locates.take(now, 1.0) {
            account.owed = (account.owed + 1).min(account.locates.burst() as u32);
            (true, hinted.or(account.position))
        } else {
            (false, account.position.or(hinted))
        }
    }

    fn may_ask(&mut self, now: Time, asker: PeerId) -> bool {
        self.answers.level(now) > 0.0 && self.account(asker).answers.level(now) >= QUESTION_COST
    }

    fn charge(&mut self, now: Time, asker: PeerId, bytes: usize) {
        self.account(asker).answers.spend(now, QUESTION_COST.max(bytes as f64));
        self.answers.spend(now, bytes as f64);
    }

    fn account(&mut self, id: PeerId) -> &mut Account {
        self.accounts.entry(id).or_default()
    }
}
