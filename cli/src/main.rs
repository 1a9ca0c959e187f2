//! The nearmesh command.

fn main() {}
