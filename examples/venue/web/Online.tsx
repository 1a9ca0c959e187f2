// Everyone in the venue, near or far, from the loader's directory.
import type { Member } from "nearmesh";
import { useEffect, useState } from "react";

import { colourOf } from "./colour.ts";
import { post } from "./post.ts";
import type { Ticket, Visitor } from "./types.ts";

const REFRESH_MS = 2000;

export function Online({ me, ticket, onProblem }: { me: Visitor; ticket: Ticket; onProblem: (error: Error) => void }) {
  const [members, setMembers] = useState<Member[]>([]);

  useEffect(() => {
    // While the loader is away, the last list stays.
    const refresh = () => me.online().then(setMembers, () => {});
    refresh();
    const timer = setInterval(refresh, REFRESH_MS);
    return () => clearInterval(timer);
  }, [me]);

  const kick = (id: string) => post("kick", { id, token: ticket.token }).catch(onProblem);

  return (
    <section className="online">
      <h2>Online: {members.length}</h2>
      <ul>
        {members.map(({ id, subject }) => (
          <li key={id}>
            <i style={{ background: colourOf(subject) }} /> {subject} {id === me.id && <small>you</small>}
            {ticket.role === "host" && id !== me.id && (
              <button aria-label={`Kick ${subject}`} onClick={() => kick(id)}>
                Kick
              </button>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
