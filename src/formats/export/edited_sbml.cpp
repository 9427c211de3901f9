#include "base/text.hpp"
#include "formats/export/export.hpp"
#include "formats/export/portable.hpp"
#include "formats/sbml/edit.hpp"
#include "formats/sbml/reader.hpp"
#include "formats/sbml/schema.hpp"

namespace odesmith::exporting {
namespace {

using sbml::Element;
using sbml::items_of;

// By their names in our model.
std::map<std::string, Element> symbols_of(Element model) {
  std::map<std::string, Element> symbols;
  const auto add = [&](Element parent, const char* list, const std::string& prefix) {
    for (const Element one : items_of(parent, list))
      symbols[prefix + std::string(trim(one.attribute("id").value()))] = one;
  };
  for (const Element reaction : items_of(model, "listOfReactions")) {
    for (const char* list : {"listOfReactants", "listOfProducts"}) add(reaction, list, "");
    for (const char* list : {"listOfParameters", "listOfLocalParameters"})
      add(sbml::child(reaction, "kineticLaw"), list,
          reaction.attribute("id").value() + std::string("."));
  }
  for (const char* list : {"listOfCompartments", "listOfSpecies", "listOfParameters"})
    add(model, list, "");
  return symbols;
}

}  // namespace

Text as_edited_sbml(const Equations& model, const Overrides& set) {
  const sbml::Markup file(model.source, "sbml", "SBML", sbml::Markup::Use::editing);
  if (model.start != 0) refuse("an export to SBML cannot hold a start at another time than 0");
  Element root = sbml::child(file.root(), "model");
  const std::map<std::string, Element> symbols = symbols_of(root);
  make_portable(file, model);
  // Other simulators have other defaults.
  for (const State& state : model.states) {
    const auto symbol = symbols.find(state.name);
    if (symbol == symbols.end() || state.algebraic || sbml::name_of(symbol->second) != "parameter")
      continue;
    if (!symbol->second.attribute("value") && !sbml::formula_of(symbol->second))
      sbml::set_value(symbol->second, "value", "0");
  }
  for (std::size_t i = 0; i < set.size(); ++i) {
    const auto value = set[i];
    if (!value) continue;
    std::string id = model.parameters[i].name;
    if (id.ends_with("(0)")) id.resize(id.size() - 3);
    const bool is_amount = id != sbml::id_of(id);
    id = sbml::id_of(id);
    if (!symbols.contains(id)) refuse("an export to SBML cannot hold a value for " + quote(id));
    const Element symbol = symbols.at(id);
    sbml::set_value(symbol, is_amount ? "initialAmount" : sbml::value_attribute(symbol),
                    exact_digits(*value));
    const Element assignment = sbml::formula_of(symbol);
    Element list = assignment.parent();
    list.remove_child(assignment);
    if (items_of(root, sbml::name_of(list)).empty()) root.remove_child(list);
  }
  return {file.written(), {}};
}

}  // namespace odesmith::exporting
