import { type Call, startVoice, type Voice } from "nearmesh/voice";
import { useEffect, useState } from "react";

import { sameRoom } from "./plan.ts";
import type { Visitor } from "./types.ts";

/** Listens to those in the same room from the start, and asks for the microphone only when it is switched on. */
export function useVoice(me: Visitor | null, onProblem: (error: Error) => void) {
  const [voice, setVoice] = useState<Voice>();
  const [calls, setCalls] = useState<Call[]>([]);
  const [microphone, setMicrophone] = useState(false);

  useEffect(() => {
    if (!me) return;
    const starting = startVoice(me, { stream: null, range: 10, hears: (them) => sameRoom(them.position, me.position) });
    starting.then((voice) => {
      for (const name of ["call", "hangup", "speaking"] as const) voice.on(name, () => setCalls(voice.calls()));
      voice.on("error", onProblem);
      const showMicrophone = (stream: MediaStream | null) => {
        setMicrophone(stream !== null);
        if (me.status !== "closed") me.setState({ microphone: stream !== null });
      };
      voice.on("stream", showMicrophone);
      showMicrophone(null);
      setVoice(voice);
    }, onProblem);
    return () => void starting.then((voice) => voice.stop()).catch(() => {});
  }, [me, onProblem]);

  return { calls, microphone, toggleMicrophone: () => (microphone ? voice?.setStream(null) : voice?.setStream()) };
}
