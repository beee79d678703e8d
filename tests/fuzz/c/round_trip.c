/* Decodes a message into a slot and encodes it again, with stand-ins for what the codec calls. */
#include "lf_internal.h"

/* ---- Types, laid out as the emitter does it ---- */

typedef struct {
  bool ok;
  int64_t age;
  char* names[2];
  lf_list_t points;
} scan_t;

#define NUMBER(type) {LF_NUMBER, sizeof(type), 0, NULL, NULL}
#define ARRAY(item, type, count) {LF_ARRAY, sizeof(type[count]), count, &item, NULL}
#define LIST(item) {LF_LIST, sizeof(lf_list_t), 0, &item, NULL}

static const lf_layout_t BOOL = {LF_BOOL, sizeof(bool), 0, NULL, NULL};
static const lf_layout_t STRING = {LF_STRING, sizeof(char*), 0, NULL, NULL};
static const lf_layout_t I16 = NUMBER(int16_t), I32 = NUMBER(int32_t), TIME = NUMBER(int64_t);
static const lf_layout_t F32 = NUMBER(float), F64 = NUMBER(double);
static const lf_layout_t FLAGS = ARRAY(BOOL, bool, 3), NAMES = ARRAY(STRING, char*, 2);
static const lf_layout_t POINT = ARRAY(F32, float, 3), POINTS = LIST(POINT);
static const lf_layout_t SAMPLES = LIST(F64), STRINGS = LIST(STRING);
static const lf_layout_t ROW = LIST(I16), ROWS = LIST(ROW);
static const lf_field_t SCAN_FIELDS[] = {{offsetof(scan_t, ok), &BOOL},
                                         {offsetof(scan_t, age), &TIME},
                                         {offsetof(scan_t, names), &NAMES},
                                         {offsetof(scan_t, points), &POINTS}};
static const lf_layout_t SCAN = {LF_STRUCT, sizeof(scan_t), 4, NULL, SCAN_FIELDS};
static const lf_layout_t SCANS = LIST(SCAN);

static const lf_layout_t* layout_named(const char* name) {
  static const struct {
    const char* name;
    const lf_layout_t* layout;
  } all[] = {{"i32", &I32},       {"bool", &BOOL},       {"time", &TIME},
             {"string", &STRING}, {"bool[3]", &FLAGS},   {"string[2]", &NAMES},
             {"f64[]", &SAMPLES}, {"f32[3][]", &POINTS}, {"string[]", &STRINGS},
             {"i16[][]", &ROWS},  {"Scan", &SCAN},       {"Scan[]", &SCANS}};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    if (strcmp(all[i].name, name) == 0) {
      return all[i].layout;
    }
  }
  abort();
}

static lf_type_info_t info_of(const lf_layout_t* layout) {
  lf_type_info_t info = {.storage = LF_INLINE, .element_size = layout->size, .layout = layout};
  if (layout->kind == LF_STRING || layout->kind == LF_LIST) {
    info.storage = LF_OWNED;
    info.element_size = layout->item ? layout->item->size : 1;
  } else if (layout->kind == LF_ARRAY) {
    info.fixed_length = layout->count;
  }
  return info;
}

/* ---- Stand-ins ---- */

struct lfrt_writer {
  uint8_t* bytes;
  size_t size;
};

static _Thread_local size_t allocated;

void* lf_malloc(size_t size) {
  allocated += size;
  return malloc(size);
}

uint8_t* lfrt_write(lfrt_writer* writer, size_t size) {
  writer->size += size;
  writer->bytes = realloc(writer->bytes, writer->size);
  return writer->bytes + writer->size - size;
}

lf_token_t* lf_token_of(void* value, size_t length, size_t element_size) {
  lf_token_t* token = malloc(sizeof *token);
  *token = (lf_token_t){.value = value, .length = length, .element_size = element_size};
  return token;
}

void lf_hold_token(lfrt_slot* slot, lf_token_t* token) {
  if (slot->token) {
    free(slot->token->value);
    free(slot->token);
  }
  slot->token = token;
}

void lf_print_error_and_exit(const char* format, ...) {
  (void)format;
  abort();
}

/* ---- What Rust calls ---- */

typedef struct {
  size_t allocated;
  bool is_accepted;
  bool encodes_back;
} outcome_t;

outcome_t round_trip(const char* name, bool is_native, const uint8_t* message, size_t size) {
  uint32_t encoding = is_native ? LFRT_NATIVE : LFRT_PORTABLE;
  lf_type_info_t info = info_of(layout_named(name));
  size_t inline_size = info.storage == LF_INLINE ? info.layout->size : sizeof(void*);
  lfrt_type type = {.size = inline_size, .align = _Alignof(lfrt_slot), .data = &info};
  /* Each has a block of its exact size, so that the sanitizer sees one byte too many. */
  lfrt_slot* slot = calloc(1, sizeof *slot + inline_size);
  uint8_t* bytes = memcpy(malloc(size), message, size);
  slot->lfrt_type = &type;

  allocated = 0;
  bool is_accepted = !lf_decode(slot, encoding, &(lfrt_part){bytes, size, NULL}, 1);
  outcome_t outcome = {allocated, is_accepted, false};
  /* A value outlasts its message. */
  free(bytes);

  lfrt_writer writer = {NULL, 0};
  if (is_accepted && !lf_encode(slot, encoding, &writer) && writer.size == size) {
    outcome.encodes_back = size == 0 || memcmp(writer.bytes, message, size) == 0;
  }
  free(writer.bytes);
  lf_hold_token(slot, NULL);
  free(slot);
  return outcome;
}
