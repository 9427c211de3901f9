// Each cell's values over a batch, in order, of which a few stand for all. The stride of a batch is
// a power of two, as Batcher's bitonic sort needs.

// What is no result of the device goes last.
__kernel void blank(__global double *values, __global const int2 *outcomes, ulong count,
                    ulong stride, ulong items) {
  const ulong item = get_global_id(0), member = item % stride;
  if (item < items && (member >= count || outcomes[member].x == GIVEN_UP)) values[item] = INFINITY;
}

// One pass of merging runs of `length`, between values that are `gap` apart.
__kernel void merge_pass(__global double *values, ulong length, ulong gap, ulong stride,
                         ulong pairs) {
  const ulong pair = get_global_id(0);
  if (pair >= pairs) return;
  const ulong low = 2 * pair - (pair & (gap - 1));
  const double a = values[low], b = values[low + gap];
  if ((a > b) != ((low & (stride - 1) & length) == 0)) return;
  values[low] = b;
  values[low + gap] = a;
}

// The middle one of each of `kept` equal shares of the first `count`, as the rows of so many runs.
__kernel void thin(__global const double *values, __global double *runs, ulong count, ulong kept,
                   ulong stride, ulong cells) {
  const ulong item = get_global_id(0), run = item / cells;
  if (run < kept) runs[item] = values[item % cells * stride + (2 * run + 1) * count / (2 * kept)];
}
