#include "bindings/rows.hpp"
#include "distance/kmeans/block.hpp"

namespace brisk::bindings {
namespace {

using namespace distance;

class PyClusteredBlock {
 public:
  PyClusteredBlock(const py::array& rows, std::optional<Array<double>> weights, int threads)
      : held_(rows), weights_(std::move(weights)), threads_(threads) {
    require(held_.rows > 0 && held_.cols > 0, "there are no rows to cluster");
    const double* weight_at = items(weights_, held_.rows);
    run_job(threads_, [&](Job& job) { block_.emplace(job, held_, weight_at); });
  }

  Array<Label> labels(const Array<double>& centres, bool uses_bounds) {
    const Matrix<const double> points = checked(centres);
    Array<Label> found(held_.rows);
    Label* out = found.mutable_data();
    run_job(threads_, [&](Job& job) {
      if (!uses_bounds) return block_->label_once(job, points, out);
      std::copy_n(block_->labels(job, points), held_.rows, out);
    });
    return found;
  }

  Array<double> squared_distances(const Array<double>& centres, const Array<Label>& labels) const {
    const Matrix<const double> points = checked(centres);
    const Label* label_at = checked(labels, points.rows);
    Array<double> squared(held_.rows);
    double* out = squared.mutable_data();
    run_job(threads_, [&](Job& job) { block_->measure(job, points, label_at, out); });
    return squared;
  }

  py::tuple sums(const Array<Label>& labels, Index k) const {
    const Label* label_at = checked(labels, k);
    return summed(k, [&](Job& job, auto& out) { block_->sum_clusters(job, label_at, out); });
  }

  py::tuple changes(const Array<double>& before, const Array<double>& after) {
    const Matrix<const double> from = checked(before), to = checked(after);
    require(from.rows == to.rows, "the centres have the wrong shape");
    return summed(to.rows, [&](Job& job, auto& out) { block_->sum_changes(job, from, to, out); });
  }

 private:
  Matrix<const double> checked(const Array<double>& centres) const {
    const Matrix<const double> points = matrix(centres);
    require(points.rows > 0 && points.cols == held_.cols, "the centres have the wrong shape");
    return points;
  }

  const Label* checked(const Array<Label>& labels, Index k) const {
    const Label* label_at = items(labels, held_.rows);
    const auto is_valid = [k](Label label) { return label >= 0 && label < k; };
    require(std::all_of(label_at, label_at + held_.rows, is_valid), "a label is out of range");
    return label_at;
  }

  template <class Sum>
  py::tuple summed(Index k, Sum sum) const {
    Array<double> anchors({k, held_.cols}), offsets({k, held_.cols}), tallies({k, Index{kTallies}});
    const ClusterSums out{mutable_matrix(anchors), mutable_matrix(offsets),
                          mutable_matrix(tallies)};
    run_job(threads_, [&](Job& job) { sum(job, out); });
    return py::make_tuple(anchors, offsets, tallies);
  }

  HeldRows held_;
  std::optional<Array<double>> weights_;
  int threads_;
  std::optional<ClusteredBlock> block_;
};

}  // namespace

void register_blocks(py::module_& module) {
  py::class_<PyClusteredBlock>(module, "ClusteredBlock")
      .def(py::init<const py::array&, std::optional<Array<double>>, int>())
      .def("labels", &PyClusteredBlock::labels)
      .def("squared_distances", &PyClusteredBlock::squared_distances)
      .def("sums", &PyClusteredBlock::sums)
      .def("changes", &PyClusteredBlock::changes);
}

}  // namespace brisk::bindings
