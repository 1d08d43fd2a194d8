#include "bindings/common.hpp"

namespace brisk::bindings {

void register_bayes(py::module_&) {}

}  // namespace brisk::bindings
