#include "report/json.hpp"

#include <fmt/core.h>

#include "base/option_names.hpp"
#include "base/source.hpp"
#include "base/text.hpp"
#include "odesmith/output.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

constexpr int fit_format = 1;

std::string written(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json statistics_of(const Solution& solution) {
  const Statistics& s = solution.statistics;
  Json json;
  json["method"] = s.method;
  json["backend"] = name_of(s.backend);
  json["steps"] = s.steps;
  json["rejected"] = s.rejected;
  json["rhs_evaluations"] = s.rhs_evaluations;
  json["jacobians"] = s.jacobians;
  json["factorizations"] = s.factorizations;
  json["events"] = s.events;
  json["switches"] = Json::array();
  for (const auto& [t, to] : s.switches) json["switches"].push_back({{"t", t}, {"to", to}});
  json["verified"] = s.verified;
  json["error_estimate"] = or_null(s.error_estimate);
  json["seconds"] = {
      {"load", s.seconds.load}, {"compile", s.seconds.compile}, {"solve", s.seconds.solve}};
  if (s.noise_floor) {
    json["nodes"] = s.nodes;
    json["noise_floor"] = *s.noise_floor;
  }
  json["warnings"] = solution.warnings;
  return json;
}

}  // namespace

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string statistics_json(const Solution& solution) { return written(statistics_of(solution)); }

std::string statistics_json(const Fit& fit) {
  return written({{"backend", name_of(fit.backend)},
                  {"starts", fit.starts},
                  {"rhs_evaluations", fit.rhs_evaluations}});
}

Json remarks_of(const Solution& solution) {
  Json json;
  json["statistics"] = statistics_of(solution);
  json["warnings"] = solution.warnings;
  json["failure"] = nullptr;
  if (const auto& failure = solution.failure) {
    json["failure"] = {
        {"t", failure->time}, {"variable", failure->variable}, {"message", failure->message}};
  }
  return json;
}

std::string to_json(const Fit& fit) {
  Json json;
  json["format"] = fit_format;
  json["parameters"] = Json::object();
  for (const Estimate& estimate : fit.parameters) {
    json["parameters"][estimate.name] = {{"value", estimate.value},
                                         {"stderr", or_null(estimate.standard_error)},
                                         {"lower", or_null(estimate.lower)},
                                         {"upper", or_null(estimate.upper)}};
  }
  json["fixed"] = fit.fixed;
  json["units"] = Json::object();
  for (const auto& [name, value] : fit.values()) {
    const auto unit = fit.units.find(name.substr(0, name.find('@')));
    if (unit != fit.units.end() && !unit->second.empty()) json["units"][name] = unit->second;
  }
  json["time_unit"] = fit.time_unit;
  json["measurements"] = fit.measurements;
  json["rss"] = fit.rss;
  json["nllh"] = fit.nllh;
  json["aic"] = fit.aic;
  if (fit.chi2) json["chi2"] = *fit.chi2;
  if (fit.log_posterior) {
    json["log_prior"] = fit.log_prior;
    json["log_posterior"] = *fit.log_posterior;
  }
  json["rmse"] = fit.rmse;
  json["noise"] = fit.noise;
  json["correlation"] = fit.correlation;
  json["starts"] = fit.starts;
  json["starts_agreed"] = fit.starts_agreed;
  json["alternatives"] = Json::array();
  for (const auto& [values, nllh] : fit.alternatives)
    json["alternatives"].push_back({{"values", values}, {"nllh", nllh}});
  json["converged"] = fit.converged;
  json["rhs_evaluations"] = fit.rhs_evaluations;
  json["warnings"] = fit.warnings;
  if (const auto& training = fit.training) {
    json["training"] = {{"weights", training->weights},
                        {"determined", training->determined},
                        {"decay", training->decay},
                        {"validation_rmse", training->validation_rmse}};
  }
  if (!fit.weights.empty()) json["weights"] = fit.weights;
  return written(json);
}

StoredFit load_fit(const std::filesystem::path& file) {
  const Source source = Source::read(file);
  const std::string hint = option("params") + " takes the file that 'odesmith fit -o' writes";
  constexpr int deepest_nesting = 100;
  StoredFit stored;
  Values& values = stored.values;
  try {
    // A JSON value is copied by recursion.
    const Json json = Json::parse(source.text(), [&](int depth, Json::parse_event_t, Json&) {
      if (depth > deepest_nesting) refuse(quote(source.name()) + " is nested too deeply", hint);
      return true;
    });
    if (json.at("format") != fit_format) {
      refuse(fmt::format("{} is not a fit file of format {}", quote(source.name()), fit_format),
             "a later version of odesmith may have written it");
    }
    if (json.contains("converged") && json["converged"] == false)
      stored.warnings.push_back("the fit in " + quote(source.name()) + " did not converge");
    if (json.contains("fixed")) values = json["fixed"].get<Values>();
    if (json.contains("units")) json["units"].get_to(stored.units);
    stored.time_unit = json.value("time_unit", "");
    if (json.contains("weights")) values.merge(json["weights"].get<Values>());
    for (const auto& [name, estimate] : json.at("parameters").get_ref<const Json::object_t&>()) {
      values[name] = estimate.at("value").get<double>();
    }
  } catch (const Json::parse_error& error) {
    const std::size_t place = std::min(error.byte - 1, source.text().size());
    refuse(source.span(place, place), "this is not valid JSON", hint);
  } catch (const Json::exception&) {
    refuse(quote(source.name()) +
               " is not a fit file: it needs \"format\", and \"parameters\" that each have a "
               "\"value\"",
           hint);
  }
  return stored;
}

}  // namespace odesmith
