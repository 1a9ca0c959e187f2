/**
 * Runs in a tab: one peer after another joins beside the avatar `host`, opens a direct link to it and leaves.
 * Rejects if one of them gets no link within half a minute.
 */
export async function payVisits({ host, visits, options }) {
  for (let visit = 1; visit <= visits; visit++) {
    const visitor = await nearmesh.join(options);
    const deadline = Date.now() + 30_000;
    while (!visitor.nearby().some(({ id, direct }) => id === host && direct)) {
      if (Date.now() > deadline) throw new Error(`Visitor ${visit} got no link: ${JSON.stringify(visitor.insight())}`);
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    visitor.leave();
  }
}
