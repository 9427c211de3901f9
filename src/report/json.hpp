#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "odesmith/results.hpp"

namespace odesmith {

using Json = nlohmann::ordered_json;  // It writes a number that is not finite as null.

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// All that the JSON of a solution holds beside its columns.
Json remarks_of(const Solution& solution);

}  // namespace odesmith
