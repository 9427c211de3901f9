#include "formats/export/portable.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "formats/sbml/edit.hpp"
#include "formats/sbml/schema.hpp"
#include "model/printer.hpp"

namespace odesmith::exporting {
namespace {

using sbml::child;
using sbml::children;
using sbml::Element;

std::string_view word_in(Element element) { return trim(element.text().get()); }

// A solver that looks at triggers only between its steps never finds the time equal to anything.
void widen_instant(Element event, const Equations& model) {
  const Element trigger = child(event, "trigger");
  const std::vector<Element> parts = children(child(child(trigger, "math"), "apply"));
  if (parts.size() != 3 || sbml::name_of(parts[0]) != "eq" ||
      !trigger.attribute("persistent").as_bool(true))
    return;
  const auto is_time = [](Element one) {
    return std::string_view(one.attribute("definitionURL").value()).ends_with("/time");
  };
  const auto own = std::ranges::find_if(model.events, [&](const Event& one) {
    return std::cmp_equal(one.span.begin, event.offset_debug());
  });
  if (own == model.events.end() || is_time(parts[1]) == is_time(parts[2])) return;
  const Node node = model.graph[std::get<Event::When>(own->trigger).condition];
  if (node.op != Op::equal) return;
  const Node instant =
      model.graph[node.args[model.graph[node.args[0]].reads(Argument::time) ? 1 : 0]];
  const bool is_ahead = instant.op == Op::constant && instant.value() >= 0;
  if (!instant.is_parameter_only() ||
      !(is_ahead || trigger.attribute("initialValue").as_bool(true)))
    return;
  const std::string_view name = parts[0].name();
  const std::string prefix(name.substr(0, name.find(':') + 1));
  Element(parts[0]).set_name((prefix + (is_time(parts[1]) ? "geq" : "leq")).c_str());
}

// The rate of `id` in MathML, unless that needs a name which the file's formulas cannot use. A
// reaction that has this very rate may be the one that asks for it.
std::optional<std::string> rate_formula(Equations& model, std::string_view id,
                                        bool is_in_reaction) {
  const std::vector<Output> all = variables(model);
  const auto own = std::ranges::find(all, id, [](const Output& one) { return one.quantity->name; });
  if (own == all.end() || model.delay) return std::nullopt;
  const Slot* state = std::get_if<Slot>(&own->value);
  const Id value = state != nullptr ? model.graph.symbol(Argument::state, state->index)
                                    : std::get<Id>(own->value);
  const Id rate = tangents(model.graph, std::array{value}, [&](Slot slot) {
    if (slot.argument == Argument::state) return model.states[slot.index].equation;
    return slot.argument == Argument::time ? Graph::one : Graph::zero;
  })[0];
  bool is_plain = true;
  const auto symbol = [&](Slot slot) {
    const std::string& name = slot.argument == Argument::state ? model.states[slot.index].name
                                                               : model.parameters[slot.index].name;
    is_plain &= name.find_first_of(".(") == std::string::npos;
    return name;
  };
  const auto part = [&](const std::string& /*formula*/) {
    is_plain = false;
    return std::string();
  };
  FormulaPrinter printer(model.graph, FormulaPrinter::Dialect::mathml, {symbol, part});
  for (const Reaction& reaction : model.reactions) {
    if (reaction.rate != rate || !is_in_reaction) printer.name(reaction.rate, reaction.name);
  }
  std::string text = printer.value(rate);
  return is_plain ? std::optional(std::move(text)) : std::nullopt;
}

void write_out_rates(Element parent, std::string_view function, Equations& model,
                     bool is_in_reaction) {
  for (const Element one : children(parent)) {
    const std::vector<Element> parts = children(one);
    const bool is_call = std::string_view(one.name()) == "apply" && parts.size() == 2 &&
                         word_in(parts[0]) == function && sbml::name_of(parts[1]) == "ci";
    if (const auto formula =
            is_call ? rate_formula(model, word_in(parts[1]), is_in_reaction) : std::nullopt) {
      pugi::xml_document piece;
      piece.load_string(formula->c_str());
      parent.insert_copy_before(piece.first_child(), one);
      parent.remove_child(one);
    } else {
      write_out_rates(one, function, model, is_in_reaction);
    }
  }
}

}  // namespace

void make_portable(const sbml::Markup& file, const Equations& model) {
  const Element root = child(file.root(), "model");
  for (const Element event : sbml::items_of(root, "listOfEvents")) widen_instant(event, model);
  for (const Element function : sbml::items_of(root, "listOfFunctionDefinitions")) {
    if (!sbml::is_copasi_rate(function)) continue;
    const std::string_view id = function.attribute("id").value();
    Equations copy = model;
    for (const char* list : {"listOfInitialAssignments", "listOfRules", "listOfEvents"})
      write_out_rates(child(root, list), id, copy, false);
    // A reaction's own parameters could hide other names.
    for (const Element reaction : sbml::items_of(root, "listOfReactions")) {
      const Element law = child(reaction, "kineticLaw");
      if (!child(law, "listOfParameters") && !child(law, "listOfLocalParameters"))
        write_out_rates(law, id, copy, true);
    }
  }
}

}  // namespace odesmith::exporting
