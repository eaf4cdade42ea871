/* The entry points: each checks its sizes, flushes denormals and picks an instruction set. */
#include "kernel.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "curves.h"

/* The widest vector to use, in bytes. Tests lower it to reach the other loops; 0 is plain C. */
#ifndef LS_WIDEST
#define LS_WIDEST 64
#endif

#define CHAINS 8 /* independent sums, to hide the latency of a multiply-add */

/* Sums over one mode's power spectrum. */
struct mode_sums {
    double energy;
    double moment; /* about the mode's centre */
    double change; /* the energy of its difference from the previous iteration */
};

/* The loops that every processor of the architecture can run. Vectors are an extension of GCC
 * and Clang; other compilers get the same source in plain C. */
#if defined(__GNUC__) && LS_WIDEST && defined(__aarch64__)
#define BASELINE "neon"
#define VECTOR_BYTES 16
#elif defined(__GNUC__) && LS_WIDEST && defined(__x86_64__)
#define BASELINE "sse2"
#define VECTOR_BYTES 16
#else
#define BASELINE "scalar"
#define VECTOR_BYTES 0
#endif

#define TARGET
#define real float
#define WITH_RESAMPLE
#define NAME(f) f##_f32
#include "loops.h"
#define real double
#define WITH_SPLINE
#define NAME(f) f##_f64
#include "loops.h"

#if VECTOR_BYTES && defined(__x86_64__)
#undef VECTOR_BYTES
#undef TARGET
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,fma")))
#define real float
#define WITH_RESAMPLE
#define NAME(f) f##_f32_avx2
#include "loops.h"
#define real double
#define WITH_SPLINE
#define NAME(f) f##_f64_avx2
#include "loops.h"

#undef VECTOR_BYTES
#undef TARGET
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f")))
#define real float
#define WITH_RESAMPLE
#define NAME(f) f##_f32_avx512
#include "loops.h"
#define real double
#define WITH_SPLINE
#define NAME(f) f##_f64_avx512
#include "loops.h"

#define HAS(feature) __builtin_cpu_supports(feature)
#define CHOOSE(avx512, avx2, baseline)                       \
    (LS_WIDEST >= 64 && HAS("avx512f")              ? avx512 \
     : LS_WIDEST >= 32 && HAS("avx2") && HAS("fma") ? avx2   \
                                                    : baseline)
#else
#define CHOOSE(avx512, avx2, baseline) baseline
#endif
#define FASTEST(f) CHOOSE(f##_avx512, f##_avx2, f)

/* Some processors take a hundred times as long over a denormal. The mode belongs to the thread. */
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#define FLUSH_BITS 0x8040u /* MXCSR: flush to zero, denormals are zero */
static uint64_t get_mode(void) { return _mm_getcsr(); }
static void set_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__)
#define FLUSH_BITS (1u << 24) /* FPCR: flush to zero */
static uint64_t get_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#define FLUSH_BITS 0u
static uint64_t get_mode(void) { return 0; }
static void set_mode(uint64_t mode) { (void)mode; }
#endif

/* Returns the caller's mode, for set_mode. */
static uint64_t flush_denormals(void)
{
    const uint64_t mode = get_mode();
    set_mode(mode | FLUSH_BITS);
    return mode;
}

static int vmd_fits(size_t bins, size_t modes, int max_iter)
{
    return modes >= 1 && modes <= LS_MAX_MODES && bins >= 1 && bins % LS_BIN_MULTIPLE == 0 &&
           bins <= PTRDIFF_MAX / sizeof(double) / modes && max_iter >= 1;
}

static int hankel_fits(size_t n, size_t rows)
{
    return rows >= 1 && rows <= LS_MAX_ROWS && n >= 2 * rows - 1 &&
           n <= PTRDIFF_MAX / sizeof(double);
}

static int rows_fit(size_t rows, size_t size)
{
    return size >= 1 && size <= LS_MAX_RESAMPLED && rows <= PTRDIFF_MAX / sizeof(double) / size;
}

const char *ls_instruction_set(void) { return CHOOSE("avx512", "avx2", BASELINE); }

int ls_vmd_f32(const float *power, size_t bins, double bin_width, size_t modes, double alpha,
               int max_iter, double tol, float *gains, float *remainder, double *centres)
{
    if (!(vmd_fits(bins, modes, max_iter) && alpha > 0))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    const int iterations = FASTEST(vmd_f32)(power, bins, bin_width, modes, alpha, max_iter, tol,
                                            gains, remainder, centres);
    set_mode(mode);
    return iterations;
}

int ls_vmd_f64(const double *power, size_t bins, double bin_width, size_t modes, double alpha,
               int max_iter, double tol, double *gains, double *remainder, double *centres)
{
    if (!(vmd_fits(bins, modes, max_iter) && alpha > 0))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    const int iterations = FASTEST(vmd_f64)(power, bins, bin_width, modes, alpha, max_iter, tol,
                                            gains, remainder, centres);
    set_mode(mode);
    return iterations;
}

int ls_vmd_nodes(const double *weights, const double *frequency, size_t nodes, size_t modes,
                 int max_iter, double tol, double *gains, double *remainder, double *centres,
                 double *change)
{
    if (!vmd_fits(nodes, modes, max_iter))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    const int iterations = FASTEST(iterate_f64)(weights, frequency, nodes, 0, modes, max_iter, tol,
                                                gains, remainder, centres, change);
    set_mode(mode);
    return iterations;
}

/* The first row is a correlation. A step down a diagonal slides both rows of H along by one
 * sample, so the sum gains one product and loses one. */
int ls_hankel_gram(const double *x, size_t n, size_t rows, double *gram)
{
    if (!hankel_fits(n, rows))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    const size_t columns = n - rows + 1;
    const double *end = x + columns;
    FASTEST(correlate_f64)(x, x, columns, gram, rows);
    for (size_t i = 0; i + 1 < rows; i++) {
        const double *above = gram + i * rows;
        double *row = gram + (i + 1) * rows;
        row[0] = gram[i + 1];
        for (size_t j = 0; j + 1 < rows; j++)
            row[j + 1] = above[j] + (end[i] * end[j] - x[i] * x[j]);
    }
    set_mode(mode);
    return 0;
}

int ls_hankel_project_f32(const float *x, size_t n, size_t rows, const float *projector,
                          float *taps, float *kept)
{
    if (!hankel_fits(n, rows))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    FASTEST(project_f32)(x, n, rows, projector, taps, kept);
    set_mode(mode);
    return 0;
}

int ls_hankel_project_f64(const double *x, size_t n, size_t rows, const double *projector,
                          double *taps, double *kept)
{
    if (!hankel_fits(n, rows))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    FASTEST(project_f64)(x, n, rows, projector, taps, kept);
    set_mode(mode);
    return 0;
}

int ls_extrema(const double *x, size_t n, int32_t *at)
{
    return n <= LS_MAX_SAMPLES ? extrema(x, n, at) : LS_REFUSED;
}

int ls_pchip(const double *x, size_t n, const int32_t *at, size_t count, double *curve)
{
    if (!positions_fit(n, at, count))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    pchip(x, n, at, count, curve);
    set_mode(mode);
    return 0;
}

size_t ls_spline_scratch(size_t n, size_t count)
{
    return n <= LS_MAX_SAMPLES && count >= 2 && count <= n ? spline_scratch(n, count - 1) : 0;
}

int ls_spline_fit(const double *x, size_t n, const int32_t *knots, size_t count, double *scratch,
                  double *fit)
{
    if (!positions_fit(n, knots, count))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    FASTEST(spline_fit_f64)(x, n, knots, count, scratch, fit);
    set_mode(mode);
    return 0;
}

int ls_correlate(const float *x, size_t n, const float *taps, size_t n_taps, float *out)
{
    if (!(n_taps >= 1 && n_taps <= n && n <= PTRDIFF_MAX / sizeof *x))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    FASTEST(correlate_f32)(x, taps, n_taps, out, n - n_taps + 1);
    set_mode(mode);
    return 0;
}

int ls_resample(const float *x, size_t rows, size_t n, const float *taper, const float *drifts,
                size_t count, size_t size, float *out)
{
    if (!(n >= 2 && n <= size && rows_fit(count, size) && rows_fit(rows, size)))
        return LS_REFUSED;
    const uint64_t mode = flush_denormals();
    for (size_t k = 0; k < count; k++)
        FASTEST(resample_f32)(x, rows, (int32_t)n, taper, drifts[k], count * size, out + k * size);
    set_mode(mode);
    return 0;
}
