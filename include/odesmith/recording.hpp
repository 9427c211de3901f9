#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "odesmith/pieces.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

struct Builtin;
struct RecordedEquations;

/// The operator or function that has this name in the `.ode` notation, or "negate" or "if". The
/// result is null if there is none that takes so many arguments.
const Builtin* find_function(std::string_view name, std::size_t arguments);
std::string_view name_of(const Builtin& function);

/// The arithmetic of a right-hand side, as a program notes it while it traces a function. Its
/// values are numbered: the time, the states, and then one for each step. Most numbers are kept
/// apart, so that a call with other numbers gives the same recording.
struct Recording {
  using Value = std::uint32_t;

  struct Step {
    enum class Kind : std::uint8_t { call, literal, parameter, table };
    Kind kind = Kind::call;
    std::array<Value, 3> arguments{};
    const Builtin* function = nullptr;
    double literal = 0;

    bool operator==(const Step&) const = default;
  };

  /// An event as SciPy's `solve_ivp` has it.
  struct Event {
    Value function;
    int direction;  ///< The sign of the crossings that count, or 0 for all.
    int terminal;   ///< The run ends at this many crossings, or never for 0.

    bool operator==(const Event&) const = default;
  };

  /// A function of time that is constant between its rising breaks.
  struct Table {
    std::vector<double> breaks, values;  ///< There is one more value than breaks.
  };

  /// One for each step of that kind, in order.
  struct Numbers {
    std::vector<double> parameters;
    std::vector<Table> tables;
  };

  bool operator==(const Recording&) const = default;

  std::size_t states = 0;
  std::vector<Step> steps;
  std::vector<Value> results;
  std::vector<Event> events;
  std::optional<Value> forbidden;  ///< Where it is not zero, the recording does not hold.
  bool runs_backwards = false;
};

/// A recording of rates that is ready to be solved many times. Each thread compiles it once. Its
/// members throw `InputError` where sizes do not match.
class RecordedModel {
 public:
  struct Options {
    double from = 0, to = 0;  ///< The span may be endless if an event ends the run.
    /// The times of the rows, in the order of the run. By default they suit a plot.
    std::optional<std::span<const double>> times{};
    bool keeps_steps = false;
    std::string method = "auto";
    double rtol = 1e-6;
    std::span<const double> atol{};  ///< One for each state; by default its size gives it.
    double first_step = 0, max_step = std::numeric_limits<double>::infinity();
  };

  struct Rows {
    std::vector<double> times, values;
  };

  struct Result {
    Rows rows;
    std::vector<Rows> events;
    Pieces steps;  ///< Only with `keeps_steps`.
    std::int64_t rhs_evaluations = 0, jacobians = 0, factorizations = 0;
    bool stopped = false;       ///< An event ended the run.
    bool is_forbidden = false;  ///< The run came to where the recording does not hold.
    std::optional<Failure> failure;
    std::vector<std::string> warnings;
  };

  /// The solution of a boundary value problem.
  struct BoundarySolution {
    Pieces steps;
    int rounds;  ///< So many times the interval was divided.
    bool is_ill_conditioned;
  };

  explicit RecordedModel(const Recording& recording);

  /// Whether the rates, and then the event functions, are `values` but for rounding.
  bool gives(std::span<const double> values, double t, std::span<const double> y,
             const Recording::Numbers& numbers) const;

  /// Solves with the self-check.
  Result solve(std::span<const double> y0, const Recording::Numbers& numbers,
               const Options& options) const;

  /// The solution near `guess` at whose ends the results of `conditions` are zero, if one is found.
  /// Their states are those at the first time of `guess`, and then those at its last.
  std::optional<BoundarySolution> solve_boundaries(const Recording::Numbers& numbers,
                                                   const Recording& conditions,
                                                   const Recording::Numbers& their_numbers,
                                                   const Rows& guess) const;

 private:
  std::shared_ptr<const RecordedEquations> equations_;
};

}  // namespace odesmith
