#include "text/sorted_texts.hpp"

namespace brisk::text {
namespace {

// A bucket stays in the cache. There is a count for each pair of a bucket and a stretch of a list,
// which bounds their numbers.
constexpr Index kTextsPerBucket = 4096, kMostBuckets = 1024, kMostStretches = 256;
// With so many, no bucket gets much more than twice its share.
constexpr Index kSampledPerBucket = 8;

}  // namespace

SortedTexts::SortedTexts(Job& job, std::span<const TextList* const> lists) : lists_(lists) {
  Index count = 0;
  for (const TextList* list : lists) count += list->size();
  require(count < INT32_MAX, "there are more than 2**31 distinct terms");
  items_ = Buffer<Listed>(count);
  fill_buckets(job, choose_splitters());
  job.for_each(std::ssize(buckets_), 200.0 * count, [&](Index i, int) { sort(job, buckets_[i]); });
}

Listed SortedTexts::listed(Index list, Index place) const {
  const std::string_view text = (*lists_[list])[place];
  const std::uint64_t bytes = __builtin_bswap64(load<std::uint64_t>(text.data()));
  return {text.size() >= 8 ? bytes : bytes & ~(~std::uint64_t{0} >> 8 * text.size()),
          static_cast<std::int32_t>(place), static_cast<std::uint32_t>(list), false};
}

std::vector<Listed> SortedTexts::choose_splitters() const {
  const Index n_buckets = std::min(size() / kTextsPerBucket, kMostBuckets);
  if (n_buckets < 2) return {};
  const Index step = size() / (n_buckets * kSampledPerBucket);
  std::vector<Listed> sample, splitters;
  for (Index list = 0, place = 0; list < std::ssize(lists_); place -= lists_[list++]->size()) {
    for (; place < lists_[list]->size(); place += step) sample.push_back(listed(list, place));
  }
  std::ranges::sort(sample, [this](const Listed& a, const Listed& b) { return is_before(a, b); });
  for (Index i = 1; i < n_buckets; ++i) splitters.push_back(sample[i * sample.size() / n_buckets]);
  return splitters;
}

void SortedTexts::fill_buckets(Job& job, const std::vector<Listed>& splitters) {
  struct Stretch {
    Index list, first;
    Buffer<std::uint16_t> buckets;  // of each text
    std::vector<Index> next;        // for each bucket a count, and later a place among the items
  };
  const Index n_buckets = std::ssize(splitters) + 1;
  const Index step = std::max(kTextsPerBucket, size() / kMostStretches);
  std::vector<Stretch> stretches;
  for (Index list = 0; list < std::ssize(lists_); ++list) {
    for (Index first = 0; first < lists_[list]->size(); first += step) {
      stretches.push_back({list, first, {}, {}});
    }
  }
  job.for_each(std::ssize(stretches), 80.0 * size(), [&](Index i, int) {
    Stretch& own = stretches[i];
    own.buckets = Buffer<std::uint16_t>(std::min(step, lists_[own.list]->size() - own.first));
    own.next.resize(n_buckets);
    Pacer pacer(job);
    for (Index k = 0; k < own.buckets.size(); ++k, pacer.step()) {
      const Listed item = listed(own.list, own.first + k);
      Index bucket = 0;
      for (Index left = n_buckets; left > 1; left -= left / 2) {
        bucket += !is_before(item, splitters[bucket + left / 2 - 1]) * (left / 2);
      }
      own.buckets[k] = static_cast<std::uint16_t>(bucket), ++own.next[bucket];
    }
  });
  for (Index bucket = 0, end = 0; bucket < n_buckets; ++bucket) {
    const Index begin = end;
    for (Stretch& stretch : stretches) {
      const Index count = std::exchange(stretch.next[bucket], end);
      end += count;
    }
    buckets_.push_back({{items_.data() + begin, items_.data() + end}});
  }
  job.for_each(std::ssize(stretches), 20.0 * size(), [&](Index i, int) {
    Stretch& own = stretches[i];
    for (Index k = 0; k < own.buckets.size(); ++k) {
      items_[own.next[own.buckets[k]]++] = listed(own.list, own.first + k);
    }
  });
}

void SortedTexts::sort(Job& job, Bucket& bucket) const {
  const auto leading = [](const Listed& item) { return item.prefix >> 20; };
  Buffer<Listed> scratch;
  Pacer pacer(job);
  sort_by(bucket.items, 44, leading, scratch, pacer);
  Index texts = 0, bytes = 0;
  Listed *first = bucket.items.data(), *const last = first + bucket.items.size();
  for (Listed* next = first; first != last; first = next) {
    while (next != last && leading(*next) == leading(*first)) ++next;
    std::sort(first, next, [&](const Listed& a, const Listed& b) { return is_before(a, b); });
    for (Listed* item = first; item != next; ++item, pacer.step()) {
      item->is_repeat = item != first && !is_before(item[-1], *item);
      if (!item->is_repeat) ++texts, bytes += std::ssize(text_of(*item));
    }
  }
  bucket.distinct_texts = texts, bucket.distinct_bytes = bytes;
}

}  // namespace brisk::text
