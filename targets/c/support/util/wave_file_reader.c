#include "wave_file_reader.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lf_print.h"

enum { PCM = 1, EXTENSIBLE = 0xFFFE, RATE = 44100 };

static uint32_t little_endian(const uint8_t* bytes, int count) {
  return count ? bytes[0] | little_endian(bytes + 1, count - 1) << 8 : 0;
}

/* Leaves the file at the content of the first chunk with this name. */
static bool find_chunk(FILE* file, const char* name, uint32_t* size) {
  uint8_t head[8];
  long at = 12;
  while (fseek(file, at, SEEK_SET) == 0 && fread(head, sizeof head, 1, file) == 1) {
    *size = little_endian(head + 4, 4);
    if (memcmp(head, name, 4) == 0) {
      return true;
    }
    at += sizeof head + *size + *size % 2;
  }
  return false;
}

/* These two return null, or what is wrong. */
static const char* read_format(FILE* file, lf_waveform_t* sound) {
  uint8_t head[12], format[26] = {0};
  uint32_t size;
  if (fread(head, sizeof head, 1, file) != 1 || memcmp(head, "RIFF", 4) != 0 ||
      memcmp(head + 8, "WAVE", 4) != 0 || !find_chunk(file, "fmt ", &size) ||
      fread(format, size < sizeof format ? size : sizeof format, 1, file) != 1) {
    return "it is not a WAV file";
  }
  uint32_t encoding = little_endian(format, 2);
  encoding = encoding == EXTENSIBLE ? little_endian(format + 24, 2) : encoding;
  sound->num_channels = little_endian(format + 2, 2);
  if (encoding != PCM || little_endian(format + 14, 2) != 16 || sound->num_channels == 0) {
    return "its samples are not 16-bit PCM";
  }
  return little_endian(format + 4, 4) == RATE ? NULL : "its rate is not 44,100 Hz";
}

static const char* read_samples(FILE* file, lf_waveform_t* sound) {
  uint32_t size;
  struct stat status;
  if (!find_chunk(file, "data", &size) || fstat(fileno(file), &status) != 0) {
    return "it has no samples";
  }
  off_t left = status.st_size - ftell(file);
  /* A program that writes to a pipe cannot go back to fill in the size. */
  if (size == UINT32_MAX && left < size) {
    size = left;
  }
  if (size > left) {
    return "it is cut short";
  }
  sound->length = size / 2 / sound->num_channels * sound->num_channels;
  sound->waveform = (int16_t*)calloc((size_t)sound->length + 1, 2);
  if (!sound->waveform || fread(sound->waveform, 2, sound->length, file) != sound->length) {
    return strerror(errno);
  }
  for (uint32_t i = 0; i < sound->length; i++) {
    sound->waveform[i] = (int16_t)little_endian((uint8_t*)&sound->waveform[i], 2);
  }
  return NULL;
}

static FILE* open_sound(const char* path) {
  FILE* file = fopen(path, "rb");
#ifdef LF_TARGET_FILES_DIRECTORY
  char copy[PATH_MAX];
  if (!file && errno == ENOENT &&
      snprintf(copy, sizeof copy, "%s/%s", LF_TARGET_FILES_DIRECTORY, path) < PATH_MAX) {
    file = fopen(copy, "rb");
  }
#endif
  return file;
}

lf_waveform_t* read_wave_file(const char* path) {
  lf_waveform_t* sound = (lf_waveform_t*)calloc(1, sizeof *sound);
  LF_TEST(sound, "there is no memory left for a sound");
  FILE* file = open_sound(path);
  const char* fault = file ? read_format(file, sound) : strerror(errno);
  fault = fault ? fault : read_samples(file, sound);
  if (file) {
    fclose(file);
  }
  if (!fault) {
    return sound;
  }
  lf_print_warning("cannot read %s: %s", path, fault);
  free(sound->waveform);
  free(sound);
  return NULL;
}
