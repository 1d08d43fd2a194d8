#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace brisk::tree {

// For an exponent from -1022 to 1023. Calls of ldexp and ilogb would be much of a small node's
// work.
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// Of a positive, finite number.
inline int exponent_of(double x) {
  const auto biased = static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 52);
  return biased > 0 ? biased - 1023 : std::ilogb(x);
}

// A power of two in two factors, since it may itself be beyond float64.
struct Power {
  double first = 1, second = 1;

  static Power of(int exponent) {
    return {power_of_two(exponent / 2), power_of_two(exponent - exponent / 2)};
  }
  double times(double x) const { return x * first * second; }
  double undo(double x) const { return x * inverse(first) * inverse(second); }

 private:
  static double inverse(double factor) {
    return std::bit_cast<double>((std::uint64_t{2046} << 52) -
                                 std::bit_cast<std::uint64_t>(factor));
  }
};

}  // namespace brisk::tree
