#include "report/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

Json estimates_of(const Fit& fit, const std::vector<Estimate>& estimates) {
  Json json = Json::object();
  for (const Estimate& estimate : estimates) {
    Json& own = json[estimate.name] = {{"value", estimate.value},
                                       {"stderr", or_null(estimate.standard_error)},
                                       {"lower", or_null(estimate.lower)},
                                       {"upper", or_null(estimate.upper)}};
    if (fit.population && &estimates == &fit.parameters)
      own["stderr_sandwich"] = or_null(estimate.sandwich_error);
    if (!fit.posterior) continue;
    own["mean"] = or_null(estimate.mean);
    own["rhat"] = or_null(estimate.rhat);
    own["ess"] = or_null(estimate.ess);
  }
  return json;
}

void add_population(const Fit::Population& population, Json& json) {
  json["ofv"] = population.ofv;
  json["method"] = population.method;
  json["shrinkage"] = population.shrinkage;
  for (const auto& [label, effects, values, ofv] : population.subjects)
    json["subjects"][label] = {{"effects", effects}, {"values", values}, {"ofv", ofv}};
}

// A sweep can draw from the few that are kept.
Json posterior_json(const Fit& fit) {
  constexpr std::size_t kept = 1000;
  const Fit::Posterior& posterior = *fit.posterior;
  Json json{{"chains", posterior.chains},
            {"samples", posterior.samples},
            {"divergences", posterior.divergences}};
  const std::size_t count = posterior.chains * posterior.samples;
  for (const Estimate& estimate : fit.parameters) {
    const auto place = static_cast<std::size_t>(std::ranges::find(posterior.names, estimate.name) -
                                                posterior.names.begin());
    Json& draws = json["draws"][estimate.name];
    for (std::size_t k = 0; k < count; k += 1 + (count - 1) / kept)
      draws.push_back(posterior.draws[k * posterior.names.size() + place]);
  }
  return json;
}

// A file that was written by hand may lack any of this, and then nothing can be drawn from it.
FitSpread spread_in(const Json& json) {
  FitSpread spread;
  const auto number = [](const Json& value) {
    return value.is_number() ? value.get<double>() : NAN;
  };
  const std::size_t count = json.at("parameters").size();
  if (json.contains("noise") && json["noise"].is_object()) json["noise"].get_to(spread.noise);
  if (!json.contains("correlation") || json["correlation"].size() != count) return spread;
  for (const auto& [name, estimate] : json.at("parameters").get_ref<const Json::object_t&>()) {
    const Json& row = json["correlation"].at(spread.names.size());
    if (row.size() != count) return {};
    std::ranges::transform(row, std::back_inserter(spread.correlation.emplace_back()), number);
    spread.names.push_back(name);
    spread.values.push_back(number(estimate.at("value")));
    spread.errors.push_back(number(estimate.value("stderr", Json())));
    if (!json.contains("posterior")) continue;
    const Json& draws = json["posterior"].at("draws").at(name);
    if (spread.names.size() == 1) spread.draws.resize(draws.size());
    for (std::size_t k = 0; k < spread.draws.size(); ++k)
      spread.draws[k].push_back(number(draws.at(k)));
  }
  return spread;
}

StoredFit read_fit(const Source& source) {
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
    const Json subjects = json.value("subjects", Json::object());
    for (const auto& [label, subject] : subjects.get_ref<const Json::object_t&>()) {
      for (const auto& [name, value] : subject.at("effects").get<Values>())
        values[(name + '@').append(label)] = value;
    }
    stored.spread = spread_in(json);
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

}  // namespace

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string statistics_json(const Solution& solution) { return written(statistics_of(solution)); }

void SweepStatistics::add(const Sweep& part) {
  device = part.device;
  runs += part.runs * part.weight;
  troubled += part.troubles.size();
  solved_again += part.solved_again;
}

std::string statistics_json(const SweepStatistics& counts) {
  return written({{"device", counts.device.empty() ? Json() : Json(counts.device)},
                  {"runs", counts.runs},
                  {"troubled", counts.troubled},
                  {"solved_again", counts.solved_again}});
}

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
  json["parameters"] = estimates_of(fit, fit.parameters);
  if (!fit.derived.empty()) json["derived"] = estimates_of(fit, fit.derived);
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
  if (fit.population) add_population(*fit.population, json);
  if (fit.posterior) json["posterior"] = posterior_json(fit);
  if (!fit.weights.empty()) json["weights"] = fit.weights;
  return written(json);
}

StoredFit load_fit(const std::filesystem::path& file) { return read_fit(Source::read(file)); }

StoredFit parse_fit(std::string_view text) { return read_fit(Source("the fit", text)); }

}  // namespace odesmith
