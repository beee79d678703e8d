// The messages of `@device` ports. One in any encoding but LFRT_DEVICE is staged: it is what a host
// port of the same type would have.
#include <utility>
#include <vector>

#include "lf_cuda_values.h"

using namespace lf_cuda;

namespace {

const char NO_PROTO[] = "a `@device` port cannot use `serializer \"proto\"`";
const char MISFIT[] = "the size of the message does not fit its type";

// A buffer's bytes, in a block that a message can take with no copy.
struct Downloaded {
  void* bytes;
  lfrt_block* block;

  Downloaded(void* buffer, size_t size) : block(lfrt_block_new(LF_FEDERATE, size + !size, &bytes)) {
    if (!block) lf_print_error_and_exit("cannot make a message of %zu bytes; the limit is 1 GiB", size);
    lfgpu_download(buffer, bytes, size);
  }
  Downloaded(Downloaded&& other) : bytes(other.bytes), block(std::exchange(other.block, nullptr)) {}
  ~Downloaded() { lfrt_block_release(block); }
};

// ---- Arrays ----

const char* encode_array(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  const lf_type_info_t* info = lf_type_info(slot);
  lfgpu_array array = {buffer_of(slot), slot->length * info->element_size};
  if (!array.buffer) return "its value is not from lf_device_array";
  bool has_padding = info->mask && (!info->mask->is_known || info->mask->size > 0);
  if (encoding == LFRT_DEVICE && !has_padding) return lfgpu_send(&array, 1, writer), nullptr;

  Downloaded host(array.buffer, array.size);
  if (encoding == LFRT_PORTABLE) {
    const lf_any_list_t list = {host.bytes, slot->length};
    return lf_encode_value(info->layout, info->fixed_length ? host.bytes : &list, writer), nullptr;
  }
  if (auto error = lf_clear_padding(info, static_cast<uint8_t*>(host.bytes), array.size)) return error;
  if (encoding == LFRT_NATIVE) {
    return lfrt_write_items(writer, host.bytes, array.size, host.block), nullptr;
  }
  array.buffer = lfgpu_upload(host.bytes, array.size);
  lfgpu_send(&array, 1, writer);
  lfgpu_release(array.buffer);
  return nullptr;
}

const char* decode_array(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  const lf_type_info_t* info = lf_type_info(slot);
  lfgpu_array array;
  if (encoding == LFRT_DEVICE) {
    lfgpu_receive(parts->bytes, parts->size, &array, 1);
  } else if (encoding == LFRT_PORTABLE && info->fixed_length) {
    lfrt_token* host;
    if (const char* error = lf_decode_value(info->layout, parts, count, &host)) return error;
    array = {lfgpu_upload(host->value, info->layout->size), info->layout->size};
    lf_hold_token(slot, host);
  } else {
    if (const char* error = lf_decode(slot, encoding, parts, count)) return error;
    array.size = slot->length * info->element_size;
    array.buffer = lfgpu_upload(pointer_in(lf_slot_value(slot)), array.size);
  }
  store_array(slot, array.buffer, array.size / info->element_size);
  bool has_its_length = !info->fixed_length || slot->length == info->fixed_length;
  return array.size % info->element_size == 0 && has_its_length ? nullptr : MISFIT;
}

// ---- Tensors, and structs with tensors ----

std::vector<lfgpu_array> arrays_in(const lf_layout_t* layout, void* value) {
  std::vector<lfgpu_array> arrays;
  for_each_tensor(layout, value, [&](void* data, size_t size) { arrays.push_back({data, size}); });
  return arrays;
}

void encode_tensors(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  const lf_type_info_t* info = lf_type_info(slot);
  char* value = static_cast<char*>(lf_slot_value(slot));
  if (encoding == LFRT_DEVICE) {
    const auto arrays = arrays_in(info->layout, value);
    lfgpu_send(arrays.data(), arrays.size(), writer);
    return lf_encode_value(info->layout, value, writer);
  }
  std::vector<char> on_host(value, value + info->element_size);
  std::vector<Downloaded> elements;
  for_each_tensor(info->layout, on_host.data(), [&](void*& data, size_t size) {
    data = elements.emplace_back(data, size).bytes;
  });
  lf_encode_value(info->host_layout, on_host.data(), writer);
}

const char* decode_tensors(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  const lf_type_info_t* info = lf_type_info(slot);
  std::vector<lfgpu_array> arrays;
  lfrt_token* host;
  const char* error;
  if (encoding == LFRT_DEVICE) {
    arrays = arrays_in(info->layout, lf_slot_value(slot));
    size_t start = lfgpu_receive(parts->bytes, parts->size, arrays.data(), arrays.size());
    const lfrt_part host_part = {parts->bytes + start, parts->size - start, nullptr};
    error = lf_decode_value(info->layout, &host_part, 1, &host);
  } else if (!(error = lf_decode_value(info->host_layout, parts, count, &host))) {
    arrays = arrays_in(info->layout, host->value);
    for (lfgpu_array& array : arrays) array.buffer = lfgpu_upload(array.buffer, array.size);
  }
  lfrt_token_retain(host);
  if (!error) {
    const lfgpu_array* next = arrays.data();
    for_each_tensor(info->layout, host->value, [&](void*& data, size_t size) {
      if (size != next->size) error = MISFIT;
      data = next++->buffer;
    });
  }
  if (!error) lf_store_copy(slot, host->value);
  lfrt_token_release(host);
  for (const lfgpu_array& array : arrays) lfgpu_release(array.buffer);
  return error;
}

}  // namespace

const char* lf_cuda_encode(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  if (encoding == LFRT_PROTO) return NO_PROTO;
  if (has_tensors(slot)) return encode_tensors(slot, encoding, writer), nullptr;
  return encode_array(slot, encoding, writer);
}

const char* lf_cuda_decode(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  if (encoding == LFRT_PROTO) return NO_PROTO;
  return (has_tensors(slot) ? decode_tensors : decode_array)(slot, encoding, parts, count);
}
