// A solution as CSV and as JSON, written in pieces.

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "odesmith/output.hpp"
#include "report/json.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

constexpr std::size_t piece_bytes = 65'536;
// JSON lists column after column. Each pass over the rows gathers this part of them.
constexpr std::size_t json_passes = 8;

using BlockSource = std::function<void(const RowVisitor&)>;

class PieceWriter {
 public:
  explicit PieceWriter(const TextSink& sink) : sink_(sink) {}

  void add(std::string_view text) {
    text_ += text;
    if (text_.size() >= piece_bytes) flush();
  }
  void flush() {
    sink_(text_);
    text_.clear();
  }

  void add_csv(double value, char after) {
    std::array<char, max_digits_length + 1> digits{};
    char* end = write_exact_digits(value, digits.data());
    *end++ = after;
    add({digits.data(), end});
  }

  // A whole number keeps its point, so that readers take it for a float.
  void add_json(double value) {
    separate();
    if (!std::isfinite(value)) return add("null");
    std::array<char, max_digits_length> digits{};
    const std::string_view text(digits.data(), write_exact_digits(value, digits.data()));
    add(text);
    if (std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e'; })) add(".0");
  }
  void add_json(std::string_view item) {
    separate();
    add(item);
  }
  void open_list(const std::string& name) {
    add_json(json_string(name) + ":[");
    is_first_ = true;
  }
  void close_list() {
    add("]");
    is_first_ = false;
  }

 private:
  void separate() {
    if (!std::exchange(is_first_, false)) text_ += ',';
  }

  const TextSink& sink_;
  std::string text_;
  bool is_first_ = true;
};

BlockSource blocks_of(const Solution& solution) {
  return [&solution](const RowVisitor& visit) {
    const std::size_t width = solution.names.size();
    if (solution.group_name.empty()) return visit({solution.times, solution.values});
    for (std::size_t row = 0; row < solution.times.size(); ++row) {
      visit({std::span(solution.times).subspan(row, 1),
             std::span(solution.values).subspan(row * width, width), solution.groups[row]});
    }
  };
}

void write_csv_blocks(const Solution& solution, const BlockSource& blocks, const TextSink& write) {
  PieceWriter text(write);
  const bool is_grouped = !solution.group_name.empty();
  text.add(csv_cell(solution.time_name));
  for (const std::string& name : solution.names) text.add("," + csv_cell(name));
  text.add(is_grouped ? "," + csv_cell(solution.group_name) + "\n" : "\n");
  const std::size_t width = solution.names.size();
  blocks([&](const RowBlock& block) {
    const std::string group = is_grouped ? csv_cell(block.group) + "\n" : "";
    for (std::size_t row = 0; row < block.times.size(); ++row) {
      for (std::size_t k = 0; k <= width; ++k) {
        text.add_csv(k == 0 ? block.times[row] : block.values[row * width + k - 1],
                     k < width || is_grouped ? ',' : '\n');
      }
      if (is_grouped) text.add(group);
    }
  });
  text.flush();
}

// The first of the `columns` is written as its rows come, and the others are gathered meanwhile.
void write_json_columns(const Solution& solution, const BlockSource& blocks,
                        std::span<const std::size_t> columns, std::size_t rows, PieceWriter& text) {
  const std::size_t width = solution.names.size();
  std::vector<double> gathered((columns.size() - 1) * rows);
  std::size_t done = 0;
  text.open_list(solution.names[columns[0]]);
  blocks([&](const RowBlock& block) {
    for (std::size_t row = 0; row < block.times.size(); ++row, ++done) {
      text.add_json(block.values[row * width + columns[0]]);
      for (std::size_t k = 1; k < columns.size(); ++k)
        gathered[(k - 1) * rows + done] = block.values[row * width + columns[k]];
    }
  });
  text.close_list();
  for (std::size_t k = 1; k < columns.size(); ++k) {
    text.open_list(solution.names[columns[k]]);
    for (std::size_t row = 0; row < rows; ++row) text.add_json(gathered[(k - 1) * rows + row]);
    text.close_list();
  }
}

void write_json_blocks(const Solution& solution, const BlockSource& blocks, const TextSink& write) {
  PieceWriter text(write);
  text.add(R"({"columns":{)");
  text.open_list(solution.time_name);
  std::size_t rows = 0;
  blocks([&](const RowBlock& block) {
    for (const double t : block.times) text.add_json(t);
    rows += block.times.size();
  });
  text.close_list();
  std::unordered_set<std::string_view> keys{solution.time_name, solution.group_name};
  std::vector<std::size_t> columns;
  for (std::size_t k = 0; k < solution.names.size(); ++k) {
    if (keys.insert(solution.names[k]).second) columns.push_back(k);
  }
  const std::size_t batch = (columns.size() + json_passes - 1) / json_passes;
  for (std::size_t first = 0; first < columns.size(); first += batch) {
    write_json_columns(solution, blocks,
                       std::span(columns).subspan(first, std::min(batch, columns.size() - first)),
                       rows, text);
  }
  if (!solution.group_name.empty()) {
    text.open_list(solution.group_name);
    blocks([&](const RowBlock& block) {
      const std::string label = json_string(std::string(block.group));
      for (std::size_t row = 0; row < block.times.size(); ++row) text.add_json(label);
    });
    text.close_list();
  }
  const std::string rest =
      remarks_of(solution).dump(-1, ' ', false, Json::error_handler_t::replace);
  text.add("}," + rest.substr(1) + "\n");
  text.flush();
}

}  // namespace

void write_csv(const StreamedSolution& solution, const TextSink& write) {
  write_csv_blocks(solution.summary, solution.for_each_block, write);
}

void write_json(const StreamedSolution& solution, const TextSink& write) {
  write_json_blocks(solution.summary, solution.for_each_block, write);
}

std::string to_csv(const Solution& solution) {
  std::string text;
  write_csv_blocks(solution, blocks_of(solution), [&](std::string_view piece) { text += piece; });
  return text;
}

std::string to_json(const Solution& solution) {
  std::string text;
  write_json_blocks(solution, blocks_of(solution), [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace odesmith
