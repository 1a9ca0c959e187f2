// The secrets match nearmesh.toml. None of them leaves the server.
export const {
  LOADER_URL = "http://127.0.0.1:8080",
  ADMIN_TOKEN = "the-venue-example-admin-token",
  JWT_SECRET = "the-venue-example-secret-for-signing-tokens",
  HOST_PASSWORD = "open sesame",
} = process.env;
