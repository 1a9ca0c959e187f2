//! The content of a message or a state.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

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
        Self { bytes, subject }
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
    fn whatever_a_stranger_sends_can_be_read() {
        let empty = Data::received([].into(), None);
        assert_eq!((empty.kind(), empty.as_bytes(), empty.as_str()), (DataKind::Bytes, &[][..], None));
        assert_eq!(Data::received([200, 7].into(), None).kind(), DataKind::Bytes);
        assert_eq!(Data::received([1, 0xff].into(), None).as_str(), None);
        assert!(Data::received([2, b'{'].into(), None).parse_json::<serde_json::Value>().is_err());
    }
}
