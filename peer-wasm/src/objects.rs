//! The verbs for shared objects.

use nearmesh_overlay::{self as overlay, ObjectEvent, ObjectRequest, Time};

use crate::{NewObject, Object, ObjectChange, ObjectError, Outcome, Peer, event::Entity, requests::Request};

/// The objects around a peer. Each is seen by those near it, and changed by one owner at a time.
///
/// ```
/// use nearmesh::{NewObject, ObjectChange, Options, Position};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let loader = nearmesh_loader::Loader::start("127.0.0.1:0".parse()?, nearmesh::World::default().into()).await?;
/// # let me = nearmesh::join(&loader.url(), Options::new().position(Position::new(5.0, 5.0, 0.0))).await?;
/// let ball = me.objects().create(NewObject::at(me.position()).id("ball")).await?;
/// me.objects().claim(&ball.id).await?;
/// me.objects().update(&ball.id, ObjectChange::new().position(Position::new(6.0, 5.0, 0.0)))?;
/// assert_eq!(me.objects().nearby()[0].position.x, 6.0);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Objects<'a>(&'a Peer);

impl Peer {
    /// The shared objects. Their events come with the peer's others.
    pub fn objects(&self) -> Objects<'_> {
        Objects(self)
    }
}

impl Objects<'_> {
    /// Those in the area of interest, at their newest known positions.
    pub fn nearby(self) -> Vec<Object> {
        let nearby = self.0.shared().read(|core, _| core.open().map(|open| open.nearby_objects()));
        nearby.unwrap_or_default().into_iter().map(Object::new).collect()
    }

    /// The same, each gliding towards its newest position, for a render loop. One's own are shown where they are.
    pub fn nearby_smooth(self) -> Vec<Object> {
        // Under one lock, as an exit in between would leave a glide behind.
        self.0.shared().read(|core, now| {
            let own = Some(core.overlay.id());
            let mut nearby = core.open().map(|open| open.nearby_objects()).unwrap_or_default();
            for object in &mut nearby {
                let entity = Entity::Object(object.id.clone());
                if object.owner == own {
                    core.smoothing.forget(&entity);
                } else {
                    object.position = core.smoothing.show(now, entity, object.position);
                }
            }
            nearby.into_iter().map(Object::new).collect()
        })
    }

    /// One that is nearby, or that this peer owns.
    pub fn get(self, id: &str) -> Option<Object> {
        self.0.shared().read(|core, _| core.open()?.object(id)).map(Object::new)
    }

    /// Creates an object that this peer owns, or gives the one that has its id already.
    /// A persistent one is on disk when the outcome is `Ok`.
    pub fn create(self, new: NewObject) -> Outcome<Result<Object, ObjectError>> {
        self.request(&|overlay, now| overlay.create_object(now, new.0.clone()))
    }

    /// Makes this peer the owner of a nearby object, unless another has locked it.
    pub fn claim(self, id: &str) -> Outcome<Result<Object, ObjectError>> {
        self.request(&|overlay, now| overlay.claim_object(now, id, false))
    }

    /// Claims it and locks it in one step, so that of several who try at once only one succeeds.
    pub fn claim_locked(self, id: &str) -> Outcome<Result<Object, ObjectError>> {
        self.request(&|overlay, now| overlay.claim_object(now, id, true))
    }

    /// Changes an object that this peer owns. Call it every frame if you like: at most 20 changes a second are sent,
    /// and always the last.
    pub fn update(self, id: &str, change: ObjectChange) -> Result<(), ObjectError> {
        self.0.shared().change(|core, now| core.open().ok_or(ObjectError::Closed)?.update_object(now, id, change.0))
    }

    /// The outcome is `Ok` once the newest version of an own, persistent object is on disk.
    pub fn save(self, id: &str) -> Outcome<Result<Object, ObjectError>> {
        self.request(&|overlay, now| overlay.save_object(now, id))
    }

    /// Removes a nearby object, unless another peer has locked it. The outcome is the object as it last was.
    pub fn remove(self, id: &str) -> Outcome<Result<Object, ObjectError>> {
        self.request(&|overlay, now| overlay.remove_object(now, id))
    }

    fn request(
        self,
        ask: &dyn Fn(&mut overlay::Peer, Time) -> Result<ObjectRequest, ObjectError>,
    ) -> Outcome<Result<Object, ObjectError>> {
        let answer: Result<_, ObjectError> = self.0.shared().change(|core, now| {
            let request = ask(core.open().ok_or(ObjectError::Closed)?, now)?;
            Ok(core.requests.expect(Request::Object(request)))
        });
        Outcome::new(async {
            match answer?.await {
                Ok(overlay::Event::Object(ObjectEvent::Done(_, object))) => object.map(Object::new),
                _ => Err(ObjectError::Closed),
            }
        })
    }
}
