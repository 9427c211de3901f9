#include "simulate/solver_cache.hpp"

#include <algorithm>
#include <list>

namespace odesmith {
namespace {

constexpr std::size_t max_kept = 8;

bool are_alike(const SolverOptions& a, const SolverOptions& b) {
  return a.method == b.method && a.step == b.step && a.rtol == b.rtol && a.atol == b.atol;
}

}  // namespace

struct SolverCache::Entry {
  std::vector<bool> given;
  std::vector<std::size_t> varied;
  SolverOptions options;
  double rtol;
  Solver solver;

  bool serves(const SystemRequest& request) const {
    return given == request.given && varied == request.varied &&
           std::ranges::equal(solver.system().request.outputs, request.outputs, {}, &Output::value,
                              &Output::value);
  }
};

Solver& SolverCache::get(const SystemRequest& request) {
  for (const auto& entry : held_) {
    if (entry->serves(request)) return entry->solver;
  }
  thread_local std::list<std::shared_ptr<Entry>> kept;  // The one used last comes first.
  const auto spare = std::ranges::find_if(kept, [&](const std::shared_ptr<Entry>& entry) {
    return entry.use_count() == 1 && entry->solver.system().model == model_ &&
           entry->rtol == rtol_ && entry->serves(request) && are_alike(entry->options, options_);
  });
  if (spare != kept.end()) {
    kept.splice(kept.begin(), kept, spare);
  } else {
    kept.push_front(std::make_shared<Entry>(Entry{request.given, request.varied, options_, rtol_,
                                                  Solver(model_, request, options_, rtol_)}));
    if (kept.size() > max_kept) kept.pop_back();
  }
  return held_.emplace_back(kept.front())->solver;
}

}  // namespace odesmith
