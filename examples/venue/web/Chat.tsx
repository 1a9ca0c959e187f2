// Lines to and from those in the same room. A line can be pinned to the floor instead, as a note that lasts.
import { useMessage } from "nearmesh/react";
import { type SubmitEvent, useState } from "react";

import { colourOf } from "./colour.ts";
import { sameRoom } from "./plan.ts";
import { type Line, MAX_TEXT, textOf, type Visitor } from "./types.ts";

const KEPT_LINES = 100;

export function Chat({ me, onProblem }: { me: Visitor; onProblem: (error: Error) => void }) {
  const [lines, setLines] = useState<{ key: number; name?: string; text: string }[]>([]);
  const [draft, setDraft] = useState("");
  const text = draft.trim();

  function show(name: string | undefined, text: string | undefined) {
    if (text) setLines((lines) => [...lines, { key: (lines.at(-1)?.key ?? 0) + 1, name, text }].slice(-KEPT_LINES));
  }
  useMessage<Line>(({ subject, data }) => show(subject, textOf(data)));

  function say(event: SubmitEvent) {
    event.preventDefault();
    const listeners = me.nearby().filter(({ position }) => sameRoom(position, me.position));
    me.broadcast({ text }, { to: listeners.map(({ id }) => id) }).catch(onProblem);
    show(me.subject, text);
    setDraft("");
  }

  function pin() {
    me.objects.create({ position: me.position, state: { text }, persistent: true }).catch(onProblem);
    setDraft("");
  }

  return (
    <section className="chat">
      <h2>Chat</h2>
      <div role="log">
        <div>
          {lines.map(({ key, name, text }) => (
            <p key={key}>
              <b style={{ color: colourOf(name) }}>{name}</b> {text}
            </p>
          ))}
        </div>
      </div>
      <form onSubmit={say}>
        <input
          aria-label="Your line"
          placeholder="To everyone in this room"
          maxLength={MAX_TEXT}
          value={draft}
          onChange={({ target }) => setDraft(target.value)}
        />
        <button className="primary" disabled={!text}>
          Say
        </button>
        <button type="button" disabled={!text} onClick={pin}>
          Pin as a note
        </button>
      </form>
    </section>
  );
}
