/* The numerical kernel: VMD iterations and Hankel truncation.
 *
 * The caller owns every buffer, of the size stated here; buffers must not overlap and matrices
 * are row-major. Nothing is allocated and nothing is kept, so any thread may call at any time.
 * Denormals are flushed to zero during a call: scale the input to a peak near 1.
 * A size or setting outside its range returns LS_REFUSED before any buffer is touched.
 */
#ifndef LISTENSTICK_KERNEL_H
#define LISTENSTICK_KERNEL_H

#include <stddef.h>

#define LS_REFUSED -1
#define LS_MAX_MODES 64
#define LS_MAX_ROWS 4096
#define LS_BIN_MULTIPLE 16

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

#endif
