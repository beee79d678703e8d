// ---- The interface ----

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
extern "C" {

enum { HMM_ANY_DEVICE, HMM_GPU, HMM_CPU };

struct HmmSettings {
  // In the order of their declarations, as natural logarithms.
  const double* const* tables;
  const size_t* table_sizes;
  // The length of each one's first axis.
  const size_t* table_rows;
  // The precomputed predecessors of all cases, as codes of states.
  const void* lists;
  // Viterbi's windows. With a size of 0, there are none.
  size_t batch_size, batch_overlap;
  int device;
};

struct HmmSignal {
  // Integers of `code_bytes` each.
  const void* observations;
  size_t length, code_bytes, is_signed;
};

// Those that return text give null, or else what is wrong. One thread at a time may use a model.
const char* HMM(create)(const HmmSettings* settings, void** model);
void HMM(destroy)(void* model);
// How many codes `lists` must have.
size_t HMM(list_size)();
int HMM(device)(const void* model);
const char* HMM(forward)(void* model, const HmmSignal* signals, size_t count, double* results);
// The paths are integers of `code_bytes` each.
const char* HMM(viterbi)(void* model, const HmmSignal* signals, size_t count, size_t parallel,
                         void* const* paths, size_t code_bytes);
// Takes the next observation of one long signal, and gives each state's probability and the
// likeliest state. If the signal has become impossible, these are zeros and -1, and a new signal
// starts.
const char* HMM(filter)(void* model, int64_t observation, double* belief, int64_t* state);
// All that `filter` remembers, as `*count` numbers, which are none before a signal.
const double* HMM(get_memory)(const void* model, size_t* count);
const char* HMM(set_memory)(void* model, const double* numbers, size_t count);
}
#pragma GCC visibility pop
