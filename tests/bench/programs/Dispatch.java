class Dispatch {
  public static void main(String[] arguments) {
    System.out.println(new Driver().run(20000000));
  }
}

class Driver {
  // A ring of four classes, so that each call site sees them all.
  public int run(int laps) {
    Step first;
    Step step;
    int value;
    int left;
    first = new Step();
    step = first.lead(new Double().lead(new Mix().lead(new Square().lead(first))));
    value = 1;
    left = laps * 4;
    while (0 < left) {
      value = step.apply(value) + step.weight();
      step = step.following();
      left = left - 1;
    }
    return value;
  }
}

class Step {
  Step next;

  public Step lead(Step other) {
    next = other;
    return this;
  }

  public Step following() { return next; }
  public int apply(int value) { return value + 1; }
  public int weight() { return 1; }
}

class Double extends Step {
  public int apply(int value) { return value * 2; }
  public int weight() { return 3; }
}

class Mix extends Step {
  public int apply(int value) { return value * 31 - 7; }
}

class Square extends Mix {
  public int apply(int value) { return value * value + value; }
  public int weight() { return 5; }
}
