#pragma once

#include "cli/options.hpp"

namespace odesmith::cli {

std::function<int()> declare_simulate(Options& options);
std::function<int()> declare_fit(Options& options);
std::function<int()> declare_sweep(Options& options);
std::function<int()> declare_check(Options& options);
std::function<int()> declare_converge(Options& options);
std::function<int()> declare_diagnose(Options& options);
std::function<int()> declare_exact(Options& options);
std::function<int()> declare_export(Options& options);
std::function<int()> declare_tune(Options& options);

}  // namespace odesmith::cli
