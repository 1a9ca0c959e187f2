/** @import { Peer } from "../nearmesh.js" */
/** @import { Voice, VoiceError } from "../voice/index.js" */
import { byId, element, setText } from "../page.js";

/** @type {Partial<Record<VoiceError["code"], string>>} */
const TROUBLES = {
  "microphone-refused": "The microphone was refused. You still hear those near you.",
  "microphone-missing": "No microphone could be opened. You still hear those near you.",
  "microphone-lost": "The microphone was unplugged.",
  "no-path": "Someone near you cannot be heard, as there is no path between your networks.",
};

/** The microphone button, and who speaks. */
export class Voices {
  #me;
  #button = byId("microphone");
  /** @type {Promise<Voice> | undefined} */
  #starting;
  /** @type {Voice | undefined} */
  #voice;

  /** @param {Peer} me */
  constructor(me) {
    this.#me = me;
    byId("voices").hidden = me.world.method !== "cover-plus";
    if (byId("voices").hidden) return;
    // A page may not play before it is used, so a tab that is left to its autopilot makes no calls.
    for (const type of ["click", "keydown"]) addEventListener(type, () => this.#listen(), { once: true });
    this.#button.onclick = async () => {
      const voice = await this.#listen();
      setText(byId("voice-trouble"), "");
      await voice?.setStream(voice.stream ? null : undefined);
    };
  }

  /** The ids of those who speak now, the visitor among them. */
  speakers() {
    const others = this.#voice?.calls().flatMap(({ id, speaking }) => (speaking ? [id] : [])) ?? [];
    return new Set(this.#voice?.speaking ? [this.#me.id, ...others] : others);
  }

  /** @param {{ id: string, name: string }[]} nearby */
  show(nearby) {
    const calls = new Map(this.#voice?.calls().map(({ id, speaking }) => [id, speaking]));
    const badges = nearby
      .filter(({ id }) => calls.has(id))
      .map(({ id, name }) => element("bdi", { className: `badge ${calls.get(id) ? "good" : "muted"}` }, name));
    byId("in-earshot").replaceChildren(...badges);
    byId("voice-hint").hidden = badges.length > 0;
  }

  async #listen() {
    try {
      return await (this.#starting ??= this.#start());
    } catch (error) {
      setText(byId("voice-trouble"), `Voice is off: ${Object(error).message}.`);
    }
  }

  async #start() {
    const { startVoice } = await import("../voice/index.js");
    const voice = (this.#voice = await startVoice(this.#me, { stream: null }));
    voice.on("stream", (stream) => this.#button.setAttribute("aria-pressed", String(Boolean(stream))));
    voice.on("error", ({ code, message }) => setText(byId("voice-trouble"), TROUBLES[code] ?? message));
    return voice;
  }
}
