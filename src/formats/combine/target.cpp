#include "formats/combine/target.hpp"

#include "base/text.hpp"

namespace odesmith::combine {
namespace {

using sbml::Element;

std::string_view local_part(std::string_view name) { return name.substr(name.find(':') + 1); }

// Takes the start of `text`, up to the first of `ends`.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view head = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(head.size());
  return trim(head);
}

// Takes [@key='value'] from `path`, and keeps the elements that meet it.
bool apply_test(std::string_view& path, std::vector<Element>& elements) {
  if (!path.starts_with("[@")) return false;
  path.remove_prefix(2);
  const std::string_view key = local_part(take_until(path, "="));
  if (take_until(path, "'\"") != "=" || path.empty()) return false;
  const std::size_t end = path.find(path[0], 1);
  if (end == std::string_view::npos || !path.substr(end + 1).starts_with(']')) return false;
  const std::string_view value = path.substr(1, end - 1);
  std::erase_if(elements, [&](Element one) { return sbml::attribute(one, key).value() != value; });
  path.remove_prefix(end + 2);
  return true;
}

}  // namespace

Target find_target(const sbml::Markup& sedml, Element user, const sbml::Markup& model) {
  const std::string whole = sedml.text(user, "target");
  const auto refuse_form = [&] {
    sedml.fail(user, "this form of XPath is not supported",
               "write the whole path, and pick each element by an attribute, as in [@id='k']");
  };
  std::vector<Element> elements{model.root().parent()};
  std::string_view attribute;
  for (std::string_view path = whole; !path.empty();) {
    if (path[0] != '/' || !attribute.empty()) refuse_form();
    path.remove_prefix(1);
    const std::string_view step = take_until(path, "/[");
    if (step.empty() || step.find("::") != std::string_view::npos) refuse_form();
    if (step[0] == '@') {
      attribute = local_part(step.substr(1));
      continue;
    }
    std::vector<Element> next;
    for (const Element parent : elements)
      std::ranges::copy(sbml::children(parent, local_part(step)), std::back_inserter(next));
    elements = std::move(next);
    while (path.starts_with('[')) {
      if (!apply_test(path, elements)) refuse_form();
    }
  }
  if (elements.size() != 1) {
    sedml.fail(user, std::string("this target names ") +
                         (elements.empty() ? "nothing" : "several elements") + " in " +
                         quote(model.source().name()));
  }
  return {elements[0], std::string(attribute)};
}

std::string symbol_of(const sbml::Markup& sedml, Element user, const Target& target) {
  const std::string_view kind = sbml::name_of(target.element);
  Element owner = target.element.parent().parent();
  std::string id = target.element.attribute("id").value();
  if (sbml::name_of(owner) == "kineticLaw")
    id.insert(0, owner.parent().attribute("id").value() + std::string("."));
  while (owner && sbml::name_of(owner) != "model") owner = owner.parent();
  if (!owner || (kind != "species" && kind != "parameter" && kind != "localParameter" &&
                 kind != "compartment" && kind != "reaction" && kind != "speciesReference"))
    sedml.fail(user, "this target is no value of the model itself");
  return id;
}

}  // namespace odesmith::combine
