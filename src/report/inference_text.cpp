// A fit's rows and a posterior's draws, as files.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/output.hpp"
#include "report/json.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

// These are ArviZ's names.
constexpr auto sampler_columns =
    std::to_array<std::pair<std::string_view, std::vector<double> Fit::Posterior::*>>(
        {{"lp", &Fit::Posterior::log_density},
         {"acceptance_rate", &Fit::Posterior::acceptance},
         {"step_size", &Fit::Posterior::step_size},
         {"tree_depth", &Fit::Posterior::depth},
         {"n_steps", &Fit::Posterior::leapfrogs},
         {"diverging", &Fit::Posterior::diverged},
         {"energy", &Fit::Posterior::energy}});

const Fit::Posterior& posterior_of(const Fit& fit) {
  if (!fit.posterior) refuse("this fit has no draws", "give " + option("posterior"));
  return *fit.posterior;
}

}  // namespace

std::string to_csv(std::span<const FitRow> rows) {
  const bool has_typical =
      std::ranges::any_of(rows, [](auto& row) { return !std::isnan(row.typical); });
  std::string text =
      "experiment,variable,time,observed,censored,predicted,lower,upper,residual,weighted";
  text += has_typical ? ",typical,conditional\n" : "\n";
  for (const FitRow& row : rows) {
    text += csv_cell(row.experiment) + "," + csv_cell(row.variable);
    std::vector<double> numbers{row.time,
                                row.observed,
                                1.0 * row.censored,
                                row.predicted,
                                row.lower,
                                row.upper,
                                row.censored != 0 ? NAN : row.observed - row.predicted,
                                row.weighted};
    if (has_typical) numbers.insert(numbers.end(), {row.typical, row.conditional});
    for (const double number : numbers)
      text += "," + (std::isnan(number) ? "" : exact_digits(number));
    text += '\n';
  }
  return text;
}

std::string draws_csv(const Fit& fit) {
  const Fit::Posterior& posterior = posterior_of(fit);
  std::string text = "chain,draw";
  for (const std::string& name : posterior.names) text += "," + csv_cell(name);
  for (const auto& [name, values] : sampler_columns) text += fmt::format(",{}__", name);
  for (std::size_t k = 0; k < posterior.chains * posterior.samples; ++k) {
    text += fmt::format("\n{},{}", k / posterior.samples, k % posterior.samples);
    for (const double value :
         std::span(posterior.draws).subspan(k * posterior.names.size(), posterior.names.size()))
      (text += ',') += exact_digits(value);
    for (const auto& [name, values] : sampler_columns)
      (text += ',') += exact_digits((posterior.*values)[k]);
  }
  return text + '\n';
}

std::string draws_json(const Fit& fit) {
  const Fit::Posterior& posterior = posterior_of(fit);
  const auto by_chain = [&](const auto& value_at) {
    Json chains = Json::array();
    for (std::size_t k = 0; k < posterior.chains * posterior.samples; ++k)
      chains[k / posterior.samples].push_back(value_at(k));
    return chains;
  };
  Json json;
  for (std::size_t j = 0; j < posterior.names.size(); ++j)
    json["posterior"][posterior.names[j]] =
        by_chain([&](std::size_t k) { return posterior.draws[k * posterior.names.size() + j]; });
  for (const auto& column : sampler_columns) {
    json["sample_stats"][std::string(column.first)] = by_chain([&](std::size_t k) {
      const double value = (posterior.*column.second)[k];
      return column.first == "diverging" ? Json(value != 0) : Json(value);
    });
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace odesmith
