#include "bindings/common.hpp"

namespace brisk::bindings {

void register_svm(py::module_&) {}

}  // namespace brisk::bindings
