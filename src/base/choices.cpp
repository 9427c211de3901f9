#include "odesmith/choices.hpp"

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/error.hpp"

namespace odesmith {
namespace {

// Each list is in the order of its enumeration.
constexpr auto noise_names = std::to_array<std::string_view>(
    {"shared", "separate", "proportional", "combined", "log", "poisson", "auto"});
constexpr auto prior_names = std::to_array<std::string_view>({"normal", "lognormal"});
constexpr auto interpolation_names = std::to_array<std::string_view>({"linear", "previous"});
constexpr auto backend_names = std::to_array<std::string_view>({"tape", "avx2", "avx512", "neon"});

std::size_t index_of(std::string_view name, std::span<const std::string_view> names,
                     std::string_view asker, const char* kind) {
  const auto place = std::ranges::find(names, name);
  if (place != names.end()) return static_cast<std::size_t>(place - names.begin());
  refuse(option(asker) + ": " + quote(name) + " is not " + kind,
         suggestion(name, std::vector<std::string>(names.begin(), names.end())));
}

}  // namespace

std::string_view name_of(Noise noise) { return noise_names[static_cast<std::size_t>(noise)]; }
std::string_view name_of(Backend backend) {
  return backend_names[static_cast<std::size_t>(backend)];
}

Noise parse_noise(std::string_view name) {
  return static_cast<Noise>(index_of(name, noise_names, "noise", "a kind of noise"));
}

PriorKind parse_prior_kind(std::string_view name) {
  return static_cast<PriorKind>(index_of(name, prior_names, "prior", "a kind of prior"));
}

Interpolation parse_interpolation(std::string_view name) {
  return static_cast<Interpolation>(
      index_of(name, interpolation_names, "interpolate", "a way to interpolate"));
}

}  // namespace odesmith
