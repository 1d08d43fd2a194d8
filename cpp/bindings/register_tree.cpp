#include <utility>

#include "bindings/rows.hpp"
#include "tree/forest.hpp"
#include "tree/node_arrays.hpp"
#include "tree/predictor.hpp"
#include "tree/pruning.hpp"
#include "tree/row_hashes.hpp"

namespace brisk::bindings {
namespace {

using namespace tree;

template <class T, class Item, class Field>
Array<T> gather(const std::vector<Item>& items, Field Item::* field) {
  Array<T> array(std::ssize(items));
  std::ranges::transform(items, array.mutable_data(), field);
  return array;
}

// The fields of Python's Tree, which share the arrays' memory and keep it alive.
py::dict tree_fields(std::unique_ptr<NodeArrays> given) {
  const py::capsule owner(given.get(), [](void* held) { delete static_cast<NodeArrays*>(held); });
  const NodeArrays& tree = *given.release();
  const auto by_node = [&](const auto& items) { return py::array(tree.size, items.data(), owner); };
  const auto whole = [&](const auto& items) {
    return py::array(static_cast<py::ssize_t>(items.size()), items.data(), owner);
  };
  py::object value = whole(tree.values);
  // The fields of Python's LeafShares, but for the number of classes.
  if (!tree.share_starts.empty())
    value = py::make_tuple(whole(tree.share_starts), whole(tree.share_classes), value);
  return py::dict("children_left"_a = by_node(tree.left), "children_right"_a = by_node(tree.right),
                  "feature"_a = by_node(tree.feature), "threshold"_a = by_node(tree.threshold),
                  "missing_go_to_left"_a = by_node(tree.gaps_left),
                  "impurity"_a = by_node(tree.impurity), "n_node_samples"_a = by_node(tree.n_rows),
                  "weighted_n_node_samples"_a = by_node(tree.weight), "value"_a = value,
                  "category_starts"_a = whole(tree.category_starts),
                  "categories"_a = whole(tree.categories));
}

std::unique_ptr<RankedTable> rank_table(const py::object& X, const Array<bool>& is_categorical,
                                        int threads) {
  const HeldRows rows(X);
  const bool* flags = items(is_categorical, rows.cols);
  std::unique_ptr<RankedTable> table;
  run_job(threads, [&](Job& job) { table = std::make_unique<RankedTable>(job, rows, flags); });
  return table;
}

py::list grow_trees(const RankedTable& table, const py::array& y, Index width,
                    const std::optional<Array<double>>& weights, const py::object& rules,
                    const Array<std::uint64_t>& seeds, Index draws, bool balances_classes,
                    int threads, const py::object& progress) {
  const Index rows = table.n_rows();
  const auto impurity =
      choose<Impurity>(field<std::string>(rules, "criterion"),
                       {"entropy", "gini", "squared_error", "absolute_error", "poisson"});
  std::optional<Array<std::int32_t>> labels;
  std::optional<Array<double>> targets;
  is_of_classes(impurity) ? void(labels.emplace(y)) : void(targets.emplace(y));
  const Training training{rows,
                          impurity,
                          width,
                          items(labels, rows),
                          items(targets, rows * width),
                          items(weights, rows)};
  const Growth growth = growth_from(rules);
  std::vector<std::unique_ptr<NodeArrays>> trees(seeds.size());
  run_job(threads, progress, [&](Job& job) {
    grow_forest(job, table, training, growth, {draws, balances_classes && labels},
                {seeds.data(), trees.size()},
                [&](Index i, const Tree& tree) { trees[i] = std::make_unique<NodeArrays>(tree); });
  });
  py::list fields;
  for (auto& tree : trees) fields.append(tree_fields(std::move(tree)));
  return fields;
}

Array<std::uint64_t> row_hashes(const py::array& X, const Array<std::uint64_t>& factors,
                                int threads) {
  const RealMatrix rows = real_matrix(X);
  const std::uint64_t* by_column = items(factors, rows.cols);
  Array<std::uint64_t> hashes(rows.rows);
  std::uint64_t* out = hashes.mutable_data();
  run_job(threads, [&](Job& job) { hash_rows(job, rows, by_column, out); });
  return hashes;
}

py::tuple find_weakest_links(const Array<Index>& children_left, const Array<Index>& children_right,
                             const Array<double>& falls) {
  const Index* left = items(children_left, falls.size());
  const Index* right = items(children_right, falls.size());
  const std::span all_falls(falls.data(), falls.size());
  WeakestLinks links;
  run_job(1, [&](Job& job) { links = weakest_links(job, left, right, all_falls); });
  return py::make_tuple(to_array(links.alphas), gather<double>(links.path, &Pruning::alpha),
                        gather<double>(links.path, &Pruning::rise));
}

// A view of Python's Tree, whose leaves hold `width` values. Its arrays are added to `alive`.
TreeArrays tree_arrays(py::handle tree, Index width, std::vector<py::object>& alive) {
  const auto read_from = [&]<class T>(py::handle record, T, const char* name, Index count) {
    const py::object value = record.attr(name);
    const bool is_sound = Array<T>::check_(value) &&
                          (count < 0 || py::reinterpret_borrow<py::array>(value).size() == count);
    if (!is_sound) {
      throw std::invalid_argument(std::string("a fitted tree is damaged: ") + name +
                                  " has the wrong type or length");
    }
    alive.push_back(value);
    const auto array = py::reinterpret_borrow<Array<T>>(value);
    return std::span<const T>(array.data(), array.size());
  };
  const auto read = [&](auto type, const char* name, Index count) {
    return read_from(tree, type, name, count);
  };
  const auto left = read(Index{}, "children_left", -1);
  const auto starts = read(Index{}, "category_starts", -1);
  const Index size = std::ssize(left);
  require(width >= 1 && width < 1 << 30, "a fitted tree is damaged: it has no values");
  TreeArrays view{size,
                  left.data(),
                  read(Index{}, "children_right", size).data(),
                  read(Index{}, "feature", size).data(),
                  read(0.0, "threshold", size).data(),
                  read(std::uint8_t{}, "missing_go_to_left", size).data(),
                  nullptr,
                  std::ssize(starts) == size + 1 ? starts.data() : nullptr,
                  read(std::int32_t{}, "categories", -1),
                  nullptr,
                  {}};
  const py::object values = tree.attr("_values");
  if (py::isinstance<py::array>(values)) {
    view.values = read(0.0, "_values", size * width).data();
    return view;
  }
  view.share_starts = read_from(values, Index{}, "starts", size + 1).data();
  view.share_classes = read_from(values, std::int32_t{}, "classes", -1);
  view.values = read_from(values, 0.0, "shares", std::ssize(view.share_classes)).data();
  return view;
}

// Centres and directions, with a row for each plane.
using PlaneArrays = std::optional<std::pair<Array<double>, Array<double>>>;

Planes planes_from(const PlaneArrays& arrays, Index n_columns) {
  Planes planes(n_columns);
  if (!arrays) return planes;
  const Matrix<const double> centers = matrix(arrays->first), directions = matrix(arrays->second);
  require(n_columns >= 1 && centers.cols == n_columns && directions.cols == n_columns &&
              centers.rows == directions.rows,
          "a fitted tree is damaged: its planes do not match its columns");
  for (Index p = 0; p < centers.rows; ++p) planes.add({centers.row(p), directions.row(p)});
  return planes;
}

std::unique_ptr<Predictor> make_predictor(const py::sequence& trees, Index n_features, Index width,
                                          Index groups, const PlaneArrays& plane_arrays) {
  Planes planes = planes_from(plane_arrays, n_features);
  std::vector<py::object> alive;
  std::vector<TreeArrays> views;
  for (const py::handle tree : trees) views.push_back(tree_arrays(tree, width, alive));
  std::unique_ptr<Predictor> predictor;
  run_job(1, [&](Job& job) {
    predictor = std::make_unique<Predictor>(job, views, std::move(planes), width, groups);
  });
  return predictor;
}

ChosenRows rows_of(const Rows& X, const std::optional<Array<Index>>& chosen) {
  return chosen ? ChosenRows{X, chosen->data(), chosen->size()} : ChosenRows{X, nullptr, X.rows};
}

void register_predictor(py::module_& module) {
  py::class_<Predictor>(module, "TreePredictor")
      .def(py::init(&make_predictor), "trees"_a, "n_features"_a, "width"_a, "groups"_a,
           "planes"_a = py::none())
      .def(
          "sum",
          [](const Predictor& self, const py::object& X, int threads,
             const std::optional<Array<Index>>& chosen, const std::optional<Array<double>>& start) {
            const HeldRows held(X);
            const ChosenRows rows = rows_of(held, chosen);
            const Index width = self.n_outputs();
            const double* first = items(start, width);
            Array<double> sums({rows.count, width});
            double* out = sums.mutable_data();
            run_job(threads, [&](Job& job) {
              for (Index i = 0; first && i < rows.count; ++i)
                std::copy_n(first, width, out + i * width);
              if (!first) std::fill_n(out, rows.count * width, 0);
              self.add_values(job, rows, out);
            });
            return sums;
          },
          "X"_a, "threads"_a, "rows"_a = py::none(), "start"_a = py::none())
      .def("leaves", [](const Predictor& self, const py::object& X, int threads) {
        const HeldRows held(X);
        const ChosenRows rows = rows_of(held, std::nullopt);
        Array<Index> leaves({rows.count, self.n_trees()});
        Index* out = leaves.mutable_data();
        run_job(threads, [&](Job& job) { self.find_leaves(job, rows, out); });
        return leaves;
      });
}

}  // namespace

Growth growth_from(const py::object& rules) {
  return {field<Index>(rules, "max_depth"),
          field<Index>(rules, "min_samples_split"),
          field<Index>(rules, "min_samples_leaf"),
          field<double>(rules, "min_weight_fraction_leaf"),
          field<Index>(rules, "max_leaf_nodes"),
          field<double>(rules, "min_impurity_decrease"),
          field<Index>(rules, "max_features"),
          field<bool>(rules, "is_random"),
          py::getattr(rules, "doubts_categories", py::bool_(false)).cast<bool>(),
          py::getattr(rules, "trends", py::tuple()).cast<std::vector<Trend>>(),
          py::getattr(rules, "max_features_by_dismissed", py::tuple()).cast<std::vector<Index>>()};
}

py::list all_fields(std::vector<Tree> trees) {
  py::list fields;
  for (Tree& tree : trees)
    fields.append(tree_fields(std::make_unique<NodeArrays>(std::exchange(tree, {}))));
  return fields;
}

void register_tree(py::module_& module) {
  module.attr("MOST_DENSE_CLASSES") = kMostDenseClasses;
  py::class_<RankedTable>(module, "RankedTable").def(py::init(&rank_table));
  module.def("grow_trees", &grow_trees);
  module.def("row_hashes", &row_hashes);
  module.def("weakest_links", &find_weakest_links);
  py::class_<Bootstrap>(module, "Bootstrap")
      .def(py::init([](Index rows, const std::optional<Array<double>>& weights, Index draws) {
        return Bootstrap(rows, items(weights, rows), draws);
      }))
      .def("counts", [](const Bootstrap& self, std::uint64_t seed) {
        std::vector<std::uint32_t> counts;
        run_job(1, [&](Job& job) { counts = self.counts(job, seed); });
        return to_array(counts);
      });
  register_predictor(module);
}

}  // namespace brisk::bindings
