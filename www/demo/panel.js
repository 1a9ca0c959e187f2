// The cards that tell of the peer's roles and its neighbours' routes.
/** @import { Stats } from "../nearmesh.js" */
/** @import { Neighbour, View } from "./view.js" */
import { byId, element, setText } from "../page.js";
import { nameOf } from "./names.js";

const ROWS = 40;

const OTHER_METHODS = new Map([
  ["von", "You keep in touch with all whose Voronoi cells touch yours, and they tell you who comes near."],
  ["kawahara", "You keep links to the twenty nearest avatars that you know, and they tell you of theirs."],
]);

const ROUTES = {
  direct: "link opening",
  opening: "link opening",
  budget: "no link to spare",
  blocked: "no direct path",
  loader: "no WebRTC path",
};

/**
 * @param {View} view
 * @param {Stats} stats
 * @returns {{ badges: [text: string, tone: string][], text: string }}
 */
function describeRole({ world }, { supernode, covered }) {
  const text = OTHER_METHODS.get(world.method);
  if (text) return { badges: [[world.method, "muted"]], text };
  /** @type {[string, string]} */
  const coverage = covered ? ["covered", "good"] : ["uncovered", "muted"];
  if (supernode) {
    const text = "You serve a region: its uncovered avatars report to you, and you introduce them to each other.";
    return { badges: [["supernode", "supernode"], coverage], text };
  }
  return {
    badges: [coverage],
    text: covered
      ? "Your neighbours watch all the ground around you, so they tell you of anyone who comes near."
      : "Nobody else watches part of the ground around you, so you also report to your region's supernode.",
  };
}

/**
 * @param {View} view
 * @param {Stats} stats
 */
export function showPeer(view, stats) {
  const { badges, text } = describeRole(view, stats);
  byId("roles").replaceChildren(...badges.map(([role, tone]) => element("span", { className: `badge ${tone}` }, role)));
  setText(byId("role-text"), text);
  setText(byId("nearby-count"), String(view.nearby.length));
  setText(byId("links"), String(stats.links));
  setText(byId("upload"), stats.uploadKbps.toFixed(0));
}

/**
 * @param {View} view
 * @param {Neighbour} neighbour
 */
function describeRoute({ nearby }, { direct, contact }) {
  if (direct) return "direct link";
  if (contact?.route === "loader") return `via the server: ${ROUTES.loader}`;
  if (!contact?.via) return "relayed";
  const relay = nearby.find(({ id }) => id === contact.via)?.name ?? nameOf({ id: contact.via });
  return `via ${relay}: ${ROUTES[contact.route]}`;
}

/** @param {View} view */
export function showNeighbours(view) {
  const rows = view.nearby
    .slice(0, ROWS)
    .map((neighbour) =>
      element(
        "li",
        {},
        element("bdi", { className: `key ${neighbour.direct ? "direct" : "relayed"}` }, neighbour.name),
        element("span", { className: "muted" }, describeRoute(view, neighbour)),
        element("span", {}, `${neighbour.metres.toFixed(1)} m`),
      ),
    );
  byId("neighbours").replaceChildren(...rows);

  const relayed = view.nearby.filter(({ direct }) => !direct).length;
  const summary = `${view.nearby.length - relayed} direct, ${relayed} relayed, ${view.tracked.size} more tracked farther out.`;
  setText(byId("neighbours-note"), rows.length ? summary : "Nobody yet. Walk about, widen your AOI or open a tab.");
}
