//! Awareness, staleness and cost figures for the monitor, the simulator and the swarm.
