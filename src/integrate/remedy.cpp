// A run that has broken down begins again on a system with one more remedy.

#include "integrate/integrator.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_contacts = 200;
// Contacts that act on each other multiply the size of the equations.
constexpr std::size_t max_remedied_operations = 200'000;
constexpr std::size_t max_kept_reruns = 16;

std::optional<Remedies> next_remedies(const CompiledSystem& compiled, const Job& job,
                                      const std::optional<Breakdown>& breakdown) {
  const System& system = compiled.system();
  Remedies remedies = system.request.remedies;
  if (job.tolerance.compensates_sums && !std::exchange(remedies.compensates_sums, true))
    return remedies;
  if (!breakdown) return std::nullopt;
  if (const auto contact = breakdown->contact) {
    std::size_t exits = 0;
    for (const LoweredContact& one : system.contacts) exits += one.exits.size();
    if (contact->crossing >= system.zero_crossings.size() - exits ||
        std::ranges::count(remedies.contacts, *contact) > 0 ||
        remedies.contacts.size() >= max_contacts || compiled.rhs_size() > max_remedied_operations)
      return std::nullopt;
    remedies.contacts.push_back(*contact);
    return remedies;
  }
  const bool may_be_at_edge = breakdown->cause == Breakdown::Cause::not_finite ||
                              breakdown->cause == Breakdown::Cause::step_too_small ||
                              breakdown->cause == Breakdown::Cause::no_progress;
  if (may_be_at_edge && has_roots(system) && !std::exchange(remedies.floors_roots, true))
    return remedies;
  return std::nullopt;
}

}  // namespace

bool Integrator::rerun_with_remedy() {
  if (!trajectory_->breakdown && !job_->tolerance.compensates_sums) [[likely]]
    return false;
  const auto remedies = is_fixed() && !(trajectory_->breakdown && trajectory_->breakdown->contact)
                            ? std::nullopt
                            : next_remedies(*compiled_, *job_, trajectory_->breakdown);
  if (!remedies) return false;
  if (workspace_.log != nullptr) workspace_.log->spoil();
  if (!reruns_.contains(*remedies)) {
    if (reruns_.size() == max_kept_reruns) reruns_.clear();
    reruns_[*remedies] =
        std::make_unique<Integrator>(compiled_->with(*remedies), method_, fixed_step_);
  }
  Integrator& rerun = *reruns_[*remedies];
  if (rerun.system().contacts.size() < remedies->contacts.size()) return false;
  rerun.begin(*job_, *trajectory_,
              clock_.direction > 0 ? Direction::forwards : Direction::backwards);
  rerun.advance();
  rerun.finish();
  return true;
}

}  // namespace odesmith
