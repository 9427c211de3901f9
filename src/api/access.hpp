#pragma once

#include "base/source.hpp"
#include "model/experiment.hpp"
#include "odesmith/data.hpp"

namespace odesmith {

/// The library's way into the public handles.
struct Access {
  static const std::shared_ptr<const Equations>& equations(const Model& model) {
    return model.equations_;
  }
  static Model model(std::shared_ptr<const Equations> equations) {
    return Model(std::move(equations));
  }
  static Data data(std::shared_ptr<const Tables> tables) { return Data(std::move(tables)); }
  static const Tables& tables(const Data& data);
};

/// Reads the `.ode` notation. `sizes` may replace those of its arrays.
std::shared_ptr<const Equations> read_notation(const Source& source, const Values& sizes = {});

/// The experiments that `data` describe for `model`.
Study study_of(const Model& model, const Data& data);

}  // namespace odesmith
