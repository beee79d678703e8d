// A sampling predictive controller. Each thread drives one plan through the map.
#pragma once

#include "map.cuh"

constexpr float TOP_SPEED = 1.5f, TOP_TURN = 1.5f, ACCELERATION = 1.5f;
constexpr int STAGES = 2, STEPS_PER_STAGE = 8;
constexpr float STEP_SECONDS = 0.1f;
// The robot's radius, and a margin.
constexpr float TOO_NEAR = 0.55f;

struct Plan {
  Motion stages[STAGES];
};

struct Trial {
  Plan plan;
  float cost;
};

// From -1 to 1. A hash of a counter, so the order of the threads does not matter.
__device__ inline float draw(uint64_t counter) {
  counter = (counter ^ counter >> 30) * 0xbf58476d1ce4e5b9;
  counter = (counter ^ counter >> 27) * 0x94d049bb133111eb;
  return (counter >> 40) / float(1 << 23) - 1;
}

__device__ inline float between(float least, float value, float most) {
  return fminf(fmaxf(value, least), most);
}

__device__ inline float cost_of(const Plan& plan, const Map* map, Robot robot) {
  float x = robot.x, y = robot.y, heading = robot.heading, speed = robot.speed, cost = 0;
  for (int step = 0; step < STAGES * STEPS_PER_STAGE; step++) {
    const Motion& wanted = plan.stages[step / STEPS_PER_STAGE];
    speed += between(-ACCELERATION * STEP_SECONDS, wanted.speed - speed, ACCELERATION * STEP_SECONDS);
    heading += wanted.turn * STEP_SECONDS;
    const float ahead_x = cosf(heading), ahead_y = sinf(heading);
    x += speed * STEP_SECONDS * ahead_x;
    y += speed * STEP_SECONDS * ahead_y;
    // Measured at the robot's nose, so that turning on the spot can be progress.
    cost += interpolate(map->cost, x + 0.2f * ahead_x, y + 0.2f * ahead_y);
    cost += 100 * fmaxf(TOO_NEAR - interpolate(map->clearance, x, y), 0);
  }
  return cost;
}

// The first trial repeats the last plan, and the others stray ever further from it.
__global__ void roll_out(const Map* map, Robot robot, Plan last, Trial* trials, int count, uint32_t round) {
  const int index = own_index();
  if (index >= count) return;
  const float spread = 2.0f * index / count;
  uint64_t counter = (uint64_t(round) * count + index) * 2 * STAGES * 0x9e3779b97f4a7c15;
  for (Motion& stage : last.stages) {
    stage.speed = between(0, stage.speed + spread * draw(counter += 0x9e3779b97f4a7c15), TOP_SPEED);
    stage.turn = between(-TOP_TURN, stage.turn + spread * draw(counter += 0x9e3779b97f4a7c15), TOP_TURN);
  }
  trials[index] = {last, cost_of(last, map, robot)};
}

// Keeps the better of each pair in the first half.
__global__ void halve(Trial* trials, int count) {
  const int index = own_index(), other = index + (count + 1) / 2;
  if (other < count && trials[other].cost < trials[index].cost) trials[index] = trials[other];
}

// The best plan is all that leaves the device.
inline Plan choose(const Map* map, Robot robot, Plan last, Trial* trials, int count, uint32_t round) {
  roll_out<<<count / THREADS + 1, THREADS, 0, lf_stream()>>>(map, robot, last, trials, count, round);
  for (; count > 1; count = (count + 1) / 2) {
    halve<<<count / 2 / THREADS + 1, THREADS, 0, lf_stream()>>>(trials, count);
  }
  Plan best;
  cudaMemcpyAsync(&best, &trials->plan, sizeof best, cudaMemcpyDeviceToHost, lf_stream());
  cudaStreamSynchronize(lf_stream());
  return best;
}
