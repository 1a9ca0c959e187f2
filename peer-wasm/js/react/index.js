"use client";
export { useMessage, useNearby, useObjects, usePeer } from "./hooks.js";
export { World } from "./world.js";
