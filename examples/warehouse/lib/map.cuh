// A grid over the hall: how far each point is from an obstacle, and the cost of going on to the goal.
#pragma once

constexpr int COLUMNS = 81, ROWS = 51, CELLS = COLUMNS * ROWS, THREADS = 128;
constexpr int CELL_BLOCKS = CELLS / THREADS + 1;
constexpr float SPACING = 0.2f;
// Nearer than this to an obstacle, a route costs more.
constexpr float COMFORTABLE = 0.9f;
constexpr float UNREACHED = 1000;

struct Map {
  float clearance[CELLS];
  float cost[CELLS];
  float next_cost[CELLS];
};

__device__ inline int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline float2 place_of(int cell) {
  return make_float2(cell % COLUMNS * SPACING, cell / COLUMNS * SPACING);
}

__device__ inline float interpolate(const float* grid, float x, float y) {
  const float across = fminf(fmaxf(x / SPACING, 0), COLUMNS - 1.001f);
  const float up = fminf(fmaxf(y / SPACING, 0), ROWS - 1.001f);
  const float* corner = grid + int(up) * COLUMNS + int(across);
  const float right = across - int(across), above = up - int(up);
  return (corner[0] * (1 - right) + corner[1] * right) * (1 - above) +
         (corner[COLUMNS] * (1 - right) + corner[COLUMNS + 1] * right) * above;
}

__global__ void measure_to_shelves(Map* map, const Area* shelves, int count) {
  const int cell = own_index();
  if (cell >= CELLS) return;
  const float2 at = place_of(cell);
  float nearest = COMFORTABLE;
  for (const Area* it = shelves; it < shelves + count; it++) {
    const float dx = fmaxf(fmaxf(it->left - at.x, at.x - it->right), 0);
    const float dy = fmaxf(fmaxf(it->bottom - at.y, at.y - it->top), 0);
    nearest = fminf(nearest, sqrtf(dx * dx + dy * dy));
  }
  map->clearance[cell] = nearest;
}

// Only what is near is drawn, since an error in the heading grows with the range.
__global__ void measure_to_echoes(Map* map, Robot robot, const float* ranges, int beams) {
  constexpr float NEAR = 3;
  const int cell = own_index();
  if (cell >= CELLS) return;
  const float dx = place_of(cell).x - robot.x, dy = place_of(cell).y - robot.y;
  if (dx * dx + dy * dy > (NEAR + COMFORTABLE) * (NEAR + COMFORTABLE)) return;
  for (int beam = 0; beam < beams; beam++) {
    if (ranges[beam] > NEAR) continue;
    const float angle = robot.heading + 2 * M_PI * beam / beams;
    const float ex = ranges[beam] * cosf(angle) - dx, ey = ranges[beam] * sinf(angle) - dy;
    map->clearance[cell] = fminf(map->clearance[cell], sqrtf(ex * ex + ey * ey));
  }
}

__global__ void forget_route(Map* map) {
  if (own_index() < CELLS) map->cost[own_index()] = UNREACHED;
}

// One step of value iteration.
__global__ void relax(const float* clearance, const float* from, float* to, Point goal) {
  const int cell = own_index(), column = cell % COLUMNS, row = cell / COLUMNS;
  if (cell >= CELLS) return;
  const float dx = place_of(cell).x - goal.x, dy = place_of(cell).y - goal.y;
  if (dx * dx + dy * dy < SPACING * SPACING) {
    to[cell] = sqrtf(dx * dx + dy * dy);
  } else if (column == 0 || column == COLUMNS - 1 || row == 0 || row == ROWS - 1) {
    to[cell] = UNREACHED;
  } else {
    const float* here = from + cell;
    const float beside = fminf(fminf(here[-1], here[1]), fminf(here[-COLUMNS], here[COLUMNS]));
    const float diagonal = fminf(fminf(here[-COLUMNS - 1], here[-COLUMNS + 1]), fminf(here[COLUMNS - 1], here[COLUMNS + 1]));
    const float crowding = COMFORTABLE - clearance[cell];
    const float step = SPACING * (1 + 30 * crowding * crowding);
    to[cell] = fminf(beside + step, diagonal + step * 1.41421f);
  }
}

inline void draw_shelves(Map* map, const Area* shelves, int count) {
  measure_to_shelves<<<CELL_BLOCKS, THREADS, 0, lf_stream()>>>(map, shelves, count);
}

inline void draw_scan(Map* map, Robot robot, const float* ranges, int beams) {
  measure_to_echoes<<<CELL_BLOCKS, THREADS, 0, lf_stream()>>>(map, robot, ranges, beams);
}

// A change spreads by two cells in each pass.
inline void refine_route(Map* map, Point goal, int passes = 4) {
  for (int pass = 0; pass < passes; pass++) {
    relax<<<CELL_BLOCKS, THREADS, 0, lf_stream()>>>(map->clearance, map->cost, map->next_cost, goal);
    relax<<<CELL_BLOCKS, THREADS, 0, lf_stream()>>>(map->clearance, map->next_cost, map->cost, goal);
  }
}

inline void route_afresh(Map* map, Point goal) {
  forget_route<<<CELL_BLOCKS, THREADS, 0, lf_stream()>>>(map);
  refine_route(map, goal, (COLUMNS + ROWS) / 2);
}
