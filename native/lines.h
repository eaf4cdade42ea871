/* Searches among a spectrum's lines. They read scattered bins, so vectors would not help. */

/* The value in the nearest bin; zero in the first bin and off either end. */
static inline float read_at(const float *spectrum, size_t bins, double position)
{
    const size_t bin = (size_t)llrint(position);
    return bin - 1 < bins - 1 ? spectrum[bin] : 0;
}

static inline int near_multiple(double position, double spacing, double width)
{
    return fabs(position - spacing * (double)llrint(position / spacing)) < width;
}

static void line_sums(const float *spectrum, size_t bins, const double *fundamentals, size_t n,
                      const double *lines, size_t count, double *sums)
{
    const double *multiples = lines, *offsets = lines + count, *weights = lines + 2 * count;
    for (size_t i = 0; i < n; i++) {
        const double first = fundamentals[i];
        double sum = 0;
        for (size_t k = 0; k < count; k++)
            sum += weights[k] * read_at(spectrum, bins, first * multiples[k] + offsets[k]);
        sums[i] = sum;
    }
}

static double unshared_sum(const float *spectrum, size_t bins, double family, double shaft,
                           const double *lines, size_t count, int clear_of, double least_width,
                           double spread)
{
    const double *of_family = lines, *of_shaft = lines + count, *weights = lines + 2 * count;
    double sum = 0;
    for (size_t k = 0; k < count; k++) {
        const double position = family * of_family[k] + shaft * of_shaft[k];
        const double width = least_width + spread * position;
        const float height = read_at(spectrum, bins, position);
        if (height == 0) /* as most are, which saves the divisions */
            continue;
        if (!(clear_of & LS_FAMILY && near_multiple(position, family, width)) &&
            !(clear_of & LS_SHAFT && near_multiple(position, shaft, width)))
            sum += weights[k] * height;
    }
    return sum;
}

/* The whole part of a position, kept within 0 to last. */
static inline size_t clamped(double position, size_t last)
{
    return position >= (double)last ? last : position > 0 ? (size_t)(int32_t)position : 0;
}

static void cover(const double *centres, const double *widths, size_t count, size_t bins,
                  uint8_t *covered)
{
    memset(covered, 0, bins);
    for (size_t k = 0; k < count; k++) {
        const size_t end = clamped(floor(centres[k] + widths[k]) + 1, bins);
        for (size_t bin = clamped(ceil(centres[k] - widths[k]), bins); bin < end; bin++)
            covered[bin] = 1;
    }
}

static inline float db_over(float ratio, float gate)
{
    return ratio > gate ? 4.3429448f * logf(ratio / gate) : 0;
}

/* The running sums are kept bin by bin, so that the rows' additions do not wait for each other. */
static void humps(const float *excess, size_t rows, size_t bins, const uint8_t *unclaimed,
                  const double *reach, const float *scale, size_t gap, float gate, float *sums,
                  float *db)
{
    for (size_t bin = 0; bin < bins; bin++)
        for (size_t row = 0; row < rows; row++)
            sums[bin * rows + row] = (bin ? sums[(bin - 1) * rows + row] : 0) +
                                     (unclaimed[bin] ? excess[row * bins + bin] : 0);
    memset(db, 0, rows * bins * sizeof *db);
    for (size_t bin = 0; bin < bins; bin++) {
        if (!unclaimed[bin])
            continue;
        const double at = (double)bin;
        const float *far_below = sums + rows * clamped(at - reach[bin], bins - 1);
        const float *below = sums + rows * clamped(at - (double)gap, bins - 1);
        const float *above = sums + rows * clamped(at + (double)gap, bins - 1);
        const float *far_above = sums + rows * clamped(at + reach[bin], bins - 1);
        for (size_t row = 0; row < rows; row++) {
            const float lower = below[row] - far_below[row], upper = far_above[row] - above[row];
            const float root = 1 + (lower < upper ? lower : upper) * scale[bin];
            if (root * root * root > gate)
                db[row * bins + bin] = db_over(root * root * root, gate);
        }
    }
}

/* Which harmonic of a speed a line is nearest to, from 1. */
static inline double nearest_harmonic(double position, double speed)
{
    const double harmonic = (double)llrint(position / speed);
    return harmonic > 1 ? harmonic : 1;
}

static double refined(const double *lines, size_t count, double speed, double highest,
                      double slack)
{
    const double *positions = lines, *deviations = lines + count, *weights = lines + 2 * count;
    double moment = 0, inertia = 1e-9;
    for (size_t k = 0; k < count; k++) {
        const double harmonic = nearest_harmonic(positions[k], speed);
        const double off = positions[k] - harmonic * speed;
        if (harmonic <= highest && fabs(off) < 2 * deviations[k] + slack * harmonic) {
            moment += weights[k] * harmonic * off;
            inertia += weights[k] * harmonic * harmonic;
        }
    }
    return speed + moment / inertia;
}

#define FACTORS 32 /* odds that may be multiplied before a double could overflow */

/* Multiplying the odds takes a logarithm for every FACTORS lines, and not for each. */
static void series_support(const double *lines, size_t count, double speed, const double *shares,
                           double half_at, const int32_t *divisors, size_t n_divisors,
                           double *support)
{
    const double *positions = lines, *deviations = lines + count;
    const double *realities = lines + 2 * count, *points = lines + 3 * count;
    double totals[LS_MAX_DIVISORS][LS_SHARES] = {{0}}, products[LS_MAX_DIVISORS][LS_SHARES];

    for (size_t start = 0; start < count; start += FACTORS) {
        for (size_t d = 0; d < n_divisors; d++)
            for (size_t s = 0; s < LS_SHARES; s++)
                products[d][s] = 1;
        for (size_t k = start; k < count && k < start + FACTORS; k++) {
            const double harmonic = nearest_harmonic(positions[k], speed);
            const double z = fabs(positions[k] - harmonic * speed) / deviations[k];
            const double density = z < 9 ? speed * exp(-z * z / 2) / (2.507 * deviations[k]) : 0;
            const double heard = realities[k] / (1 + harmonic * harmonic / (half_at * half_at));
            const double gain = heard * (density - 1), added = z < 2 ? points[k] / harmonic : 0;
            const uint32_t number = (uint32_t)llrint(harmonic);
            for (size_t d = 0; d < n_divisors; d++) {
                const double kept = !divisors[d] || number % (uint32_t)divisors[d];
                for (size_t s = 0; s < LS_SHARES; s++) {
                    products[d][s] *= 1 + kept * shares[s] * gain;
                    totals[d][s] += kept * added;
                }
            }
        }
        for (size_t d = 0; d < n_divisors; d++)
            for (size_t s = 0; s < LS_SHARES; s++)
                totals[d][s] += log(products[d][s]);
    }
    *support = INFINITY;
    for (size_t d = 0; d < n_divisors; d++) {
        double best = -INFINITY;
        for (size_t s = 0; s < LS_SHARES; s++)
            best = fmax(best, totals[d][s]);
        *support = fmin(*support, best);
    }
}

#undef FACTORS

/* Expectation and maximisation. One more pass than there are rounds gives the likelihood. */
static double mixture(const double *densities, size_t parts, size_t count, const double *weights,
                      int rounds, double least)
{
    double shares[LS_MAX_PARTS], likelihood = 0;
    for (size_t p = 0; p < parts; p++)
        shares[p] = 1 / (double)parts;
    for (int round = 0; round <= rounds; round++) {
        double owed[LS_MAX_PARTS] = {0}, total = 0;
        for (size_t k = 0; k < count; k++) {
            double mixed = 0;
            for (size_t p = 0; p < parts; p++)
                mixed += shares[p] * densities[p * count + k];
            for (size_t p = 0; p < parts; p++)
                owed[p] += densities[p * count + k] * (weights[k] / mixed);
            if (round == rounds)
                likelihood += weights[k] * log(mixed);
        }
        for (size_t p = 0; p < parts; p++)
            total += shares[p] = shares[p] * owed[p] + least;
        for (size_t p = 0; p < parts; p++)
            shares[p] /= total;
    }
    return likelihood;
}

/* Level outside the first and last of the floors, and geometric between neighbours. */
static void over_floor(const float *power, size_t bins, const double *centres, const float *floors,
                       size_t count, float *ratio)
{
    size_t bin = 0;
    for (size_t k = 0; k <= count; k++) {
        const size_t before = k ? k - 1 : 0, after = k < count ? k : count - 1;
        const size_t end = k < count ? clamped(ceil(centres[k]), bins) : bins;
        const double run = centres[after] - centres[before];
        const double slope = run > 0 ? log((double)floors[before] / floors[after]) / run : 0;
        const double step = exp(slope);
        double factor = exp(slope * ((double)bin - centres[before])) / floors[before];
        for (; bin < end; bin++, factor *= step)
            ratio[bin] = (float)(power[bin] * factor);
    }
}
