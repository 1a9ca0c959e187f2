//! Parsers of flag values, each of which says what it expected.

use std::{fmt::Display, ops::RangeInclusive, str::FromStr};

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
