//! What the application has asked of the overlay, until its outcome comes.

use std::time::Duration;

use futures::channel::oneshot;
use nearmesh_overlay::{Event, LookupId, MessageId, ObjectEvent, ObjectRequest, Time};
use rustc_hash::FxHashMap;

/// A create or a removal is done before neighbours have it, and they need a few round trips to fetch it.
const SPREAD_TIME: Duration = Duration::from_millis(600);

/// The overlay's name for a request.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Request {
    Message(MessageId),
    Object(ObjectRequest),
    Lookup(LookupId),
}

/// Gives the event that ends a request, or an error if the peer closes first.
pub(crate) type Answer = oneshot::Receiver<Event>;

#[derive(Default)]
pub(crate) struct Requests {
    waiting: FxHashMap<Request, oneshot::Sender<Event>>,
    objects_spread_at: Time,
}

impl Requests {
    pub(crate) fn expect(&mut self, request: Request) -> Answer {
        let (sender, answer) = oneshot::channel();
        self.waiting.insert(request, sender);
        answer
    }

    /// Takes `event` if it ends a request, and otherwise hands it back.
    pub(crate) fn settle(&mut self, now: Time, event: Event) -> Option<Event> {
        let request = match event {
            Event::Sent(message, _) => Request::Message(message),
            Event::Object(ObjectEvent::Done(request, _)) => {
                self.objects_spread_at = now + SPREAD_TIME;
                Request::Object(request)
            }
            Event::Found(lookup, _) => Request::Lookup(lookup),
            _ => return Some(event),
        };
        // The application need not wait for an outcome.
        self.waiting.remove(&request)?.send(event).ok();
        None
    }

    /// From when leaving would lose nothing. A lookup changes nothing, so it is not waited for.
    pub(crate) fn flushed_at(&self) -> Time {
        let is_idle = self.waiting.keys().all(|request| matches!(request, Request::Lookup(_)));
        if is_idle { self.objects_spread_at } else { Time::NEVER }
    }

    pub(crate) fn clear(&mut self) {
        self.waiting.clear();
    }
}
