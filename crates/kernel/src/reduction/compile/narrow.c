/* x, rounded to a format with this precision and these exponents. `way` is nearest, zero, up or down: 0 to 3. */
FUNCTION wide narrow(wide x, int precision, int least, int greatest, int way) {
    if (x == 0 || !isfinite(x)) return x;
    int unit = (ilogb(x) > least ? ilogb(x) : least) - precision + 1;
    wide units = ldexp(x, -unit), largest = ldexp(2 - ldexp((wide)1, 1 - precision), greatest);
    wide near = ldexp(way == 0 ? rint(units) : way == 1 ? trunc(units) : way == 2 ? ceil(units) : floor(units), unit);
    int stops = way == 1 || way == (x < 0 ? 2 : 3);
    return fabs(near) > largest ? copysign(stops ? largest : (wide)INFINITY, x) : near;
}

FUNCTION wide flush(wide x, int least) { return fabs(x) < ldexp((wide)1, least) ? copysign((wide)0, x) : x; }
