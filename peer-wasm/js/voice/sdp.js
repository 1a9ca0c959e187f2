// What of a stranger's session description and candidates reaches the browser.

/** The other end's description governs what this end sends. DTX sends a few packets a second during silence. */
const OPUS_PARAMETERS = "usedtx=1;useinbandfec=1;stereo=0;maxaveragebitrate=24000";

/**
 * The description with this end's terms for Opus, and without candidates, which come one by one and are counted.
 * Throws unless it has one section of Opus audio, one of video if that was agreed, and no other.
 * @param {string} description
 * @param {boolean} video
 */
export function restrictDescription(description, video) {
  const lines = description.split(/[\r\n]+/).filter((line) => line && !/^a=(candidate|(max)?ptime):/i.test(line));
  const [session, ...sections] = lines.join("\r\n").split(/\r\n(?=m=)/);
  const kinds = sections.map((section) => section.split(" ", 1)[0]).join();
  const opus = sections[0]?.match(/^a=rtpmap:(\d+) opus\/48000\/2$/im);
  if (!session.startsWith("v=0") || kinds !== (video ? "m=audio,m=video" : "m=audio") || !opus) {
    throw new Error("the other end's description is not that of a call");
  }
  const parameters = `a=fmtp:${opus[1]} `;
  const audio = sections[0].split("\r\n").filter((line) => !line.startsWith(parameters));
  return [session, ...audio, parameters + OPUS_PARAMETERS, ...sections.slice(1), ""].join("\r\n");
}

/**
 * Only UDP, as on the overlay's links. A TURN server that is reached over TCP relays UDP too.
 * @param {string} candidate
 */
export const isUsableCandidate = (candidate) => /^candidate:\S+ 1 udp [ -~]+$/i.test(candidate);
