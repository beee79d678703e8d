/* Topics, services and bags, for the reactors in <ros2/...>. A function that gives text gives null, or
 * the reason for failing, valid until the thread's next call. Only reactions call these. */
#ifndef LF_ROS_H
#define LF_ROS_H

#include "lf_sources.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lfrt_ros lfrt_ros;

typedef struct lfrt_ros_setup {
  /* An input whose values go out, and a tunable action for those that come in. A topic has one. */
  const lfrt_slot *sent, *arrived;
  /* A service has both. A client also has a tunable action for why a request got no response. */
  const lfrt_slot* failed;
  const char *name, *node, *reliability, *durability;
  uint32_t depth;
  /* 0 is no limit. A client gives up a request after `patience`. */
  int64_t deadline, lifespan, lease, patience;
} lfrt_ros_setup;

const char* lfrt_ros_open(const lfrt_ros_setup* setup, lfrt_ros** endpoint);
/* Waits until a publisher has this many subscribers. */
const char* lfrt_ros_await(const lfrt_ros* endpoint, uint32_t count);
/* Sends the input's value. A server answers the request of this number. */
const char* lfrt_ros_send(const lfrt_ros* endpoint, uint64_t number);
/* Gives `port` the action's value. A server gives the request this number. `endpoint` may be null. */
void lfrt_ros_take(const lfrt_ros* endpoint, const lfrt_slot* action, const lfrt_slot* port,
                   uint64_t number);
/* Call the first at shutdown, and the second when the run is destroyed. */
void lfrt_ros_close(const lfrt_ros* endpoint);
void lfrt_ros_free(void* endpoint);

/* As lfrt_open_recording. */
const char* lfrt_open_bag(const lfrt_slot* output, const char* file, const char* topic,
                          int64_t start, lfrt_source** source);

#ifdef __cplusplus
}
#endif
#endif
