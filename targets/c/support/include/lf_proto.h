/* `serializer "proto"`, for the reactors that need it. */
#ifndef LF_PROTO_H
#define LF_PROTO_H

#include <protobuf-c/protobuf-c.h>
#include <stdlib.h>
#include <string.h>

#include "lf_print.h"

static inline void lf_free_message(void* message) {
  protobuf_c_message_free_unpacked((ProtobufCMessage*)message, NULL);
}

static inline void* lf_copy_message(void* original) {
  const ProtobufCMessage* message = (const ProtobufCMessage*)original;
  uint8_t* bytes = (uint8_t*)malloc(protobuf_c_message_get_packed_size(message) + 1);
  LF_TEST(bytes, "cannot copy a message");
  size_t size = protobuf_c_message_pack(message, bytes);
  void* copy = protobuf_c_message_unpack(message->descriptor, NULL, size, bytes);
  LF_TEST(copy, "cannot copy a message");
  free(bytes);
  return copy;
}

static inline const char* lf_encode_proto(const lfrt_slot* slot, uint32_t encoding,
                                          lfrt_writer* writer) {
  if (encoding != LFRT_PROTO) {
    return lf_encode(slot, encoding, writer);
  }
  const lf_type_info_t* info = lf_type_info(slot);
  ProtobufCMessage* message = (ProtobufCMessage*)lf_slot_value(slot);
  if (info->storage != LF_INLINE) {
    message = *(ProtobufCMessage**)lf_slot_value(slot);
  } else if (!message->descriptor) {
    /* A port starts out zeroed, and reactions may fill it in place. */
    message->descriptor = (const ProtobufCMessageDescriptor*)info->message;
  }
  if (!message || message->descriptor != info->message || !protobuf_c_message_check(message)) {
    return "the message is null, was not initialised, or lacks a required field";
  }
  protobuf_c_message_pack(message, lfrt_write(writer, protobuf_c_message_get_packed_size(message)));
  return NULL;
}

static inline const char* lf_decode_proto(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts,
                                          size_t count) {
  if (encoding != LFRT_PROTO) {
    return lf_decode(slot, encoding, parts, count);
  }
  const lf_type_info_t* info = lf_type_info(slot);
  const ProtobufCMessageDescriptor* type = (const ProtobufCMessageDescriptor*)info->message;
  void* message = protobuf_c_message_unpack(type, NULL, parts->size, parts->bytes);
  if (!message) {
    return "the bytes are not a protocol buffer of the port's type";
  }
  lfrt_token* token = lfrt_token_new(message, 1, lf_free_message);
  token->copy_constructor = lf_copy_message;
  token->element_size = type->sizeof_message;
  const void* value = info->storage == LF_INLINE ? message : (void*)&message;
  memcpy(lf_slot_value(slot), value, slot->lfrt_type->size);
  slot->length = 1;
  lf_hold_token(slot, token);
  return NULL;
}

#endif
