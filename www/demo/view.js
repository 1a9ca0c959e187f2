// What the peer sees at one instant, on the ground plane and ready to draw.
/** @import { Insight, Peer } from "../nearmesh.js" */
/** @import { Blocks } from "./blocks.js" */
/** @import { Point } from "./ground.js" */
/** @import { Walker } from "./walker.js" */
import { isBall } from "./ball.js";
import { distance, toGround } from "./ground.js";
import { nameOf } from "./names.js";
import { readNote } from "./notes.js";

/** @typedef {ReturnType<typeof look>} View */
/** @typedef {View["nearby"][number]} Neighbour */

/**
 * @param {Peer} me
 * @param {Insight} insight It may be a moment old.
 * @param {Walker} walker
 * @param {string} name
 * @param {Blocks} blocks
 */
export function look(me, insight, { at, target }, name, blocks) {
  const { world } = me;
  const contacts = new Map(insight.contacts.map((contact) => [contact.id, contact]));
  const nearby = me.nearby({ smooth: true }).map((avatar) => {
    const { id, direct, age } = avatar;
    const point = toGround(world, avatar.position);
    return { id, direct, age, name: nameOf(avatar), at: point, metres: distance(at, point), contact: contacts.get(id) };
  });
  nearby.sort((a, b) => a.metres - b.metres);

  /** @type {Map<string, Point>} */
  const places = new Map(insight.contacts.map(({ id, position }) => [id, toGround(world, position)]));
  const tracked = new Map(places);
  for (const avatar of nearby) {
    places.set(avatar.id, avatar.at);
    tracked.delete(avatar.id);
  }
  const supernodes = new Set(insight.regions.map((region) => region.supernode));

  const objects = me.objects.nearby({ smooth: true });
  const balls = objects.filter(isBall).map(({ position }) => toGround(world, position));
  const notes = objects.flatMap((object) => {
    const note = readNote(object);
    return note && !blocks.has(note.creator) ? [{ ...note, at: toGround(world, object.position) }] : [];
  });
  notes.sort((a, b) => distance(at, a.at) - distance(at, b.at));
  const own = { id: me.id, name, at, target, aoi: me.aoi };
  return { ...own, world, insight, nearby, tracked, places, supernodes, balls, notes };
}
