// Joins with the options in its argument, echoes every message, and leaves when its input ends. It never calls `exit`.
import { join, NearmeshError } from "nearmesh";

try {
  const me = await join(JSON.parse(process.argv[2]));
  console.log(`joined as ${me.id}`);
  me.on("message", ({ from, data }) => me.send(from, data).catch(() => {}));
  process.stdin.on("data", () => console.log(JSON.stringify(me.insight().links)));
  process.stdin.on("end", () => me.leave());
} catch (error) {
  if (!(error instanceof NearmeshError)) throw error;
  console.log(`${error.code}: ${error.message}`);
}
