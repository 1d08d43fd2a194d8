// Numbering texts, and finding their numbers again.
#pragma once

#include <string_view>

#include "text/tools.hpp"

namespace brisk::text {

// Texts are looked up a batch at a time, so that their misses of the cache overlap.
constexpr Index kBatch = 128;
using Texts = std::span<const std::string_view>;

// Texts end to end, padded.
class TextList {
 public:
  TextList() { bounds_.push(0); }

  // Throws unless the ends ascend within the bytes.
  TextList(std::span<const char> bytes, std::span<const Index> ends);

  void push(std::string_view padded) {
    copy_padded(padded.data(), std::ssize(padded), bytes_.room(std::ssize(padded) + kPadding));
    bounds_.push(bytes_.size += std::ssize(padded));
  }

  Index size() const { return bounds_.size - 1; }
  std::string_view operator[](Index i) const {
    const Index* bounds = bounds_.data() + i;
    return {bytes_.data() + bounds[0], static_cast<std::size_t>(bounds[1] - bounds[0])};
  }

 private:
  Pile<char> bytes_;
  Pile<Index> bounds_;
};

// It keeps its own copies. Every text that it is given must be padded.
class TermTable {
 public:
  static constexpr std::int32_t kAbsent = -1;

  explicit TermTable(Index expected = 0) { make_room(expected); }
  // A repeated text takes no new number.
  TermTable(const TextList& texts, Pacer& pacer);

  // Numbers up to kBatch texts, in the order in which they first appear.
  void add(Texts texts, std::int32_t* numbers);
  void find(Texts texts, std::int32_t* numbers) const;
  bool contains(std::string_view text) const;

  const TextList& texts() const { return texts_; }

 private:
  // All of a text of up to 11 bytes, with its size; of a longer one, a digest.
  struct Slot {
    std::uint64_t head;
    std::uint32_t tail;
    std::int32_t number;
  };

  static Slot key_of(std::string_view text);
  Index home_of(const Slot& key) const;
  Index place_of(const Slot& key, std::string_view text) const;
  void prepare(Texts texts, Slot* keys) const;
  void make_room(Index count);

  TextList texts_;
  Buffer<Slot> slots_;
  int shift_ = 0;
};

}  // namespace brisk::text
