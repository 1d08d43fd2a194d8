#include "bindings/common.hpp"

namespace brisk::bindings {

void register_margins(py::module_&) {}

}  // namespace brisk::bindings
