/* Extrema, and curves through chosen samples. Both follow the data, so vectors would not help. */

static int positions_fit(size_t n, const int32_t *at, size_t count)
{
    if (n > LS_MAX_SAMPLES || count < 2 || count > n || at[0] < 0)
        return 0;
    for (size_t i = 1; i < count; i++)
        if (at[i] <= at[i - 1])
            return 0;
    return (size_t)at[count - 1] < n;
}

static int extrema(const double *x, size_t n, int32_t *at)
{
    int count = 0, before = 0;
    size_t plateau = 0; /* where the present run of equal values began */
    for (size_t i = 1; i < n; i++) {
        const int slope = (x[i] > x[i - 1]) - (x[i] < x[i - 1]);
        if (slope) {
            const size_t ends = plateau + i - 1;
            /* Always stored and only sometimes counted, since noise defeats a branch predictor. */
            at[count] = (int32_t)(ends / 2 + (ends % 4 == 3));
            count += slope == -before;
            before = slope;
            plateau = i;
        }
    }
    return count;
}

/* The chord between two neighbouring points. */
struct chord {
    double width, slope;
};

static struct chord chord_after(const double *x, const int32_t *at)
{
    const double width = at[1] - at[0];
    return (struct chord){width, (x[at[1]] - x[at[0]]) / width};
}

/* Fritsch and Butland's weighted harmonic mean, or level at a turning point. */
static double inner_slope(struct chord a, struct chord b)
{
    const double weight_a = 2 * b.width + a.width, weight_b = b.width + 2 * a.width;
    const double product = a.slope * b.slope;
    return product > 0 ? (weight_a + weight_b) * product / (weight_a * b.slope + weight_b * a.slope)
                       : 0;
}

/* The parabola's slope at the end, limited so that the curve does not overshoot. */
static double end_slope(struct chord end, struct chord next)
{
    const double slope =
        end.slope + end.width * (end.slope - next.slope) / (end.width + next.width);
    if (slope * end.slope <= 0)
        return 0;
    return fabs(slope) > 3 * fabs(end.slope) ? 3 * end.slope : slope;
}

static void pchip(const double *x, size_t n, const int32_t *at, size_t count, double *curve)
{
    struct chord here = chord_after(x, at), before = here;
    double leaving = count > 2 ? end_slope(here, chord_after(x, at + 1)) : here.slope;
    int32_t i = 0;
    for (size_t k = 0; k + 1 < count; k++) {
        const int last = k + 2 == count;
        const struct chord next = last ? here : chord_after(x, at + k + 1);
        const double arriving = last ? end_slope(here, before) : inner_slope(here, next);
        const double per_width = 1 / here.width, start = x[at[k]];
        const double bend = (leaving + arriving - 2 * here.slope) * per_width;
        const double square = (here.slope - leaving) * per_width - bend, cube = bend * per_width;
        for (const int32_t origin = at[k], end = last ? (int32_t)n : at[k + 1]; i < end; i++) {
            const double t = i - origin;
            curve[i] = start + t * (leaving + t * (square + t * cube));
        }
        before = here, here = next, leaving = arriving;
    }
}
