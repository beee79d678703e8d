/* What the reactors in <ros2/...> share. */
#pragma once

#include "lf_playing.h"
#include "lf_ros.h"

static inline lfrt_ros* lf_open_ros(lfrt_ros_setup setup) {
  lfrt_ros* endpoint;
  lf_check_source(lfrt_ros_open(&setup, &endpoint));
  lfrt_on_destroy(LF_FEDERATE, lfrt_ros_free, endpoint);
  return endpoint;
}

static inline void lf_take_ros(lfrt_ros* endpoint, const void* action, void* port, uint64_t number) {
  lfrt_ros_take(endpoint, (const lfrt_slot*)action, (lfrt_slot*)port, number);
  lfrt_set_present((lfrt_slot*)port);
}
