#pragma once

// IWYU pragma: begin_exports
#include "odesmith/analyse.hpp"
#include "odesmith/data.hpp"
#include "odesmith/error.hpp"
#include "odesmith/export.hpp"
#include "odesmith/fit.hpp"
#include "odesmith/interruption.hpp"
#include "odesmith/model.hpp"
#include "odesmith/petab.hpp"
#include "odesmith/recording.hpp"
#include "odesmith/report.hpp"
#include "odesmith/shared_library.hpp"
#include "odesmith/simulate.hpp"
#include "odesmith/spelling.hpp"
#include "odesmith/sweep.hpp"
#include "odesmith/text.hpp"
// IWYU pragma: end_exports
