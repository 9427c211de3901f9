#pragma once

#include <span>
#include <string_view>

#include "analyse/spectrum.hpp"

namespace odesmith {

/// A method with a fixed step, as far as its order and its stability go.
struct TextbookMethod {
  /// The Runge-Kutta methods are explicit, and have as many stages as their order.
  enum class Family : std::uint8_t {
    runge_kutta,
    adams_bashforth,
    backward_difference,
    always_stable
  };

  std::string_view name;
  int order;
  Family family;
};

/// Refuses any other name, on behalf of `converge`.
const TextbookMethod& textbook_method(std::string_view name);

/// Euler's method lets an undamped oscillation grow at any step. So a weakly damped one may be said
/// to count only if the whole run doubles it.
enum class Oscillations : bool { must_not_grow, must_not_double };

/// `step`, if `method` then turns no decay or steady oscillation into growth. Or else the longest
/// step up to which it does not.
double stable_step(std::span<const Spectrum> spectra, const TextbookMethod& method, double step,
                   Oscillations rule = Oscillations::must_not_double);

/// The same with no step to begin from. It is infinite where nothing decays or oscillates.
double largest_stable_step(std::span<const Spectrum> spectra, const TextbookMethod& method,
                           Oscillations rule);

/// Whether some oscillation is undamped, or changes between decay and growth.
bool has_undamped_oscillation(std::span<const Spectrum> spectra);

/// A stable step for a message. It is rounded down, so that it is still stable.
std::string stable_step_text(double step);

}  // namespace odesmith
