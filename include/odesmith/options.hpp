#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "odesmith/choices.hpp"

namespace odesmith {

// The manual describes each option under the same name.

/// Parameters and initial values by name: `{{"k", 0.3}, {"x(0)", 2}}`.
using Values = std::map<std::string, double>;

/// The values of a whole array, the last index fastest. One that is flat suits any shape.
struct ArrayValue {
  std::vector<std::size_t> shape;
  std::vector<double> values;
};
using ArrayValues = std::map<std::string, ArrayValue>;

/// How tables are read.
struct DataOptions {
  std::map<std::string, std::string> map{};           ///< A column's name in the model.
  std::multimap<std::string, std::string> missing{};  ///< In a column, what stands for no value.
  std::string group{};  ///< The columns that name experiments, as "A,B".
  bool start_from_data = false;
  Interpolation interpolate = Interpolation::linear;
  std::string encoding{};  ///< Text files with no byte-order mark have it. UTF-8 is the default.
  std::multimap<std::string, std::string>
      where{};                       ///< In a column, the labels of the rows to read.
  std::vector<std::size_t> table{};  ///< Which to read where a file holds several, from 1.
};

/// How to solve. The defaults choose a method and check the result.
struct SolverOptions {
  std::string method = "auto";
  std::optional<double> step{};  ///< The step of a fixed-step method.
  std::optional<double> rtol{};
  std::optional<double> atol{};  ///< One tolerance for all states, in place of each state's own.
  bool verify = true;
};

struct SimulateOptions {
  Values set{};
  std::optional<double> from{}, to{};
  std::optional<std::size_t> points{};  ///< Give at most one of `points`, `every` and `at`.
  std::optional<double> every{};
  std::vector<double> at{};
  std::vector<std::string> columns{};
  SolverOptions solver{};
  std::optional<std::size_t> repeat{};  ///< How often to solve, for timing.
  /// `simulate` adds each column's derivatives by these parameters, as columns such as "dx/dk".
  std::vector<std::string> sensitivity{};
};

struct CurveOptions {
  SimulateOptions simulate{};  ///< Of its rows, only the span of `at` counts.
  bool over_the_data = false;  ///< Without `to`, the curves end at the last measurement.
  std::optional<std::int64_t> max_steps{};  ///< A solve that needs more steps fails.
};

/// Columns of one length, each with a parameter's name. Each row gives the values of one run.
using SampleColumns = std::vector<std::pair<std::string, std::vector<double>>>;

/// What a fit says of the uncertainty of its estimates, and of the noise.
struct FitSpread {
  std::vector<std::string> names{};
  std::vector<double> values{}, errors{};  ///< An error is NaN where the fit gave none.
  std::vector<std::vector<double>> correlation{};
  std::vector<std::vector<double>> draws{};  ///< Of a posterior, each with a value for each name.
  std::map<std::string, Values> noise{};     ///< As in `Fit`.
};

/// The runs are every row of `samples` with every point of the grids, each `runs` times. What comes
/// later in that order changes faster.
struct SweepOptions {
  /// A name with "LO:HI:N", "LO:HI:N:log" or a list "1,2,5"; or with a distribution that each run
  /// draws from: "uniform(LO,HI)", "loguniform(LO,HI)", "normal(MEAN,SD)", "lognormal(MEDIAN,SD)".
  std::vector<std::pair<std::string, std::string>> vary{};
  SampleColumns samples{};
  std::optional<std::size_t> runs{};  ///< How often to draw from the distributions.
  std::uint64_t seed = 0;
  SimulateOptions simulate{};
  // The numbers depend on neither the threads nor the shards.
  std::optional<std::size_t> threads{};
  std::size_t shard = 1, shards = 1;  ///< One of that many consecutive shares of the runs.
  std::vector<std::string> draw{};    ///< Any of "estimates", "random" and "noise".
  FitSpread spread{};                 ///< What those are drawn from; see `spread_for`.
  std::string device{};               ///< "opencl", or "opencl:N" for the N-th such device.
};

struct FitOptions {
  struct Prior {
    PriorKind kind = PriorKind::normal;
    double centre = 0, sd = 1;  ///< A lognormal prior has its median, and the logarithm's `sd`.
  };

  std::vector<std::string> estimate{};  ///< With no name here or in `each`, values are only scored.
  Values set{};                         ///< Fixed values, and first guesses of estimated ones.
  SolverOptions solver{};
  std::vector<std::string> each{};  ///< Parameters with a value for each experiment, as `V@3`.
  Noise noise = Noise::automatic;
  Values sigma{};  ///< Known standard deviations, by variable.
  std::map<std::string, std::pair<double, double>> bounds{};  ///< These replace `min` and `max`.
  std::map<std::string, Prior> prior{};
  std::optional<std::size_t> starts{};  ///< By default, starts are added until several agree.
  std::uint64_t seed = 0;
  /// Where a start ends depends only on `seed` and its number, so machines can share a search.
  /// Number 0 is the guess.
  std::size_t first_start = 0;
  std::optional<std::size_t> threads{};  ///< The result does not depend on the threads.
  bool profile = false;
  /// The fit calls this often, from one thread at a time, with the share of a stage that is done.
  /// Returning false ends the fit with the best values so far.
  std::function<bool(std::string_view stage, double share)> progress{};
  std::optional<double> decay{};       ///< A network's weight decay; by default the data choose it.
  std::optional<double> validation{};  ///< The share of the data held out to choose a network.
  std::map<std::string, Noise> noise_of{};  ///< By variable, in place of `noise`.
  std::vector<std::string> guessed{};  ///< Names in `set` that do not fix a random effect's spread.
  std::vector<std::string> derive{};   ///< Values that follow from the estimates.
  bool posterior = false;              ///< Without `estimate`, it is of all that have a prior.
  std::optional<std::size_t> chains{}, warmup{}, samples{};  ///< The last two are for each chain.
};

struct AnalysisOptions {
  Values set{};
  std::optional<double> from{}, to{};
  SolverOptions solver{};
};

struct ConvergeOptions {
  Values set{};
  std::optional<double> from{}, to{};
  std::string method{};  ///< A method with a fixed step.
  /// A single step is halved four times. The default is a tenth of the span.
  std::vector<double> steps{};
  std::vector<std::pair<std::string, std::string>> exact{};  ///< States, and their formulas.
  std::vector<std::string> columns{};  ///< The states compared: else those in `exact`, or all.
};

struct PhaseOptions {
  std::string x{}, y{};  ///< The independent variable as `x` gives a direction field.
  std::map<std::string, std::pair<double, double>> range{};  ///< The ends of an axis, by its name.
};

struct ExactOptions {
  Values set{};
  std::optional<double> from{}, to{};  ///< The span on which the formulas are checked.
  double time_limit = 5;               ///< The limit of the search, in seconds of the processor.
  /// A Python with SymPy. The default is $ODESMITH_PYTHON, or else the first python3 that has it.
  std::string python{};
};

}  // namespace odesmith
