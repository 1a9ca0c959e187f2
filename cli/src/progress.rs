//! The progress bar of a run. It shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nearmesh_figures::Iteration;
use nearmesh_overlay::Time;

pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }

    /// Shows a run at `now` of `end`, with the figures of its newest iteration.
    pub(crate) fn show(&self, now: Time, end: Time, newest: Option<&Iteration>) {
        let template = match end {
            Time::NEVER => "{spinner} {pos} s, Ctrl-C ends the run  {wide_msg}",
            _ => "{bar:24} {pos}/{len} s, {eta} left  {wide_msg}",
        };
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is well formed"));
        self.0.set_length((end - Time::ZERO).as_secs());
        self.0.set_position((now - Time::ZERO).as_secs());
        self.0.set_message(newest.map_or_else(|| "joining".into(), describe));
    }
}

fn describe(iteration: &Iteration) -> String {
    let awareness = iteration.awareness.map(|awareness| format!("awareness {awareness:.4}"));
    let asr = iteration.asr_ms.map(|asr| format!("ASR {asr:.1} ms"));
    awareness.into_iter().chain(asr).collect::<Vec<_>>().join(", ")
}
