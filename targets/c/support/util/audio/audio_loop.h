/* Plays sounds at logical times, in one channel, on ALSA's default device. */
#ifndef AUDIO_LOOP_H
#define AUDIO_LOOP_H

#include "lf_time.h"
#include "wave_file_reader.h"

#ifndef SAMPLE_RATE
#define SAMPLE_RATE 44100
#endif
/* How many samples go to the device at once. */
#ifndef AUDIO_BUFFER_SIZE
#define AUDIO_BUFFER_SIZE 4410
#endif
#ifndef BUFFER_DURATION_NS
#define BUFFER_DURATION_NS (SEC(AUDIO_BUFFER_SIZE) / SAMPLE_RATE)
#endif
#ifndef MAX_AMPLITUDE
#define MAX_AMPLITUDE 32765
#endif
#define NUM_CHANNELS 1

LF_BEGIN_C

/* The first buffer starts at `start_time`. A second call does nothing until the loop is stopped. */
void lf_start_audio_loop(instant_t start_time);
void lf_stop_audio_loop(void);

/* Mixes a sound in, or a click if it is null, scaled by `emphasis`. It waits while the time lies
 * beyond the next buffer. Returns 0, or 1 if the time has passed and the sound starts late, or -1 if
 * the loop is not running. */
int lf_play_audio_waveform(lf_waveform_t* waveform, float emphasis, instant_t start_time);

/* Adds to one sample, counted from the start of the next buffer. */
void add_to_sound(int index_offset, double value);

LF_END_C
#endif
