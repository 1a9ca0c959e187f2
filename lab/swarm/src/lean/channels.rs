//! A link's two data channels. Both ends know them beforehand, so they are plain SCTP streams (RFC 8831).

use std::{collections::VecDeque, sync::Arc, time::Instant};

use bytes::Bytes;
use nearmesh_overlay::Channel;
use rtc::{
    sctp::{
        Association, AssociationHandle, ClientConfig, DatagramEvent, Endpoint, Event, Payload,
        PayloadProtocolIdentifier, ReliabilityType, ServerConfig, StreamEvent, StreamId, TransportConfig,
    },
    shared::{
        TransportProtocol,
        error::{Error, Result},
    },
};

use super::{dtls::OVER_ICE, link::LinkEvent};

const UNRELIABLE: StreamId = 0;
const RELIABLE: StreamId = 1;
/// What the session descriptions of all drivers state.
const PORT: u16 = 5000;
const MAX_MESSAGE: u32 = 65536;
/// Each repeat of the client's INIT starts another association, and any of them may be the one that it completes.
const MAX_ATTEMPTS: usize = 8;

pub(super) struct Channels {
    endpoint: Endpoint,
    /// Exactly one, once the channels are open.
    associations: Vec<(AssociationHandle, Association)>,
    is_open: bool,
}

impl Channels {
    /// The client of DTLS is also that of SCTP.
    pub(super) fn new(now: Instant, is_client: bool) -> Result<Self> {
        let config = TransportConfig::default().with_sctp_port(PORT).with_max_message_size(MAX_MESSAGE);
        let endpoint = |server| Endpoint::new(OVER_ICE, TransportProtocol::UDP, Arc::default(), server);
        if !is_client {
            let endpoint = endpoint(Some(Arc::new(ServerConfig::new(config))));
            return Ok(Self { endpoint, associations: Vec::with_capacity(1), is_open: false });
        }
        let mut endpoint = endpoint(None);
        let attempt = endpoint.connect(now, ClientConfig::new(config), OVER_ICE);
        let associations = vec![attempt.map_err(|error| Error::Other(error.to_string()))?];
        Ok(Self { endpoint, associations, is_open: false })
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) fn handle_packet(&mut self, now: Instant, packet: Bytes) {
        match self.endpoint.handle(now, OVER_ICE, None, packet) {
            Some((handle, DatagramEvent::NewAssociation(association))) => {
                self.associations.push((handle, association));
                if self.associations.len() == MAX_ATTEMPTS {
                    self.endpoint.reject_new_associations();
                }
            }
            Some((handle, DatagramEvent::AssociationEvent(event))) => {
                if let Some((_, association)) = self.associations.iter_mut().find(|(own, _)| *own == handle) {
                    association.handle_event(event);
                }
            }
            _ => {}
        }
    }

    /// Hands on what has happened. An error ends the link.
    pub(super) fn poll_events(&mut self, events: &mut VecDeque<LinkEvent>) -> Result<()> {
        while let Some((handle, event)) = self.next_event() {
            match event {
                Event::Connected if !self.is_open => self.open(handle, events)?,
                Event::Stream(StreamEvent::Opened { id }) if id > RELIABLE => return Err(Error::ErrStreamNotExisted),
                Event::Stream(StreamEvent::Readable { id }) if self.is_open => self.read(id, events)?,
                Event::HandshakeFailed { .. } | Event::AssociationLost { .. } => return Err(Error::ErrStreamClosed),
                _ => {}
            }
        }
        Ok(())
    }

    fn next_event(&mut self) -> Option<(AssociationHandle, Event)> {
        self.associations.iter_mut().find_map(|(handle, association)| Some((*handle, association.poll()?)))
    }

    fn open(&mut self, handle: AssociationHandle, events: &mut VecDeque<LinkEvent>) -> Result<()> {
        self.is_open = true;
        self.endpoint.reject_new_associations();
        self.associations.retain(|(own, _)| *own == handle);
        events.push_back(LinkEvent::Opened);
        for id in [UNRELIABLE, RELIABLE] {
            // Data that overtook the end of the handshake has opened its stream already.
            match self.association()?.open_stream(id, PayloadProtocolIdentifier::Binary) {
                Err(Error::ErrStreamAlreadyExist) => self.read(id, events)?,
                opened => _ = opened?,
            }
        }
        self.association()?.stream(UNRELIABLE)?.set_reliability_params(true, ReliabilityType::Rexmit, 0)
    }

    fn association(&mut self) -> Result<&mut Association> {
        self.associations.first_mut().map(|(_, association)| association).ok_or(Error::ErrSCTPNotEstablished)
    }

    fn read(&mut self, id: StreamId, events: &mut VecDeque<LinkEvent>) -> Result<()> {
        let mut stream = self.association()?.stream(id)?;
        while let Some(message) = stream.read_sctp()? {
            if message.ppi == PayloadProtocolIdentifier::Binary {
                events.push_back(LinkEvent::Packet(message.to_payload(MAX_MESSAGE as usize)?));
            }
        }
        Ok(())
    }

    pub(super) fn send(&mut self, now: Instant, channel: Channel, packet: Vec<u8>) -> Result<()> {
        let mut stream =
            self.association()?.stream(if channel == Channel::Reliable { RELIABLE } else { UNRELIABLE })?;
        stream.write_sctp(now, &packet.into(), PayloadProtocolIdentifier::Binary).map(drop)
    }

    /// Bytes that the other end has not acknowledged.
    pub(super) fn unacked_bytes(&mut self) -> usize {
        let on_stream = |id| self.association().and_then(|association| association.stream(id)?.buffered_amount());
        [UNRELIABLE, RELIABLE].map(on_stream).into_iter().flatten().sum()
    }

    /// Tells the other end that the link is over.
    pub(super) fn abort(&mut self) -> Result<()> {
        self.association()?.abort()
    }

    pub(super) fn poll_transmits(&mut self, now: Instant, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for (_, association) in &mut self.associations {
            while let Some(transmit) = association.poll_transmit(now) {
                if let Payload::RawEncode(packets) = transmit.message {
                    packets.iter().try_for_each(|packet| write(packet))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        self.associations.iter().filter_map(|(_, association)| association.poll_timeout()).min()
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        self.associations.iter_mut().for_each(|(_, association)| association.handle_timeout(now));
    }
}
