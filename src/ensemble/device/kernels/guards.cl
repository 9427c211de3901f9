// What an error estimate cannot see. The rules and their numbers are those of integrate/guards.

// Whether the step may stand. A state turns negative only if its equation pushes it down at zero.
bool keeps_signs(Member *m, double t) {
  uint crossed = 0;
  EACH(i, N) crossed |= (m->next[i] < 0 ? 1U : 0U) << i;
  double point[2 * N];
  for (uint pushed = 1; pushed != 0; m->watched &= ~pushed) {
    if ((crossed &= m->watched) == 0) return true;
    EACH(i, N) point[i] = HAS(crossed, i) ? 0 : m->next[i];
    rhs(m->p, point, point + N, 0, t, 0);
    pushed = 0;
    EACH(i, N) pushed |= (HAS(crossed, i) && !(point[N + i] >= 0) ? 1U : 0U) << i;
  }
  EACH(i, N) {
    if (HAS(crossed, i) && m->next[i] < -weight(m, i)) return false;
  }
  EACH(i, 2 * N) m->next[i] = point[i];
  return true;
}

bool may_miss_a_term(Member *m, double t, double h) {
  double samples[4 * TERMS + 1], point[N];
  EACH(k, 4) {
    state_at(m, k / 3.0, point);
    term_arguments(m->p, point, samples + k * TERMS, 0, t + k / 3.0 * h, 0);
  }
  return has_suspect(0, 0, 0, samples, 0, 0) != 0;
}

// The sunken states that only feed each other, so that zero would trap them.
uint trapped_states(Member *m, double t) {
  double point[2 * N];
  uint trapped = m->sunk;
  for (uint fed = 1; fed != 0 && trapped != 0; trapped &= ~fed) {
    EACH(i, N) point[i] = HAS(trapped, i) ? 0 : m->y[i];
    rhs(m->p, point, point + N, 0, t, 0);
    fed = 0;
    EACH(i, N) fed |= (HAS(trapped, i) && point[N + i] != 0 ? 1U : 0U) << i;
  }
  return trapped;
}

double2 times(double2 a, double2 b) {
  return (double2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
double2 conjugate(double2 a) { return (double2)(a.x, -a.y); }
double modulus(double2 a) { return hypot(a.x, a.y); }

// The similarity of the leading `n` rows and columns that turns (u, v) in rows i and j onto row i.
void rotate_matrix(double2 *a, int n, int i, int j, double2 u, double2 v) {
  if (v.x == 0 && v.y == 0) return;
  const double length = hypot(modulus(u), modulus(v));
  const double2 c = u / length, s = v / length;
  EACH(k, n) {
    const double2 x = a[i * N + k], z = a[j * N + k];
    a[i * N + k] = times(conjugate(c), x) + times(conjugate(s), z);
    a[j * N + k] = times(c, z) - times(s, x);
  }
  EACH(k, n) {
    const double2 x = a[k * N + i], z = a[k * N + j];
    a[k * N + i] = times(x, c) + times(z, s);
    a[k * N + j] = times(z, conjugate(c)) - times(x, conjugate(s));
  }
}

// The eigenvalue of the last two rows and columns that is nearer to the last entry.
double2 wilkinson_shift(const double2 *a, int last) {
  const double2 d = a[last * N + last], half_gap = (a[(last - 1) * (N + 1)] - d) / 2;
  const double2 square = times(half_gap, half_gap) + times(a[(last - 1) * N + last], a[last * N + last - 1]);
  const double size = modulus(square);
  const double2 root = (double2)(sqrt((size + square.x) / 2), copysign(sqrt((size - square.x) / 2), square.y));
  return d + half_gap + (modulus(half_gap + root) < modulus(half_gap - root) ? root : -root);
}

// Equal sums of each row and its column, so that the states' units do not matter.
void balance(double2 *a, int n) {
  EACH(pass, 3 * n) {
    const int i = pass % n;
    double row = 0, column = 0;
    EACH(k, n) {
      row += k == i ? 0 : fabs(a[i * N + k].x);
      column += k == i ? 0 : fabs(a[k * N + i].x);
    }
    // With either one empty, the diagonal entry is an eigenvalue and the other does not count.
    const bool is_apart = row == 0 || column == 0;
    const double factor = is_apart ? 0 : sqrt(row) / sqrt(column);
    EACH(k, n) {
      if (k == i) continue;
      a[i * N + k].x = is_apart ? 0 : a[i * N + k].x / factor;
      a[k * N + i].x *= factor;
    }
  }
}

// The largest modulus among the modes of some states that grow faster than `least`, or 0. It is the
// shifted QR algorithm (Golub and Van Loan, Matrix Computations, section 7.5).
double fastest_growth(Member *m, const double *slopes, uint states, double least) {
  double2 a[N * N];
  int n = 0;
  EACH(i, N) {
    if (!HAS(states, i)) continue;
    int column = 0;
    EACH(j, N) {
      if (HAS(states, j)) a[n * N + column++] = (double2)(slopes[i * N + j], 0);
    }
    least = fmax(least, 1e-13 * fabs(slopes[i * N + i]));
    ++n;
  }
  balance(a, n);
  for (int j = 0; j + 2 < n; ++j) {
    for (int i = j + 2; i < n; ++i) rotate_matrix(a, n, j + 1, i, a[(j + 1) * N + j], a[i * N + j]);
  }
  double fastest = 0;
  for (int last = n - 1, sweeps = 0; last >= 0; ++sweeps) {
    int first = last;
    while (first > 0 && !(modulus(a[first * N + first - 1]) <= DBL_EPSILON * (modulus(a[first * (N + 1)]) + modulus(a[(first - 1) * (N + 1)]))))
      --first;
    if (first == last) {
      const double2 eigenvalue = a[last-- * (N + 1)];
      if (eigenvalue.x > least) fastest = fmax(fastest, modulus(eigenvalue));
    } else if (sweeps > 30 * N) {
      m->is_given_up = true;
      break;
    } else {
      const double2 shifted = a[first * (N + 1)] - wilkinson_shift(a, last);
      rotate_matrix(a, last + 1, first, first + 1, shifted, a[(first + 1) * N + first]);
      for (int k = first + 1; k < last; ++k)
        rotate_matrix(a, last + 1, k, k + 1, a[k * N + k - 1], a[(k + 1) * N + k - 1]);
    }
  }
  return fastest;
}

// Gives the member up if steps of size `h` may damp what should grow, or rounding may make a total
// drift. Returns whether a state is stuck, so that samples should come more often.
bool sample_growth(Member *m, double t, double h, double span) {
  double rates[N], slopes[N * N], largest_weight = 0;
  rhs(m->p, m->y, rates, 0, t, 0);
  uint moving = 0, stuck = 0, sunk = 0;
  EACH(i, N) {
    largest_weight = fmax(largest_weight, weight(m, i));
    if (rates[i] == 0 && m->y[i] == 0) continue;
    moving |= 1U << i;
    if (h * fabs(rates[i]) <= 100 * weight(m, i)) stuck |= 1U << i;
    if (is_sunk(m, i)) sunk |= 1U << i;
  }
  if (!IS_IMPLICIT && (stuck | sunk) == 0) return false;
  jacobian(m->p, m->y, slopes, 0, t, 0);
  const double least = 2 / span;
  const double fastest = IS_IMPLICIT || stuck != 0 ? fastest_growth(m, slopes, moving, least) : 0;
  uint resting = 0;
  EACH(i, N) {
    double flow = 0;
    EACH(j, N) flow += fabs(slopes[i * N + j] * m->y[j]);
    m->is_given_up |= IS_IMPLICIT && DBL_EPSILON * span * flow > 1000 * largest_weight;
    if (fastest > 0 && fabs(rates[i]) <= fastest * 100 * weight(m, i)) resting |= stuck & 1U << i;
  }
  m->is_given_up |= IS_IMPLICIT && h * fastest > 4;
  EACH(set, 2) {
    const uint states = set == 0 ? resting : sunk;
    m->is_given_up |= states != 0 && fastest_growth(m, slopes, states, least) > 0;
  }
  return stuck != 0;
}
