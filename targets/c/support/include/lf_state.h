/* How generated code saves a reactor's state variables, and restores them. */
#ifndef LF_STATE_H
#define LF_STATE_H

#include "lf_layouts.h"

LF_BEGIN_C

/* What is left of the bytes that are being restored. */
typedef struct {
  const uint8_t* bytes;
  size_t size;
  bool is_damaged;
} lf_saved_t;

/* These two are for a variable that points to nothing. */
void lf_save_bytes(lfrt_writer* writer, const void* variable, size_t size);
void lf_restore_bytes(lf_saved_t* saved, void* variable, size_t size);

/* These two include all that it points to. Items are restored where the variable has them, if it has
 * as many. Other items, and text that differs, go to new memory from malloc. Nothing is freed, since
 * nothing tells who owns it. */
void lf_save_value(lfrt_writer* writer, const lf_layout_t* layout, const void* variable);
void lf_restore_value(lf_saved_t* saved, const lf_layout_t* layout, void* variable);

/* After the last variable: null, or why the bytes were not what had been saved. */
const char* lf_saved_fault(const lf_saved_t* saved);

LF_END_C

#endif
