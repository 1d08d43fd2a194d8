// Counting documents' n-grams in columns that are already fixed.
#pragma once

#include "text/columns.hpp"
#include "text/cutter.hpp"
#include "text/output.hpp"

namespace brisk::text {

// The rows are sorted. An entry whose signs cancel stays, as a zero.
class Counts {
 public:
  Counts(Job& job, const Library& library, const Columns& columns);

  Index entries() const { return starts_.back(); }
  void write(Job& job, const Output& output) const;

 private:
  struct Entry {
    std::int32_t column, count;
  };
  struct Counter;

  std::vector<Arena> arenas_;
  std::vector<std::span<Entry>> blocks_;
  std::vector<Index> bounds_, starts_;
};

}  // namespace brisk::text
