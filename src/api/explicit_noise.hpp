#pragma once

#include <memory>

#include "model/equations.hpp"
#include "model/experiment.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

/// A model in which each measurement has a `measure` statement.
struct ExplicitNoise {
  struct Level {
    std::size_t parameter;
    std::string variable, kind;  // As in `Fit::noise`.
  };

  std::shared_ptr<const Equations> model;
  std::vector<Level> levels{};  // They are to be estimated.
};

/// The kind of noise that the options give a variable.
Noise noise_of(const FitOptions& options, const std::string& variable);

/// Least squares finds the levels of its noise by itself. Any other fit needs them as parameters.
/// So this writes the short form of the options as statements, and points `study` to those.
ExplicitNoise with_explicit_noise(const Equations& model, const FitOptions& options, Study& study);

}  // namespace odesmith
