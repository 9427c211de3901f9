#include "formats/petab/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "formats/petab/formula.hpp"
#include "formats/petab/origin.hpp"
#include "formats/petab/parameters.hpp"
#include "formats/petab/plans.hpp"
#include "formats/sbml/mathml.hpp"
#include "formats/sbml/reader.hpp"

namespace odesmith::petab {
namespace {

// A parameter such as `total = A + B` means the model's own start, even where the states then start
// from a steady one. So the states that parameters read get initial values of their own.
void detach_initial_values(Equations& model) {
  std::vector<bool> is_read(model.parameters.size());
  for (std::size_t i = is_read.size(); i-- > 0;) {
    if (model.parameters[i].role != Parameter::Role::ordinary && !is_read[i]) continue;
    for (const std::size_t k :
         symbols_in(model.graph, model.parameters[i].value, Argument::parameter))
      is_read[k] = true;
  }
  for (State& state : model.states) {
    if (!is_read[state.initial_value]) continue;
    const Id own = model.graph.symbol(Argument::parameter, state.initial_value);
    state.initial_value = model.parameters.size();
    add_parameter(model, {.name = state.name, .span = state.span}, Parameter::Role::internal, own);
  }
}

class Reader {
 public:
  Reader(const std::shared_ptr<const Files>& files, const Design& design,
         const std::vector<Plan>& plans, Equations model, const Values& set, bool fixed)
      : files_(*files),
        design_(design),
        plans_(plans),
        model_(std::make_shared<Equations>(std::move(model))),
        graph_(model_->graph),
        origin_(std::make_shared<PetabOrigin>(files)),
        problem_{.model = model_,
                 .title = files_.title,
                 .group = files_.version == 1 ? "condition" : "experiment",
                 .first_output_parameter = model_->parameters.size(),
                 .warnings = model_->warnings},
        parameters_(read_parameters(files_, set, fixed, problem_)),
        observable_rows_(by_id(files_.observables, "observableId")) {
    for (const auto& [id, value] : parameters_) {
      origin_->values[id] = value.number;
      table_names_.insert(files_.in_model(id));
    }
    for (const Plan& plan : plans) {
      for (const Setting& setting : plan.run) table_names_.insert(setting.target);
    }
    for (const Output& one : all_outputs(*model_)) {
      const Slot* slot = std::get_if<Slot>(&one.value);
      names_[one.quantity->name] =
          slot != nullptr ? graph_.symbol(slot->argument, slot->index) : std::get<Id>(one.value);
    }
  }

  Problem read() {
    for (const Protocol& protocol : design_.protocols) {
      problem_.conditions.push_back(
          {.experiment = {.label = protocol.label, .start = protocol.periods[0].time},
           .where = fmt::format(" ({} {})", problem_.group, quote(protocol.label))});
    }
    add_measurements();
    add_partials();
    for (std::size_t k = 0; k < plans_.size(); ++k) finish_condition(k);
    problem_.petab = origin_;
    const std::size_t first = model_->derived.size();
    std::ranges::copy(outputs_, std::back_inserter(model_->derived));
    for (const Derived& output : std::span(model_->derived).subspan(first))
      problem_.outputs.push_back({&output, output.value});
    return std::move(problem_);
  }

 private:
  // A name that only the tables know becomes a parameter when a formula first reads it.
  Expr value_of(const Field& name) {
    if (const auto number = name.as_number()) return {graph_, graph_.constant(*number)};
    const std::string id = files_.in_model(name.text());
    if (!names_.contains(id)) {
      if (table_names_.contains(id)) {
        const Id undefined = graph_.constant(std::numeric_limits<double>::quiet_NaN());
        names_[id] = add_parameter(*model_, {.name = id}, Parameter::Role::ordinary, undefined);
      } else if (id == "time" || id == "t") {
        return {graph_, graph_.symbol(Argument::time)};
      } else if (id == "pi") {
        return {graph_, graph_.constant(std::numbers::pi)};
      }
    }
    if (const auto known = names_.find(id); known != names_.end()) return {graph_, known->second};
    return {graph_, look_up(names_, name, "model or the parameter table")};
  }

  // The place of `name` among the placeholders of one `kind`, from 1; or else 0.
  std::size_t placeholder(const Record& observable, const std::string& kind,
                          const std::string& name) const {
    if (files_.version == 2) {
      const std::vector<Field> parts = observable[kind + "Placeholders"].parts();
      const auto place = std::ranges::find(parts, name, &Field::text);
      return place == parts.end() ? 0 : static_cast<std::size_t>(place - parts.begin()) + 1;
    }
    const std::string prefix = kind + "Parameter", suffix = "_" + observable["observableId"].text();
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) return 0;
    const auto number =
        parse_number(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
    return static_cast<std::size_t>(std::clamp(number.value_or(0), 0.0, 1e9));
  }

  // `kind` is "observable" or "noise". A noise's formula may name its `observed` value.
  Expr formula(const Record& observable, const Record& measurement, const std::string& kind,
               std::optional<Expr> observed) {
    const std::string id = observable["observableId"].text();
    const Field own = measurement[kind + "Parameters"];
    std::size_t used = observable[kind + "Placeholders"].parts().size();
    const auto named = [&](const Field& name) {
      const std::string text = name.text();
      for (const std::string family : {"observable", "noise"}) {
        const std::size_t number = placeholder(observable, family, text);
        if (number == 0) continue;
        const Field cell = measurement[family + "Parameters"];
        const std::vector<Field> parts = cell.parts();
        if (number > parts.size())
          cell.fail(
              fmt::format("this row's {}Parameters give no value for {}", family, quote(text)));
        if (family == kind) used = std::max(used, number);
        return value_of(parts[number - 1]);
      }
      return observed && text == id && !names_.contains(id) ? *observed : value_of(name);
    };
    const auto operate = [&](const sbml::Term& term, std::span<const Expr> arguments) {
      if (term.kind == sbml::Term::Kind::name) return named({term.span});
      if (term.kind == sbml::Term::Kind::number) return Expr(graph_, graph_.constant(term.value));
      if (const auto result = sbml::operate(graph_, term.name, arguments)) return *result;
      refuse(term.span, fmt::format("there is no function {} of {} arguments",
                                    quote(term.span.text()), arguments.size()));
    };
    const Expr result = sbml::evaluate(
        read_formula(observable.required(kind + "Formula"), files_.version), operate);
    if (own.parts().size() > used) {
      own.fail(fmt::format("the {} formula of {} takes {} of these values", kind, quote(id), used),
               files_.version == 1
                   ? "a placeholder is written " + kind + "Parameter1_" + printable(id)
                   : "placeholders are listed in the column " + kind + "Placeholders");
    }
    return result;
  }

  std::size_t output(const std::string& name, Id value) {
    const auto [place, added] = output_of_.try_emplace({name, value}, outputs_.size());
    if (added) outputs_.push_back({{.name = name, .listed = false}, value});
    return place->second;
  }

  std::size_t observable_number(const Record& observable) {
    const std::string id = observable["observableId"].text();
    const auto [place, added] = observable_numbers_.try_emplace(id, observable_numbers_.size());
    if (!added) return place->second;
    const std::array bases{0.0, 1.0, std::numbers::ln10};
    std::vector<std::string> kinds{"normal", "laplace", "log-normal", "log-laplace"};
    if (files_.version == 1) kinds.resize(2);
    const std::size_t kind = observable["noiseDistribution"].choice(kinds);
    const Field transformation = observable["observableTransformation"];
    const std::size_t scale = transformation.choice({"lin", "log", "log10"});
    if (files_.version == 2 && scale > 0)
      transformation.fail("this column belongs to version 1 of PEtab",
                          "version 2 has the 'noiseDistribution' log-normal");
    problem_.observables.push_back({.name = id,
                                    .shape = kind % 2 == 0 ? Shape::normal : Shape::laplace,
                                    .log_of_base = kind >= 2 ? 1 : bases[scale]});
    return place->second;
  }

  void add_measurements() {
    std::vector<Datum> data;
    for (const Record& record : files_.measurements) {
      const Condition& condition = problem_.conditions[design_.protocol_of[data.size()]];
      data.push_back(read_datum(record, condition.experiment.start));
    }
    std::vector<std::size_t> rows(data.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return data[row].time; });
    origin_->measurements.resize(rows.size());
    for (const std::size_t row : rows) {
      std::vector<Datum>& list = problem_.conditions[design_.protocol_of[row]].data;
      origin_->measurements[row] = {design_.protocol_of[row], list.size()};
      list.push_back(data[row]);
    }
  }

  Datum read_datum(const Record& record, double start) {
    const Record& observable =
        look_up(observable_rows_, record.required("observableId"), "observable table");
    const Field time = record.required("time");
    const Field value = record.required("measurement");
    if (time.number() < start)
      time.fail(
          fmt::format("a measurement cannot come before the start, which is at time {}", start));
    Datum datum{time.number(), value.number(), observable_number(observable), 0};
    const Observable& about = problem_.observables[datum.observable];
    if (std::isinf(datum.value)) value.fail("a measurement must be finite");
    if (about.log_of_base > 0 && datum.value <= 0)
      value.fail(quote(about.name) +
                 " is on a logarithmic scale, so its measurements must be above zero");
    const Expr observed = formula(observable, record, "observable", std::nullopt);
    const Expr noise = formula(observable, record, "noise", observed);
    datum.output = output(about.name, observed.id);
    datum.sd = graph_.constant_value(noise.id);
    if (!datum.sd) datum.sd_output = output("noise of " + about.name, noise.id);
    if (datum.sd && !(*datum.sd > 0))
      record["noiseParameters"].fail("the noise of this measurement is not above zero");
    return datum;
  }

  // Scales, offsets and noise levels leave the states alone, so they need no sensitivity equations.
  void add_partials() {
    const std::size_t count = problem_.unknowns.empty() ? 0 : outputs_.size();
    for (std::size_t k = 0; k < count; ++k) {
      const Derived of = outputs_[k];
      for (const std::size_t parameter : symbols_in(graph_, of.value, Argument::parameter)) {
        if (parameter < problem_.first_output_parameter) continue;
        const Id slope = tangents(graph_, std::array{of.value}, [&](Slot slot) {
          return slot == Slot{Argument::parameter, parameter} ? Graph::one : Graph::zero;
        })[0];
        problem_.partials[k].push_back({parameter, output("a derivative of an observable", slope)});
      }
    }
  }

  static void put(Setup& setup, std::size_t parameter, const Value& value) {
    setup.overrides[parameter] = value.number;
    setup.unknowns.erase(parameter);
    if (value.unknown) setup.unknowns[parameter] = *value.unknown;
  }

  // The parameter, or the initial value, that `id` sets; nothing where no formula reads it.
  std::optional<std::size_t> target(const std::string& id, const Field& place) const {
    if (const auto index = find_parameter(*model_, id)) return index;
    if (const auto index = find_parameter(*model_, id + "(0)")) return index;
    if (names_.contains(id))
      place.fail(quote(id) + " cannot be set, since a rule of the model defines it");
    return std::nullopt;
  }

  const Setup& table_setup() {
    if (table_setup_) return *table_setup_;
    Setup& result = table_setup_.emplace(Overrides(model_->parameters.size()));
    for (const Record& record : files_.parameters) {
      const Field id = record["parameterId"];
      if (const auto index = target(files_.in_model(id.text()), id))
        put(result, *index, parameters_.at(id.text()));
    }
    return result;
  }

  Setup setup(std::span<const Setting> settings) {
    Setup result = table_setup();
    for (const auto& [name, place, number, parameter] : settings) {
      const auto index = target(name, place);
      if (!index && !is_in_observables(files_, place.text()))
        look_up(names_, place, "model or its observables");
      if (index) put(result, *index, parameter.empty() ? Value{number} : parameters_.at(parameter));
    }
    return result;
  }

  // A parameter that only outputs read needs a value only where they are measured.
  void complete(Setup& setup, std::span<const Datum> data, const Field& place) const {
    for (std::size_t i = problem_.first_output_parameter; i < setup.overrides.size(); ++i) {
      if (setup.overrides[i]) continue;
      const auto reads_it = [&](std::size_t output) {
        return std::ranges::count(symbols_in(graph_, outputs_[output].value, Argument::parameter),
                                  i);
      };
      for (const Datum& datum : data) {
        if (reads_it(datum.output) + reads_it(datum.sd_output.value_or(datum.output)) > 0)
          place.fail("this " + problem_.group + " gives no value for " +
                     quote(model_->parameters[i].name));
      }
      setup.overrides[i] = 1;
    }
    require_finite(*model_, parameter_values(*model_, setup.overrides));
  }

  void finish_condition(std::size_t index) {
    const Plan& plan = plans_[index];
    const Field& place = design_.protocols[index].place;
    Condition& condition = problem_.conditions[index];
    condition.setup = setup(plan.run);
    complete(condition.setup, condition.data, place);
    if (!plan.rest) return;
    complete(condition.equilibration.emplace(setup(*plan.rest)), {}, place);
    for (std::size_t i = 0; i < model_->states.size(); ++i) {
      const State& state = model_->states[i];
      if (plan.reset.contains(sbml::id_of(state.name))) continue;
      condition.carried.push_back(i);
      condition.setup.unknowns.erase(state.initial_value);
    }
  }

  const Files& files_;
  const Design& design_;
  const std::vector<Plan>& plans_;
  std::shared_ptr<Equations> model_;
  Graph& graph_;
  std::shared_ptr<PetabOrigin> origin_;
  Problem problem_;
  std::map<std::string, Value> parameters_;
  std::map<std::string, Record> observable_rows_;
  std::set<std::string> table_names_;  // Those that some table gives a value.
  std::optional<Setup> table_setup_;
  std::map<std::string, Id> names_;
  std::map<std::string, std::size_t> observable_numbers_;
  std::map<std::pair<std::string, Id>, std::size_t> output_of_;
  std::vector<Derived> outputs_;
};

}  // namespace

Problem read(const std::shared_ptr<const Files>& files,
             const std::function<Equations(ParsedModel)>& sort, const Values& set, bool fixed) {
  const Design design(*files);
  sbml::Document document = sbml::parse(files->model);
  const std::vector<Plan> plans = make_plans(*files, design, document);
  Equations model = sort(sbml::read(files->model, document));
  for (State& state : model.states) state.listed &= state.name.find(' ') == std::string::npos;
  if (std::ranges::any_of(plans, [](const Plan& one) { return one.rest.has_value(); }))
    detach_initial_values(model);
  return Reader(files, design, plans, std::move(model), set, fixed).read();
}

}  // namespace odesmith::petab
