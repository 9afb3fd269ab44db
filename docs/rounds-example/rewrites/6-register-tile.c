// c = a * b, for square matrices with n >= 16.
enum { kRows = 4, kVectors = 2, kLanes = 8, kColumns = kVectors * kLanes };
typedef float Vector __attribute__((vector_size(4 * kLanes), aligned(4)));

static void tile(int n, const float* a, const float* b, float* c) {
  Vector sums[kRows][kVectors] = {0};
  for (int k = 0; k < n; ++k) {
    const Vector* row = (const Vector*)(b + k * n);
    for (int i = 0; i < kRows; ++i) {
      for (int v = 0; v < kVectors; ++v) sums[i][v] += a[i * n + k] * row[v];
    }
  }
  for (int i = 0; i < kRows; ++i) {
    for (int v = 0; v < kVectors; ++v) ((Vector*)(c + i * n))[v] = sums[i][v];
  }
}

void product(int n, const float* a, const float* b, float* c) {
  for (int j = 0; j < n; j += kColumns) {
    for (int i = 0; i < n; i += kRows) {
      // The last tile overlaps the one before it.
      const int top = i + kRows <= n ? i : n - kRows;
      const int left = j + kColumns <= n ? j : n - kColumns;
      tile(n, a + top * n, b + left, c + top * n + left);
    }
  }
}
