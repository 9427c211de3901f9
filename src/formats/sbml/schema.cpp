#include "formats/sbml/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace odesmith::sbml {
namespace {

// What any version of Level 2 or 3 allows. Each word stands between spaces.
struct Layout {
  std::string_view name, attributes, children;
};

constexpr std::string_view common_attributes = " id name metaid sboTerm xmlns ";

// clang-format off
constexpr auto layouts = std::to_array<Layout>({
    {"speciesReference", " species stoichiometry denominator constant ", " stoichiometryMath "},
    {"parameter", " value units constant ", ""},
    {"species", " compartment initialAmount initialConcentration substanceUnits spatialSizeUnits"
        " hasOnlySubstanceUnits boundaryCondition charge constant speciesType conversionFactor ", ""},
    {"reaction", " reversible fast compartment ",
        " listOfReactants listOfProducts listOfModifiers kineticLaw "},
    {"listOfReactants", "", " speciesReference "}, {"listOfProducts", "", " speciesReference "},
    {"kineticLaw", " timeUnits substanceUnits ", " math listOfParameters listOfLocalParameters "},
    {"listOfParameters", "", " parameter "}, {"listOfLocalParameters", "", " localParameter "},
    {"localParameter", " value units constant ", ""}, {"stoichiometryMath", "", " math "},
    {"assignmentRule", " variable ", " math "}, {"rateRule", " variable ", " math "},
    {"algebraicRule", "", " math "}, {"initialAssignment", " symbol ", " math "},
    {"functionDefinition", "", " math "},
    {"compartment", " spatialDimensions size units outside constant compartmentType ", ""},
    {"event", " useValuesFromTriggerTime timeUnits ", " trigger delay priority listOfEventAssignments "},
    {"trigger", " initialValue persistent ", " math "}, {"delay", "", " math "},
    {"priority", "", " math "}, {"listOfEventAssignments", "", " eventAssignment "},
    {"eventAssignment", " variable ", " math "},
    {"sbml", " level version ", " model "},
    {"model", " substanceUnits timeUnits volumeUnits areaUnits lengthUnits extentUnits conversionFactor ",
        " listOfFunctionDefinitions listOfUnitDefinitions listOfCompartmentTypes listOfSpeciesTypes"
        " listOfCompartments listOfSpecies listOfParameters listOfInitialAssignments listOfRules"
        " listOfConstraints listOfReactions listOfEvents "},
    {"listOfFunctionDefinitions", "", " functionDefinition "}, {"listOfCompartments", "", " compartment "},
    {"listOfSpecies", "", " species "}, {"listOfInitialAssignments", "", " initialAssignment "},
    {"listOfRules", "", " assignmentRule rateRule algebraicRule "},
    {"listOfReactions", "", " reaction "}, {"listOfEvents", "", " event "}});
// clang-format on

bool has_word(std::string_view list, std::string_view word) {
  for (std::size_t at = list.find(word); at != std::string_view::npos && !word.empty();
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

std::string nearest_word(std::string_view word, std::string_view list) {
  std::vector<std::string> words;
  for (std::size_t at = 1; at < list.size(); at = list.find(' ', at) + 1)
    words.emplace_back(list.substr(at, list.find(' ', at) - at));
  return words.empty() ? "" : suggestion(word, words);
}

bool is_remark(Element element) {
  return name_of(element) == "notes" || name_of(element) == "annotation";
}

// Whether it is in the namespace of its parent.
bool is_native(Element element) {
  const std::string_view own = prefix_of(element.name());
  const std::string_view outer = prefix_of(element.parent().name());
  if (own.empty() && outer.empty() && !element.attribute("xmlns")) return true;
  return namespace_of(own, element) == namespace_of(outer, element.parent());
}

class SchemaCheck {
 public:
  explicit SchemaCheck(const Markup& markup) : markup_(markup) {}

  void check(Element element) const {
    const auto layout = std::ranges::find(layouts, name_of(element), &Layout::name);
    if (layout == layouts.end()) return;
    for (const pugi::xml_attribute one : element.attributes()) {
      const std::string_view name = one.name();
      if (const std::string_view prefix = prefix_of(name); !prefix.empty()) {
        if (prefix != "xmlns" && element != markup_.root()) check_package(element, prefix);
      } else if (!has_word(layout->attributes, name) && !has_word(common_attributes, name)) {
        markup_.fail(element,
                     fmt::format("this is not valid SBML: {} has no attribute {}",
                                 quote(layout->name), quote(name)),
                     nearest_word(name, layout->attributes));
      }
    }
    for (const Element one : element) {
      if (one.type() == pugi::node_element && !is_remark(one)) check_child(*layout, one);
    }
  }

 private:
  void check_child(const Layout& parent, Element element) const {
    const std::string_view name = name_of(element);
    if (name != "math" && !is_native(element))
      return check_package(element, prefix_of(element.name()));
    if (!has_word(parent.children, name)) {
      markup_.fail(element,
                   fmt::format("this is not valid SBML: {} cannot stand in {}", quote(name),
                               quote(parent.name)),
                   nearest_word(name, parent.children));
    }
    if (!parent.name.starts_with("listOf") && element.next_sibling(element.name())) {
      markup_.fail(element.next_sibling(element.name()),
                   "this is not valid SBML: there is a second " + quote(name));
    }
    check(element);
  }

  // A package that is not `required` leaves the mathematics alone, by SBML's own rule.
  void check_package(Element element, std::string_view prefix) const {
    const std::string_view uri = namespace_of(prefix, element);
    const std::string_view package = package_of(uri);
    if (package.empty() && name_of(element).starts_with("listOf") && !is_native(element) &&
        std::ranges::count(layouts, name_of(element), &Layout::name) > 0)
      markup_.fail(element, "this is not valid SBML: this list is in another namespace");
    // Without submodels, which are written out by now, comp only offers parts to other files.
    if (package.empty() || has_word(" layout render groups comp ", package) ||
        name_of(element) == "listOfUncertainties")
      return;
    if (package == "fbc") return require_kinetics(element);
    const Element root = markup_.root();
    const pugi::xml_attribute required = root.find_attribute([&](pugi::xml_attribute one) {
      const std::string_view name = one.name();
      return name.ends_with(":required") && namespace_of(prefix_of(name), root) == uri;
    });
    const bool is_empty_list = name_of(element).starts_with("listOf") && children(element).empty();
    if (is_empty_list || (required && !required.as_bool())) return;
    markup_.fail(element, "the SBML package " + quote(package) + " is not supported",
                 "only core and submodels (comp) are read");
  }

  // A flux balance model has bounds in place of rates, and would seem to stand still.
  void require_kinetics(Element user) const {
    if (!user.attribute("fbc:lowerFluxBound") && name_of(user) != "listOfFluxBounds" &&
        name_of(user) != "listOfObjectives")
      return;
    if (std::exchange(has_kinetics_, true)) return;
    for (const Element reaction : items_of(child(markup_.root(), "model"), "listOfReactions")) {
      if (child(child(reaction, "kineticLaw"), "math")) continue;
      markup_.fail(user, "the SBML package 'fbc' is not supported",
                   "a flux balance model has no differential equations");
    }
  }

  const Markup& markup_;
  mutable bool has_kinetics_ = false;
};

}  // namespace

void check_schema(const Markup& markup) { SchemaCheck(markup).check(markup.root()); }

// A package's namespace is "http://www.sbml.org/sbml/level3/version1/NAME/version1".
std::string_view package_of(std::string_view uri) {
  constexpr std::string_view prefix = "sbml.org/sbml/level3/version";
  const std::size_t at = uri.find(prefix);
  if (at == std::string_view::npos) return {};
  uri.remove_prefix(std::min(at + prefix.size() + 2, uri.size()));
  uri = uri.substr(0, uri.find('/'));
  return uri == "core" ? std::string_view() : uri;
}

std::vector<Element> items_of(Element parent, std::string_view list) {
  std::vector<Element> items = children(
      parent.find_child([&](Element one) { return name_of(one) == list && is_native(one); }));
  std::erase_if(items, [](Element one) { return is_remark(one) || !is_native(one); });
  return items;
}

}  // namespace odesmith::sbml
