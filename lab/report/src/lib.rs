//! Reruns the published studies and writes the report.
