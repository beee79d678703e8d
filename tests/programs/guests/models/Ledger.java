class Tally {
  int sum;

  public int add(int n) {
    sum = sum + n;
    return sum;
  }
}

class Ledger extends Tally {
  boolean doubles;
  int[] last;
  // These cannot be names in C, or in a reactor.
  int register;
  int EOF;
  int α;
  int β;

  public int add(int n) {
    if (doubles) sum = sum + 2 * n; else sum = sum + n;
    return sum;
  }

  // It changes its argument, and moves it by making garbage.
  public int[] scale(int[] values, int result) {
    int i;
    i = 0;
    while (i < values.length) {
      values[i] = values[i] * result + new int[400000][0];
      i = i + 1;
    }
    last = values;
    return values;
  }

  public int[] kept() { return last; }

  public boolean[] signs(int[] values) { return new boolean[values.length]; }

  public boolean any(boolean[] flags) { return !(!flags[0] && !flags[1] && !flags[2]); }

  public Tally fresh() { return new Tally(); }
}
