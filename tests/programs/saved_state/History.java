// A ring of objects of two classes, with arrays, among garbage.
class History {
  int factor;
  int count;
  Entry newest;
  Entry oldest;

  public int add(int value, int[] weights) {
    Entry entry;
    int[] garbage;
    int sum;
    int left;
    garbage = new int[100000];
    if (count < 2) entry = new Entry(); else entry = new Doubled();
    if (count < 1) { oldest = entry; newest = entry; } else { }
    sum = entry.fill(value * weights[1], newest);
    sum = oldest.link(entry);
    newest = entry;
    count = count + 1;
    left = count + 1;
    while (0 < left) {
      sum = sum * factor + entry.read();
      entry = entry.older();
      left = left - 1;
    }
    return sum;
  }
}

class Entry {
  boolean isFilled;
  Entry before;
  int[] values;

  public int fill(int value, Entry older) {
    values = new int[3];
    values[2] = value;
    isFilled = true;
    return this.link(older);
  }

  public int link(Entry older) { before = older; return 0; }
  public Entry older() { return before; }
  public int read() { return values[2]; }
}

class Doubled extends Entry {
  public int read() { return 2 * values[2]; }
}
