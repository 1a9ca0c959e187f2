//! Parsers of flag values, each of which says what it expected.

use std::{
    fmt::Display,
    ops::{Range, RangeInclusive},
    str::FromStr,
    time::Duration,
};

use nearmesh_overlay::{Time, limits::MAX_MESSAGE};
use nearmesh_sim::{Chatter, Uplink};

const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

/// A number within `range`, which shuts out NaN too.
pub(crate) fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

/// A duration with its unit.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("expected a week at most"),
        Err(_) => Err("expected a duration with a unit, such as 150ms or 2.1s"),
    }
}

/// A duration of a millisecond or more.
pub(crate) fn period(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|period| period.as_millis() > 0).ok_or("expected 1ms or more")
}

/// A duration, or a number of seconds as a trace has them.
pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    duration(text).or_else(|error| duration(&format!("{text}s")).map_err(|_| error))
}

/// A time on the trace's clock.
pub(crate) fn instant(text: &str) -> Result<Time, &'static str> {
    Ok(Time::ZERO + duration(text)?)
}

/// `T1..T2`.
pub(crate) fn interval(text: &str) -> Result<Range<Time>, &'static str> {
    let (start, end) = text.split_once("..").ok_or("expected two times, such as 30s..50s")?;
    Some(instant(start)?..instant(end)?).filter(|range| !range.is_empty()).ok_or("expected the earlier time first")
}

/// `F@KBIT`.
pub(crate) fn uplink(text: &str) -> Result<Uplink, String> {
    let (share, kbps) = text.split_once('@').ok_or("expected a share and a rate in kbit/s, such as 0.25@200")?;
    let share = within(0.0..=1.0)(share).map_err(|error| format!("{error} before the @"))?;
    let kbps = within(1.0..=1e9)(kbps).map_err(|error| format!("{error} after the @, in kbit/s"))?;
    Ok(Uplink { share, kbps })
}

/// `HZ@BYTES`.
pub(crate) fn chatter(text: &str) -> Result<Chatter, String> {
    let (hz, bytes) = text.split_once('@').ok_or("expected a rate and a size in bytes, such as 5@200")?;
    let hz = within(0.0001..=1000.0)(hz).map_err(|error| format!("{error} before the @, in messages a second"))?;
    let bytes =
        within(Chatter::MIN_BYTES..=MAX_MESSAGE)(bytes).map_err(|error| format!("{error} after the @, in bytes"))?;
    Ok(Chatter::unreliable(hz, bytes))
}

/// `F@T`.
pub(crate) fn share_at(text: &str) -> Result<(f64, Time), String> {
    let (share, at) = text.split_once('@').ok_or("expected a share and a time, such as 0.3@40s")?;
    Ok((within(0.0..=1.0)(share)?, instant(at)?))
}
