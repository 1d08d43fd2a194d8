#include "distance/sparse/compact_rows.hpp"

namespace brisk::distance {

CompactRows::CompactRows(const SparseMatrix& rows) : columns_(rows.entries()), view_(rows) {
  const Index count = rows.entries();
  if (rows.cols <= 16 * count) {
    places_.assign(rows.cols, -1);
    for (Index at = 0; at < count; ++at) places_[rows.columns[at]] = 0;
    for (Index column = 0; column < rows.cols; ++column) {
      if (places_[column] < 0) continue;
      places_[column] = static_cast<std::int32_t>(used_.size());
      used_.push_back(static_cast<std::int32_t>(column));
    }
  } else {
    used_.assign(rows.columns, rows.columns + count);
    std::ranges::sort(used_);
    used_.erase(std::unique(used_.begin(), used_.end()), used_.end());
  }
  for (Index at = 0; at < count; ++at) columns_[at] = place_of(rows.columns[at]);
  view_.columns = columns_.data();
  view_.cols = std::ssize(used_);
}

std::int32_t CompactRows::place_of(std::int32_t column) const {
  if (!places_.empty()) return places_[column];
  const auto found = std::ranges::lower_bound(used_, column);
  const bool is_used = found != used_.end() && *found == column;
  return is_used ? static_cast<std::int32_t>(found - used_.begin()) : -1;
}

}  // namespace brisk::distance
