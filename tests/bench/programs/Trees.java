class Trees {
  public static void main(String[] arguments) {
    System.out.println(new Forest().run());
  }
}

class Forest {
  // One search tree that lives, and many complete trees that do not.
  public int run() {
    Tree kept;
    int i;
    int key;
    int sum;
    kept = new Tree();
    i = 0;
    key = 1;
    sum = 0;
    while (i < 300000) {
      key = key * 1664525 + 1013904223;
      kept = kept.insert(key);
      i = i + 1;
    }
    i = 0;
    while (i < 3000) {
      sum = sum * 31 + this.complete(13).sum();
      i = i + 1;
    }
    return sum + kept.sum();
  }

  public Tree complete(int depth) {
    Tree tree;
    if (depth < 1) tree = new Tree();
    else tree = new Branch().of(this.complete(depth - 1), depth, this.complete(depth - 1));
    return tree;
  }
}

class Tree {
  public Tree insert(int key) { return new Branch().of(this, key, this); }
  public int sum() { return 1; }
}

class Branch extends Tree {
  Tree left;
  Tree right;
  int value;

  public Tree of(Tree smaller, int key, Tree greater) {
    left = smaller;
    value = key;
    right = greater;
    return this;
  }

  public Tree insert(int key) {
    if (key < value) left = left.insert(key); else right = right.insert(key);
    return this;
  }

  public int sum() { return left.sum() * 3 + value + right.sum(); }
}
