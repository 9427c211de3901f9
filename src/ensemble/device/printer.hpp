#pragma once

#include <string>
#include <string_view>

#include "codegen/program.hpp"

namespace odesmith {

/// A number in OpenCL C, with all its bits.
std::string c_number(double value);

/// A program as the OpenCL C function `name(p, y, out, w, t, h)`, whose arguments are those of a
/// kernel. Refuses an operation that OpenCL lacks.
std::string c_function(std::string_view name, const Program& program);

}  // namespace odesmith
