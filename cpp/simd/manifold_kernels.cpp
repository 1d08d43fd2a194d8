#include "simd/manifold_tree_kernels.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

MapSums all_pairs(const MapAxes& map, const float* weights, Index point, bool wants_strain,
                  float* scratch, float* pull, float* push) {
  const Index n_axes = map.n_axes, stride = map.stride, freedom = n_axes > 2 ? n_axes - 1 : 1;
  const Floats per_freedom = broadcast(1.0f / freedom), one = broadcast(1.0f);
  const auto own = static_cast<std::int32_t>(point),
             count = static_cast<std::int32_t>(map.n_points);
  const float* const values = map.values;
  const bool is_steep = map.is_steep;
  Floats similarity = {}, strain = {};
  for (std::int32_t j = 0; j < stride; j += kWidth) {
    Floats squared = {};
    for (const float* axis = values; axis < values + n_axes * stride; axis += stride) {
      const Floats gap = axis[point] - load(axis + j);
      squared = multiply_add(gap, gap, squared);
    }
    const Floats remote = multiply_add(squared, per_freedom, one), p = load(weights + j);
    const Ints other = lane_numbers() + j;
    const Floats t = Floats(Ints(1 / remote) & (other != own) & (other < count));
    Floats w = freedom % 2 ? t : t * square_root(t);
    for (Index power = 3; power <= freedom; power += 2) w *= t;
    similarity += w;
    if (wants_strain) strain = multiply_add(p, logarithm<float>(remote), strain);
    const Floats factor = is_steep ? w : t;
    store(scratch + j, p * factor);
    store(scratch + stride + j, w * factor);
  }
  for (Index a = 0; a < n_axes; ++a) {
    const float* axis = values + a * stride;
    Floats pulls = {}, pushes = {};
    for (Index j = 0; j < stride; j += kWidth) {
      const Floats gap = axis[point] - load(axis + j);
      pulls = multiply_add(load(scratch + j), gap, pulls);
      pushes = multiply_add(load(scratch + stride + j), gap, pushes);
    }
    pull[a] = halving_sum(pulls);
    push[a] = halving_sum(pushes);
  }
  return {halving_sum(similarity), halving_sum(strain)};
}

// Jacobs's rule, with van der Maaten's numbers: a coordinate that keeps its course speeds up.
double step(const MapStep& given, Index begin, Index end) {
  const MapStep s = given;
  Floats squares = {};
  for (Index i = begin; i < end; i += kWidth) {
    const Floats gradient = s.pull_factor * load(s.pull + i) - s.push_factor * load(s.push + i);
    const Floats velocity = load(s.velocity + i), gain = load(s.gains + i);
    // Their product would underflow on a map that has shrunk.
    const Ints keeps_course = ((velocity > 0) & (gradient < 0)) | ((velocity < 0) & (gradient > 0));
    const Floats next_gain = greater(keeps_course ? gain + 0.2f : gain * 0.8f, broadcast(0.01f));
    const Floats scaled = next_gain * gradient, move = s.momentum * velocity - s.rate * scaled;
    squares = multiply_add(scaled, scaled, squares);
    store(s.gains + i, next_gain);
    store(s.velocity + i, move);
    store(s.points + i, load(s.points + i) + move);
  }
  return halving_sum(squares);
}

Index list_within(const float* products, const float* bases, Index count, float limit,
                  std::int32_t* listed) {
  Index n_listed = 0;
  for (std::int32_t j = 0; j < count; j += kWidth) {
    unsigned bits = lane_bits(load(bases + j) - 2 * load(products + j) <= limit);
    if (count - j < kWidth) bits &= (1u << (count - j)) - 1;
    for (; bits != 0; bits &= bits - 1) listed[n_listed++] = j + __builtin_ctz(bits);
  }
  return n_listed;
}

}  // namespace

extern const ManifoldKernels manifold_table;
constinit const ManifoldKernels manifold_table = {
    .lanes = kWidth,
    .plane = {list_cells<2>, repel<2, false>, attract<2, false>},
    .space = {list_cells<3>, repel<3, false>, attract<3, false>},
    .steep_space = {list_cells<3>, repel<3, true>, attract<3, true>},
    .all_pairs = all_pairs,
    .step = step,
    .list_within = list_within,
};

}  // namespace brisk::simd::BRISK_LEVEL
