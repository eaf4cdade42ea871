/* The loops over signals: VMD, Hankel truncation, TVF-EMD, correlation and resampling.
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
#define LS_MAX_SAMPLES 1048576    /* for the functions that take or give positions */
#define LS_MAX_RESAMPLED 16777216 /* samples in a row; a float counts no further */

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

/* out[i] = the sum of taps[t] * x[i + t].
 *
 * x     in, n
 * taps  in, n_taps: 1 to n
 * out   out, n - n_taps + 1
 *
 * Returns 0.
 */
int ls_correlate(const float *x, size_t n, const float *taps, size_t n_taps, float *out);

/* Each row of x, read evenly in shaft angle under each drift of the speed, and tapered.
 *
 * x       in, rows x n: n is 2 or more
 * taper   in, n
 * drifts  in, count: from the first sample to the last, as shares of the speed in the middle
 * out     out, rows x count x size: size is from n to LS_MAX_RESAMPLED, and what lies past n is
 *         not written
 *
 * Returns 0.
 */
int ls_resample(const float *x, size_t rows, size_t n, const float *taper, const float *drifts,
                size_t count, size_t size, float *out);

#endif
