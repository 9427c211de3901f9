#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/modelica/classes/classes.hpp"

namespace odesmith::modelica {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

void check_element(const Class& type, const Element& element) {
  const std::string_view name = element.modifier.name;
  const auto forbid = [&](bool is_so, std::string_view what) {
    if (is_so)
      refuse(element.modifier.span,
             fmt::format("a {} cannot hold {}, such as {}", type.kind, what, quote(name)));
  };
  if (is_reserved(name))
    refuse(element.modifier.span, quote(name) + " is the name of a predefined type",
           "choose another");
  if (is_among(type.kind, {"record", "connector"}))
    forbid(element.is_protected, "protected elements");
  if (is_among(type.kind, {"record", "connector", "function"}))
    forbid(element.is_inner || element.is_outer, "inner or outer elements");
  if (type.kind == "operator")
    forbid(!element.definition || element.definition->kind != "function", "anything but functions");
  if (element.definition) return;
  const auto [variability, causality, coupling] = element.prefixes;
  if (!element.type.is_global && element.type.path[0] == name)
    refuse(element.modifier.span, "a component cannot have the name of its class");
  if (type.kind == "package")
    forbid(variability != Variability::constant, "components that are not constants");
  if (type.kind == "record")
    forbid(causality != Causality::none || coupling != Coupling::potential,
           "inputs, outputs, flows or streams");
  if (type.kind != "connector") forbid(coupling == Coupling::stream, "stream variables");
  if (type.is_expandable) forbid(coupling == Coupling::flow, "flows while it is expandable");
  if (type.kind == "function" && element.is_protected)
    forbid(causality != Causality::none, "protected inputs or outputs");
}

void check_literals(const Class& type) {
  for (const std::string_view literal : *type.literals) {
    if (is_among(literal, {"quantity", "min", "max", "start", "fixed"}))
      refuse(type.span, quote(literal) + " is an attribute, so it cannot be a literal");
    if (std::ranges::count(*type.literals, literal) > 1)
      refuse(type.span, "the literal " + quote(literal) + " is listed twice");
  }
}

}  // namespace

bool is_reserved(std::string_view name) {
  return is_among(name, {"Real", "Integer", "Boolean", "String"});
}

void check_class(const Class& type) {
  if (type.unsupported) {
    refuse(*type.unsupported, type.unsupported->text() == "break"
                                  ? "removing inherited elements ('break') is not supported"
                                  : "functions that are defined by 'der' are not supported");
  }
  if (is_reserved(type.name) && !type.is_predefined)
    refuse(type.span, quote(type.name) + " is the name of a predefined type", "choose another");
  for (const Element& element : type.elements) check_element(type, element);
  if (type.literals) check_literals(type);
  const bool is_function = type.kind == "function";
  const bool has_equations = !type.equations.empty() || !type.initial_equations.empty() ||
                             !type.initial_algorithms.empty();
  if (!is_among(type.kind, {"model", "block", "class"}) &&
      (has_equations || (!is_function && !type.algorithms.empty())))
    refuse(type.span, fmt::format("a {} cannot hold equations or initial sections", type.kind));
  if (is_function && type.algorithms.size() + (type.external ? 1 : 0) > 1)
    refuse(type.span, "a function has one algorithm, or is external");
}

void check_base(const Class& heir, std::string_view base_kind, Span span) {
  const std::string_view kind = heir.kind;
  const bool fits = kind == base_kind || (kind == "class" && base_kind != "function") ||
                    base_kind == "class" ||
                    (kind == "connector" && is_among(base_kind, {"type", "record"})) ||
                    (kind == "block" && base_kind == "record") ||
                    (kind == "model" && is_among(base_kind, {"record", "block"})) ||
                    (kind == "function" && base_kind == "operator");
  if (!fits) refuse(span, fmt::format("a {} cannot extend this {}", kind, base_kind));
}

// Section 4.6.2.
void check_instance(const Instance& instance) {
  const bool is_plain =
      !instance.primitive && instance.dimensions.empty() && instance.causality == Causality::none;
  if (is_plain) return;
  for (const auto& part : instance.parts) {
    const auto is_component = [](const Element& one) { return one.definition == nullptr; };
    if (part->syntax->is_short && !instance.primitive) return;
    if (std::ranges::any_of(part->syntax->elements, is_component) ||
        (part->syntax->bases.size() > 1 && part->syntax->kind != "connector"))
      refuse(part->syntax->span,
             "a class that extends a simple type, an array or an input can hold nothing else");
  }
}

void check_component(const Member& component, const Instance& type) {
  const Span span = component.span();
  const auto [variability, causality, coupling] = component.prefixes;
  const Prefixes& around = component.owner->prefixes;
  const std::string name = quote(component.name);
  const bool is_in_function = component.owner->kind == "function";
  const bool is_data =
      type.primitive || is_among(type.kind, {"type", "record", "connector", "class"});
  if (is_among(type.kind, {"package", "operator"}) || (type.kind == "function" && !is_in_function))
    refuse(span, fmt::format("{} cannot be a component, since its class is a {}", name, type.kind));
  if (!is_data && type.kind != "function") {
    if (variability != Variability::continuous || causality != Causality::none ||
        coupling != Coupling::potential)
      refuse(span, fmt::format("{} is a {}, so it takes no prefix such as 'parameter' or 'input'",
                               name, type.kind));
    if (is_among(component.owner->kind, {"function", "record", "connector"}))
      refuse(span, fmt::format("a {} cannot hold a {}", component.owner->kind, type.kind));
  }
  if (type.kind == "connector" && variability >= Variability::parameter)
    refuse(span, name + " is a connector, so it cannot be a parameter or a constant");
  const bool has_causality = causality != Causality::none || type.causality != Causality::none;
  if ((has_causality && around.causality != Causality::none) ||
      (causality != Causality::none && type.causality != Causality::none &&
       causality != type.causality))
    refuse(span, name + " is made an input or an output twice");
  if (coupling != Coupling::potential && around.coupling != Coupling::potential)
    refuse(span, name + " is made a flow or a stream twice");
  if (std::max(coupling, around.coupling) != Coupling::potential && type.primitive &&
      type.primitive != Type::Base::real)
    refuse(span, "a flow or a stream must be Real");
  if (is_in_function && !component.is_protected && !has_causality &&
      variability != Variability::constant)
    refuse(span, name + " is neither an input nor an output",
           "declare it after the word 'protected'");
}

void require_subtype(Classes& classes, Instance& actual, Instance& wanted, Span span) {
  if (&actual == &wanted) return;
  const auto fail = [&](const std::string& reason) {
    refuse(span, fmt::format("{} cannot stand for {}: {}", quote(actual.syntax().name),
                             quote(wanted.syntax().name), reason));
  };
  if (actual.primitive != wanted.primitive) fail("it is of another type");
  if (wanted.literals != nullptr && !wanted.literals->empty() &&
      *actual.literals != *wanted.literals)
    fail("its literals differ");
  for (std::size_t k = 0; k < wanted.members.size(); ++k) {
    Member& member = *wanted.members[k];
    if (member.is_protected) continue;
    const Member* twin = classes.find_in(actual, member.name);
    // Published libraries leave out optional inputs and submodels. Any use of those still fails.
    if (twin == nullptr && !member.is_class() &&
        (wanted.kind == "function" ? member.element().modifier.value.has_value()
                                   : classes.type_of(member).kind == "model"))
      continue;
    if (twin == nullptr || twin->is_protected) fail("it lacks " + quote(member.name));
    if (twin->is_class() != member.is_class())
      fail("its " + quote(member.name) + " is of another kind");
    if (member.is_class()) continue;
    const std::string_view own = twin->element().type.path.back();
    const std::string_view other = member.element().type.path.back();
    if (own != other && is_reserved(own) && is_reserved(other))
      fail("its " + quote(member.name) + " is of another type");
  }
}

}  // namespace odesmith::modelica
