// The choice of calls among 200 avatars on one spot, simulated. Each figure is the worst seed's.
import { millAndStand } from "../../tests/voice/crowd.js";
import { flags, printResult } from "../browser/bench.js";

const SCENES = [
  { radius: 5, speed: 1.4 },
  { radius: 5, speed: 1.4, pause: 10 },
  { radius: 2, speed: 0.5 },
];
const { seeds, seconds } = flags({ seeds: 20, seconds: 60 });

for (const scene of SCENES) {
  const runs = Array.from({ length: seeds }, (_, index) => {
    const { milling, standing } = millAndStand({ ...scene, seed: index + 1, seconds });
    return { milling, standing };
  });
  printResult({
    ...scene,
    new_calls_in_5s: Math.max(...runs.map(({ milling }) => milling.newCallsIn5s)),
    most_of_one_avatar: Math.max(...runs.map(({ milling }) => milling.mostNewCallsIn5s)),
    calls_while_milling: Math.min(...runs.map(({ milling }) => milling.calls)),
    messages_a_second: Math.max(...runs.map(({ milling }) => milling.messagesASecond)),
    with_nearest_after_5s: Math.min(...runs.map(({ standing }) => standing.withNearest)),
  });
}
