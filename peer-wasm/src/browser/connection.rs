//! One `RTCPeerConnection` and its two channels.

use std::{cell::Cell, rc::Rc, sync::Arc};

use futures::{Stream, StreamExt};
use js_sys::ArrayBuffer;
use nearmesh_overlay::{Channel, IceServer, LinkId, limits::MAX_PACKET};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    MessageEvent, RtcConfiguration, RtcDataChannel, RtcDataChannelInit, RtcDataChannelState, RtcDataChannelType,
    RtcIceCandidateInit, RtcPeerConnection, RtcPeerConnectionIceEvent, RtcPeerConnectionState, RtcSdpType,
    RtcSessionDescriptionInit,
};

use super::{
    Callback, Network,
    connection_count::CountedConnection,
    ice::{configuration, is_out_of_connections},
    payload, sleep, spawn,
};
use crate::{
    driver::{CONGESTED, HandshakeRole, RELIEVED},
    shared::{DriverInput, Shared},
    signal::{self, WebRtcSignal},
};

const COLLECTION_ROUNDS: u32 = 12;
const COLLECTION_BAIT: u32 = 64 * 1024 * 1024;
/// How long a closed link gets for its last packets.
const LINGER_MS: i32 = 200;

/// What the event handlers look at.
struct Ends {
    shared: Arc<Shared>,
    link: LinkId,
    rtc: RtcPeerConnection,
    /// The unreliable channel, then the reliable one.
    channels: [RtcDataChannel; 2],
    open: Cell<bool>,
    congested: Cell<bool>,
    _counted: CountedConnection,
}

impl Ends {
    fn report_changes(&self) {
        let states = self.channels.each_ref().map(RtcDataChannel::ready_state);
        let ended =
            |state: &RtcDataChannelState| matches!(state, RtcDataChannelState::Closing | RtcDataChannelState::Closed);
        if states.iter().any(ended) || self.rtc.connection_state() == RtcPeerConnectionState::Failed {
            self.shared.handle(DriverInput::LinkClosed(self.link));
        } else if states == [RtcDataChannelState::Open; 2] {
            self.report_open();
        }
        if self.congested.get() && self.channels.iter().all(|channel| channel.buffered_amount() as usize <= RELIEVED) {
            self.congested.set(false);
            self.shared.handle(DriverInput::Congestion(self.link, false));
        }
    }

    fn report_open(&self) {
        if !self.open.replace(true) {
            self.shared.handle(DriverInput::LinkOpen(self.link));
        }
    }

    fn listen(&self, on_change: Option<&js_sys::Function>, on_message: Option<&js_sys::Function>) {
        self.rtc.set_onconnectionstatechange(on_change);
        for channel in &self.channels {
            channel.set_onopen(on_change);
            channel.set_onclose(on_change);
            channel.set_onbufferedamountlow(on_change);
            channel.set_onmessage(on_message);
        }
    }
}

/// Dropping it closes the connection and lets go of everything that would keep it from being collected.
pub(super) struct Connection {
    ends: Rc<Ends>,
    _on_change: Callback<JsValue>,
    _on_message: Callback<MessageEvent>,
    _on_candidate: Callback<RtcPeerConnectionIceEvent>,
}

impl Connection {
    pub(super) async fn new(
        shared: &Arc<Shared>,
        network: &Network,
        link: LinkId,
        ice_servers: &[IceServer],
        counted: CountedConnection,
    ) -> Result<Self, JsValue> {
        let rtc = construct(network, &configuration(ice_servers)).await?;
        let channels = [Channel::Unreliable, Channel::Reliable].map(|channel| negotiated_channel(&rtc, channel));
        let (open, congested) = Default::default();
        let ends = Rc::new(Ends { shared: shared.clone(), link, rtc, channels, open, congested, _counted: counted });

        let on_change = Callback::new({
            let ends = ends.clone();
            move |_| ends.report_changes()
        });
        let on_message = Callback::new({
            let ends = ends.clone();
            move |event| {
                if !ends.open.get() {
                    ends.report_changes();
                }
                ends.shared.handle(DriverInput::Packet(link, &payload(&event, MAX_PACKET)));
            }
        });
        let shared = shared.clone();
        let on_candidate = Callback::new(move |event: RtcPeerConnectionIceEvent| {
            if let Some(signal) =
                event.candidate().and_then(|candidate| WebRtcSignal::candidate(&candidate.candidate()))
            {
                shared.handle(DriverInput::Signal(link, signal));
            }
        });
        ends.listen(Some(on_change.function()), Some(on_message.function()));
        ends.rtc.set_onicecandidate(Some(on_candidate.function()));
        Ok(Self { ends, _on_change: on_change, _on_message: on_message, _on_candidate: on_candidate })
    }

    /// Takes the other end's signals, in order, for as long as they come.
    pub(super) async fn negotiate(
        &self,
        role: HandshakeRole,
        mut signals: impl Stream<Item = WebRtcSignal> + Unpin,
    ) -> Result<(), JsValue> {
        let rtc = &self.ends.rtc;
        if role == HandshakeRole::Offerer {
            self.describe(rtc.create_offer()).await?;
        }
        let mut described = false;
        while let Some(signal) = signals.next().await {
            match signal {
                WebRtcSignal::Description(values) if !described => {
                    described = true;
                    let kind = if role == HandshakeRole::Offerer { RtcSdpType::Answer } else { RtcSdpType::Offer };
                    let description = RtcSessionDescriptionInit::new(kind);
                    description.set_sdp(&signal::sdp(&values));
                    JsFuture::from(rtc.set_remote_description(&description)).await?;
                    if role == HandshakeRole::Answerer {
                        self.describe(rtc.create_answer()).await?;
                    }
                }
                WebRtcSignal::Description(_) => {}
                WebRtcSignal::Candidate(line) => {
                    let candidate = RtcIceCandidateInit::new(&["candidate:", &line].concat());
                    candidate.set_sdp_m_line_index(Some(0));
                    // A candidate that is refused leaves the others to try.
                    JsFuture::from(rtc.add_ice_candidate_with_opt_rtc_ice_candidate_init(Some(&candidate))).await.ok();
                }
            }
        }
        Ok(())
    }

    async fn describe(&self, created: js_sys::Promise) -> Result<(), JsValue> {
        let description: RtcSessionDescriptionInit = JsFuture::from(created).await?.unchecked_into();
        let signal = description.get_sdp().and_then(|sdp| WebRtcSignal::description(&sdp)).ok_or(JsValue::NULL)?;
        // Before the candidates, which follow as soon as it is set.
        self.ends.shared.handle(DriverInput::Signal(self.ends.link, signal));
        JsFuture::from(self.ends.rtc.set_local_description(&description)).await.map(drop)
    }

    pub(super) fn send(&self, channel: Channel, bytes: &[u8]) {
        let Ends { shared, link, channels, congested, .. } = &*self.ends;
        let channel = &channels[usize::from(channel == Channel::Reliable)];
        if channel.send_with_u8_array(bytes).is_err() {
            shared.handle(DriverInput::LinkClosed(*link));
        } else if channel.buffered_amount() as usize > CONGESTED && !congested.replace(true) {
            shared.handle(DriverInput::Congestion(*link, true));
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.ends.listen(None, None);
        let rtc = self.ends.rtc.clone();
        rtc.set_onicecandidate(None);
        if self.ends.channels.iter().all(|channel| channel.buffered_amount() == 0) {
            return rtc.close();
        }
        let ends = self.ends.clone();
        spawn(async move {
            sleep(LINGER_MS).await;
            ends.rtc.close();
        });
    }
}

/// Chromium refuses the 501st connection that is not yet garbage-collected, closed or not, and may not collect for
/// minutes. Large allocations make it, if they pile up: one that dies young may bring only a minor collection.
async fn construct(network: &Network, configuration: &RtcConfiguration) -> Result<RtcPeerConnection, JsValue> {
    let mut bait = Vec::new();
    for _ in 0..COLLECTION_ROUNDS {
        match network.open_connection(configuration) {
            Err(error) if is_out_of_connections(&error) => {
                bait.push(ArrayBuffer::new(COLLECTION_BAIT));
                sleep(20).await;
            }
            result => return result,
        }
    }
    network.open_connection(configuration)
}

/// Both ends make both channels, so that opening them takes no round trip.
fn negotiated_channel(rtc: &RtcPeerConnection, channel: Channel) -> RtcDataChannel {
    let options = RtcDataChannelInit::new();
    options.set_negotiated(true);
    options.set_id(u16::from(channel == Channel::Reliable));
    if channel == Channel::Unreliable {
        options.set_ordered(false);
        options.set_max_retransmits(0);
    }
    let channel = rtc.create_data_channel_with_data_channel_dict("", &options);
    channel.set_binary_type(RtcDataChannelType::Arraybuffer);
    channel.set_buffered_amount_low_threshold(RELIEVED as u32);
    channel
}
