#include "formats/ode/arrays.hpp"

#include <algorithm>
#include <set>

#include "formats/ode/copies.hpp"
#include "formats/ode/elements.hpp"
#include "formats/ode/left_side.hpp"

namespace odesmith::ode {
namespace {

constexpr std::size_t max_statements = 4'000'000;

// The place of the name that a left side defines: the u of u'(0), or the du of du/dt.
std::size_t subject_of(const Expression& left) {
  return left.items.back().kind == Item::Kind::operation ? 0 : left.items.size() - 1;
}

// Which of the `ranges` have their index in `expression`.
void mark_indices(const Expression& expression, std::span<const Range> ranges,
                  std::vector<bool>& used) {
  for (const Item& item : expression.items) {
    for (std::size_t k = 0; k < ranges.size(); ++k)
      used[k] = used[k] || item.text == ranges[k].index.text;
    if (item.nested == nullptr) continue;
    for (const Expression& part : item.nested->parts) mark_indices(part, ranges, used);
    for (const Range& range : item.nested->ranges) {
      mark_indices(range.first, ranges, used);
      mark_indices(range.last, ranges, used);
    }
  }
}

class Expander {
 public:
  Expander(Syntax& syntax, const std::map<std::string, double>& given, Equations& model)
      : syntax_(syntax), model_(model), constants_(syntax, given) {}

  void run() {
    for_all([&](const auto& statement) { measure(statement.ranges, statement.span); });
    std::ranges::sort(model_.loops, {}, [](const Loop& loop) { return loop.span.begin; });
    for_all([&](const auto& statement) { each(statement, [&] { declare(statement); }); });
    for_all([&](const auto& statement) { write(statement); });
    if (syntax_.time) {
      Expression from = elements_.expand(syntax_.time->from);
      Expression to = elements_.expand(syntax_.time->to);
      syntax_.time = {std::move(from), std::move(to), syntax_.time->unit};
    }
    model_.sizes = constants_.fixed();
    write_sizes();
    syntax_.equations = std::move(result_.equations);
    syntax_.inputs = std::move(result_.inputs);
    syntax_.networks = std::move(result_.networks);
    syntax_.events = std::move(result_.events);
    syntax_.reactions = std::move(result_.reactions);
    syntax_.trial = std::move(result_.trial);
  }

 private:
  template <class Visitor>
  void for_all(const Visitor& visit) {
    std::ranges::for_each(syntax_.equations, visit);
    std::ranges::for_each(syntax_.inputs, visit);
    std::ranges::for_each(syntax_.networks, visit);
    std::ranges::for_each(syntax_.reactions, visit);
    std::ranges::for_each(syntax_.events, visit);
    std::ranges::for_each(syntax_.trial, visit);
  }

  template <class Statement>
  void each(const Statement& statement, const std::function<void()>& visit) {
    constants_.for_each(statement.ranges, bindings_, visit);
  }

  // The innermost range is only counted, so that a huge statement is refused at once.
  void measure(std::span<const Range> ranges, Span span) {
    if (ranges.empty()) return;
    Loop loop{.span = span};
    const auto extend = [&](std::size_t k, long first, long last) {
      if (k == loop.indices.size())
        loop.indices.push_back({std::string(ranges[k].index.text), first, last});
      loop.indices[k].first = std::min(loop.indices[k].first, first);
      loop.indices[k].last = std::max(loop.indices[k].last, last);
    };
    constants_.for_each(ranges.first(ranges.size() - 1), bindings_, [&] {
      const auto [first, last] = constants_.ends_of(ranges.back(), bindings_);
      if (last < first) return;
      for (std::size_t k = 0; k < bindings_.size(); ++k) {
        const auto index = static_cast<long>(bindings_[k].value.value_or(0));
        extend(k, index, index);
      }
      extend(bindings_.size(), first, last);
      loop.count += static_cast<std::size_t>(last - first + 1);
      if (statements_ + loop.count > max_statements)
        refuse(span, "with this line, 'for' gives more than 4 million statements");
    });
    statements_ += loop.count;
    // The two directions of a reaction are one statement.
    if (loop.count > 0 && (model_.loops.empty() || model_.loops.back().span.begin != span.begin))
      model_.loops.push_back(std::move(loop));
  }

  void declare_name(const Item& item) {
    elements_.declare(item.text, constants_.indices_of(item, bindings_), item.span);
  }

  void declare(const Equation& equation) {
    const LeftSide side = classify(equation.left);
    if (side.shape >= LeftSide::Shape::zero) return;
    const Item& subject = equation.left.items[subject_of(equation.left)];
    std::vector<long> indices = constants_.indices_of(subject, bindings_);
    for_entries(equation.right, indices,
                [&](const Expression&) { elements_.declare(side.name, indices, subject.span); });
  }
  void declare(const InputStatement& input) { declare_name(input.name); }
  void declare(const NetworkStatement& network) {
    for (const Item& output : network.outputs) declare_name(output);
  }
  void declare(const ReactionStatement& reaction) {
    for (const ReactionStatement::Term& term : reaction.terms) declare_name(term.species);
  }
  static void declare(const EventStatement& /*event*/) {}
  void declare(const TrialStatement& statement) {
    if (statement.keyword != "column" && statement.keyword != "random") return;
    for (const Item& name : statement.names) declare_name(name);
  }

  Annotations expanded(const Annotations& annotations) {
    Annotations result{.unit = annotations.unit};
    for (const auto& [name, value] : annotations.attributes)
      result.attributes.push_back({name, elements_.expand(value)});
    return result;
  }

  // A list gives an equation for each entry.
  void write_equation(const Equation& equation, std::vector<Equation>& list) {
    const LeftSide side = classify(equation.left);
    if (side.shape >= LeftSide::Shape::zero) {
      return list.push_back({elements_.expand(equation.left), elements_.expand(equation.right),
                             expanded(equation.annotations), equation.span});
    }
    const std::size_t outer = bindings_.size();
    const std::size_t place = subject_of(equation.left);
    const Item& subject = equation.left.items[place];
    std::vector<long> indices = constants_.indices_of(subject, bindings_);
    for (const std::string_view argument : side.arguments) bindings_.push_back({argument, {}});
    Expression left = equation.left;
    if (subject.kind == Item::Kind::call) {
      left.items.pop_back();
      left = elements_.expand(left);
      left.items.push_back(subject);
    }
    for_entries(equation.right, indices, [&](const Expression& entry) {
      left.items[place == 0 ? 0 : left.items.size() - 1] = elements_.named(subject, indices);
      list.push_back(
          {left, elements_.expand(entry), expanded(equation.annotations), equation.span});
    });
    bindings_.resize(outer);
  }

  Item element(const Item& item) {
    return elements_.named(item, constants_.indices_of(item, bindings_));
  }

  void write(const Equation& equation) {
    std::vector<Equation> shared;
    elements_.shared_reductions = &shared;
    std::vector<Equation>& list = result_.equations;
    const std::size_t first = list.size();
    const auto is_given = [&](const Equation& one) {  // `write_sizes` may replace it.
      return constants_.given(std::string(one.left.items.back().text)).has_value();
    };
    each(equation, [&] {
      const std::size_t before = list.size();
      write_equation(equation, list);
      if (before == first || list.size() != before + 1 || is_given(list[before - 1]) ||
          is_given(list.back()) || !add_copy(list[before - 1], list.back()))
        return;
      elements_.count_as_copy(list.back().right.items.size());
      list.pop_back();
    });
    elements_.shared_reductions = nullptr;
    std::ranges::move(shared, std::back_inserter(result_.equations));
  }

  void write(const InputStatement& input) {
    each(input, [&] {
      result_.inputs.push_back({element(input.name), expanded(input.annotations), input.span});
    });
  }

  void write(const TrialStatement& statement) {
    each(statement, [&] {
      TrialStatement& one = result_.trial.emplace_back(statement);
      for (Item& name : one.names) name = element(name);
      one.annotations = expanded(statement.annotations);
      if (!one.distribution.items.empty()) one.distribution = elements_.expand(one.distribution);
    });
  }

  void write(const NetworkStatement& network) {
    each(network, [&] {
      NetworkStatement& one = result_.networks.emplace_back(network);
      for (Item& output : one.outputs) output = element(output);
      one.inputs.right = elements_.expand(network.inputs.right);
      one.inputs.annotations = expanded(network.inputs.annotations);
    });
  }

  void write(const ReactionStatement& reaction) {
    each(reaction, [&] {
      ReactionStatement one{.law = elements_.expand(reaction.law),
                            .is_mass_action = reaction.is_mass_action,
                            .span = reaction.span};
      for (const auto& [coefficient, species, is_product] : reaction.terms)
        one.terms.push_back({elements_.expand(coefficient), element(species), is_product});
      result_.reactions.push_back(std::move(one));
    });
  }

  // The values of the `used` indices.
  std::vector<double> key_of(const std::vector<bool>& used) const {
    std::vector<double> key;
    for (std::size_t k = 0; k < used.size(); ++k) {
      if (used[k]) key.push_back(bindings_[k].value.value_or(0));
    }
    return key;
  }

  EventStatement without_assignments(const EventStatement& event) {
    const auto limit = [&](const std::optional<Expression>& given) {
      return given ? std::optional(elements_.expand(*given)) : std::nullopt;
    };
    std::vector<Attribute> attributes = event.attributes;
    for (Attribute& one : attributes) one.value = elements_.expand(one.value);
    const Item& column = event.trigger.items[0];
    return {.keyword = event.keyword,
            .trigger = event.keyword == "on" ? Expression{{element(column)}, event.trigger.span}
                                             : elements_.expand(event.trigger),
            .from = limit(event.from),
            .to = limit(event.to),
            .stops = event.stops,
            .span = event.span,
            .after = limit(event.after),
            .attributes = std::move(attributes)};
  }

  // An index that the trigger does not have gives more assignments to one event, so that all of
  // them see the values from before it.
  void write(const EventStatement& event) {
    std::vector<bool> in_trigger(event.ranges.size());
    mark_indices(event.trigger, event.ranges, in_trigger);
    if (event.from) mark_indices(*event.from, event.ranges, in_trigger);
    if (event.to) mark_indices(*event.to, event.ranges, in_trigger);
    if (event.after) mark_indices(*event.after, event.ranges, in_trigger);
    for (const Attribute& one : event.attributes) mark_indices(one.value, event.ranges, in_trigger);
    std::vector<std::vector<bool>> used(event.assignments.size(), in_trigger);
    for (std::size_t k = 0; k < used.size(); ++k) {
      mark_indices(event.assignments[k].left, event.ranges, used[k]);
      mark_indices(event.assignments[k].right, event.ranges, used[k]);
    }
    std::map<std::vector<double>, std::size_t> places;
    std::set<std::pair<std::size_t, std::vector<double>>> written;
    each(event, [&] {
      const auto [place, added] = places.try_emplace(key_of(in_trigger), result_.events.size());
      if (added) result_.events.push_back(without_assignments(event));
      std::vector<Equation>& list = result_.events[place->second].assignments;
      for (std::size_t k = 0; k < used.size(); ++k) {
        if (!written.emplace(k, key_of(used[k])).second) continue;
        const Equation& assignment = event.assignments[k];
        if (assignment.right.items.back().kind == Item::Kind::list) {
          write_equation(assignment, list);
        } else {
          list.push_back({elements_.expand(assignment.left), elements_.expand(assignment.right)});
        }
      }
    });
  }

  // A size that was given replaces its definition.
  void write_sizes() {
    for (Equation& equation : result_.equations) {
      const Item& name = equation.left.items.back();
      if (name.kind != Item::Kind::name || name.primes > 0) continue;
      const auto size = model_.sizes.find(std::string(name.text));
      if (size == model_.sizes.end() || !constants_.given(size->first)) continue;
      model_.given_sizes.insert(*size);
      equation.right.items = {count_item(size->second, equation.right.span)};
    }
  }

  Syntax& syntax_;
  Equations& model_;
  Constants constants_;
  Bindings bindings_;
  Elements elements_{syntax_.names, constants_, bindings_};
  Syntax result_;
  std::size_t statements_ = 0;
};

}  // namespace

void expand_arrays(Syntax& syntax, const std::map<std::string, double>& given, Equations& model) {
  if (syntax.has_arrays) Expander(syntax, given, model).run();
}

}  // namespace odesmith::ode
