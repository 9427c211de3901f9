#include <nanobind/stl/tuple.h>

#include <atomic>
#include <ranges>
#include <thread>

#include "keywords.hpp"
#include "odesmith/report.hpp"

namespace odesmith::python {
namespace {

using End = std::tuple<std::vector<double>, double, double, bool>;  // This form of an end pickles.

// A fit of a model, or of the PEtab problem at a path.
class Task {
 public:
  Task(nb::handle subject, nb::dict given) {
    Keywords keywords(std::move(given));
    std::map<std::string, std::tuple<std::string, double, double>> priors;
    data_ = keywords.data();
    keywords.take(options.solver);
    keywords.take("estimate", options.estimate);
    keywords.take("evaluate", evaluate_);
    keywords.take("encoding", encoding_);
    keywords.take("each", options.each);
    keywords.take("noise", options.noise, parse_noise);
    std::map<std::string, std::string> noises;
    keywords.take("noise_of", noises);
    for (const auto& [name, kind] : noises) options.noise_of[name] = parse_noise(kind);
    keywords.take("guessed", options.guessed);
    keywords.take("derive", options.derive);
    keywords.take("posterior", options.posterior);
    keywords.take("chains", options.chains);
    keywords.take("warmup", options.warmup);
    keywords.take("samples", options.samples);
    keywords.take("sigma", options.sigma);
    keywords.take("bounds", options.bounds);
    keywords.take("prior", priors);
    keywords.take("starts", options.starts);
    keywords.take("first_start", options.first_start);
    keywords.take("seed", options.seed);
    keywords.take("threads", options.threads);
    keywords.take("profile", options.profile);
    keywords.take("decay", options.decay);
    keywords.take("validation", options.validation);
    if (!nb::try_cast(subject, petab_)) model_ = nb::cast<Model>(subject);
    const auto bounded = std::views::keys(options.bounds);
    options.set = keywords.values(model_ ? &*model_ : nullptr, {bounded.begin(), bounded.end()});
    keywords.finish();
    for (const auto& [name, prior] : priors)
      options.prior[name] = {parse_prior_kind(std::get<0>(prior)), std::get<1>(prior),
                             std::get<2>(prior)};
    // Only the calling thread sees Ctrl-C; the others learn of it here.
    options.progress = [this, caller = std::this_thread::get_id()](std::string_view, double) {
      if (std::this_thread::get_id() == caller && !interrupted_) Interruption::poll();
      return !interrupted_;
    };
  }

  template <class Work>
  auto run(Work work) {
    return unlocked(
        [&] {
          return work(model_ ? FitProblem(*model_, data_, options)
                             : FitProblem(petab_, options, evaluate_, encoding_));
        },
        &interrupted_);
  }

  void log_notes() const {
    if (model_) python::log_notes(*model_, data_);
  }

  FitOptions options;

 private:
  std::optional<Model> model_;
  std::string petab_, encoding_;
  Data data_;
  bool evaluate_ = false;
  std::atomic<bool> interrupted_ = false;
};

std::vector<End> fit_starts(nb::handle subject, nb::dict given) {
  Task task(subject, std::move(given));
  std::vector<End> ends;
  for (const auto& end : task.run([](const FitProblem& problem) { return problem.run_starts(); }))
    ends.emplace_back(end.values, end.cost, end.slack, end.converged);
  return ends;
}

std::vector<FitProblem::End> known_ends(const std::vector<End>& ends) {
  std::vector<FitProblem::End> known;
  known.reserve(ends.size());
  for (const auto& [x, cost, slack, converged] : ends) known.push_back({x, cost, slack, converged});
  return known;
}

std::vector<double> fit_chain(nb::handle subject, nb::dict given, const std::vector<End>& ends,
                              std::size_t chain) {
  return Task(subject, std::move(given)).run([&](const FitProblem& problem) {
    return problem.run_chain(known_ends(ends), chain);
  });
}

Fit fit_subject(nb::handle subject, nb::dict given, const std::vector<End>& ends,
                const std::vector<std::vector<double>>& chains) {
  Task task(subject, std::move(given));
  task.log_notes();
  return task.run(
      [&](const FitProblem& problem) { return problem.finish(known_ends(ends), chains); });
}

std::string report_of(const Fit& fit, bool logarithmic) {
  return unlocked([&] {
    FitCurves fitted = curves(fit);
    fitted.curves.logarithmic = logarithmic;
    return report_html(fit, std::move(fitted), diagnostics(fit));
  });
}

nb::dict rows_of(const Fit& fit) {
  const std::vector<FitRow> all = unlocked([&] { return rows(fit); });
  nb::dict columns;
  const auto add = [&](const char* name, auto part) {
    nb::list list;
    for (const FitRow& row : all) list.append(row.*part);
    columns[name] = list;
  };
  add("experiment", &FitRow::experiment);
  add("variable", &FitRow::variable);
  add("time", &FitRow::time);
  add("observed", &FitRow::observed);
  add("censored", &FitRow::censored);
  add("predicted", &FitRow::predicted);
  add("lower", &FitRow::lower);
  add("upper", &FitRow::upper);
  add("weighted", &FitRow::weighted);
  add("typical", &FitRow::typical);
  add("conditional", &FitRow::conditional);
  return columns;
}

NegativeLogLikelihood likelihood_of(nb::handle subject, nb::dict given) {
  Task task(subject, std::move(given));
  task.log_notes();
  return task.run([](const FitProblem& problem) { return NegativeLogLikelihood(problem); });
}

void bind_likelihood(nb::module_& module) {
  nb::class_<NegativeLogLikelihood>(module, "Likelihood")
      .def("unknowns",
           [](const NegativeLogLikelihood& self) {
             nb::list list;
             for (const auto& [name, start, lower, upper, logarithmic] : self.unknowns())
               list.append(nb::make_tuple(name, start, lower, upper, logarithmic));
             return list;
           })
      .def("warnings", &NegativeLogLikelihood::warnings)
      .def("evaluate",
           [](const NegativeLogLikelihood& self, const std::vector<double>& values) {
             auto [value, gradient, failure] = unlocked([&] { return self(values); });
             return nb::make_tuple(value, to_array(std::move(gradient), {values.size()}), failure);
           })
      .def("verify", [](NegativeLogLikelihood& self, const std::vector<double>& values) {
        return unlocked([&] { return self.verify(values); });
      });
  module.def("likelihood", likelihood_of);
}

// Each item holds its experiment, its variable, its time and its value.
nb::list measurements(Model model, nb::dict given) {
  Keywords keywords(std::move(given));
  keywords.values(&model);
  nb::list list;
  for (const Observation& one : keywords.data().measurements(model))
    list.append(nb::make_tuple(one.experiment, one.variable, one.time, one.value));
  return list;
}

}  // namespace

void bind_fit(nb::module_& module) {
  nb::class_<Fit>(module, "Fit")
      .def("json", [](const Fit& fit) { return to_json(fit); })
      .def("text", [](const Fit& fit) { return to_text(fit); })
      .def("report", report_of)
      .def("rows", rows_of)
      .def("draws", draws_json)
      .def("values", &Fit::values);
  bind_likelihood(module);
  module.def("fit", fit_subject);
  module.def("fit_starts", fit_starts);
  module.def("fit_chain", fit_chain);
  module.def("measurements", measurements);
  module.def("load_fit", [](const std::string& file) {
    const StoredFit stored = load_fit(file);
    return nb::make_tuple(stored.values, stored.units, stored.time_unit, stored.warnings);
  });
}

}  // namespace odesmith::python
