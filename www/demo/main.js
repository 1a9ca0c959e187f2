// The demo: joins the world that the address names, and wires the page to that peer.
/** @import { NearmeshError, Peer } from "../nearmesh.js" */
import { byId } from "../page.js";
import { addressOfAnotherTab, dashboardAddress, server, startsOnAutopilot, token, world } from "./address.js";
import { showAnnouncement } from "./announcement.js";
import { Balls } from "./ball.js";
import { Blocks } from "./blocks.js";
import { Chat } from "./chat.js";
import { bindAoi, bindName, bindWalking } from "./controls.js";
import { everyFrame } from "./frames.js";
import { LoadPanel } from "./load.js";
import { keepPlace, recallPlace } from "./memory.js";
import { drawMinimap } from "./minimap.js";
import { Notes } from "./notes.js";
import { showJoinFailure, showStatus } from "./notice.js";
import { showNeighbours, showPeer } from "./panel.js";
import { Scene } from "./scene.js";
import { look } from "./view.js";
import { Voices } from "./voices.js";
import { Walker } from "./walker.js";

const MOVE_PERIOD_MS = 100;
const PANEL_PERIOD_MS = 500;

/** @param {Peer} me */
function run(me) {
  const walker = new Walker(me.world, me.position);
  const scene = new Scene(byId("scene", HTMLCanvasElement));
  const load = new LoadPanel(me);
  const ownName = bindName(me);
  const [blocks, notes, voices] = [new Blocks(me), new Notes(me), new Voices(me)];
  const chat = new Chat(me, blocks, (text) => notes.leave(text, ownName()));
  const balls = me.world.method === "cover-plus" ? new Balls(me) : null;
  byId("things").hidden = byId("leave-note").hidden = !balls;
  const advance = () => {
    walker.advance();
    balls?.advance(walker.at);
  };
  bindAoi(me);
  bindWalking(walker, scene, startsOnAutopilot);
  byId("open-tab").onclick = () => open(addressOfAnotherTab(), "_blank", "noopener");

  const { name, size, method } = me.world;
  byId("world").textContent = `${name} · ${size} m · ${method}`;

  const metronome = new Worker(new URL("metronome.js", import.meta.url));
  metronome.postMessage(MOVE_PERIOD_MS);
  metronome.onmessage = () => {
    if (me.status === "closed") return;
    advance();
    const position = walker.takeMove();
    if (position) me.move(position);
  };
  // A phone may discard a hidden tab with no further event.
  for (const type of ["pagehide", "visibilitychange"]) addEventListener(type, () => keepPlace(me));

  let insight = me.insight();
  /** @type {NearmeshError | null} */
  let refusal = null;
  const refreshPanel = () => {
    if (document.hidden || me.status === "closed") return;
    insight = me.insight();
    const [view, stats] = [look(me, insight, walker, ownName(), blocks), me.stats()];
    showStatus(me.status, insight, refusal);
    showPeer(view, stats);
    showNeighbours(view);
    notes.show(view.notes);
    voices.show(view.nearby);
    balls?.refresh(view.balls.length > 0);
    load.refresh(stats);
    drawMinimap(byId("minimap", HTMLCanvasElement), view);
  };
  setInterval(refreshPanel, PANEL_PERIOD_MS);
  refreshPanel();
  me.on("announcement", showAnnouncement);
  me.on("error", (error) => {
    refusal = error;
    showStatus(me.status, insight, refusal);
  });
  me.on("status", (status) => {
    // The peer says "online" once it is let back in.
    if (status === "online") refusal = null;
    showStatus(status, insight, refusal);
  });

  everyFrame(() => {
    if (me.status === "closed") return;
    advance();
    const view = look(me, insight, walker, ownName(), blocks);
    load.noteAges(view.nearby);
    scene.draw(view, (id) => chat.bubbleOf(id), voices.speakers());
  });
}

async function enter() {
  // Imported here, so that a failure to load it is explained like any other.
  const { join } = await import("../nearmesh.js");
  const options = { server, world, token: token.value ?? undefined };
  return join({ ...options, position: recallPlace() }).catch((error) => {
    // The world has changed its shape since the last visit.
    if (error.code === "out-of-range") return join(options);
    throw error;
  });
}

byId("dashboard", HTMLAnchorElement).href = dashboardAddress();
enter().then(run, showJoinFailure);
