#pragma once

#include <filesystem>

#include "model/dae.hpp"

namespace odesmith::modelica {

/// Reads the model called `name`; without one, the model that the file is evidently about. Other
/// classes come from the package around the file, from beside it, and from MODELICAPATH.
ParsedModel read(const Source& source, const std::string& name, const std::string& encoding = {});

/// The same from a package's folder, or a folder of libraries.
ParsedModel read_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::string& encoding);

}  // namespace odesmith::modelica
