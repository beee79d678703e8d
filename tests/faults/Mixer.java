// Its result depends on every value so far, which it keeps in an array that it replaces.
class Mixer {
  int count;
  int[] sum;

  public int mix(int value) {
    int total;
    total = value;
    if (0 < count) total = total + sum[0]; else { }
    while (32748 < total) total = total - 32749;
    sum = new int[1];
    sum[0] = total;
    count = count + 1;
    return total;
  }
}
