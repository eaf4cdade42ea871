/* Checks the kernel against its definitions with no Python, so that it can run under the
 * sanitizers and emulated. Every buffer has exactly its stated size, so an overrun is caught. */
#include "kernel.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

/* Values that a float holds exactly, so that both precisions get the same input. */
static double *noise(size_t n)
{
    double *x = malloc(n * sizeof *x);
    for (size_t i = 0; i < n; i++)
        x[i] = rand() % 4096 / 4096.0;
    return x;
}

static float *as_floats(const double *x, size_t n)
{
    float *copy = malloc(n * sizeof *copy);
    for (size_t i = 0; i < n; i++)
        copy[i] = (float)x[i];
    return copy;
}

static float *noise32(size_t n)
{
    double *x = noise(n);
    float *copy = as_floats(x, n);
    free(x);
    return copy;
}

static void check_vmd(size_t bins, size_t modes)
{
    const int iterations = 6;
    const double alpha = 700, width = 0.5 / (double)bins;
    double *power = noise(bins), *gains = noise(modes * bins), *rest = noise(bins);
    double *centres = noise(modes), *centres32 = noise(modes);
    float *power32 = as_floats(power, bins), *gains32 = as_floats(gains, modes * bins);
    float *rest32 = as_floats(rest, bins);
    CHECK(ls_vmd_f64(power, bins, width, modes, alpha, iterations, 0, gains, rest, centres) ==
          iterations);
    CHECK(ls_vmd_f32(power32, bins, width, modes, alpha, iterations, 0, gains32, rest32,
                     centres32) == iterations);

    double *expected = calloc(modes * bins, sizeof *expected), centre[LS_MAX_MODES];
    for (size_t k = 0; k < modes; k++)
        centre[k] = (double)k / (double)(2 * modes);
    for (int i = 0; i < iterations; i++) {
        for (size_t k = 0; k < modes; k++) {
            double energy = 0, moment = 0;
            for (size_t b = 0; b < bins; b++) {
                const double f = (double)b * width;
                double gain = 1;
                for (size_t other = 0; other < modes; other++)
                    gain -= other == k ? 0 : expected[other * bins + b];
                gain /= 1 + alpha * (f - centre[k]) * (f - centre[k]);
                expected[k * bins + b] = gain;
                energy += power[b] * gain * gain;
                moment += power[b] * gain * gain * f;
            }
            centre[k] = moment / energy;
        }
    }
    for (size_t k = 0; k < modes; k++)
        CHECK(fabs(centres[k] - centre[k]) < 1e-11 && fabs(centres32[k] - centre[k]) < 1e-5);
    for (size_t i = 0; i < modes * bins; i++)
        CHECK(fabs(gains[i] - expected[i]) < 1e-10 && fabs(gains32[i] - expected[i]) < 1e-4);

    /* The same bins as nodes, in two calls. */
    double *frequency = noise(bins), change;
    for (size_t b = 0; b < bins; b++)
        frequency[b] = sqrt(alpha) * (double)b * width, rest[b] = 1;
    for (size_t i = 0; i < modes * bins; i++)
        gains[i] = 0;
    for (size_t k = 0; k < modes; k++)
        centres[k] = sqrt(alpha) * (double)k / (double)(2 * modes);
    for (int call = 0; call < 2; call++)
        CHECK(ls_vmd_nodes(power, frequency, bins, modes, iterations / 2, 0, gains, rest, centres,
                           &change) == iterations / 2);
    for (size_t k = 0; k < modes; k++)
        CHECK(fabs(centres[k] / sqrt(alpha) - centre[k]) < 1e-11);
    for (size_t i = 0; i < modes * bins; i++)
        CHECK(fabs(gains[i] - expected[i]) < 1e-10);
    free(power), free(gains), free(rest), free(centres), free(expected), free(frequency);
    free(power32), free(gains32), free(rest32), free(centres32);
}

static void check_hankel(size_t n, size_t rows)
{
    const size_t columns = n - rows + 1, n_taps = 2 * rows - 1;
    double *x = noise(n), *gram = noise(rows * rows), *p = noise(rows * rows);
    double *taps = noise(n_taps), *kept = noise(n);
    float *x32 = as_floats(x, n), *p32 = as_floats(p, rows * rows);
    float *taps32 = as_floats(taps, n_taps), *kept32 = as_floats(kept, n);
    CHECK(ls_hankel_gram(x, n, rows, gram) == 0);
    CHECK(ls_hankel_project_f64(x, n, rows, p, taps, kept) == 0);
    CHECK(ls_hankel_project_f32(x32, n, rows, p32, taps32, kept32) == 0);

    double *sum = calloc(n, sizeof *sum), *count = calloc(n, sizeof *count);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < rows; j++) {
            double product = 0;
            for (size_t c = 0; c < columns; c++) {
                product += x[i + c] * x[j + c];
                sum[i + c] += p[i * rows + j] * x[j + c];
                count[i + c] += j == 0;
            }
            CHECK(fabs(gram[i * rows + j] - product) < 1e-10);
        }
    }
    for (size_t t = 0; t < n; t++) {
        const double mean = sum[t] / count[t];
        CHECK(fabs(kept[t] - mean) < 1e-11 && fabs(kept32[t] - mean) < 1e-4);
    }
    free(x), free(gram), free(p), free(taps), free(kept), free(sum), free(count);
    free(x32), free(p32), free(taps32), free(kept32);
}

/* Ascending positions from `first`, up to `widest` apart, in a buffer of exactly their number. */
static int32_t *positions(size_t count, int first, int widest)
{
    int32_t *at = malloc(count * sizeof *at);
    for (size_t i = 0; i < count; i++)
        at[i] = i ? at[i - 1] + 1 + rand() % widest : first;
    return at;
}

static void check_extrema(size_t n)
{
    double *x = noise(n);
    int32_t *at = malloc(n * sizeof *at);
    int count = ls_extrema(x, n, at), seen = 0;
    for (size_t i = 1; i + 1 < n; i++) {
        if ((x[i] - x[i - 1]) * (x[i] - x[i + 1]) > 0)
            CHECK(seen < count && at[seen++] == (int32_t)i);
    }
    CHECK(seen == count);
    for (size_t i = 0; i < n; i++)
        x[i] = i % 5 == 4 ? NAN : (double)(i % 2); /* as many as there can be, and no order */
    CHECK(ls_extrema(x, n, at) <= (int)n);
    free(x), free(at);
}

/* The curve meets its points and never leaves the range of two neighbours. */
static void check_pchip(size_t count, int margin)
{
    int32_t *at = positions(count, margin, 6);
    const size_t n = (size_t)(at[count - 1] + 1 + margin);
    double *x = noise(n), *curve = noise(n);
    CHECK(ls_pchip(x, n, at, count, curve) == 0);
    for (size_t k = 0; k + 1 < count; k++) {
        const double a = x[at[k]], b = x[at[k + 1]];
        CHECK(curve[at[k]] == a && fabs(curve[at[k + 1]] - b) < 1e-12);
        for (int32_t i = at[k]; i < at[k + 1]; i++)
            CHECK(curve[i] > fmin(a, b) - 1e-12 && curve[i] < fmax(a, b) + 1e-12);
    }
    free(at), free(x), free(curve);
}

/* A least-squares fit is a projection: it keeps a constant, what it leaves is at right angles to
 * it, and fitting it again changes nothing. It also follows a wave far slower than its knots. */
static void check_spline(size_t count, int margin, int widest)
{
    int32_t *knots = positions(count, margin, widest);
    const size_t n = (size_t)(knots[count - 1] + 1 + margin);
    const double period = knots[count - 1] - knots[0];
    double *x = noise(n), *fit = noise(n), *again = noise(n);
    double *scratch = noise(ls_spline_scratch(n, count)), left = 0, across = 0;
    CHECK(ls_spline_fit(x, n, knots, count, scratch, fit) == 0);
    CHECK(ls_spline_fit(fit, n, knots, count, scratch, again) == 0);
    for (size_t i = 0; i < n; i++) {
        CHECK(fabs(again[i] - fit[i]) < 1e-5);
        left += x[i] - fit[i], across += (x[i] - fit[i]) * fit[i];
        x[i] = cos(2 * acos(-1) * (double)i / period);
    }
    CHECK(fabs(left) < 1e-5 && fabs(across) < 1e-5);
    CHECK(ls_spline_fit(x, n, knots, count, scratch, fit) == 0);
    for (size_t i = 0; i < n && count > 8; i++)
        CHECK(fabs(fit[i] - x[i]) < 1e-5);
    free(knots), free(x), free(fit), free(again), free(scratch);
}

static void check_correlate(size_t n, size_t n_taps)
{
    const size_t n_out = n - n_taps + 1;
    float *x = noise32(n), *taps = noise32(n_taps), *out = noise32(n_out);
    CHECK(ls_correlate(x, n, taps, n_taps, out) == 0);
    for (size_t i = 0; i < n_out; i++) {
        double sum = 0;
        for (size_t t = 0; t < n_taps; t++)
            sum += (double)taps[t] * x[i + t];
        CHECK(fabs(out[i] - sum) < 1e-4);
    }
    free(x), free(taps), free(out);
}

/* No drift, however wild, reads outside a row. The NumPy twin checks the values under drift. */
static void check_resample(size_t n)
{
    float *x = noise32(2 * n), *out = noise32(2 * n), *taper = noise32(n);
    const float drifts[] = {-9, NAN, 0.3f, 0};
    for (size_t k = 0; k < 4; k++)
        CHECK(ls_resample(x, 2, n, taper, drifts + k, 1, n, out) == 0);
    for (size_t i = 0; i + 1 < n; i++)
        CHECK(fabsf(out[n + i] - x[n + i] * taper[i]) < 1e-3);
    free(x), free(out), free(taper);
}

/* With null buffers, any access would crash. */
static void check_refusals(void)
{
    const size_t vmd[][2] = {{0, 1}, {8, 1}, {16, 0}, {16, LS_MAX_MODES + 1}, {SIZE_MAX - 15, 2}};
    for (size_t i = 0; i < sizeof vmd / sizeof *vmd; i++) {
        CHECK(ls_vmd_f32(0, vmd[i][0], 0.1, vmd[i][1], 1, 1, 0, 0, 0, 0) == LS_REFUSED);
        CHECK(ls_vmd_f64(0, vmd[i][0], 0.1, vmd[i][1], 1, 1, 0, 0, 0, 0) == LS_REFUSED);
        CHECK(ls_vmd_nodes(0, 0, vmd[i][0], vmd[i][1], 1, 0, 0, 0, 0, 0) == LS_REFUSED);
    }
    CHECK(ls_vmd_f64(0, 16, 0.1, 1, NAN, 1, 0, 0, 0, 0) == LS_REFUSED);
    CHECK(ls_vmd_f64(0, 16, 0.1, 1, 1, 0, 0, 0, 0, 0) == LS_REFUSED);

    const size_t hankel[][2] = {
        {0, 1}, {9, 0}, {8, 5}, {99999, LS_MAX_ROWS + 1}, {SIZE_MAX, 2}, {9, SIZE_MAX / 2 + 2}};
    for (size_t i = 0; i < sizeof hankel / sizeof *hankel; i++) {
        CHECK(ls_hankel_gram(0, hankel[i][0], hankel[i][1], 0) == LS_REFUSED);
        CHECK(ls_hankel_project_f32(0, hankel[i][0], hankel[i][1], 0, 0, 0) == LS_REFUSED);
        CHECK(ls_hankel_project_f64(0, hankel[i][0], hankel[i][1], 0, 0, 0) == LS_REFUSED);
    }

    const int32_t at[][3] = {
        {-1, 2, 3}, {1, 1, 3}, {1, 3, 2}, {1, 2, 9}, {INT32_MIN, 0, INT32_MAX}};
    for (size_t i = 0; i < sizeof at / sizeof *at; i++) {
        CHECK(ls_pchip(0, 9, at[i], 3, 0) == LS_REFUSED);
        CHECK(ls_spline_fit(0, 9, at[i], 3, 0, 0) == LS_REFUSED);
    }
    const size_t curves[][2] = {{0, 2}, {9, 0}, {9, 1}, {9, 10}, {LS_MAX_SAMPLES + 1, 2}};
    for (size_t i = 0; i < sizeof curves / sizeof *curves; i++) {
        CHECK(ls_pchip(0, curves[i][0], 0, curves[i][1], 0) == LS_REFUSED);
        CHECK(ls_spline_fit(0, curves[i][0], 0, curves[i][1], 0, 0) == LS_REFUSED);
        CHECK(ls_spline_scratch(curves[i][0], curves[i][1]) == 0);
    }
    CHECK(ls_extrema(0, LS_MAX_SAMPLES + 1, 0) == LS_REFUSED && ls_extrema(0, 0, 0) == 0);

    CHECK(ls_correlate(0, 3, 0, 0, 0) == LS_REFUSED && ls_correlate(0, 3, 0, 4, 0) == LS_REFUSED);
    const size_t resampled[][2] = {{0, 0}, {1, 9}, {9, 8}, {9, LS_MAX_RESAMPLED + 1}};
    for (size_t i = 0; i < sizeof resampled / sizeof *resampled; i++)
        CHECK(ls_resample(0, 1, resampled[i][0], 0, 0, 1, resampled[i][1], 0) == LS_REFUSED);
}

/* Each call is given work whose exact answer, or whose only weight, is a denormal. */
static void check_denormals_are_flushed(void)
{
    double small = 1e-160, out, taps, centre, power[16] = {0, 1e-310}, gains[16], rest[16];
    float small32 = 1e-20f, out32, taps32, power32[16] = {0, 1e-39f}, gains32[16], rest32[16];
    CHECK(ls_hankel_gram(&small, 1, 1, &out) == 0 && out == 0);
    CHECK(ls_hankel_project_f64(&small, 1, 1, &small, &taps, &out) == 0 && out == 0);
    CHECK(ls_hankel_project_f32(&small32, 1, 1, &small32, &taps32, &out32) == 0 && out32 == 0);
    CHECK(ls_vmd_f64(power, 16, 0.03, 1, 1, 1, 0, gains, rest, &centre) == 1 && centre == 0);
    CHECK(ls_vmd_f32(power32, 16, 0.03, 1, 1, 1, 0, gains32, rest32, &centre) == 1 && centre == 0);

    volatile double smallest_normal = DBL_MIN;
    CHECK(smallest_normal / 2 > 0); /* the caller's mode is back */
}

int main(void)
{
    /* Sizes on both sides of every vector, chain and block boundary. */
    const size_t bins[] = {16, 32, 240, 256, 272, 496, 528, 1008, 1024, 1040, 2032, 2048, 2064};
    for (size_t i = 0; i < sizeof bins / sizeof *bins; i++)
        check_vmd(bins[i], 1 + i % 5);
    check_vmd(512, LS_MAX_MODES);
    for (size_t rows = 1; rows <= 4; rows++)
        for (size_t n = 2 * rows - 1; n < 270; n++)
            check_hankel(n, rows);
    for (size_t rows = 5; rows <= 66; rows++)
        check_hankel(2 * rows - 1 + rows % 3 * 37, rows);
    for (size_t count = 2; count <= 110; count += count < 56 ? 1 : 9) { /* the band is 51 wide */
        check_extrema(count);
        check_pchip(count, (int)count % 3);
        check_spline(count, (int)count % 4 * 7, 1 + (int)count % 5);
    }
    for (size_t n = 2; n < 600; n += n < 70 ? 1 : 93) {
        check_correlate(n, 1 + n / 2 % 23);
        check_resample(n);
    }
    check_refusals();
    check_denormals_are_flushed();
    puts(ls_instruction_set());
    return 0;
}
