/* The runtime's streams and device buffers, for the code that binds them to a language.
 *
 * A buffer is named by its device pointer. A function that fails ends the run, and says which
 * reactions' work may have caused it. */
#ifndef LF_GPU_H
#define LF_GPU_H

#include "lf_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A reactor's stream. It lives until lfgpu_finish. */
typedef struct lfgpu_reactor lfgpu_reactor;

/* A federate's first call opens its device, which it shares with the other federates of its process
 * that choose the same. A null `ordinal` accepts any device, and opens the first. `cuda_version` is
 * the caller's CUDART_VERSION, which the driver must be new enough for; 0 puts the CPU in the place
 * of the GPU. */
lfgpu_reactor* lfgpu_create(const lfrt_instance* instance, int32_t cuda_version,
                            const int64_t* ordinal);
/* The number of the federate's device. */
int64_t lfgpu_ordinal(void);
/* Waits for the federate's work, and ends its use of the device. Buffers stay good until released. */
void lfgpu_finish(void);
__attribute__((noreturn)) void lfgpu_fail(const char* message);
/* For an interpreter, whose frames a failure must not jump over as lfrt_fail does. It makes the
 * call, and a function that fails in that comes back here, with the federate failed. */
void lfgpu_try(void (*call)(void* data), void* data);

/* ---- In a reaction ----
 * These concern the reaction that the calling thread has begun. */

/* Pairs may nest, as a deadline handler may inside its reaction. */
void lfgpu_begin(const lfgpu_reactor* reactor, uint32_t reaction);
void lfgpu_end(void);
/* A `CUstream`. */
void* lfgpu_stream(void);
/* Orders the stream behind the work that fills the buffer, and keeps the buffer from being used
 * again before the reaction's own work is done. */
void lfgpu_read(void* buffer);
/* Also orders later readers behind the reaction's work. */
void lfgpu_write(void* buffer);
/* These two return a buffer to release, which the reaction may write. */
void* lfgpu_take(size_t size);
void* lfgpu_duplicate(void* buffer);
/* Orders the later work of another library's `CUstream` behind the stream's work so far. */
void lfgpu_order(void* other);
/* Returns a buffer to release, with a copy of another library's device memory. It waits for all the
 * device's work, since any stream may be filling that memory, and then for the copy. */
void* lfgpu_copy(const void* from, size_t size);

/* ---- On any thread ---- */

/* The destructor of a buffer's token. */
void lfgpu_release(void* buffer);
size_t lfgpu_size(void* buffer);
/* Waits for the work that fills the buffer, and copies its first bytes. */
void lfgpu_download(void* buffer, void* bytes, size_t size);
/* Waits for all of the process's work on the buffer's device, on the streams of other libraries too. */
void lfgpu_synchronize(void* buffer);

/* ---- On a federate's threads ---- */

/* Returns a buffer to release. It does not wait for the device. */
void* lfgpu_upload(const void* bytes, size_t size);
/* If `pointer` is the start of a buffer of the federate's device that is in use and has `size` bytes
 * or more, makes that the caller's to release too, and returns true. */
bool lfgpu_retain(const void* pointer, size_t size);

/* ---- Messages ----
 * One of LFRT_DEVICE has the value's arrays on the device, and then the host's part. It is decoded
 * once all its arrays are filled, and dropped whole if the sender is lost before that.
 *
 * | The port's type     | Arrays                         | The host's part                      |
 * | `T[]` or `T[n]`     | one                            | nothing                              |
 * | a tensor, a struct  | each tensor on the device, in  | the portable message, without the    |
 * |                     | the order of the wire format   | elements of those tensors            |
 *
 * Write the host's part with lfrt_write alone, so that the message has one part. */

/* The first `size` bytes of a buffer. One that is sent may be null if the size is 0. */
typedef struct lfgpu_array {
  void* buffer;
  size_t size;
} lfgpu_array;

/* Starts a message. */
void lfgpu_send(const lfgpu_array* arrays, size_t count, lfrt_writer* writer);
/* Gives `count` arrays, each with a buffer to release, and returns the offset of the host's part.
 * The caller checks that their sizes fit the shapes there. */
size_t lfgpu_receive(const uint8_t* message, size_t size, lfgpu_array* arrays, size_t count);

/* ---- Device memory on the CPU ---- */

/* Null if there is not enough. */
void* lfgpu_cpu_allocate(size_t size);
void lfgpu_cpu_free(void* memory);
/* How many bytes of its allocation lie at `pointer` and after it, or -1 for host memory. */
ptrdiff_t lfgpu_cpu_room(const void* pointer);
/* Touching device memory is a fault except between calls with true and false, which do not nest. */
void lfgpu_cpu_expose(bool exposed);
/* Lets any thread touch this allocation, until it is freed. */
void lfgpu_cpu_open(void* memory);
/* Grows whenever the runtime may have waited for a stream, or ordered one behind another. */
uint64_t lfgpu_cpu_waits(void);

#ifdef __cplusplus
}
#endif
#endif
