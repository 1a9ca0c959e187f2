// The page's layout, once the peer has joined.
import { usePeer } from "nearmesh/react";
import { useState } from "react";

import { Chat } from "./Chat.tsx";
import { Floor } from "./Floor.tsx";
import { Online } from "./Online.tsx";
import type { Line, Look, Note, Ticket } from "./types.ts";
import { useVoice } from "./useVoice.ts";

export function Venue({ ticket, onLeave }: { ticket: Ticket; onLeave: () => void }) {
  const me = usePeer<Look, Line, Note>();
  const [problem, setProblem] = useState<Error | null>(null);
  const { microphone, toggleMicrophone, calls } = useVoice(me, setProblem);
  if (!me) return <p className="login">Joining…</p>;

  return (
    <div className="venue">
      <header>
        <h1>The Venue</h1>
        <p>{me.status === "online" ? "Walk with the arrow keys, or click. Walls stop voices." : "Reconnecting…"}</p>
        <span>In earshot: {calls.length}</span>
        <button aria-pressed={microphone} onClick={toggleMicrophone}>
          Microphone
        </button>
        <button onClick={onLeave}>Leave</button>
      </header>
      <Floor me={me} role={ticket.role} calls={calls} onProblem={setProblem} />
      <aside>
        <Online me={me} ticket={ticket} onProblem={setProblem} />
        <Chat me={me} onProblem={setProblem} />
      </aside>
      {problem && (
        <p className="problem" role="alert">
          {problem.message} <button onClick={() => setProblem(null)}>OK</button>
        </p>
      )}
    </div>
  );
}
