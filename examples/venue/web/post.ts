/** Calls the venue's server, and throws its reason if it refuses. */
export async function post(route: "login" | "kick", fields: Record<string, string>) {
  const response = await fetch(`/api/${route}`, { method: "POST", body: new URLSearchParams(fields) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
