class Window {
  Window latest;
  int[] samples;

  // Gives the value before this one.
  public int push(int value) {
    int earlier;
    if (1 < value) earlier = latest.stored(); else earlier = 0;
    latest = new Window().store(value);
    return earlier;
  }

  public Window store(int value) {
    samples = new int[128];
    samples[127] = value;
    return this;
  }

  public int stored() { return samples[127]; }
}
