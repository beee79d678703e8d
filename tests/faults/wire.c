/* A network cable that loses and delays packets, since not every kernel has netem.
 *   wire DEVICE DEVICE FILE
 * It makes the two TUN devices. FILE holds the percentage to lose and the milliseconds of delay,
 * and may change at any time. */
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

/* A full queue loses packets too, as a router's does. */
#define QUEUE 8192

typedef struct {
  long long due;
  int to;
  ssize_t size;
  char bytes[1500];
} packet_t;

static packet_t queue[QUEUE];
static size_t first, end;

static long long now_in_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static int make_device(const char* name) {
  struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
  snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
  int device = open("/dev/net/tun", O_RDWR);
  if (device < 0 || ioctl(device, TUNSETIFF, &request) < 0) err(1, "cannot make %s", name);
  return device;
}

static void take_packet(int from, int to, const char* weather_path) {
  int loss, delay;
  FILE* weather = fopen(weather_path, "r");
  if (!weather || fscanf(weather, "%d %d", &loss, &delay) != 2) errx(1, "no weather");
  fclose(weather);
  packet_t packet = {.due = now_in_ms() + delay, .to = to};
  packet.size = read(from, packet.bytes, sizeof packet.bytes);
  if (packet.size > 0 && rand() % 100 >= loss && end - first < QUEUE) queue[end++ % QUEUE] = packet;
}

int main(int argc, char** argv) {
  if (argc != 4) errx(2, "usage: wire DEVICE DEVICE FILE");
  struct pollfd ends[] = {{make_device(argv[1]), POLLIN, 0}, {make_device(argv[2]), POLLIN, 0}};
  for (;;) {
    for (; first < end && queue[first % QUEUE].due <= now_in_ms(); first++) {
      const packet_t* packet = &queue[first % QUEUE];
      if (write(packet->to, packet->bytes, packet->size) < 0) continue; /* that end is down */
    }
    poll(ends, 2, first < end ? 1 : -1);
    for (int i = 0; i < 2; i++) {
      if (ends[i].revents) take_packet(ends[i].fd, ends[1 - i].fd, argv[3]);
    }
  }
}
