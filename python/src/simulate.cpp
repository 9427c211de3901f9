#include "keywords.hpp"
#include "odesmith/fit.hpp"
#include "odesmith/output.hpp"
#include "odesmith/sweep.hpp"

namespace odesmith::python {
namespace {

nb::tuple simulate_model(Model model, nb::dict given) {
  Keywords keywords(std::move(given));
  SimulateOptions options;
  const Data data = keywords.data();
  keywords.take(model, options);
  keywords.take("sensitivity", options.sensitivity);
  log_notes(model, data);
  keywords.finish();
  Solution solution = unlocked([&] { return simulate(model, data, options); });
  const std::size_t rows = solution.times.size();
  auto times = to_array(std::move(solution.times), {rows});
  auto values = to_array(std::move(solution.values), {rows, solution.names.size()});
  const bool is_quiet = solution.warnings.empty() && !solution.failure;
  return nb::make_tuple(times, values, is_quiet, std::move(solution));
}

nb::tuple sweep_model(Model model, nb::dict given) {
  Keywords keywords(std::move(given));
  SweepOptions options;
  std::vector<std::pair<std::string, Numbers>> samples;
  const Data data = keywords.data();
  keywords.take(model, options.simulate);
  log_notes(model, data);
  keywords.take("vary", options.vary);
  keywords.take("samples", samples);
  std::string fit_text;
  std::vector<std::string> kept_names;
  keywords.take("draw", options.draw);
  keywords.take("stored_text", fit_text);
  keywords.take("kept", kept_names);
  Values kept;
  for (const std::string& name : kept_names) kept[name] = 0;
  if (!fit_text.empty()) options.spread = spread_for(model, parse_fit(fit_text), kept);
  keywords.take("runs", options.runs);
  keywords.take("seed", options.seed);
  keywords.take("device", options.device);
  keywords.take("threads", options.threads);
  keywords.take("shard", options.shard);
  keywords.take("shards", options.shards);
  keywords.finish();
  for (const auto& [name, column] : samples) options.samples.emplace_back(name, to_vector(column));
  Sweep result = unlocked([&] { return sweep(model, data, options); });
  return nb::make_tuple(
      result.time_name, result.varied, result.names, result.first_run,
      to_array(std::move(result.settings), {result.runs, result.varied.size()}),
      to_array(std::move(result.times), {result.runs, result.rows}),
      to_array(std::move(result.values), {result.runs, result.rows, result.names.size()}),
      result.troubles, result.warnings);
}

}  // namespace

void bind_simulate(nb::module_& module) {
  // What a solution holds beside its numbers is converted only when it is asked for.
  nb::class_<Solution>(module, "Remarks")
      .def("unpack",
           [](const Solution& solution) {
             const auto failure =
                 solution.failure ? std::optional(solution.failure->message) : std::nullopt;
             return nb::make_tuple(solution.time_name, solution.names, solution.group_name,
                                   solution.groups, solution.warnings, failure);
           })
      .def("statistics", nb::overload_cast<const Solution&>(statistics_json));
  module.def("simulate", simulate_model);
  module.def("sweep", sweep_model);
}

}  // namespace odesmith::python
