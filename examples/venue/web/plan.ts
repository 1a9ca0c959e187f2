// The floor plan, in metres.
export type Point = { x: number; y: number };

export const FLOOR = { width: 28, height: 16 };
export const ROOMS = [
  { name: "Lobby", x: 0, y: 0, width: 10, height: 16 },
  { name: "Stage", x: 10, y: 0, width: 18, height: 9 },
  { name: "Cafe", x: 10, y: 9, width: 10, height: 7 },
  { name: "Library", x: 20, y: 9, width: 8, height: 7 },
];
export const DOORS = [
  { x: 10, y: 6.5 },
  { x: 10, y: 12.5 },
  { x: 20, y: 12.5 },
  { x: 24, y: 9 },
];

/** How near an avatar's centre gets to a wall, and how far from the middle of a door it fits through. */
const RADIUS = 0.6;
const DOOR_REACH = 0.9;

/** The room that holds a point, at least `margin` from its walls. */
export const roomAt = ({ x, y }: Point, margin = 0) =>
  ROOMS.find(
    (room) =>
      x >= room.x + margin &&
      x < room.x + room.width - margin &&
      y >= room.y + margin &&
      y < room.y + room.height - margin,
  );

/** Walls stop voices and chat. */
export const sameRoom = (a: Point, b: Point) => roomAt(a) === roomAt(b);

const isFree = ({ x, y }: Point) =>
  roomAt({ x, y }, RADIUS) || DOORS.some((door) => Math.max(Math.abs(door.x - x), Math.abs(door.y - y)) < DOOR_REACH);

/** Where a step of under a metre ends. It slides along a wall that is in its way. */
export function step({ x, y }: Point, dx: number, dy: number): Point {
  if (isFree({ x: x + dx, y })) x += dx;
  if (isFree({ x, y: y + dy })) y += dy;
  return { x, y };
}
