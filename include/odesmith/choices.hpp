#pragma once

#include <cstdint>
#include <string_view>

namespace odesmith {

/// How measurements scatter about the model.
enum class Noise : std::uint8_t {
  shared,
  separate,
  proportional,
  combined,
  log,
  poisson,
  automatic
};

enum class PriorKind : std::uint8_t { normal, lognormal };

/// What an input is between two of its samples.
enum class Interpolation : std::uint8_t { linear, previous };

/// What runs a model's kernels: an interpreter, or machine code. All give the same bits.
enum class Backend : std::uint8_t { tape, avx2, avx512, neon };

/// The name that the manual gives a choice.
std::string_view name_of(Noise noise);
std::string_view name_of(Backend backend);

// Each of these finds the choice that has this name, or throws `InputError`.
Noise parse_noise(std::string_view name);
PriorKind parse_prior_kind(std::string_view name);
Interpolation parse_interpolation(std::string_view name);

}  // namespace odesmith
