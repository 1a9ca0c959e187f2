/**
 * Runs in a tab, and defines `walker`: an avatar that heads for one seeded goal after another at 4 m/s. With `gather`,
 * all goals are within 3 m of the centre. `makeWalker` gives the one of any seed.
 */
export function defineWalker({ seed, size, gather }) {
  const STEP = 0.4;
  globalThis.makeWalker = (seed) => {
    let state = 48271 * (seed + 1);
    const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
    const anywhere = () => ({ x: size * random(), y: size * random() });
    const nearCentre = () => ({ x: size / 2 + 4 * random() - 2, y: size / 2 + 4 * random() - 2 });
    const [position, phase] = [anywhere(), random()];
    let goal;
    return {
      position,
      onMove() {},
      step() {
        const { x, y } = this.position;
        while (!goal || Math.hypot(goal.x - x, goal.y - y) < STEP) goal = gather ? nearCentre() : anywhere();
        const share = STEP / Math.hypot(goal.x - x, goal.y - y);
        this.position = { x: x + share * (goal.x - x), y: y + share * (goal.y - y) };
        this.onMove(this.position);
      },
      start() {
        setTimeout(() => setInterval(() => this.step(), 100), 100 * phase);
      },
    };
  };
  globalThis.walker = globalThis.makeWalker(seed);
}
