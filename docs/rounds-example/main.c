// Checks or times product.c: `product check N`, `product time N`.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void product(int n, const float* a, const float* b, float* c);

static float* random_matrix(int n) {
  float* matrix = malloc(sizeof(float) * n * n);
  for (int i = 0; i < n * n; ++i) matrix[i] = (float)drand48();
  return matrix;
}

// Compares c * v with a * (b * v) for one vector v, and gives the largest relative error.
static double error_of(int n, const float* a, const float* b, const float* c) {
  double* sums_of_b = calloc(n, sizeof(double));
  for (int i = 0; i < n * n; ++i) sums_of_b[i / n] += b[i] * (1.0 + i % n);
  double worst = 0;
  for (int i = 0; i < n; ++i) {
    double expected = 0, actual = 0;
    for (int k = 0; k < n; ++k) expected += a[i * n + k] * sums_of_b[k];
    for (int j = 0; j < n; ++j) actual += c[i * n + j] * (1.0 + j);
    const double error = fabs(actual / expected - 1);
    if (!(error <= worst)) worst = isnan(error) ? INFINITY : error;
  }
  free(sums_of_b);
  return worst;
}

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int n = atoi(argv[2]);
  const float *a = random_matrix(n), *b = random_matrix(n);
  float* c = random_matrix(n);
  if (strcmp(argv[1], "check") == 0) {
    product(n, a, b, c);
    const double error = error_of(n, a, b, c);
    printf("metric.error=%g\n", error);
    return error > 1e-5;
  }
  for (int call = 0; call < 3; ++call) {
    const double start = now_us();
    product(n, a, b, c);
    printf("time_us=%f\n", now_us() - start);
  }
}
