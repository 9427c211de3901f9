#pragma once

#include <fmt/core.h>

#include "cli/common.hpp"
#include "cli/output.hpp"
#include "odesmith/analyse.hpp"

namespace odesmith::cli {

/// Writes a result that has a picture and may have failed. Returns the exit status.
template <class Result>
int deliver(const Common& common, const Result& result) {
  print_warnings(result.warnings);
  if (result.failure) fmt::print(stderr, "error: {}\n", result.failure->message);
  const std::string svg = common.plot.empty() ? "" : plot_svg(result);
  if (!svg.empty()) write_result(common.plot, svg, result.failure.has_value());
  write_result(common.output, common.writes_json() ? to_json(result) : to_text(result),
               result.failure.has_value());
  return common.exit_status(!result.failure, result.warnings);
}

}  // namespace odesmith::cli
