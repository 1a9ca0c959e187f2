//! The wasm half of the JavaScript module. `wrapper.js` checks the types of all arguments before they come here.
#![cfg(target_arch = "wasm32")]

mod arguments;
mod errors;
mod messages;
mod objects;
mod views;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use arguments::{Encoded, JoinOptions, shedding};
use errors::Fault;
use js_sys::{Array, Function, Promise};
use nearmesh::{
    Event, Peer, PeerId, Position,
    internal::{self, Hooks, Host},
};
use views::{Views, decode, plain};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

/// The names under which `events.js` files its listeners, but for those of topics.
const EVENTS: [&str; 10] = [
    "enter",
    "update",
    "exit",
    "message",
    "status",
    "error",
    "announcement",
    "object enter",
    "object update",
    "object exit",
];

/// Whether anything listens for updates. Most pages draw from `nearby` alone, and are spared making them.
#[derive(Clone, Copy, Default)]
struct WantedUpdates {
    avatars: bool,
    objects: bool,
}

/// One peer. `nearmesh.d.ts` describes what each method does.
#[wasm_bindgen]
pub struct Handle {
    peer: Peer,
    joined: Promise,
    views: Rc<RefCell<Views>>,
    wanted: Rc<Cell<WantedUpdates>>,
}

#[allow(missing_docs)]
#[wasm_bindgen]
impl Handle {
    /// `emit` is called with each event's name and value, inside the drain.
    #[wasm_bindgen(constructor)]
    pub fn new(options: &JoinOptions, emit: Function, host: Option<Host>) -> Result<Handle, Fault> {
        let (views, wanted) = (Rc::<RefCell<Views>>::default(), Rc::<Cell<WantedUpdates>>::default());
        let names = EVENTS.map(JsValue::from_str);
        let on_event = Box::new({
            let (views, wanted) = (views.clone(), wanted.clone());
            move |event| {
                let [
                    enter,
                    update,
                    exit,
                    message,
                    status,
                    error,
                    announcement,
                    object_enter,
                    object_update,
                    object_exit,
                ] = &names;
                let (name, value) = match event {
                    Event::Enter(avatar) => (enter, views.borrow_mut().show(&avatar)),
                    Event::Update(avatar) if wanted.get().avatars => (update, views.borrow_mut().show(&avatar)),
                    Event::Exit(avatar) => (exit, views.borrow_mut().show_last(&avatar)),
                    Event::Message { from, data } => (message, views::message(id(from), decode(&data), data.subject())),
                    Event::TopicMessage { topic, from, data } => (
                        &JsValue::from(["topic ", &topic, " message"].concat()),
                        views::message(id(from), decode(&data), data.subject()),
                    ),
                    Event::Status(now) => (status, plain(&now)),
                    Event::Error(trouble) => (error, Fault::from(trouble).into()),
                    Event::Announcement(data) => (announcement, decode(&data)),
                    Event::ObjectEnter(object) => (object_enter, views.borrow_mut().show_object(&object)),
                    Event::ObjectUpdate(object) if wanted.get().objects => {
                        (object_update, views.borrow_mut().show_object(&object))
                    }
                    Event::ObjectExit(object) => (object_exit, views.borrow_mut().show_last_object(&object)),
                    _ => return,
                };
                emit.call2(&JsValue::NULL, name, &value).ok();
            }
        });
        let hooks = Hooks { on_event: Some(on_event), host };
        let (peer, joined) = internal::start(&options.server(), options.read()?, hooks)?;
        Ok(Self { peer, joined: promise(joined, |()| JsValue::UNDEFINED), views, wanted })
    }

    pub fn joined(&self) -> Promise {
        self.joined.clone()
    }

    pub fn want_updates(&self, avatars: bool, objects: bool) {
        self.wanted.set(WantedUpdates { avatars, objects });
    }

    pub fn id(&self) -> JsValue {
        id(self.peer.id())
    }

    pub fn subject(&self) -> JsValue {
        self.peer.subject().as_deref().map_or(JsValue::UNDEFINED, JsValue::from_str)
    }

    pub fn world(&self) -> JsValue {
        plain(&self.peer.world())
    }

    pub fn position(&self) -> JsValue {
        plain(&self.peer.position())
    }

    pub fn aoi(&self) -> f64 {
        self.peer.aoi()
    }

    pub fn status(&self) -> JsValue {
        plain(&self.peer.status())
    }

    pub fn state(&self) -> JsValue {
        self.peer.state().as_ref().map_or(JsValue::UNDEFINED, decode)
    }

    pub fn ice_servers(&self) -> JsValue {
        plain(&self.peer.ice_servers())
    }

    pub fn get(&self, id: &str) -> JsValue {
        let avatar = id.parse().ok().and_then(|id| self.peer.get(id));
        avatar.map_or(JsValue::UNDEFINED, |avatar| self.views.borrow_mut().show(&avatar))
    }

    pub fn stats(&self) -> JsValue {
        plain(&self.peer.stats())
    }

    pub fn insight(&self) -> JsValue {
        plain(&self.peer.insight())
    }

    pub fn nearby(&self, smooth: bool) -> Array {
        let nearby = if smooth { self.peer.nearby_smooth() } else { self.peer.nearby() };
        nearby.iter().map(|avatar| self.views.borrow_mut().show(avatar)).collect()
    }

    pub fn move_to(&self, x: f64, y: f64, z: f64, pose: &[u8]) -> Result<(), Fault> {
        Ok(self.peer.move_with_pose(Position::new(x, y, z), pose)?)
    }

    pub fn set_aoi(&self, radius: f64) -> Result<(), Fault> {
        Ok(self.peer.set_aoi(radius)?)
    }

    pub fn set_state(&self, state: &Encoded) -> Result<(), Fault> {
        Ok(self.peer.set_state(state.to_state()?)?)
    }

    pub fn set_shedding(&self, name: &str) -> Result<(), Fault> {
        shedding(name).map(|policy| self.peer.set_shedding(policy))
    }

    /// `find` with a `subject`, and otherwise `online`.
    pub fn look_up(&self, subject: Option<String>, after: Option<String>, limit: usize) -> Result<Promise, Fault> {
        let after = after.map(|id| id.parse()).transpose();
        let after = after.map_err(|_| Fault::new("bad-argument", &"after must be a peer's id"))?;
        let members = subject.map_or_else(|| self.peer.online(after, limit), |subject| self.peer.find(&subject));
        Ok(promise(members, |members| members.iter().map(views::member).collect::<Array>().into()))
    }

    pub fn leave(&self) -> Promise {
        let left = self.peer.leave();
        future_to_promise(async {
            left.await;
            Ok(JsValue::UNDEFINED)
        })
    }
}

fn id(id: PeerId) -> JsValue {
    id.to_string().into()
}

fn promise<T: 'static, E: Into<Fault> + 'static>(
    outcome: nearmesh::Outcome<Result<T, E>>,
    show: impl FnOnce(T) -> JsValue + 'static,
) -> Promise {
    future_to_promise(async move { outcome.await.map(show).map_err(|error| error.into().into()) })
}
