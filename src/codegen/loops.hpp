#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "codegen/kernel.hpp"

namespace odesmith {

/// Formulas of one shape that differ only in what they read, computed side by side in the lanes of
/// one short kernel. A `for` statement gives such formulas, and so do repeated lines of a flat
/// model.
struct VectorLoop {
  static constexpr std::size_t width = 16;
  /// The arrays are a kernel's first four arguments, and then one of temporaries.
  static constexpr std::uint8_t temporaries = 4;

  struct Place {
    std::uint8_t array;
    std::uint32_t index;

    bool operator==(const Place&) const = default;
  };
  /// One place for each formula.
  struct Column {
    std::uint8_t array;
    /// For each `width` formulas, the first of consecutive indices. A negative one is the
    /// complement of where theirs begin in `scattered`.
    std::vector<std::int32_t> runs{};
    std::vector<std::uint32_t> scattered{};
  };
  struct Places {
    std::vector<Place> shared{};  // The body's parameters.
    std::vector<Column> read{};   // Its states.
    std::optional<Column> written{};
    std::vector<Place> results{};  // In place of `written`, for the formulas that fit no loop.
  };

  void run(const std::array<double*, 5>& arrays);

  Kernel body;
  std::shared_ptr<const Places> places;
  AlignedVector shared, inputs, outputs;
};

/// The loops that compute `outputs`, in order, with the first values of the `temporaries`. These
/// begin with the time and the step. There are none if straight code would be faster.
std::vector<VectorLoop> find_loops(const Graph& graph, std::span<const Assignment> outputs,
                                   Backend backend, AlignedVector& temporaries);

}  // namespace odesmith
