#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/classes/classes.hpp"

namespace odesmith::modelica {
namespace {

constexpr std::size_t max_inheritance_depth = 200, max_parts = 10'000;

std::optional<Type::Base> primitive_of(const Class& type) {
  if (type.literals) return Type::Base::enumeration;
  if (!type.is_predefined || type.kind == "package") return std::nullopt;
  if (type.name == "Real") return Type::Base::real;
  if (type.name == "Integer") return Type::Base::integer;
  if (type.name == "Boolean") return Type::Base::boolean;
  return type.name == "String" ? Type::Base::string : Type::Base::object;
}

// A short definition opens no scope of its own.
Part& scope_of(Part& part) { return part.syntax->is_short ? *part.enclosing : part; }

void note_traits(Instance& instance, Part& part, const Part* heir) {
  const Class& type = *part.syntax;
  if (instance.kind.empty() || instance.kind == "class") instance.kind = type.kind;
  const bool is_alias = std::all_of(instance.parts.begin(), instance.parts.end() - 1,
                                    [](const auto& one) { return one->syntax->is_short; });
  instance.is_partial |= type.is_partial && is_alias;
  instance.is_expandable |= type.is_expandable;
  instance.is_operator |= type.is_operator;
  if (type.causality != Causality::none) {
    if (instance.causality != Causality::none && heir != nullptr)
      refuse(heir->syntax->span, "this class is already an input or an output");
    instance.causality = type.causality;
  }
  for (const Expression& size : type.dimensions)
    instance.dimensions.push_back({&size, part.enclosing});
  if (const auto primitive = primitive_of(type)) {
    instance.primitive = primitive;
    instance.attributes = part.modifiers;
    if (type.literals) instance.literals = &*type.literals;
  }
}

}  // namespace

Classes::Classes(Library& source) : library(source) {
  for (auto [instance, type] :
       {std::pair{&predefined_, &library.predefined()}, std::pair{&top_, &library.top()}}) {
    instance->kind = "package";
    instance->parts.push_back(std::make_unique<Part>(Part{type, instance, nullptr}));
    for (const Element& element : type->elements) declare(*instance->parts[0], element);
  }
}

Member& Classes::declare(Part& part, const Element& element) {
  Instance& instance = *part.instance;
  auto member = std::make_unique<Member>(Member{element.modifier.name, &instance});
  member->is_protected = element.is_protected || part.is_protected;
  apply_modifiers(*member, {&element, &part}, part.modifiers);
  const auto [place, added] = instance.index.try_emplace(member->name, member.get());
  if (added) {
    instance.members.push_back(std::move(member));
  } else {
    require_twins(*place->second, *member);
  }
  return *(part.names[element.modifier.name] = place->second);
}

Member& Classes::add_member(Instance& instance, std::string_view name, Declared declared) {
  Member& member =
      *instance.members.emplace_back(std::make_unique<Member>(Member{name, &instance}));
  member.declarations = {declared};
  return *(instance.index[name] = &member);
}

void Classes::add_base(Part& part, const Extends& clause, Member& base, std::size_t version,
                       const Modifiers& redeclared, const Modifiers& beneath) {
  Modifiers modifiers = part.modifiers;
  modifiers.insert(modifiers.end(), redeclared.begin(), redeclared.end());
  const Applied own{&clause.modifier, &scope_of(part), &clause.modifier};
  if (!clause.modifier.children.empty()) modifiers.push_back(own);
  modifiers.insert(modifiers.end(), beneath.begin(), beneath.end());
  Part& added = expand(*part.instance, base, version, std::move(modifiers), &part,
                       part.is_protected || clause.is_protected);
  part.bases.push_back(&added);
  part.names.insert(added.names.begin(), added.names.end());
  for (const Modifier& child : clause.modifier.children) find_in(added, child.name);
  require_targets(own, added);
  const Class* kind = added.syntax;
  // Published libraries give a package the icon of a model, which holds nothing else.
  if (part.syntax->kind == "package" && added.names.empty() && kind->equations.empty()) return;
  check_base(*part.syntax, kind->is_operator && !part.syntax->is_short ? "operator" : kind->kind,
             clause.base.span);
}

// Classes come first, since the names of the bases may need them.
void Classes::add_elements(Part& part, Member& type, std::size_t version,
                           const Modifiers& beneath) {
  const Class& syntax = *part.syntax;
  Modifiers redeclared;
  for (const Element& element : syntax.elements) {
    if (element.is_redeclaration || (element.definition && element.definition->extends_itself)) {
      auto& modifier = part.instance->redeclarations.emplace_back(std::make_unique<Modifier>(
          Modifier{.name = element.modifier.name, .span = element.modifier.span}));
      modifier->redeclaration = {std::shared_ptr<const Element>(), &element};
      redeclared.push_back({modifier.get(), &part, nullptr});
    } else if (element.definition) {
      declare(part, element);
    }
  }
  std::vector<Member*> bases;
  for (const Extends& clause : syntax.bases) {
    const bool is_itself = syntax.extends_itself && bases.empty();
    if (is_itself && version + 1 == type.declarations.size())
      refuse(syntax.span, "no base class has a replaceable " + quote(syntax.name) + " to extend");
    bases.push_back(is_itself ? &type : &require_class(clause.base, scope_of(part)));
    if (!is_itself && !syntax.is_short && bases.back()->element().is_replaceable &&
        clause.base.path.size() == 1)
      refuse(clause.base.span, "a replaceable class cannot be extended",
             "extend a class that is not replaceable");
  }
  std::size_t next = 0;
  for (std::size_t k = 0; k <= syntax.elements.size(); ++k) {
    for (; next < bases.size() && syntax.bases[next].place == k; ++next) {
      const bool is_itself = syntax.extends_itself && next == 0;
      add_base(part, syntax.bases[next], *bases[next], is_itself ? version + 1 : 0, redeclared,
               beneath);
    }
    if (k < syntax.elements.size() && !syntax.elements[k].definition &&
        !syntax.elements[k].is_redeclaration)
      declare(part, syntax.elements[k]);
  }
  for (const Applied& one : redeclared) {
    const auto has_it = [&](Part* base) { return find_in(*base, one.modifier->name) != nullptr; };
    if (std::ranges::none_of(part.bases, has_it))
      refuse(one.modifier->span,
             "no base class has an element " + quote(one.modifier->name) + " to redeclare");
  }
}

// `version` counts the declarations of `type` that are passed over.
Part& Classes::expand(Instance& instance, Member& type, std::size_t version, Modifiers modifiers,
                      Part* heir, bool is_protected) {
  const auto [element, enclosing] = type.declarations[version];
  const Class& syntax = *element->definition;
  if (!checked_.contains(&syntax)) check_class(syntax);
  checked_.insert(&syntax);
  const auto is_same = [&, around = enclosing](const Part* one) {
    return one->instance == &instance && one->syntax == &syntax && one->enclosing == around;
  };
  if (std::ranges::any_of(expanding_, is_same))
    refuse(syntax.span, quote(syntax.name) + " extends itself");
  if (expanding_.size() > max_inheritance_depth || instance.parts.size() > max_parts)
    refuse(syntax.span, "classes extend each other too deeply here");
  // Those of a replaced declaration give way to a short definition's own.
  Modifiers beneath;
  bool is_beneath = false;
  for (const Applied& applied : type.modifiers) {
    is_beneath |= applied.modifier == &element->modifier && syntax.is_short;
    if (applied.modifier->value)
      refuse(applied.modifier->span,
             quote(type.name) + " is a class, so it cannot be given a value");
    if (version == 0 && !applied.modifier->children.empty())
      (is_beneath ? beneath : modifiers).emplace_back(applied).is_from_outside = false;
  }
  const bool is_repeated =
      std::ranges::any_of(instance.parts, [&](const auto& one) { return one->syntax == &syntax; });
  Part& part = *instance.parts.emplace_back(
      std::make_unique<Part>(Part{&syntax, &instance, enclosing, std::move(modifiers)}));
  part.is_protected = is_protected;
  part.is_repeated = is_repeated;
  note_traits(instance, part, heir);
  expanding_.push_back(&part);
  try {
    add_elements(part, type, version, beneath);
  } catch (...) {
    expanding_.pop_back();
    throw;
  }
  expanding_.pop_back();
  for (const Applied& applied :
       std::span(part.modifiers).subspan(heir == nullptr ? 0 : part.modifiers.size())) {
    for (const Modifier& child : applied.modifier->children) find_in(part, child.name);
    require_targets(applied, part);
  }
  return part;
}

std::unique_ptr<Instance> Classes::instantiate(Member& type, Instance blank, Modifiers modifiers) {
  auto instance = std::make_unique<Instance>(std::move(blank));
  expand(*instance, type, 0, std::move(modifiers), nullptr, false);
  return instance;
}

Instance& Classes::as_class(Member& member) {
  if (member.as_class) return *member.as_class;
  // It is in place before it is filled, since its bases may be looked up through it.
  member.as_class = std::make_unique<Instance>(Instance{.parent = member.owner});
  Instance& instance = *member.as_class;
  try {
    expand(instance, member, 0, {}, nullptr, false);
    check_constraint(member, instance);
    check_instance(instance);
  } catch (...) {
    discarded_.push_back(std::move(member.as_class));
    throw;
  }
  return instance;
}

// Section 7.3.2.
void Classes::check_constraint(Member& member, Instance& actual) {
  for (std::size_t k = 0; k < member.declarations.size(); ++k) {
    const auto [element, scope] = member.declarations[k];
    if (element->constraint) {
      Instance& wanted = as_class(require_class(element->constraint->base, *scope));
      require_subtype(*this, actual, wanted, member.span());
      const std::size_t own = member.is_class() ? actual.syntax().dimensions.size() : 0;
      if (actual.dimensions.size() - own != wanted.dimensions.size())
        refuse(member.span(), "this has another number of dimensions than its constraining type");
    } else if (k > 0 && k + 1 == member.declarations.size()) {
      if (!element->definition) {
        require_subtype(*this, actual, as_class(require_class(element->type, *scope)),
                        member.span());
        continue;
      }
      Instance& original =
          *discarded_.emplace_back(std::make_unique<Instance>(Instance{.parent = member.owner}));
      expand(original, member, k, {}, nullptr, false);
      require_subtype(*this, actual, original, member.span());
    }
  }
}

// A redeclaration keeps the prefixes and the dimensions that it does not give (section 7.3).
Instance& Classes::type_of(Member& component) {
  if (component.type != nullptr) return as_class(*component.type);
  Member& type = require_class(component.element().type, *component.scope());
  Instance& instance = as_class(type);
  Prefixes prefixes;
  std::vector<Dimension> dimensions;
  for (const auto& [element, scope] : component.declarations) {
    prefixes.variability = std::max(prefixes.variability, element->prefixes.variability);
    if (prefixes.causality == Causality::none) prefixes.causality = element->prefixes.causality;
    if (prefixes.coupling == Coupling::potential) prefixes.coupling = element->prefixes.coupling;
    if (!dimensions.empty()) continue;
    for (const Expression& size : element->dimensions) dimensions.push_back({&size, scope});
  }
  dimensions.insert(dimensions.end(), instance.dimensions.begin(), instance.dimensions.end());
  component.prefixes = prefixes;
  component.dimensions = std::move(dimensions);
  check_component(component, instance);
  check_constraint(component, instance);
  const Prefixes& around = component.owner->prefixes;
  component.prefixes.variability = std::max(prefixes.variability, around.variability);
  if (prefixes.causality == Causality::none)
    component.prefixes.causality =
        instance.causality != Causality::none ? instance.causality : around.causality;
  if (prefixes.coupling == Coupling::potential) component.prefixes.coupling = around.coupling;
  component.type = &type;
  return instance;
}

}  // namespace odesmith::modelica
