/* Passes over whole spectra and envelopes, in single precision. They are plain loops that the
 * compiler vectorises, so loops.h includes them once for each instruction set. */

/* Floats that are not negative are in the same order as their bits, and compilers vectorise
 * integers more readily. */
TARGET static inline int32_t NAME(bits_of)(const float *x)
{
    int32_t bits;
    memcpy(&bits, x, sizeof bits);
    return bits;
}

/* Bisects on the value until just `rank` of them lie below. Counting has no branch to mispredict
 * and moves nothing, which makes it several times quicker than partitioning. */
TARGET static float NAME(ranked)(const float *x, int32_t n, int32_t rank)
{
    int32_t low = 0, high = INT32_MAX, below_low = 0;
    while (below_low < rank && high - low > 1) {
        const int32_t middle = low + (high - low) / 2;
        int32_t below = 0;
        for (int32_t i = 0; i < n; i++)
            below += NAME(bits_of)(x + i) < middle;
        if (below > rank)
            high = middle;
        else
            low = middle, below_low = below;
    }
    uint32_t least = UINT32_MAX; /* over `low`; those below it wrap round to the top */
    for (int32_t i = 0; i < n; i++) {
        const uint32_t over = (uint32_t)NAME(bits_of)(x + i) - (uint32_t)low;
        least = over < least ? over : least;
    }
    least += (uint32_t)low;
    float value;
    memcpy(&value, &least, sizeof value);
    return value;
}

TARGET static void NAME(quantiles)(const float *x, size_t rows, size_t bins, const int32_t *starts,
                                   const int32_t *widths, size_t count, double share, float *out)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < count; k++)
            *out++ = NAME(ranked)(x + row * bins + starts[k], widths[k],
                                  (int32_t)(share * widths[k]));
}

/* Dividing the exponent by three is right to 3%, and each of Newton's steps squares that. */
TARGET static void NAME(cube_roots)(const float *x, size_t n, float *roots)
{
    for (size_t i = 0; i < n; i++) {
        const int32_t bits = (int32_t)((float)NAME(bits_of)(x + i) * (1.f / 3)) + 0x2a514067;
        float root;
        memcpy(&root, &bits, sizeof root);
        for (int step = 0; step < 3; step++)
            root += (x[i] / (root * root) - root) * (1.f / 3);
        roots[i] = x[i] > 0 ? root : 0;
    }
}

#define ANGLES 256 /* whose places are worked out at a time, for all the rows */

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
