#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "odesmith/analysis_results.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

// These functions turn results into text and pictures. None of them solves.

/// The numbers have digits enough to be read back unchanged.
std::string to_csv(const Solution& solution);

/// These give `write` the text of `to_csv` or `to_json` in pieces.
using TextSink = std::function<void(std::string_view)>;
void write_csv(const StreamedSolution& solution, const TextSink& write);
void write_json(const StreamedSolution& solution, const TextSink& write);

// Tables and sentences for people.
std::string to_text(const Fit& fit);
std::string to_text(const Check& check);
std::string to_text(const Convergence& convergence);
std::string to_text(const MethodComparison& comparison);
std::string to_text(const Diagnosis& diagnosis);
std::string to_text(const ClosedForm& closed_form);

std::string to_json(const Solution& solution);
std::string to_json(const Check& check);
std::string to_json(const Convergence& convergence);
std::string to_json(const MethodComparison& comparison);
std::string to_json(const Diagnosis& diagnosis);
std::string to_json(const ClosedForm& closed_form);

/// The counts over the parts of a sweep.
struct SweepStatistics {
  std::string device;
  std::uint64_t runs = 0, troubled = 0, solved_again = 0;

  void add(const Sweep& part);
};

// The work that a result took.
std::string statistics_json(const SweepStatistics& counts);
std::string statistics_json(const Solution& solution);
std::string statistics_json(const Fit& fit);

/// The fit file, which `load_fit` reads back.
std::string to_json(const Fit& fit);

struct StoredFit {
  Values values;  ///< What `Fit::values` gave.
  std::vector<std::string> warnings;
  std::map<std::string, std::string> units{};  ///< Those of the values that had one.
  std::string time_unit{};
  FitSpread spread{};
};

/// Throws `InputError`.
StoredFit load_fit(const std::filesystem::path& file);
/// The same from the file's text.
StoredFit parse_fit(std::string_view text);

std::string to_csv(std::span<const FitRow> rows);

/// A posterior's draws. The JSON is in the form that ArviZ reads. Throws `InputError` without any.
std::string draws_csv(const Fit& fit);
std::string draws_json(const Fit& fit);

/// Writes a sweep piece by piece, as CSV or as one JSON object with a "header" and "rows".
class SweepWriter {
 public:
  enum class Format : bool { csv, json };
  explicit SweepWriter(Format format) : json_(format == Format::json) {}

  std::string rows(const Sweep& part);
  std::string rows(const Bands& bands);
  std::string end(const std::vector<std::string>& warnings) const;

 private:
  std::string cell(const std::string& text) const;
  void add_header(std::string& text, const std::vector<std::string>& names);
  void add_number(std::string& text, double value) const;
  void open_row(std::string& text);

  bool json_, has_header_ = false, has_rows_ = false;
};

/// The first curve of each variable in `reference` is drawn dashed, and `note` explains those.
std::string plot_svg(const Curves& curves, const Curves& reference = {},
                     std::string_view note = {});
std::string plot_svg(FitCurves fitted);
std::string plot_svg(const PhasePlane& plane);
/// The middle level is a curve, and the outermost two are a band. Throws `InputError`.
std::string plot_svg(const Bands& bands);
/// Throws `InputError` if there is nothing to draw.
std::string plot_svg(const SweepCurves& sweep);
// These are empty if the analysis failed before it had anything to show.
std::string plot_svg(const Diagnosis& diagnosis);
std::string plot_svg(const Convergence& convergence);
std::string plot_svg(const MethodComparison& comparison);

/// The whole fit as one page that needs no other file.
std::string report_html(const Fit& fit, FitCurves fitted, const FitDiagnostics& diagnostics);

}  // namespace odesmith
