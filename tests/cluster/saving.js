// A tab that saves all the time, and remembers what was confirmed.

/** Three objects, whose states count up. */
export const keepSaving = (tab) =>
  tab.evaluate(async () => {
    const saves = (globalThis.saves = { resolved: 0, rejected: {}, confirmed: {} });
    async function countUp({ id }) {
      for (let state = 1; ; state++) {
        try {
          me.objects.update(id, { state });
          await me.objects.save(id);
          saves.confirmed[id] = state;
          saves.resolved++;
        } catch ({ code }) {
          saves.rejected[code] = (saves.rejected[code] ?? 0) + 1;
        }
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    }
    const create = () => me.objects.create({ position: me.position, state: 0, persistent: true, locked: true });
    (await Promise.all([create(), create(), create()])).forEach(countUp);
  });

/** `{ resolved, rejected, confirmed }`: a count, counts by error code, and each object's last confirmed state. */
export const savesOf = (tab) => tab.evaluate(() => globalThis.saves);
