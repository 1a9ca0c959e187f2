import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

import { api } from "./server/api.ts";

export default defineConfig({
  root: "web",
  // By default Vite serves every file of a project, and nearmesh.toml and server/ hold secrets.
  server: { fs: { allow: ["."] } },
  plugins: [
    react(),
    {
      name: "venue-api",
      configureServer: ({ middlewares }) => void middlewares.use("/api", api),
      configurePreviewServer: ({ middlewares }) => void middlewares.use("/api", api),
    },
  ],
  test: { root: ".", include: ["test/*.test.*"], testTimeout: 60_000, expect: { poll: { timeout: 30_000 } } },
});
