#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <atomic>
#include <chrono>
#include <vector>

#include "odesmith/interruption.hpp"

namespace odesmith::python {

namespace nb = nanobind;

void bind_simulate(nb::module_& module);
void bind_fit(nb::module_& module);
void bind_formats(nb::module_& module);
void bind_trace(nb::module_& module);

using Numbers = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline std::vector<double> to_vector(const Numbers& numbers) {
  return {numbers.data(), numbers.data() + numbers.size()};
}

/// The array takes over the vector's memory.
inline nb::ndarray<nb::numpy, double> to_array(std::vector<double>&& values,
                                               std::initializer_list<std::size_t> shape) {
  auto* kept = new std::vector(std::move(values));
  kept->reserve(1);  // NumPy wants an address even for no numbers.
  const nb::capsule owner(
      kept, [](void* vector) noexcept { delete static_cast<std::vector<double>*>(vector); });
  return {kept->data(), shape, owner};
}

/// Runs `work` without the GIL. Ctrl-C ends it with Python's exception.
template <class Work>
auto unlocked(Work work, std::atomic<bool>* signalled = nullptr) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds between_checks{50};  // Taking the GIL may mean a wait.
  Clock::time_point last_check = Clock::now();
  const Interruption interruption([&] {
    if (Clock::now() - last_check < between_checks) return;
    last_check = Clock::now();
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() == 0) return;
    if (signalled != nullptr) *signalled = true;
    throw nb::python_error();
  });
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace odesmith::python
