/* Enough of NVIDIA's driver for programs that launch no kernel. It has two devices, whose memory is
 * the host's. Work is done at once, and IPC is refused. */
#include <stdlib.h>
#include <string.h>

enum { NOT_SUPPORTED = 801 };

#define SUCCEEDS(name) int name(void) { return 0; }
#define MAKES(name) int name(void** handle) { return *handle = handle, 0; }
#define COPIES(name) int name(void* to, void* from, size_t size) { return memcpy(to, from, size), 0; }

SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventQuery)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamSynchronize)
MAKES(cuDevicePrimaryCtxRetain)
MAKES(cuCtxGetCurrent)
MAKES(cuStreamCreate)
MAKES(cuEventCreate)
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)

int cuEventElapsedTime(float* milliseconds) { return *milliseconds = 0, 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int* value) { return *value = 0, 0; }
int cuDeviceGetUuid(char* uuid, int device) { return memset(uuid, device, 16), 0; }
int cuMemAlloc_v2(void** memory, size_t size) { return *memory = malloc(size), 0; }
int cuMemHostAlloc(void** memory, size_t size) { return cuMemAlloc_v2(memory, size); }
int cuIpcGetMemHandle(void) { return NOT_SUPPORTED; }
int cuGetErrorString(int error, const char** text) {
  return *text = error == NOT_SUPPORTED ? "operation not supported" : "unknown error", 0;
}
