/* The numerical kernel: VMD, Hankel truncation, TVF-EMD, noise floors and harmonic searches.
 *
 * The caller owns every buffer, of the size stated here; buffers must not overlap and matrices
 * are row-major. Nothing is allocated and nothing is kept, so any thread may call at any time.
 * Denormals may be flushed to zero during a call: scale the input to a peak near 1.
 * A size or setting outside its range returns LS_REFUSED before anything is written.
 */
#ifndef LISTENSTICK_KERNEL_H
#define LISTENSTICK_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#define LS_REFUSED -1
#define LS_MAX_MODES 64
#define LS_MAX_ROWS 4096
#define LS_BIN_MULTIPLE 16
#define LS_MAX_SAMPLES 1048576 /* for the functions that take or give positions */
#define LS_MAX_BINS 16777216   /* in a row of a spectrum or envelope; a float counts no further */
#define LS_MAX_DIVISORS 8
#define LS_MAX_PARTS 16
#define LS_SHARES 3
#define LS_FAMILY 1
#define LS_SHAFT 2

/* The loops that this processor runs: "avx512", "avx2", "sse2", "neon" or "scalar". */
const char *ls_instruction_set(void);

/* Variational mode decomposition, as one real gain for each mode and spectral bin.
 *
 * power      in, bins: the power at bin * bin_width cycles per sample. Pad it with zeros so
 *            that bins is a multiple of LS_BIN_MULTIPLE.
 * gains      out, modes x bins
 * remainder  out, bins: 1 less the sum of the gains
 * centres    out, modes: cycles per sample, not sorted
 *
 * Returns the number of iterations made, 1 to max_iter.
 */
int ls_vmd_f32(const float *power, size_t bins, double bin_width, size_t modes, double alpha,
               int max_iter, double tol, float *gains, float *remainder, double *centres);
int ls_vmd_f64(const double *power, size_t bins, double bin_width, size_t modes, double alpha,
               int max_iter, double tol, double *gains, double *remainder, double *centres);

/* Further iterations of the same, on nodes at any frequencies, from the state given.
 *
 * weights    in, nodes: the power that each stands for, which may be negative. As with bins,
 *            nodes is a multiple of LS_BIN_MULTIPLE.
 * frequency  in, nodes: cycles per sample, times sqrt(alpha)
 * gains      in and out, modes x nodes: 0 at the start
 * remainder  in and out, nodes: 1 at the start
 * centres    in and out, modes: in the unit of frequency
 * change     out, 1: what was last compared with tol
 *
 * Returns the number of iterations made, 1 to max_iter.
 */
int ls_vmd_nodes(const double *weights, const double *frequency, size_t nodes, size_t modes,
                 int max_iter, double tol, double *gains, double *remainder, double *centres,
                 double *change);

/* H H' for the Hankel matrix H[i][j] = x[i + j], which may have no more rows than columns.
 *
 * x     in, n
 * gram  out, rows x rows
 *
 * Returns 0.
 */
int ls_hankel_gram(const double *x, size_t n, size_t rows, double *gram);

/* The means of the anti-diagonals of P H, with H as above.
 *
 * x          in, n
 * projector  in, rows x rows: P
 * taps       scratch, 2 * rows - 1
 * kept       out, n
 *
 * Returns 0.
 */
int ls_hankel_project_f32(const float *x, size_t n, size_t rows, const float *projector,
                          float *taps, float *kept);
int ls_hankel_project_f64(const double *x, size_t n, size_t rows, const double *projector,
                          double *taps, double *kept);

/* The interior maxima and minima, which alternate. A plateau counts once, at its middle,
 * or at the even one of its two middles.
 *
 * x   in, n
 * at  out, n: their positions, ascending
 *
 * Returns how many there are.
 */
int ls_extrema(const double *x, size_t n, int32_t *at);

/* The shape-preserving cubic (PCHIP) through x at some of its positions, extrapolated to all.
 *
 * x      in, n
 * at     in, count: at least 2 positions, strictly ascending, from 0 to n - 1
 * curve  out, n
 *
 * Returns 0.
 */
int ls_pchip(const double *x, size_t n, const int32_t *at, size_t count, double *curve);

/* The least-squares fit of a periodic spline of degree 25. Its period runs from the first knot to
 * the last, and samples outside wrap into it.
 *
 * x        in, n
 * knots    in, count: as `at` above
 * scratch  scratch, ls_spline_scratch(n, count), which is 0 for sizes that would be refused
 * fit      out, n
 *
 * Returns 0.
 */
size_t ls_spline_scratch(size_t n, size_t count);
int ls_spline_fit(const double *x, size_t n, const int32_t *knots, size_t count, double *scratch,
                  double *fit);

/* The rest work on spectra and envelopes, whose rows hold 1 to LS_MAX_BINS values. Positions are
 * in bins and may be any number. Each returns 0. */

/* out[i] = the sum of taps[t] * x[i + t].
 *
 * x     in, n
 * taps  in, n_taps: 1 to n
 * out   out, n - n_taps + 1
 */
int ls_correlate(const float *x, size_t n, const float *taps, size_t n_taps, float *out);

/* Each row of x, read evenly in shaft angle under each drift of the speed, and tapered.
 *
 * x       in, rows x n: n is 2 or more
 * taper   in, n
 * drifts  in, count: from the first sample to the last, as shares of the speed in the middle
 * out     out, rows x count x size: size is n or more, and what lies past n is not written
 */
int ls_resample(const float *x, size_t rows, size_t n, const float *taper, const float *drifts,
                size_t count, size_t size, float *out);

/* The value in each stretch of each row that would stand at floor(share * width) if it were sorted.
 *
 * x       in, rows x bins: not negative
 * starts  in, count
 * widths  in, count: 1 or more, and no stretch passes the row's end
 * share   from 0 to under 1
 * out     out, rows x count
 */
int ls_quantiles(const float *x, size_t rows, size_t bins, const int32_t *starts,
                 const int32_t *widths, size_t count, double share, float *out);

/* Each row over its floor, which is geometric between the centres and level outside them.
 *
 * power    in, rows x bins
 * centres  in, count: 1 or more, ascending
 * floors   in, rows x count: positive
 * ratio    out, rows x bins
 */
int ls_over_floor(const float *power, size_t rows, size_t bins, const double *centres,
                  const float *floors, size_t count, float *ratio);

/* x in, n: not negative. roots out, n. */
int ls_cube_roots(const float *x, size_t n, float *roots);

/* The decibels by which each ratio passes the gate, or 0. ratio in, n. db out, n. */
int ls_db_over(const float *ratio, size_t n, float gate, float *db);

/* The same of (1 + scale * shoulder)^3 in each unclaimed bin, and 0 elsewhere. The shoulder is the
 * lesser of the two sums of the unclaimed excess, from gap to reach bins away on either side.
 *
 * excess     in, rows x bins
 * unclaimed  in, bins: 0 or 1
 * reach      in, bins
 * scale      in, bins
 * sums       scratch, rows x bins
 * db         out, rows x bins
 */
int ls_humps(const float *excess, size_t rows, size_t bins, const uint8_t *unclaimed,
             const double *reach, const float *scale, size_t gap, float gate, float *sums,
             float *db);

/* 1 in the bins within a line's width of its centre, and 0 in the rest.
 *
 * lines    in, 2 x count: centres and widths
 * covered  out, bins
 */
int ls_cover(const double *lines, size_t count, size_t bins, uint8_t *covered);

/* For each row and fundamental, the weighted sum of the bins nearest to fundamental * multiple +
 * offset. The first bin, and what lies off either end, count as 0.
 *
 * spectra       in, rows x bins
 * fundamentals  in, n
 * lines         in, 3 x count: multiples, offsets and weights
 * sums          out, rows x n
 */
int ls_line_sums(const float *spectra, size_t rows, size_t bins, const double *fundamentals,
                 size_t n, const double *lines, size_t count, double *sums);

/* For each pair of a family's fundamental and a shaft's, the same of lines that lie at a multiple
 * of the one plus a multiple of the other. A line is left out within least_width + spread *
 * position of a harmonic of what clear_of names: LS_FAMILY, LS_SHAFT, or both added.
 *
 * spectrum  in, bins
 * pairs     in, 2 x n: the families' fundamentals and the shafts'
 * lines     in, 3 x count: multiples of the family's, multiples of the shaft's, and weights
 * sums      out, n
 */
int ls_unshared_sums(const float *spectrum, size_t bins, const double *pairs, size_t n,
                     const double *lines, size_t count, int clear_of, double least_width,
                     double spread, double *sums);

/* Each speed, moved by weighted least squares to fit the lines near its harmonics up to the
 * highest: those within 2 * deviation + slack * harmonic.
 *
 * lines   in, 3 x count: positions, deviations and weights
 * speeds  in and out, n
 */
int ls_refine_speeds(const double *lines, size_t count, double highest, double slack,
                     double *speeds, size_t n);

/* The logarithm of the odds that each speed's harmonics own some share of the lines, as against
 * none. It is that of the best share, with the worst divisor's multiples left out.
 *
 * lines     in, 4 x count: positions, deviations, the chance that each is real, and the points that
 *           it adds, over its harmonic's number, if it lies within two deviations of that
 * shares    in, LS_SHARES: from 0 to under 1. At harmonic half_at they are half as large
 * divisors  in, n_divisors: 1 to LS_MAX_DIVISORS. A divisor of 0 leaves out nothing
 * speeds    in, n
 * supports  out, n
 */
int ls_series_support(const double *lines, size_t count, const double *shares, double half_at,
                      const int32_t *divisors, size_t n_divisors, const double *speeds, size_t n,
                      double *supports);

/* The weighted log-likelihood of a mixture, after so many rounds of fitting its parts' shares.
 * Each round, every part is given `least` more weight than it has earned.
 *
 * densities   in, parts x count: 1 to LS_MAX_PARTS parts
 * weights     in, count
 * likelihood  out, 1
 */
int ls_mixture(const double *densities, size_t parts, size_t count, const double *weights,
               int rounds, double least, double *likelihood);

#endif
