#pragma once

#include <filesystem>

#include "base/source.hpp"

namespace odesmith::combine {

struct ModelFile {
  Source source;
  std::string name;  // The model to pick, unless that is done.
};

/// The text of a model's file, out of any wrapping. gzip, a COMBINE archive, SED-ML and submodels
/// all become one SBML text that needs nothing else. `name` picks a task or a model of an archive.
ModelFile open_model_file(const std::filesystem::path& file, const std::string& name,
                          const std::string& encoding, bool ignore_fast = false);

}  // namespace odesmith::combine
