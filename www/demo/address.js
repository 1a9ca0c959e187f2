// What the page's address says: `?world=NAME&autopilot#token=JWT`. A fragment reaches no server's log.

const query = new URLSearchParams(location.search);
const world = query.get("world") || undefined;

export const startsOnAutopilot = query.has("autopilot");

export const joinOptions = {
  server: new URL(".", location.href).href,
  world,
  token: new URLSearchParams(location.hash.slice(1)).get("token") || undefined,
};

export function addressOfAnotherTab() {
  const address = new URL(location.href);
  address.searchParams.set("autopilot", "1");
  return address;
}

export function dashboardAddress() {
  return world ? `dashboard?${new URLSearchParams({ world })}` : "dashboard";
}

/** @param {string} token Empty to keep the one in the address. */
export function reloadWith(token) {
  if (token) history.replaceState(null, "", `#${new URLSearchParams({ token })}`);
  location.reload();
}
