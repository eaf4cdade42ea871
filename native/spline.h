/* The periodic least-squares spline. loops.h includes this once for each instruction set, in
 * double precision only: the normal equations of so high a degree lose ten digits. */

#ifndef DEGREE
#define DEGREE 25
#define ORDER (DEGREE + 1) /* the B-splines that are not zero at a point */
#define REACH (2 * DEGREE) /* of the folded equations, to one side of the diagonal */
/* Each kind of row ends in enough zeros for the widest vector to start at its last value. */
#define BASIS_ROW (ORDER + 7)
#define GRAM_ROW 32
#define FOLDED_ROW 64
/* A pivot that has lost this much of its size is rounding error. */
#define LOST_PIVOT 1e-14

/* The parts of the scratch buffer. Unknowns number as many as the intervals between knots, but
 * are first counted as if the spline did not wrap, which takes DEGREE more. */
struct spline {
    size_t intervals;
    double *folded;  /* intervals x FOLDED_ROW: the equations to solve, from the diagonal on */
    double *gram;    /* (intervals + DEGREE) x GRAM_ROW: the same, not yet wrapped */
    double *weights; /* intervals + DEGREE: their right side, and at last the coefficients */
    double *solved;  /* intervals: the right side of the folded equations, then their solution */
    double *limits;  /* intervals: the least pivot that counts */
    double *knots;   /* intervals + 1 + 2 * DEGREE, continued periodically to both sides */
    double *basis;   /* n x BASIS_ROW */
};

static size_t spline_scratch(size_t n, size_t intervals)
{
    return intervals * (FOLDED_ROW + 3) + (intervals + DEGREE) * (GRAM_ROW + 1) + 2 * DEGREE + 1 +
           n * BASIS_ROW;
}

static struct spline spline_in(double *scratch, size_t intervals)
{
    struct spline s = {.intervals = intervals, .folded = scratch};
    s.gram = s.folded + intervals * FOLDED_ROW;
    s.weights = s.gram + (intervals + DEGREE) * GRAM_ROW;
    s.solved = s.weights + intervals + DEGREE;
    s.limits = s.solved + intervals;
    s.knots = s.limits + intervals;
    s.basis = s.knots + intervals + 1 + 2 * DEGREE;
    memset(scratch, 0, (size_t)(s.limits - scratch) * sizeof *scratch);
    return s;
}

/* Taking unknowns from both ends in turn (first, last, second...) makes neighbours on a circle
 * near neighbours on a line, so the periodic equations become a plain band. */
static size_t folded_place(size_t unknown, size_t intervals)
{
    while (unknown >= intervals)
        unknown -= intervals;
    return 2 * unknown < intervals ? 2 * unknown : 2 * (intervals - unknown) - 1;
}

static void fold(struct spline s)
{
    for (size_t i = 0; i < s.intervals + DEGREE; i++) {
        const size_t a = folded_place(i, s.intervals);
        s.solved[a] += s.weights[i];
        for (size_t j = 0; j < ORDER && i + j < s.intervals + DEGREE; j++) {
            const size_t b = folded_place(i + j, s.intervals);
            const double entry = s.gram[i * GRAM_ROW + j];
            if (a == b)
                s.folded[a * FOLDED_ROW] += j ? 2 * entry : entry;
            else
                s.folded[a < b ? a * FOLDED_ROW + (b - a) : b * FOLDED_ROW + (a - b)] += entry;
        }
    }
    for (size_t i = 0; i < s.intervals; i++)
        s.limits[i] = LOST_PIVOT * s.folded[i * FOLDED_ROW];
}
#endif

/* De Boor's recurrence at every sample of one period, a sample to each lane. */
TARGET static void NAME(tabulate)(struct spline s, size_t period)
{
    const double *knot = s.knots + DEGREE;
    for (size_t start = 0; start < period; start += LANES) {
        vec left[DEGREE], right[DEGREE], b[ORDER];
        for (size_t lane = 0; lane < LANES; lane++) {
            const double at = (double)(start + lane < period ? start + lane : period - 1);
            knot += at >= knot[1];
            for (int d = 0; d < DEGREE; d++) {
                ((real *)&left[d])[lane] = at - knot[-d];
                ((real *)&right[d])[lane] = knot[d + 1] - at;
            }
        }
        const vec zero = {0};
        b[0] = zero + 1;
        for (int d = 0; d < DEGREE; d++) {
            vec carried = zero;
            int r = 0;
            for (; r < d; r += 2) { /* divisions set the pace, so two terms share one */
                const vec one = right[r] + left[d - r], two = right[r + 1] + left[d - r - 1];
                const vec both = 1 / (one * two);
                const vec first = b[r] * two * both, second = b[r + 1] * one * both;
                b[r] = carried + right[r] * first;
                b[r + 1] = left[d - r] * first + right[r + 1] * second;
                carried = left[d - r - 1] * second;
            }
            if (r == d) {
                const vec share = b[r] / (right[r] + left[0]);
                b[r] = carried + right[r] * share;
                carried = left[0] * share;
            }
            b[d + 1] = carried;
        }
        for (size_t lane = 0; lane < LANES && start + lane < period; lane++) {
            double *row = s.basis + (start + lane) * BASIS_ROW;
            for (size_t r = 0; r < ORDER; r++)
                row[r] = ((const real *)&b[r])[lane];
            memset(row + ORDER, 0, (BASIS_ROW - ORDER) * sizeof *row);
        }
    }
}

/* to += factor * from, for n values and on to the end of the last vector. */
TARGET static inline void NAME(add_multiple)(double *to, double factor, const double *from,
                                             size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        *(vec *)(to + i) += factor * *(const vec *)(from + i);
}

/* Gaussian elimination on a symmetric band. An unknown that adds nothing new is left at zero. */
TARGET static void NAME(solve)(struct spline s)
{
    for (size_t k = 0; k < s.intervals; k++) {
        double *row = s.folded + k * FOLDED_ROW;
        row[0] = row[0] > s.limits[k] ? 1 / row[0] : 0;
        for (size_t i = 1; i <= REACH && k + i < s.intervals; i++) {
            const double factor = -row[i] * row[0];
            NAME(add_multiple)(row + i * FOLDED_ROW, factor, row + i, REACH + 1 - i);
            s.solved[k + i] += factor * s.solved[k];
        }
    }
    for (size_t k = s.intervals; k--;) {
        const double *row = s.folded + k * FOLDED_ROW;
        const size_t later = s.intervals - 1 - k < REACH ? s.intervals - 1 - k : REACH;
        s.solved[k] = (s.solved[k] - NAME(dot)(row + 1, s.solved + k + 1, later)) * row[0];
    }
}

TARGET static void NAME(spline_fit)(const double *x, size_t n, const int32_t *knots, size_t count,
                                    double *scratch, double *fit)
{
    const struct spline s = spline_in(scratch, count - 1);
    const size_t first = (size_t)knots[0], period = (size_t)(knots[count - 1] - knots[0]);
    double *knot = s.knots + DEGREE;
    for (size_t k = 0; k < count; k++)
        knot[k] = knots[k] - knots[0];
    for (ptrdiff_t d = 1, last = (ptrdiff_t)s.intervals; d <= DEGREE; d++) {
        knot[-d] = knot[last - d] - (double)period;
        knot[last + d] = knot[d] + (double)period;
    }
    NAME(tabulate)(s, period);

    /* Samples a period apart share a row of the basis, and are taken together. */
    for (size_t at = 0, k = 0; at < period; at++) {
        const double *b = s.basis + at * BASIS_ROW;
        double sum = 0, samples = 0;
        k += (double)at >= knot[k + 1];
        for (size_t i = (first + at) % period; i < n; i += period)
            sum += x[i], samples += 1;
        for (size_t r = 0; r < ORDER; r++) {
            NAME(add_multiple)(s.gram + (k + r) * GRAM_ROW, samples * b[r], b + r, ORDER - r);
            s.weights[k + r] += sum * b[r];
        }
    }
    fold(s);
    NAME(solve)(s);
    for (size_t i = 0; i < s.intervals + DEGREE; i++)
        s.weights[i] = s.solved[folded_place(i, s.intervals)];
    for (size_t at = 0, k = 0; at < period; at++) {
        k += (double)at >= knot[k + 1];
        const double value = NAME(dot)(s.basis + at * BASIS_ROW, s.weights + k, ORDER);
        for (size_t i = (first + at) % period; i < n; i += period)
            fit[i] = value;
    }
}
