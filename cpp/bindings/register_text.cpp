#include "bindings/common.hpp"

namespace brisk::bindings {

void register_text(py::module_&) {}

}  // namespace brisk::bindings
