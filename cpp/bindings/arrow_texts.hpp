// A column of text from any library that speaks Arrow's C stream interface, without a copy.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <string_view>

#include "bindings/common.hpp"

namespace brisk::bindings {

// The layout of these three is fixed by Arrow's specification.
struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (this->release) this->release(this);
  }
};

class ArrowTexts {
 public:
  explicit ArrowTexts(const py::object& column) : capsule_(column.attr("__arrow_c_stream__")()) {
    auto* stream =
        static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule_.ptr(), "arrow_array_stream"));
    if (!stream) throw py::error_already_set();
    Owned<ArrowSchema> schema;
    require(stream->release && stream->get_schema(stream, &schema) == 0, kUnreadable);
    const std::string_view format = schema.format;
    require(format == "u" || format == "U" || format == "vu", "expected a column of text");
    layout_ = format[0];
    do {
      require(stream->get_next(stream, &chunks_.emplace_back()) == 0, kUnreadable);
    } while (chunks_.back().release);
    chunks_.pop_back();
  }

  const std::deque<Owned<ArrowArray>>& chunks() const { return chunks_; }

  // A null is a view without an address.
  std::string_view at(const ArrowArray& chunk, Index row) const {
    const Index place = chunk.offset + row;
    const auto* valid = static_cast<const std::uint8_t*>(chunk.buffers[0]);
    if (chunk.null_count && valid && !(valid[place / 8] >> place % 8 & 1)) return {};
    if (layout_ == 'u') return between<std::int32_t>(chunk, place);
    if (layout_ == 'U') return between<std::int64_t>(chunk, place);
    // Sixteen bytes: the size, and then the text itself or where it is.
    const char* view = static_cast<const char*>(chunk.buffers[1]) + 16 * place;
    const auto size = static_cast<std::size_t>(item<std::int32_t>(view, 0));
    if (size <= 12) return {view + 4, size};
    const auto* bytes = static_cast<const char*>(chunk.buffers[2 + item<std::int32_t>(view, 2)]);
    return {bytes + item<std::int32_t>(view, 3), size};
  }

 private:
  static constexpr const char* kUnreadable = "an Arrow column could not be read";

  // Arrow recommends aligned buffers, but does not promise them.
  template <class T>
  static T item(const void* buffer, Index place) {
    T value;
    std::memcpy(&value, static_cast<const char*>(buffer) + place * sizeof(T), sizeof(T));
    return value;
  }

  template <class Offset>
  static std::string_view between(const ArrowArray& chunk, Index place) {
    const Offset start = item<Offset>(chunk.buffers[1], place);
    const Offset end = item<Offset>(chunk.buffers[1], place + 1);
    if (end <= start) return "";
    return {static_cast<const char*>(chunk.buffers[2]) + start,
            static_cast<std::size_t>(end - start)};
  }

  py::object capsule_;
  std::deque<Owned<ArrowArray>> chunks_;
  char layout_;
};

}  // namespace brisk::bindings
