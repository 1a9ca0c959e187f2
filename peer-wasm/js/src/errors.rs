//! Errors as JavaScript gets them: the Rust message, and a `code` to branch on.

use std::fmt::Display;

use nearmesh::{
    BlockError, DirectoryError, JoinError, JoinRefusal, MoveError, ObjectError, ObjectLimit, SendError, StateError,
    Unsaved,
};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// An `Error` with a `code`.
    pub type Fault;
    #[wasm_bindgen(js_name = makeError)]
    fn make_error(code: &str, message: &str, detail: Option<&str>) -> Fault;
}

impl Fault {
    pub(crate) fn new(code: &str, message: &dyn Display) -> Self {
        Self::detailed(code, None, message)
    }

    fn detailed(code: &str, detail: Option<&str>, message: &dyn Display) -> Self {
        make_error(code, &message.to_string(), detail)
    }
}

impl From<JoinError> for Fault {
    fn from(error: JoinError) -> Self {
        let code = match error {
            JoinError::Placement(error) => return error.into(),
            JoinError::State(error) => return error.into(),
            JoinError::BadAddress(_) | JoinError::OptionFailed { .. } => "bad-argument",
            JoinError::LoaderUnreachable => "unreachable",
            _ => "refused",
        };
        Self::detailed(code, JoinRefusal::of(&error).map(JoinRefusal::name), &error)
    }
}

impl From<MoveError> for Fault {
    fn from(error: MoveError) -> Self {
        let code = match error {
            MoveError::Closed => "closed",
            MoveError::PoseTooLarge(_) => "too-large",
            _ => "out-of-range",
        };
        Self::new(code, &error)
    }
}

impl From<StateError> for Fault {
    fn from(error: StateError) -> Self {
        Self::new(if error == StateError::Closed { "closed" } else { "too-large" }, &error)
    }
}

impl From<SendError> for Fault {
    fn from(error: SendError) -> Self {
        let code = match error {
            SendError::TooLarge(_) => "too-large",
            SendError::NotNearby => "not-nearby",
            SendError::NoDirectory => "forbidden",
            SendError::NoTopics => "unsupported",
            SendError::Backlog => "backlog",
            SendError::Closed => "closed",
            _ => "undelivered",
        };
        Self::new(code, &error)
    }
}

impl From<ObjectError> for Fault {
    fn from(error: ObjectError) -> Self {
        let (code, detail) = match error {
            ObjectError::Placement(error) => return error.into(),
            ObjectError::BadId => ("bad-argument", None),
            ObjectError::StateTooLarge(_) => ("too-large", None),
            ObjectError::NotNearby => ("not-nearby", None),
            ObjectError::Held => ("held", None),
            ObjectError::NotOwner => ("not-owner", None),
            ObjectError::Forbidden => ("forbidden", None),
            ObjectError::Limit(ObjectLimit::Stored(0)) => ("limit", Some("no-store")),
            ObjectError::Limit(ObjectLimit::Stored(_)) => ("limit", Some("world")),
            ObjectError::Limit(ObjectLimit::Each(_)) => ("limit", Some("creator")),
            ObjectError::Limit(_) => ("limit", Some("peer")),
            ObjectError::Unsaved(Unsaved::NotPersistent) => ("unsaved", Some("not-persistent")),
            ObjectError::Unsaved(Unsaved::StoreFailed) => ("unsaved", Some("store-failed")),
            ObjectError::Unsaved(Unsaved::Overruled) => ("unsaved", Some("overruled")),
            ObjectError::Unsaved(_) => ("unsaved", Some("no-answer")),
            ObjectError::Unsupported => ("unsupported", None),
            ObjectError::Closed => ("closed", None),
            _ => ("undelivered", None),
        };
        Self::detailed(code, detail, &error)
    }
}

impl From<DirectoryError> for Fault {
    fn from(error: DirectoryError) -> Self {
        let (code, detail) = match error {
            DirectoryError::NoDirectory => ("forbidden", None),
            DirectoryError::RateLimited => ("limit", Some("rate")),
            DirectoryError::Closed => ("closed", None),
            _ => ("unreachable", None),
        };
        Self::detailed(code, detail, &error)
    }
}

impl From<BlockError> for Fault {
    fn from(error: BlockError) -> Self {
        Self::detailed("limit", Some("peer"), &error)
    }
}
