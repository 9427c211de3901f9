#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace odesmith {

/// Bad input: a model, a table or an option. `what()` is ready to print; for a mistake in a file it
/// gives the file, line and column, the line itself, the cause and a likely fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an `InputError` for a mistake that has no place in a file. `hint` says what to try.
[[noreturn]] void refuse(std::string_view message, std::string_view hint = {});

/// No solution of a boundary value problem was found.
class NoSolution : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Why a solve ended early.
struct Failure {
  enum class Reason : std::uint8_t {
    not_finite,
    unbounded,
    step_too_small,
    too_many_steps,
    no_progress,
    no_convergence,
    no_algebraic_solution,
    sliding,
    accumulating_events,
    endless_cascade,
    bad_schedule,
    no_boundary_solution,
    future_value,
    no_steady_state,
    no_steady_start,
    bad_dose,
    failed_assertion,
  };

  Reason reason;
  double time;
  std::string variable;  ///< The variable to blame; empty if there is none.
  std::string message;
};

}  // namespace odesmith
