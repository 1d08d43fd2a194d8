// The first step for large nodes. One pass counts eight columns into buckets, from which follows a
// ceiling on the score of each. Only columns whose ceiling reaches the best score need a search.
#pragma once

#include "tree/lanes/node.hpp"

namespace brisk::tree {

class Screen {
 public:
  struct Ceiling {
    double score;
    Lane lane;
  };

  // False if the cells of so many classes would outgrow the cache.
  static bool takes(const LaneNode& node);

  // Highest first. Valid until the next call.
  std::span<const Ceiling> ceilings(Job& job, const LaneNode& node, std::span<const Lane> lanes);

 private:
  // Two classes' cells, or half of a pair's.
  using Word = std::int64_t;

  void prepare(const LaneNode& node);
  simd::LaneBuckets choose_buckets(const LaneNode& node, std::span<const Lane> batch) const;
  void count(const LaneNode& node, std::span<const Lane> batch, const simd::LaneBuckets& buckets,
             Index begin, Index end, Buffer<Word>& cells) const;
  void bound(const LaneNode& node, const simd::LaneBuckets& buckets, Word* cells,
             Ceiling* out) const;

  // Classes are counted in masses shifted right to fit 30 bits. Rounding them down can only lower
  // the impurity of a side, so the ceilings stay true.
  int shift_ = 0;
  std::vector<std::int32_t> totals_;
  std::int32_t mass_ = 0;

  std::vector<Buffer<Word>> cells_;
  std::vector<Ceiling> ceilings_;
};

}  // namespace brisk::tree
