#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/classes/classes.hpp"

namespace odesmith::modelica {
namespace {

std::string without_blanks(Span span) {
  std::string text(span.text());
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\t'; });
  return text;
}

// What a modifier says, to compare it with another.
std::string meaning_of(const Modifier& modifier) {
  std::string text = modifier.value ? "=" + without_blanks(modifier.value->span) : "";
  if (modifier.redeclaration) text += without_blanks(modifier.redeclaration->text);
  for (const Modifier& child : modifier.children)
    text += fmt::format("({}{})", child.name, meaning_of(child));
  return text;
}

void check_replacement(Declared replacement, const Element& replaced) {
  const Element& outer = *replacement.element;
  const bool is_element = std::ranges::any_of(replacement.scope->syntax->elements,
                                              [&](const Element& one) { return &one == &outer; });
  const Span span = outer.modifier.span;
  const std::string name = quote(outer.modifier.name);
  const bool is_class = replaced.definition != nullptr;
  if ((outer.definition != nullptr) != is_class)
    refuse(span, name + " is a class in one declaration and a component in the other");
  if (replaced.modifier.is_final) refuse(span, name + " is final, so it cannot be redeclared");
  if (replaced.prefixes.variability == Variability::constant && !replaced.is_replaceable)
    refuse(span, name + " is a constant, so it cannot be redeclared");
  // Published libraries redeclare a function more than once without saying that it stays
  // replaceable.
  const bool stays =
      is_class && replaced.is_redeclaration && replaced.definition->kind == "function";
  if (!replaced.is_replaceable && !stays &&
      (is_class || outer.type.path.back() != replaced.type.path.back()))
    refuse(span, name + " is not replaceable", "write 'replaceable' before its declaration");
  if (is_element && !replaced.is_redeclaration && outer.is_protected != replaced.is_protected)
    refuse(span, "a redeclaration cannot change whether " + name + " is protected");
}

// The modifiers that a declaration hands on to one that replaces it (section 7.3.2).
const Modifier* lasting_modifier(const Element& element, bool is_original) {
  if (element.constraint) return &element.constraint->modifier;
  if (!is_original) return nullptr;
  if (!element.definition) return &element.modifier;
  const Class& type = *element.definition;
  return type.is_short && !type.bases.empty() ? &type.bases[0].modifier : nullptr;
}

}  // namespace

Modifiers modifiers_of(const Modifiers& modifiers, std::string_view name, bool is_of_array) {
  Modifiers result;
  for (const Applied& outer : modifiers) {
    if (outer.is_value_only) continue;
    for (const Modifier& child : outer.modifier->children) {
      if (child.name != name) continue;
      Applied& applied = result.emplace_back(outer);
      applied.modifier = &child;
      if (child.each && !is_of_array && !applied.picks.empty()) applied.picks.pop_back();
    }
  }
  return result;
}

void check_overriding(const Modifiers& modifiers) {
  for (std::size_t k = 1; k < modifiers.size(); ++k) {
    const Modifier& inner = *modifiers[k].modifier;
    for (const Applied& applied : std::span(modifiers).first(k)) {
      const Modifier& outer = *applied.modifier;
      if (applied.is_value_only || modifiers[k].is_value_only) continue;
      if (applied.root == modifiers[k].root) {
        if (outer.value && inner.value)
          refuse(inner.span, quote(inner.name) + " is given a value twice", "remove one");
      } else if (inner.is_final && !modifiers[k].is_optional && !meaning_of(outer).empty() &&
                 meaning_of(outer) != meaning_of(inner)) {
        refuse(outer.span, quote(inner.name) + " is final, so it cannot be modified",
               fmt::format("it is made final at {}:{}", inner.span.file->name, inner.span.line()));
      }
    }
  }
}

void apply_modifiers(Member& member, Declared original, const Modifiers& outer) {
  Modifiers all;
  for (const Applied& around : outer) {
    if (around.modifier->value && original.element->definition == nullptr) {
      Applied& share = all.emplace_back(around);
      share.picks.push_back({.field = member.name});
      share.is_value_only = true;
    }
    if (around.modifier->redeclaration && around.modifier->name == member.name &&
        around.root == nullptr) {
      all.push_back(around);
    } else if (!around.modifier->children.empty()) {
      std::ranges::move(modifiers_of({around}, member.name), std::back_inserter(all));
    }
  }
  const auto add_declaration = [&](const Element& element, Applied applied, bool is_original) {
    const bool holds = member.declarations.empty();
    if (!holds) check_replacement(member.declarations.back(), element);
    member.declarations.push_back({&element, applied.scope});
    member.is_inner |= element.is_inner;
    member.is_outer |= element.is_outer;
    applied.is_from_outside = true;
    applied.modifier = applied.root = &element.modifier;
    if (holds) member.modifiers.push_back(applied);
    applied.modifier = applied.root = lasting_modifier(element, is_original && !holds);
    applied.is_optional = !holds;
    if (applied.modifier != nullptr) member.modifiers.push_back(std::move(applied));
  };
  for (Applied& applied : all) {
    const Modifier& modifier = *applied.modifier;
    if (member.is_protected && applied.is_from_outside && !applied.is_value_only)
      refuse(modifier.span,
             quote(member.name) + " is protected, so it cannot be modified from outside");
    if (modifier.redeclaration && !applied.is_value_only) {
      add_declaration(*modifier.redeclaration, std::move(applied), false);
    } else {
      applied.is_from_outside = true;
      member.modifiers.push_back(std::move(applied));
    }
  }
  add_declaration(*original.element, {nullptr, original.scope, nullptr}, true);
  check_overriding(member.modifiers);
  for (const Applied& applied : member.modifiers) {
    member.is_final |= applied.modifier->is_final && !applied.is_optional;
    if (member.is_outer && !member.is_inner && !applied.is_value_only &&
        !meaning_of(*applied.modifier).empty())
      refuse(applied.modifier->span, quote(member.name) + " is outer, so it cannot be modified",
             "modify the inner one");
  }
}

void require_targets(const Applied& applied, const Part& part) {
  if (applied.is_optional || applied.is_value_only || part.instance->primitive) return;
  for (const Modifier& child : applied.modifier->children) {
    if (part.names.contains(child.name)) continue;
    std::vector<std::string> names;
    names.reserve(part.names.size());
    for (const auto& [name, member] : part.names) names.emplace_back(name);
    std::ranges::sort(names);
    refuse(child.span,
           fmt::format("{} has no element {}", quote(part.syntax->name), quote(child.name)),
           suggestion(child.name, names));
  }
}

void require_twins(const Member& first, const Member& second) {
  const auto meaning = [](const Member& member) {
    const Element& element = member.element();
    std::string text =
        element.definition ? without_blanks(element.text) : std::string(element.type.path.back());
    text += fmt::format(" {} {} ", static_cast<int>(element.prefixes.variability),
                        element.dimensions.size());
    bool has_value = false;
    for (const Applied& applied : member.modifiers) {
      const bool is_overridden = has_value && applied.modifier->children.empty();
      if (!is_overridden) text += meaning_of(*applied.modifier);
      has_value |= applied.modifier->value.has_value();
    }
    return text;
  };
  if (first.scope() == second.scope() && !first.element().is_redeclaration)
    refuse(second.span(), quote(first.name) + " is declared twice",
           fmt::format("it is also on line {}", first.span().line()));
  if (meaning(first) != meaning(second)) {
    refuse(second.span(), quote(first.name) + " is inherited in two forms that differ",
           "declare and modify it alike in both, or rename one");
  }
}

}  // namespace odesmith::modelica
