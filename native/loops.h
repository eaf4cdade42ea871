/* The arithmetic, written once. kernel.c includes this file for each precision and instruction
 * set, having defined:
 *
 *   real           float or double
 *   NAME(f)        the name of f in this copy
 *   VECTOR_BYTES   the width of a vector register, or 0 for plain C
 *   TARGET         the attribute that enables the instruction set
 *   WITH_RESAMPLE  where this copy should have resample, which is in single precision only
 *   WITH_SPLINE    where it should have spline.h
 */

#define vec NAME(vec)
#if VECTOR_BYTES
typedef real vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#else
typedef real vec;
#endif
#define LANES (sizeof(vec) / sizeof(real))
/* Vectors in a block of bins, such that the four rows in use fit the first-level cache. */
#define BLOCK (VECTOR_BYTES > 32 ? 128u : 256u)

TARGET static inline double NAME(sum_lanes)(const vec *v)
{
    double sum = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        sum += ((const real *)v)[lane];
    return sum;
}

/* One VMD iteration. A mode's new gain depends on the other modes in the same bin only, and its
 * new centre is not needed until the next iteration, so all modes are updated on one block of
 * bins while it is in the cache. The bins lie at `frequency` with a bin_width of 0, or else are
 * evenly spaced and `frequency` is NULL. Frequencies are multiplied by sqrt(alpha). */
TARGET static void NAME(sweep)(const real *power, const real *frequency, size_t bins,
                               double bin_width, size_t modes, const double *centres, real *gains,
                               real *remainder, struct mode_sums *sums)
{
    const vec zero = {0};
    const size_t vectors = bins / LANES;
    vec ramp[BLOCK];
    if (!frequency)
        for (int i = 0; i < (int)(BLOCK * LANES); i++)
            ((real *)ramp)[i] = (real)(i * bin_width);

    for (size_t start = 0; start < vectors; start += BLOCK) {
        const size_t count = vectors - start < BLOCK ? vectors - start : BLOCK;
        const vec *weight = (const vec *)power + start;
        const vec *at = frequency ? (const vec *)frequency + start : ramp;
        vec *gain = (vec *)gains + start, *rest = (vec *)remainder + start;

        for (size_t k = 0; k < modes; k++, gain += vectors) {
            const real first = (real)((double)(start * LANES) * bin_width - centres[k]);
            vec energy = zero, moment = zero, change = zero;
            for (size_t i = 0; i < count; i++) {
                const vec offset = at[i] + first;
                const vec before = gain[i], offered = rest[i] + before;
                const vec after = offered / (offset * offset + 1);
                const vec step = after - before, density = weight[i] * after * after;
                change += weight[i] * step * step;
                energy += density;
                moment += density * offset;
                rest[i] = offered - after;
                gain[i] = after;
            }
            sums[k].energy += NAME(sum_lanes)(&energy);
            sums[k].moment += NAME(sum_lanes)(&moment);
            sums[k].change += NAME(sum_lanes)(&change);
        }
    }
}

TARGET static int NAME(iterate)(const real *power, const real *frequency, size_t bins,
                                double bin_width, size_t modes, int max_iter, double tol,
                                real *gains, real *remainder, double *centres, double *change)
{
    int iterations = 0;
    do {
        struct mode_sums sums[LS_MAX_MODES];
        memset(sums, 0, modes * sizeof *sums);
        NAME(sweep)(power, frequency, bins, bin_width, modes, centres, gains, remainder, sums);
        *change = 0;
        for (size_t k = 0; k < modes; k++) {
            if (sums[k].energy > 0) {
                centres[k] += sums[k].moment / sums[k].energy;
                /* Negative weights can round it below zero, which would pass for tol = 0. */
                *change += fabs(sums[k].change) / sums[k].energy;
            }
        }
    } while (++iterations < max_iter && *change >= tol);
    return iterations;
}

TARGET static int NAME(vmd)(const real *power, size_t bins, double bin_width, size_t modes,
                            double alpha, int max_iter, double tol, real *gains, real *remainder,
                            double *centres)
{
    const double stretch = sqrt(alpha);
    double change;

    memset(gains, 0, modes * bins * sizeof(real));
    for (size_t i = 0; i < bins; i++)
        remainder[i] = 1;
    for (size_t k = 0; k < modes; k++)
        centres[k] = stretch * (double)k / (double)(2 * modes);
    const int iterations = NAME(iterate)(power, NULL, bins, stretch * bin_width, modes, max_iter,
                                         tol, gains, remainder, centres, &change);
    for (size_t k = 0; k < modes; k++)
        centres[k] /= stretch;
    return iterations;
}

TARGET static real NAME(dot)(const real *a, const real *b, size_t n)
{
    vec lanes = {0};
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        lanes += *(const vec *)(a + i) * *(const vec *)(b + i);
    double sum = NAME(sum_lanes)(&lanes);
    for (; i < n; i++)
        sum += a[i] * b[i];
    return (real)sum;
}

/* out[i] = sum of taps[t] * x[i + t], reading n_out + n_taps - 1 values of x. */
TARGET static void NAME(correlate)(const real *x, const real *taps, size_t n_taps, real *out,
                                   size_t n_out)
{
    size_t i = 0;
    for (; i + CHAINS * LANES <= n_out; i += CHAINS * LANES) {
        vec sums[CHAINS] = {0};
        for (size_t t = 0; t < n_taps; t++)
            for (size_t c = 0; c < CHAINS; c++)
                sums[c] += taps[t] * ((const vec *)(x + i + t))[c];
        for (size_t c = 0; c < CHAINS; c++)
            ((vec *)(out + i))[c] = sums[c];
    }
    for (; i < n_out; i++)
        out[i] = NAME(dot)(x + i, taps, n_taps);
}

/* Row i of P H adds P[i][j] * x[t - i + j] to sample t. So the result is x through a filter whose
 * taps are the sums of P's diagonals, taken near either end over only the rows that reach t. */
TARGET static void NAME(project)(const real *x, size_t n, size_t rows, const real *projector,
                                 real *taps, real *kept)
{
    const size_t edge = rows - 1, n_taps = 2 * rows - 1;

    memset(taps, 0, n_taps * sizeof(real));
    for (size_t t = 0; t < edge; t++) { /* sample n - 1 - t, from the last t + 1 rows */
        for (size_t j = 0; j < rows; j++)
            taps[t + j] += projector[(edge - t) * rows + j];
        kept[n - 1 - t] = NAME(dot)(taps, x + n - rows - t, rows + t) / (real)(t + 1);
    }
    memset(taps, 0, n_taps * sizeof(real));
    for (size_t t = 0; t < rows; t++) { /* sample t, from the first t + 1 rows */
        for (size_t j = 0; j < rows; j++)
            taps[edge - t + j] += projector[t * rows + j];
        kept[t] = NAME(dot)(taps + edge - t, x, rows + t) / (real)(t + 1);
    }
    for (size_t j = 0; j < n_taps; j++)
        taps[j] /= (real)rows;
    NAME(correlate)(x, taps, n_taps, kept + edge, n - 2 * edge);
}

#ifdef WITH_RESAMPLE
#define ANGLES 256 /* whose places are worked out at a time, for all the rows */

/* Plain loops that the compiler vectorises. The shaft's angle is time + drift * time^2 / 2. */
TARGET static void NAME(resample)(const float *x, size_t rows, int32_t n, const float *taper,
                                  float drift, size_t stride, float *restrict out)
{
    const float last = (float)(n - 1);
    for (int32_t start = 0; start < n; start += ANGLES) {
        const int32_t count = n - start < ANGLES ? n - start : ANGLES;
        int32_t before[ANGLES];
        float part[ANGLES];
        for (int32_t i = 0; i < count; i++) {
            const float angle = (float)(start + i) / last - 0.5f;
            const float time = 2 * angle / (1 + sqrtf(1 + 2 * drift * angle));
            float at = (time + 0.5f) * last;
            at = at > 0 ? at : 0; /* also if it is no number */
            at = at < last - 1 ? at : last - 1;
            before[i] = (int32_t)at;
            part[i] = at - (float)before[i];
        }
        for (size_t row = 0; row < rows; row++) {
            const float *in = x + row * (size_t)n;
            float *to = out + row * stride + start;
            for (int32_t i = 0; i < count; i++) {
                const float first = in[before[i]], second = in[before[i] + 1];
                to[i] = (first + (second - first) * part[i]) * taper[start + i];
            }
        }
    }
}

#undef ANGLES
#undef WITH_RESAMPLE
#endif

#ifdef WITH_SPLINE
#include "spline.h"
#undef WITH_SPLINE
#endif

#undef BLOCK
#undef LANES
#undef vec
#undef NAME
#undef real
