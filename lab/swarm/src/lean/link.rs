//! One end of a link: data channels over DTLS over ICE, as a state machine with no I/O.
//!
//! Every method that returns an error has ended the link.

use std::{
    collections::VecDeque,
    mem,
    net::{IpAddr, SocketAddr},
    time::Instant,
};

use bytes::BytesMut;
use nearmesh::internal::stack::{CONGESTED, HandshakeRole, LINGER, RELIEVED, WebRtcSignal, channel_for};
use nearmesh_overlay::Channel;
use rtc::{
    dtls::endpoint::EndpointEvent,
    shared::error::{Error, Result},
};
use tracing::debug;

use super::{
    channels::Channels,
    dtls::{Dtls, FINGERPRINT_HASH, Identity},
    ice::{Ice, host_candidate},
};

/// Sends a datagram, or loses it.
pub(super) type Transmit<'a> = &'a mut dyn FnMut(SocketAddr, &[u8]);

#[derive(Debug, PartialEq)]
pub(super) enum LinkEvent {
    Signal(Box<WebRtcSignal>),
    Opened,
    Packet(BytesMut),
    Congestion(bool),
}

/// What a link needs until the other end's description has come.
struct Unanswered {
    identity: Identity,
    candidates: Vec<WebRtcSignal>,
}

pub(super) struct Link {
    role: HandshakeRole,
    unanswered: Option<Unanswered>,
    ice: Ice,
    /// Where DTLS goes.
    path: Option<SocketAddr>,
    dtls: Option<Dtls>,
    is_dtls_client: bool,
    channels: Option<Channels>,
    /// ICE wakes five times a second. With the timers cached, that leaves the other layers out of the CPU's cache.
    ice_due: Option<Instant>,
    data_due: Option<Instant>,
    has_received: bool,
    is_congested: bool,
    /// Set once it is closing.
    linger_until: Option<Instant>,
    events: VecDeque<LinkEvent>,
}

impl Link {
    /// A link on a socket that is reached at `port` of each of the `addresses`.
    pub(super) fn new(
        now: Instant,
        identity: &Identity,
        addresses: &[IpAddr],
        port: u16,
        role: HandshakeRole,
    ) -> Result<Self> {
        let local = *addresses.first().ok_or(Error::ErrNoAddressAssigned)?;
        let candidate = |&ip: &IpAddr| Ok(WebRtcSignal::Candidate(host_candidate(ip, port)?.marshal()));
        let candidates = addresses.iter().map(candidate).collect::<Result<_>>()?;
        let mut link = Self {
            role,
            unanswered: Some(Unanswered { identity: identity.clone(), candidates }),
            ice: Ice::new(now, SocketAddr::new(local, port))?,
            path: None,
            dtls: None,
            is_dtls_client: false,
            channels: None,
            ice_due: None,
            data_due: None,
            has_received: false,
            is_congested: false,
            linger_until: None,
            events: VecDeque::new(),
        };
        if role == HandshakeRole::Offerer {
            link.describe("actpass")?;
        }
        Ok(link)
    }

    pub(super) fn has_authenticated(&self, address: SocketAddr) -> bool {
        self.ice.has_authenticated(address)
    }

    pub(super) fn poll_event(&mut self) -> Option<LinkEvent> {
        self.events.pop_front()
    }

    fn describe(&mut self, setup: &str) -> Result<()> {
        let Some(Unanswered { identity, candidates }) = &mut self.unanswered else { return Ok(()) };
        let (ufrag, password) = self.ice.credentials();
        let values = [setup.into(), ufrag, password, FINGERPRINT_HASH.into(), identity.fingerprint()?];
        let signals = [WebRtcSignal::Description(values)].into_iter().chain(mem::take(candidates));
        self.events.extend(signals.map(|signal| LinkEvent::Signal(Box::new(signal))));
        Ok(())
    }

    pub(super) fn handle_signal(&mut self, now: Instant, signal: WebRtcSignal, transmit: Transmit) -> Result<()> {
        match signal {
            WebRtcSignal::Description(values) => self.handle_description(now, values)?,
            WebRtcSignal::Candidate(candidate) => {
                // That leaves the others to try.
                if let Err(error) = self.ice.add_candidate(&candidate) {
                    debug!(%error, "a candidate was refused");
                }
            }
        }
        self.advance_ice(now, transmit)
    }

    fn handle_description(&mut self, now: Instant, values: [String; 5]) -> Result<()> {
        let [setup, ufrag, password, hash, fingerprint] = values;
        let is_client = setup != "active";
        if self.role == HandshakeRole::Answerer {
            self.describe(if is_client { "active" } else { "passive" })?;
        }
        let Some(Unanswered { identity, .. }) = self.unanswered.take() else { return Ok(()) };
        if !hash.eq_ignore_ascii_case(FINGERPRINT_HASH) {
            return Err(Error::ErrUnsupportedFingerprintAlgorithm);
        }
        (self.dtls, self.is_dtls_client) = (Some(Dtls::new(identity, is_client, fingerprint)?), is_client);
        self.ice.start(now, self.role, ufrag, password)
    }

    /// Takes STUN from anywhere.
    pub(super) fn handle_stun(
        &mut self,
        now: Instant,
        from: SocketAddr,
        datagram: &[u8],
        transmit: Transmit,
    ) -> Result<()> {
        self.ice.handle_stun(now, from, datagram);
        self.advance_ice(now, transmit)
    }

    /// Takes DTLS from an address that it [has authenticated](Self::has_authenticated).
    pub(super) fn handle_dtls(
        &mut self,
        now: Instant,
        from: SocketAddr,
        datagram: &[u8],
        transmit: Transmit,
    ) -> Result<()> {
        let Some(dtls) = &mut self.dtls else { return Ok(()) };
        // A browser sends its hello before a path is nominated.
        self.path.get_or_insert(from);
        for event in dtls.handle_datagram(now, datagram) {
            match (event, &mut self.channels) {
                (EndpointEvent::HandshakeComplete, None) => {
                    self.channels = Some(Channels::new(now, self.is_dtls_client)?);
                }
                (EndpointEvent::ApplicationData(packet), Some(channels)) => {
                    channels.handle_packet(now, packet.freeze());
                    channels.poll_events(&mut self.events)?;
                }
                (EndpointEvent::PeerClosed, _) => return Err(Error::ErrConnClosed),
                _ => {}
            }
        }
        self.has_received |= matches!(self.events.back(), Some(LinkEvent::Packet(_)));
        self.advance_data(now, transmit)
    }

    pub(super) fn send(&mut self, now: Instant, channel: Channel, packet: Vec<u8>, transmit: Transmit) -> Result<()> {
        let channels = self.channels.as_mut().ok_or(Error::ErrSCTPNotEstablished)?;
        channels.send(now, channel_for(channel, self.has_received), packet)?;
        if !self.is_congested && channels.unacked_bytes() > CONGESTED {
            self.is_congested = true;
            self.events.push_back(LinkEvent::Congestion(true));
        }
        self.advance_data(now, transmit)
    }

    /// Ends the link once its last packets are acknowledged, or their time is up.
    pub(super) fn close(&mut self, now: Instant, transmit: Transmit) -> Result<()> {
        self.linger_until = Some(now + LINGER);
        self.advance_data(now, transmit)
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        self.ice_due.into_iter().chain(self.data_due).min()
    }

    pub(super) fn handle_timeout(&mut self, now: Instant, transmit: Transmit) -> Result<()> {
        if self.ice_due.is_some_and(|due| due <= now) {
            self.advance_ice(now, transmit)?;
        }
        if self.data_due.is_none_or(|due| due > now) {
            return Ok(());
        }
        if let Some(dtls) = &mut self.dtls {
            dtls.handle_timeout(now)?;
        }
        if let Some(channels) = &mut self.channels {
            channels.handle_timeout(now);
            channels.poll_events(&mut self.events)?;
        }
        self.advance_data(now, transmit)
    }

    fn advance_ice(&mut self, now: Instant, transmit: Transmit) -> Result<()> {
        let chosen = self.ice.advance(now, transmit)?;
        self.ice_due = self.ice.poll_timeout();
        let (Some(_), Some(dtls)) = (chosen, &mut self.dtls) else { return Ok(()) };
        self.path = chosen;
        dtls.start(now)?;
        self.advance_data(now, transmit)
    }

    /// Sends what SCTP and DTLS have to send, and acts on what is left unacknowledged.
    fn advance_data(&mut self, now: Instant, transmit: Transmit) -> Result<()> {
        let mut unacked_bytes = || self.channels.as_mut().map_or(0, Channels::unacked_bytes);
        if self.is_congested && unacked_bytes() <= RELIEVED {
            self.is_congested = false;
            self.events.push_back(LinkEvent::Congestion(false));
        }
        let is_over = self.linger_until.is_some_and(|until| until <= now || unacked_bytes() == 0);
        if let (Some(dtls), Some(path)) = (&mut self.dtls, self.path) {
            if let Some(channels) = &mut self.channels {
                if is_over && channels.is_open() {
                    channels.abort()?;
                }
                channels.poll_transmits(now, |packet| dtls.write(now, packet))?;
            }
            if is_over {
                dtls.close(now);
            }
            while let Some(datagram) = dtls.poll_transmit() {
                transmit(path, &datagram);
            }
            let timers = [dtls.poll_timeout(), self.channels.as_ref().and_then(Channels::poll_timeout)];
            self.data_due = timers.into_iter().flatten().chain(self.linger_until).min();
        }
        if is_over { Err(Error::ErrConnClosed) } else { Ok(()) }
    }
}
