/* Tensors to and from DLPack 1.x, with no copy. To use DLPack's own header, include that first. */
#ifndef LF_DLPACK_H
#define LF_DLPACK_H

#include "lf_api.h"

#ifndef DLPACK_MAJOR_VERSION
/* The part of DLPack's interface that this header needs. */
#define DLPACK_FLAG_BITMASK_READ_ONLY 1ul

typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2 } DLDataTypeCode;

typedef struct { uint32_t major, minor; } DLPackVersion;
typedef struct { DLDeviceType device_type; int32_t device_id; } DLDevice;
typedef struct { uint8_t code, bits; uint16_t lanes; } DLDataType;

typedef struct {
  void* data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;
  /* In elements. */
  int64_t* strides;
  uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

/* Returns a tensor that is part of the port's value, or is on loan, for a consumer to delete. Its
 * memory lasts until then. It is read-only, unless it is on loan or of a `mutable input`. */
#define lf_to_dlpack(port, tensor)                                                                 \
  lf_export_tensor((const lfrt_slot*)(port), (tensor).data, (tensor).shape, LF_RANK(tensor),       \
                   LF_DTYPE(*(tensor).data))

/* Takes `managed` over, and points `tensor` at its elements. Its deleter is called when the reaction
 * has ended and every port that was set to it has let it go. */
#define lf_from_dlpack(port, tensor, managed)                                                      \
  lf_import_tensor((const lfrt_slot*)(port), &(tensor), LF_RANK(tensor), LF_DTYPE(*(tensor).data), \
                   (managed))

/* ---- What those use ---- */

#ifdef __cplusplus
template <typename T> constexpr int lf_code_of = !std::is_integral_v<T> ? kDLFloat
                                                 : std::is_signed_v<T>  ? kDLInt
                                                                        : kDLUInt;
#define LF_TYPE_CODE(element) lf_code_of<std::decay_t<decltype(element)>>
#else
#define LF_TYPE_CODE(element)                                                                      \
  _Generic(&(element), int8_t*: kDLInt, int16_t*: kDLInt, int32_t*: kDLInt, int64_t*: kDLInt,      \
           uint8_t*: kDLUInt, uint16_t*: kDLUInt, uint32_t*: kDLUInt, uint64_t*: kDLUInt,          \
           default: kDLFloat)
#endif
#define LF_DTYPE(element) lf_dtype(LF_TYPE_CODE(element), sizeof(element))

static inline DLDataType lf_dtype(int code, size_t size) {
  DLDataType dtype = {(uint8_t)code, (uint8_t)(8 * size), 1};
  return dtype;
}

typedef struct {
  DLManagedTensorVersioned managed;
  int64_t shape[LF_MOST_DIMENSIONS], strides[LF_MOST_DIMENSIONS];
} lf_exported_t;

static inline void lf_delete_exported(DLManagedTensorVersioned* managed) {
  lf_release((lf_token_t*)managed->manager_ctx);
  free(managed);
}

static inline void lf_delete_imported(void* imported) {
  DLManagedTensorVersioned* managed = (DLManagedTensorVersioned*)imported;
  if (managed->deleter) {
    managed->deleter(managed);
  }
}

#ifdef LF_GPU_H
/* The stream may still be reading it. */
static inline void lf_delete_imported_from_device(void* imported) {
  cudaStreamSynchronize(lf_stream());
  lf_delete_imported(imported);
}
#endif

static inline DLManagedTensorVersioned* lf_export_tensor(const lfrt_slot* port, void* data,
                                                         const size_t* shape, size_t rank,
                                                         DLDataType dtype) {
  size_t size = lf_size_of_shape(shape, rank, dtype.bits / 8);
  lf_token_t* loan = lf_find_loan(data);
  lf_token_t* token = loan ? loan : port->token;
  if (!loan && size > 0 && !lf_has_tensor(port, data, size)) {
    lf_print_error_and_exit("lf_to_dlpack was given a tensor that is no part of `%s`",
                            lfrt_slot_name(port));
  }
  bool is_writable = loan ? loan->destructor == lfrt_block_release : port->lfrt_hint == LF_MUTABLE_COPY;
  DLDevice device = {kDLCPU, 0};
#ifdef LF_GPU_H
  if (loan && loan->destructor == lf_delete_imported_from_device) {
    lf_print_error_and_exit("lf_to_dlpack cannot give back device memory that `%s` has taken from "
                            "DLPack", lfrt_slot_name(port));
  }
  if (lf_cuda_owns(token, data)) {
    device = {kDLCUDA, (int32_t)lfgpu_ordinal()};
    is_writable |= loan != NULL;
  }
#endif
  lf_exported_t* exported = (lf_exported_t*)lf_allocate(1, sizeof *exported, NULL);
  for (size_t axis = rank, stride = 1; axis-- > 0; stride *= shape[axis]) {
    exported->shape[axis] = (int64_t)shape[axis];
    exported->strides[axis] = (int64_t)stride;
  }
  lfrt_token_retain(token);
  DLManagedTensorVersioned managed = {
      {1, 0}, token, lf_delete_exported, is_writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY,
      {size > 0 ? data : NULL, device, (int32_t)rank, dtype, exported->shape, exported->strides, 0}};
  exported->managed = managed;
  return &exported->managed;
}

/* Null, or why it cannot be a tensor of this rank and element. */
static inline const char* lf_misfit(const DLTensor* given, size_t rank, DLDataType dtype) {
  if (memcmp(&given->dtype, &dtype, sizeof dtype) != 0) {
    return "its elements are of another type";
  }
  if ((size_t)given->ndim != rank) {
    return "it has another number of dimensions";
  }
  bool is_empty = false, is_compact = true;
  uint64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= (uint64_t)given->shape[axis]) {
    if ((uint64_t)given->shape[axis] > UINT32_MAX) {
      return "a dimension is negative or too large";
    }
    is_empty |= given->shape[axis] == 0;
    is_compact &= !given->strides || given->shape[axis] == 1 || (uint64_t)given->strides[axis] == stride;
  }
  if (!is_empty && !is_compact) {
    return "its elements are not side by side in row-major order";
  }
  bool is_aligned = ((uintptr_t)given->data + given->byte_offset) % (dtype.bits / 8) == 0;
  return is_empty || is_aligned ? NULL : "its elements are not aligned";
}

static inline void lf_import_tensor(const lfrt_slot* port, void* tensor, size_t rank,
                                    DLDataType dtype, DLManagedTensorVersioned* managed) {
  const DLTensor* given = &managed->dl_tensor;
  /* In another major version, only the deleter is where this header has it. */
  const char* error = managed->version.major == 1 ? lf_misfit(given, rank, dtype)
                                                  : "its major version is not 1";
  void (*release)(void*) = lf_delete_imported;
  int32_t device = 0;
  memcpy(&device, &given->device.device_type, error ? 0 : sizeof device);
  bool is_reachable = device == kDLCPU || device == kDLCUDAHost;
#ifdef LF_GPU_H
  if (device == kDLCUDA && lf_type_info(port)->is_on_device) {
    is_reachable = given->device.device_id == lfgpu_ordinal();
    release = lf_delete_imported_from_device;
  }
#endif
  if (error || !is_reachable) {
    lf_delete_imported(managed);
    lf_print_error_and_exit("`%s` cannot take a tensor from DLPack: %s", lfrt_slot_name(port),
                            error ? error : "it is on another device");
  }
  void* data = (void*)((uintptr_t)given->data + given->byte_offset);
  memcpy(tensor, &data, sizeof data);
  for (size_t axis = 0; axis < rank; axis++) {
    lf_shape_of(tensor)[axis] = (size_t)given->shape[axis];
  }
  size_t size = lf_size_of_shape(lf_shape_of(tensor), rank, dtype.bits / 8);
  lf_add_loan(port, data, size, release, managed);
}

#endif
