//! The signaling of one attempt at a connection.

use std::sync::Arc;

use crate::{
    LinkPurpose, Time,
    limits::MAX_SIGNAL,
    util::SmallMap,
    wire::{Capabilities, Route, Signal, SignalBody},
};

/// The most signals that one end sends for a connection.
const MAX_SIGNALS: u8 = 32;

/// How a link's signals travel.
#[derive(Debug, Clone)]
pub(crate) enum SignalPath {
    Loader,
    Overlay(Route),
}

pub(crate) struct Handshake {
    attempt: Time,
    dialled: bool,
    purpose: LinkPurpose,
    path: SignalPath,
    began: Time,
    sent: u8,
    delivered: u8,
    /// Texts that overtook an earlier one.
    out_of_order: SmallMap<u8, String>,
    subject: Option<Arc<str>>,
    /// The link has opened on a hint, and no signal has come yet.
    is_unproven: bool,
    /// The other end has signed that it cannot encrypt mail.
    is_older: bool,
}

impl Handshake {
    pub(crate) fn dial(now: Time, attempt: Time, purpose: LinkPurpose, path: SignalPath) -> Self {
        let out_of_order = SmallMap::default();
        Self {
            attempt,
            dialled: true,
            purpose,
            path,
            began: now,
            sent: 0,
            delivered: 0,
            out_of_order,
            subject: None,
            is_unproven: false,
            is_older: false,
        }
    }

    pub(crate) fn answer(now: Time, offer: &Signal, path: SignalPath) -> Self {
        Self { dialled: false, ..Self::dial(now, offer.attempt, offer.purpose, path) }
    }

    /// For a link that has opened through the loader before its offer has come.
    pub(crate) fn awaiting_offer(now: Time) -> Self {
        Self { dialled: false, ..Self::dial(now, Time::ZERO, LinkPurpose::Duty, SignalPath::Loader) }
    }

    pub(crate) fn awaits_offer(&self) -> bool {
        !self.dialled && self.attempt == Time::ZERO
    }

    pub(crate) fn attempt(&self) -> Time {
        self.attempt
    }

    pub(crate) fn is_dialled(&self) -> bool {
        self.dialled
    }

    pub(crate) fn purpose(&self) -> LinkPurpose {
        self.purpose
    }

    pub(crate) fn path(&self) -> &SignalPath {
        &self.path
    }

    pub(crate) fn began(&self) -> Time {
        self.began
    }

    /// The other end's, as its signals prove.
    pub(crate) fn subject(&self) -> Option<Arc<str>> {
        self.subject.clone()
    }

    pub(crate) fn is_older(&self) -> bool {
        self.is_older
    }

    /// Takes what a signal's seal proves of the other end.
    pub(crate) fn note_proof(&mut self, signal: &Signal) {
        (self.subject, self.is_unproven) = (signal.subject.clone(), false);
        self.is_older = !signal.capabilities.has(Capabilities::PRIVATE);
    }

    pub(crate) fn note_early_open(&mut self) {
        self.is_unproven = !self.is_answered();
    }

    pub(crate) fn is_unproven(&self) -> bool {
        self.is_unproven
    }

    /// Whether anything has come from the other end's driver.
    pub(crate) fn is_answered(&self) -> bool {
        self.delivered > 0
    }

    /// Whether `signal` comes from the other end of this attempt.
    pub(crate) fn expects(&self, signal: &Signal) -> bool {
        self.attempt == signal.attempt && self.dialled != signal.from_dialler
    }

    pub(crate) fn signal(&self, body: SignalBody) -> Signal {
        Signal {
            attempt: self.attempt,
            from_dialler: self.dialled,
            purpose: self.purpose,
            body,
            capabilities: Capabilities::PEER,
            subject: None,
        }
    }

    /// Numbers a text from the driver. `None` if it is too long, or one too many.
    pub(crate) fn number(&mut self, text: String) -> Option<SignalBody> {
        (text.len() <= MAX_SIGNAL && self.sent < MAX_SIGNALS).then(|| {
            self.sent += 1;
            SignalBody::Text(self.sent - 1, text)
        })
    }

    pub(crate) fn receive_text(&mut self, index: u8, text: String) {
        if (self.delivered..MAX_SIGNALS).contains(&index) && text.len() <= MAX_SIGNAL {
            self.out_of_order.insert(index, text);
        }
    }

    /// The other end's texts, in order and once.
    pub(crate) fn poll_text(&mut self) -> Option<String> {
        self.out_of_order.remove(&self.delivered).inspect(|_| self.delivered += 1)
    }
}
