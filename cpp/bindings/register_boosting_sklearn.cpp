#include <cstring>

#include "bindings/common.hpp"
#include "tree/boosting/sklearn/binning.hpp"
#include "tree/boosting/sklearn/derivatives.hpp"
#include "tree/boosting/sklearn/grower.hpp"
#include "tree/boosting/sklearn/walker.hpp"

namespace brisk::bindings {
namespace {

using namespace tree::boosting::sklearn;
using tree::boosting::Bin, tree::boosting::kMostBins, tree::boosting::RowIndex;

template <class T>
using ByColumn = py::array_t<T, py::array::f_style>;
using Values = py::array_t<double, 0>;

// A _BinMapper's arrays, kept alive.
struct HeldBinning {
  HeldBinning(const py::list& all_limits, const Array<std::uint8_t>& is_categorical, Index gap_bin,
              bool reads_quantities)
      : view{{}, gap_bin} {
    require(gap_bin > 0 && gap_bin < kMostBins && !all_limits.empty(), "the bins are out of range");
    const std::uint8_t* flags = items(is_categorical, all_limits.size());
    for (Index j = 0; j < is_categorical.size(); ++j) {
      Binning::Column& column = view.columns.emplace_back(Binning::Column{{}, flags[j] != 0});
      if (!column.is_categorical && !reads_quantities) continue;
      const Array<double>& own = limits.emplace_back(all_limits[j].cast<Array<double>>());
      column.limits = {own.data(), own.data() + own.size()};
    }
    is_sound = is_regular(view);
  }

  template <class Rows>
  Index count_rows(const Rows& rows) const {
    require(is_sound, "the bins are irregular");
    require(rows.ndim() == 2 && rows.shape(1) == std::ssize(view.columns),
            "wrong number of columns");
    return rows.shape(0);
  }

  std::vector<Array<double>> limits;
  Binning view;
  bool is_sound;
};

Strided<const double> strided(const Values& X) {
  require(X.strides(0) % 8 == 0 && X.strides(1) % 8 == 0, "the values are not aligned");
  return {X.data(), X.shape(0), X.shape(1), X.strides(0) / 8, X.strides(1) / 8};
}

ByColumn<Bin> bins_of(const HeldBinning& self, const Values& X, int threads) {
  ByColumn<Bin> bins({self.count_rows(X), Index{X.shape(1)}});
  Bin* out = bins.mutable_data();
  const Strided<const double> values = strided(X);
  run_job(threads, [&](Job& job) { assign_bins(job, values, self.view, out); });
  return bins;
}

// Reads TreePredictors, and keeps their arrays alive while the GIL is released.
class TreeReader {
 public:
  TreeReader(const py::dtype& record, bool are_binned)
      : record_(record), subsets_(are_binned ? "binned_left_cat_bitsets" : "raw_left_cat_bitsets") {
    require(record.itemsize() == sizeof(Record), "the records have another size");
  }

  // Without nodes if the arrays are not as scikit-learn makes them.
  TreeView read(const py::handle& predictor, double* scores) {
    const py::object nodes = predictor.attr(nodes_), subsets = predictor.attr(subsets_);
    if (!py::isinstance<py::array>(nodes) || !Array<std::uint32_t>::check_(subsets)) return {};
    const auto records = py::reinterpret_borrow<py::array>(nodes);
    const auto words = py::reinterpret_borrow<py::array>(subsets);
    if (const py::dtype type = records.dtype(); !type.is(record_)) {
      if (!type.equal(record_)) return {};
      record_ = type;  // An unpickled model's trees share one, and comparing is slow.
    }
    if (records.ndim() != 1 || !(records.flags() & py::array::c_style)) return {};
    if (words.ndim() != 2 || words.shape(1) * 4 != sizeof(Subset)) return {};
    held_.push_back(nodes), held_.push_back(subsets);
    return {{static_cast<const Record*>(records.data()), std::size_t(records.shape(0))},
            {static_cast<const Subset*>(words.data()), std::size_t(words.shape(0))},
            scores};
  }

 private:
  py::dtype record_;
  py::str nodes_ = "nodes", subsets_;
  std::vector<py::object> held_;
};

bool add_trees(const HeldBinning& self, const py::list& rounds, const py::dtype& record,
               const std::optional<Values>& X, const std::optional<ByColumn<Bin>>& bins,
               ByColumn<double>& scores, int threads) {
  require(X || bins, "there are no rows");
  const Index count = X ? self.count_rows(*X) : self.count_rows(*bins);
  require(!bins || self.count_rows(*bins) == count, "the bins do not match the values");
  require(scores.ndim() == 2 && scores.shape(0) == count, "the scores do not match the rows");
  TreeReader reader(record, !X);
  std::vector<TreeView> trees;
  double* const lines = scores.mutable_data();
  for (const py::handle round : rounds) {
    Index k = 0;
    for (const py::handle predictor : round) {
      if (k == scores.shape(1)) return false;
      trees.push_back(reader.read(predictor, lines + k++ * count));
    }
  }
  const WalkedRows rows{count, self.view, X ? strided(*X) : Strided<const double>{},
                        bins ? bins->data() : nullptr};
  bool are_sound = false;
  run_job(threads, [&](Job& job) { are_sound = add_leaf_values(job, trees, rows); });
  return are_sound;
}

struct Growers {
  std::optional<TrainingRows> rows;
  Settings settings;
  std::vector<std::optional<Grower>> by_worker;
  py::dtype record;
  py::tuple held;
};

std::unique_ptr<Growers> make_growers(const py::object& binning, const ByColumn<Bin>& bins,
                                      const py::dtype& record, int threads, bool has_unit_hessians,
                                      Index max_leaf_nodes, Index max_depth, Index min_samples_leaf,
                                      double l2, double rate, bool lists_rows,
                                      std::vector<std::int8_t> trends,
                                      const py::object& choose_columns) {
  const auto& held = binning.cast<const HeldBinning&>();
  const Index n_rows = held.count_rows(bins);
  require(n_rows > 0 && n_rows <= UINT32_MAX && min_samples_leaf > 0 && threads > 0 &&
              trends.size() == held.view.columns.size() && record.itemsize() == sizeof(Record),
          "a setting of the trees is out of range");
  auto made = std::make_unique<Growers>();
  made->settings = {max_leaf_nodes, max_depth,  min_samples_leaf,  l2,
                    rate,           lists_rows, std::move(trends), {}};
  made->by_worker.resize(threads);
  made->record = record, made->held = py::make_tuple(binning, bins, choose_columns);
  if (!choose_columns.is_none()) {
    made->settings.choose_columns = [choose = py::handle(choose_columns)](const auto& above) {
      std::vector<Index> columns;
      with_gil([&] { columns = choose(above).template cast<std::vector<Index>>(); });
      return columns;
    };
  }
  const Bin* by_column = bins.data();
  run_job(threads, [&](Job& job) {
    made->rows.emplace(job, by_column, n_rows, held.view, has_unit_hessians, min_samples_leaf);
  });
  return made;
}

template <class T>
py::array copied(const std::vector<T>& from, const py::dtype& type, std::vector<Index> shape) {
  py::array array(type, std::move(shape));
  if (!from.empty()) std::memcpy(array.mutable_data(), from.data(), from.size() * sizeof(T));
  return array;
}

py::list grow_round(Growers& self, const ByColumn<float>& gradients,
                    const ByColumn<float>& hessians) {
  const TrainingRows& rows = *self.rows;
  const Index n_rows = rows.n_rows(), n_trees = gradients.size() / n_rows;
  const bool are_ones = rows.has_unit_hessians();
  require(gradients.size() == n_trees * n_rows && (are_ones || hessians.size() == gradients.size()),
          "the derivatives do not match the rows");
  const float *slopes = gradients.data(), *curvatures = hessians.data();
  std::vector<GrownTree> trees(n_trees);
  run_job(self.by_worker.size(), [&](Job& job) {
    const auto grow = [&](Index k, int worker) {
      std::optional<Grower>& grower = self.by_worker[worker];
      if (!grower) grower.emplace(rows, self.settings);
      trees[k] =
          grower->grow(job, slopes + k * n_rows, are_ones ? nullptr : curvatures + k * n_rows);
    };
    // Whole trees keep threads busier than the steps of one tree do, if there are enough of them.
    const bool is_small = n_rows * rows.n_cols() < 200'000;
    const bool are_enough = is_small || 3 * n_trees >= 2 * round_up(n_trees, job.threads());
    if (n_trees > 1 && are_enough && !self.settings.choose_columns) {
      job.for_each(n_trees, n_trees * rows.cycles(3 * n_rows, 5), grow);
    } else {
      for (Index k = 0; k < n_trees; ++k) grow(k, 0);
    }
  });
  py::list result;
  const py::dtype word = py::dtype::of<std::uint32_t>();
  for (const GrownTree& tree : trees) {
    const std::vector<Index> shape{std::ssize(tree.raw_subsets), sizeof(Subset) / 4};
    result.append(py::make_tuple(copied(tree.nodes, self.record, {std::ssize(tree.nodes)}),
                                 copied(tree.binned_subsets, word, shape),
                                 copied(tree.raw_subsets, word, shape)));
  }
  return result;
}

Array<RowIndex> rows_by_leaf(const Growers& self) {
  require(self.by_worker[0].has_value(), "no tree has grown");
  const auto rows = self.by_worker[0]->rows_by_leaf();
  return Array<RowIndex>(rows.size(), rows.data());
}

void write_derivatives(const Array<double>& y, const std::optional<Array<double>>& weights,
                       const ByColumn<double>& scores, ByColumn<float>& gradients,
                       ByColumn<float>& hessians, int threads) {
  require(
      scores.ndim() == 2 && gradients.size() == scores.size() && hessians.size() == scores.size(),
      "the derivatives do not match the scores");
  const Index n_rows = scores.shape(0), n_scores = scores.shape(1);
  const tree::boosting::Objective objective{
      n_scores == 1 ? loss::Loss::sigmoid_entropy : loss::Loss::softmax_entropy,
      0.5,
      n_rows,
      n_scores,
      items(y, n_rows),
      items(weights, n_rows)};
  const double* lines = scores.data();
  float *slopes = gradients.mutable_data(), *curvatures = hessians.mutable_data();
  run_job(threads,
          [&](Job& job) { entropy_derivatives(job, objective, lines, slopes, curvatures); });
}

}  // namespace

void register_boosting_sklearn(py::module_& module) {
  py::class_<HeldBinning>(module, "SklearnBinning")
      .def(py::init<const py::list&, const Array<std::uint8_t>&, Index, bool>())
      .def_readonly("is_regular", &HeldBinning::is_sound)
      .def("bins_of", &bins_of)
      .def("add_trees", &add_trees, "rounds"_a, "record"_a, "X"_a, "bins"_a, "scores"_a.noconvert(),
           "threads"_a);
  py::class_<Growers>(module, "SklearnGrowers")
      .def(py::init(&make_growers), "binning"_a, "bins"_a, "record"_a, "threads"_a, py::kw_only(),
           "has_unit_hessians"_a, "max_leaf_nodes"_a, "max_depth"_a, "min_samples_leaf"_a, "l2"_a,
           "rate"_a, "lists_rows"_a, "trends"_a, "choose_columns"_a)
      .def("grow_round", &grow_round)
      .def("rows_by_leaf", &rows_by_leaf);
  module.def("write_entropy_derivatives", &write_derivatives, "y"_a, "weights"_a, "scores"_a,
             "gradients"_a.noconvert(), "hessians"_a.noconvert(), "threads"_a);
}

}  // namespace brisk::bindings
