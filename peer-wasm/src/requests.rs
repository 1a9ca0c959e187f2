//! What the application has asked of the overlay, until its outcome comes.

use futures::channel::oneshot;
use nearmesh_overlay::{Event, LookupId, MessageId, ObjectEvent, ObjectRequest};
use rustc_hash::FxHashMap;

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
pub(crate) struct Requests(FxHashMap<Request, oneshot::Sender<Event>>);

impl Requests {
    pub(crate) fn expect(&mut self, request: Request) -> Answer {
        let (sender, answer) = oneshot::channel();
        self.0.insert(request, sender);
        answer
    }

    /// Takes `event` if it ends a request, and otherwise hands it back.
    pub(crate) fn settle(&mut self, event: Event) -> Option<Event> {
        let request = match event {
            Event::Sent(message, _) => Request::Message(message),
            Event::Object(ObjectEvent::Done(request, _)) => Request::Object(request),
            Event::Found(lookup, _) => Request::Lookup(lookup),
            _ => return Some(event),
        };
        // The application need not wait for an outcome.
        self.0.remove(&request)?.send(event).ok();
        None
    }

    /// Whether leaving now would lose nothing. A lookup changes nothing, so it is not waited for.
    pub(crate) fn is_flushed(&self) -> bool {
        self.0.keys().all(|request| matches!(request, Request::Lookup(_)))
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}
