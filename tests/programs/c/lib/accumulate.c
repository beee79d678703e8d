#include "../include/Bodiless/Accumulator.h"

void accumulate(accumulator_self_t* self, accumulator_amount_t* amount, accumulator_total_t* total) {
  self->sum += GAIN * amount->value;
  lf_set(total, self->sum);
}
