#pragma once

// Changes to the tree of an SBML file.

#include "formats/sbml/markup.hpp"

namespace odesmith::sbml {

inline constexpr const char* mathml_uri = "http://www.w3.org/1998/Math/MathML";

/// The attribute for the value that a symbol has in formulas. It is empty if there is none.
std::string value_attribute(Element symbol);
/// Sets an attribute. A species' one initial value takes the place of its other.
void set_value(Element symbol, const std::string& attribute, const std::string& value);
/// The initial assignment or the assignment rule that overrides a symbol's attribute, if any.
Element formula_of(Element symbol);

/// Whether a function definition is COPASI's way to write `rateOf` in a level that has none.
bool is_copasi_rate(Element function);

/// An empty annotation for a `TimeCourse`, in place of any that the model had.
Element new_time_course(const Markup& markup);

}  // namespace odesmith::sbml
