// c = a * b, for square matrices.
void product(int n, const float* restrict a, const float* restrict b, float* restrict c) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) c[i * n + j] = 0;
    int k = 0;
    for (; k + 4 <= n; k += 4) {
      for (int j = 0; j < n; ++j) {
        float sum = c[i * n + j];
        for (int t = 0; t < 4; ++t) sum += a[i * n + k + t] * b[(k + t) * n + j];
        c[i * n + j] = sum;
      }
    }
    for (; k < n; ++k) {
      for (int j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
  }
}
