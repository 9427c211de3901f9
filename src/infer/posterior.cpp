#include "infer/posterior.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "infer/chain_checks.hpp"
#include "infer/log_posterior.hpp"
#include "infer/rows.hpp"
#include "infer/subjects.hpp"

namespace odesmith {
namespace {

constexpr std::size_t default_chains = 4, default_warmup = 500, default_samples = 1000;
constexpr std::size_t fewest_samples = 8, max_dimensions = 1500, kept_draws = 400,
                      checked_draws = 6;
constexpr double max_drawn_values = 2e8;
constexpr double sampling_rtol = 1e-5;
constexpr double first_lane_rtol = 1e-3;  // The check at the mode tightens it as needed.
constexpr double allowed_at_mode = 0.01, allowed_at_draws = 0.1;  // In standard deviations.
constexpr double highest_rhat = 1.01, fewest_effective = 400;     // As Vehtari and others advise.
constexpr std::uint64_t chain_streams = 1ULL << 62;               // The starts have those below.

class Sampling {
 public:
  Sampling(const Fit& fit, const FitOptions& options)
      : start_(fit),
        options_(options),
        problem_(fit.details->problem),
        n_(problem_.unknowns.size()),
        warmup_(options.warmup.value_or(default_warmup)),
        samples_(options.samples.value_or(default_samples)),
        pool_(problem_, options),
        densities_(pool_.threads()),
        precision_(density(0).cohort().calibrate(fit.details->findings.best.x, sampling_rtol)) {
    if (precision_.uses_lanes && options.solver.verify && !options.solver.rtol)
      precision_.rtol = first_lane_rtol;
    find_centres();
  }

  // One condition fills the lanes only with several chains.
  std::vector<std::vector<double>> run_chains(std::size_t first, std::size_t count) {
    std::vector<std::vector<double>> draws(count);
    const bool needs_company = precision_.uses_lanes && problem_.conditions.size() < Lanes::block;
    const std::size_t size =
        std::max((count + pool_.threads() - 1) / pool_.threads(), needs_company ? Lanes::block : 1);
    pool_.share("sampling", centres_.empty() ? 0 : (count + size - 1) / size,
                [&](std::size_t thread, std::size_t group) {
                  const std::size_t own = group * size;
                  run_together(density(thread), first + own,
                               std::span(draws).subspan(own, std::min(size, count - own)));
                });
    return draws;
  }

  Fit summarise(std::span<const std::vector<double>> chains, const Derivation& derivation) {
    Fit fit = blank_fit(problem_);
    std::size_t samples = samples_;
    for (const std::vector<double>& one : chains)
      samples = std::min(samples, one.size() / (n_ + Chain::statistics));
    if (samples < fewest_samples) {
      fit = start_;
      fit.converged = false;
      fit.warnings.emplace_back(
          pool_.interrupted()
              ? "the sampling was interrupted before it gave draws, so this is only the fit"
              : "the posterior has no density about the fit, so nothing was drawn");
      return fit;
    }
    add_warnings(fit.warnings, doubts_);
    const auto details = std::make_shared<FitDetails>(FitDetails{problem_, options_.solver});
    fit.details = details;
    fit.converged = !pool_.interrupted();
    fit.starts = start_.starts;
    fit.starts_agreed = start_.starts_agreed;
    fit.alternatives = start_.alternatives;
    fit.measurements = start_.measurements;
    fit.nllh = start_.nllh;
    fit.aic = start_.aic;
    details->findings = {.starts = start_.details->findings.starts,
                         .evaluation = {.values_only = true}};
    gather(chains, samples, derivation, fit, *details);
    describe(derivation, fit, *details);
    details->standardised =
        add_cohort_scores(problem_, density(0).cohort(), details->findings.best.x, precision_, fit);
    judge(fit);
    if (options_.solver.verify && fit.converged) check_draws(details->draws, fit);
    fit.rhs_evaluations = start_.rhs_evaluations;
    for (const auto& one : densities_)
      fit.rhs_evaluations += one ? one->cohort().rhs_evaluations() : 0;
    return fit;
  }

 private:
  struct Centre {
    std::vector<double> x;
    LowerFactor precision{};
  };

  LogPosterior& density(std::size_t thread) {
    auto& own = densities_[thread];
    if (!own)
      own = std::make_unique<LogPosterior>(problem_, options_.solver, chain_count(options_));
    return *own;
  }

  // With random effects, the joint density peaks far from its mass, so the fit itself is the
  // centre.
  void add_centre(std::span<const double> values) {
    LogPosterior& posterior = density(0);
    const CurvedFunction cost = [&](CurvedPoint& at, bool) {
      return posterior.evaluate(at, precision_);
    };
    CurvedPoint point{posterior.coordinates_of(values)};
    if (!cost(point, true)) return;
    if (problem_.effects.empty()) {
      descend_by_scoring(cost, std::vector<Interval>(n_, {-infinity, infinity}),
                         {1e-2, 100, [&] { return pool_.go_on(); }}, point);
    }
    if (options_.solver.verify)
      add_warnings(doubts_, posterior.cohort().verify(posterior.values_at(point.x), allowed_at_mode,
                                                      precision_));
    Centre centre{point.x};
    if (!cost(point, true)) return;
    for (double& entry : point.curvature) entry /= 2;
    if (centre.precision.factor(point.curvature, n_)) centres_.push_back(std::move(centre));
  }

  // Chains seldom pass from one peak to another. Some start at each, so that R-hat shows it.
  void find_centres() {
    std::vector<double> values = start_.details->findings.best.x;
    add_centre(values);
    for (const Fit::Alternative& other : start_.alternatives) {
      if (!problem_.effects.empty() || centres_.empty()) break;
      for (std::size_t j = 0; j < n_; ++j) values[j] = other.values.at(problem_.unknowns[j].name);
      add_centre(values);
    }
  }

  void run_together(LogPosterior& posterior, std::size_t first,
                    std::span<std::vector<double>> draws) {
    std::deque<Chain> chains;
    std::vector<Generator<DensityPoint*>> running;
    for (std::size_t k = first; k < first + draws.size(); ++k) {
      const Centre& centre = centres_[k % centres_.size()];
      running.push_back(chains
                            .emplace_back(centre.x, centre.precision,
                                          RandomStream(options_.seed, chain_streams + k))
                            .run(warmup_, samples_));
    }
    std::vector<DensityPoint*> points;
    for (std::size_t reported = 0; !running.empty(); points.clear()) {
      std::erase_if(running, [&](Generator<DensityPoint*>& one) {
        const auto point = one.next();
        if (point) points.push_back(*point);
        return !point;
      });
      if (!points.empty()) posterior.evaluate(points, precision_);
      if (precision_.uses_lanes && ++reported % 64 != 0) continue;
      if (!pool_.go_on(static_cast<double>(chains.back().iterations()) /
                       static_cast<double>(warmup_ + samples_)))
        break;
    }
    for (std::size_t k = 0; k < draws.size(); ++k) draws[k] = std::move(chains[k].draws());
  }

  // A deviate is reported as the effect that it gives.
  void gather(std::span<const std::vector<double>> chains, std::size_t samples,
              const Derivation& derivation, Fit& fit, FitDetails& details) {
    Fit::Posterior& result = fit.posterior.emplace(Fit::Posterior{chains.size(), samples});
    for (const Unknown& unknown : problem_.unknowns) result.names.push_back(unknown.name);
    for (const Estimate& one : derivation.blanks()) result.names.push_back(one.name);
    const Derivation effects(problem_, problem_.effects);
    const std::array lists{&result.log_density, &result.acceptance, &result.step_size,
                           &result.depth,       &result.leapfrogs,  &result.diverged,
                           &result.energy};
    const std::size_t spacing = std::max<std::size_t>(chains.size() * samples / kept_draws, 1);
    for (std::size_t k = 0; k < chains.size() * samples; ++k) {
      const auto row = std::span(chains[k / samples]).subspan(k % samples * (n_ + lists.size()));
      const std::vector<double> values = density(0).values_at(row);
      if (k % spacing == 0) details.draws.push_back(values);
      std::ranges::copy(std::span(values).first(fixed_count(problem_)),
                        std::back_inserter(result.draws));
      std::ranges::copy(effects.values(values), std::back_inserter(result.draws));
      std::ranges::copy(derivation.values(values), std::back_inserter(result.draws));
      for (std::size_t s = 0; s < lists.size(); ++s) lists.at(s)->push_back(row[n_ + s]);
    }
    result.divergences = static_cast<std::size_t>(std::ranges::count(result.diverged, 1));
  }

  void describe(const Derivation& derivation, Fit& fit, FitDetails& details) {
    const Fit::Posterior& posterior = *fit.posterior;
    const std::size_t width = posterior.names.size();
    const std::size_t count = posterior.chains * posterior.samples;
    const std::size_t p = fixed_count(problem_);
    const ChainChecks checks(posterior.chains, posterior.samples);
    std::vector<std::vector<double>> centred;
    for (std::size_t j = 0; j < width; ++j) {
      std::vector<double> draws(count);
      for (std::size_t k = 0; k < count; ++k) draws[k] = posterior.draws[k * width + j];
      Estimate estimate = j < n_ ? Estimate{problem_.unknowns[j].name, problem_.unknowns[j].unit}
                                 : derivation.blanks()[j - n_];
      const double mean = std::reduce(draws.begin(), draws.end()) / static_cast<double>(count);
      std::vector<double> sorted = draws;
      estimate.value = mean;
      if (std::isfinite(mean)) {
        std::ranges::sort(sorted);
        const auto [rhat, ess, tail_ess] = checks.check(draws);
        for (double& value : draws) value -= mean;
        estimate = {estimate.name,
                    estimate.unit,
                    quantile_of(sorted, 0.5),
                    norm(draws) / std::sqrt(static_cast<double>(count - 1)),
                    quantile_of(sorted, 0.025),
                    quantile_of(sorted, 0.975),
                    std::nullopt,
                    mean,
                    rhat,
                    ess};
        if (j < n_ && !(rhat <= highest_rhat + (j < p ? 0 : 0.04)))
          unmixed_.push_back(fmt::format("{} ({:.3f})", quote(estimate.name), rhat));
        if (j < p && std::min(ess, tail_ess) < fewest_effective)
          scarce_.push_back(
              fmt::format("{} ({:.0f})", quote(estimate.name), std::min(ess, tail_ess)));
      } else {
        fit.warnings.push_back(quote(estimate.name) + " is not a finite number in some draws");
      }
      if (j < p) centred.push_back(std::move(draws));
      if (j < p || j >= n_) (j < p ? fit.parameters : fit.derived).push_back(std::move(estimate));
    }
    for (const std::vector<double>& a : centred) {
      auto& row = fit.correlation.emplace_back();
      for (const std::vector<double>& b : centred) row.push_back(dot(a, b) / (norm(a) * norm(b)));
    }
    for (std::size_t j = 0; j < n_; ++j) {
      std::vector<double> own;
      own.reserve(details.draws.size());
      for (const std::vector<double>& draw : details.draws) own.push_back(draw[j]);
      std::ranges::sort(own);
      details.findings.best.x.push_back(j < p ? fit.parameters[j].value : quantile_of(own, 0.5));
    }
  }

  void judge(Fit& fit) const {
    const Fit::Posterior& posterior = *fit.posterior;
    const auto warn = [&](const std::string& text) { fit.warnings.push_back(text); };
    const std::size_t count = posterior.chains * posterior.samples;
    std::vector<std::string> flat;
    for (const Unknown& one : problem_.unknowns) {
      if (!one.prior && one.levels.empty() && std::isinf(one.bounds.width()))
        flat.push_back(quote(one.name));
    }
    if (!flat.empty())
      warn("no prior is given for " + in_words(flat) +
           ", so all values count as equally likely; the posterior then exists only if the data "
           "bound them");
    if (pool_.interrupted())
      warn(fmt::format("the sampling was interrupted, so each chain has only {} draws",
                       posterior.samples));
    if (posterior.divergences > 0)
      warn(
          fmt::format("{} of {} transitions diverged, so the chains may miss a part of the "
                      "posterior; narrow the priors, or write the model in other parameters",
                      posterior.divergences, count));
    if (!unmixed_.empty())
      warn("the chains disagree, so these values are not to be trusted: R-hat is high for " +
           in_words(unmixed_));
    if (!scarce_.empty())
      warn("there are few effective draws of " + in_words(scarce_) +
           ", so the intervals are rough; give more " + option("samples"));
    if (const auto cut = std::ranges::count(posterior.depth, Chain::max_depth);
        cut * 20 > std::ssize(posterior.depth))
      warn(fmt::format(
          "{} of {} trajectories were cut short, as happens where the data leave a long ridge", cut,
          count));
    if (fit.alternatives.empty()) return;
    warn(problem_.effects.empty() && posterior.chains > 1
             ? "the fit has a second optimum, and some chains start there; if they stay apart, "
               "their shares do not weigh the two"
             : "the fit has a second optimum, which the chains may not reach; a fit without " +
                   option("posterior") + " names it");
  }

  void check_draws(std::span<const std::vector<double>> draws, Fit& fit) {
    for (std::size_t k = 0; k < checked_draws; ++k) {
      Precision needed = precision_;
      const auto doubts = density(0).cohort().verify(draws[k * draws.size() / checked_draws],
                                                     allowed_at_draws, needed);
      if (!doubts.empty()) add_warnings(fit.warnings, {doubts[0]});
      if (needed.rtol < precision_.rtol || needed.uses_lanes != precision_.uses_lanes) {
        fit.warnings.push_back(fmt::format("the solver was too coarse for some draws; give {}",
                                           needed.uses_lanes == precision_.uses_lanes
                                               ? option("rtol", fmt::format("{:.0e}", needed.rtol))
                                               : option("method", "vern7")));
        return;
      }
      if (!doubts.empty()) return;
    }
  }

  const Fit& start_;
  const FitOptions& options_;
  const Problem& problem_;
  std::size_t n_, warmup_, samples_;
  WorkerPool pool_;
  std::vector<std::unique_ptr<LogPosterior>> densities_;
  Precision precision_;
  std::vector<Centre> centres_;
  std::vector<std::string> doubts_, unmixed_, scarce_;
};

}  // namespace

std::size_t chain_count(const FitOptions& options) {
  return options.chains.value_or(default_chains);
}

void check_posterior(const Problem& problem, const FitOptions& options) {
  if (!options.posterior) {
    if (options.chains || options.warmup || options.samples)
      refuse(fmt::format("{}, {} and {} are for {}", option("chains"), option("warmup"),
                         option("samples"), option("posterior")));
    return;
  }
  if (options.profile) refuse(option("profile") + " has no use beside " + option("posterior"));
  if (std::ranges::all_of(problem.unknowns, [](const Unknown& one) { return !one.levels.empty(); }))
    refuse(option("posterior") + " needs parameters to draw",
           "give them priors in the model, or name them in " + option("estimate"));
  const std::size_t dimensions =
      problem.unknowns.size() + problem.effects.size() * problem.conditions.size();
  if (dimensions > max_dimensions)
    refuse(
        fmt::format("this posterior has {} unknowns with the random effects, and the limit is {}",
                    dimensions, max_dimensions));
  const std::size_t samples = options.samples.value_or(default_samples);
  if (chain_count(options) == 0 || chain_count(options) > 1000)
    refuse(option("chains") + " must lie between 1 and 1000");
  if (samples < fewest_samples) refuse(option("samples") + " must be at least 8");
  const double iterations =
      static_cast<double>(samples) + static_cast<double>(options.warmup.value_or(0));
  if (iterations * static_cast<double>(chain_count(options) * (dimensions + Chain::statistics)) >
      max_drawn_values)
    refuse("the chains would have more than 200 million values", "give fewer " + option("samples"));
}

std::vector<double> run_chain(const Fit& fit, const FitOptions& options, std::size_t chain) {
  if (std::isnan(fit.nllh)) return {};
  return Sampling(fit, options).run_chains(chain, 1)[0];
}

Fit sample_posterior(const Fit& fit, const FitOptions& options, const Derivation& derivation,
                     std::span<const std::vector<double>> known_chains) {
  if (std::isnan(fit.nllh)) return fit;
  Sampling sampling(fit, options);
  if (known_chains.size() == chain_count(options))
    return sampling.summarise(known_chains, derivation);
  return sampling.summarise(sampling.run_chains(0, chain_count(options)), derivation);
}

}  // namespace odesmith
