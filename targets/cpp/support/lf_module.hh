// What generated code describes its classes to the runtime with. No exception reaches the runtime.
#pragma once

#include <cxxabi.h>

#include <cstdio>
#include <sstream>

#include "lf_ports.hh"
#include "lf_wire.hh"

namespace lf_support {

// ---- Exceptions ----

// Of the exception that is being handled. It lasts until the thread's next call.
[[gnu::cold, gnu::noinline]] inline const char* describe_exception() {
  // It has no destructor, which would keep a library from being unloaded.
  static thread_local char text[2048];
  // Only an exception of another language has no type.
  const std::type_info* type = abi::__cxa_current_exception_type();
  char* demangled = type ? abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr;
  const char* name = demangled ? demangled : "exception";
  try {
    throw;
  } catch (const reactor::ValidationError& error) {
    std::snprintf(text, sizeof text, "%s", error.what());
  } catch (const std::exception& error) {
    std::snprintf(text, sizeof text, "uncaught %s: %s", name, error.what());
  } catch (...) {
    std::snprintf(text, sizeof text, "uncaught %s", name);
  }
  std::free(demangled);
  return text;
}

// Gives null, or why the work failed.
template <class Work> const char* reason_of(Work&& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return describe_exception();
  }
}

// `lfrt_fail` jumps, so it is called only once the exception has been destroyed.
template <class Work> void or_fail(Work&& work) {
  if (const char* reason = reason_of(work)) {
    lfrt_fail(federate(), reason);
  }
}

// ---- Messages ----

// A 1 for each bit that is not padding, or nothing if no bit is. The build has left it in a file,
// unless the type holds a pointer.
inline std::optional<std::vector<std::uint8_t>> read_mask(const char* file, std::size_t size) {
  const std::string path = std::string(lfrt_directory(federate())) + "/" + (file ? file : "");
  std::FILE* stream = file ? std::fopen(path.c_str(), "rbe") : nullptr;
  if (!stream) {
    return std::nullopt;
  }
  std::vector<std::uint8_t> mask(size);
  mask.resize(std::fread(mask.data(), 1, size, stream));
  std::fclose(stream);
  return mask;
}

// The forms in which a member's values are asked for.
enum Encodings : unsigned { portable = 1 << LFRT_PORTABLE, native = 1 << LFRT_NATIVE, proto = 1 << LFRT_PROTO };

constexpr const char* not_plain = "its type is not portable, and is more than plain bytes";

template <class T, unsigned Used> void encode_slot(const lfrt_slot* slot, unsigned wanted, lfrt_writer* writer) {
  const T& value = **static_cast<const reactor::ImmutableValuePtr<T>*>(value_in<T>(slot));
  if constexpr ((Used & portable) != 0) {
    if (wanted == portable) {
      return encode(writer, value);
    }
  }
  if constexpr ((Used & proto) != 0) {
    if (wanted == proto) {
      reactor::validate(value.IsInitialized(), "the message lacks a required field");
      const std::string bytes = value.SerializeAsString();
      return write_bytes(writer, bytes.data(), bytes.size());
    }
  }
  if constexpr ((Used & native) != 0 && std::is_trivially_copyable_v<T>) {
    static const auto mask = read_mask(info_of(slot).mask_file, sizeof(T));
    if (wanted == native && mask) {
      std::uint8_t* bytes = lfrt_write(writer, sizeof(T));
      std::memcpy(bytes, std::addressof(value), sizeof(T));
      for (std::size_t i = 0; i < mask->size(); i++) {
        bytes[i] &= (*mask)[i];
      }
      return;
    }
  }
  refuse(not_plain);
}

template <class T, unsigned Used>
reactor::ImmutableValuePtr<T> decode_slot(const lfrt_slot* slot, unsigned wanted, Reader& reader) {
  if constexpr ((Used & portable) != 0) {
    if (wanted == portable) {
      auto value = reactor::make_mutable_value<T>();
      decode(reader, *value, info_of(slot).dimensions);
      return value;
    }
  }
  if constexpr ((Used & proto) != 0) {
    if (wanted == proto) {
      auto value = reactor::make_mutable_value<T>();
      if (!value->ParseFromString(reader.rest())) {
        refuse("the bytes are not a protocol buffer of the port's type");
      }
      return value;
    }
  }
  if constexpr ((Used & native) != 0 && std::is_trivially_copyable_v<T>) {
    if (wanted == native) {
      // The type need not have a default constructor.
      using Bytes = std::aligned_storage_t<sizeof(T), alignof(T)>;
      const auto bytes = std::make_unique<Bytes>();
      reader.read(bytes.get(), sizeof(T));
      return reactor::make_immutable_value<T>(std::move(*reinterpret_cast<T*>(bytes.get())));
    }
  }
  refuse(not_plain);
}

template <class T, unsigned Used> lfrt_type describe_member(const TypeInfo* info) {
  lfrt_type type = {};
  type.data = info;
  if constexpr (std::is_void_v<T>) {
    type.align = 1;
    type.encode = [](const lfrt_slot*, std::uint32_t, lfrt_writer*) -> const char* { return nullptr; };
    type.decode = [](lfrt_slot*, std::uint32_t, const lfrt_part* parts, std::size_t count) {
      return reason_of([&] { Reader(parts, count).expect_end(); });
    };
  } else {
    type.size = sizeof(reactor::ImmutableValuePtr<T>);
    type.align = alignof(reactor::ImmutableValuePtr<T>);
    if constexpr (Used != 0) {
      type.encode = [](const lfrt_slot* slot, std::uint32_t encoding, lfrt_writer* writer) {
        return reason_of([&] { encode_slot<T, Used>(slot, 1u << encoding, writer); });
      };
      type.decode = [](lfrt_slot* slot, std::uint32_t encoding, const lfrt_part* parts, std::size_t count) {
        return reason_of([&] {
          Reader reader(parts, count);
          auto value = decode_slot<T, Used>(slot, 1u << encoding, reader);
          reader.expect_end();
          store(slot, std::move(value));
        });
      };
      type.is_shareable = [](const lfrt_slot* slot) { return slot->token != nullptr; };
    }
  }
  return type;
}

// What the build reads the layout of. To it, any other type is a pointer, and so cannot be stored.
template <class T> using AsBytes = std::conditional_t<std::is_trivially_copyable_v<T>, T, void*>;

// ---- Creation ----

template <class T> void* memory_for() { return lfrt_allocate(federate(), sizeof(T), alignof(T)); }

// It lasts as long as the run, and is never destroyed.
template <class T, class... Arguments> T& make_for_run(Arguments&&... arguments) {
  return *new (memory_for<T>()) T{std::forward<Arguments>(arguments)...};
}

// Finds the slots of a reactor's members, or of those of one reactor in a child.
struct Finder {
  const lfrt_instance* instance;
  // Whether code may ask which channels are present.
  bool watches;
  std::size_t position = 0, bank_width = 1;
  // By member. The reactors of a bank share them.
  std::vector<std::pair<std::uint32_t, const lfrt_channels*>>* watched = nullptr;

  template <class Face> Face& single(std::uint32_t member) const {
    std::size_t count;
    return *reinterpret_cast<Face*>(lfrt_slots(instance, member, &count)[position]);
  }

  template <class Face> reactor::Multiport<Face>& multiport(std::uint32_t member) const {
    std::size_t count;
    auto* all = reinterpret_cast<Face* const*>(lfrt_slots(instance, member, &count));
    const std::size_t width = count / bank_width;
    return make_for_run<reactor::Multiport<Face>>(all, position * width, width, watch(member));
  }

  const lfrt_channels* watch(std::uint32_t member) const {
    if (!watches || !watched) {
      return watches ? lfrt_watch_channels(instance, member) : nullptr;
    }
    for (const auto& [known, channels] : *watched) {
      if (known == member) {
        return channels;
      }
    }
    return watched->emplace_back(member, lfrt_watch_channels(instance, member)).second;
  }

  // `Ports` starts with a finder, from which its other fields get their values.
  template <class Ports> Row<Ports>& bank(std::uint32_t child) const {
    std::remove_pointer_t<decltype(watched)> shared;
    const std::size_t width = lfrt_bank_width(instance, child);
    void* memory = lfrt_allocate(federate(), (width + 1) * sizeof(Ports*), alignof(Ports*));
    auto** all = static_cast<Ports**>(memory);
    for (std::size_t i = 0; i < width; i++) {
      all[i] = &make_for_run<Ports>(Finder{instance, watches, i, width, &shared});
    }
    return make_for_run<Row<Ports>>(all, width);
  }
};

template <class T> T portable_argument(const lfrt_argument* argument) {
  const lfrt_part whole = {argument->bytes, argument->size, nullptr};
  Reader reader(&whole, 1);
  return decoded<std::remove_const_t<T>>(reader);
}

template <class T, class = void> constexpr bool is_readable = false;
template <class T>
constexpr bool is_readable<T, std::void_t<decltype(std::declval<std::stringstream&>() >> std::declval<T&>())>> =
    std::is_default_constructible_v<T> && !std::is_pointer_v<T>;

template <class T> T parsed_argument(const lfrt_argument* argument) {
  const std::string flag = argument->flag;
  if constexpr (is_readable<T>) {
    T value = {};
    std::stringstream text(argument->text);
    text >> value;
    // An `operator>>` may take the whole `str()`, and so read nothing.
    const bool has_rest = !text.fail() && !text.eof() && text.tellg() > 0 && !(text >> std::ws).eof();
    if (text.fail() || has_rest) {
      refuse("`" + flag + "` cannot take the value `" + argument->text + "`");
    }
    return value;
  } else {
    refuse("`" + flag + "` cannot be set: its type is not portable, and has no `operator>>`");
  }
}

// Of a parameter that has no default, where a type that must be given one need not compile.
template <class T> T unset() {
  if constexpr (std::is_default_constructible_v<T>) {
    return T();
  } else {
    refuse("a parameter has no value");
  }
}

// A parameter is moved into its reactor, whichever way it got its value.
template <class T> T moved(std::remove_reference_t<T>& value) { return static_cast<T&&>(value); }

} // namespace lf_support
