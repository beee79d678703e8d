/* Reads sounds from WAV files. */
#ifndef WAVE_FILE_READER_H
#define WAVE_FILE_READER_H

#include "lf_type_info.h"

LF_BEGIN_C

typedef struct lf_waveform_t {
  /* The number of samples in all channels together. */
  uint32_t length;
  uint16_t num_channels;
  /* The channels take turns. */
  int16_t* waveform;
} lf_waveform_t;

/* Takes 16-bit PCM at 44,100 Hz. A path that leads to no file is tried among the program's `files`.
 * Returns null after printing why it could not. Free `waveform`, and then the result. */
lf_waveform_t* read_wave_file(const char* path);

LF_END_C
#endif
