/* Stockham's fast Fourier transform, in single precision, once for each instruction set. The real
 * and imaginary parts lie in separate rows, so that one long transform fills the vectors. */

/* The transform of `radix` values, in place. `roots` has the cosines and then the sines of the
 * multiples of -2 pi / radix. */
TARGET INLINE void NAME(butterfly)(size_t radix, const float *roots, float *re, float *im)
{
    if (radix % 2 == 0) {
        const size_t half = radix / 2;
        UNROLLED for (size_t j = 0; j < half; j++) {
            const float r = re[j] - re[j + half], i = im[j] - im[j + half];
            re[j] += re[j + half], im[j] += im[j + half];
            re[j + half] = r, im[j + half] = i;
        }
        if (radix == 4) {
            const float r0 = re[0], i0 = im[0], r1 = re[1], i1 = im[1];
            const float r2 = re[2], i2 = im[2], r3 = re[3], i3 = im[3];
            re[0] = r0 + r1, im[0] = i0 + i1, re[1] = r2 + i3, im[1] = i2 - r3;
            re[2] = r0 - r1, im[2] = i0 - i1, re[3] = r2 - i3, im[3] = i2 + r3;
        }
        return;
    }
    /* Of each pair j and radix - j, the sum meets only cosines and the difference only sines. */
    float r[MOST_RADIX], i[MOST_RADIX];
    r[0] = re[0], i[0] = im[0];
    UNROLLED for (size_t j = 1; j <= radix / 2; j++) {
        r[j] = re[j] + re[radix - j], r[radix - j] = re[j] - re[radix - j];
        i[j] = im[j] + im[radix - j], i[radix - j] = im[j] - im[radix - j];
        re[0] += r[j], im[0] += i[j];
    }
    UNROLLED for (size_t k = 1; k <= radix / 2; k++) {
        float even_r = r[0], even_i = i[0], odd_r = 0, odd_i = 0;
        UNROLLED for (size_t j = 1; j <= radix / 2; j++) {
            const float cosine = roots[j * k % radix], sine = roots[radix + j * k % radix];
            even_r += cosine * r[j], even_i += cosine * i[j];
            odd_r += sine * r[radix - j], odd_i += sine * i[radix - j];
        }
        re[k] = even_r - odd_i, re[radix - k] = even_r + odd_i;
        im[k] = even_i + odd_r, im[radix - k] = even_i - odd_r;
    }
}

/* Joins transforms of `length` points, `radix` at a time, into `count` longer ones. Point p of
 * transform q lies at p * (their number) + q, in rows that are `row` apart. */
TARGET INLINE void NAME(join)(size_t radix, size_t length, size_t count, const float *plan,
                              size_t row, const float *restrict from, float *restrict to)
{
    const float *twiddles = plan + 2 * radix;
    INDEPENDENT for (size_t p = 0; p < length; p++) {
        INDEPENDENT for (size_t q = 0; q < count; q++) {
            const float *in = from + p * radix * count + q;
            float re[MOST_RADIX], im[MOST_RADIX];
            re[0] = in[0], im[0] = in[row];
            UNROLLED for (size_t j = 1; j < radix; j++) {
                const float cosine = twiddles[(2 * j - 2) * length + p];
                const float sine = twiddles[(2 * j - 1) * length + p];
                re[j] = in[j * count] * cosine - in[row + j * count] * sine;
                im[j] = in[j * count] * sine + in[row + j * count] * cosine;
            }
            NAME(butterfly)(radix, plan, re, im);
            UNROLLED for (size_t k = 0; k < radix; k++) {
                to[(k * length + p) * count + q] = re[k];
                to[row + (k * length + p) * count + q] = im[k];
            }
        }
    }
}

/* Transforms the first two of the scratch's four rows, and returns the pair with the result. */
TARGET static const float *NAME(transform)(size_t n, const float *plan, float *scratch)
{
    const size_t row = fourier_row(n);
    float *from = scratch, *to = scratch + 2 * row;
    for (size_t length = 1; length < n;) {
        const size_t radix = next_radix(n / length), count = n / length / radix;
        /* The compiler makes a loop for each case that it is given as a constant. */
        if (count == 1)
            NAME(join)(4, length, 1, plan, row, from, to);
        else if (count == 4 && radix == 4)
            NAME(join)(4, length, 4, plan, row, from, to);
#define RADIX(r) else if (radix == r) NAME(join)(r, length, count / 4 * 4, plan, row, from, to);
        RADIX(2) RADIX(3) RADIX(4) RADIX(5) RADIX(7) RADIX(11)
#undef RADIX
        plan += 2 * radix + 2 * (radix - 1) * length;
        length *= radix;
        float *const done = to;
        to = from, from = done;
    }
    return from;
}

/* Parts `count` floats, which alternate, into two rows of n that end in zeros. */
TARGET static void NAME(part)(const float *restrict x, size_t count, size_t n,
                              float *restrict even, float *restrict odd)
{
    for (size_t i = 0; i < count / 2; i++)
        even[i] = x[2 * i], odd[i] = x[2 * i + 1];
    for (size_t i = count / 2; i < n; i++)
        even[i] = odd[i] = 0;
    if (count % 2)
        even[count / 2] = x[count - 1];
}

/* Exchanging the real and imaginary parts, before and after, gives the inverse. */
TARGET static void NAME(complex_fft)(const float *x, size_t count, size_t n, int inverse,
                                     const float *plan, float *scratch, float *restrict out)
{
    const size_t re = inverse ? fourier_row(n) : 0, im = inverse ? 0 : fourier_row(n);
    const float scale = inverse ? 1 / (float)n : 1;
    NAME(part)(x, 2 * count, n, scratch + re, scratch + im);
    const float *z = NAME(transform)(n, plan, scratch);
    for (size_t k = 0; k < n; k++)
        out[2 * k] = scale * z[re + k], out[2 * k + 1] = scale * z[im + k];
}

/* The magnitudes of the inverse of x times the gains, in fewer passes than by the above. */
TARGET static void NAME(envelope)(const float *restrict x, const float *restrict gains,
                                  size_t count, size_t n, const float *plan, float *scratch,
                                  float *restrict out)
{
    const size_t row = fourier_row(n);
    NAME(part)(x, 2 * count, n, scratch + row, scratch);
    INDEPENDENT for (size_t k = 0; k < count; k++)
        scratch[k] *= gains[k] / (float)n, scratch[row + k] *= gains[k] / (float)n;
    const float *z = NAME(transform)(n, plan, scratch);
    for (size_t k = 0; k < n; k++)
        out[k] = sqrtf(z[k] * z[k] + z[row + k] * z[row + k]);
}

/* The even and odd samples are transformed as one complex signal of n points, and told apart by
 * the symmetry of their spectra. */
TARGET static void NAME(real_fft)(const float *x, size_t count, size_t n, const float *plan,
                                  float *scratch, size_t bins, float *restrict out)
{
    const float *cosines = plan, *sines = plan + n;
    NAME(part)(x, count, n, scratch, scratch + fourier_row(n));
    const float *re = NAME(transform)(n, plan + 2 * n, scratch), *im = re + fourier_row(n);
    out[0] = re[0] + im[0], out[1] = 0;
    for (size_t k = 1; k < (bins < n ? bins : n); k++) {
        const float odd_r = im[k] + im[n - k], odd_i = re[n - k] - re[k];
        out[2 * k] = (re[k] + re[n - k] + cosines[k] * odd_r - sines[k] * odd_i) / 2;
        out[2 * k + 1] = (im[k] - im[n - k] + cosines[k] * odd_i + sines[k] * odd_r) / 2;
    }
    if (bins > n)
        out[2 * n] = re[0] - im[0], out[2 * n + 1] = 0;
}
