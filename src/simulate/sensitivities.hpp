#pragma once

#include <string>
#include <vector>

#include "integrate/job.hpp"
#include "model/equations.hpp"

namespace odesmith {

/// The parameters that `names` asks for derivatives by, with the elements of an array in its place.
std::vector<std::size_t> choose_varied(const Equations& model,
                                       const std::vector<std::string>& names);

/// Adds a block of names such as "dx/dk" for each varied parameter.
void add_derivative_names(const Equations& model, std::span<const std::size_t> varied,
                          std::vector<std::string>& names);

/// Tells the job's tolerance the sizes of the varied parameters. An `atol` then holds for the
/// derivatives by their logarithms too.
void scale_sensitivities(const Equations& model, std::span<const std::size_t> varied,
                         std::optional<double> atol, Job& job);

}  // namespace odesmith
