// A page that uses every hook, for the server to render and the browser to hydrate.
import { useMessage, useNearby, useObjects, usePeer, World, type WorldProps } from "nearmesh/react";
import { StrictMode } from "react";

function Summary() {
  useMessage(() => {});
  return <p>{`${usePeer()?.status ?? "joining"}, ${useNearby().length} near, ${useObjects().length} things`}</p>;
}

export const page = (props: WorldProps) => (
  <StrictMode>
    <World {...props} position={{ x: 20, y: 20 }} children={<Summary />} />
  </StrictMode>
);

export const HTML = "<p>joining, 0 near, 0 things</p>";
