#include "formats/petab/files.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/combine/model_file.hpp"
#include "formats/sbml/markup.hpp"

namespace odesmith::petab {
namespace {

// The YAML file of a problem.
class Index {
 public:
  Index(const std::filesystem::path& file, const std::string& encoding)
      : source_(Source::read(file, encoding)), folder_(file.parent_path()) {
    try {
      root_ = YAML::Load(std::string(source_.text()));
    } catch (const YAML::Exception& error) {
      refuse(span(error.mark), "this is not valid YAML: " + printable(error.msg));
    }
    const YAML::Node number = entry(root_, "format_version");
    const std::string major = number.Scalar().substr(0, number.Scalar().find('.'));
    if (major != "1" && major != "2") fail(number, "only PEtab versions 1 and 2 are supported");
    version_ = major == "1" ? 1 : 2;
    const YAML::Node extensions = std::as_const(root_)["extensions"];
    if (!extensions) return;
    if (!extensions.IsMap() && extensions.size() > 0)
      fail(extensions, "PEtab extensions are not supported");
    for (const auto& one : extensions) {
      const bool is_optional = version_ == 2 && one.second.IsMap() && one.second["required"] &&
                               !one.second["required"].as<bool>(true);
      if (!is_optional)
        fail(one.first, "the PEtab extension " + quote(one.first.Scalar()) + " is not supported");
    }
  }

  int version() const { return version_; }

  [[noreturn]] void fail(const YAML::Node& node, std::string_view message) const {
    refuse(span(node.Mark()), message);
  }

  // Its id, and the name of its file.
  std::pair<std::string, YAML::Node> only_model() const {
    const YAML::Node models = entry(root_, "model_files");
    if (!models.IsMap() || models.size() == 0) fail(models, "'model_files' names no model");
    if (models.size() > 1) fail(models, "several models in one problem are not supported");
    const auto model = *models.begin();
    if (const YAML::Node language = entry(model.second, "language");
        lower_case(language.Scalar()) != "sbml")
      fail(language, "models in " + quote(language.Scalar()) + " are not supported");
    return {model.first.Scalar(), entry(model.second, "location")};
  }

  const YAML::Node& root() const { return root_; }

  YAML::Node entry(const YAML::Node& map, const std::string& key) const {
    if (!map.IsMap() || !map[key])
      refuse(span(map.Mark()), "a PEtab problem needs " + quote(key) + " here");
    return map[key];
  }

  std::vector<YAML::Node> list(const YAML::Node& map, const std::string& key, bool only_one) const {
    const YAML::Node node = entry(map, key);
    std::vector<YAML::Node> items;
    if (!node.IsSequence()) items.push_back(node);
    for (std::size_t i = 0; node.IsSequence() && i < node.size(); ++i) items.push_back(node[i]);
    if (items.empty()) refuse(span(node.Mark()), quote(key) + " is empty");
    if (only_one && items.size() > 1)
      refuse(span(node.Mark()), "several " + quote(key) + " in one file are not supported");
    return items;
  }

  std::filesystem::path path(const YAML::Node& node) const {
    const std::size_t begin = span(node.Mark()).begin;
    require_decoded(source_.span(begin, begin + node.Scalar().size()), "name");
    std::filesystem::path file = folder_ / node.Scalar();
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored))
      refuse(span(node.Mark()), "there is no file " + quote(file.string()),
             "names count from the folder of this file");
    return file;
  }

 private:
  Span span(const YAML::Mark& mark) const {
    const std::size_t place =
        std::min(static_cast<std::size_t>(std::max(mark.pos, 0)), source_.text().size());
    return source_.span(place, place);
  }

  Source source_;
  std::filesystem::path folder_;
  YAML::Node root_;
  int version_ = 1;
};

// Other tables may have comments, but PEtab has none. A row must not be lost as one.
void require_all_rows(const Source& source, const Table& table) {
  const std::string_view text = source.text();
  std::size_t row = 0;
  const auto begin_of = [&](std::size_t index) {
    return index < table.rows() ? table.cell(index, 0).span().begin : text.size();
  };
  for (std::size_t at = text.find("\n#"); at != std::string_view::npos;
       at = text.find("\n#", at + 1)) {
    const std::size_t end = std::min(text.find('\n', at + 1), text.size());
    while (begin_of(row) <= at) ++row;
    if (row > 0 && begin_of(row) >= end && text.find('\t', at) < end)
      refuse(source.span(at + 1, end), "this may be a row or a comment",
             "put its first cell in quotes, or delete the line");
  }
}

void check_shape(const Table& table) {
  const std::size_t columns = table.length(0);
  if (columns > 1 && table.delimiter() != '\t')
    refuse(table.cell(0, 0), "the columns of a PEtab table are separated by tabs");
  std::set<std::string_view> headings;
  for (const Cell cell : table.row(0)) {
    // Two headings that could not be decoded may look alike.
    if (cell.text().empty() || has_undecoded_bytes(cell.text())) continue;
    if (!headings.insert(cell.text()).second) refuse(cell, "a second column has this name");
  }
  for (std::size_t row = 1; row < table.rows(); ++row) {
    if (table.length(row) > columns)
      refuse(table.cell(row, columns), "this cell has no column in the header");
  }
}

}  // namespace

std::string Field::text() const {
  require_decoded(span, "name");
  return std::string(span.text());
}

bool Field::is_empty() const { return span.begin == span.end || lower_case(span.text()) == "nan"; }

std::optional<double> Field::as_number() const {
  return is_empty() ? std::nullopt : sbml::xml_number(span.text());
}

double Field::number() const {
  if (const auto value = as_number()) return *value;
  fail(quote(span.text()) + " is not a number", "write decimals with a point, and no unit");
}

std::vector<Field> Field::parts() const {
  std::vector<Field> list;
  const std::string_view all = std::string_view(span.file->text).substr(0, span.end);
  for (std::size_t begin = span.begin; !is_empty() && begin <= span.end;) {
    const std::size_t end = std::min(all.find(';', begin), span.end);
    const std::size_t first = std::min(all.find_first_not_of(' ', begin), end);
    list.push_back({{span.file, first, first + trim(all.substr(first, end - first)).size()}});
    begin = end + 1;
  }
  return list;
}

std::size_t Field::choice(const std::vector<std::string>& words) const {
  if (is_empty()) return 0;
  const auto place = std::ranges::find(words, text());
  if (place == words.end())
    fail(quote(text()) + " is not supported here", suggestion(text(), words));
  return static_cast<std::size_t>(place - words.begin());
}

Field Record::operator[](std::string_view column) const {
  for (const Cell heading : table->row(0)) {
    if (heading.text() == column) return {table->cell(row, heading.column).span()};
  }
  // An optional column in another letter case would be passed over, and its default taken.
  for (const Cell heading : table->row(0)) {
    if (heading.text().size() == column.size() && lower_case(heading.text()) == lower_case(column))
      refuse(heading, "PEtab spells this column " + quote(column));
  }
  return {table->cell(row, table->length(0)).span()};
}

Field Record::in_column(std::string_view column) const {
  if (Record{table, 0}[column].is_empty())
    refuse(table->cell(0, 0), "this table needs a column " + quote(column));
  return (*this)[column];
}

Field Record::required(std::string_view column) const {
  const Field cell = in_column(column);
  if (cell.is_empty()) cell.fail("this row has no " + quote(column));
  return cell;
}

std::map<std::string, Record> by_id(std::span<const Record> records, std::string_view column) {
  std::map<std::string, Record> map;
  for (const Record& record : records) {
    const Field id = record.required(column);
    if (!map.emplace(id.text(), record).second) id.fail(quote(id.text()) + " is listed twice");
  }
  return map;
}

Files::Files(const std::filesystem::path& yaml, const std::string& encoding)
    : title(yaml.stem().string()) {
  const Index index(yaml, encoding);
  version = index.version();
  const YAML::Node problem =
      version == 1 ? index.list(index.root(), "problems", true)[0] : index.root();
  const auto [model_id, location] =
      version == 1 ? std::pair{std::string(), index.list(problem, "sbml_files", true)[0]}
                   : index.only_model();
  model_file = index.path(location);
  model = combine::open_model_file(model_file, {}, encoding).source;
  const auto read = [&](const YAML::Node& map, const std::string& key, bool is_needed) {
    std::vector<Record> records;
    if (!is_needed && (!map[key] || (!map[key].IsScalar() && map[key].size() == 0))) return records;
    for (const YAML::Node& name : index.list(map, key, false)) {
      const Source source = Source::read(index.path(name), encoding);
      const Table& table = tables.emplace_back(source);
      check_shape(table);
      require_all_rows(source, table);
      for (std::size_t row = 1; row < table.rows(); ++row) records.push_back({&table, row});
    }
    return records;
  };
  parameters = read(index.root(), version == 1 ? "parameter_file" : "parameter_files", true);
  conditions = read(problem, "condition_files", version == 1);
  experiments = read(problem, "experiment_files", false);
  for (const Record& record : read(problem, "mapping_files", false)) {
    if (const Field id = record["modelEntityId"]; !id.is_empty())
      aliases[record.required("petabEntityId").text()] = id.text();
  }
  observables = read(problem, "observable_files", true);
  measurements = read(problem, "measurement_files", true);
  if (measurements.empty()) refuse(quote(tables.back().name()) + " holds no measurement");
  for (const Record& record : measurements) {
    if (const Field id = record["modelId"]; version == 2 && !id.is_empty() && id.text() != model_id)
      id.fail("the problem has no model " + quote(id.text()));
  }
}

}  // namespace odesmith::petab
