// The rooms, the notes and the avatars. React renders who is there, and a frame loop moves them.
import { useNearby, useObjects } from "nearmesh/react";
import type { Call } from "nearmesh/voice";
import { type MouseEvent, useEffect, useRef } from "react";

import { colourOf } from "./colour.ts";
import { DOORS, FLOOR, type Point, ROOMS } from "./plan.ts";
import { type Look, type Note, type Role, textOf, type Visitor } from "./types.ts";
import { useWalking } from "./useWalking.ts";

const metres = (length: number) => `calc(${length} * var(--metre))`;
const at = ({ x, y }: Point) => ({ translate: `${metres(x)} ${metres(y)}` });

type Props = { me: Visitor; role: Role; calls: Call[]; onProblem: (error: Error) => void };

export function Floor({ me, role, calls, onProblem }: Props) {
  const others = useNearby<Look>();
  const notes = useObjects<Note>();
  const walkTo = useWalking(me);
  const figures = useRef(new Map<string, HTMLElement>());

  useEffect(() => {
    let frame = requestAnimationFrame(function draw() {
      for (const { id, position } of [me, ...me.nearby({ smooth: true })]) {
        figures.current.get(id)?.style.setProperty("translate", at(position).translate);
      }
      frame = requestAnimationFrame(draw);
    });
    return () => cancelAnimationFrame(frame);
  }, [me]);

  function onClick({ currentTarget, target, clientX, clientY }: MouseEvent) {
    if (target instanceof HTMLButtonElement) return;
    const { left, top, width } = currentTarget.getBoundingClientRect();
    walkTo({ x: ((clientX - left) / width) * FLOOR.width, y: ((clientY - top) / width) * FLOOR.width });
  }

  const everyone = [...others, { id: me.id, subject: me.subject, state: me.state, claims: { role } }];
  return (
    <main>
      <div className="floor" onClick={onClick}>
        {ROOMS.map(({ name, width, height, ...corner }) => (
          <div
            key={name}
            className={`room ${name}`}
            style={{ ...at(corner), width: metres(width), height: metres(height) }}
          >
            {name}
          </div>
        ))}
        {DOORS.map((door, index) => (
          <div key={index} className="door" style={at(door)} />
        ))}
        {notes.map(({ id, position, state, creator }) => (
          <div key={id} className="note" role="note" style={at(position)}>
            {textOf(state)} <small>{creator}</small>
            {creator === me.subject && (
              <button aria-label="Take down" onClick={() => me.objects.remove(id).catch(onProblem)}>
                ×
              </button>
            )}
          </div>
        ))}
        {everyone.map(({ id, subject, state, claims }) => (
          <figure
            key={id}
            ref={(figure) => void (figure ? figures.current.set(id, figure) : figures.current.delete(id))}
            style={{ background: colourOf(subject) }}
            data-me={id === me.id}
            data-microphone={state?.microphone === true}
            data-speaking={calls.some((call) => call.id === id && call.speaking)}
          >
            {[...(subject ?? "")][0]}
            <figcaption>
              {subject} {claims?.role === "host" && <small>host</small>}
            </figcaption>
          </figure>
        ))}
      </div>
    </main>
  );
}
