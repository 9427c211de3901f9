#include "formats/data/delimited.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "base/typography.hpp"

namespace odesmith {
namespace {

constexpr std::size_t sampled_rows = 1000;
constexpr std::size_t convincing_rows = 3;

bool is_like_number_or_date(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("0123456789+-.,:/eET ") == std::string_view::npos &&
         std::ranges::count(text, ',') <= 1;
}

bool is_in_brackets(std::string_view text) {
  return (text.starts_with('[') && text.ends_with(']')) ||
         (text.starts_with('(') && text.ends_with(')'));
}

// Splits the first rows of a text at one delimiter.
class Splitter {
 public:
  Splitter(std::string_view text, char delimiter, std::size_t max_rows)
      : grid{.delimiter = delimiter}, text_(text) {
    std::optional<std::size_t> last_comment;
    for (std::size_t place = 0; place < text.size() && grid.rows() < max_rows; ++place) {
      if (starts_comment(text.substr(place)) && !(grid.rows() > 0 && may_be_row(place))) {
        if (text[place] == '#') last_comment = place + 1;
        place = std::min(text.find('\n', place), text.size());
        continue;
      }
      // NumPy and gnuplot write the header as the comment above the first numbers.
      if (std::size_t ahead = place;
          grid.rows() == 0 && last_comment && is_like_number_or_date(text_of(read_cell(ahead))) &&
          text.substr(place, ahead - place).find_first_of("0123456789") != std::string_view::npos) {
        read_row(*last_comment);
        last_comment.reset();
      }
      read_row(place);
    }
  }

  // Whether the delimiter has some other job in this row.
  bool is_misled(std::size_t index) const {
    const auto has_cell = [&](const auto& test) {
      return std::ranges::any_of(grid.row(index), test, [&](Range cell) { return text_of(cell); });
    };
    const std::string_view first = text_of(grid.row(index)[0]);
    const bool has_whole_header = grid.widths[0] == 1;
    switch (grid.delimiter) {
      case '\t': return first.ends_with(',') || first.ends_with(';');  // Tabs align the cells.
      case ',':  // "0,5 1,5" is two numbers with decimal commas, not three cells.
        return has_whole_header && has_cell([](std::string_view text) {
                 const std::size_t gap = text.find(' ');
                 return gap != std::string_view::npos && parse_number(text.substr(0, gap)) &&
                        is_like_number_or_date(text);
               });
      case ' ': return false;
      default:
        return has_whole_header && !has_cell(is_like_number_or_date);  // The row is a remark.
    }
  }

  // The most rows in a run that have one width, and are headed by a row of names.
  std::size_t longest_table() const {
    std::size_t longest = 0, run = 0;
    for (std::size_t r = 0; r < grid.rows(); ++r) {
      const auto cells = grid.row(r);
      const auto has_cell = [&](const auto& test) {
        return std::ranges::any_of(cells, test, [&](Range cell) { return text_of(cell); });
      };
      const bool cuts_quotes = has_cell([](std::string_view text) {
        return std::ranges::count(text, '"') == 1 && text.size() > 1 &&
               text.find(",\"") != std::string_view::npos;
      });
      if (grid.widths[r] < 2 || cuts_quotes) {
        run = 0;
      } else if (run > 0 && grid.widths[r] == grid.widths[r - 1]) {
        longest = std::max(longest, ++run);
      } else {
        run = has_cell(is_like_number_or_date) ? 0 : 1;
      }
    }
    return longest;
  }

  Grid grid;

 private:
  using Range = Grid::Range;

  std::string_view text_of(Range cell) const {
    return text_.substr(cell.begin, cell.end - cell.begin);
  }

  bool may_be_row(std::size_t place) const {
    const std::string_view line = text_.substr(place, text_.find('\n', place) - place);
    return line.size() > 1 && line[0] == '#' && line[1] != ' ' && line[1] != '#' &&
           grid.delimiter != ' ' && line.find(grid.delimiter) != std::string_view::npos &&
           line.find('"') == std::string_view::npos;
  }

  // Leaves `place` on the delimiter or the line end after the cell.
  Range read_cell(std::size_t& place) const {
    const auto end_from = [&](std::size_t from) {
      while (from < text_.size() && text_[from] != grid.delimiter && text_[from] != '\n') ++from;
      return from;
    };
    const auto trimmed = [&](std::size_t begin, std::size_t end) {
      const std::string_view inner = trim_blanks(text_.substr(begin, end - begin));
      const auto first = static_cast<std::uint32_t>(inner.data() - text_.data());
      return Range{first, first + static_cast<std::uint32_t>(inner.size())};
    };
    while (place < text_.size() && text_[place] == ' ') ++place;
    const std::size_t begin = place;
    if (begin < text_.size() && text_[begin] == '"') {
      std::size_t close = text_.find('"', begin + 1);
      while (close != std::string_view::npos && text_.substr(close).starts_with("\"\""))
        close = text_.find('"', close + 2);
      // A quote that does not wrap the whole cell is part of its text.
      if (close != std::string_view::npos &&
          trim(text_.substr(close + 1, end_from(close) - close - 1)).empty()) {
        place = end_from(close);
        return trimmed(begin + 1, close);
      }
    }
    place = end_from(begin);
    return trimmed(begin, place);
  }

  // Leaves `place` on the line end.
  void read_row(std::size_t& place) {
    std::vector<Range>& cells = grid.cells;
    const bool by_spaces = grid.delimiter == ' ';
    cells.push_back(read_cell(place));
    while (place < text_.size() && text_[place] == grid.delimiter) {
      const Range cell = read_cell(++place);
      // Where spaces separate the cells, "T [degC]" is still one.
      if (by_spaces && is_in_brackets(text_of(cell)) && !is_in_brackets(text_of(cells.back())) &&
          text_of(cells.back()) != "-") {
        cells.back().end = cell.end;
      } else {
        cells.push_back(cell);
      }
    }
    grid.end_row();
  }

  std::string_view text_;
};

// The first candidate wins that splits most rows, or the last few, since titles may outnumber the
// data. A comma comes late, since it may be a decimal mark.
char likeliest_delimiter(std::string_view text) {
  std::size_t max_split = 0;
  char best = ',';
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    const Splitter sample(text, candidate, sampled_rows);
    std::size_t rows_split = 0;
    std::size_t rows_misled = 0;
    std::size_t last_rows_split = 0;
    for (std::size_t r = 0; r < sample.grid.rows(); ++r) {
      const bool is_split = sample.grid.widths[r] > 1;
      const bool misled = is_split && sample.is_misled(r);
      rows_split += is_split ? 1 : 0;
      rows_misled += misled ? 1 : 0;
      last_rows_split = is_split && !misled ? last_rows_split + 1 : 0;
    }
    if (last_rows_split >= convincing_rows) return candidate;
    // The header holds no number, so it counts as misled.
    if (rows_misled > 1 && 2 * rows_misled > rows_split + 1) rows_split = 1;
    if (2 * rows_split > sample.grid.rows() && rows_split > 1) return candidate;
    if (rows_split > max_split) {
      max_split = rows_split;
      best = candidate;
    }
  }
  return best;
}

// Notes may hold another separator in every row, but the header then lacks it.
char find_delimiter(std::string_view text) {
  const char likeliest = likeliest_delimiter(text);
  if (likeliest == ',' || likeliest == ' ') return likeliest;
  const Splitter sample(text, likeliest, sampled_rows);
  const auto split = static_cast<std::size_t>(
      std::ranges::count_if(sample.grid.widths, [](auto width) { return width > 1; }));
  for (const char other : {';', '|', ','}) {
    const std::size_t rows = Splitter(text, other, sampled_rows).longest_table();
    if (other != likeliest && rows >= split && rows > sample.longest_table()) return other;
  }
  return likeliest;
}

}  // namespace

bool starts_comment(std::string_view line) {
  constexpr std::array spreadsheet_errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
  if (!line.starts_with('#')) return line.starts_with("```");
  return std::ranges::none_of(spreadsheet_errors,
                              [&](std::string_view error) { return line.starts_with(error); });
}

void Grid::end_row() {
  const std::size_t first = first_cell(rows());
  const std::size_t all = cells.size() - first;
  while (cells.size() > first && cells.back().empty()) cells.pop_back();
  if (cells.size() == first) return;
  row_ends.push_back(static_cast<std::uint32_t>(cells.size()));
  widths.push_back(static_cast<std::uint32_t>(delimiter == ' ' ? cells.size() - first : all));
}

// The commonest of the marks that may be the delimiter is taken for it.
std::size_t count_cells(std::string_view text) {
  std::array<std::size_t, 256> counts{};
  char previous = ' ';
  for (const char c : text) {
    if (c != ' ' || previous != ' ') ++counts[static_cast<unsigned char>(c)];
    previous = c;
  }
  return counts['\n'] +
         std::max({counts['\t'], counts[';'], counts['|'], counts[','], counts[' ']});
}

Grid split_delimited(std::string_view text) {
  return Splitter(text, find_delimiter(text), SIZE_MAX).grid;
}

}  // namespace odesmith
