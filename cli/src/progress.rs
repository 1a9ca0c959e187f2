//! The progress bar of a run. It shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nearmesh_figures::Iteration;
use nearmesh_overlay::Time;

pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.0.is_hidden()
    }

    /// Shows a run at `now` of `end`, with the figures of its newest iteration.
    pub(crate) fn show(&self, now: Time, end: Time, newest: Option<&Iteration>) {
        let [done, whole] = [now, end].map(|time| (time - Time::ZERO).as_secs());
        let awareness = newest.and_then(|row| row.awareness).map(|awareness| format!("  awareness {awareness:.4}"));
        let asr = newest.and_then(|row| row.asr_ms).map(|asr| format!("  ASR {asr:.1} ms"));
        let figures: String = awareness.into_iter().chain(asr).collect();
        match end {
            Time::NEVER => self.show_message(&format!("{done} s, until Ctrl-C{figures}")),
            _ => self.show_count(done as usize, whole as usize, &format!("s{figures}")),
        }
    }

    pub(crate) fn show_count(&self, done: usize, whole: usize, what: &str) {
        self.0.update(|state| {
            state.set_len(whole as u64);
            state.set_pos(done as u64);
        });
        self.draw("{bar:24} {pos}/{len} {wide_msg}", what);
    }

    pub(crate) fn show_message(&self, message: &str) {
        self.0.tick();
        self.draw("{spinner} {wide_msg}", message);
    }

    fn draw(&self, template: &str, message: &str) {
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is well formed"));
        self.0.set_message(message.to_owned());
    }
}
