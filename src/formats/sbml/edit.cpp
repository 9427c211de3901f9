#include "formats/sbml/edit.hpp"

#include "formats/sbml/document.hpp"

namespace odesmith::sbml {
namespace {

Element model_around(Element element) {
  while (element && name_of(element) != "model" && name_of(element) != "modelDefinition")
    element = element.parent();
  return element;
}

}  // namespace

std::string value_attribute(Element symbol) {
  const std::string_view kind = name_of(symbol);
  if (kind == "parameter" || kind == "localParameter") return "value";
  if (kind == "compartment") return "size";
  if (kind == "speciesReference") return "stoichiometry";
  if (kind != "species") return {};
  const Element compartment =
      child(model_around(symbol), "listOfCompartments")
          .find_child_by_attribute("id", symbol.attribute("compartment").value());
  const bool is_point = compartment.attribute("spatialDimensions").as_double(3) == 0 &&
                        !compartment.attribute("size");
  return is_point || symbol.attribute("hasOnlySubstanceUnits").as_bool() ? "initialAmount"
                                                                         : "initialConcentration";
}

void set_value(Element symbol, const std::string& attribute, const std::string& value) {
  if (attribute == "initialAmount") symbol.remove_attribute("initialConcentration");
  if (attribute == "initialConcentration") symbol.remove_attribute("initialAmount");
  set_attribute(symbol, attribute.c_str(), value);
}

Element formula_of(Element symbol) {
  if (name_of(symbol.parent().parent()) == "kineticLaw") return {};
  const Element model = model_around(symbol);
  const char* id = symbol.attribute("id").value();
  const Element rule = child(model, "listOfRules").find_child_by_attribute("variable", id);
  if (name_of(rule) == "assignmentRule") return rule;
  return child(model, "listOfInitialAssignments").find_child_by_attribute("symbol", id);
}

bool is_copasi_rate(Element function) {
  const std::vector<Element> parts = children(child(child(function, "math"), "lambda"));
  const std::string_view meaning =
      child(child(function, "annotation"), "symbols").attribute("definition").value();
  return parts.size() == 2 && name_of(parts[1]) == "notanumber" &&
         (meaning.ends_with("/Derivative") ||
          std::string_view(function.attribute("id").value()) == "rateOf");
}

Element new_time_course(const Markup& markup) {
  Element model = child(markup.root(), "model");
  if (!model) markup.fail(markup.root(), "this SBML file holds no model");
  Element annotation = child(model, "annotation");
  if (!annotation) {
    const std::string_view own = model.name();
    const std::string name = std::string(own.substr(0, own.find(':') + 1)) + "annotation";
    const Element notes = child(model, "notes");
    annotation =
        notes ? model.insert_child_after(name.c_str(), notes) : model.prepend_child(name.c_str());
  }
  annotation.remove_child("timeCourse");
  const Element course = annotation.append_child("timeCourse");
  set_attribute(course, "xmlns", TimeCourse::uri);
  return course;
}

}  // namespace odesmith::sbml
