#include "svm/row_cache.hpp"

#include <numeric>
#include <utility>

#include "simd/dispatch.hpp"

namespace brisk::svm {
namespace {

// With room for fewer rows, they would be computed in blocks too thin to be fast.
constexpr Index kFewestRows = 64;
// The sums of this many columns stay in the first-level cache while the rows pass.
constexpr Index kColumnsAtOnce = 1024;
constexpr double kCyclesPerRead = 2;

}  // namespace

void RowCache::start(Ids ids, double bytes) {
  ids_ = ids;
  active_ids_.assign(ids.begin(), ids.end());
  column_of_.resize(ids.size());
  std::iota(column_of_.begin(), column_of_.end(), 0);
  slot_of_.assign(ids.size(), -1);
  owners_.clear(), last_uses_.clear();
  stride_ = round_up(std::ssize(ids), simd::kSlopePadding);
  room_ = static_cast<Index>(std::min(bytes / sizeof(double), 1.0 * stride_ * stride_));
  set_capacity();
}

void RowCache::set_capacity() {
  capacity_ = room_ / stride_ < kFewestRows ? 0 : room_ / stride_;
  if (capacity_ > 0 && values_.size() < room_) {
    values_ = {};
    values_.ensure(room_);
  }
}

void RowCache::narrow(Places active) {
  std::vector<Index> columns;
  std::vector<char> stays(ids_.size());
  active_ids_.clear();
  for (const Index place : active) {
    columns.push_back(std::exchange(column_of_[place], std::ssize(columns)));
    active_ids_.push_back(ids_[place]);
    stays[place] = true;
  }
  const Index old_stride =
      std::exchange(stride_, round_up(std::ssize(active), simd::kSlopePadding));
  Index kept = 0;
  for (Index slot = 0; slot < std::ssize(owners_); ++slot) {
    const Index owner = owners_[slot];
    slot_of_[owner] = stays[owner] ? kept : -1;
    if (!stays[owner]) continue;
    // No value moves to a later address, so none is overwritten before it is read.
    const double* from = values_.data() + slot * old_stride;
    double* to = row(kept);
    for (const Index column : columns) *to++ = from[column];
    owners_[kept] = owner, last_uses_[kept++] = last_uses_[slot];
    if (kept % 256 == 0) job_.checkpoint();
  }
  owners_.resize(kept), last_uses_.resize(kept);
  set_capacity();
}

void RowCache::fill_square(Places places, double* out, Index stride) {
  std::vector<Index> all(places.size()), columns(owners_.empty() ? 0 : places.size()), missing_ids;
  std::vector<double*> rows;
  missing_ids.reserve(places.size()), rows.reserve(places.size());
  for (Index i = 0; i < std::ssize(all); ++i) all[i] = ids_[places[i]];
  for (Index i = 0; i < std::ssize(columns); ++i) columns[i] = column_of_[places[i]];
  for (const Index place : places) {
    if (owners_.empty() || slot_of_[place] < 0) {
      missing_ids.push_back(ids_[place]), rows.push_back(out);
    } else {
      const double* from = row(slot_of_[place]);
      for (Index j = 0; j < std::ssize(columns); ++j) out[j] = from[columns[j]];
    }
    out += stride;
  }
  matrix_.fill(missing_ids, all, rows.data());
}

// There are no more sources than fit.
void RowCache::fetch(Places sources) {
  ++clock_;
  std::vector<Index> missing;
  for (const Index place : sources) {
    slot_of_[place] < 0 ? missing.push_back(place) : void(last_uses_[slot_of_[place]] = clock_);
  }
  const Index used = std::ssize(owners_), evicted = used + std::ssize(missing) - capacity_;
  std::vector<Index> oldest(evicted > 0 ? used : 0);
  if (evicted > 0) {
    std::iota(oldest.begin(), oldest.end(), 0);
    std::ranges::nth_element(oldest, oldest.begin() + evicted - 1, {},
                             [&](Index slot) { return last_uses_[slot]; });
  }
  std::vector<Index> ids;
  std::vector<double*> rows;
  for (Index i = 0; i < std::ssize(missing); ++i) {
    const Index slot = i < evicted ? oldest[i] : std::ssize(owners_);
    if (i < evicted) {
      slot_of_[owners_[slot]] = -1;
    } else {
      owners_.emplace_back(), last_uses_.emplace_back();
    }
    slot_of_[missing[i]] = slot, owners_[slot] = missing[i], last_uses_[slot] = clock_;
    ids.push_back(ids_[missing[i]]), rows.push_back(row(slot));
  }
  matrix_.fill(ids, active_ids_, rows.data());
}

void RowCache::add(Places sources, const double* weights, double* sums) {
  if (capacity_ == 0) {
    std::vector<Index> ids;
    for (const Index place : sources) ids.push_back(ids_[place]);
    return matrix_.add(ids, weights, active_ids_, sums);
  }
  for (Index begin = 0; begin < std::ssize(sources); begin += capacity_) {
    const Places some =
        sources.subspan(begin, std::min<Index>(capacity_, std::ssize(sources) - begin));
    fetch(some);
    std::vector<const double*> rows;
    for (const Index place : some) rows.push_back(row(slot_of_[place]));
    job_.for_ranges(std::ssize(active_ids_), kColumnsAtOnce, kCyclesPerRead * some.size(),
                    [&](Index first, Index end, int) {
                      simd::kernels().svm->add_rows(rows.data(), weights + begin, std::ssize(rows),
                                                    first, end - first, sums + first);
                    });
  }
}

}  // namespace brisk::svm
