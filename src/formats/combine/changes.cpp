#include "formats/combine/changes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/combine/target.hpp"
#include "formats/sbml/edit.hpp"
#include "formats/sbml/math.hpp"
#include "formats/sbml/mathml.hpp"

namespace odesmith::combine {
namespace {

class Changer {
 public:
  Changer(const sbml::Markup& sedml, sbml::Element description, const sbml::Markup& model,
          std::vector<std::string>& warnings)
      : sedml_(sedml), description_(description), model_(model), warnings_(warnings) {}

  void apply(sbml::Element change) {
    const std::string_view kind = sbml::name_of(change);
    if (kind == "notes" || kind == "annotation") return;
    Target target = find_target(sedml_, change, model_);
    if (kind == "changeAttribute") return set(change, target, sedml_.text(change, "newValue"));
    if (kind == "computeChange") return set(change, target, exact_digits(computed(change)));
    if (kind != "addXML" && kind != "changeXML" && kind != "removeXML")
      sedml_.fail(change, "SED-ML's " + quote(kind) + " is not supported");
    if (target.element == model_.root() || (kind != "removeXML" && !target.attribute.empty()))
      sedml_.fail(change, "this target must be an element within the model");
    if (!target.attribute.empty()) {
      target.element.remove_attribute(sbml::attribute(target.element, target.attribute));
      return;
    }
    sbml::Element parent = target.element.parent();
    for (const sbml::Element one : sbml::children(sbml::child(change, "newXML"))) {
      sbml::Element copy = kind == "addXML" ? target.element.append_copy(one)
                                            : parent.insert_copy_before(one, target.element);
      adopt_prefix(copy);
    }
    if (kind != "addXML") parent.remove_child(target.element);
    model_.limit_nesting(sbml::Markup::max_depth, PTRDIFF_MAX);
  }

 private:
  // The prefix that the SED-ML gives to SBML means nothing in the model's file.
  void adopt_prefix(sbml::Element element) const {
    const std::string_view prefix = sbml::prefix_of(element.name());
    const std::string_view uri = sbml::namespace_of(prefix, description_);
    const std::string own(sbml::prefix_of(model_.root().name()));
    if (!prefix.empty() && uri == sbml::namespace_of(own, model_.root()))
      element.set_name(
          (own + (own.empty() ? "" : ":") + std::string(sbml::name_of(element))).c_str());
    for (const sbml::Element one : sbml::children(element)) adopt_prefix(one);
  }

  void set(sbml::Element change, const Target& target, const std::string& value) {
    const std::string attribute =
        target.attribute.empty() ? sbml::value_attribute(target.element) : target.attribute;
    if (attribute.empty()) sedml_.fail(change, "this target has no value to change");
    const bool is_value = attribute == sbml::value_attribute(target.element) ||
                          attribute == "initialAmount" || attribute == "initialConcentration";
    if (is_value && !sbml::xml_number(value))
      sedml_.fail(change, quote(value) + " is not a number");
    sbml::set_value(target.element, attribute, value);
    if (!is_value || !sbml::formula_of(target.element)) return;
    warnings_.push_back("the change of " + quote(target.element.attribute("id").value()) +
                        " has no effect, since a formula of the model gives its value");
  }

  double value_of(sbml::Element variable) const {
    const std::string own = description_.attribute("id").value();
    if (variable.attribute("modelReference").as_string(own.c_str()) != own)
      sedml_.fail(variable, "a change that reads another model is not supported");
    const auto [element, given] = find_target(sedml_, variable, model_);
    const std::string attribute = given.empty() ? sbml::value_attribute(element) : given;
    const auto value = sbml::xml_number(element.attribute(attribute.c_str()).value());
    if (!value || (given.empty() && sbml::formula_of(element)))
      sedml_.fail(variable, "a change that reads a value which must be computed is not supported");
    return *value;
  }

  double computed(sbml::Element change) const {
    const sbml::Math math = sbml::math_within(sedml_, change);
    if (math.empty()) sedml_.fail(change, "this change has no formula");
    Graph graph;
    const Expr zero(graph, Graph::zero);
    const auto operate = [&](const sbml::Term& term, std::span<const Expr> arguments) {
      if (term.kind == sbml::Term::Kind::number) return zero.number(term.value);
      if (term.kind == sbml::Term::Kind::operation) {
        if (const auto result = sbml::operate(graph, term.name, arguments)) return *result;
      }
      const auto named = [&](const char* list) {
        return sbml::child(change, list).find_child_by_attribute("id", term.name.c_str());
      };
      if (const sbml::Element variable = named("listOfVariables"))
        return zero.number(value_of(variable));
      if (const auto value = sedml_.number(named("listOfParameters"), "value"))
        return zero.number(*value);
      refuse(term.span, "this is not defined in a change");
    };
    return graph[sbml::evaluate(math, operate).id].value();
  }

  const sbml::Markup& sedml_;
  sbml::Element description_;
  const sbml::Markup& model_;
  std::vector<std::string>& warnings_;
};

}  // namespace

void apply_changes(const sbml::Markup& sedml, sbml::Element description, const sbml::Markup& model,
                   std::vector<std::string>& warnings) {
  Changer changer(sedml, description, model, warnings);
  for (const sbml::Element change : sbml::children(sbml::child(description, "listOfChanges")))
    changer.apply(change);
}

}  // namespace odesmith::combine
