//! One WebRTC connection and its two channels.

use std::{sync::Arc, time::Duration};

use bytes::{Bytes, BytesMut};
use futures::{FutureExt, Stream, StreamExt, stream};
use nearmesh_overlay::{Channel, IceServer, LinkId};
use rtc::ice::{mdns::MulticastDnsMode, rand::generate_pwd};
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
    mdns, now,
    rest::{Rest, SLOW_HANDSHAKE},
    runtime::LinkRuntime,
};
use crate::{
    driver::{CONGESTED, RELIEVED, Role},
    shared::{Input, Shared},
    signal::{self, MAX_SIGNALS, Signal},
};

/// The default of 200 ms between ICE checks makes a link take twice that to open, however near its other end.
const CHECK_INTERVAL: Duration = Duration::from_millis(40);
const CHECKS: u16 = 250;
/// How long the offerer holds out for a better path before it takes a reflexive or a relayed one.
const REFLEXIVE_WAIT: Duration = Duration::from_millis(80);
const RELAY_WAIT: Duration = Duration::from_millis(600);
/// The overlay's heartbeats find a dead link, so ICE need only keep the path's consent.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
const ICE_PATIENCE: Duration = Duration::from_secs(60);
/// Unsent bytes are counted again after this many more, or this often while there are too many.
const COUNT_AFTER: usize = 16 * 1024;
const COUNT_PERIOD: Duration = Duration::from_millis(50);
/// How many such periods a closing link gets for its last packets.
const LINGER_PERIODS: u32 = 10;
/// A reliable message that says nothing else.
const END_OF_REST: Vec<u8> = Vec::new();

pub(super) enum Command {
    Signal(Box<Signal>),
    Send(Channel, Vec<u8>),
}

/// Runs a connection until its commands end or it fails.
pub(super) async fn run(
    shared: &Arc<Shared>,
    link: LinkId,
    role: Role,
    ice_servers: Vec<IceServer>,
    commands: mpsc::Receiver<Command>,
) -> Result<()> {
    let (runtime, rest) = (LinkRuntime::default(), Rest::new(&ice_servers));
    let handler = Handler { shared: shared.clone(), link };
    let connection = Box::pin(build(handler, runtime.clone(), rest.own_ice_name(), ice_servers)).await?;
    let result = async {
        let unreliable = RTCDataChannelInit { ordered: false, max_retransmits: Some(0), ..negotiated(0) };
        let unreliable = connection.create_data_channel("", Some(unreliable)).await?;
        let reliable = connection.create_data_channel("", Some(negotiated(1))).await?;
        let (rtc, channels) = (&connection as &dyn PeerConnection, [unreliable, reliable]);
        Connection { shared, link, role, rtc, channels, runtime, rest, signals: 0, described: false }
            .carry(commands)
            .await
    }
    .await;
    // A connection that is only dropped keeps its sockets and its task.
    result.and(connection.close().await)
}

fn negotiated(stream: u16) -> RTCDataChannelInit {
    RTCDataChannelInit { negotiated: Some(stream), ..Default::default() }
}

async fn build(
    handler: Handler,
    runtime: LinkRuntime,
    ice_name: String,
    servers: Vec<IceServer>,
) -> Result<impl PeerConnection> {
    let servers =
        servers.into_iter().map(|IceServer { urls, username, credential }| RTCIceServer { urls, username, credential });
    let settings = SettingEngineBuilder::new()
        .with_ice_credentials(ice_name, generate_pwd())
        .with_multicast_dns_mode(MulticastDnsMode::Disabled)
        .with_ice_connection_attempts(Some(CHECK_INTERVAL), Some(CHECKS))
        .with_srflx_acceptance_min_wait(Some(REFLEXIVE_WAIT))
        .with_prflx_acceptance_min_wait(Some(REFLEXIVE_WAIT))
        .with_relay_acceptance_min_wait(Some(RELAY_WAIT))
        .with_ice_timeouts(Some(ICE_PATIENCE), Some(ICE_PATIENCE), Some(KEEP_ALIVE))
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

struct Handler {
    shared: Arc<Shared>,
    link: LinkId,
}

#[async_trait::async_trait]
impl PeerConnectionEventHandler for Handler {
    async fn on_ice_candidate(&self, event: RTCPeerConnectionIceEvent) {
        if let Some(signal) = event.candidate.to_json().ok().and_then(|json| Signal::candidate(&json.candidate)) {
            self.shared.handle(Input::Signal(self.link, signal));
        }
    }

    async fn on_connection_state_change(&self, state: RTCPeerConnectionState) {
        if state == RTCPeerConnectionState::Failed {
            self.shared.handle(Input::LinkClosed(self.link));
        }
    }
}

struct Connection<'a> {
    shared: &'a Shared,
    link: LinkId,
    role: Role,
    rtc: &'a dyn PeerConnection,
    /// The unreliable channel, then the reliable one.
    channels: [Arc<dyn DataChannel>; 2],
    runtime: LinkRuntime,
    rest: Rest,
    signals: usize,
    described: bool,
}

impl Connection<'_> {
    async fn carry(&mut self, mut commands: mpsc::Receiver<Command>) -> Result<()> {
        if self.role == Role::Offerer {
            self.describe(self.rtc.create_offer(None).await?).await?;
        }
        let [unreliable, reliable] = self.channels.clone();
        let mut events = stream::select(events(Channel::Unreliable, unreliable), events(Channel::Reliable, reliable));
        let mut lookups = JoinSet::new();
        let (mut open, mut congested, mut uncounted) = (false, false, 0);
        let began = now();
        let mut recount = Box::pin(sleep(Duration::ZERO));
        loop {
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Send(channel, bytes)) => {
                        uncounted += bytes.len();
                        let is_count_due = self.rest.is_count_due(bytes.len());
                        self.send(channel, bytes).await?;
                        if is_count_due && !Rest::allows(self.unsent().await) {
                            self.send(Channel::Reliable, END_OF_REST).await?;
                        }
                        if uncounted >= COUNT_AFTER && !congested {
                            uncounted = 0;
                            congested = self.unsent().await > CONGESTED;
                            if congested {
                                self.shared.handle(Input::Congestion(self.link, true));
                            }
                        }
                    }
                    Some(Command::Signal(signal)) => self.accept(*signal, &mut lookups).boxed().await?,
                    None => break,
                },
                () = &mut recount, if congested => {
                    recount.set(sleep(COUNT_PERIOD));
                    congested = self.unsent().await > RELIEVED;
                    if !congested {
                        self.shared.handle(Input::Congestion(self.link, false));
                    }
                }
                Some(Ok(Some(candidate))) = lookups.join_next(), if !lookups.is_empty() => self.add(candidate).await,
                event = events.next() => match event {
                    // Both channels open with the SCTP association.
                    Some((_, DataChannelEvent::OnOpen)) if !open => {
                        open = true;
                        lookups.abort_all();
                        self.note_open(now() - began).boxed().await?;
                    }
                    Some((channel, DataChannelEvent::OnMessage(message))) => self.receive(channel, &message.data),
                    Some((_, DataChannelEvent::OnClose)) | None => return Err(Error::ErrDataChannelClosed),
                    Some(_) => {}
                },
            }
        }
        for _ in 0..LINGER_PERIODS {
            if self.unsent().await == 0 {
                break;
            }
            sleep(COUNT_PERIOD).await;
        }
        Ok(())
    }

    async fn note_open(&mut self, took: Duration) -> Result<()> {
        self.runtime.traffic().open = true;
        if self.rest.is_possible() {
            self.runtime.traffic().stop_clock(now());
            if took >= SLOW_HANDSHAKE {
                self.send(Channel::Reliable, END_OF_REST).await?;
            }
        }
        self.shared.handle(Input::LinkOpen(self.link));
        Ok(())
    }

    async fn send(&mut self, channel: Channel, bytes: Vec<u8>) -> Result<()> {
        if channel == Channel::Reliable {
            self.runtime.traffic().has_sent_reliably = true;
            self.end_rest();
        }
        self.channels[usize::from(channel == Channel::Reliable)].send(BytesMut::from(Bytes::from(bytes))).await
    }

    fn receive(&mut self, channel: Channel, bytes: &[u8]) {
        if channel == Channel::Reliable {
            self.end_rest();
        }
        if bytes != END_OF_REST {
            self.shared.handle(Input::Packet(self.link, bytes));
        }
    }

    fn end_rest(&mut self) {
        if self.rest.is_possible() {
            self.rest.end();
            self.runtime.restart_clock();
        }
    }

    async fn accept(&mut self, signal: Signal, lookups: &mut JoinSet<Option<String>>) -> Result<()> {
        self.signals += 1;
        match signal {
            _ if self.signals > MAX_SIGNALS => {}
            Signal::Description(values) if !self.described => {
                self.described = true;
                let [_, ice_name, ..] = &values;
                self.rest.note_ice_name(ice_name);
                let sdp = signal::sdp(&values);
                if self.role == Role::Offerer {
                    return self.rtc.set_remote_description(RTCSessionDescription::answer(sdp)?).await;
                }
                self.rtc.set_remote_description(RTCSessionDescription::offer(sdp)?).await?;
                self.describe(self.rtc.create_answer(None).await?).await?;
            }
            Signal::Description(_) => {}
            Signal::Candidate(candidate) if mdns::name_in(&candidate).is_some() => {
                lookups.spawn(mdns::resolve(candidate));
            }
            Signal::Candidate(candidate) => self.add(candidate).await,
        }
        Ok(())
    }

    async fn describe(&self, description: RTCSessionDescription) -> Result<()> {
        let signal = Signal::description(&description.sdp).ok_or(Error::ErrSessionDescriptionNoFingerprint)?;
        // Before the candidates, which follow as soon as it is set.
        self.shared.handle(Input::Signal(self.link, signal));
        self.rtc.set_local_description(description).await
    }

    /// A candidate that is refused leaves the others to try.
    async fn add(&self, candidate: String) {
        let candidate = RTCIceCandidateInit { candidate: format!("candidate:{candidate}"), ..Default::default() };
        if let Err(error) = self.rtc.add_ice_candidate(candidate).await {
            tracing::debug!(%error, "a candidate was refused");
        }
    }

    /// Bytes that the other end has not confirmed.
    async fn unsent(&self) -> usize {
        let [unreliable, reliable] = &self.channels;
        unreliable.outstanding_bytes().await.unwrap_or(0) + reliable.outstanding_bytes().await.unwrap_or(0)
    }
}

fn events(kind: Channel, channel: Arc<dyn DataChannel>) -> impl Stream<Item = (Channel, DataChannelEvent)> + Unpin {
    Box::pin(stream::unfold(channel, move |channel| async move { Some(((kind, channel.poll().await?), channel)) }))
}
