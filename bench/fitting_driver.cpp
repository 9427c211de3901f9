// Times the inside of a fit for fitting_amici.py and fitting_scipy.py, on compiled code.
//
//   fitting_driver gradient PROBLEM.yaml RTOL ATOL [METHOD [forward|adjoint]]
//   fitting_driver fit MODEL DATA GROUP NAME...

#include <fmt/ranges.h>

#include <cstdio>
#include <ctime>

#include "api/problems.hpp"
#include "fit/details.hpp"
#include "fit/search.hpp"

namespace {

using namespace odesmith;

constexpr int repeats = 5;

// The first call compiles, and is not timed. The time is the processor's.
double min_seconds(const std::function<void()>& work) {
  work();
  double least = infinity;
  for (int i = 0; i < repeats; ++i) {
    const std::clock_t begin = std::clock();
    work();
    least = std::min(least, static_cast<double>(std::clock() - begin) / CLOCKS_PER_SEC);
  }
  return least;
}

void time_gradient(const std::vector<std::string>& words) {
  const Problem problem = petab_problem(words.at(1), {}, false, "");
  Objective objective(problem, {.method = words.size() > 4 ? words[4] : "auto",
                                .rtol = std::stod(words.at(2)),
                                .atol = std::stod(words.at(3))});
  Linearisation point{guesses_of(problem)};
  std::vector<double> gradient;
  std::optional<bool> by_adjoint;
  if (words.size() > 5) by_adjoint = words[5] == "adjoint";
  const double seconds = min_seconds([&] {
    if (!objective.evaluate_with_gradient({}, point, gradient, by_adjoint))
      refuse(objective.failure());
  });
  fmt::print("{{\"seconds\": {}, \"nllh\": {}, \"gradient\": {}}}\n", seconds,
             objective.assess().nllh, gradient);
}

void time_fit(const std::vector<std::string>& words) {
  const Data data = Data::load({words.at(2)}, {.group = words.at(3)});
  const FitOptions options{.estimate = {words.begin() + 4, words.end()},
                           .noise = Noise::shared,
                           .starts = 1,
                           .threads = 1};
  const Problem problem = table_problem(Model::load(words.at(1)), data, options);
  WorkerPool pool(problem, options);
  MultistartResult findings;
  const double seconds = min_seconds([&] { findings = search(pool, options); });
  fmt::print("{{\"seconds\": {}, \"x\": {}}}\n", seconds, findings.best.x);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    (words.at(0) == "gradient" ? time_gradient : time_fit)(words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
