#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "odesmith/curves.hpp"

namespace odesmith {

/// What a model's variables are measured in, and how large they are taken to be.
struct [[nodiscard]] Check {
  enum class ScaleFrom : std::uint8_t { none, nominal, propagated, run, initial_value };
  struct Variable {
    std::string name, unit;
    std::optional<double> scale{};
    ScaleFrom scale_from = ScaleFrom::none;
    std::string propagated_from{};  ///< The variable that a propagated scale follows from.
    std::optional<double> atol{};
  };
  struct Parameter {
    std::string name, unit;
    double value;
  };

  /// A statement with a `for`.
  struct Loop {
    std::size_t line;
    std::string ranges;                  ///< As in "i in 1..9, j in 1..3".
    std::size_t count, states, derived;  ///< How many statements it gives, and what they define.
  };
  /// A sum of species that no reaction changes.
  struct Conserved {
    std::vector<std::pair<std::string, double>> weights;
    double total = 0;  ///< Its value at the start.
    bool is_set_by_events = false;
  };

  std::vector<Variable> states;
  std::vector<Variable> derived;  ///< These include the algebraic unknowns.
  std::vector<Parameter> parameters;
  std::vector<Loop> loops;
  /// Each species, with the rate that its reactions give it.
  std::vector<std::pair<std::string, std::string>> equations;
  std::vector<Conserved> conserved;
  std::vector<std::string> warnings;
};

/// How hard a problem is, and how far its solution can be trusted. What does not exist is empty.
struct [[nodiscard]] Diagnosis {
  struct Error {
    std::string name;
    double absolute;
    double relative;  ///< The error as a share of the state's largest size.
  };

  bool stiff = false;
  std::optional<double> lipschitz;  ///< The constant along the solution, in the maximum norm.
  std::optional<double> condition;  ///< How much a relative change of the start values grows.
  std::optional<double> blow_up;    ///< The time at which the solution becomes infinite.
  std::optional<double> euler_step, rk4_step;  ///< The largest steps at which these are stable.
  std::map<std::string, double> steady_state;  ///< The states that the run comes to.
  std::optional<bool> stable;                  ///< Whether a small deviation from those dies away.
  std::vector<Error> global_error;             ///< Each state's error under `simulate`.
  std::vector<std::string> findings;           ///< All of the above, in sentences.
  Curves solution;                             ///< The first few states.
  std::vector<Point> decay_rates;              ///< The fastest rate of decay over time.
  std::vector<Point> growth;  ///< How a change of the start values grows over time.
  std::vector<std::string> warnings;
  std::optional<Failure> failure;  ///< The solve ended early, and not by blowing up.
};

/// How the error of a fixed-step method falls with its step.
struct [[nodiscard]] Convergence {
  struct Row {
    double step = 0;
    double value = 0;               ///< The value of `variable` at the end.
    double error = 0;               ///< The largest error, at any step and in any state compared.
    std::optional<double> ratio{};  ///< The error over that of the row before.
    bool stable = true;
  };

  std::string variable;
  std::vector<Row> rows;
  std::optional<double> order;  ///< The order that the last two rows show.
  std::string method;
  int method_order = 0;  ///< The order in theory.
  Curves curves;         ///< The true curve of `variable`, and then a curve for each row.
  std::vector<std::string> warnings;
  std::optional<Failure> failure;
};

/// Several methods on one problem, with the same steps.
struct [[nodiscard]] MethodComparison {
  std::vector<Convergence> methods;
  std::vector<std::string> warnings;  ///< Those of all methods.
  std::optional<Failure> failure;
};

/// What a model's text leaves open.
struct Gaps {
  std::vector<std::string> starts{};  ///< The states that have no initial value.
  std::vector<std::string> names{};   ///< The names that have no definition.
};

struct [[nodiscard]] ClosedForm {
  struct Formula {
    std::string name;
    std::string text;   ///< The right side, in the `.ode` notation.
    std::string latex;  ///< The whole equation.
  };

  std::vector<Formula> solution;
  std::vector<std::string> constants;   ///< Any values of these give a solution.
  std::vector<std::string> conditions;  ///< Conditions on the parameters, such as "a - b != 0".
  std::optional<double> max_error;      ///< The largest distance from the numerical solution.
  bool has_trial_values =
      false;  ///< That distance is for some values of the constants and symbols.
  std::vector<std::string> warnings;
  std::optional<std::string> failure;  ///< Why there is no `solution`.
};

}  // namespace odesmith
