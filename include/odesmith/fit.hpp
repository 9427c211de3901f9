#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "odesmith/output.hpp"
#include "odesmith/simulate.hpp"

namespace odesmith {

struct Problem;

/// Maximum likelihood within the parameters' bounds. Bad input throws `InputError`.
Fit fit(const Model& model, const Data& data, const FitOptions& options);

/// Fits a PEtab problem, which names its own unknowns, noise, bounds and priors. With `evaluate`,
/// its nominal values are only scored.
Fit fit_petab(const std::filesystem::path& file, const FitOptions& options, bool evaluate = false,
              const std::string& encoding = {});

/// The model and the tables that a PEtab problem reads.
std::vector<std::string> petab_files(const std::filesystem::path& file,
                                     const std::string& encoding = {});

/// The stored values in the units of `model`, and `set` in place of some. Throws `InputError` for
/// one of `set` that lies outside its `min` and `max`, unless it is named in `unbounded`.
Values values_for(const Model& model, const StoredFit& stored, const Values& set = {},
                  const std::vector<std::string>& unbounded = {});

/// What a sweep of `model` can draw from a stored fit, in its units. The `kept` values are not
/// drawn.
FitSpread spread_for(const Model& model, const StoredFit& stored, const Values& kept = {});

/// A fit whose starts can be shared among machines. Each runs some of them, as
/// `FitOptions::first_start` and `starts` say, and one finishes the fit.
class FitProblem {
 public:
  /// Where one start ended.
  struct End {
    std::vector<double> values;
    double cost, slack;  ///< The solver's error may have moved the cost by the slack.
    bool converged;
  };

  // The arguments are those of `fit` and `fit_petab`.
  FitProblem(const Model& model, const Data& data, FitOptions options);
  FitProblem(const std::filesystem::path& petab_file, FitOptions options, bool evaluate = false,
             const std::string& encoding = {});

  /// The result is empty where networks are trained, since only `finish` does that.
  std::vector<End> run_starts() const;
  /// `ends` are those of the first starts, in order. The result does not depend on how many.
  /// A posterior takes its `chains` too, if all are given.
  Fit finish(std::span<const End> ends = {},
             std::span<const std::vector<double>> chains = {}) const;
  /// One chain of a posterior, counted from 0.
  std::vector<double> run_chain(std::span<const End> ends, std::size_t chain) const;

 private:
  friend class NegativeLogLikelihood;

  Fit optimum(std::span<const End> ends) const;

  FitOptions options_;
  std::shared_ptr<const Problem> problem_;
};

/// A problem's negative log-likelihood with its gradient, for an optimiser of your own. Priors are
/// added, without their constants. Open noise levels are those that are most likely at each point.
class NegativeLogLikelihood {
 public:
  struct Parameter {
    std::string name;
    double start, lower, upper;
    bool logarithmic;  ///< Whether a search does better on its logarithm.
  };
  struct Result {
    double value;  ///< After a failure it is infinite, and the gradient is NaN.
    std::vector<double> gradient{};
    std::optional<std::string> failure{};
  };

  explicit NegativeLogLikelihood(const FitProblem& problem);

  const std::vector<Parameter>& unknowns() const { return unknowns_; }
  /// Those of reading the problem.
  const std::vector<std::string>& warnings() const;

  /// `values` are those of the unknowns, never their logarithms. Threads take turns.
  Result operator()(std::span<const double> values) const;
  /// Runs the self-check at `values`, and gives its warnings. Later calls use the tolerances that
  /// it ends with.
  std::vector<std::string> verify(std::span<const double> values);

 private:
  struct State;

  std::vector<Parameter> unknowns_;
  std::shared_ptr<State> state_;
};

/// The fitted curves with their 95 % bands. The default span is that of the data.
FitCurves curves(const Fit& fit, std::optional<double> from = {}, std::optional<double> to = {});

FitDiagnostics diagnostics(const Fit& fit);

/// Each measurement with its prediction. There are none if the model could not be solved.
std::vector<FitRow> rows(const Fit& fit);

}  // namespace odesmith
