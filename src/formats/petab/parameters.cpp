#include "formats/petab/parameters.hpp"

#include <fmt/core.h>

#include <numbers>

#include "base/option_names.hpp"
#include "formats/petab/priors.hpp"

namespace odesmith::petab {
namespace {

const std::vector<std::string> prior_kinds{"parameterScaleUniform",
                                           "uniform",
                                           "normal",
                                           "laplace",
                                           "logNormal",
                                           "logLaplace",
                                           "parameterScaleNormal",
                                           "parameterScaleLaplace"};

// A prior is a range of values, or a peak.
struct Belief {
  std::optional<Interval> range{};
  std::optional<Prior> prior{};
  bool linear = false;
};

// `log_of_base` is that of the parameter's scale, or 0.
Belief read_belief(const Record& record, const std::string& purpose, double log_of_base) {
  const std::string& kind = prior_kinds[record[purpose + "PriorType"].choice(prior_kinds)];
  const Field cell = record[purpose + "PriorParameters"];
  const bool uniform = kind.ends_with("niform");
  if (uniform && cell.is_empty()) return {.linear = kind == "uniform"};
  const std::vector<Field> parts = cell.parts();
  if (parts.size() != 2)
    cell.fail("the prior " + quote(kind) + " needs two numbers", "write them as in 0;1");
  const bool on_scale = kind.starts_with("parameterScale") && log_of_base > 0;
  const double a = parts[0].number() * (on_scale ? log_of_base : 1);
  const double b = parts[1].number() * (on_scale ? log_of_base : 1);
  if (!(uniform ? a < b : b > 0 && std::isfinite(a + b))) cell.fail("this prior has no width");
  if (uniform)
    return {.range = on_scale ? Interval{std::exp(a), std::exp(b)} : Interval{a, b},
            .linear = !on_scale};
  return {.prior = Prior{kind.ends_with("aplace") ? Shape::laplace : Shape::normal, a, b,
                         on_scale || kind.starts_with("log"), on_scale}};
}

void add_scale_and_beliefs(const Record& record, Unknown& unknown) {
  const std::array bases{0.0, 1.0, std::numbers::ln10};
  const double log_of_base =
      bases[record.required("parameterScale").choice({"lin", "log", "log10"})];
  unknown.logarithmic = log_of_base > 0;
  Interval& bounds = unknown.bounds;
  if (log_of_base > 0 && bounds.low <= 0)
    record["lowerBound"].fail("on a logarithmic scale the bounds must be above zero");
  const Belief objective = read_belief(record, "objective", log_of_base);
  if (objective.range)
    bounds = {std::max(bounds.low, objective.range->low),
              std::min(bounds.high, objective.range->high)};
  const Belief start = read_belief(record, "initialization", log_of_base);
  unknown.prior = objective.prior;
  unknown.start_prior = start.prior;
  unknown.start_range = start.range;
  unknown.starts_linear = start.linear;
}

Unknown read_unknown(const Record& record, int version, std::optional<double> guess) {
  const Field low = record.required("lowerBound");
  Unknown unknown{.name = record["parameterId"].text(),
                  .bounds = {low.number(), record.required("upperBound").number()}};
  const Interval& bounds = unknown.bounds;
  if (version == 1) {
    add_scale_and_beliefs(record, unknown);
  } else {
    add_prior(record, unknown);
    unknown.logarithmic = bounds.low > 0;  // Version 2 leaves the scale of the search open.
  }
  if (!(bounds.low <= bounds.high)) low.fail("the lower bound lies above the upper one");
  if (!guess && !std::isfinite(bounds.width()))
    record["nominalValue"].fail("a parameter without finite bounds needs a 'nominalValue'");
  unknown.guess = guess.value_or(unknown.logarithmic == true ? std::sqrt(bounds.low * bounds.high)
                                                             : (bounds.low + bounds.high) / 2);
  if (!std::isfinite(unknown.guess) || !bounds.contains(unknown.guess)) {
    record["nominalValue"].fail(fmt::format("the guess {} = {} lies outside its bounds, {} to {}",
                                            printable(unknown.name), unknown.guess, bounds.low,
                                            bounds.high));
  }
  return unknown;
}

}  // namespace

std::map<std::string, Value> read_parameters(const Files& files, const Values& set, bool fixed,
                                             Problem& problem) {
  std::map<std::string, Value> table;
  std::vector<std::string> names;
  for (const Record& record : files.parameters) {
    const Field id = record.required("parameterId");
    const std::string& name = names.emplace_back(id.text());
    const bool estimated = is_estimated(record) && !fixed;
    std::optional<double> given;
    if (set.contains(name)) {
      given = set.at(name);
    } else if (!estimated || !record["nominalValue"].is_empty()) {
      given = record.required("nominalValue").number();
    }
    Value value{given.value_or(0)};
    if (estimated) {
      value.unknown = problem.unknowns.size();
      value.number =
          problem.unknowns.emplace_back(read_unknown(record, files.version, given)).guess;
    } else if (set.contains(name)) {
      problem.fixed[name] = value.number;
    }
    if (!table.emplace(name, value).second) id.fail(quote(name) + " is listed twice");
  }
  for (const auto& [name, value] : set) {
    if (!table.contains(name))
      refuse(option("set") + ": " + quote(name) + " is not in the parameter table",
             suggestion(name, names));
  }
  return table;
}

}  // namespace odesmith::petab
