/* a + b rounded to odd, which then rounds to any narrower format as the exact sum does. */
FUNCTION double odd_sum(double a, double b) {
    union { double value; unsigned long bits; } total = {a + b};
    double from_b = total.value - a, error = (a - (total.value - from_b)) + (b - from_b);
    if (error == 0 || !isfinite(total.value) || total.bits & 1) return total.value;
    total.bits += (error > 0) == (total.value > 0) ? 1 : -1;
    return total.value;
}
