// `peer.objects`: the shared things in the world.
/** @import * as api from "./nearmesh.d.ts" */
/** @import { Listeners } from "./events.js" */
import { encode } from "./data.js";
import { checkPose, checkText, coordinates, warnOfUnknown } from "./options.js";

const FIELDS = ["position", "pose", "state", "locked"];

/**
 * Called by the wasm, with a view of its memory as `pose`.
 * @type {(id: string, x: number, y: number, z: number, pose: Uint8Array, state: unknown, owner: string | undefined, creator: string, persistent: boolean, locked: boolean) => api.SharedObject}
 */
export const makeObject = (id, x, y, z, pose, state, owner, creator, persistent, locked) => {
  return { id, position: { x, y, z }, pose: pose.slice(), state, owner, creator, persistent, locked };
};

/** @param {unknown} id */
const checkObjectId = (id) => checkText(id, "an object's id must be a string");

/**
 * What is left out stays `undefined`.
 * @param {api.ObjectChange | undefined} fields
 * @param {"y" | "z"} up
 */
function checkFields(fields, up) {
  const { position, pose, state, locked } = fields ?? {};
  return {
    position: position === undefined ? undefined : coordinates(position, up),
    pose: pose === undefined ? undefined : checkPose(pose),
    state: state === undefined ? undefined : encode(state),
    locked: locked === undefined ? undefined : Boolean(locked),
  };
}

/**
 * @param {any} handle
 * @param {"y" | "z"} up
 * @param {Listeners} listeners
 * @returns {api.Objects}
 */
export const objectVerbs = (handle, up, listeners) => ({
  nearby(options) {
    warnOfUnknown("objects.nearby", options, ["smooth"]);
    return handle.objects(Boolean(options?.smooth));
  },
  get: (id) => handle.object(checkObjectId(id)),
  on: listeners.subscriber(["enter", "update", "exit"], "object "),
  async create(fields) {
    warnOfUnknown("objects.create", fields, ["id", "persistent", ...FIELDS]);
    const checked = { ...checkFields(fields, up), position: coordinates(fields?.position, up) };
    checkObjectId(fields.id ?? "");
    return handle.create(fields.id, checked, Boolean(fields.persistent));
  },
  async claim(id, options) {
    warnOfUnknown("objects.claim", options, ["locked"]);
    return handle.claim(checkObjectId(id), Boolean(options?.locked));
  },
  update(id, fields) {
    warnOfUnknown("objects.update", fields, FIELDS);
    handle.update(checkObjectId(id), checkFields(fields, up));
  },
  save: async (id) => void (await handle.save(checkObjectId(id))),
  remove: async (id) => void (await handle.remove(checkObjectId(id))),
});
