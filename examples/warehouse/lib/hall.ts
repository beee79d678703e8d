// The hall, 16 m by 10.

const area = (left: number, bottom: number, right: number, top: number) => ({ left, bottom, right, top });

export const RADIUS = 0.3;

const WALLS = [area(-1, -1, 17, 0), area(-1, 10, 17, 11), area(-1, 0, 0, 10), area(16, 0, 17, 10)];
export const SHELVES = [...WALLS, ...[3, 9].flatMap((x) => [2.8, 6.2].map((y) => area(x, y, x + 4, y + 1)))];

/** The planner learns of these from the lidar. */
export const PALLETS = [area(5.5, 0.4, 6.3, 1.2), area(14.2, 4.6, 15, 5.4)];

export const STATIONS = [
  { name: "the loading bay", x: 14.5, y: 1.5 },
  { name: "packing", x: 11, y: 8.6 },
  { name: "aisle 2", x: 5, y: 5 },
  { name: "the charger", x: 1.5, y: 1.5 },
];
