#include "odesmith/model.hpp"

#include <algorithm>

#include "api/access.hpp"
#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/combine/model_file.hpp"
#include "formats/modelica/reader.hpp"
#include "formats/ode/reader.hpp"
#include "formats/sbml/reader.hpp"
#include "lower/sort.hpp"
#include "model/names.hpp"
#include "odesmith/simulate.hpp"
#include "report/formulas.hpp"
#include "simulate/solver.hpp"

namespace odesmith {
namespace {

std::string extension_of(const std::filesystem::path& file) {
  return lower_case(file.extension().string());
}

std::shared_ptr<const Equations> timed(ParsedModel parsed, const Stopwatch& stopwatch) {
  const std::size_t written_states = parsed.model.states.size();
  Equations equations = sort_equations(std::move(parsed));
  if (!equations.trial.routes.empty() && equations.states.size() != written_states) {
    refuse(equations.trial.routes[0].span,
           "a dose is not supported beside implicit derivatives or constraints between states");
  }
  add_trial_events(equations);
  index_parameters(equations);
  equations.graph.shrink();
  equations.load_seconds = stopwatch.seconds();
  return std::make_shared<Equations>(std::move(equations));
}

std::shared_ptr<const Equations> read_model(const Source& source, const std::string& name,
                                            const std::string& encoding = {}) {
  const Stopwatch stopwatch;
  const std::string extension = extension_of(source.name());
  if (extension == ".mo") return timed(modelica::read(source, name, encoding), stopwatch);
  if (!name.empty())
    refuse(option("model") + ": only a Modelica file or an archive holds several models");
  if (sbml::is_sbml(source)) return timed(sbml::read(source), stopwatch);
  return read_notation(source);
}

ParameterInfo info_of(const Equations& model, std::size_t index, std::span<const double> values) {
  const Parameter& parameter = model.parameters[index];
  const Interval bounds = bounds_at(model, index, values);
  const ArrayMember member = array_member(parameter.name);
  return {.name = parameter.name,
          .unit = parameter.unit,
          .value = values[index],
          .min = bounds.low,
          .max = bounds.high,
          .nominal = parameter.nominal,
          .is_initial_value = parameter.role == Parameter::Role::initial_value,
          .follows_others = !symbols_in(model.graph, parameter.value, Argument::parameter).empty(),
          .array = member.indices.empty() ? "" : member.array};
}

// A requirement allows only one value for such a parameter, as for an array's size.
bool is_pinned(const Equations& model, std::size_t parameter) {
  if (!model.sizes.empty()) return model.sizes.contains(model.parameters[parameter].name);
  return std::ranges::any_of(model.requirements, [&](const Requirement& one) {
    return model.graph[one.holds].op == Op::equal &&
           symbols_in(model.graph, one.holds, Argument::parameter) == std::vector{parameter};
  });
}

}  // namespace

// A letter with dots is a name like any other wherever the model makes sense that way.
std::shared_ptr<const Equations> read_notation(const Source& source, const Values& sizes) {
  const Stopwatch stopwatch;
  try {
    return timed(ode::read(source, {.sizes = sizes}), stopwatch);
  } catch (const InputError&) {
    if (is_ascii(source.text())) throw;
  }
  return timed(ode::read(source, {.sizes = sizes, .has_dots = true}), stopwatch);
}

Model Model::load(const std::filesystem::path& file, const std::string& name,
                  const std::string& encoding, bool ignore_fast) {
  const std::string extension = extension_of(file);
  if (extension == ".csv" || extension == ".tsv" || extension == ".xlsx") {
    refuse(quote(file.string()) + " is a table, not a model",
           "name the model first, then the data");
  }
  if (extension == ".yaml" || extension == ".yml")
    refuse(quote(file.string()) + " is a PEtab problem, not a model");
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored)) {
    const Stopwatch stopwatch;
    return Model(timed(modelica::read_folder(file, name, encoding), stopwatch));
  }
  const combine::ModelFile opened = combine::open_model_file(file, name, encoding, ignore_fast);
  return Model(read_model(opened.source, opened.name, encoding));
}

Model Model::read(const std::string& file, std::string_view text, const std::string& name) {
  const Source source(file, text);
  // SBML that came from an archive is the chosen model already.
  return Model(read_model(source, sbml::is_sbml(source) ? "" : name));
}

Model Model::parse(std::string_view text, const std::string& name) {
  return Model(read_notation(Source(name, text)));
}

const std::string& Model::file() const { return equations_->source.name(); }
std::string_view Model::text() const { return equations_->source.text(); }
const std::string& Model::time_unit() const { return equations_->time.unit; }
std::string Model::equations() const {
  return sbml::is_sbml(equations_->source) ? equations_as_formulas(*equations_)
                                           : std::string(text());
}
bool Model::is_boundary_value_problem() const { return equations_->boundary.has_value(); }

std::map<std::string, std::string> Model::units() const {
  std::map<std::string, std::string> all{{equations_->time.name, equations_->time.unit}};
  for (const Output& one : all_outputs(*equations_)) all[one.quantity->name] = one.quantity->unit;
  return all;
}

std::vector<ParameterInfo> Model::parameters(const Values& set) const {
  const Model sized = sized_for(set);
  const Equations& model = *sized.equations_;
  const std::vector<double> values = parameter_values(model, read_overrides(model, set));
  std::vector<ParameterInfo> list;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (model.parameters[i].is_public()) list.push_back(info_of(model, i, values));
  }
  return list;
}

std::optional<std::string> Model::parameter_name(std::string_view spelling) const {
  const auto index = find_parameter(*equations_, spelling);
  return index ? std::optional(equations_->parameters[*index].name) : std::nullopt;
}

void Model::require_parameter(std::string_view spelling, std::string_view asker) const {
  odesmith::require_parameter(*equations_, spelling, asker);
}

std::vector<ParameterInfo> adjustable_parameters(const Model& model, const Data& data) {
  const Equations& equations = *Access::equations(model);
  const std::vector<Parameter>& all = equations.parameters;
  const Study study = study_of(model, data);
  std::vector<std::size_t> adjustable;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto sets_it = [&](const Experiment& one) { return one.settings.contains(i); };
    if (all[i].is_public() && all[i].listed && !is_pinned(equations, i) &&
        !std::ranges::all_of(study.experiments, sets_it) &&
        !(equations.boundary && std::ranges::count(equations.boundary->open, i) > 0))
      adjustable.push_back(i);
  }
  std::ranges::stable_sort(adjustable, {}, [&](std::size_t i) { return all[i].span.begin; });
  const std::vector<double> values = parameter_values(equations, Overrides(all.size()));
  std::vector<ParameterInfo> list;
  list.reserve(adjustable.size());
  for (const std::size_t i : adjustable) list.push_back(info_of(equations, i, values));
  return list;
}

}  // namespace odesmith
