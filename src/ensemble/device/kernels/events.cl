// Switches and events, in the order of integrate/events.

#define MAX_ROUNDS 20
#define MAX_PARTS 200
#define HELD(m, s) (m)->p[held_slots[s]]
#define OFFSET(m, s) (m)->p[held_slots[s] + 1]

// The values of its event function for which a switch keeps its held value.
double2 region(const Member *m, int s) {
  const double held = HELD(m, s);
  if (are_floors[s]) return (double2)(held, held + 1);
  return (double2)(held < 0 ? -INFINITY : 0, held > 0 ? INFINITY : 0);
}

double value_beyond(int s, double boundary, double heading) {
  return are_floors[s] ? boundary - (heading < 0) : heading;
}

void put_on_surface(Member *m, int s, double boundary) {
  m->on_surface |= 1UL << s;
  m->boundary[s] = HELD(m, s) = boundary;
  OFFSET(m, s) = m->seen[s] - boundary;
}

// Takes each held value whose event function has changed from that function.
void follow_switches(Member *m, double t) {
  double values[SWITCHES + 1], sizes[SWITCHES + 1];
  EACH(round, SWITCHES + 2) {
    hoist(m->p, 0, 0, 0, 0, 0);
    event_functions(m->p, m->y, values, 0, t, 0);
    event_function_sizes(m->p, m->y, sizes, 0, t, 0);
    bool has_changed = false;
    EACH(s, SWITCHES) {
      if (values[s] == m->seen[s]) continue;
      has_changed = true;
      m->seen[s] = values[s];
      const double boundary = are_floors[s] ? rint(values[s]) : 0;
      const double distance = fabs(values[s] - boundary);
      m->on_surface &= ~(1UL << s);
      HELD(m, s) = are_floors[s] ? floor(values[s]) : sign(values[s]);
      OFFSET(m, s) = 0;
      if (distance <= (are_timed[s] ? 4 * DBL_EPSILON * sizes[s] : 0)) {
        put_on_surface(m, s, boundary);
      } else if (!(distance > 1e-12 * sizes[s])) {
        m->is_given_up = true;  // Rounding would choose its side.
      }
    }
    if (!has_changed) return;
  }
  m->is_given_up = true;
}

void note_risen_conditions(Member *m, double t) {
  double values[EVENTS + 1];
  follow_switches(m, t);
  conditions(m->p, 0, values, 0, 0, 0);
  uint now = 0;
  EACH(e, EVENTS) now |= (values[e] != 0 ? 1U : 0U) << e;
  m->due |= now & ~m->are_true;
  m->are_true = now;
}

// Turns one switch on its surface to the side that the solution heads for.
bool aim_a_switch(Member *m, double t, ulong *turned) {
  double rates[SWITCHES + 1];
  rhs(m->p, m->y, m->y + N, 0, t, 0);
  event_function_changes(m->p, m->y, rates, m->y + N, t, 1);
  EACH(s, SWITCHES) {
    const double side = value_beyond(s, m->boundary[s], sign(rates[s]));
    if (!HAS(m->on_surface, s) || side == HELD(m, s)) continue;
    if (rates[s] == 0 && HELD(m, s) == m->boundary[s]) continue;
    m->is_given_up |= HAS(*turned, s) || !(fabs(rates[s]) > 0);  // It slides, or comes to rest.
    *turned |= 1UL << s;
    HELD(m, s) = side;
    return true;
  }
  return false;
}

double scheduled_time(const Member *m, int k) {
  const double period = m->schedule[3 * k], from = m->schedule[3 * k + 1];
  const bool is_over = m->periods[k] > floor((m->schedule[3 * k + 2] - from) / period + 1e-9);
  return is_over ? INFINITY : from + m->periods[k] * period;
}

void plan_next_instant(Member *m, double t, __global const Sweep *sweep,
                       __global const Entry *entries) {
  double at_zero[SWITCHES + 1], rates[SWITCHES + 1];
  event_functions(m->p, m->y, at_zero, 0, 0, 0);
  event_function_changes(m->p, m->y, rates, m->y + N, t, 1);
  m->next_instant = m->entry < sweep->entries ? entries[m->entry].time : INFINITY;
  EACH(k, SCHEDULES) m->next_instant = fmin(m->next_instant, scheduled_time(m, k));
  EACH(s, SWITCHES) {
    const double boundary = rates[s] > 0 ? region(m, s).y : region(m, s).x;
    const double time = (boundary - at_zero[s]) / rates[s];
    m->planned[s] = are_timed[s] && isfinite(time) ? fmax(time, t) : INFINITY;
    m->next_instant = fmin(m->next_instant, m->planned[s]);
  }
}

// Takes the entries that are due: all but doses, or else one dose.
bool take_entries(Member *m, double t, __global const Sweep *sweep, __global const Entry *entries,
                  bool takes_dose) {
  for (; m->entry < sweep->entries && is_reached(entries[m->entry].time, t); ++m->entry) {
    const Entry entry = entries[m->entry];
    if (entry.event != INPUT && !takes_dose) break;
    EACH(slot, PARAMETERS) m->p[slot] = slot == entry.slot ? entry.value : m->p[slot];
    if (entry.event < 0) continue;
    m->due |= 1U << (int)entry.event;
    ++m->entry;
    return true;
  }
  return false;
}

void act_and_settle(Member *m, double t, __global const Sweep *sweep,
                    __global const Entry *entries) {
  EACH(k, SCHEDULES) {
    if (!is_reached(scheduled_time(m, k), t)) continue;
    m->due |= 1U << scheduled_events[k];
    ++m->periods[k];
  }
  take_entries(m, t, sweep, entries, false);
  ulong turned = 0;
  for (int round = 0; !m->is_given_up; ++round) {
    EACH(e, EVENTS) {
      if (!HAS(m->due, e)) continue;
      act(e, m->p, m->y, t);
      m->is_given_up |= stopping_events[e];
      m->firings += 1;
      m->firing_times += t - sweep->start;
    }
    m->due = 0;
    note_risen_conditions(m, t);
    m->is_given_up |= round > MAX_ROUNDS + SWITCHES;
    if (m->due != 0) continue;
    if (take_entries(m, t, sweep, entries, true)) {
      round = 0;
    } else if (!aim_a_switch(m, t, &turned)) {
      break;
    }
  }
  plan_next_instant(m, t, sweep, entries);
}

void begin_events(Member *m, __global const Sweep *sweep, __global const Entry *entries) {
  const double t = sweep->start;
  m->entry = m->on_surface = m->are_true = m->due = 0;
  m->firings = m->firing_times = 0;
  schedules(m->p, 0, m->schedule, 0, t, 0);
  EACH(k, SCHEDULES) {
    const double period = m->schedule[3 * k], from = m->schedule[3 * k + 1];
    m->is_given_up |= !(period > 0) || !isfinite(period + from);
    m->periods[k] = fmax(ceil((t - from) / period - 1e-9), 0);
  }
  EACH(s, SWITCHES) {
    m->seen[s] = NAN;
    HELD(m, s) = 0;
  }
  take_entries(m, t, sweep, entries, false);
  note_risen_conditions(m, t);
  m->true_at_start = m->due;
  m->due = 0;
  act_and_settle(m, t, sweep, entries);
}

// `rising` and `falling` are the switches that have been located at `t`.
void pass_instant(Member *m, double t, ulong rising, ulong falling, __global const Sweep *sweep,
                  __global const Entry *entries) {
  double rates[SWITCHES + 1];
  event_functions(m->p, m->y, m->seen, 0, t, 0);
  event_function_changes(m->p, m->y, rates, m->y + N, t, 1);
  m->on_surface = 0;
  EACH(s, SWITCHES) {
    if (is_reached(m->planned[s], t)) *(rates[s] > 0 ? &rising : &falling) |= 1UL << s;
    if (HAS(rising | falling, s))
      put_on_surface(m, s, HAS(rising, s) ? region(m, s).y : region(m, s).x);
  }
  note_risen_conditions(m, t);
  EACH(s, SWITCHES) {
    if (HAS((rising | falling) & m->on_surface, s))
      HELD(m, s) = value_beyond(s, m->boundary[s], HAS(rising, s) ? 1 : -1);
  }
  note_risen_conditions(m, t);
  act_and_settle(m, t, sweep, entries);
}

double value_of(const double *g, double theta) {
  double sum = 0;
  for (int power = DEGREE; power >= 0; --power) sum = sum * theta + g[power];
  return sum;
}

// The first share of the step, up to `last`, at which the polynomial `g` leaves `bounds`; or
// infinity. Parts are halved until it is clear of the bounds on each, or monotone.
double first_exit(Member *m, const double *g, double2 bounds, double last) {
  double from = 0, width = last;
  EACH(part, MAX_PARTS) {
    const double to = fmin(from + width, last);
    double shifted[DEGREE + 1];
    EACH(k, DEGREE + 1) shifted[k] = g[k];
    EACH(done, DEGREE) {
      for (int k = DEGREE; k > done; --k) shifted[k - 1] += from * shifted[k];
    }
    double reach = 0, bend = 0, power = to - from;
    for (int k = 2; k <= DEGREE; ++k, power *= to - from) {
      reach += fabs(shifted[k]) * power * (to - from);
      bend += k * fabs(shifted[k]) * power;
    }
    const double line = shifted[1] * (to - from), end = value_of(g, to);
    const bool is_clear = shifted[0] + fmin(line, 0) - reach > bounds.x &&
                          shifted[0] + fmax(line, 0) + reach < bounds.y;
    if (!is_clear && !(bend <= fabs(shifted[1]))) {
      width /= 2;
      continue;
    }
    if (end < bounds.x || end > bounds.y) {
      double low = from, high = to;
      for (int halving = 0; halving < 64 && high - low > DBL_EPSILON * high; ++halving) {
        const double middle = (low + high) / 2, value = value_of(g, middle);
        *(value < bounds.x || value > bounds.y ? &high : &low) = middle;
      }
      return high;
    }
    if (to == last) return INFINITY;
    from = to;
    width *= 2;
  }
  m->is_given_up = true;
  return INFINITY;
}

// The share of the step at its first zero crossing, or infinity. Event functions are linear, so
// over a step they are polynomials.
double locate(Member *m, double t, double h, ulong *rising, ulong *falling) {
  double powers[DEGREE + 1][SWITCHES + 1], g[DEGREE + 1], exits[SWITCHES + 1];
  event_functions(m->p, m->y, powers[0], 0, t, 0);
  for (int k = 1; k <= DEGREE; ++k)
    event_function_changes(m->p, m->y, powers[k], m->w + COEFFICIENTS + (k - 1) * N, t, k == 1 ? h : 0);
  double first = INFINITY;
  EACH(s, SWITCHES) {
    exits[s] = INFINITY;
    if (are_timed[s]) continue;
    EACH(k, DEGREE + 1) g[k] = powers[k][s];
    const double2 bounds = region(m, s);
    g[0] = clamp(g[0] - OFFSET(m, s), bounds.x, bounds.y);
    // It lies on its surface, and has no side to leave by.
    EACH(k, DEGREE) m->is_given_up |= bounds.x == bounds.y && g[k + 1] != 0;
    exits[s] = first_exit(m, g, bounds, 1);
    first = fmin(first, exits[s]);
    if (exits[s] <= 1) *(value_of(g, exits[s]) > bounds.y ? rising : falling) |= 1UL << s;
  }
  EACH(s, SWITCHES) {
    if (exits[s] <= first + 1e-13 + 4 * DBL_EPSILON * fabs(t / h)) continue;
    *rising &= ~(1UL << s);
    *falling &= ~(1UL << s);
  }
  return first;
}
