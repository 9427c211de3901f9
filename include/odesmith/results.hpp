#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "odesmith/error.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

/// The counts leave the self-check out.
struct Statistics {
  struct Switch {
    double t;
    std::string to;
  };
  struct Seconds {
    double load = 0, compile = 0, solve = 0;
  };

  std::string method;  ///< The method that the run started with.
  Backend backend = Backend::tape;
  std::int64_t steps = 0, rejected = 0, rhs_evaluations = 0, jacobians = 0, factorizations = 0,
               events = 0;
  std::vector<Switch> switches;
  bool verified = false;
  std::optional<double> error_estimate;  ///< The error as a share of a variable's largest size.
  Seconds seconds;
  std::vector<double> nodes;          ///< The times at which `sampled` evaluated the model.
  std::optional<double> noise_floor;  ///< The relative error that noisy inputs cause `sampled`.
};

struct [[nodiscard]] Solution {
  std::string time_name;
  std::vector<std::string> names;
  std::vector<double> times;        ///< After a failure, the times that were reached.
  std::vector<double> values;       ///< For each time, one value for each name.
  std::string group_name;           ///< With grouped data, the column that names the experiments.
  std::vector<std::string> groups;  ///< With grouped data, each row's experiment.
  Statistics statistics;
  std::vector<std::string> warnings;
  std::optional<Failure> failure;

  /// One variable at every time. Throws `InputError` for a name that is not among `names`.
  std::vector<double> column(std::string_view name) const;
};

/// Consecutive rows of one experiment, laid out as in a `Solution`.
struct RowBlock {
  std::span<const double> times, values;
  std::string_view group{};
};
using RowVisitor = std::function<void(const RowBlock&)>;

/// A solution whose rows need not fit in memory.
struct [[nodiscard]] StreamedSolution {
  Solution summary;  ///< It has no rows.
  /// Shows a visitor all rows in order, a block at a time. It may be called again.
  std::function<void(const RowVisitor&)> for_each_block;
};

/// Consecutive runs. Each has the same number of rows: those that a failed run did not reach have
/// NaN values, and those after a `stop` have a NaN time too.
struct [[nodiscard]] Sweep {
  std::string time_name;
  std::vector<std::string> varied, names;
  std::uint64_t first_run = 1;  ///< Runs count from 1, over all shards.
  std::size_t runs = 0, rows = 0;
  std::vector<double> settings;  ///< For each run, one value for each of `varied`.
  std::vector<double> times;     ///< For each run, its rows.
  std::vector<double> values;    ///< For each run and row, one value for each of `names`.
  std::map<std::uint64_t, std::string> troubles;  ///< Why a run failed, or is not to be trusted.
  std::vector<std::string> warnings;
  std::string device{};            ///< The name of the one that was asked for.
  std::uint64_t solved_again = 0;  ///< So many runs it left to the processor.
  /// Only `sweep_bands` on a device gives parts with a weight above 1. Their rows are no runs but
  /// ranks, each of which stands for so many runs.
  std::size_t weight = 1;
  double share_done = 1;  ///< Of the sweep, with this part.
};

struct FitDetails;

/// What the data cannot determine is empty.
struct Estimate {
  std::string name;
  std::string unit;
  double value = 0;
  std::optional<double> standard_error;
  std::optional<double> lower, upper;           ///< The 95 % interval.
  std::optional<double> sandwich_error{};       ///< Of a population fit.
  std::optional<double> mean{}, rhat{}, ess{};  ///< Of a posterior, whose median is `value`.
};

struct [[nodiscard]] Fit {
  /// Another optimum that the data do not rule out.
  struct Alternative {
    Values values;
    double nllh = 0;
  };

  /// How networks were trained.
  struct Training {
    std::size_t weights = 0;
    double determined = 0;  ///< How many combinations of all unknowns the data determine.
    double decay = 0;
    Values validation_rmse{};  ///< The error on held-out data, before they joined the fit.
  };

  struct Subject {
    std::string label;
    Values effects;  ///< The most likely random effects.
    Values values;   ///< The parameters that follow from those.
    double ofv = 0;
  };

  struct Population {
    std::string method;
    double ofv = 0;      ///< -2 ln likelihood less n ln 2 pi for normal data, as in NONMEM.
    Values shrinkage{};  ///< In percent, of each effect's standard deviation and the "residual".
    std::vector<Subject> subjects{};
  };

  struct Posterior {
    std::size_t chains = 0, samples = 0, divergences = 0;
    std::vector<std::string> names{};  ///< The parameters, noise levels and derived values.
    std::vector<double> draws{};       ///< For each chain and sample, a value for each name.
    /// For each chain and sample.
    std::vector<double> log_density{}, acceptance{}, step_size{}, depth{}, leapfrogs{}, diverged{},
        energy{};
  };

  std::vector<Estimate> parameters;
  std::vector<Estimate> derived{};
  std::optional<Population> population{};
  std::optional<Posterior> posterior{};
  Values fixed;  ///< What `FitOptions::set` gave for parameters that were not estimated.
  std::map<std::string, std::string> units{};  ///< By the names of the model's parameters.
  std::string time_unit{};
  std::size_t measurements = 0;
  double rss = 0, nllh = 0, aic = 0;
  /// Only a PEtab problem has these. The posterior is the likelihood times all priors.
  std::optional<double> chi2{}, log_posterior{};
  Values log_prior{};
  std::map<std::string, double> rmse;
  bool converged = false;
  std::int64_t rhs_evaluations = 0;
  std::vector<std::string> warnings;
  std::vector<std::vector<double>> correlation;  ///< A row for each parameter; NaN if unknown.
  std::map<std::string, Values> noise;  ///< Estimated levels by variable: "sd", "cv", "sd_log".
  std::size_t starts = 0, starts_agreed = 0;
  Backend backend = Backend::tape;
  std::vector<Alternative> alternatives;
  Values weights;  ///< The networks' weights, with their scales and trained ranges.
  std::optional<Training> training;
  std::shared_ptr<const FitDetails> details;  ///< What the plot and the report need.

  /// The estimates, the fixed values and the weights, ready for `SimulateOptions::set`.
  Values values() const;
};

}  // namespace odesmith
