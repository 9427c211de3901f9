#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "odesmith/error.hpp"

namespace odesmith {

// These results hold what a picture shows, as numbers. `plot_svg` draws each of them.

struct Point {
  double x, y;
};

/// A name with its unit.
struct Label {
  std::string name, unit;
};

/// One variable in one experiment.
struct Curve {
  struct Band {
    std::vector<Point> low, high;
  };

  std::string label;
  std::vector<Point> line{};  ///< A last point at infinity is a steady state.
  std::vector<Point> measurements{};
  Band confidence{};             ///< Where the true curve lies, at each x of `line`.
  Band prediction{};             ///< Where new measurements would lie.
  std::vector<Point> typical{};  ///< The line without random effects, if it has any.
};

/// The values that an array's index takes.
struct IndexRange {
  long first = 1;
  std::size_t count = 1;
};

/// The columns of a table that are drawn together, as one array.
struct ArrayColumns {
  std::string name;
  std::vector<IndexRange> indices;  ///< One or two. Any further ones are held at their middles.
  /// The column of each element that is drawn, with the last index changing fastest.
  std::vector<std::optional<std::size_t>> cells;
  std::vector<std::size_t> replaced;  ///< The columns that need no curve of their own.
};

/// Finds arrays by names such as `u[3]`, `u[3,4]'` and `pipe[3].T`. A handful of elements,
/// scattered ones, and those among `picked` remain curves.
std::vector<ArrayColumns> find_arrays(std::span<const std::string> names,
                                      std::span<const std::string> picked = {});

/// An array over time.
struct ArrayHistory {
  /// One experiment, or one run of a sweep.
  struct Run {
    std::string label;
    std::vector<double> times{};   ///< They never fall. The last may be infinite.
    std::vector<double> values{};  ///< For each time, the cells in the order of `ArrayColumns`.
  };

  Label label;
  std::vector<IndexRange> indices;
  std::vector<Run> runs{};

  std::size_t cells() const {
    return indices[0].count * (indices.size() > 1 ? indices[1].count : 1);
  }
};

/// Variables over time.
struct Curves {
  struct Variable {
    Label label;
    std::vector<Curve> curves{};  ///< A curve for each experiment.
  };

  std::string title;
  Label time;
  double from = 0, to = 1;
  std::vector<Variable> variables{};
  std::size_t omitted = 0;  ///< How many more variables the model has.
  bool doubtful = false;    ///< The self-check did not pass.
  std::vector<std::string> warnings{};
  std::optional<Failure> failure{};
  std::vector<ArrayHistory> arrays{};
  std::vector<double> snapshots{};  ///< The times at which to show arrays, if they were asked for.
  bool logarithmic = false;         ///< The values get a logarithmic axis.
};

/// Only the direction of `along` counts.
struct Arrow {
  Point at, along;
};

/// One variable against another.
struct PhasePlane {
  std::string title;
  Label x, y;
  bool x_is_time = false;
  Point low{}, high{};             ///< The corners of the picture.
  std::vector<Curve> solutions{};  ///< A curve for each experiment.
  std::vector<Arrow> field{};      ///< The rates on a grid.
  std::string why_no_field{};      ///< The cause, where the two variables do not fix their rates.
  /// The curves on which a rate is zero, as short pieces with a NaN after each.
  std::vector<Point> x_nullcline{}, y_nullcline{};
  bool doubtful = false;  ///< The self-check did not pass.
  std::optional<Failure> failure{};
};

/// Quantiles of each variable at each time, over the runs of a sweep that are to be trusted.
struct [[nodiscard]] Bands {
  std::string title;
  Label time;
  std::vector<Label> variables{};
  std::vector<double> levels{}, times{};  ///< Both rise.
  std::vector<double> values{};           ///< For each time and variable, a value for each level.
  std::uint64_t runs = 0;
  std::vector<std::string> warnings{};
  std::vector<std::string> picked{};  ///< The columns that were asked for by name.

  double value(std::size_t row, std::size_t variable, std::size_t level) const {
    return values[(row * variables.size() + variable) * levels.size() + level];
  }
};

/// The runs of a sweep. A few are curves over time, and many are bands. Runs of one row each are
/// curves over a varied parameter, which then stands in `curves.time`.
struct [[nodiscard]] SweepCurves {
  enum class Kind : std::uint8_t { runs, response, scatter, bands };

  Kind kind = Kind::runs;
  Curves curves{};           ///< It is empty for the kind `bands`.
  bool logarithmic = false;  ///< The parameter's values are spaced by factors.
  std::string note{};
  std::optional<Bands> bands{};
  std::vector<std::string> warnings{};
};

/// A fitted model over its measurements.
struct FitCurves {
  Curves curves;
  bool has_bands = false;                ///< The bands are those of 95 %.
  std::optional<std::string> failure{};  ///< Why there are only measurements.
};

/// One measurement beside what a fit says of it. What does not apply is NaN.
struct FitRow {
  std::string experiment, variable;
  double time = 0, observed = 0;
  int censored = 0;  ///< 1 if the true value lies below `observed`, and -1 if above.
  double predicted = 0;
  double lower = 0, upper = 0;  ///< Where 95 % of new measurements would lie.
  double weighted = 0;          ///< The residual in standard deviations.
  double typical = 0;           ///< The prediction without random effects.
  double conditional = 0;       ///< The conditional weighted residual.
};

/// The quantiles at 5, 50 and 95 % of one variable's measurements, in bins of time.
struct PredictiveCheck {
  Label variable;
  std::vector<Point> measurements{};
  /// For each level: the data's quantile, and the band in which that of simulated data lies.
  std::vector<Curve> quantiles{};
};

/// What helps to judge a fit, beside its curves.
struct FitDiagnostics {
  /// The rise of chi-square with one parameter held at each of some values.
  struct Profile {
    Label parameter;
    std::vector<Point> samples{};
  };

  /// One output of a network against one input, over the range that it was trained on.
  struct Response {
    Label input, output;
    std::size_t inputs = 0;  ///< How many inputs the network has.
    std::vector<Curve>
        curves{};  ///< With two inputs, a curve for each of some values of the other.
  };

  /// Measurement less model in standard deviations, as the `measurements` of one variable. Its
  /// curves are the observables, or the experiments if there is only one observable.
  Curves residuals;
  std::vector<Profile> profiles{};
  double profile_limit = 0;      ///< The rise that bounds the 95 % interval.
  std::vector<double> starts{};  ///< How far above the best each start ended, as a chi-square.
  std::vector<Response> responses{};
  std::string equations{};
  std::vector<FitRow> rows{};
  std::vector<PredictiveCheck> checks{};
};

}  // namespace odesmith
