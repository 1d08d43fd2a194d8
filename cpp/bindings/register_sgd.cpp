#include "bindings/common.hpp"

namespace brisk::bindings {

void register_sgd(py::module_&) {}

}  // namespace brisk::bindings
