// The login, and then the world.
import type { NearmeshError } from "nearmesh";
import { World } from "nearmesh/react";
import { type SubmitEvent, useState } from "react";

import { post } from "./post.ts";
import { MAX_NAME, type Ticket, WORLD } from "./types.ts";
import { Venue } from "./Venue.tsx";

const ENTRANCE = { x: 3.5 + Math.random() * 3, y: 7 + Math.random() * 3 };

export function App() {
  const [ticket, setTicket] = useState<Ticket>();
  const [notice, setNotice] = useState("");

  function logIn(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    post("login", fields).then(setTicket, (error) => setNotice(error.message));
  }

  function logOut(why: string) {
    setTicket(undefined);
    setNotice(why);
  }

  const onError = ({ detail, message }: NearmeshError) =>
    logOut(detail === "kicked" ? "The host has shown you out." : message);

  if (ticket) {
    return (
      <World server={ticket.server} world={WORLD} token={ticket.token} position={ENTRANCE} onError={onError}>
        <Venue ticket={ticket} onLeave={() => logOut("")} />
      </World>
    );
  }
  return (
    <form className="login" onSubmit={logIn}>
      <h1>The Venue</h1>
      <p>Walk up to someone and talk.</p>
      <label>
        Your name <input name="name" maxLength={MAX_NAME} required autoFocus />
      </label>
      <label>
        Password, if you are the host <input name="password" type="password" />
      </label>
      <button className="primary">Come in</button>
      <p role="alert">{notice}</p>
    </form>
  );
}
