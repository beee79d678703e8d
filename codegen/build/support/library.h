/* What the functions of a reactor's library share. LF_OUTPUTS is defined before this. */
#include "carrier.h"

/* Memory that a value which was read points to. */
typedef struct lf_piece {
  struct lf_piece* next;
  max_align_t bytes[];
} lf_piece;

typedef struct {
  lfrt_stepped* reactor;
  /* Null, or an error that the runtime does not know of. */
  const char* error;
  lf_message message;
  lf_piece* pieces[LF_OUTPUTS + 1];
} lf_instance;

typedef struct {
  const uint8_t* next;
  lf_piece** pieces;
  bool is_short;
} lf_reader;

static inline void lf_take(lf_reader* from, void* place, size_t size) {
  memcpy(place, from->next, size);
  from->next += size;
}

static inline size_t lf_take_count(lf_reader* from) {
  uint64_t count;
  lf_take(from, &count, sizeof count);
  return count;
}

/* Zeroed, with a byte to spare. Null if there is no memory. */
static inline void* lf_allocate(lf_reader* from, size_t count, size_t size) {
  lf_piece* piece = calloc(1, sizeof(lf_piece) + count * size + 1);
  if (!piece) {
    from->is_short = true;
    return NULL;
  }
  piece->next = *from->pieces;
  *from->pieces = piece;
  return piece->bytes;
}

static inline void lf_free_pieces(lf_piece** pieces) {
  for (lf_piece* next; *pieces; *pieces = next) {
    next = (*pieces)->next;
    free(*pieces);
  }
}

static inline bool lf_refuse(lf_instance* self, const char* error) {
  if (self) {
    self->error = error;
  }
  return false;
}

/* Whether a call can go on to the runtime. */
static inline bool lf_begin(lf_instance* self) {
  return self && self->reactor && !lf_refuse(self, NULL);
}

static inline lf_instance* lf_create(const char* const* parameters) {
  lf_instance* self = calloc(1, sizeof(lf_instance));
  if (self && (self->reactor = lf_open())) {
    while (parameters && *parameters) {
      lf_api->assign(self->reactor, *parameters++);
    }
    lf_api->start(self->reactor);
  }
  return self;
}

static inline const char* lf_error(const lf_instance* self) {
  if (!self || !self->reactor) {
    return self ? lf_load_error : "there is no memory";
  }
  return self->error ? self->error : lf_api->error(self->reactor);
}

static inline bool lf_send(lf_instance* self, size_t input) {
  return self->message.is_short ? lf_refuse(self, "the value is too large")
                                : lf_api->set(self->reactor, input, self->message.bytes, self->message.size);
}

static inline const uint8_t* lf_read(const lf_instance* self, size_t output, size_t* size, bool* is_new) {
  *size = 0;
  *is_new = false;
  return self && self->reactor ? lf_api->get(self->reactor, output, size, is_new) : NULL;
}

static inline bool lf_is_new(const lf_instance* self, size_t output) {
  size_t size;
  bool is_new;
  return lf_read(self, output, &size, &is_new) && is_new;
}

static inline bool lf_open_reader(lf_instance* self, size_t output, lf_reader* from) {
  size_t size;
  bool is_new;
  *from = (lf_reader){lf_read(self, output, &size, &is_new), NULL, false};
  if (from->next) {
    lf_free_pieces(from->pieces = &self->pieces[output]);
  }
  return from->next;
}

static inline void lf_destroy(lf_instance* self) {
  if (self && self->reactor) {
    lf_api->close(self->reactor);
    for (size_t output = 0; output != LF_OUTPUTS; output++) {
      lf_free_pieces(&self->pieces[output]);
    }
    free(self->message.bytes);
  }
  free(self);
}
