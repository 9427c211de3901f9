#include "tune/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "odesmith/output.hpp"

namespace odesmith {
namespace {

constexpr std::int64_t max_steps = 500'000;  // No position of a slider may hold up the page.
constexpr std::size_t most_elements = 25;  // A longer array has sliders only where they are named.

// A start value has its state's largest size. Any other parameter has its nominal value, or 1.
double typical_size(const ParameterInfo& parameter, const Curves& curves) {
  double size = 0;
  for (const Curves::Variable& variable : curves.variables) {
    if (variable.label.name + "(0)" != parameter.name) continue;
    for (const Point p : variable.curves[0].line) size = std::fmax(size, std::abs(p.y));
  }
  for (const ArrayHistory& array : curves.arrays) {
    if (!parameter.is_initial_value || !parameter.name.starts_with(array.label.name + "["))
      continue;
    for (const double value : array.runs[0].values) size = std::fmax(size, std::abs(value));
  }
  return size > 0 && std::isfinite(size) ? size : parameter.nominal.value_or(1);
}

// "V@3" is the parameter "V" in one experiment.
std::string without_experiment(const std::string& name) { return name.substr(0, name.find('@')); }

}  // namespace

Tuner::Tuner(TuneOptions options) : options_(std::move(options)), stamp_(stamp()) {
  edition_ = load();
  const Model& model = edition_->model;
  for (const auto& [name, value] : options_.fit.set)
    model.require_parameter(without_experiment(name), "--set");
  for (const std::string& name : model.element_names(options_.fit.estimate)) {
    model.require_parameter(name, "--estimate");
    model.require_adjustable(name, "--estimate");
  }
  try {
    view({});
  } catch (const NoSolution&) {  // NOLINT(bugprone-empty-catch): a slider may find one.
  }
}

std::string Tuner::stamp() const {
  std::string text;
  for (const std::string& file : options_.files) {
    std::error_code ignored;
    text += fmt::format("{} {} ", std::filesystem::file_size(file, ignored),
                        std::filesystem::last_write_time(file, ignored).time_since_epoch().count());
  }
  return text;
}

std::shared_ptr<const Tuner::Edition> Tuner::load() const {
  const auto files = options_.load();
  Edition edition{files.first, files.second};
  const Model& model = edition.model;
  edition.title = std::filesystem::path(model.file()).filename().string();
  edition.has_measurements = !edition.data.measurements(model).empty();
  edition.can_fit = edition.has_measurements && !model.is_boundary_value_problem();

  // An edit may have taken away what the command line named.
  Values given;
  for (const auto& [name, value] : options_.fit.set) {
    if (model.parameter_name(without_experiment(name)))
      given[model.parameter_name(name).value_or(name)] = value;
  }
  Curves first;
  try {
    first = curves(model, edition.data,
                   {{.set = given, .from = options_.from, .to = options_.to},
                    edition.has_measurements,
                    max_steps});
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): `view` will tell.
  }

  std::set<std::string> named;
  for (const std::string& name : model.element_names(options_.fit.estimate))
    named.insert(model.parameter_name(name).value_or(name));
  const std::vector<ParameterInfo> adjustable = adjustable_parameters(model, edition.data);
  std::map<std::string, std::size_t> lengths;
  for (const ParameterInfo& p : adjustable) ++lengths[p.array];
  for (const ParameterInfo& p : adjustable) {
    if (!p.array.empty() && lengths[p.array] > most_elements && !named.contains(p.name)) continue;
    const bool estimated =
        named.empty() ? !p.is_initial_value && !p.follows_others : named.contains(p.name);
    const auto place = given.extract(p.name);
    edition.sliders.push_back({p.name, p.unit, p.value, p.min, p.max, typical_size(p, first),
                               estimated, p.follows_others,
                               place ? std::optional(place.mapped()) : std::nullopt});
  }
  edition.others = std::move(given);
  first.arrays.clear();
  if (!edition.has_measurements && !first.variables.empty() &&
      first.variables[0].curves.size() == 1)
    edition.unmoved = std::move(first);
  return std::make_shared<Edition>(std::move(edition));
}

std::size_t Tuner::refresh() {
  const std::scoped_lock lock(mutex_);
  const std::string now = stamp();
  if (now == stamp_) return changes_;
  stamp_ = now;
  try {
    edition_ = load();
    mistake_.clear();
  } catch (const InputError& error) {
    mistake_ = error.what();
  }
  return ++changes_;
}

std::shared_ptr<const Tuner::Edition> Tuner::edition() {
  const std::scoped_lock lock(mutex_);
  if (!mistake_.empty()) throw InputError(mistake_);
  return edition_;
}

FitOptions Tuner::fit_options(const Edition& edition, const Values& moved) const {
  FitOptions options = options_.fit;
  options.estimate.clear();
  options.set = moved;
  options.set.insert(edition.others.begin(), edition.others.end());
  return options;
}

Tuner::View Tuner::view(const Values& moved) {
  const auto now = edition();
  FitOptions options = fit_options(*now, moved);
  const Model model = solve_boundaries(now->model, now->data, options.set);
  Curves solved = curves(
      model, now->data,
      {{.set = options.set, .from = options_.from, .to = options_.to, .solver = options.solver},
       now->has_measurements,
       max_steps});

  View view{.warnings = solved.warnings};
  for (const ParameterInfo& parameter : model.parameters(moved))
    view.values[parameter.name] = parameter.value;
  if (solved.failure) {
    view.warnings.push_back(solved.failure->message);
  } else if (now->has_measurements) {
    options.threads = 1;
    view.rss = odesmith::fit(model, now->data, options).rss;
  }
  solved.title.clear();
  // The unmoved curves also hold the axes still.
  view.svg = plot_svg(solved, now->unmoved,
                      now->unmoved.variables.empty() ? "" : "Dashed: before any slider was moved.");
  return view;
}

Fit Tuner::fit(const Values& moved, const std::vector<std::string>& estimate) {
  if (estimate.empty()) refuse("nothing is to be fitted", "tick the box of at least one slider");
  const auto now = edition();
  FitOptions options = fit_options(*now, moved);
  options.estimate = estimate;
  options.progress = [this, number = ++fit_number_](std::string_view, double) {
    return number == fit_number_;
  };
  Fit result = odesmith::fit(now->model, now->data, options);
  const std::scoped_lock lock(mutex_);
  fitted_edition_ = now;
  last_fit_ = result;
  return result;
}

std::string Tuner::save(const Values& moved) {
  const auto now = edition();
  const FitOptions options = fit_options(*now, moved);
  const std::scoped_lock lock(mutex_);
  Fit result = last_fit_;
  if (fitted_edition_ != now || result.values() != options.set) {
    const double none = std::nan("");
    result = now->can_fit ? odesmith::fit(now->model, now->data, options)
                          : Fit{.rss = none, .nllh = none, .aic = none};
    result.converged = false;
    result.fixed = now->others;
    result.units = now->model.units();
    result.time_unit = now->model.time_unit();
    for (const Slider& slider : now->sliders) {
      const bool is_moved = moved.contains(slider.name);
      if (!is_moved && slider.follows) continue;
      result.parameters.push_back(
          {slider.name, slider.unit, is_moved ? moved.at(slider.name) : slider.value});
    }
  }
  std::string text = to_json(result);
  if (!options_.output.empty()) options_.write(options_.output, text);
  return text;
}

}  // namespace odesmith
