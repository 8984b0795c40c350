/* For the manual's commands to run on. It is for a positive x alone. */
float my_pow(float x, float y) { return exp2(y * log2(x)); }
