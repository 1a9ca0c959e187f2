// Browsers that can play and capture sound on a machine that has no sound card.
import { existsSync } from "node:fs";
import { join } from "node:path";

import { launchChromium, launchFirefox, scratchFolder, start, until } from "../browser/harness/index.js";

const [FRONT, REAR] = ["front-left,front-right", "rear-left,rear-right"];

/**
 * Starts PulseAudio, without which Firefox runs no `AudioContext`, and gives the environment of its clients.
 * They play to the sink "ear", and their microphone hears what is played to the sink "mouth". These are the front and
 * the rear channels of the sink "room", so that one recording has both.
 */
export async function startSoundServer(t) {
  const folder = await scratchFolder(t);
  const socket = join(folder, "socket");
  const modules = [
    `module-null-sink sink_name=room rate=48000 norewinds=1 channels=4 channel_map=${FRONT},${REAR}`,
    `module-remap-sink sink_name=ear master=room master_channel_map=${FRONT} channel_map=${FRONT} remix=no`,
    `module-remap-sink sink_name=mouth master=room master_channel_map=${REAR} channel_map=${FRONT} remix=no`,
    "module-remap-source source_name=microphone master=room.monitor master_channel_map=rear-left channel_map=mono remix=no",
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

/** By name, what launches a browser whose pages may play and capture without asking, here or in a `home`. */
export const LAUNCHERS = {
  Chromium: (t, { args = [], home, ...options } = {}) =>
    launchChromium(t, {
      wrap: home?.wrap,
      args: ["--autoplay-policy=no-user-gesture-required", "--use-fake-ui-for-media-stream", ...args],
      ...options,
    }),
  Firefox: async (t, { env, home }) =>
    launchFirefox(t, {
      env,
      wrap: home?.wrap,
      debuggingPort: await home?.forwardPort(),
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
