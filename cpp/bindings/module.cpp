#include "bindings/common.hpp"

namespace brisk::bindings {
void register_runtime(py::module_& module);
void register_table(py::module_& module);
void register_cells(py::module_& module);
void register_curves(py::module_& module);
void register_terms(py::module_& module);
void register_distance(py::module_& module);
void register_kmeans(py::module_& module);
void register_blocks(py::module_& module);
void register_tree(py::module_& module);
void register_scikit_trees(py::module_& module);
void register_oblique(py::module_& module);
void register_boosting(py::module_& module);
void register_boosting_sklearn(py::module_& module);
void register_exact_boosting(py::module_& module);
void register_linear(py::module_& module);
void register_spectrum(py::module_& module);
void register_network(py::module_& module);
void register_text(py::module_& module);
void register_svm(py::module_& module);
void register_margins(py::module_& module);
void register_sgd(py::module_& module);
void register_bayes(py::module_& module);
void register_density(py::module_& module);
void register_linkage(py::module_& module);
void register_mixture(py::module_& module);
void register_manifold(py::module_& module);
void register_isolation(py::module_& module);
void register_donors(py::module_& module);
void register_shap(py::module_& module);
}  // namespace brisk::bindings

// By this name threadpoolctl tells the module from other packages' _core.
extern "C" PYBIND11_EXPORT void brisklearn_core() {}

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace brisk::bindings;
  module.doc() = "brisklearn's native core. Private: the stubs in _core/ describe it.";
  register_runtime(module);
  register_table(module);
  register_cells(module);
  register_curves(module);
  register_terms(module);
  register_distance(module);
  register_kmeans(module);
  register_blocks(module);
  register_tree(module);
  register_scikit_trees(module);
  register_oblique(module);
  register_boosting(module);
  register_boosting_sklearn(module);
  register_exact_boosting(module);
  register_linear(module);
  register_spectrum(module);
  register_network(module);
  register_text(module);
  register_svm(module);
  register_margins(module);
  register_sgd(module);
  register_bayes(module);
  register_density(module);
  register_linkage(module);
  register_mixture(module);
  register_manifold(module);
  register_isolation(module);
  register_donors(module);
  register_shap(module);
}
