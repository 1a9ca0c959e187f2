//! One WebRTC connection and its two channels.

use std::{sync::Arc, time::Duration};

use bytes::{Bytes, BytesMut};
use futures::{FutureExt, Stream, StreamExt, stream};
use nearmesh_overlay::{Channel, IceServer, LinkId};
use rtc::{ice::mdns::MulticastDnsMode, peer_connection::transport::RTCDtlsRole};
use tokio::{sync::mpsc, task::JoinSet, time::sleep};
use webrtc::{
    data_channel::{DataChannel, DataChannelEvent, RTCDataChannelInit},
    error::{Error, Result},
    peer_connection::{
        PeerConnection, PeerConnectionBuilder, PeerConnectionEventHandler, RTCConfigurationBuilder,
        RTCIceCandidateInit, RTCIceServer, RTCPeerConnectionIceEvent, RTCPeerConnectionState, RTCSessionDescription,
        SettingEngineBuilder,
    },
};

use super::{
    addresses::local_addresses,
    ice::{CHECK_INTERVAL, CONSENT_INTERVAL, CONSENT_LIFETIME, MAX_CHECKS, REFLEXIVE_WAIT, RELAY_WAIT},
    mdns,
    runtime::LinkRuntime,
    stack::{LINGER, channel_for},
};
use crate::{
    driver::{CONGESTED, HandshakeRole, RELIEVED},
    shared::{DriverInput, Shared},
    signal::{self, MAX_SIGNALS, WebRtcSignal},
};

/// `webrtc` refreshes a TURN allocation at half its lifetime, which leaves no time to repeat a refresh that fails.
const TURN_REFRESH_PERIOD: Duration = Duration::from_secs(60);
/// Unacknowledged bytes are checked each time this many more are sent, and periodically while the link is congested.
const UNACKED_CHECK_BYTES: usize = 16 * 1024;
const UNACKED_CHECK_PERIOD: Duration = Duration::from_millis(50);

pub(super) enum LinkCommand {
    Signal(Box<WebRtcSignal>),
    Send(Channel, Vec<u8>),
}

/// Runs a connection until its command channel closes or it fails.
pub(super) async fn run(
    shared: &Arc<Shared>,
    link: LinkId,
    role: HandshakeRole,
    ice_servers: Vec<IceServer>,
    commands: mpsc::Receiver<LinkCommand>,
) -> Result<()> {
    let handler = EventForwarder { shared: shared.clone(), link };
    let connection = Box::pin(build(handler, ice_servers)).await?;
    let result = async {
        let unreliable = RTCDataChannelInit { ordered: false, max_retransmits: Some(0), ..negotiated(0) };
        let unreliable = connection.create_data_channel("", Some(unreliable)).await?;
        let reliable = connection.create_data_channel("", Some(negotiated(1))).await?;
        let (rtc, channels) = (&connection as &dyn PeerConnection, [unreliable, reliable]);
        RtcLink {
            shared,
            link,
            role,
            rtc,
            channels,
            is_open: false,
            has_received: false,
            signals: 0,
            has_remote_description: false,
            unchecked_bytes: 0,
            is_congested: false,
        }
        .run(commands)
        .await
    }
    .await;
    // A connection that is only dropped keeps its sockets and its task.
    result.and(connection.close().await)
}

fn negotiated(stream: u16) -> RTCDataChannelInit {
    RTCDataChannelInit { negotiated: Some(stream), ..Default::default() }
}

async fn build(handler: EventForwarder, servers: Vec<IceServer>) -> Result<impl PeerConnection> {
    let runtime = LinkRuntime::new(&servers);
    let servers =
        servers.into_iter().map(|IceServer { urls, username, credential }| RTCIceServer { urls, username, credential });
    let settings = SettingEngineBuilder::new()
        // The DTLS server is the first to finish SCTP's handshake, so its channels are set up before data can come.
        .with_answering_dtls_role(RTCDtlsRole::Server)
        // Its own mDNS fails without a multicast route, so the `mdns` module resolves browsers' names.
        .with_multicast_dns_mode(MulticastDnsMode::Disabled)
        .with_ice_connection_attempts(Some(CHECK_INTERVAL), Some(MAX_CHECKS))
        .with_srflx_acceptance_min_wait(Some(REFLEXIVE_WAIT))
        .with_prflx_acceptance_min_wait(Some(REFLEXIVE_WAIT))
        .with_relay_acceptance_min_wait(Some(RELAY_WAIT))
        .with_ice_timeouts(Some(CONSENT_LIFETIME / 2), Some(CONSENT_LIFETIME / 2), Some(CONSENT_INTERVAL))
        .with_turn_allocation_refresh_interval_cap(TURN_REFRESH_PERIOD)
        .with_include_loopback_candidate(true);
    PeerConnectionBuilder::new()
        .with_configuration(RTCConfigurationBuilder::new().with_ice_servers(servers.collect()).build())
        .with_setting_engine(settings.build())
        .with_runtime(Arc::new(runtime))
        .with_handler(Arc::new(handler))
        .with_udp_addrs(local_addresses())
        .build()
        .await
}

struct EventForwarder {
    shared: Arc<Shared>,
    link: LinkId,
}

#[async_trait::async_trait]
impl PeerConnectionEventHandler for EventForwarder {
    async fn on_ice_candidate(&self, event: RTCPeerConnectionIceEvent) {
        if let Some(signal) = event.candidate.to_json().ok().and_then(|json| WebRtcSignal::candidate(&json.candidate)) {
            self.shared.handle(DriverInput::Signal(self.link, signal));
        }
    }

    async fn on_connection_state_change(&self, state: RTCPeerConnectionState) {
        if state == RTCPeerConnectionState::Failed {
            self.shared.handle(DriverInput::LinkClosed(self.link));
        }
    }
}

struct RtcLink<'a> {
    shared: &'a Shared,
    link: LinkId,
    role: HandshakeRole,
    rtc: &'a dyn PeerConnection,
    /// The unreliable channel, then the reliable one.
    channels: [Arc<dyn DataChannel>; 2],
    is_open: bool,
    has_received: bool,
    signals: usize,
    has_remote_description: bool,
    /// Sent since the unacknowledged bytes were last checked.
    unchecked_bytes: usize,
    is_congested: bool,
}

impl RtcLink<'_> {
    async fn run(&mut self, mut commands: mpsc::Receiver<LinkCommand>) -> Result<()> {
        if self.role == HandshakeRole::Offerer {
            self.set_local_description(self.rtc.create_offer(None).await?).await?;
        }
        let [unreliable, reliable] = self.channels.clone();
        let mut events = stream::select(events(unreliable), events(reliable));
        let mut lookups = JoinSet::new();
        let mut recheck = Box::pin(sleep(Duration::ZERO));
        loop {
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(LinkCommand::Send(channel, bytes)) => {
                        self.send(channel, bytes).await?;
                        self.check_unacked().await;
                    }
                    Some(LinkCommand::Signal(signal)) => self.handle_signal(*signal, &mut lookups).boxed().await?,
                    None => break,
                },
                () = &mut recheck, if self.is_congested => {
                    recheck.set(sleep(UNACKED_CHECK_PERIOD));
                    self.is_congested = self.unacked_bytes().await > RELIEVED;
                    if !self.is_congested {
                        self.shared.handle(DriverInput::Congestion(self.link, false));
                    }
                }
                Some(Ok(Some(candidate))) = lookups.join_next(), if !lookups.is_empty() => self.add_candidate(candidate).await,
                event = events.next() => match event {
                    // Both channels open with the SCTP association.
                    Some(DataChannelEvent::OnOpen) if !self.is_open => {
                        lookups.abort_all();
                        self.is_open = true;
                        self.shared.handle(DriverInput::LinkOpen(self.link));
                    }
                    Some(DataChannelEvent::OnMessage(message)) => {
                        self.has_received = true;
                        self.shared.handle(DriverInput::Packet(self.link, &message.data));
                    }
                    Some(DataChannelEvent::OnClose) | None => return Err(Error::ErrDataChannelClosed),
                    Some(_) => {}
                },
            }
        }
        for _ in 0..LINGER.as_millis() / UNACKED_CHECK_PERIOD.as_millis() {
            if self.unacked_bytes().await == 0 {
                break;
            }
            sleep(UNACKED_CHECK_PERIOD).await;
        }
        Ok(())
    }

    /// Reports congestion if too much is unacknowledged. The check takes `webrtc`'s lock, so it is not made for every
    /// packet.
    async fn check_unacked(&mut self) {
        if self.is_congested || self.unchecked_bytes < UNACKED_CHECK_BYTES {
            return;
        }
        self.unchecked_bytes = 0;
        if self.unacked_bytes().await > CONGESTED {
            self.is_congested = true;
            self.shared.handle(DriverInput::Congestion(self.link, true));
        }
    }

    async fn send(&mut self, channel: Channel, bytes: Vec<u8>) -> Result<()> {
        let is_reliable = channel_for(channel, self.has_received) == Channel::Reliable;
        self.unchecked_bytes += bytes.len();
        self.channels[usize::from(is_reliable)].send(BytesMut::from(Bytes::from(bytes))).await
    }

    async fn handle_signal(&mut self, signal: WebRtcSignal, lookups: &mut JoinSet<Option<String>>) -> Result<()> {
        self.signals += 1;
        match signal {
            _ if self.signals > MAX_SIGNALS => {}
            WebRtcSignal::Description(values) if !self.has_remote_description => {
                self.has_remote_description = true;
                let sdp = signal::sdp(&values);
                if self.role == HandshakeRole::Offerer {
                    return self.rtc.set_remote_description(RTCSessionDescription::answer(sdp)?).await;
                }
                self.rtc.set_remote_description(RTCSessionDescription::offer(sdp)?).await?;
                self.set_local_description(self.rtc.create_answer(None).await?).await?;
            }
            WebRtcSignal::Description(_) => {}
            WebRtcSignal::Candidate(candidate) if mdns::name_in(&candidate).is_some() => {
                if lookups.len() < mdns::MAX_LOOKUPS {
                    lookups.spawn(mdns::resolve(candidate));
                }
            }
            WebRtcSignal::Candidate(candidate) => self.add_candidate(candidate).await,
        }
        Ok(())
    }

    async fn set_local_description(&self, description: RTCSessionDescription) -> Result<()> {
        let signal = WebRtcSignal::description(&description.sdp).ok_or(Error::ErrSessionDescriptionNoFingerprint)?;
        // Before the candidates, which follow as soon as it is set.
        self.shared.handle(DriverInput::Signal(self.link, signal));
        self.rtc.set_local_description(description).await
    }

    /// A candidate that is refused leaves the others to try.
    async fn add_candidate(&self, candidate: String) {
        let candidate = RTCIceCandidateInit { candidate: format!("candidate:{candidate}"), ..Default::default() };
        if let Err(error) = self.rtc.add_ice_candidate(candidate).await {
            tracing::debug!(%error, "a candidate was refused");
        }
    }

    /// Bytes that the other end has not acknowledged.
    async fn unacked_bytes(&self) -> usize {
        let [unreliable, reliable] = &self.channels;
        unreliable.outstanding_bytes().await.unwrap_or(0) + reliable.outstanding_bytes().await.unwrap_or(0)
    }
}

fn events(channel: Arc<dyn DataChannel>) -> impl Stream<Item = DataChannelEvent> + Unpin {
    Box::pin(stream::unfold(channel, |channel| async move { Some((channel.poll().await?, channel)) }))
}
