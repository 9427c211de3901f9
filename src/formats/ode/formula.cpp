#include "formats/ode/formula.hpp"

#include "formats/ode/arrays.hpp"
#include "formats/ode/scope.hpp"

namespace odesmith::ode {

Id read_formula(Equations& model, const std::string& option, const std::string& name,
                const std::string& text) {
  const bool is_plain = name.find_first_of(".[") == std::string::npos;
  const Source source(option, (is_plain ? name : "y") + " = " + text);
  Syntax syntax = parse(source);
  Equations unused;
  expand_arrays(syntax, {}, unused);
  if (syntax.equations.size() != 1) refuse(option + ": give one formula");
  Scope scope(model);
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    if (model.parameters[i].role != Parameter::Role::ordinary) continue;
    scope.define({.kind = Definition::Kind::value,
                  .key = model.parameters[i].name,
                  .value = model.graph.symbol(Argument::parameter, i)});
  }
  return scope.translate(syntax.equations[0].right.items).value;
}

}  // namespace odesmith::ode
