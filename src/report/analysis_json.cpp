#include "odesmith/output.hpp"
#include "report/json.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

std::string with_warnings(Json json, const std::vector<std::string>& warnings) {
  json["warnings"] = warnings;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json variable_list(const std::vector<Check::Variable>& variables) {
  Json list = Json::array();
  for (const Check::Variable& one : variables) {
    list.push_back({{"name", one.name},
                    {"unit", one.unit},
                    {"scale", or_null(one.scale)},
                    {"scale_from", scale_origin(one)},
                    {"atol", or_null(one.atol)}});
  }
  return list;
}

Json convergence_json(const Convergence& convergence) {
  Json json{
      {"method", convergence.method}, {"variable", convergence.variable}, {"rows", Json::array()}};
  for (const auto& [step, value, error, ratio, stable] : convergence.rows) {
    json["rows"].push_back({{"step", step},
                            {"value", value},
                            {"error", error},
                            {"ratio", or_null(ratio)},
                            {"stable", stable}});
  }
  json["order"] = or_null(convergence.order);
  json["method_order"] = convergence.method_order;
  return json;
}

}  // namespace

std::string to_json(const Check& check) {
  Json json;
  json["states"] = variable_list(check.states);
  json["derived"] = variable_list(check.derived);
  json["parameters"] = Json::array();
  for (const auto& [name, unit, value] : check.parameters)
    json["parameters"].push_back({{"name", name}, {"unit", unit}, {"value", value}});
  json["loops"] = Json::array();
  for (const auto& [line, ranges, count, states, derived] : check.loops) {
    json["loops"].push_back({{"line", line},
                             {"for", ranges},
                             {"count", count},
                             {"states", states},
                             {"derived", derived}});
  }
  json["equations"] = Json::array();
  for (const auto& [species, rate] : check.equations)
    json["equations"].push_back({{"species", species}, {"rate", rate}});
  json["conserved"] = Json::array();
  for (const auto& [weights, total, is_set_by_events] : check.conserved) {
    json["conserved"].push_back({{"weights", Json::object_t(weights.begin(), weights.end())},
                                 {"total", total},
                                 {"set_by_events", is_set_by_events}});
  }
  return with_warnings(std::move(json), check.warnings);
}

std::string to_json(const Convergence& convergence) {
  Json json = convergence_json(convergence);
  json["failure"] = convergence.failure ? Json(convergence.failure->message) : Json();
  return with_warnings(std::move(json), convergence.warnings);
}

std::string to_json(const MethodComparison& comparison) {
  Json json{{"methods", Json::array()}};
  for (const Convergence& method : comparison.methods)
    json["methods"].push_back(convergence_json(method));
  json["failure"] = comparison.failure ? Json(comparison.failure->message) : Json();
  return with_warnings(std::move(json), comparison.warnings);
}

std::string to_json(const Diagnosis& diagnosis) {
  Json json;
  json["stiff"] = diagnosis.stiff;
  json["lipschitz"] = or_null(diagnosis.lipschitz);
  json["condition"] = or_null(diagnosis.condition);
  json["blow_up"] = or_null(diagnosis.blow_up);
  json["stable_step"] = {{"euler", or_null(diagnosis.euler_step)},
                         {"rk4", or_null(diagnosis.rk4_step)}};
  json["steady_state"] = diagnosis.steady_state.empty() ? Json() : Json(diagnosis.steady_state);
  json["stable"] = diagnosis.stable ? Json(*diagnosis.stable) : Json();
  json["global_error"] = Json::object();
  for (const auto& error : diagnosis.global_error)
    json["global_error"][error.name] = error.absolute;
  json["findings"] = diagnosis.findings;
  json["failure"] = diagnosis.failure ? Json(diagnosis.failure->message) : Json();
  return with_warnings(std::move(json), diagnosis.warnings);
}

std::string to_json(const ClosedForm& closed_form) {
  Json json{{"solution", Json::object()}, {"latex", Json::object()}};
  for (const auto& [name, text, latex] : closed_form.solution) {
    json["solution"][name] = text;
    json["latex"][name] = latex;
  }
  json["constants"] = closed_form.constants;
  json["conditions"] = closed_form.conditions;
  json["max_error"] = or_null(closed_form.max_error);
  json["failure"] = or_null(closed_form.failure);
  return with_warnings(std::move(json), closed_form.warnings);
}

}  // namespace odesmith
