// The texts of several lists in the order of their bytes.
//
// A sample divides them into buckets, which threads then sort by themselves. Equal texts share one.
#pragma once

#include "text/term_table.hpp"

namespace brisk::text {

struct Listed {
  std::uint64_t prefix;  // the first eight bytes, as a number that sorts like them
  std::int32_t place;
  std::uint32_t list : 31;
  std::uint32_t is_repeat : 1;  // of the text before it
};

class SortedTexts {
 public:
  struct Bucket {
    std::span<Listed> items;
    Index distinct_texts = 0, distinct_bytes = 0;
  };

  // The lists must outlive it.
  SortedTexts(Job& job, std::span<const TextList* const> lists);

  Index size() const { return items_.size(); }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  std::string_view text_of(const Listed& item) const { return (*lists_[item.list])[item.place]; }

 private:
  Listed listed(Index list, Index place) const;
  bool is_before(const Listed& a, const Listed& b) const {
    return a.prefix != b.prefix ? a.prefix < b.prefix : text_of(a) < text_of(b);
  }
  std::vector<Listed> choose_splitters() const;
  void fill_buckets(Job& job, const std::vector<Listed>& splitters);
  void sort(Job& job, Bucket& bucket) const;

  std::span<const TextList* const> lists_;
  Buffer<Listed> items_;
  std::vector<Bucket> buckets_;
};

}  // namespace brisk::text
