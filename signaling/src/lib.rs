//! WebSocket rendezvous, admission and ICE configuration for nearmesh peers.
