//! Why an operation was refused.

use std::fmt;

use thiserror::Error;

use crate::{Axis, Position, limits};

/// Why a peer could not enter a world.
#[derive(Debug, Clone, PartialEq, Error)]
#[non_exhaustive]
pub enum JoinError {
    /// The server's address is not an `http:` or `https:` URL. Write it as `nearmesh serve` prints it.
    #[error("\"{0}\" is not the URL of a loader, such as http://127.0.0.1:8080")]
    BadAddress(String),
    /// Nothing answered at the loader's address. Check the address, and that the loader runs.
    #[error("the loader did not answer")]
    LoaderUnreachable,
    /// The loader said no, for the reason given.
    #[error("the loader refused: {0}")]
    Refused(String),
    /// The world uses a method that this build leaves out. Load the peer from the loader's `/nearmesh.js`.
    #[error("this build of nearmesh leaves out the method {0}")]
    UnsupportedMethod(crate::Method),
    /// The first position or AOI does not fit the world.
    #[error(transparent)]
    Placement(#[from] MoveError),
    /// The first state is too long.
    #[error(transparent)]
    State(#[from] StateError),
    /// A function among the options failed.
    #[error("the function that gives {gives} failed: {reason}")]
    OptionFailed {
        /// What it was asked for.
        gives: &'static str,
        /// Its error's message.
        reason: String,
    },
}

/// Why a position, pose or AOI was refused. The avatar stays as it was.
#[derive(Debug, Clone, PartialEq, Error)]
#[non_exhaustive]
pub enum MoveError {
    /// A coordinate is NaN or infinite.
    #[error("every coordinate of a position must be a finite number")]
    NotFinite,
    /// The position lies outside the world's square. Clamp it to the world.
    #[error(
        "the position ({}, {}, {}) is outside the world, where x runs from {} to {} and {} from {} to {}",
        Metres(position.x), Metres(position.y), Metres(position.z), Metres(origin[0]), Metres(origin[0] + size),
        if *up == Axis::Y { 'z' } else { 'y' }, Metres(origin[1]), Metres(origin[1] + size)
    )]
    OutsideWorld {
        /// What was asked for.
        position: Position,
        /// The world's least corner.
        origin: [f64; 2],
        /// The world's side.
        size: f64,
        /// The world's upward axis.
        up: Axis,
    },
    /// The pose is too long. Put what changes rarely in the avatar's state.
    #[error("a pose of {0} bytes is over the limit of {max}", max = limits::MAX_POSE)]
    PoseTooLarge(usize),
    /// The radius is outside what the world allows.
    #[error(
        "an AOI of {} m is outside this world's range of {} to {} m",
        Metres(*aoi), Metres(limits::MIN_AOI), Metres(*max)
    )]
    AoiOutOfRange {
        /// What was asked for.
        aoi: f64,
        /// The world's limit.
        max: f64,
    },
    /// The peer has left the world. Join again.
    #[error("this peer has left the world")]
    Closed,
}

/// Why an avatar state was refused. The earlier state stands.
#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum StateError {
    /// The state is too long. Send large data as a message.
    #[error("a state of {0} bytes is over the limit of {max}", max = limits::MAX_STATE)]
    TooLarge(usize),
    /// The peer has left the world. Join again.
    #[error("this peer has left the world")]
    Closed,
}

/// Why a message was not delivered.
#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SendError {
    /// The message is too long. Split it.
    #[error("a message of {0} bytes is over the limit of {max}", max = limits::MAX_MESSAGE)]
    TooLarge(usize),
    /// This peer knows no such avatar. Send only to those that are nearby, or in answer to a message.
    #[error("that avatar is not nearby")]
    NotNearby,
    /// Too much waits to be sent already. Await earlier sends before making more.
    #[error("too many messages wait to be sent; await the earlier ones first")]
    Backlog,
    /// There was no route to the avatar, or no room in the upload budget, for too long. Send less, or again later.
    #[error("there was no route to that avatar, or no upload to spare")]
    NoRoute,
    /// The avatar confirmed nothing for 30 s. The message may have arrived.
    #[error("that avatar stopped answering")]
    NoAnswer,
    /// The avatar answers, but for 30 s had no room for more: its application does not take its messages.
    #[error("that avatar does not take its messages")]
    ReceiverBusy,
    /// The avatar went out of range or left the world first. The message may have arrived.
    #[error("that avatar went away before it confirmed the message")]
    ReceiverGone,
    /// The avatar lost track of this sender, as after a long sleep. The message may have arrived.
    #[error("that avatar lost track of this sender before it confirmed the message")]
    Interrupted,
    /// The world does not let members write to those far away. Turn on its `directory`.
    #[error("this world has no directory, so a message reaches only those nearby")]
    NoDirectory,
    /// The peer has left the world. Join again.
    #[error("this peer has left the world")]
    Closed,
    /// The avatar runs a release that has no topics. Send it a plain message.
    #[error("that avatar's release has no topics")]
    NoTopics,
    /// The topic's name is empty or too long.
    #[error("a topic's name must have 1 to {max} bytes", max = limits::MAX_TOPIC)]
    BadTopic,
}

/// A length in a message, to the micrometre. The formatter of `f64` would add 8 KB to a browser's download.
pub(super) struct Metres(pub(super) f64);

impl fmt::Display for Metres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, micrometres) = (if self.0 < 0.0 { "-" } else { "" }, (self.0.abs() * 1e6).round() as u64);
        match micrometres {
            _ if self.0.is_nan() => f.write_str("NaN"),
            u64::MAX => write!(f, "beyond {sign}1e13"),
            _ => {
                let digits = format!("{}.{:06}", micrometres / 1_000_000, micrometres % 1_000_000);
                write!(f, "{sign}{}", digits.trim_end_matches('0').trim_end_matches('.'))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_read_as_they_were_written() {
        for length in [0.0, 0.1, -0.000_002, 200.0, -50.25, 1e9, f64::NAN] {
            assert_eq!(Metres(length).to_string(), length.to_string());
        }
        assert_eq!(Metres(f64::NEG_INFINITY).to_string(), "beyond -1e13");
    }
}
