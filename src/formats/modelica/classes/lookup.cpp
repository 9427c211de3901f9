#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/classes/classes.hpp"

namespace odesmith::modelica {
namespace {

constexpr const char* library_hint =
    "to use the Standard Library, put the folder that holds it in MODELICAPATH";

bool is_like_package(const Instance& instance) {
  const auto is_varying = [](const std::unique_ptr<Member>& one) {
    return !one->is_class() && one->element().prefixes.variability != Variability::constant;
  };
  const auto has_equations = [](const std::unique_ptr<Part>& one) {
    return !one->syntax->equations.empty();
  };
  return instance.kind == "package" || (std::ranges::none_of(instance.members, is_varying) &&
                                        std::ranges::none_of(instance.parts, has_equations));
}

}  // namespace

Member* Classes::find_in(Part& part, std::string_view name) {
  if (const auto place = part.names.find(name); place != part.names.end()) return place->second;
  if (const Element* element = library.stored(*part.syntax, name)) return &declare(part, *element);
  for (Part* base : part.bases) {
    if (Member* member = find_in(*base, name)) return member;
  }
  return nullptr;
}

Member* Classes::find_in(Instance& instance, std::string_view name) {
  const auto place = instance.index.find(name);
  return place != instance.index.end() ? place->second : find_in(*instance.parts[0], name);
}

Member& Classes::imported(const Import& import) {
  const Name& target = import.target;
  Member* member = &require(target.path[0], top(), target.span);
  for (std::size_t k = 1; k <= target.path.size(); ++k) {
    if (k == target.path.size() && !import.alias.empty()) break;
    if (!member->is_class() ||
        (k + (import.alias.empty() ? 0 : 1) == target.path.size() &&
         as_class(*member).kind != "package" && as_class(*member).literals == nullptr))
      refuse(target.span,
             quote(member->name) + " is not a package, so nothing can be imported from it");
    if (k < target.path.size())
      member = &require_in(as_class(*member), target.path[k], target.span);
  }
  return *member;
}

Member* Classes::find_imported(std::string_view name, Part& scope, Span span) {
  Member* found = nullptr;
  for (const bool is_named : {true, false}) {
    for (const Import& import : scope.syntax->imports) {
      if (import.alias != (is_named ? name : "")) continue;
      Member* member = is_named ? &imported(import) : find_in(as_class(imported(import)), name);
      if (member == nullptr || member->is_protected) continue;
      if (found != nullptr && found != member)
        refuse(span, quote(name) + " is imported from two places");
      found = member;
    }
    if (found != nullptr) break;
  }
  return found;
}

Member* Classes::find(std::string_view name, Part& scope, Span span) {
  for (Part* part = &scope; part != nullptr && !is_reserved(name); part = part->enclosing) {
    Member* member = find_in(*part, name);
    if (member == nullptr) member = find_imported(name, *part, span);
    if (member != nullptr) {
      const bool is_variable =
          !member->is_class() && member->element().prefixes.variability < Variability::parameter;
      if (part != &scope && is_variable) {
        refuse(span, quote(name) + " is a variable of an enclosing class",
               "pass it as an input, or declare it 'inner' there and 'outer' here");
      }
      return &resolved(*member);
    }
    if (part->syntax->is_encapsulated) break;
  }
  return find_in(predefined_, name);
}

void Classes::refuse_unknown(std::string_view name, Part& scope, Span span, bool is_inside) {
  std::vector<std::string> names;
  for (Part* part = &scope; part != nullptr; part = is_inside ? nullptr : part->enclosing) {
    for (const auto& [known, member] : part->names) names.emplace_back(known);
    if (is_inside || part == &scope)
      std::ranges::copy(library.stored_names(*part->syntax), std::back_inserter(names));
  }
  std::ranges::sort(names);
  if (!is_inside)
    refuse(span, quote(name) + " is not defined", names.empty() ? "" : suggestion(name, names));
  const bool is_built_in = library.is_built_in(*scope.instance->parts.back()->syntax);
  refuse(span, fmt::format("{} has no element {}", quote(scope.syntax->name), quote(name)),
         is_built_in && !closest_spelling(name, names) ? library_hint : suggestion(name, names));
}

Member& Classes::require(std::string_view name, Part& scope, Span span) {
  Member* member = find(name, scope, span);
  if (member == nullptr) refuse_unknown(name, scope, span, false);
  return *member;
}

Member& Classes::require_in(Instance& instance, std::string_view name, Span span) {
  Member* member = find_in(instance, name);
  if (member == nullptr) refuse_unknown(name, *instance.parts[0], span, true);
  if (member->is_protected)
    refuse(span, fmt::format("{} is protected in {}", quote(name), quote(instance.syntax().name)));
  if (instance.use == Instance::Use::lookup && !is_like_package(instance) &&
      !(member->is_class() && member->element().definition->is_encapsulated)) {
    refuse(span,
           fmt::format("{} is not a package, so {} cannot be looked up in it",
                       quote(instance.syntax().name), quote(name)),
           "declare a component of that class, or move this to a package");
  }
  return resolved(*member);
}

Member& Classes::require_path(Member& first, const Name& name) {
  Member* member = &first;
  for (std::size_t k = 1; member->is_class() && k < name.path.size(); ++k)
    member = &require_in(as_class(*member), name.path[k], name.span);
  if (!member->is_class()) refuse(name.span, quote(member->name) + " is a component, not a class");
  return *member;
}

Member& Classes::require_class(const Name& name, Part& scope) {
  return require_path(require(name.path[0], name.is_global ? top() : scope, name.span), name);
}

// Section 5.4.
Member& Classes::resolved(Member& member) {
  if (!member.is_outer) return member;
  if (member.inner != nullptr) return *member.inner;
  Member* inner = nullptr;
  for (Instance* around = member.owner->parent; around != nullptr && inner == nullptr;
       around = around->parent) {
    const auto place = around->index.find(member.name);
    if (place != around->index.end() && place->second->is_inner) inner = place->second;
  }
  if (inner == nullptr && member.is_inner) return member;
  if (inner == nullptr) {
    if (model == nullptr || model->index.contains(member.name)) {
      refuse(member.span(), "no enclosing component declares an inner " + quote(member.name),
             "write 'inner' before its declaration in the model");
    }
    inner = &add_member(*model, member.name, member.declarations[0]);
    inner->is_outer = false;
    inner->is_inner = true;
  }
  if (inner->is_class() != member.is_class())
    refuse(member.span(),
           quote(member.name) + " is a class in one place and a component in the other");
  if (member.is_class()) {
    require_subtype(*this, as_class(*inner), as_class(member), member.span());
  } else {
    require_subtype(*this, type_of(*inner), type_of(member), member.span());
    if (inner->dimensions.size() != member.dimensions.size())
      refuse(member.span(),
             "the inner " + quote(member.name) + " has another number of dimensions");
  }
  return *(member.inner = inner);
}

}  // namespace odesmith::modelica
