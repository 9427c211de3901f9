#include "report/formulas.hpp"

#include <fmt/core.h>

#include "model/printer.hpp"

namespace odesmith {
namespace {

FormulaPrinter printer_for(const Equations& model) {
  const auto symbol = [&model](Slot slot) {
    if (slot.argument == Argument::state) return model.states[slot.index].name;
    return slot.argument == Argument::parameter ? model.parameters[slot.index].name
                                                : model.time.name;
  };
  return {
      model.graph,
      FormulaPrinter::Dialect::notation,
      {symbol, [](const std::string& part) { return part.size() < 100 ? "(" + part + ")" : "…"; }}};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> balance_formulas(const Equations& model) {
  FormulaPrinter printer = printer_for(model);
  std::vector<std::pair<std::string, std::string>> lines;
  lines.reserve(model.balances.size());
  for (const MassBalance& balance : model.balances) {
    const State& state = model.states[balance.state];
    lines.emplace_back(state.name,
                       balance.text.empty() ? printer.value(state.equation) : balance.text);
  }
  return lines;
}

std::string equations_as_formulas(const Equations& model) {
  FormulaPrinter printer = printer_for(model);
  for (const Derived& derived : model.derived) {
    if (derived.listed) printer.name(derived.value, derived.name);
  }
  std::string lines;
  for (const State& state : model.states)
    lines +=
        (state.algebraic ? "0" : state.name + "'") + " = " + printer.value(state.equation) + "\n";
  for (const Derived& derived : model.derived) {
    if (derived.listed)
      lines += derived.name + " = " + printer.definition(derived.name, derived.value) + "\n";
  }
  if (!model.events.empty()) lines += fmt::format("# and {} events\n", model.events.size());
  return lines;
}

}  // namespace odesmith
