//! Nearby avatars, their state and their messages, peer to peer over WebRTC.
