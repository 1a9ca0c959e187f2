//! Objects as JSON Lines: one object on each line, with its state as people would write it wherever that loses nothing.

use std::borrow::Cow;

use nearmesh_lobby::StoredObject;
use nearmesh_overlay::{Axis, Position};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// The first byte of a state.
const BYTES: u8 = 0;
const TEXT: u8 = 1;
const JSON: u8 = 2;

const EXAMPLE: &str = r#"{"id":"chair","position":{"x":1,"y":2}}"#;

/// serde's words, and a user's.
const PLAIN_WORDS: [(&str, &str); 6] = [
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("duplicate field", "duplicate key"),
    ("invalid type: ", "found "),
    ("expected f64", "expected a number"),
    (" at line 1 column", ", at column"),
];

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    id: Cow<'a, str>,
    position: Coordinates,
    #[serde(skip_serializing_if = "Option::is_none")]
    creator: Option<Cow<'a, str>>,
    /// This and the two other forms of a state are hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pose: Option<String>,
    /// A string is text, as in JavaScript.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state_bytes: Option<String>,
    /// With its kind's byte, for a state that would not come back the same from the other forms.
    #[serde(skip_serializing_if = "Option::is_none")]
    state_raw: Option<String>,
    /// Lets the arguments of `objects.create` serve as a line.
    #[serde(skip_serializing)]
    persistent: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a position such as {\"x\":1,\"y\":2}")]
struct Coordinates {
    x: f64,
    y: Option<f64>,
    z: Option<f64>,
}

pub(super) fn write<'a>(objects: impl Iterator<Item = &'a StoredObject>) -> Vec<u8> {
    let mut text = Vec::new();
    for object in objects {
        serde_json::to_writer(&mut text, &Line::of(object)).expect("a line is plain data");
        text.push(b'\n');
    }
    text
}

/// The objects, each with the number of its line. The error names the line.
pub(super) fn read(bytes: &[u8], up: Axis) -> Result<Vec<(usize, StoredObject)>, String> {
    let lines = (1..).zip(bytes.split(|&byte| byte == b'\n')).filter(|(_, line)| !line.trim_ascii().is_empty());
    let read = |(number, line)| match read_line(line, up) {
        Ok(object) => Ok((number, object)),
        Err(problem) => Err(format!("line {number}: {problem}")),
    };
    lines.map(read).collect()
}

fn read_line(bytes: &[u8], up: Axis) -> Result<StoredObject, String> {
    let text = str::from_utf8(bytes).map_err(|_| "the file must be saved as UTF-8")?;
    if !(text.trim_start().starts_with('{') && text.trim_end().ends_with('}')) {
        return Err(format!("each line must be one whole JSON object with nothing around it, such as {EXAMPLE}"));
    }
    let plainly = |error: serde_json::Error| {
        PLAIN_WORDS.iter().fold(error.to_string(), |text, (theirs, ours)| text.replace(theirs, ours))
    };
    serde_json::from_str::<Line>(text).map_err(plainly)?.into_object(up)
}

impl<'a> Line<'a> {
    fn of(object: &'a StoredObject) -> Self {
        let Position { x, y, z } = object.position;
        let mut line = Self {
            id: Cow::Borrowed(&object.id),
            position: Coordinates { x, y: Some(y), z: Some(z) },
            creator: (!object.creator.is_empty()).then_some(Cow::Borrowed(&object.creator)),
            pose: (!object.pose.is_empty()).then(|| hex::encode(&object.pose)),
            state: object.state.as_deref().and_then(readable_state),
            ..Self::default()
        };
        match object.state.as_deref().filter(|_| line.state.is_none()) {
            Some([BYTES, bytes @ ..]) => line.state_bytes = Some(hex::encode(bytes)),
            other => line.state_raw = other.map(hex::encode),
        }
        line
    }

    fn into_object(self, up: Axis) -> Result<StoredObject, String> {
        if self.persistent == Some(false) {
            return Err("only persistent objects are stored".into());
        }
        let Coordinates { x, y, z } = self.position;
        match (up, y, z) {
            (Axis::Z, None, _) => return Err("a position needs x and y, the ground of this world".into()),
            (Axis::Y, _, None) => return Err("a position needs x and z, the ground of this world".into()),
            _ => {}
        }
        let state = match (self.state, self.state_bytes, self.state_raw) {
            (None, None, None) => None,
            (Some(json), None, None) => Some(state_of(&json)?),
            (None, Some(bytes), None) => Some([vec![BYTES], from_hex("state_bytes", &bytes)?].concat()),
            (None, None, Some(raw)) => Some(from_hex("state_raw", &raw)?),
            _ => return Err("give only one of state, state_bytes and state_raw".into()),
        };
        Ok(StoredObject {
            id: self.id.into(),
            creator: self.creator.unwrap_or_default().into(),
            position: Position::new(x, y.unwrap_or(0.0), z.unwrap_or(0.0)),
            pose: from_hex("pose", &self.pose.unwrap_or_default())?,
            state: state.map(Into::into),
            ..StoredObject::default()
        })
    }
}

fn from_hex(key: &str, text: &str) -> Result<Vec<u8>, String> {
    hex::decode(text).map_err(|_| format!("{key} must be pairs of hex digits"))
}

fn state_of(json: &RawValue) -> Result<Vec<u8>, String> {
    if !json.get().starts_with('"') {
        return Ok([&[JSON], json.get().as_bytes()].concat());
    }
    let text: String = serde_json::from_str(json.get()).map_err(|_| "state has half of a surrogate pair")?;
    Ok([&[TEXT], text.as_bytes()].concat())
}

/// A stranger made the state, so it may be anything, whatever its kind says.
fn readable_state(state: &[u8]) -> Option<Box<RawValue>> {
    let (&kind, content) = state.split_first()?;
    let text = str::from_utf8(content).ok()?;
    let json = match kind {
        TEXT => to_raw_value(text).ok()?,
        JSON if text != "null" && !text.contains(['\n', '\r']) => RawValue::from_string(text.into()).ok()?,
        _ => return None,
    };
    (state_of(&json).ok()? == state).then_some(json)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn with_state(state: &[u8]) -> StoredObject {
        StoredObject { id: "a".into(), state: Some(state.into()), ..StoredObject::default() }
    }

    #[test]
    fn a_state_is_written_as_people_would_where_that_loses_nothing() {
        for (state, written) in [
            (&b"\x01a \"note\"\n"[..], r#""state":"a \"note\"\n""#),
            (b"\x02{\"b\": 1.10,\"a\":[1e999]}", r#""state":{"b": 1.10,"a":[1e999]}"#),
            (b"\x00\x01\xff", r#""state_bytes":"01ff""#),
            (b"\x01\xff", r#""state_raw":"01ff""#),
            (b"\x02null", r#""state_raw":"026e756c6c""#),
            (b"\x02\"\"", r#""state_raw":"022222""#),
            (b"\x02[\n]", r#""state_raw":"025b0a5d""#),
            (b"\x02 1", r#""state_raw":"022031""#),
            (b"", r#""state_raw":"""#),
        ] {
            let text = write([&with_state(state)].into_iter());
            let expected = format!("{{\"id\":\"a\",\"position\":{{\"x\":0.0,\"y\":0.0,\"z\":0.0}},{written}}}\n");
            assert_eq!(str::from_utf8(&text), Ok(&expected[..]));
            assert_eq!(read(&text, Axis::Z), Ok(vec![(1, with_state(state))]));
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, problem) in [
            (&br#"{"id":"a","position":{"x":1,"y":2},"stat":1}"#[..], "unknown key `stat`"),
            (br#"{"id":"a"}"#, "missing key `position`"),
            (br#"{"id":"a","position":{"x":"1","y":2}}"#, "found string \"1\", expected a number, at column 29"),
            (br#"{"id":"a","position":{"x":1,"z":2}}"#, "a position needs x and y"),
            (br#"{"id":"a","position":{"x":1,"y":2},"pose":"xyz"}"#, "pose must be pairs of hex digits"),
            (br#"{"id":"a","position":{"x":1,"y":2},"state":1,"state_bytes":""}"#, "give only one"),
            (br#"[{"id":"a","position":{"x":1,"y":2}}]"#, "each line must be one whole JSON object"),
            (b"{\"id\":\"caf\xe9\"}", "the file must be saved as UTF-8"),
        ] {
            let error = read(&[EXAMPLE.as_bytes(), b"\r\n \r\n", line].concat(), Axis::Z).unwrap_err();
            assert!(error.starts_with(&format!("line 3: {problem}")), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_object_comes_back_the_same(
            (id, creator, pose) in ("(?s).*", "(?s).*", any::<Vec<u8>>()),
            millimetres in prop::array::uniform3(-1_000_000_000_000..1_000_000_000_000_i64),
            (kind, content) in (0..4u8, r#"[\[\]{}":,\\ \n01au]{0,6}"#),
        ) {
            let [x, y, z] = millimetres.map(|along| along as f64 / 1000.0);
            let state = with_state(&[&[kind], content.as_bytes()].concat());
            let position = Position::new(x, y, z);
            let object = StoredObject { id: id.into(), creator: creator.into(), pose, position, ..state };
            prop_assert_eq!(read(&write([&object].into_iter()), Axis::Z), Ok(vec![(1, object)]));
        }
    }
}
