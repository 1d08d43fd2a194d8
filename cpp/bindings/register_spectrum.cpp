#include <cmath>

#include "bindings/designs.hpp"
#include "linear/axes.hpp"
#include "linear/implicit_gram.hpp"
#include "linear/overlaps.hpp"
#include "linear/pairs.hpp"
#include "linear/sparse_panels.hpp"

namespace brisk::bindings {
namespace {

using linear::ImplicitGram;

ImplicitGram make_gram(const py::object& X) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  require(rows.is_sparse(), "expected a CSR matrix");
  std::optional<ImplicitGram> gram;
  run_job(1, [&](Job& job) { gram.emplace(job, rows.sparse()); });
  return std::move(*gram);
}

Array<double> multiply(ImplicitGram& gram, const Array<double>& vectors, int threads) {
  const Matrix<const double> given = matrix(vectors);
  require(given.cols == gram.side(), "the vectors do not match the columns");
  Array<double> result({given.rows, given.cols});
  const Matrix<double> out = mutable_matrix(result);
  run_job(threads, [&](Job& job) { gram.multiply(job, given, out); });
  return result;
}

py::tuple without_overlaps(const Array<double>& block, const Array<double>& basis, int threads) {
  const Matrix<const double> given = matrix(block), axes = matrix(basis);
  require(given.cols == axes.cols, "the vectors differ in length");
  Array<double> remainder({given.rows, given.cols}, given.data), overlaps({axes.rows, given.rows});
  const Matrix<double> rest = mutable_matrix(remainder), out = mutable_matrix(overlaps);
  run_job(threads, [&](Job& job) { linear::remove_overlaps(job, axes, rest, out); });
  return py::make_tuple(remainder, overlaps);
}

py::array shifted_gram_times(const py::object& X, const py::array& block, double shift,
                             int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  return real_matrix(block).visit([&]<class T>(Matrix<const T> given) -> py::array {
    require(rows.is_sparse() && given.rows == rows.cols, "the vectors do not match a CSR matrix");
    Array<T> result({given.rows, given.cols});
    const Matrix<T> out = mutable_matrix(result);
    run_job(threads, [&](Job& job) {
      linear::shifted_gram_times<T>(job, rows.sparse(), given, static_cast<T>(shift), out);
    });
    return result;
  });
}

py::array sparse_positions(const py::object& X, const Array<double>& directions, bool is_single,
                           int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  const Matrix<const double> given = matrix(directions);
  require(rows.is_sparse() && given.cols == rows.cols, "the vectors do not match a CSR matrix");
  const auto positions = [&]<class T>(T) -> py::array {
    Array<T> result({rows.rows, given.rows});
    const Matrix<T> out = mutable_matrix(result);
    run_job(threads, [&](Job& job) { linear::project_by_panels(job, rows.sparse(), given, out); });
    return result;
  };
  return is_single ? positions(float{}) : positions(double{});
}

Doubles row_gram(const Dense& design) {
  const Index rows = design.view.X.rows;
  return computed(design.threads, rows, rows,
                  [&](Job& job, auto out) { linear::row_gram(job, design.view, out); });
}

std::optional<Doubles> whole_gram(const py::array& X, const Doubles& scale, const Doubles& centres,
                                  int threads) {
  const RealMatrix rows = real_matrix(X);
  require(rows.rows > 0 && rows.cols > 0, "X is empty");
  const double *factors = items(scale, rows.cols), *origin = items(centres, rows.cols);
  bool is_whole = false;
  const Doubles products = computed(threads, rows.cols, rows.cols, [&](Job& job, auto out) {
    is_whole = linear::whole_gram(job, rows, factors, origin, out);
  });
  return is_whole ? std::optional(products) : std::nullopt;
}

py::array dense_positions(const py::array& X, const Doubles& centre, const Doubles& directions,
                          bool is_single, int threads) {
  const RealMatrix rows = real_matrix(X), given = real_matrix(directions);
  require(given.rows > 0 && given.cols > 0 && given.cols == rows.cols,
          "the directions do not match the columns");
  const double* origin = items(centre, rows.cols);
  const auto write = [&](Job& job, auto out) {
    linear::dense_positions(job, rows, origin, given, out);
  };
  if (is_single && !rows.is_double) return computed<float>(threads, rows.rows, given.rows, write);
  return computed(threads, rows.rows, given.rows, write);
}

Doubles times_transpose(const Doubles& block, const Doubles& X, int threads) {
  const Matrix<const double> given = matrix(block), rows = matrix(X);
  require(given.cols == rows.cols, "the vectors differ in length");
  return computed(threads, given.rows, rows.rows,
                  [&](Job& job, auto out) { linear::times_transpose(job, given, rows, out); });
}

Doubles times_gram(const Doubles& block, const Doubles& X, int threads) {
  const Matrix<const double> given = matrix(block), rows = matrix(X);
  require(given.cols == rows.cols, "the vectors differ in length");
  return computed(threads, given.rows, rows.cols,
                  [&](Job& job, auto out) { linear::times_gram(job, given, rows, out); });
}

Array<float> uniform_block(Index rows, Index cols, std::uint64_t seed, int threads) {
  return computed<float>(threads, rows, cols,
                         [&](Job& job, auto out) { linear::fill_uniformly(job, seed, out); });
}

Doubles with_positive_leaders(Doubles axes, int threads) {
  const Matrix<double> given = mutable_matrix(axes);
  run_job(threads, [&](Job& job) { linear::make_leaders_positive(job, given); });
  return axes;
}

linear::RadialSpace radial_space(double nu, RealMatrix X, const Doubles& centre,
                                 const Doubles& scale) {
  using enum simd::Radial;
  require(X.rows > 0 && X.cols > 0, "X is empty");
  require(nu == 0.5 || nu == 1.5 || nu == 2.5 || nu == INFINITY, "nu has no closed form");
  const simd::Radial kind = nu < 1 ? half : nu < 2 ? three_halves : nu < 3 ? five_halves : infinite;
  return {kind, items(centre, X.cols), items(scale, X.cols)};
}

py::tuple radial_within(double nu, const py::array& X, const Doubles& centre, const Doubles& scale,
                        bool per_square, int threads) {
  const RealMatrix rows = real_matrix(X);
  const linear::RadialSpace space = radial_space(nu, rows, centre, scale);
  Doubles values(rows.rows * (rows.rows - 1) / 2), slopes(values.size());
  double *first = values.mutable_data(), *second = slopes.mutable_data();
  run_job(threads,
          [&](Job& job) { linear::radial_within(job, space, rows, per_square, first, second); });
  return py::make_tuple(values, slopes);
}

Doubles radial_between(double nu, const py::array& X, const py::array& Y, const Doubles& centre,
                       const Doubles& scale, int threads) {
  const RealMatrix rows = real_matrix(X), others = real_matrix(Y);
  require(rows.cols == others.cols, "the rows differ in length");
  const linear::RadialSpace space = radial_space(nu, others, centre, scale);
  return computed(threads, rows.rows, others.rows, [&](Job& job, auto out) {
    linear::radial_between(job, space, rows, others, out);
  });
}

Doubles unfold_pairs(const Doubles& pairs, Index side) {
  require(side > 0 && side <= INT32_MAX, "the side is out of range");
  const double* given = items(pairs, side * (side - 1) / 2);
  return computed(1, side, side, [&](Job&, auto out) { linear::unfold_pairs(given, out); });
}

Doubles fold_pairs(const Doubles& square) {
  const Matrix<const double> given = matrix(square);
  require(given.rows == given.cols, "expected a square matrix");
  Doubles pairs(given.rows * (given.rows - 1) / 2);
  double* out = pairs.mutable_data();
  run_job(1, [&](Job&) { linear::fold_pairs(given, out); });
  return pairs;
}

}  // namespace

void register_spectrum(py::module_& module) {
  py::class_<ImplicitGram>(module, "ImplicitGram")
      .def(py::init(&make_gram))
      .def("multiply", &multiply);
  module.def("without_overlaps", &without_overlaps);
  module.def("shifted_gram_times", &shifted_gram_times);
  module.def("sparse_positions", &sparse_positions);
  module.def("times_transpose", &times_transpose);
  module.def("times_gram", &times_gram);
  module.def("uniform_block", &uniform_block);
  module.def("with_positive_leaders", &with_positive_leaders);
  module.def("whole_gram", &whole_gram);
  module.def("row_gram", &row_gram);
  module.def("dense_positions", &dense_positions);
  module.def("radial_within", &radial_within);
  module.def("radial_between", &radial_between);
  module.def("unfold_pairs", &unfold_pairs);
  module.def("fold_pairs", &fold_pairs);
}

}  // namespace brisk::bindings
