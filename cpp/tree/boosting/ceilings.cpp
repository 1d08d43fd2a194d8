#include "tree/boosting/ceilings.hpp"

#include "simd/dispatch.hpp"

namespace brisk::tree::boosting {
namespace {

// (a + b)^2 is at most (1 + e) (a^2 + b^2 / e), which saves the kernel two steps.
constexpr double kExcess = 1.0 / 128;

// Gathers columns until they fill the kernel's lanes.
class Lanes {
 public:
  Lanes(const SplitRules& rules, double price, double* ceilings)
      : price_(price), ceilings_(ceilings) {
    const Sums& total = rules.total;
    const double hessian_unit = Index{1} << (32 - rules.scales.count_bits);
    const double gradient = total.gradient * 0x1p-32, l2 = rules.l2 / hessian_unit;
    const double mean = gradient / (rules.both() / hessian_unit);
    // Each cell that has rows loses less than one by being cut off.
    const double lost = std::min(total.count, kMostBins) + 1;
    const double error = lost * (1 + std::abs(mean)) + 0x1p-20 * std::abs(gradient);
    const double least_l2 = std::min(l2, 1e15);
    node_ = {static_cast<std::uint32_t>(rules.scales.count_mask()),
             static_cast<std::uint32_t>(rules.least_rows),
             static_cast<std::uint32_t>(total.count - rules.least_rows),
             static_cast<std::int32_t>(-mean * l2),
             static_cast<float>(mean),
             static_cast<float>(least_l2),
             static_cast<float>((total.hessian / hessian_unit + least_l2) * (1 - 0x1p-20) - lost),
             static_cast<float>(std::min(error * error / kExcess, 1e37))};
    factor_ = (1 + kExcess) * (1 + 1e-4) * rules.both() * 0x1p64 / (hessian_unit * hessian_unit);
  }

  // Lengths may only rise, so that a lane that is read past its end stays within the stripe.
  void add(Index slot, const Cell* start, const Cell* cells, Index length) {
    slots_[count_] = slot, starts_[count_] = start, cells_[count_] = cells, length_ = length;
    if (++count_ == simd::kCutLanes) flush();
  }

  void flush() {
    if (count_ == 0) return;
    for (int i = count_; i < simd::kCutLanes; ++i) starts_[i] = starts_[0], cells_[i] = cells_[0];
    float scores[simd::kCutLanes];
    simd::kernels().bins.bound_cuts(starts_, cells_, length_, node_, scores);
    for (int i = 0; i < count_; ++i) {
      if (scores[i] == 0) continue;
      double& ceiling = ceilings_[slots_[i]];
      ceiling = std::max({ceiling, 0.0, scores[i] * factor_ - price_});
    }
    count_ = 0;
  }

 private:
  simd::CoarseNode node_;
  double factor_, price_;
  double* ceilings_;
  const void *starts_[simd::kCutLanes], *cells_[simd::kCutLanes];
  Index slots_[simd::kCutLanes];
  Index length_ = 0;
  int count_ = 0;
};

// Two sides gain no more than a leaf for every category would, without a penalty.
double ceiling_of_categories(std::span<const Cell> cells, const SplitRules& rules, double price) {
  double apart = 0;
  for (const Cell cell : cells) {
    const Sums own = rules.scales.unpack(cell);
    if (own.count > rules.total.count - rules.least_rows) return -1;
    apart += 1.0 * own.gradient * own.gradient / std::max<Index>(own.hessian, 1);
  }
  const double together = -rules.free_step(rules.total) * rules.total.gradient;
  return std::max(0.0, apart * (1 + 1e-12) - together + rules.price() - price);
}

}  // namespace

void find_ceilings(std::span<const Slot> slots, const char* is_drawn, const Cell* cells,
                   const SplitRules& rules, bool is_constrained, double* ceilings) {
  static constexpr Cell kNothing = {};
  const double price = is_constrained ? 0 : rules.price();
  Lanes lanes(rules, price, ceilings);
  for (Index at = 0; at < std::ssize(slots); ++at) {
    ceilings[at] = -1;
    if (!is_drawn[at]) continue;
    const Slot& slot = slots[at];
    const Cell *own = cells + slot.first_cell, *gaps = own + slot.n_bins - 1;
    if (slot.is_categorical) {
      ceilings[at] = ceiling_of_categories({own, gaps + 1}, rules, price);
    } else if (rules.scales.unpack(own[slot.common_bin]).count + rules.least_rows <=
               rules.total.count) {
      lanes.add(at, &kNothing, own, gaps - own);
      if ((*gaps)[1] != 0) lanes.add(at, gaps, own, gaps - own);
    }
  }
  lanes.flush();
}

}  // namespace brisk::tree::boosting
