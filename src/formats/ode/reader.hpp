#pragma once

#include "model/dae.hpp"

namespace odesmith::ode {

struct ReadOptions {
  /// Values in place of the definitions of those parameters that fix sizes and indices.
  std::map<std::string, double> sizes{};
  bool has_dots = false;  // Newton's dots are derivatives.
};

/// Reads a model in the notation of docs/notation.md.
ParsedModel read(Source source, const ReadOptions& options = {});

}  // namespace odesmith::ode
