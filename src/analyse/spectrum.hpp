#pragma once

#include <complex>
#include <vector>

#include "analyse/path.hpp"

namespace odesmith {

/// The Jacobian at one time of a solution, with the algebraic unknowns eliminated.
struct Spectrum {
  double time;
  double duration;                                // The part of the run that it stands for.
  double norm;                                    // The largest sum of magnitudes in a row.
  std::vector<std::complex<double>> eigenvalues;  // A large model has only the outermost.
};

std::vector<Spectrum> spectra_along(const Equations& model, const Path& path);

/// All eigenvalues at one `point` of a path, whose states have these `sizes`.
std::vector<std::complex<double>> all_eigenvalues(const Equations& model, double t,
                                                  const std::vector<double>& point,
                                                  const std::vector<double>& sizes);

}  // namespace odesmith
