/* An FMU of FMI 3 with what our own have not. A tank fills at its inflow, and is emptied the moment
 * that it is full: it returns early then, and asks for an event. `doubled` follows `pair` at once. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { INFLOW = 1, LEVEL, CAPACITY, PAIR, DOUBLED };

typedef struct {
  double inflow, level, capacity, pair[2];
  void* environment;
  void (*log)(void*, int, const char*, const char*);
} Tank;

Tank* fmi3InstantiateCoSimulation(const char* name, const char* token, const char* resources, bool is_visible,
                                  bool is_logging, bool uses_events, bool may_return_early, const uint32_t* wanted,
                                  size_t count, void* environment, void (*log)(void*, int, const char*, const char*)) {
  Tank* self = uses_events && may_return_early ? malloc(sizeof *self) : NULL;
  if (self) {
    *self = (Tank){.inflow = 1, .capacity = 2.5, .environment = environment, .log = log};
  }
  return self;
}

int fmi3SetFloat64(Tank* self, const uint32_t* references, size_t count, const double* values) {
  if (*references == PAIR) {
    self->pair[0] = values[0], self->pair[1] = values[1];
  } else {
    *(*references == INFLOW ? &self->inflow : *references == LEVEL ? &self->level : &self->capacity) = *values;
  }
  return 0;
}

int fmi3GetFloat64(Tank* self, const uint32_t* references, size_t count, double* values) {
  if (*references == DOUBLED) {
    values[0] = 2 * self->pair[0], values[1] = 2 * self->pair[1];
  } else {
    *values = self->level;
  }
  return 0;
}

int fmi3DoStep(Tank* self, double time, double size, bool never_goes_back, bool* has_event, bool* has_ended,
               bool* is_early, double* reached) {
  if (self->inflow < 0) {
    self->log(self->environment, 3, "logStatusError", "water does not flow uphill");
    return 3;
  }
  double left = (self->capacity - self->level) / self->inflow;
  *has_event = left <= size, *is_early = left < size, *has_ended = false;
  *reached = time + (*has_event ? left : size);
  self->level = *has_event ? self->capacity : self->level + self->inflow * size;
  return 0;
}

int fmi3UpdateDiscreteStates(Tank* self, bool* goes_on, bool* ends, bool* nominals, bool* states, bool* has_next) {
  if (self->level >= self->capacity) {
    self->log(self->environment, 0, "logEvents", "emptied, 100%d");
    self->level = 0;
  }
  *goes_on = *ends = *has_next = false;
  return 0;
}

void fmi3FreeInstance(Tank* self) { free(self); }
int fmi3EnterInitializationMode(void) { return 0; }
int fmi3ExitInitializationMode(void) { return 0; }
int fmi3EnterEventMode(void) { return 0; }
int fmi3EnterStepMode(void) { return 0; }
int fmi3Terminate(void) { return 0; }
