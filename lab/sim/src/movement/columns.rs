//! Which column of a table holds what.

use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    T,
    Id,
    X,
    Y,
    Z,
    Aoi,
}

impl Field {
    const ALL: [Self; 6] = [Self::T, Self::Id, Self::X, Self::Y, Self::Z, Self::Aoi];
    pub(super) const REQUIRED: [Self; 4] = [Self::T, Self::Id, Self::X, Self::Y];

    /// What a header may call it, in small letters and digits alone. Its own name comes first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::T => &["t", "time", "timestamp", "seconds", "ts", "times"],
            Self::Id => &["id", "avatar", "agent", "avatarid", "agentid", "trackid", "pedid", "personid", "playerid"],
            Self::X => &["x", "posx", "xpos", "positionx", "xm"],
            Self::Y => &["y", "posy", "ypos", "positiony", "ym"],
            Self::Z => &["z", "posz", "zpos", "positionz", "zm"],
            Self::Aoi => &["aoi", "aoim"],
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.names()[0]
    }
}

/// Names of a time that is not in seconds. They count only where a scale is given.
const SCALED_TIMES: [&str; 6] = ["frame", "frameid", "tick", "step", "tms", "timems"];

fn plain(heading: &str) -> String {
    heading.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The places of `t`, `id`, `x`, `y` and perhaps `z` and `aoi` in a row. It parses from a list such as `t,id,_,x,y`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Columns([Option<usize>; 6]);

impl Columns {
    pub(super) fn place(&self, field: Field) -> Option<usize> {
        self.0[field as usize]
    }

    /// The columns that a header names. Of several names for one field the plainest wins.
    pub(super) fn named(header: &[impl AsRef<str>], scaled: bool) -> Self {
        let headings: Vec<_> = header.iter().map(|heading| plain(heading.as_ref())).collect();
        Self(Field::ALL.map(|field| {
            let more = SCALED_TIMES.iter().filter(|_| scaled && field == Field::T);
            field.names().iter().chain(more).find_map(|name| headings.iter().position(|heading| heading == name))
        }))
    }

    /// The required fields that have no column.
    pub(super) fn missing(&self) -> impl Iterator<Item = Field> {
        Field::REQUIRED.into_iter().filter(|&field| self.place(field).is_none())
    }

    /// A field whose heading appears twice in `header`.
    pub(super) fn repeated(&self, header: &[impl AsRef<str>]) -> Option<Field> {
        let count = |name: String| header.iter().filter(|heading| plain(heading.as_ref()) == name).count();
        let is_repeated = |place: usize| count(plain(header[place].as_ref())) > 1;
        Field::ALL.into_iter().find(|&field| self.place(field).is_some_and(is_repeated))
    }
}

impl FromStr for Columns {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let names: Vec<_> = text.split(',').collect();
        let columns = Self::named(&names, true);
        let is_unknown = |(place, name): &(usize, &&str)| !columns.0.contains(&Some(*place)) && !plain(name).is_empty();
        if let Some(field) = columns.repeated(&names) {
            return Err(format!("{} is named twice", field.name()));
        }
        if let Some((_, name)) = names.iter().enumerate().find(is_unknown) {
            return Err(format!("{name:?} is none of t, id, x, y, z and aoi; write _ for a column to skip"));
        }
        let missing = columns.missing().next();
        missing.map_or(Ok(columns), |field| Err(format!("{} is missing; t, id, x and y are needed", field.name())))
    }
}
