class Sorting {
  public static void main(String[] arguments) {
    System.out.println(new Sorter().run(2000000, 4));
  }
}

class Sorter {
  int[] items;
  int seed;

  public int run(int size, int rounds) {
    int sum;
    sum = 0;
    while (0 < rounds) {
      sum = sum + this.fill(size) + this.quicksort(0, size - 1) + this.digest();
      sum = sum + this.fill(30000) + this.insertionSort() + this.digest();
      rounds = rounds - 1;
    }
    return sum;
  }

  public int fill(int size) {
    int i;
    items = new int[size];
    i = 0;
    while (i < size) {
      seed = seed * 1664525 + 1013904223;
      items[i] = seed;
      i = i + 1;
    }
    return 0;
  }

  public int quicksort(int low, int high) {
    int pivot;
    int i;
    int j;
    int held;
    if (low < high) {
      pivot = items[low];
      i = low;
      j = high;
      while (!(j < i)) {
        while (items[i] < pivot) i = i + 1;
        while (pivot < items[j]) j = j - 1;
        if (!(j < i)) {
          held = items[i];
          items[i] = items[j];
          items[j] = held;
          i = i + 1;
          j = j - 1;
        } else {}
      }
      held = this.quicksort(low, j) + this.quicksort(i, high);
    } else {}
    return 0;
  }

  public int insertionSort() {
    int i;
    int j;
    int held;
    i = 1;
    while (i < items.length) {
      held = items[i];
      j = i;
      while (0 < j && held < items[j - 1]) {
        items[j] = items[j - 1];
        j = j - 1;
      }
      items[j] = held;
      i = i + 1;
    }
    return 0;
  }

  public int digest() {
    int i;
    int sum;
    i = 0;
    sum = 0;
    while (i < items.length) {
      sum = sum * 31 + items[i];
      i = i + 1;
    }
    return sum;
  }
}
