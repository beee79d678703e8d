/** Saves a reactor's state variables, and restores them. They must be plain data, or tensors. */

import { DataCopier, deserialize, serialize } from "./objects.ts";
import { show } from "./portable.ts";
import type { Saver } from "./reactor.ts";
import { type Items, TensorObject } from "./tensor.ts";
import { TimeUnit, UnitBasedTimeValue } from "./time.ts";

interface Variable {
  name: string;
  get(): unknown;
  set(value: never): void;
}

/** What it takes to make one of our objects again, where its properties are not enough. */
type Recipe = { data: Items; shape: number[] } | { count: number; unit: keyof typeof TimeUnit };

function recipeOf(value: object): Recipe | undefined {
  if (value instanceof TensorObject) return { data: value.data, shape: [...value.shape] };
  const text = value instanceof UnitBasedTimeValue ? `${value}`.split(" ") : [];
  if (text.length !== 2 || !(text[1] in TimeUnit)) return undefined;
  return { count: Number(text[0]), unit: text[1] as keyof typeof TimeUnit };
}

function make(recipe: Recipe): object {
  return "data" in recipe
    ? new TensorObject(recipe.data, recipe.shape).clone()
    : new UnitBasedTimeValue(recipe.count, TimeUnit[recipe.unit]);
}

/** Copies data, with some objects replaced. Each has one replacement, however often it occurs. */
class Replacer extends DataCopier {
  private readonly replaced = new Map<object, object>();
  private readonly replace: (value: object) => object | undefined;

  constructor(replace: (value: object) => object | undefined) {
    super();
    this.replace = replace;
  }

  protected override twin(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return super.twin(value);
    const other = this.replaced.get(value) ?? this.replace(value);
    if (other === undefined) return super.twin(value);
    this.replaced.set(value, other);
    return other;
  }
}

/** One message for all, so that variables which share an object still do after a restore. */
function encode(variables: Variable[]): Buffer {
  const recipes = new Set<Recipe>();
  const copier = new Replacer((value) => {
    const recipe = recipeOf(value);
    if (recipe !== undefined) recipes.add(recipe);
    return recipe;
  });
  const values = copier.copy(new Map(variables.map((it) => [it.name, it.get()])));
  if (copier.obstacle !== undefined) throw new Error(`${show(copier.obstacle)} is not plain data`);
  return serialize([values, recipes]);
}

function decode(bytes: Buffer): Map<string, never> {
  const [values, recipes] = deserialize(bytes) as [unknown, Set<object>];
  const copier = new Replacer((value) => (recipes.has(value) ? make(value as Recipe) : undefined));
  return copier.copy(values) as Map<string, never>;
}

/** A reactor with a hook answers for what cannot be saved, which is then left out. */
export function saver(variables: Variable[], save?: () => void, restore?: () => void): Saver {
  const canSave = (variable: Variable): boolean => {
    try {
      encode([variable]);
      return true;
    } catch (cause) {
      if (save ?? restore) return false;
      throw new Error(
        `\`${variable.name}\` cannot be saved: ${(cause as Error).message}\n` +
          "help: add a `@save` or a `@restore` method, to leave it as `startup` sets it",
        { cause },
      );
    }
  };
  return {
    before: save,
    after: restore,
    save() {
      try {
        return encode(variables);
      } catch {
        return encode(variables.filter(canSave));
      }
    },
    restore(bytes) {
      const values = decode(bytes);
      for (const { name, set } of variables) if (values.has(name)) set(values.get(name) as never);
    },
  };
}
