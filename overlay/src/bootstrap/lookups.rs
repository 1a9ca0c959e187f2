//! A peer's open requests to the directory.

use std::{mem, time::Duration};

use super::Session;
use crate::{
    Capabilities, DirectoryError, Event, LookupId, Member, PeerId, Position, Time,
    limits::MAX_PAGE,
    wire::{
        directory::{FromDirectory, Listing, ToDirectory},
        loader::{MAX_SUBJECT, ToLoaderExtension},
    },
};

const MAX_OPEN: usize = 128;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a found peer has to say where it is. After that the loader's last knowledge will do.
const LOCATE_TIMEOUT: Duration = Duration::from_secs(2);

struct Lookup {
    request: u64,
    limit: usize,
    members: Vec<Listing>,
    /// The list is whole, and only positions are awaited.
    is_listed: bool,
    deadline: Time,
    failure: Option<DirectoryError>,
}

impl Lookup {
    fn is_over(&self, now: Time) -> bool {
        let is_whole = self.is_listed && self.members.iter().all(|member| !member.is_asked);
        is_whole || self.failure.is_some() || self.deadline <= now
    }

    fn outcome(self) -> Result<Vec<Member>, DirectoryError> {
        if !self.is_listed {
            return Err(self.failure.unwrap_or(DirectoryError::LoaderUnreachable));
        }
        let members = self.members.into_iter().map(|Listing { id, subject, position, .. }| Member {
            id,
            subject: subject.as_deref().map(Into::into),
            position: position.map(|[x, y, z]| Position::new(x, y, z)),
        });
        Ok(members.collect())
    }
}

/// Each request ends in exactly one event of [`Self::poll_event`].
#[derive(Default)]
pub(crate) struct Lookups {
    made: u64,
    open: Vec<Lookup>,
}

impl Lookups {
    pub(crate) fn online(&mut self, now: Time, session: &mut Session, after: Option<PeerId>, limit: usize) -> LookupId {
        let limit = limit.min(MAX_PAGE);
        self.start(now, session, limit, ToDirectory::Online { request: self.made, after, limit: limit as u32 })
    }

    pub(crate) fn find(&mut self, now: Time, session: &mut Session, subject: &str) -> LookupId {
        // Nobody has a longer subject, and it might not fit a frame.
        if subject.len() > MAX_SUBJECT {
            return self.online(now, session, None, 0);
        }
        self.start(now, session, MAX_PAGE, ToDirectory::Find { request: self.made, subject: subject.into() })
    }

    /// `own_position` is `None` in a world whose loader is not to learn it.
    pub(crate) fn handle(
        &mut self,
        now: Time,
        session: &mut Session,
        own_position: Option<Position>,
        frame: FromDirectory,
    ) {
        match frame {
            FromDirectory::Members { request, members, is_cut } => {
                let Some(lookup) = self.get(request).filter(|lookup| !lookup.is_listed) else { return };
                let after = members.last().map(|member| member.id);
                lookup.members.extend(members);
                lookup.members.truncate(lookup.limit);
                let limit = (lookup.limit - lookup.members.len()) as u32;
                if is_cut && after.is_some() && limit > 0 {
                    send(session, ToDirectory::Online { request, after, limit });
                    lookup.deadline = now + ANSWER_TIMEOUT;
                } else {
                    (lookup.is_listed, lookup.deadline) = (true, now + LOCATE_TIMEOUT);
                }
            }
            FromDirectory::RateLimited { request } => {
                if let Some(lookup) = self.get(request) {
                    lookup.failure = Some(DirectoryError::RateLimited);
                }
            }
            FromDirectory::Locate { asker, request } => {
                if let Some(Position { x, y, z }) = own_position {
                    send(session, ToDirectory::Here { asker, request, position: [x, y, z] });
                }
            }
            FromDirectory::Located { request, id, position } => {
                let mut members = self.get(request).into_iter().flat_map(|lookup| &mut lookup.members);
                if let Some(member) = members.find(|member| member.id == id && member.is_asked) {
                    (member.position, member.is_asked) = (Some(position), false);
                }
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// The outcome of a request that is over. All are once the socket is lost, as their answers went with it.
    #[inline(never)]
    pub(crate) fn poll_event(&mut self, now: Time, session: &Session, is_closed: bool) -> Option<Event> {
        let index = self.open.iter().position(|lookup| lookup.is_over(now) || !session.is_connected())?;
        let lookup = self.open.remove(index);
        let id = LookupId(lookup.request);
        Some(Event::Found(id, if is_closed { Err(DirectoryError::Closed) } else { lookup.outcome() }))
    }

    pub(crate) fn poll_timeout(&self) -> Time {
        self.open.iter().map(|lookup| lookup.deadline).fold(Time::NEVER, Time::min)
    }

    fn start(&mut self, now: Time, session: &mut Session, limit: usize, question: ToDirectory) -> LookupId {
        let next = self.made + 1;
        let request = mem::replace(&mut self.made, next);
        let failure = if session.has_joined() && !session.has_directory() {
            Some(DirectoryError::NoDirectory)
        } else if self.open.len() >= MAX_OPEN {
            Some(DirectoryError::RateLimited)
        } else {
            (!send(session, question)).then_some(DirectoryError::LoaderUnreachable)
        };
        let deadline = now + ANSWER_TIMEOUT;
        self.open.push(Lookup { request, limit, members: Vec::new(), is_listed: false, deadline, failure });
        LookupId(request)
    }

    fn get(&mut self, request: u64) -> Option<&mut Lookup> {
        self.open.iter_mut().find(|lookup| lookup.request == request)
    }
}

fn send(session: &mut Session, frame: ToDirectory) -> bool {
    session.send_extension(Capabilities::DIRECTORY, ToLoaderExtension::Directory(frame))
}
