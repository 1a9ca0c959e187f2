//! What the lobbies of one world tell each other, so that several loaders act as one.
//!
//! Each knows all members and which loader holds each. Under `cover-plus` positions stay with that loader, as they
//! change all the time: a question about a place goes to all siblings instead.

use nearmesh_overlay::{
    Method, PeerId, Time,
    rendezvous::{MAX_NEARBY, ToPeer, Whereabouts},
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Lobby, arrivals::Question};
use crate::{
    LoaderId, LobbyOutput, directory, neighbours,
    roster::{Home, Member, Record},
};

const RECORDS_IN_A_NOTE: usize = 256;

/// Variants are only ever added at the end, as loaders of two releases meet during an upgrade.
#[derive(Serialize, Deserialize)]
pub(super) enum Note {
    /// The sender holds these members.
    Members(Vec<Record>),
    /// It no longer holds this one.
    Gone(PeerId),
    /// For a member of the receiver.
    Frame(PeerId, ByteBuf),
    /// A member of the sender wants to meet more of those nearby than the sender holds.
    Seek(Question),
    /// Answers it with the sender's members, nearest first.
    Offer(Question, Vec<PeerId>),
    Goodbye {
        id: PeerId,
        version: u32,
        place: Whereabouts,
    },
    /// The directory was asked where this member of the receiver is.
    Locate {
        id: PeerId,
        asker: PeerId,
        request: u64,
    },
}

#[derive(Default)]
pub(super) struct Siblings {
    are_reachable: bool,
    /// The member that was last given no entry point. A sibling may have let one in at the same moment.
    founder: Option<PeerId>,
}

impl Lobby {
    /// Makes it one of several lobbies that serve this world. Its driver carries each [`LobbyOutput::Note`], in order,
    /// and calls [`Self::handle_sibling_lost`] wherever one may have gone missing.
    pub fn with_siblings(self) -> Self {
        Self { siblings: Some(Siblings::default()), ..self }
    }

    /// Whether it is in touch with all siblings, and so knows every member.
    pub fn set_siblings_reachable(&mut self, are_reachable: bool) {
        self.siblings.iter_mut().for_each(|siblings| siblings.are_reachable = are_reachable);
    }

    /// A sibling has found this lobby, and is told of its members.
    pub fn handle_sibling_found(&mut self, loader: LoaderId) {
        let own = self.roster.members().filter(|member| member.seat().is_some());
        for records in own.map(|member| member.record.clone()).collect::<Vec<_>>().chunks(RECORDS_IN_A_NOTE) {
            self.note(Some(loader), || Note::Members(records.to_vec()));
        }
    }

    /// Forgets the members of a sibling that has stopped or is out of reach.
    pub fn handle_sibling_lost(&mut self, loader: LoaderId) {
        let theirs = self.roster.members().filter(|member| member.sibling() == Some(loader));
        for id in theirs.map(|member| member.record.id).collect::<Vec<_>>() {
            self.roster.remove(id);
        }
    }

    /// Handles the bytes of a sibling's [`LobbyOutput::Note`]. One that it cannot read is ignored.
    pub fn handle_note(&mut self, now: Time, from: LoaderId, bytes: &[u8]) {
        let Ok(note) = postcard::from_bytes(bytes) else { return };
        match note {
            Note::Members(records) => {
                records.into_iter().for_each(|record| self.enrol(from, record));
                self.unite_founder(now);
            }
            Note::Gone(id) if self.sibling_of(id) == Some(from) => self.roster.remove(id),
            Note::Frame(id, bytes) => {
                if let Some(connection) = self.connection_of(id) {
                    self.outputs.push_back(LobbyOutput::Send { connection, bytes: bytes.into_vec(), droppable: true });
                }
            }
            Note::Seek(question) if self.can_place(from, question.id, question.place) => {
                self.hints.place(&self.world, question.id, question.place);
                let offered = self.choose_neighbours(now, question.id, question.wanted.min(MAX_NEARBY));
                self.hints.forget(question.id);
                if !offered.is_empty() {
                    self.note(Some(from), || Note::Offer(question, offered));
                }
            }
            Note::Offer(question, offered) => {
                for other in offered {
                    if self.sibling_of(other) == Some(from) && self.hints.take_offer(now, question.id, other) {
                        self.introduce(question, other);
                    }
                }
            }
            Note::Goodbye { id, version, place } if self.can_place(from, id, place) => {
                self.hints.place(&self.world, id, place);
                self.tell_witnesses(now, id, version);
                self.hints.forget(id);
            }
            Note::Locate { id, asker, request } => {
                let view = directory::View { world: &self.world, roster: &self.roster, hints: &self.hints };
                let frame = self.directory.locate_for_sibling(now, &view, id, asker, request);
                frame.into_iter().for_each(|(to, frame)| self.tell_from_directory(to, frame));
            }
            Note::Gone(_) | Note::Seek(_) | Note::Goodbye { .. } => {}
        }
    }

    /// Sends a note to one sibling or to all, if there can be any.
    pub(super) fn note(&mut self, to: Option<LoaderId>, note: impl FnOnce() -> Note) {
        if self.siblings.is_some() {
            let note = note();
            let droppable = !matches!(note, Note::Members(_) | Note::Gone(_));
            let bytes = postcard::to_allocvec(&note).expect("a note is plain data");
            self.outputs.push_back(LobbyOutput::Note { to, bytes, droppable });
        }
    }

    /// Call when a member's record is new or has changed.
    pub(super) fn share_record(&mut self, id: PeerId) {
        if let Some(member) = self.siblings.as_ref().and_then(|_| self.roster.find(id)) {
            let record = member.record.clone();
            self.note(None, || Note::Members(vec![record]));
        }
    }

    /// Tells the siblings which members have gone quiet, and which are heard again.
    pub(super) fn share_quiet(&mut self, now: Time) {
        if self.siblings.is_none() {
            return;
        }
        let changed = self.roster.members().filter(|member| member.is_quiet(now) != member.record.was_quiet);
        for id in changed.map(|member| member.record.id).collect::<Vec<_>>() {
            self.roster.get(id).into_iter().for_each(|member| member.record.was_quiet ^= true);
            self.share_record(id);
        }
    }

    /// Entry points for a member or a newcomer.
    pub(super) fn draw_entries(&mut self, now: Time, id: PeerId) -> Vec<PeerId> {
        let entries = self.roster.entries(now, id, &mut self.rng);
        if let Some(siblings) = self.siblings.as_mut().filter(|_| entries.is_empty()) {
            siblings.founder = (self.world.method == Method::CoverPlus).then_some(id);
        }
        entries
    }

    pub(super) fn knows_all_members(&self) -> bool {
        self.siblings.as_ref().is_none_or(|siblings| siblings.are_reachable)
    }

    pub(super) fn sibling_of(&self, id: PeerId) -> Option<LoaderId> {
        self.roster.find(id)?.sibling()
    }

    fn can_place(&self, from: LoaderId, id: PeerId, place: Whereabouts) -> bool {
        self.uses_hints() && self.sibling_of(id) == Some(from) && place.fits(&self.world)
    }

    fn enrol(&mut self, from: LoaderId, mut record: Record) {
        let known = self.roster.find(record.id);
        if known.is_none_or(|known| known.sibling() != Some(from)) {
            if known.is_some_and(|known| known.record.since > record.since) {
                return;
            }
            match self.connection_of(record.id) {
                Some(earlier) => self.close(earlier, LobbyOutput::Elsewhere),
                None => self.outputs.push_back(LobbyOutput::Elsewhere(record.id)),
            }
        }
        record.whereabouts.take_if(|place| !neighbours::accepts(&self.world, *place));
        self.roster.add(Member { record, home: Home::Sibling(from) });
    }

    /// Or else each loader's first member would start an overlay of its own, and ask again only after ten seconds.
    fn unite_founder(&mut self, now: Time) {
        let founder = self.siblings.as_mut().and_then(|siblings| siblings.founder.take());
        if let Some((id, connection)) = founder.and_then(|id| Some((id, self.connection_of(id)?))) {
            let entries = self.draw_entries(now, id);
            self.send(connection, &ToPeer::Entries(entries));
        }
    }
}
