//! The result of work that is already under way.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, Waker},
};

use futures::{FutureExt, future::Fuse};

/// The result of work that has already begun. Await it on any executor, or ask for it each frame with
/// [`Self::try_take`]. A send or a leave goes on if this is dropped; a join is given up.
pub struct Outcome<T>(Fuse<Pin<Box<dyn Future<Output = T> + Send + Sync>>>);

impl<T> Outcome<T> {
    pub(crate) fn new(future: impl Future<Output = T> + Send + Sync + 'static) -> Self {
        Self(FutureExt::fuse(Box::pin(future)))
    }

    /// The result if it is there, and only once. It never blocks.
    pub fn try_take(&mut self) -> Option<T> {
        match self.0.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }
}

impl<T> Future for Outcome<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.0.poll_unpin(cx)
    }
}

impl<T> fmt::Debug for Outcome<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").finish_non_exhaustive()
    }
}
