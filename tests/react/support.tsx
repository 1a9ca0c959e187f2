import { cleanup, configure, waitFor } from "@testing-library/react";
import type { JoinOptions, Peer } from "nearmesh";
import { usePeer } from "nearmesh/react";
import { createWorld } from "nearmesh/testing";
import { afterEach, expect, onTestFinished, vi } from "vitest";

configure({ asyncUtilTimeout: 30_000 });
afterEach(cleanup);

export const HERE = { x: 20, y: 20 };

/** A world for one test. `join` is for `World`, and `peers` lists what it has given. */
export function testWorld() {
  const world = createWorld({ jwtClaims: ["role"] });
  onTestFinished(world.close);
  const peers: Peer[] = [];
  const join = vi.fn(async (options: JoinOptions) => {
    const peer = await world.join(options);
    peers.push(peer);
    return peer;
  });
  return { world, join, peers };
}

export const until = (holds: () => unknown) => waitFor(() => expect(holds()).toBeTruthy());

export function Status() {
  return <p>{usePeer()?.status ?? "joining"}</p>;
}

/** A JWT that a test world takes, as it checks no signature. */
export const tokenFor = (sub: string) =>
  [{ alg: "HS256" }, { sub, exp: 4e9 }, ""]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
