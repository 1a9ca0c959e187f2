import { resolve } from "node:path";

import { ROOT } from "../browser/harness/index.js";

/** A Rust example, as `cargo build --release --all-targets` leaves it. */
export const example = (name) => resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "release/examples", name);
