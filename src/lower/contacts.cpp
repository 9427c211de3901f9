// The equations on a surface that the solution stays on.
//
// A slide follows Filippov (Differential Equations with Discontinuous Righthand Sides, 1988,
// section 4): the mean of the equations on both sides under which the event function keeps its
// value. At a rest, a force acts in the direction of the bounces' impulses, and is so strong that
// the event function keeps its rate. Each is one number, in which the equations are linear.

#include "expr/derivative.hpp"
#include "lower/system.hpp"

namespace odesmith {
namespace {

class ContactWriter {
 public:
  ContactWriter(System& system, std::vector<Id> held_outputs)
      : system_(system), graph_(system.graph), outputs_(std::move(held_outputs)) {}

  void write(std::span<const Contact> contacts) {
    // All forces come first, so that each contact answers to those of the others.
    for (const Contact& contact : contacts) admit(contact);
    const std::vector<Id> free_outputs = outputs_;
    Expr any_slides = at(Graph::zero);
    for (std::size_t k = 0; k < system_.contacts.size(); ++k) {
      const LoweredContact& contact = system_.contacts[k];
      contact.event ? add_rest(k) : add_slide(k);
      if (!contact.event) any_slides = any_slides + parameter(contact.active);
    }
    for (std::size_t k = 0; k < outputs_.size(); ++k) {
      if (outputs_[k] != free_outputs[k])
        system_.outputs[k] = select(any_slides, at(outputs_[k]), at(system_.outputs[k])).id;
    }
    for (const Id function : exits_) {
      system_.zero_crossings.push_back(
          {.event_function = function, .held = system_.slots, .offset = system_.slots + 1});
      system_.slots += 2;
    }
  }

 private:
  Expr at(Id id) { return {graph_, id}; }
  Expr parameter(std::size_t slot) { return at(graph_.symbol(Argument::parameter, slot)); }
  Id rate_of(Id function) { return rate_along(graph_, system_.rhs, function); }
  static Slot force_slot(std::size_t k) { return {Argument::work, k}; }
  Id event_function(const Contact& contact) const {
    return system_.zero_crossings[contact.crossing].event_function;
  }

  void admit(const Contact& contact) {
    LoweredContact lowered{contact, system_.slots};
    if (reads_algebraic(system_, event_function(contact)) || (contact.event && !add_force(lowered)))
      return;
    add_projection(lowered);
    ++system_.slots;
    system_.contacts.push_back(std::move(lowered));
  }

  // A crossing is located only to rounding, which would show in a state that should now be zero.
  void add_projection(LoweredContact& contact) {
    if (system_.zero_crossings[contact.crossing].is_floor) return;
    const Id function = event_function(contact);
    const Node node = graph_[function];
    if (node.is_symbol(Argument::state) &&
        std::ranges::count(contact.halt, node.slot(), &Assignment::slot) == 0)
      contact.halt.push_back({node.slot(), Graph::zero});
  }

  // The impulse of a slow bounce is the event's jump, for a small change of the speed.
  bool add_force(LoweredContact& contact) {
    const Id speed = rate_of(event_function(contact));
    if (reads_algebraic(system_, speed)) return false;
    std::vector<Id> gradient(system_.size(), Graph::zero), impulse = gradient;
    const SparseRows slopes = jacobian(graph_, std::array{speed});
    for (const auto& [j, slope] : slopes[0]) gradient[j] = slope;
    const auto along = [&](Id function, const std::vector<Id>& change) {
      return tangents(graph_, std::array{function}, [&](Slot slot) {
        return slot.argument == Argument::state ? change[slot.index] : Graph::zero;
      })[0];
    };
    for (const auto& [slot, value] : system_.events[contact.event.value_or(0)].assignments) {
      if (slot.argument == Argument::state)
        impulse[slot.index] = graph_.make(Op::sub, along(value, gradient), gradient[slot.index]);
    }
    const Id effect = along(speed, impulse);
    if (effect == Graph::zero) return false;
    const Expr force = at(graph_.symbol(Argument::work, system_.contacts.size()));
    for (std::size_t i = 0; i < impulse.size(); ++i) {
      if (impulse[i] == Graph::zero) continue;
      system_.rhs[i] = (at(system_.rhs[i]) + force * at(impulse[i])).id;
      const Expr state = at(graph_.symbol(Argument::state, i));
      contact.halt.push_back(
          {{Argument::state, i}, stilled(state, at(impulse[i]), at(speed), at(effect)).id});
    }
    return true;
  }

  // `value` plus that multiple of its `change` which takes `rate` to zero. In this form the result
  // is exactly zero if `value` is the rate itself.
  static Expr stilled(Expr value, Expr change, Expr rate, Expr rate_change) {
    if (change.id == Graph::zero) return value;
    return (rate_change * value - rate * change) / rate_change;
  }

  // All that a contact changes, and last the rate that it keeps at zero.
  std::vector<Id> gather(Id rate) const {
    std::vector<Id> all = system_.rhs;
    all.insert(all.end(), outputs_.begin(), outputs_.end());
    all.insert(all.end(), exits_.begin(), exits_.end());
    all.push_back(rate);
    return all;
  }

  std::vector<Id> with(std::span<const Id> roots, Slot slot, Expr value) {
    return substitute(graph_, roots, [&](Slot other) {
      return other == slot ? std::optional(value.id) : std::nullopt;
    });
  }

  // Each list is in the order of `gather`.
  void blend(const LoweredContact& contact, std::span<const Id> inactive, std::span<const Id> base,
             std::span<const Id> changes) {
    std::size_t k = 0;
    for (std::vector<Id>* list : {&system_.rhs, &outputs_, &exits_}) {
      for (Id& id : *list) {
        const Expr active =
            stilled(at(base[k]), at(changes[k]), at(base.back()), at(changes.back()));
        id = select(parameter(contact.active), active, at(inactive[k++])).id;
      }
    }
  }

  void add_exit(LoweredContact& contact, Id rate) {
    contact.exits.push_back(system_.zero_crossings.size() + exits_.size());
    exits_.push_back(select(parameter(contact.active), at(rate), at(Graph::one)).id);
  }

  void add_slide(std::size_t k) {
    LoweredContact& contact = system_.contacts[k];
    const ZeroCrossing& crossing = system_.zero_crossings[contact.crossing];
    const Slot slot{Argument::parameter, crossing.held};
    const Expr held = parameter(crossing.held);
    const std::vector<Id> all = gather(rate_of(crossing.event_function));
    const auto below = with(all, slot, crossing.is_floor ? -1 + held : held.number(-1));
    const auto above = with(all, slot, crossing.is_floor ? held : held.number(1));
    std::vector<Id> changes(all.size(), Graph::zero);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (above[i] != below[i]) changes[i] = graph_.make(Op::sub, above[i], below[i]);
    }
    blend(contact, all, below, changes);
    add_exit(contact, below.back());
    add_exit(contact, above.back());
  }

  void add_rest(std::size_t k) {
    LoweredContact& contact = system_.contacts[k];
    const std::vector<Id> all = gather(rate_of(rate_of(event_function(contact))));
    const Expr none = at(Graph::zero);
    const std::vector<Id> by_force = tangents(
        graph_, all, [&](Slot slot) { return slot == force_slot(k) ? Graph::one : Graph::zero; });
    const std::vector<Id> free = with(all, force_slot(k), none);
    blend(contact, free, free, with(by_force, force_slot(k), none));
    add_exit(contact, free.back());
    for (LoweredContact& other : system_.contacts) {
      for (Assignment& one : other.halt)
        one.value = with(std::array{one.value}, force_slot(k), none)[0];
    }
  }

  System& system_;
  Graph& graph_;
  std::vector<Id> outputs_, exits_;
};

}  // namespace

void add_contacts(System& system, std::span<const Contact> contacts, std::vector<Id> held_outputs) {
  ContactWriter(system, std::move(held_outputs)).write(contacts);
}

}  // namespace odesmith
