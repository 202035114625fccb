real shifted(real x) {
  if (x > 50) reject("x is too large: ", x);
  return x + 1;
}
