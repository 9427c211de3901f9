#pragma once

#include <optional>
#include <span>
#include <string>

#include "integrate/compiled_system.hpp"
#include "integrate/methods/plan.hpp"

namespace odesmith {

/// What keeps a system from being solved on a device, in words; or nothing.
std::optional<std::string> device_obstacle(CompiledSystem& compiled);

/// The OpenCL program that solves whole members with `plan`: the model's own functions, and then
/// the files of kernels/. Members differ in the `varied` parameters.
std::string device_source(CompiledSystem& compiled, const Plan& plan,
                          std::span<const std::size_t> varied);

}  // namespace odesmith
