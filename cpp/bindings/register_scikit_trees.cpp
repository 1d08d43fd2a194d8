#include "bindings/rows.hpp"
#include "tree/scikit/forest.hpp"
#include "tree/scikit/walker.hpp"

namespace brisk::bindings {
namespace {

using namespace tree::scikit;
using tree::Impurity;

// Calls take(i, bytes of nodes, values, depth). The tree gets its memory back, unless Python keeps
// the arrays, as a traceback does.
void lend(const py::object& take, Index i, Tree& tree) {
  auto* lent = new Tree(std::move(tree));
  const py::capsule owner(lent, [](void* owned) { delete static_cast<Tree*>(owned); });
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(lent->nodes.data());
  take(i, Array<std::uint8_t>(lent->nodes.size() * sizeof(Node), bytes, owner),
       Array<double>(lent->values.size(), lent->values.data(), owner), lent->depth);
  if (owner.ref_count() == 1) tree = std::move(*lent);
}

std::unique_ptr<Table> make_table(const py::object& X, int threads) {
  const HeldRows rows(X);
  require(!rows.is_double(), "expected a float32 matrix");
  std::unique_ptr<Table> table;
  run_job(threads, [&](Job& job) { table = std::make_unique<Table>(job, rows); });
  return table;
}

void grow(Table& table, const py::array& y, Index width,
          const std::optional<Array<double>>& weights, const py::object& rules,
          const Array<std::uint32_t>& seed_pairs, Index draws, bool balances_classes, int threads,
          const py::object& progress, const py::object& take) {
  const auto impurity =
      choose<Impurity>(field<std::string>(rules, "criterion"),
                       {"entropy", "gini", "squared_error", "absolute_error", "poisson"});
  std::optional<Array<std::int32_t>> labels;
  std::optional<Array<double>> targets;
  is_of_classes(impurity) ? void(labels.emplace(y)) : void(targets.emplace(y));
  const Index rows = table.rows();
  const tree::Training training{rows,
                                impurity,
                                width,
                                items(labels, rows),
                                items(targets, rows * width),
                                items(weights, rows)};
  const tree::Growth growth = growth_from(rules);
  std::vector<Seeds> seeds;
  for (Index i = 0; i + 1 < seed_pairs.size(); i += 2)
    seeds.push_back({seed_pairs.data()[i], seed_pairs.data()[i + 1]});
  const auto hand_over = [&](Index i, Tree& tree) { with_gil([&] { lend(take, i, tree); }); };
  run_job(threads, progress, [&](Job& job) {
    grow_forest(job, table, training, growth, {draws, balances_classes && labels}, seeds,
                hand_over);
  });
}

// Views of scikit-learn's Tree objects, which the caller keeps alive. Width 0 asks for no values.
std::vector<TreeView> views_of(const py::list& trees, Index width) {
  const py::str get_state("__getstate__"), nodes_key("nodes"), values_key("values"),
      capacity("capacity");
  std::vector<TreeView> views;
  for (const py::handle tree : trees) {
    const py::object state = tree.attr(get_state)();
    const py::array nodes = state[nodes_key], values = state[values_key];
    const Index size = nodes.size();
    if (size < 1 || size > tree.attr(capacity).cast<Index>() || nodes.itemsize() != sizeof(Node) ||
        nodes.owndata() ||
        (width && (values.size() != size * width || !Array<double>::check_(values)))) {
      throw IrregularTree();
    }
    views.push_back({std::span(static_cast<const Node*>(nodes.data()), size),
                     static_cast<const double*>(values.data())});
  }
  return views;
}

// A sparse matrix is left in `held`.
Features features_of(const py::object& matrix, std::optional<HeldRows>& held) {
  if (!py::isinstance<py::array>(matrix)) {
    const SparseMatrix& X = held.emplace(matrix, HeldRows::kInAnyOrder).sparse();
    require(!X.values.is_double && X.cols > 0, "expected a float32 matrix");
    return {static_cast<const float*>(X.values.data), X.rows, X.cols, 0, 0, &X};
  }
  const py::array X = matrix;
  require(py::array_t<float>::check_(X) && X.ndim() == 2 && X.shape(1) > 0 &&
              X.strides(0) % 4 == 0 && X.strides(1) % 4 == 0,
          "expected a float32 matrix");
  return {static_cast<const float*>(X.data()), X.shape(0), X.shape(1), X.strides(0) / 4,
          X.strides(1) / 4};
}

py::object sums_of(const py::list& trees, const py::object& X, Index width,
                   const std::optional<Array<double>>& votes, int threads) try {
  require(width >= 1, "the trees have no values");
  std::optional<HeldRows> held;
  const Features rows = features_of(X, held);
  const std::vector<TreeView> views = views_of(trees, width);
  const double* pairs = items(votes, 2 * std::ssize(views));
  Array<double> sums({rows.rows, width});
  double* out = sums.mutable_data();
  run_job(threads, [&](Job& job) {
    std::fill_n(out, rows.rows * width, 0);
    add_values(job, views, rows, width, pairs, out);
  });
  return sums;
} catch (const IrregularTree&) {
  return py::none();
}

py::object leaves_of(const py::list& trees, const py::object& X, int threads) try {
  std::optional<HeldRows> held;
  const Features rows = features_of(X, held);
  const std::vector<TreeView> views = views_of(trees, 0);
  Array<Index> leaves({static_cast<Index>(views.size()), rows.rows});
  Index* out = leaves.mutable_data();
  run_job(threads, [&](Job& job) { find_leaves(job, views, rows, out); });
  return leaves;
} catch (const IrregularTree&) {
  return py::none();
}

}  // namespace

void register_scikit_trees(py::module_& module) {
  py::class_<Table>(module, "ScikitTable").def(py::init(&make_table)).def("grow", &grow);
  module.def("scikit_stream_start", &stream_start);
  module.def("scikit_sums", &sums_of);
  module.def("scikit_leaves", &leaves_of);
}

}  // namespace brisk::bindings
