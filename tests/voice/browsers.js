// Browsers that can play and capture sound on a machine that has no sound card.
import { existsSync } from "node:fs";
import { join } from "node:path";

import { launchChromium, launchFirefox, scratchFolder, start, until } from "../browser/harness/index.js";

/**
 * Starts PulseAudio, without which Firefox runs no `AudioContext`, and gives the environment of its clients.
 * They play to the sink "ear", and their microphone hears what is played to the sink "mouth".
 */
export async function startSoundServer(t) {
  const folder = await scratchFolder(t);
  const socket = join(folder, "socket");
  const modules = [
    ...["ear", "mouth"].map((name) => `module-null-sink sink_name=${name} rate=48000 norewinds=1`),
    "module-remap-source source_name=microphone master=mouth.monitor",
    `module-native-protocol-unix socket=${socket} auth-anonymous=1`,
  ];
  const args = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", ...modules.flatMap((module) => ["-L", module])];
  const server = start(t, "pulseaudio", args, {
    env: { PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder },
  });
  let ending;
  server.exited.then((how) => (ending = how));
  await until("PulseAudio listens", () => {
    if (ending !== undefined) throw new Error(`pulseaudio ended (${ending}): ${server.stderr}`);
    return existsSync(socket);
  });
  return { ...process.env, PULSE_SERVER: `unix:${socket}`, PULSE_SINK: "ear", PULSE_SOURCE: "microphone" };
}

/** By name, what launches a browser whose pages may play and capture without asking. */
export const LAUNCHERS = {
  Chromium: (t, { args = [], ...options } = {}) =>
    launchChromium(t, {
      args: ["--autoplay-policy=no-user-gesture-required", "--use-fake-ui-for-media-stream", ...args],
      ...options,
    }),
  Firefox: (t, { env, wrap }) =>
    launchFirefox(t, {
      env,
      wrap,
      extraPrefsFirefox: {
        "media.autoplay.default": 0,
        "media.autoplay.block-webaudio": false,
        "media.block-autoplay-until-in-foreground": false,
        "media.navigator.permission.disabled": true,
        "media.navigator.streams.fake": false,
      },
    }),
};

/** Each as speaker and listener. */
export const PAIRINGS = [
  ["Chromium", "Chromium"],
  ["Chromium", "Firefox"],
  ["Firefox", "Chromium"],
  ["Firefox", "Firefox"],
];
