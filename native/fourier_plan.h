/* What every copy of fourier.h shares: the order of the passes, and their tables. */

#define MOST_RADIX 11

/* Hints, without which the passes are right but not vectorised. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif
#if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 11")
#else
#define INLINE static
#define UNROLLED
#endif

/* With `left` points still to join, or 0 if no radix divides them. The fours come last, so that
 * only they meet runs of points that are too short for a vector. */
static size_t next_radix(size_t left)
{
    static const size_t odd[] = {11, 7, 5, 3};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        if (left % odd[i] == 0)
            return odd[i];
    return left & (left - 1) ? 0 : left & 0x55555555u ? 4 : 2;
}

static int fourier_fits(size_t n)
{
    if (n == 0 || n > LS_MAX_SAMPLES || n % 4)
        return 0;
    while (n > 1 && next_radix(n))
        n /= next_radix(n);
    return n == 1;
}

/* A little over n, so that the rows do not compete for the same lines of the cache. */
static size_t fourier_row(size_t n) { return n + 48; }

/* The cosines and then the sines of -2 pi k step / period, for k up to count. */
static float *put_roots(float *table, size_t count, size_t step, size_t period)
{
    for (size_t k = 0; k < count; k++) {
        const double angle = -6.283185307179586 * (double)(k * step) / (double)period;
        table[k] = (float)cos(angle), table[count + k] = (float)sin(angle);
    }
    return table + 2 * count;
}

/* The roots that a real transform of 2 n points ends with; then each pass's roots and twiddles. */
static void fourier_plan(size_t n, float *plan)
{
    plan = put_roots(plan, n, 1, 2 * n);
    for (size_t length = 1; length < n; length *= next_radix(n / length)) {
        const size_t radix = next_radix(n / length);
        plan = put_roots(plan, radix, 1, radix);
        for (size_t j = 1; j < radix; j++)
            plan = put_roots(plan, length, j, radix * length);
    }
}
