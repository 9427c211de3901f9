#include "formats/sbml/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "formats/sbml/edit.hpp"
#include "formats/sbml/schema.hpp"
#include "model/unit.hpp"

namespace odesmith::sbml {
namespace {

class Parser {
 public:
  explicit Parser(const Markup& markup) : markup_(markup), model_(child(markup.root(), "model")) {}

  Document parse() {
    level_ = markup_.number(markup_.root(), "level").value_or(0);
    if (level_ == 1)
      markup_.fail(markup_.root(), "SBML Level 1 is not supported",
                   "convert the file to Level 2 or 3");
    if (level_ != 2 && level_ != 3)
      markup_.fail(markup_.root(), "this is not valid SBML: its 'level' must be 2 or 3");
    check_schema(markup_);
    if (!model_) markup_.fail(markup_.root(), "this SBML file holds no model");
    document_.time_unit = time_unit();
    for (const Element one : items_of(model_, "listOfCompartments"))
      compartments_[id_of(one)] = one;
    read_each("listOfFunctionDefinitions", &Parser::read_function);
    read_each("listOfSpecies", &Parser::read_species);
    read_each("listOfCompartments", &Parser::read_compartment);
    read_each("listOfParameters", &Parser::read_parameter);
    read_each("listOfInitialAssignments", &Parser::read_rule);
    read_each("listOfRules", &Parser::read_rule);
    read_each("listOfReactions", &Parser::read_reaction);
    read_each("listOfEvents", &Parser::read_event);
    if (!items_of(model_, "listOfConstraints").empty()) warn("its constraints are not checked");
    for (const Element one : children(child(model_, "annotation"), "timeCourse")) {
      if (namespace_of(prefix_of(one.name()), one) == TimeCourse::uri) read_course(one);
    }
    return std::move(document_);
  }

 private:
  void read_each(std::string_view list, void (Parser::*read)(Element)) {
    for (const Element one : items_of(model_, list)) (this->*read)(one);
  }

  void warn(const std::string& text) {
    document_.warnings.push_back(printable(markup_.source().name() + ": " + text));
  }

  Math noted(Math math) {
    for (const Term& term : math.terms) {
      if (term.kind == Term::Kind::operation && term.name == "delay" && !document_.delay)
        document_.delay = term.span;
    }
    return math;
  }
  Math math(Element owner) { return noted(math_within(markup_, owner)); }

  std::string id_of(Element element) const {
    std::string id = markup_.text(element, "id");
    const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (!is_ascii(id) || !std::ranges::all_of(id, is_allowed) || std::isdigit(id[0]) != 0) {
      markup_.fail(element, "this is not valid SBML: " + quote(id) + " is no id",
                   "an id has letters, digits and _, and starts with no digit");
    }
    return id;
  }

  // Level 3 has no defaults.
  bool flag(Element element, const char* name, bool in_level_2) const {
    return markup_.flag(element, name, level_ == 2 ? std::optional(in_level_2) : std::nullopt);
  }

  // Level 2 takes seconds where a file says nothing, but such files mostly mean another unit.
  std::string time_unit() const {
    const std::string_view id = level_ < 3 ? "time" : model_.attribute("timeUnits").value();
    for (const Element definition : items_of(model_, "listOfUnitDefinitions")) {
      if (definition.attribute("id").value() != id) continue;
      const std::vector<Element> units = items_of(definition, "listOfUnits");
      if (units.size() != 1 || units[0].attribute("kind").value() != std::string_view("second") ||
          markup_.number(units[0], "exponent").value_or(1) != 1)
        return "";
      const double seconds = markup_.number(units[0], "multiplier").value_or(1) *
                             std::pow(10, markup_.number(units[0], "scale").value_or(0));
      if (!(seconds > 0 && std::isfinite(seconds))) return "";
      const std::string text = exact_digits(seconds) + " s";
      return name_of_time_unit(Unit::parse(text).value_or(Unit())).value_or(text);
    }
    return id == "second" ? "s" : "";
  }

  Symbol& add(Symbol::Kind kind, Element element, std::string id) {
    return document_.symbols.emplace_back(Symbol{kind, std::move(id), markup_.span(element)});
  }

  void read_function(Element from) {
    Function& function = document_.functions.emplace_back(id_of(from));
    function.body.span = markup_.span(from);
    Element lambda = child(from, "math");
    if (child(lambda, "semantics")) lambda = child(lambda, "semantics");
    for (const Element part : children(child(lambda, "lambda"))) {
      if (name_of(part) == "bvar") {
        if (!child(part, "ci"))
          markup_.fail(part, "this is not valid SBML: an argument needs a name");
        function.arguments.push_back(read_mathml(markup_, child(part, "ci")).terms[0].name);
      } else if (function.body.empty()) {
        function.body = noted(read_mathml(markup_, part));
      } else {
        markup_.fail(part, "this is not valid SBML: a function has one formula");
      }
    }
    give_annotated_meaning(from, function);
  }

  // What older levels cannot say, COPASI writes as a function with an annotation.
  void give_annotated_meaning(Element from, Function& function) {
    const Element annotation = child(from, "annotation");
    if (child(annotation, "distribution"))
      warn(quote(function.id) + " stands for a random number, and its formula is used instead");
    const std::vector<Term>& body = function.body.terms;
    if (body.size() != 1 || !std::isnan(body[0].value)) return;
    if (is_copasi_rate(from) && function.arguments.size() == 1) {
      function.body = Math::of("rateOf", {Math::name(function.arguments[0], function.body.span)});
    } else if (child(annotation, "symbols") || child(annotation, "distribution")) {
      function.body.terms.clear();
    }
  }

  bool has_no_dimensions(Element compartment) const {
    return markup_.number(compartment, "spatialDimensions") == 0;
  }

  void read_species(Element from) {
    Symbol& species = add(Symbol::Kind::species, from, id_of(from));
    species.constant = markup_.flag(from, "constant", false);
    species.boundary = flag(from, "boundaryCondition", false);
    species.compartment = markup_.text(from, "compartment");
    const auto compartment = compartments_.find(species.compartment);
    if (compartment == compartments_.end())
      markup_.fail(from, "there is no compartment " + quote(species.compartment));
    species.means_amount =
        flag(from, "hasOnlySubstanceUnits", false) ||
        (has_no_dimensions(compartment->second) && !compartment->second.attribute("size"));
    species.conversion_factor =
        from.attribute("conversionFactor").as_string(model_.attribute("conversionFactor").value());
    const auto amount = markup_.number(from, "initialAmount");
    const auto concentration = markup_.number(from, "initialConcentration");
    if (amount && concentration)
      markup_.fail(from, "this is not valid SBML: a species has one initial value, not two");
    species.value_is_amount = amount || (!concentration && species.means_amount);
    species.value = amount ? amount : concentration;
  }

  void read_compartment(Element from) {
    Symbol& compartment = add(Symbol::Kind::compartment, from, id_of(from));
    compartment.constant = markup_.flag(from, "constant", true);
    compartment.value = markup_.number(from, "size");
    if (!compartment.value && has_no_dimensions(from)) compartment.value = 1;
  }

  void add_parameter(Element from, std::string id) {
    Symbol& parameter = add(Symbol::Kind::parameter, from, std::move(id));
    parameter.value = markup_.number(from, "value");
    parameter.constant = markup_.flag(from, "constant", true);
  }
  void read_parameter(Element from) { add_parameter(from, id_of(from)); }

  // Level 3 Version 2 allows an element without mathematics; it then has no effect.
  void add_rule(std::vector<Rule>& rules, Rule::Kind kind, Element from) {
    const char* target = kind == Rule::Kind::initial ? "symbol" : "variable";
    Rule rule{kind, kind == Rule::Kind::algebraic ? "" : markup_.text(from, target), math(from)};
    if (!rule.math.empty()) rules.push_back(std::move(rule));
  }

  void read_rule(Element from) {
    const std::string_view name = name_of(from);
    add_rule(document_.rules,
             name == "initialAssignment" ? Rule::Kind::initial
             : name == "rateRule"        ? Rule::Kind::rate
             : name == "algebraicRule"   ? Rule::Kind::algebraic
                                         : Rule::Kind::assignment,
             from);
  }

  Math stoichiometry(Element from) {
    if (const Element formula = child(from, "stoichiometryMath")) return math(formula);
    const Span span = markup_.span(from);
    const auto value = markup_.number(from, "stoichiometry");
    if (level_ > 2 && from.attribute("id")) {
      Symbol& symbol = add(Symbol::Kind::stoichiometry, from, id_of(from));
      symbol.constant = markup_.flag(from, "constant", true);
      symbol.value = value;
      return Math::name(symbol.id, span);
    }
    if (level_ > 2 && !value)
      warn(fmt::format("line {} gives no stoichiometry, so 1 is used", span.line()));
    return Math::number(value.value_or(1) / markup_.number(from, "denominator").value_or(1), span);
  }

  void read_local_parameters(Element law, Reaction& reaction) {
    for (const char* list : {"listOfParameters", "listOfLocalParameters"}) {
      for (const Element local : items_of(law, list)) {
        const std::string id = id_of(local);
        add_parameter(local, reaction.id + "." + id);
        Symbol& parameter = document_.symbols.back();
        parameter.constant = true;
        for (Term& term : reaction.rate.terms) {
          if (term.kind == Term::Kind::name && term.name == id) term.name = parameter.id;
        }
      }
    }
  }

  void read_reaction(Element from) {
    const Element law = child(from, "kineticLaw");
    Reaction reaction{id_of(from), math(law), {}, markup_.flag(from, "fast", false)};
    add(Symbol::Kind::reaction, from, reaction.id);
    if (reaction.rate.empty()) {
      reaction.rate = Math::number(0, markup_.span(from));
      reaction.fast = false;
      warn("the reaction " + quote(reaction.id) + " has no kinetic law, so it does not run");
    } else {
      read_local_parameters(law, reaction);
    }
    for (const bool consumed : {true, false}) {
      for (const Element one : items_of(from, consumed ? "listOfReactants" : "listOfProducts"))
        reaction.participants.push_back(
            {markup_.text(one, "species"), stoichiometry(one), consumed});
    }
    document_.reactions.push_back(std::move(reaction));
  }

  void read_event(Element from) {
    const Element trigger = child(from, "trigger");
    Math condition = math(trigger);
    if (condition.empty()) return;
    condition.span = markup_.span(from);
    Trigger event{.condition = std::move(condition),
                  .delay = math(child(from, "delay")),
                  .priority = math(child(from, "priority")),
                  .true_before_start = flag(trigger, "initialValue", true),
                  .persistent = flag(trigger, "persistent", true),
                  .values_from_trigger = flag(from, "useValuesFromTriggerTime", true)};
    for (const Element one : items_of(from, "listOfEventAssignments"))
      add_rule(event.assignments, Rule::Kind::assignment, one);
    document_.events.push_back(std::move(event));
  }

  void read_course(Element from) {
    TimeCourse& course = document_.course;
    course = {markup_.number(from, "start").value_or(0), markup_.number(from, "from"),
              markup_.number(from, "to"), markup_.number(from, "every")};
    if (!std::isfinite(course.start) || !(course.every.value_or(1) > 0))
      markup_.fail(from, "a time course needs a finite start, and rows that are apart");
    for (const Element one : children(from, "column"))
      course.columns.push_back({markup_.text(one, "name"), math(one)});
    for (const Element one : children(from, "warning")) warn(one.text().get());
  }

  const Markup& markup_;
  Element model_;
  double level_ = 0;
  std::unordered_map<std::string, Element> compartments_;
  Document document_;
};

}  // namespace

Document parse(const Markup& markup) { return Parser(markup).parse(); }
Document parse(const Source& source) { return parse(Markup(source, "sbml", "SBML")); }

}  // namespace odesmith::sbml
