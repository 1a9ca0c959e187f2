export * from "./voice/index.js";
