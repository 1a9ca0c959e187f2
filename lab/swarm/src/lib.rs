//! Many real nearmesh peers in one process.
