#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "expr/interval.hpp"
#include "model/equations.hpp"
#include "model/experiment.hpp"

namespace odesmith {

/// A number to be estimated.
struct Unknown {
  std::string name, unit;
  double guess = 0;
  Interval bounds;
  std::optional<bool> logarithmic{};  // The scale of the search, if the problem names it.
  std::optional<double> nominal{};
  std::optional<Prior> prior{}, start_prior{};
  std::optional<Interval> start_range{};
  std::optional<double> measured{};  // For a start value, the first measurement of its state.
  bool starts_linear = false;  // Starts are spread evenly over the values, whatever the scale.
  /// If it is a noise level and no parameter of the user's: its variables, each with its kind.
  std::vector<std::pair<std::string, std::string>> levels{};
};

/// A measured variable and its noise.
struct Observable {
  enum class Spread : std::uint8_t { constant, proportional, combined };
  std::string name, unit;
  Shape shape = Shape::normal;
  Spread spread = Spread::constant;
  double log_of_base = 0;  // It is above 0 if the noise is that of the logarithm.
  std::size_t level = 0;   // Observables with one number share the noise level that is estimated.
  double share = 1;        // Its standard deviation, in units of that level.
  double least_level = 0;  // While the unknowns are sought, as a share of the largest datum.
  double size = 0;         // The root mean square of its data.
  bool has_known_spread = false;  // An output gives it, and follows no unknown of its own.
};

struct Datum {
  double time, value;
  std::size_t observable;
  std::size_t output;  // The output that predicts the value.
  std::size_t doses_before = 0;
  std::optional<double> sd{};  // With neither this nor the next, the level is estimated.
  std::optional<std::size_t> sd_output{};  // For counts, the size or the number of trials.
  std::optional<std::size_t> freedom_output{};
  Censoring censoring = Censoring::none;
};

/// The values of a model's parameters in one run.
struct Setup {
  Overrides overrides;
  std::map<std::size_t, std::size_t> unknowns{};  // The keys are parameters with overrides.
};

/// An experiment, ready to be scored.
struct Condition {
  Experiment experiment;  // Its measurements have become `data`.
  std::string where;      // Its name in a message, such as " (subject '3')".
  Setup setup;
  std::vector<Datum> data{};             // They are in the order of time.
  std::optional<Setup> equilibration{};  // The run that leads to a steady state before the start.
  std::vector<std::size_t> carried{};    // The states that start from that steady state.
};

struct PetabOrigin;

/// The one estimation problem that a model with tables, or a PEtab file, becomes.
struct Problem {
  /// An output's derivative by a parameter that only outputs read, as one more output.
  struct Partial {
    std::size_t parameter, output;
  };

  std::shared_ptr<const Equations> model;
  std::string title, group;
  std::vector<Unknown> unknowns;
  std::vector<std::size_t> networks;  // The model's networks that are to be trained.
  std::vector<Observable> observables;
  std::vector<Output> outputs;
  std::map<std::size_t, std::vector<Partial>> partials;  // The key is the output.
  std::size_t first_output_parameter = SIZE_MAX;         // No state reads it or a later one.
  std::vector<Condition> conditions;
  std::map<std::string, double> fixed;
  std::vector<std::string> warnings;
  std::shared_ptr<const PetabOrigin> petab{};  // The tables that it was read from, if any.
  std::vector<RandomEffect> effects{};         // Those that differ between the conditions.
};

}  // namespace odesmith
