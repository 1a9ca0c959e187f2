//! The content of a message or a state.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{MAX_TOPIC, SendError};

/// In place of a kind's byte. The length of a topic's name follows, then the name, then a message as any other.
const TOPIC: u8 = 3;

/// What a [`Data`] holds, and so what a JavaScript peer is handed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataKind {
    /// A `Uint8Array`.
    Bytes = 0,
    /// A string.
    Text = 1,
    /// Any other JSON value.
    Json = 2,
}

/// A message or a state: bytes, text or JSON. Cloning it copies nothing.
///
/// ```
/// use nearmesh::{Data, DataKind};
///
/// assert_eq!(Data::from("hello").as_str(), Some("hello"));
/// assert_eq!(Data::from([1, 2, 3]).as_bytes(), [1, 2, 3]);
///
/// let score = Data::json(&("Ada", 3))?;
/// assert_eq!(score.kind(), DataKind::Json);
/// assert_eq!(score.parse_json::<(String, u32)>()?, ("Ada".into(), 3));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Eq)]
pub struct Data {
    /// As it travels: the kind's byte, then the content. A stranger may have sent anything.
    pub(crate) bytes: Arc<[u8]>,
    subject: Option<Arc<str>>,
}

impl Data {
    pub(crate) fn new(kind: DataKind, content: &[u8]) -> Self {
        Self::received([&[kind as u8], content].concat().into(), None)
    }

    pub(crate) fn received(bytes: Arc<[u8]>, subject: Option<Arc<str>>) -> Self {
        // Otherwise an application that passes on a stranger's data could be made to send on a topic.
        let bytes =
            if bytes.first() == Some(&TOPIC) { [&[DataKind::Bytes as u8], &bytes[1..]].concat().into() } else { bytes };
        Self { bytes, subject }
    }

    /// The same content, as it travels on a topic.
    pub(crate) fn on_topic(&self, topic: &str) -> Result<Self, SendError> {
        if !(1..=MAX_TOPIC).contains(&topic.len()) {
            return Err(SendError::BadTopic);
        }
        Ok(Self { bytes: [&[TOPIC, topic.len() as u8], topic.as_bytes(), &self.bytes].concat().into(), subject: None })
    }

    pub(crate) fn is_on_topic(&self) -> bool {
        self.bytes.first() == Some(&TOPIC)
    }

    /// The topic of a message that has arrived, if it has one, and the rest. `None` if it is malformed.
    pub(crate) fn split_topic(message: &[u8]) -> Option<(Option<&str>, &[u8])> {
        let [TOPIC, rest @ ..] = message else { return Some((None, message)) };
        let (&length, rest) = rest.split_first()?;
        let (topic, content) = rest.split_at_checked(length.into())?;
        Some((Some(str::from_utf8(topic).ok()?), content))
    }

    /// The state of an avatar or an object, as the overlay holds it.
    pub(crate) fn state(bytes: Option<Arc<[u8]>>) -> Option<Self> {
        bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| Self::received(bytes, None))
    }

    /// `value` as JSON. It fails where [`serde_json::to_vec`] does.
    pub fn json(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Self> {
        Ok(Self::new(DataKind::Json, &serde_json::to_vec(value)?))
    }

    /// What the sender says that it holds.
    pub fn kind(&self) -> DataKind {
        match self.bytes.first() {
            Some(1) => DataKind::Text,
            Some(2) => DataKind::Json,
            _ => DataKind::Bytes,
        }
    }

    /// For a message that has arrived, the subject of the token that admitted its sender. It cannot be forged, and is no
    /// part of the content: it is not compared, and not sent on.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }

    /// The content, of whatever kind. Its length is what counts against the limits.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(1..).unwrap_or_default()
    }

    /// The text or the JSON source. `None` for bytes, and for text that is not UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        (self.kind() != DataKind::Bytes).then(|| str::from_utf8(self.as_bytes()).ok())?
    }

    /// Reads the content as JSON. It comes from a stranger, so expect this to fail.
    pub fn parse_json<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_slice(self.as_bytes())
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => write!(f, "{:?}({text:?})", self.kind()),
            None => write!(f, "Bytes({:?})", self.as_bytes()),
        }
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::new(DataKind::Text, text.as_bytes())
    }
}

impl From<String> for Data {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&[u8]> for Data {
    fn from(bytes: &[u8]) -> Self {
        Self::new(DataKind::Bytes, bytes)
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

impl<const N: usize> From<[u8; N]> for Data {
    fn from(bytes: [u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl From<serde_json::Value> for Data {
    fn from(value: serde_json::Value) -> Self {
        Self::new(DataKind::Json, value.to_string().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_comes_off_again_and_cannot_hide_in_the_content() {
        let wrapped = Data::from("hi").on_topic("chat").unwrap();
        assert_eq!(Data::split_topic(&wrapped.bytes), Some((Some("chat"), &b"\x01hi"[..])));
        assert!((1..6).all(|length| Data::split_topic(&wrapped.bytes[..length]).is_none()));
        assert!(wrapped.is_on_topic() && !Data::received(wrapped.bytes, None).is_on_topic());
        assert!(["", &"x".repeat(65)].iter().all(|name| Data::from("hi").on_topic(name) == Err(SendError::BadTopic)));
    }

    #[test]
    fn whatever_a_stranger_sends_can_be_read() {
        let empty = Data::received([].into(), None);
        assert_eq!((empty.kind(), empty.as_bytes(), empty.as_str()), (DataKind::Bytes, &[][..], None));
        assert_eq!(Data::received([200, 7].into(), None).kind(), DataKind::Bytes);
        assert_eq!(Data::received([1, 0xff].into(), None).as_str(), None);
        assert!(Data::received([2, b'{'].into(), None).parse_json::<serde_json::Value>().is_err());
    }
}
