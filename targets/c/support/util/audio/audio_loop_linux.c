#include "audio_loop.h"

#include <alsa/asoundlib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lf_print.h"

static pthread_mutex_t mixer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t mixer_moved = PTHREAD_COND_INITIALIZER;

static struct {
  bool is_running;
  pthread_t player;
  instant_t start_time;
  /* How many samples have gone to the device. */
  int64_t played;
  /* The sum of the sounds to come, as a ring in which sample n is at `n % capacity`. */
  float* ring;
  size_t capacity;
} mixer;

static float* sample_ahead(size_t offset) {
  if (offset >= mixer.capacity) {
    size_t capacity = 2 * offset + AUDIO_BUFFER_SIZE;
    float* ring = (float*)calloc(capacity, sizeof *ring);
    LF_TEST(ring, "there is no memory left for a sound");
    for (size_t n = mixer.played; n < mixer.played + mixer.capacity; n++) {
      ring[n % capacity] = mixer.ring[n % mixer.capacity];
    }
    free(mixer.ring);
    mixer.ring = ring;
    mixer.capacity = capacity;
  }
  return &mixer.ring[(mixer.played + offset) % mixer.capacity];
}

/* Returns whether the loop goes on. */
static bool take_buffer(int16_t* buffer) {
  pthread_mutex_lock(&mixer_lock);
  for (size_t i = 0; i < AUDIO_BUFFER_SIZE; i++) {
    float* sum = sample_ahead(i);
    buffer[i] = *sum > MAX_AMPLITUDE ? MAX_AMPLITUDE : *sum < -MAX_AMPLITUDE ? -MAX_AMPLITUDE : *sum;
    *sum = 0;
  }
  mixer.played += AUDIO_BUFFER_SIZE;
  bool is_running = mixer.is_running;
  pthread_cond_broadcast(&mixer_moved);
  pthread_mutex_unlock(&mixer_lock);
  return is_running;
}

static void check_device(long status) {
  if (status < 0) {
    lf_print_error_and_exit("cannot play on the default sound device: %s", snd_strerror(status));
  }
}

static void write_buffer(snd_pcm_t* device, const int16_t* buffer) {
  for (long done = 0; done < AUDIO_BUFFER_SIZE;) {
    long count = snd_pcm_writei(device, buffer + done, AUDIO_BUFFER_SIZE - done);
    check_device(count < 0 ? snd_pcm_recover(device, count, true) : (done += count));
  }
}

static void* play_buffers(void* argument) {
  snd_pcm_t* device = (snd_pcm_t*)argument;
  int16_t buffer[AUDIO_BUFFER_SIZE] = {0};
  /* Silence fills the device first, which gives reactions the time to write the first buffer. */
  for (int i = 0; i < 3; i++) {
    write_buffer(device, buffer);
  }
  for (bool goes_on = true; goes_on; write_buffer(device, buffer)) {
    goes_on = take_buffer(buffer);
  }
  snd_pcm_drain(device);
  snd_pcm_close(device);
  return NULL;
}

void lf_start_audio_loop(instant_t start_time) {
  pthread_mutex_lock(&mixer_lock);
  if (!mixer.is_running) {
    snd_pcm_t* device;
    check_device(snd_pcm_open(&device, "default", SND_PCM_STREAM_PLAYBACK, 0));
    check_device(snd_pcm_set_params(device, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, 1,
                                    SAMPLE_RATE, true, 2 * BUFFER_DURATION_NS / USEC(1)));
    free(mixer.ring);
    memset(&mixer, 0, sizeof mixer);
    mixer.is_running = true;
    mixer.start_time = start_time;
    LF_TEST(!pthread_create(&mixer.player, NULL, play_buffers, device), "cannot start a thread");
  }
  pthread_mutex_unlock(&mixer_lock);
}

void lf_stop_audio_loop(void) {
  pthread_mutex_lock(&mixer_lock);
  bool was_running = mixer.is_running;
  mixer.is_running = false;
  pthread_mutex_unlock(&mixer_lock);
  if (was_running) {
    pthread_join(mixer.player, NULL);
  }
}

static void mix(const lf_waveform_t* sound, float emphasis, size_t offset) {
  if (!sound) {
    *sample_ahead(offset) += MAX_AMPLITUDE * emphasis;
    return;
  }
  for (uint32_t i = 0; i < sound->length; i++) {
    float share = sound->waveform[i] * emphasis / sound->num_channels;
    *sample_ahead(offset + i / sound->num_channels) += share;
  }
}

int lf_play_audio_waveform(lf_waveform_t* waveform, float emphasis, instant_t start_time) {
  pthread_mutex_lock(&mixer_lock);
  interval_t elapsed = lf_time_subtract(start_time, mixer.start_time);
  int64_t first = elapsed / BILLION * SAMPLE_RATE + elapsed % BILLION * SAMPLE_RATE / BILLION;
  while (mixer.is_running && first >= mixer.played + AUDIO_BUFFER_SIZE) {
    pthread_cond_wait(&mixer_moved, &mixer_lock);
  }
  int result = mixer.is_running ? first < mixer.played : -1;
  if (result >= 0) {
    mix(waveform, emphasis, result ? 0 : first - mixer.played);
  }
  pthread_mutex_unlock(&mixer_lock);
  return result;
}

void add_to_sound(int index_offset, double value) {
  LF_TEST(index_offset >= 0, "a sample that has been played cannot change");
  pthread_mutex_lock(&mixer_lock);
  *sample_ahead(index_offset) += value;
  pthread_mutex_unlock(&mixer_lock);
}
