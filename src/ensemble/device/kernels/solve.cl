// Whole solves of a member, and its self-check. Each level has a hundredth of the last tolerance.

#define GIVEN_UP -1
#define MAX_REJECTIONS_IN_A_ROW 60
#define AGREEMENT 3  // As in simulate/self_check.cpp.

// The member's rows, which each solve compares with its own and then replaces.
typedef struct {
  __global double *values;  // Those of one cell lie side by side, for all members.
  __global const double *times;
  ulong stride;
  int next;
  double difference[WIDTH], shown[WIDTH];
} Rows;

void record(Member *m, Rows *rows, double *y) {
  double row[WIDTH];
  outputs(m->p, y, row, 0, rows->times[rows->next], 0);
  EACH(k, WIDTH) {
    __global double *cell = rows->values + ((ulong)rows->next * WIDTH + k) * rows->stride;
    rows->difference[k] = fmax(rows->difference[k], fabs(row[k] - *cell));
    rows->shown[k] = fmax(rows->shown[k], fabs(row[k]));
    m->is_given_up |= !isfinite(row[k]);
    *cell = row[k];
  }
  ++rows->next;
}

double next_row_time(const Rows *rows, __global const Sweep *sweep) {
  return rows->next < sweep->rows ? rows->times[rows->next] : INFINITY;
}

// Rows within `blur` of `t` count as being at it.
void leave_instant(Member *m, Rows *rows, __global const Sweep *sweep, double t, double blur,
                   double given_atol) {
  m->origin = t;
  m->travelled = m->rule[0] = 0;
  m->rule[1] = FIRST_GROWTH;
  follow_scales(m, given_atol);
  EACH(i, N) {
    if (m->y[i] < 0) m->watched &= ~(1U << i);
  }
  while (is_reached(next_row_time(rows, sweep) - blur, t)) record(m, rows, m->y);
}

// A hundredth of the time in which some state would change by its own size.
double first_size(const Member *m, double span) {
  double size = span;
  EACH(i, N) {
    if (ATOL(m, i) > MIN_TOLERANCE) size = fmin(size, weight(m, i) / (RTOL(m) * fabs(m->y[N + i])));
  }
  return size / 100;
}

// Tries a step. Returns the factor to shrink it by, or 0 if it has passed with this `error`.
double attempt(Member *m, double t, double h, bool holds_row, double *error) {
  *error = try_step(m->p, m->y, m->next, m->w, t, h);
  m->is_given_up |= IS_IMPLICIT && m->w[PIVOT_EXCESS] > 0;
  if (*error <= 1 && (holds_row || LOCATES || TERMS)) {
    const double between = interpolate(m->p, m->y, m->next, m->w, t, h);
    if (!(between <= *error)) *error = between;
  }
  if (!(*error <= 1)) return after_failure(0, m->rule, 0, 0, isnan(*error) ? DBL_MAX : *error, h);
  const double share = TERMS && may_miss_a_term(m, t, h) ? 1 / 3.0 : keeps_signs(m, t + h) ? 0 : 0.5;
  if (share > 0) m->rule[1] = 1;
  return share;
}

// Two solves that both took one step from each instant to the next would check nothing, so every
// other one `splits_gaps`.
void solve(Member *m, Rows *rows, __global const Sweep *sweep, __global const Entry *entries,
           double given_atol, bool splits_gaps) {
  const double span = sweep->end - sweep->start;
  begin_events(m, sweep, entries);
  m->watched = ~0U;
  m->sunk = rows->next = 0;
  EACH(k, WIDTH) rows->difference[k] = rows->shown[k] = 0;
  EACH(i, N) {
    m->peak[i] = 0;
    m->base[i] = m->y[i] != 0 ? 10 * fabs(m->y[i]) : INFINITY;
    if (m->y[i] != 0) m->first_scale[i] = 0;
  }
  leave_instant(m, rows, sweep, sweep->start, 0, given_atol);
  m->size = first_size(m, span);
  double next_sample = sweep->start + span / 8;
  int rejections = 0;
  for (int attempts = 0; !m->is_given_up && m->origin < sweep->end; ++attempts) {
    const double t = m->origin + m->travelled;
    const double stop = is_reached(sweep->end, m->next_instant) ? sweep->end : m->next_instant;
    const double left = stop - m->origin - m->travelled;
    double h = splits_gaps && m->travelled == 0 ? fmin(m->size, left / 2) : m->size;
    bool lands = h * STRETCH >= left;
    if (lands) h = left;
    m->is_given_up |= attempts > sweep->max_attempts || rejections > MAX_REJECTIONS_IN_A_ROW ||
                      !(h > 16 * DBL_EPSILON * m->travelled);
    double error;
    const double share = attempt(m, t, h, next_row_time(rows, sweep) < t + h, &error);
    if (share > 0) {
      m->size = share * h;
      ++rejections;
      continue;
    }
    const double growth = after_success(0, m->rule, 0, 0, fmax(error, DBL_MIN), h);
    m->size = fmax(h * growth, h < m->size ? m->size * fmin(1, growth / 2) : 0);
    rejections = 0;

    ulong rising = 0, falling = 0;
    const double crossing = LOCATES ? locate(m, t, h, &rising, &falling) : INFINITY;
    const double theta = fmin(crossing, 1), blur = crossing <= 1 ? 1e-12 * h : 0;
    const double end = lands && theta == 1 ? stop : m->origin + (m->travelled + theta * h);
    double point[N];
    while (!is_reached(end - blur, next_row_time(rows, sweep))) {
      state_at(m, (next_row_time(rows, sweep) - m->origin - m->travelled) / h, point);
      EACH(i, N) {
        if (HAS(m->watched, i) && point[i] < 0 && -point[i] < ATOL(m, i)) point[i] = 0;
      }
      record(m, rows, point);
    }
    if (theta < 1) state_at(m, theta, m->next);
    EACH(i, 2 * N) m->y[i] = m->next[i];
    m->travelled += theta * h;
    follow_scales(m, given_atol);
    if (is_reached(next_sample, end))
      next_sample = fmin(end + span / (sample_growth(m, end, h, span) ? 32 : 8), sweep->end);
    if (crossing > 1 && !lands) continue;
    m->is_given_up |= crossing <= 1 && m->travelled < 1e-10 * (end - sweep->start);  // They pile up.
    pass_instant(m, end, rising, falling, sweep, entries);
    leave_instant(m, rows, sweep, end, blur, given_atol);
  }
  m->is_given_up |= rows->next < sweep->rows;
}

// A first scale far above what its state reached has left that state without error control.
bool lower_first_scales(Member *m) {
  bool has_lowered = false;
  EACH(i, N) {
    if (m->peak[i] == 0 || m->first_scale[i] <= m->peak[i]) continue;
    m->first_scale[i] = m->peak[i] / 100;
    has_lowered = true;
  }
  return has_lowered;
}

// A peak between the rows counts as size only once a third solve has been tried.
bool rows_agree(const Member *m, const Rows *rows, double allowed, bool has_third) {
  bool agree = true;
  EACH(k, WIDTH) {
    const double peak = output_states[k] < N ? m->peak[output_states[k] % N] : 0;
    agree &= rows->difference[k] <= allowed * fmax(rows->shown[k], has_third ? peak : 1e-6 * peak);
  }
  return agree;
}

// An outcome is the level that gave the rows, and the events that were true at the start.
__kernel void solve_members(__global const Sweep *sweep, __global const double *times,
                            __global const Entry *entries, __global const double *settings,
                            __global double *values, __global int2 *outcomes, ulong count,
                            ulong stride) {
  const ulong member = get_global_id(0);
  if (member >= count) return;
  Member m;
  Rows rows = {values + member, times, stride};
  m.is_given_up = false;
  m.followed = m.w[PIVOT_EXCESS] = 0;
  EACH(i, N) m.first_scale[i] = sweep->first_scales[i];
  const double allowed = fmax(AGREEMENT * sweep->rtol, 1e-11);
  int level = sweep->first_level, repeats = 0;
  double firings = 0, firing_times = 0;
  while (true) {
    const double share = pown(100.0, -level);
    EACH(slot, SLOTS) m.p[slot] = slot < PARAMETERS ? sweep->parameters[slot] : 0;
    EACH(k, VARIED) m.p[varied_slots[k]] = settings[member * VARIED + k];
    set_up(m.p, 0, m.y, 0, sweep->start, 0);
    RTOL(&m) = share * sweep->rtol;
    solve(&m, &rows, sweep, entries, share * sweep->atol, level % 2 == 1);
    if (m.is_given_up) break;
    const int solves = level - sweep->first_level + 1;
    if (solves == 1 && lower_first_scales(&m) && ++repeats < 4) continue;
    const bool is_checked =
        solves > 1 && rows_agree(&m, &rows, allowed, solves > 2) && m.firings == firings &&
        fabs(m.firing_times - firing_times) <= allowed * (sweep->end - sweep->start);
    if (repeats < 4 && (is_checked || sweep->last_level == 0)) break;
    m.is_given_up = repeats == 4 || level++ == sweep->last_level;
    if (m.is_given_up) break;
    // Two solves could lose a sunken state in the same way, so the later ones follow it down.
    m.followed |= trapped_states(&m, sweep->end);
    firings = m.firings;
    firing_times = m.firing_times;
  }
  outcomes[member] = (int2)(m.is_given_up ? GIVEN_UP : level, m.true_at_start);
}
