import { jwtVerify, SignJWT } from "jose";

import type { Role } from "../web/types.ts";
import { JWT_SECRET } from "./settings.ts";

const key = new TextEncoder().encode(JWT_SECRET);

/** The loader checks it, and vouches to neighbours for the name, as `subject`, and for the role. */
export const issueToken = (name: string, role: Role) =>
  new SignJWT({ role }).setProtectedHeader({ alg: "HS256" }).setSubject(name).setExpirationTime("8h").sign(key);

export const isHost = (token: string) =>
  jwtVerify(token, key).then(
    ({ payload }) => payload.role === "host",
    () => false,
  );
