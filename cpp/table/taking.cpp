#include "table/taking.hpp"

#include <cstring>

namespace brisk::table {
namespace {

// Shuffled rows each miss the cache, so several are fetched at once.
constexpr Index kRowsAhead = 12;

}  // namespace

void take_rows(Job& job, Matrix<const char> from, std::span<const Index> chosen, char* out) {
  const Index width = from.cols;
  const double cycles = 20 + width / 3.0;
  const auto copy = [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      const char* coming = from.row(chosen[std::min(i + kRowsAhead, end - 1)]);
      __builtin_prefetch(coming);
      __builtin_prefetch(coming + std::min<Index>(width - 1, tuning::kCacheLineBytes));
      std::memcpy(out + i * width, from.row(chosen[i]), width);
    }
  };
  job.for_ranges(std::ssize(chosen), items_per_task(cycles), cycles, copy);
}

}  // namespace brisk::table
