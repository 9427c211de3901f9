#include "ensemble/design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/option_names.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace odesmith {
namespace {

using Factor = SweepDesign::Factor;
using Kind = Factor::Kind;

constexpr double max_runs = 1e12;
constexpr std::uint64_t drawing_stream = 1ULL << 32;
constexpr double least_share_within = 0.01;
constexpr std::string_view forms =
    "write LO:HI:N, LO:HI:N:log, a list such as 1,2,5, uniform(LO,HI), loguniform(LO,HI), "
    "normal(MEAN,SD) or lognormal(MEDIAN,SD)";

std::vector<double> numbers_in(std::string_view text, char separator) {
  std::vector<double> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view digits = trim(text.substr(start, end - start));
    const auto number = parse_number(digits);
    if (!number) refuse(option("vary") + ": " + quote(digits) + " is not a number", forms);
    numbers.push_back(*number);
    start = end + 1;
  }
  return numbers;
}

Factor read_distribution(std::string_view text) {
  const std::size_t open = text.find('(');
  const bool logarithmic = text.starts_with("log");
  const std::string_view name = trim(text.substr(0, open)).substr(logarithmic ? 3 : 0);
  if ((name != "uniform" && name != "normal") || !text.ends_with(')'))
    refuse(option("vary") + ": " + quote(text) + " is not a distribution", forms);
  Factor factor{name == "uniform" ? Kind::uniform : Kind::normal,
                numbers_in(text.substr(open + 1, text.size() - open - 2), ','), logarithmic};
  if (factor.numbers.size() != 2)
    refuse(option("vary") + ": " + quote(text) + " needs two numbers", forms);
  if (factor.kind == Kind::normal && factor.numbers[1] < 0)
    refuse(option("vary") + ": the spread in " + quote(text) + " is negative");
  return factor;
}

Factor read_grid(std::string_view text) {
  const bool logarithmic = text.ends_with(":log");
  Factor factor{Kind::grid, numbers_in(text.substr(0, text.size() - (logarithmic ? 4 : 0)), ':'),
                logarithmic};
  if (factor.numbers.size() != 3)
    refuse(option("vary") + ": " + quote(text) + " is not a grid", forms);
  const double count = factor.numbers[2];
  if (count < 1 || count > max_runs || count != std::floor(count)) {
    refuse(option("vary") + ": the last number in " + quote(text) +
               " must be a whole number from 1 to 1e12",
           "it is the number of points, not their spacing");
  }
  factor.count = static_cast<std::uint64_t>(count);
  return factor;
}

Factor read_factor(std::string_view text) {
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  if (!has('(') && !has(':')) {
    Factor factor{Kind::listed, numbers_in(text, ',')};
    factor.count = factor.numbers.size();
    return factor;
  }
  Factor factor = has('(') ? read_distribution(text) : read_grid(text);
  if (factor.logarithmic &&
      !(factor.numbers[0] > 0 && (factor.kind == Kind::normal || factor.numbers[1] > 0))) {
    refuse(option("vary") + ": the logarithmic scale of " + quote(text) +
           " needs values above zero");
  }
  return factor;
}

bool is_random(const Factor& factor) {
  return factor.kind == Kind::uniform || factor.kind == Kind::normal;
}

// The point `part` of `whole` along the way. On a plain grid, 0:1:11 gives 0.3 to the last bit.
double between(const Factor& factor, double part, double whole) {
  const double low = factor.numbers[0];
  const double high = factor.numbers[1];
  if (part == 0 || part == whole) return part == 0 ? low : high;
  if (!factor.logarithmic) return (low * (whole - part) + high * part) / whole;
  return std::pow(10, (std::log10(low) * (whole - part) + std::log10(high) * part) / whole);
}

// A value outside the bounds is drawn again.
double normal_draw(const Factor& factor, RandomStream& random) {
  while (true) {
    const double deviation = factor.numbers[1] * random.normal();
    const double value = factor.logarithmic ? factor.numbers[0] * std::exp(deviation)
                                            : factor.numbers[0] + deviation;
    if (!(value < factor.bounds.low || value > factor.bounds.high)) return value;
  }
}

double share_within_bounds(const Factor& normal) {
  const auto below = [&](double bound) {
    const double distance = normal.logarithmic ? std::log(std::max(bound, 0.0) / normal.numbers[0])
                                               : bound - normal.numbers[0];
    return std::erfc(-distance / (normal.numbers[1] * std::numbers::sqrt2)) / 2;
  };
  if (normal.numbers[1] == 0) return normal.bounds.contains(normal.numbers[0]) ? 1 : 0;
  return below(normal.bounds.high) - below(normal.bounds.low);
}

// Distributions are cut off at the bounds. Values that are named must lie within them.
void heed_bounds(const Equations& model, std::size_t parameter, std::span<const double> values,
                 Factor& factor) {
  const auto [low, high] = factor.bounds = bounds_at(model, parameter, values);
  const std::span<const double> numbers = factor.column.empty() ? factor.numbers : factor.column;
  if (!is_random(factor)) {
    for (const double value : factor.kind == Kind::grid ? numbers.first(2) : numbers)
      require_within_bounds(model, parameter, value, values);
    return;
  }
  const bool is_outside = factor.kind == Kind::normal
                              ? !(share_within_bounds(factor) >= least_share_within)
                              : std::ranges::max(numbers) < low || std::ranges::min(numbers) > high;
  if (is_outside) {
    refuse(model.parameters[parameter].span,
           option("vary") + ": the distribution lies almost wholly outside these bounds");
  }
  if (factor.kind == Kind::normal) return;
  for (double& end : factor.numbers) end = std::clamp(end, low, high);
}

}  // namespace

SweepDesign::SweepDesign(const Equations& model, const SweepOptions& options)
    : seed_(options.seed) {
  for (const auto& [name, column] : options.samples) {
    if (column.empty() || column.size() != options.samples[0].second.size()) {
      refuse(option("samples") + ": the columns must have one length, of at least one row");
    }
    add(model, option("samples"), name,
        {.kind = Kind::listed, .count = column.size(), .column = column});
  }
  for (const auto& [name, text] : options.vary)
    add(model, option("vary"), name, read_factor(trim(text)));
  for (const std::size_t parameter : draws_.emplace(model, options, parameters_).parameters()) {
    names_.push_back(model.parameters[parameter].name);
    parameters_.push_back(parameter);
  }
  if (factors_.empty() && options.draw.empty())
    refuse("give " + option("vary") + " or " + option("samples"),
           "for example: " + option("vary", "k=0.1:2:20"));
  if (!options.draw.empty() && !options.runs)
    refuse(option("draw") + " needs " + option("runs"), "for example: " + option("runs", "1000"));
  const bool has_chance = std::ranges::any_of(factors_, is_random) || !options.draw.empty();
  if (has_chance != options.runs.has_value() || options.runs == 0U) {
    refuse(options.runs
               ? option("runs") + " must be at least 1, and needs a distribution to draw from"
               : "a distribution needs " + option("runs"),
           "for example: " + option("vary", "k=lognormal(1,0.3)") + " " + option("runs", "1000"));
  }

  for (std::size_t k = 0; k < factors_.size(); ++k) {
    if (model.parameters[parameters_[k]].has_bounds())
      heed_bounds(model, parameters_[k], parameter_values(model, options.simulate.set),
                  factors_[k]);
  }
  size_ = draw_count_ = options.runs.value_or(1);
  for (std::size_t k = factors_.size(); k-- > 0;) {
    factors_[k].stride = size_;
    // The columns of the samples move together.
    if (k > 0 && k < options.samples.size()) continue;
    if (static_cast<double>(size_) * static_cast<double>(factors_[k].count) > max_runs)
      refuse("the sweep would have more than 1e12 runs");
    size_ *= factors_[k].count;
  }
}

void SweepDesign::add(const Equations& model, const std::string& option, const std::string& name,
                      Factor factor) {
  const std::size_t parameter = require_parameter(model, name, option);
  require_adjustable(model, parameter, option);
  if (std::ranges::find(parameters_, parameter) != parameters_.end())
    refuse(fmt::format("{}: {} is varied twice", option, quote(name)));
  names_.push_back(name);
  parameters_.push_back(parameter);
  factors_.push_back(std::move(factor));
}

void SweepDesign::fill(std::uint64_t run, std::span<double> values) const {
  for (std::size_t k = 0; k < factors_.size(); ++k) {
    const Factor& factor = factors_[k];
    const std::uint64_t point = run / factor.stride % factor.count;
    RandomStream random(seed_, run, k);
    switch (factor.kind) {
      case Kind::listed:
        values[k] = factor.column.empty() ? factor.numbers[point] : factor.column[point];
        break;
      case Kind::grid:
        values[k] =
            between(factor, static_cast<double>(point), static_cast<double>(factor.count - 1));
        break;
      case Kind::uniform: values[k] = between(factor, random.uniform(), 1); break;
      case Kind::normal: values[k] = normal_draw(factor, random); break;
    }
  }
  // Each point of a grid gets the same subjects, so that its results can be compared.
  RandomStream random(seed_, run % draw_count_, drawing_stream);
  draws_->fill(random, values);
}

}  // namespace odesmith
