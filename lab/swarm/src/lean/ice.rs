//! Finds the path to a link's other end, and keeps asking for its consent.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Instant,
};

use nearmesh::internal::{
    ice::{CHECK_INTERVAL, CONSENT_INTERVAL, CONSENT_LIFETIME, MAX_CHECKS, REFLEXIVE_WAIT, RELAY_WAIT},
    stack::HandshakeRole,
};
use rtc::{
    crypto::default_provider,
    ice::{
        agent::{Agent, Event, agent_config::AgentConfig},
        candidate::{Candidate, CandidateConfig, candidate_host::CandidateHostConfig, unmarshal_candidate},
        mdns::MulticastDnsMode,
        network_type::NetworkType,
        state::ConnectionState,
    },
    sansio::Protocol,
    shared::{
        TaggedBytesMut, TransportContext,
        error::{Error, Result},
    },
};

use super::link::Transmit;

pub(super) struct Ice {
    agent: Agent,
    /// The one address that the agent checks from. The socket listens on all, and the system picks each source.
    local: SocketAddr,
}

impl Ice {
    pub(super) fn new(now: Instant, local: SocketAddr) -> Result<Self> {
        let config = AgentConfig {
            multicast_dns_mode: MulticastDnsMode::Disabled,
            network_types: vec![NetworkType::Udp4],
            check_interval: CHECK_INTERVAL,
            max_binding_requests: Some(MAX_CHECKS),
            srflx_acceptance_min_wait: Some(REFLEXIVE_WAIT),
            prflx_acceptance_min_wait: Some(REFLEXIVE_WAIT),
            relay_acceptance_min_wait: Some(RELAY_WAIT),
            keepalive_interval: Some(CONSENT_INTERVAL),
            disconnected_timeout: Some(CONSENT_LIFETIME / 2),
            failed_timeout: Some(CONSENT_LIFETIME / 2),
            ..AgentConfig::default()
        };
        let provider = default_provider().map_err(|error| Error::Crypto(error.to_string()))?;
        let mut agent = Agent::new(now, Arc::new(config), provider)?;
        agent.add_local_candidate(host_candidate(local.ip(), local.port())?)?;
        Ok(Self { agent, local })
    }

    /// This end's username fragment and password.
    pub(super) fn credentials(&self) -> (String, String) {
        let credentials = self.agent.get_local_credentials();
        (credentials.ufrag.clone(), credentials.pwd.clone())
    }

    pub(super) fn start(&mut self, now: Instant, role: HandshakeRole, ufrag: String, password: String) -> Result<()> {
        self.agent.start_connectivity_checks(now, role == HandshakeRole::Offerer, ufrag, password)
    }

    pub(super) fn add_candidate(&mut self, candidate: &str) -> Result<()> {
        self.agent.add_remote_candidate(unmarshal_candidate(candidate)?).map(drop)
    }

    pub(super) fn handle_stun(&mut self, now: Instant, from: SocketAddr, datagram: &[u8]) {
        let transport = TransportContext { local_addr: self.local, peer_addr: from, ..TransportContext::default() };
        // The agent refuses what is meant for another link, or is forged.
        _ = self.agent.handle_read(TaggedBytesMut { now, transport, message: datagram.into() });
    }

    /// Whether STUN from `address` has shown the other end's credentials.
    pub(super) fn has_authenticated(&self, address: SocketAddr) -> bool {
        self.agent.is_authenticated_remote(address)
    }

    /// Serves the agent's timer if it is due, and sends its checks. Returns a newly chosen path.
    pub(super) fn advance(&mut self, now: Instant, transmit: Transmit) -> Result<Option<SocketAddr>> {
        if self.poll_timeout().is_some_and(|due| due <= now) {
            self.agent.handle_timeout(now)?;
        }
        while let Some(check) = self.agent.poll_write() {
            transmit(check.transport.peer_addr, &check.message);
        }
        let mut path = None;
        while let Some(tagged) = self.agent.poll_event() {
            match tagged.event {
                Event::SelectedCandidatePairChange(_, remote) => path = Some(remote.addr()),
                Event::ConnectionStateChange(ConnectionState::Failed) => return Err(Error::ErrConnectionClosed),
                _ => {}
            }
        }
        Ok(path)
    }

    pub(super) fn poll_timeout(&mut self) -> Option<Instant> {
        self.agent.poll_timeout()
    }
}

pub(super) fn host_candidate(ip: IpAddr, port: u16) -> Result<Candidate> {
    let (network, address) = ("udp".into(), ip.to_string());
    let base_config = CandidateConfig { network, address, port, component: 1, ..Default::default() };
    CandidateHostConfig { base_config, ..Default::default() }.new_candidate_host()
}
