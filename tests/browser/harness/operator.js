export const ADMIN_TOKEN = "the-admin-token-of-these-tests";

/** Calls a route of the world "main" on a loader whose `admin_token` is that one. A `body` goes as JSON. */
export async function operate(loader, method, path, body) {
  const response = await fetch(`${loader.url}/api/worlds/main/${path}`, {
    method,
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
  return response;
}
