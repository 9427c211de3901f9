#include "codegen/loops.hpp"

#include <cstring>

namespace odesmith {
namespace {

constexpr std::size_t run_bytes = VectorLoop::width * sizeof(double);

}  // namespace

void VectorLoop::run(const std::array<double*, 5>& arrays) {
  const Places& own = *places;
  for (std::size_t k = 0; k < own.shared.size(); ++k)
    shared[k] = arrays[own.shared[k].array][own.shared[k].index];
  if (!own.written) {
    body(shared.data(), nullptr, outputs.data(), 0);
    for (std::size_t k = 0; k < own.results.size(); ++k)
      arrays[own.results[k].array][own.results[k].index] = outputs[k];
    return;
  }
  const Column& written = *own.written;
  double* const target = arrays[written.array];
  for (std::size_t run = 0; run < written.runs.size(); ++run) {
    double* lanes = inputs.data();
    for (const Column& column : own.read) {
      const double* source = arrays[column.array];
      if (const std::int32_t first = column.runs[run]; first >= 0) {
        std::memcpy(lanes, source + first, run_bytes);
      } else {
        const std::uint32_t* indices = column.scattered.data() + ~first;
        for (std::size_t lane = 0; lane < width; ++lane) lanes[lane] = source[indices[lane]];
      }
      lanes += width;
    }
    body(shared.data(), inputs.data(), outputs.data(), 0);
    if (const std::int32_t first = written.runs[run]; first >= 0) {
      std::memcpy(target + first, outputs.data(), run_bytes);
    } else {
      const std::uint32_t* indices = written.scattered.data() + ~first;
      for (std::size_t lane = 0; lane < width; ++lane) target[indices[lane]] = outputs[lane];
    }
  }
}

}  // namespace odesmith
