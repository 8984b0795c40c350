/* A matrix unit: the products of a block, and the running sum, are cut to one unit and then added exactly. */
FUNCTION int exponent_of(double x, int least) { return x == 0 ? -9999 : ilogb(x) > least ? ilogb(x) : least; }

FUNCTION sum unit_block(job *j, sum s, long from, long to, int bits, int largest, int least_input, int least_sum) {
    double plain = s, units = 0;
    for (long term = from; term < to; term++) { FACTORS(term); plain += a * b; }
    if (!isfinite(plain)) return plain;
    if (exponent_of(s, least_sum) > largest) largest = exponent_of(s, least_sum);
    for (long term = from; term < to; term++) {
        FACTORS(term);
        int exponent = exponent_of(a, least_input) + exponent_of(b, least_input);
        if (exponent > largest) largest = exponent;
    }
    for (long term = from; term < to; term++) { FACTORS(term); units += trunc(ldexp(a * b, bits - largest)); }
    return ldexp(units + trunc(ldexp(s, bits - largest)), largest - bits);
}
