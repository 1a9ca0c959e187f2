//! The OUTPUT flags.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use nearmesh_overlay::Time;
use nearmesh_sim::{Scoring, TraceSink};

use super::values::seconds;
use crate::{WrongCall, results::Results};

const STDOUT: &str = "-";

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// Write the summary as JSON; - is stdout
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write every event as JSON Lines; - is stdout
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How long an avatar may be inside the AOI unlisted, or listed beyond it; a bare number is seconds
    #[arg(long, value_name = "D", default_value = "250ms", value_parser = seconds)]
    grace: Duration,
    /// Count the figures only from this time on the trace's clock [default: the first move]
    #[arg(long, value_name = "T", value_parser = seconds)]
    after: Option<Duration>,
}

impl OutputFlags {
    pub(crate) fn scoring(&self) -> Scoring {
        Scoring { graces: vec![self.grace.as_secs_f64()], after: self.after.map(|after| Time::ZERO + after) }
    }

    /// Makes sure before a long run that its results have a place, and that they would overwrite neither each other
    /// nor the `input`. It changes no file.
    pub(crate) fn check(&self, input: Option<&Path>) -> Result<(), WrongCall> {
        let mut taken: Vec<_> =
            input.and_then(|path| Some(("--movement", path.canonicalize().ok()?))).into_iter().collect();
        for (flag, path) in [("--json", &self.json), ("--trace", &self.trace)] {
            let Some(path) = path else { continue };
            let place = try_writing(path)
                .map_err(|error| WrongCall(format!("{flag} cannot write to {}: {error}", path.display())))?;
            if let Some((other, _)) = taken.iter().find(|(_, known)| Some(known) == place.as_ref()) {
                return Err(WrongCall(format!("{other} and {flag} both name {}", path.display())));
            }
            taken.extend(place.map(|place| (flag, place)));
        }
        Ok(())
    }

    pub(crate) fn open_trace(&self) -> anyhow::Result<Option<TraceSink>> {
        self.trace.as_deref().map(create).transpose()
    }

    /// Writes the JSON, and prints the readable summary unless stdout is taken.
    pub(crate) fn write(&self, results: Results) -> anyhow::Result<()> {
        let stdout_is_free = [&self.json, &self.trace].into_iter().flatten().all(|path| path != STDOUT);
        // Neither result is lost because the other cannot be written.
        let printed = if stdout_is_free { write!(io::stdout(), "{results}") } else { Ok(()) };
        if let Some(path) = &self.json {
            let mut out = BufWriter::new(create(path)?);
            let written = writeln!(out, "{}", results.to_json()).and_then(|()| out.flush());
            written.with_context(|| cannot_write(path))?;
        }
        if let Some((error, path)) = results.outcome.trace_error.zip(self.trace.as_ref()) {
            return Err(error).with_context(|| cannot_write(path));
        }
        printed.context("cannot write to stdout")
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}

fn create(path: &Path) -> anyhow::Result<TraceSink> {
    if path == STDOUT {
        return Ok(Box::new(io::stdout()));
    }
    Ok(Box::new(File::create(path).with_context(|| cannot_write(path))?))
}

/// Returns where the path really leads. Pipes and devices are left alone, as opening one is not without effect.
fn try_writing(path: &Path) -> io::Result<Option<PathBuf>> {
    if path == STDOUT {
        return Ok(Some(path.into()));
    }
    let before = fs::metadata(path);
    if before.as_ref().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Ok(None);
    }
    File::options().append(true).create(true).open(path)?;
    let place = path.canonicalize()?;
    if before.is_err() {
        fs::remove_file(&place)?;
    }
    Ok(Some(place))
}
