#include "bindings/common.hpp"

namespace brisk::bindings {

void register_shap(py::module_&) {}

}  // namespace brisk::bindings
