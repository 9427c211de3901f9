#include "integrate/events/contacts.hpp"

#include <algorithm>

#include "lower/rounding.hpp"

namespace odesmith {
namespace {

constexpr double contact_rounding = 16 * epsilon;  // As a share of the size of the terms.

}  // namespace

void Contacts::begin() {
  for (const LoweredContact& contact : list_) active(contact) = 0;
  speeds_.assign(list_.size(), 0);
}

std::optional<std::array<double, 4>> Contacts::motion(std::size_t crossing, double t) {
  const auto [place, added] = motions_.try_emplace(crossing);
  std::optional<Kernel>& kernel = place->second;
  if (added) {
    const System& system = workspace_.system;
    Graph& graph = workspace_.compiled.graph();
    const Id function = system.zero_crossings[crossing].event_function;
    const Id speed = rate_along(graph, system.rhs, function);
    const std::vector<Id> sizes = term_sizes(graph, std::array{function, speed});
    if (!reads_algebraic(system, function) && !reads_algebraic(system, speed))
      kernel = workspace_.compiled.kernel(
          std::array{speed, rate_along(graph, system.rhs, speed), sizes[0], sizes[1]});
  }
  if (!kernel) return std::nullopt;
  std::array<double, 4> values{};
  (*kernel)(workspace_.parameters.data(), workspace_.now, values.data(), t);
  return values;
}

std::optional<Contacts::Bounce> Contacts::bounce(std::size_t crossing, double t) {
  const auto values = motion(crossing, t);
  if (!values) return std::nullopt;
  return Bounce{crossings_.direction() * (*values)[0], (*values)[1],
                contact_rounding * (*values)[2]};
}

bool Contacts::enter(const Contact& contact, double t) {
  const auto place =
      std::ranges::find_if(list_, [&](const Contact& one) { return one == contact; });
  if (place == list_.end()) return false;
  double side = 0;
  if (contact.event)
    side = bounce(contact.crossing, t).value_or(Bounce{}).acceleration < 0 ? 1 : -1;
  workspace_.compiled.kernel(place->halt)(workspace_.parameters.data(), workspace_.now, nullptr, t);
  open_instant(t);
  active(*place) = 1;
  crossings_.pin(t, contact.crossing, side);
  return true;
}

void Contacts::open_instant(double t) {
  for (std::size_t k = 0; k < list_.size(); ++k) {
    if (const auto values = list_[k].event ? motion(list_[k].crossing, t) : std::nullopt)
      speeds_[k] = (*values)[0];
  }
}

// The side of the surface to which the equations now lead.
std::optional<double> Contacts::exit_side(const LoweredContact& contact) const {
  const double first = crossings_.held_value(contact.exits[0]);
  if (contact.event)
    return first == crossings_.side(contact.crossing) ? std::optional(first) : std::nullopt;
  if (crossings_.direction() * first < 0) return -1;
  if (crossings_.direction() * crossings_.held_value(contact.exits[1]) > 0) return 1;
  return std::nullopt;
}

bool Contacts::release_one(double t) {
  for (std::size_t k = 0; k < list_.size(); ++k) {
    const LoweredContact& contact = list_[k];
    if (active(contact) == 0) continue;
    const std::size_t i = contact.crossing;
    const auto values = contact.event ? motion(i, t) : std::nullopt;
    const bool is_kicked =
        values && std::abs((*values)[0] - speeds_[k]) > contact_rounding * (*values)[3];
    const auto side = exit_side(contact);
    if (crossings_.is_pinned(i) && !is_kicked && !side) continue;
    active(contact) = 0;
    crossings_.unpin(t, i, is_kicked ? std::nullopt : side);
    return true;
  }
  return false;
}

}  // namespace odesmith
