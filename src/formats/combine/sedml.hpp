#pragma once

#include <span>

#include "formats/sbml/flatten.hpp"

namespace odesmith::combine {

/// The SBML model of one time course among some SED-ML files, with its changes made, and with its
/// span and outputs as a `TimeCourse`. `task` picks one of several. `remedy` is the hint where
/// there is none that can be run.
Source time_course(std::span<const Source> files, const std::string& task,
                   const sbml::Neighbours& neighbours, const std::string& remedy);

}  // namespace odesmith::combine
