#pragma once

#include "fit/derivation.hpp"
#include "fit/details.hpp"

namespace odesmith {

/// Refuses options and problems that the sampler cannot take.
void check_posterior(const Problem& problem, const FitOptions& options);

/// How many chains the options ask for.
std::size_t chain_count(const FitOptions& options);

/// The draws of one chain that starts from `fit`, for `known_chains`.
std::vector<double> run_chain(const Fit& fit, const FitOptions& options, std::size_t chain);

/// Samples the posterior, from a fit whose noise levels are still among its parameters.
Fit sample_posterior(const Fit& fit, const FitOptions& options, const Derivation& derivation,
                     std::span<const std::vector<double>> known_chains);

}  // namespace odesmith
