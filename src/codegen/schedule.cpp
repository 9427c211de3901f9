#include "codegen/schedule.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace odesmith {
namespace {

using Value = Schedule::Value;
constexpr Value none = Schedule::none;
constexpr std::size_t max_lines_in_order = 1000;

Opcode opcode_of(Op op) {
  switch (op) {
    case Op::sqrt: return Opcode::sqrt;
    case Op::floor: return Opcode::floor;
    case Op::add: return Opcode::add;
    case Op::sub: return Opcode::sub;
    case Op::mul: return Opcode::mul;
    case Op::div: return Opcode::div;
    case Op::min: return Opcode::min;
    case Op::max: return Opcode::max;
    case Op::less: return Opcode::less;
    case Op::less_equal: return Opcode::less_equal;
    case Op::equal: return Opcode::equal;
    case Op::fma: return Opcode::fma;
    case Op::fms: return Opcode::fms;
    default: return Opcode::fnma;
  }
}

// The lines of a short program keep their order, in which independent chains take turns. Those of
// a long one are issued depth first, which keeps few values alive. Calls go in rounds: those that
// wait for equally many other calls are independent, and so share one call for each function.
class Scheduler {
 public:
  Scheduler(const Program& program, Schedule& schedule)
      : program_(program),
        lines_(program.lines),
        schedule_(schedule),
        lanes_(static_cast<Id>(schedule.register_lanes)),
        parts_(static_cast<Id>(program.lanes.width) / lanes_),
        values_(lines_.size()),
        first_output_(lines_.size(), none),
        next_output_(program.outputs.size()) {
    schedule.operations.reserve((lines_.size() + program.outputs.size()) * parts_);
    schedule.homes.reserve(lines_.size() * parts_ + 2);
    schedule.homes.resize(2);
    for (Id k = 0; k < program.outputs.size(); ++k)
      next_output_[k] = std::exchange(first_output_[program.outputs[k].value], k);
  }

  void run() {
    place_leaves();
    make_calls();
    for (Id i = 0; lines_.size() <= max_lines_in_order && i < lines_.size(); ++i) issue(i);
    for (const Assignment& output : program_.outputs) {
      issue(output.value);
      store_outputs(output.value);
    }
    issue(program_.result);
    schedule_.result = values_[program_.result].first;
  }

 private:
  // The registers of one line. One that is the same in all lanes has a `stride` of 0.
  struct Parts {
    Value first = none;
    Id stride = 0;
    Value operator[](Id part) const { return first == none ? none : first + part * stride; }
  };

  Parts in_memory(Address address, bool is_wide) {
    const Parts parts{static_cast<Value>(schedule_.homes.size()), is_wide ? 1U : 0U};
    for (Id part = 0; part < (is_wide ? parts_ : 1); ++part, address.index += lanes_)
      schedule_.homes.push_back(address);
    return parts;
  }

  Id allocate(std::size_t count, std::size_t alignment, double value) {
    std::vector<double>& scratch = schedule_.scratch;
    const std::size_t first = (scratch.size() + alignment - 1) / alignment * alignment;
    scratch.resize(first + count, value);
    return static_cast<Id>(first);
  }

  Parts constant(double value) {
    return in_memory({Address::scratch, false, allocate(lanes_, 1, value)}, false);
  }

  // Bitwise instructions read two numbers at the least.
  Parts pattern(Parts& known, double value) {
    if (known.first != none) return known;
    const Id lanes = std::max<Id>(lanes_, 2);
    return known = in_memory({Address::scratch, false, allocate(lanes, lanes, value)}, false);
  }

  Address address_of(Slot slot) const {
    const bool is_wide = program_.lanes.is_wide(slot.argument);
    return {static_cast<std::uint8_t>(slot.argument), !is_wide && lanes_ > 1,
            static_cast<Id>(slot.index * (is_wide ? program_.lanes.width : 1))};
  }

  void place_leaves() {
    unsigned written = 0;
    for (const Assignment& output : program_.outputs)
      written |= 1U << static_cast<unsigned>(output.slot.argument);
    for (Id i = 0; i < lines_.size(); ++i) {
      const Node& line = lines_[i];
      if (line.op == Op::constant) values_[i] = constant(line.value());
      if (line.op != Op::symbol) continue;
      const auto [argument, index] = line.slot();
      if (argument == Argument::time || argument == Argument::step) {
        values_[i] = {argument == Argument::time ? Schedule::time : Schedule::step};
        continue;
      }
      values_[i] = in_memory(address_of(line.slot()), program_.lanes.is_wide(argument));
      if ((line.read_mask & written) == 0) continue;
      std::vector<Parts>& inputs = inputs_[static_cast<std::size_t>(argument)];
      if (inputs.size() <= index) inputs.resize(index + 1);
      inputs[index] = values_[i];
    }
  }

  void store(Value value, Address address, Value overwritten = none) {
    schedule_.operations.push_back(
        {Opcode::store, static_cast<Value>(schedule_.stores.size()), {value, none, none}});
    schedule_.stores.push_back({address, overwritten});
  }

  void store_outputs(Id line) {
    for (Id k = std::exchange(first_output_[line], none); k != none; k = next_output_[k]) {
      const Slot slot = program_.outputs[k].slot;
      const std::vector<Parts>& inputs = inputs_[static_cast<std::size_t>(slot.argument)];
      const Parts overwritten = slot.index < inputs.size() ? inputs[slot.index] : Parts();
      Address address = address_of(slot);
      for (Id part = 0; part < parts_; ++part, address.index += lanes_)
        store(values_[line][part], address, overwritten[part]);
    }
  }

  Parts operate(Opcode code, Parts a, Parts b = {none, 0}, Parts c = {none, 0}) {
    const Parts result{static_cast<Value>(schedule_.homes.size()), a.stride | b.stride | c.stride};
    for (Id part = 0; part < (result.stride != 0 ? parts_ : 1); ++part) {
      schedule_.operations.push_back({code, result[part], {a[part], b[part], c[part]}});
      schedule_.homes.emplace_back();
    }
    return result;
  }

  // A comparison's mask is made just before its value, and is kept for the choices that use it.
  Parts mask_of(Id line) {
    const Parts truth = values_[line];
    if (!is_comparison(lines_[line].op))
      return operate(Opcode::not_equal, truth, pattern(zero_, 0));
    return {truth.first - (truth.stride != 0 ? parts_ : 1), truth.stride};
  }

  Parts compute(const Node& line) {
    const auto arg = [&](unsigned k) {
      return k < arity(line.op) ? values_[line.args[k]] : Parts();
    };
    switch (line.op) {
      case Op::before:
      case Op::past: return arg(0);
      case Op::neg: return operate(Opcode::bit_xor, arg(0), pattern(sign_, -0.0));
      case Op::abs:
        return operate(Opcode::bit_and, arg(0),
                       pattern(all_but_sign_, std::bit_cast<double>(~std::uint64_t{0} >> 1U)));
      case Op::select: return operate(Opcode::blend, mask_of(line.args[0]), arg(1), arg(2));
      case Op::less:
      case Op::less_equal:
      case Op::equal: {
        const Parts one = pattern(one_, 1);
        return operate(Opcode::bit_and, operate(opcode_of(line.op), arg(0), arg(1)), one);
      }
      default: return operate(opcode_of(line.op), arg(0), arg(1), arg(2));
    }
  }

  void issue(Id root) {
    if (values_[root].first != none) return;
    for (pending_.push_back(root); !pending_.empty();) {
      const Id i = pending_.back();
      // The latest argument tends to head the longest chain, so it goes first.
      Id latest = none;
      for (const Id arg : lines_[i].operands()) {
        if (values_[arg].first == none && (latest == none || arg > latest)) latest = arg;
      }
      if (latest != none) {
        pending_.push_back(latest);
        continue;
      }
      pending_.pop_back();
      values_[i] = compute(lines_[i]);
      store_outputs(i);
    }
  }

  struct Use {
    Id round;
    Op op;
    bool is_wide;
    Id line;
    auto operator<=>(const Use&) const = default;
  };

  void make_calls() {
    if (std::ranges::none_of(lines_, is_elementary, &Node::op)) return;
    std::vector<Id> round(lines_.size());
    std::vector<Use> uses;
    for (Id i = 0; i < lines_.size(); ++i) {
      for (const Id arg : lines_[i].operands()) round[i] = std::max(round[i], round[arg]);
      if (is_elementary(lines_[i].op))
        uses.push_back({round[i]++, lines_[i].op, program_.lanes.is_wide(lines_[i]), i});
    }
    std::ranges::sort(uses);
    // All arguments of a round come before its calls, so that a processor can overlap those.
    for (auto first = uses.begin(); first != uses.end();) {
      const std::size_t earlier = schedule_.calls.size();
      for (const Id current = first->round; first != uses.end() && first->round == current;) {
        const auto last = std::find_if(first, uses.end(), [&](const Use& use) {
          return use.round != current || use.op != first->op || use.is_wide != first->is_wide;
        });
        prepare_call({std::exchange(first, last), last});
      }
      for (std::size_t k = earlier; k < schedule_.calls.size(); ++k)
        schedule_.operations.push_back({Opcode::call, static_cast<Value>(k)});
    }
  }

  void prepare_call(std::span<const Use> uses) {
    const Op op = uses[0].op;
    const bool is_wide = uses[0].is_wide;
    const Id width = is_wide ? lanes_ * parts_ : 1;
    const Id count = static_cast<Id>(uses.size()) * width;
    const bool is_single = !is_wide && lanes_ > 1;
    // Every function is ordinary at the padding's value.
    const auto room = [&] {
      return allocate((count + Lanes::block - 1) / Lanes::block * Lanes::block,
                      std::max<std::size_t>(lanes_, Lanes::block), 1);
    };
    const std::array arguments{room(), arity(op) > 1 ? room() : 0};
    const Id values = room();
    Id offset = 0;
    for (const Use& use : uses) {
      for (unsigned k = 0; k < arity(op); ++k) {
        const Id arg = lines_[use.line].args[k];
        if (lines_[arg].op == Op::constant) {
          std::fill_n(&schedule_.scratch[arguments[k] + offset], width, lines_[arg].value());
          continue;
        }
        issue(arg);
        for (Id part = 0; part < (is_wide ? parts_ : 1); ++part) {
          store(values_[arg][part],
                {Address::scratch, is_single, arguments[k] + offset + part * lanes_});
        }
      }
      values_[use.line] = in_memory({Address::scratch, is_single, values + offset}, is_wide);
      offset += width;
    }
    schedule_.calls.push_back({elementary_batch(op, !is_wide || lanes_ < Lanes::block),
                               arguments[0], arguments[1], values, count});
  }

  const Program& program_;
  const std::vector<Node>& lines_;
  Schedule& schedule_;
  Id lanes_, parts_;
  std::vector<Parts> values_;
  std::vector<Id> first_output_,
      next_output_;  // Lists of the outputs that each line has yet to fill.
  std::array<std::vector<Parts>, Address::scratch>
      inputs_;  // By slot, in arguments that are written.
  std::vector<Id> pending_;
  Parts zero_, one_, sign_, all_but_sign_;
};

}  // namespace

Schedule::Schedule(const Program& program, std::size_t lanes) : register_lanes(lanes) {
  Scheduler(program, *this).run();
}

}  // namespace odesmith
