#pragma once

#include "odesmith/model.hpp"

namespace odesmith {

enum class ExportFormat : std::uint8_t { sbml, notation };

/// The format that the name of a file asks for. Throws `InputError`.
ExportFormat export_format_of(const std::filesystem::path& file);

struct ExportedModel {
  std::string text;
  std::vector<std::string> warnings;
};

/// The model as SBML or in the `.ode` notation, with the values of `set`. Throws `InputError` for
/// what the format cannot hold.
ExportedModel export_model(const Model& model, ExportFormat format, const Values& set = {});

}  // namespace odesmith
