// One member of a sweep. Wherever the processor's driver would need a means that is not here, the
// member is given up, and the processor solves it.

#define EACH(i, count) for (int i = 0; i < (count); ++i)

// What all members share. The host fills it in the same order.
typedef struct {
  double start, end, rtol, atol;  // The atol is 0 unless the user gave one.
  double first_level, last_level, max_attempts, rows, entries;
  double parameters[PARAMETERS + 1];
  double first_scales[N];  // For states that start at zero.
} Sweep;

// A table sets a parameter slot at a time: for an input, for the next dose, or with a dose's event.
#define INPUT -1
typedef struct {
  double time, slot, value, event;
} Entry;

typedef struct {
  double p[SLOTS + 1 + N];  // The slots, then rtol, then each state's atol.
  double y[2 * N], next[2 * N];
  double w[PIVOT_EXCESS + 1];
  double origin, travelled, size, rule[2];
  bool is_given_up;

  double peak[N], base[N], first_scale[N];
  uint watched, sunk, followed;  // A bit for each state.

  double seen[SWITCHES + 1], boundary[SWITCHES + 1], planned[SWITCHES + 1];
  ulong on_surface;
  double schedule[3 * SCHEDULES + 1], periods[SCHEDULES + 1];
  uint are_true, due, true_at_start;  // A bit for each event.
  int entry;
  double next_instant, firings, firing_times;
} Member;

#define RTOL(m) (m)->p[SLOTS]
#define ATOL(m, i) (m)->p[SLOTS + 1 + (i)]
#define HAS(bits, i) (((bits) >> (i)) & 1)

bool same_instant(double a, double b) { return fabs(a - b) <= 4 * DBL_EPSILON * fabs(a); }

bool is_reached(double time, double t) { return time <= t || same_instant(t, time); }

double weight(const Member *m, int i) { return RTOL(m) * fabs(m->y[i]) + ATOL(m, i); }

// Its error may be over a hundred times rtol of it.
bool is_sunk(const Member *m, int i) { return 100 * RTOL(m) * fabs(m->y[i]) < ATOL(m, i); }

double coefficient(const Member *m, int power, int i) {
  return m->w[COEFFICIENTS + (power - 1) * N + i];
}

void state_at(const Member *m, double theta, double *y) {
  EACH(i, N) {
    double sum = 0;
    for (int power = DEGREE; power > 0; --power) sum = (sum + coefficient(m, power, i)) * theta;
    y[i] = m->y[i] + sum;
  }
}

// An absolute tolerance follows its state's peak. A followed state is held to a relative error
// however far it sinks.
void follow_scales(Member *m, double given_atol) {
  const double share = ATOL_PER_SCALE * RTOL(m);
  EACH(i, N) {
    const double size = fabs(m->y[i]);
    m->peak[i] = fmax(m->peak[i], size);
    const double scale = fmax(state_scale(0, 0, 0, 0, m->peak[i], m->base[i]), m->first_scale[i]);
    double atol = given_atol > 0 ? given_atol : share * scale;
    if (HAS(m->followed, i) && size > 0 && size < m->peak[i])
      atol = fmin(atol, fmax(share, 1e-8) * size);
    ATOL(m, i) = fmax(atol, MIN_TOLERANCE);
    if (is_sunk(m, i) && size < m->peak[i]) m->sunk |= 1U << i;
  }
}
