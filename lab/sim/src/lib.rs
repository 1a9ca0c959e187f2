//! Workloads and the seeded network simulator.
